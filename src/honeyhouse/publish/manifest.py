"""The record of what a published table holds: its shape, and the version of each partition.

It lies in the destination, beside the table, so that one commit changes both the rows and their record.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from honeyhouse.periods import Period, from_key, utc_now
from honeyhouse.state.ledger import Publication
from honeyhouse.state.records import Partition
from honeyhouse.state.schema import publications, published

# Building a statement takes longer than running it.
_IS_TABLE = publications.c.target == sa.bindparam("name")
_TABLE = sa.select(publications).where(_IS_TABLE)
_IS_ENTRY = published.c.target == sa.bindparam("name")
_ENTRIES = sa.select(published.c.part, published.c.period, published.c.version).where(_IS_ENTRY)
_ENTRIES_OF_STEP = _ENTRIES.where(published.c.period == sa.bindparam("step"))
_COUNT = sa.select(sa.func.count()).where(_IS_ENTRY)
_DELETE_ENTRY = sa.delete(published).where(_IS_ENTRY, published.c.part == sa.bindparam("partition"))


def owners(connection: sa.Connection) -> dict[str, str]:
    """By each published table's name, the warehouse table that it is a copy of."""
    return {row.target: row.table_name for row in connection.execute(sa.select(publications))}


@dataclass(frozen=True)
class Manifest:
    """The record of the published table `name`, within a transaction of its destination."""

    connection: sa.Connection
    name: str

    def read(self, step: Period | None = None) -> Publication | None:
        """What is on record, or None if the table is not ours. Given a `step`, only its partitions."""
        row = self.connection.execute(_TABLE, {"name": self.name}).first()
        if row is None:
            return None
        if step is None:
            entries = self.connection.execute(_ENTRIES, {"name": self.name}).all()
        else:
            entries = self.connection.execute(_ENTRIES_OF_STEP, {"name": self.name, "step": step.key}).all()
        # Someone may have dropped the table, which is then to be made anew.
        shape = row.shape if sa.inspect(self.connection).has_table(self.name) else None
        versions = {each.part: each.version for each in entries}
        periods = {each.part: from_key(each.period) for each in entries}
        return Publication(row.table_name, shape, versions, periods)

    def count(self) -> int:
        """How many partitions are on record."""
        return self.connection.execute(_COUNT, {"name": self.name}).scalar_one()

    def note_shape(self, table: str, shape: Mapping[str, Any] | None) -> None:
        """Claim the name for a warehouse table. The shape is None until the copy is whole."""
        values = {"table_name": table, "shape": shape}
        if not self.connection.execute(
            sa.update(publications).where(_IS_TABLE), {"name": self.name, **values}
        ).rowcount:
            self.connection.execute(sa.insert(publications), {"target": self.name, **values})

    def add(self, partitions: Iterable[Partition]) -> None:
        """Record that some partitions' rows are in the table."""
        for each in partitions:
            entry = {
                "target": self.name,
                "part": each.name,
                "period": each.step.key,
                "version": each.version,
                "published_at": utc_now(),
            }
            self.connection.execute(sa.insert(published), entry)

    def remove(self, partition: str) -> None:
        """Record that a partition's rows are no longer in the table."""
        self.connection.execute(_DELETE_ENTRY, {"name": self.name, "partition": partition})

    def remove_all(self) -> None:
        """Record that the table holds no partition."""
        self.connection.execute(sa.delete(published).where(_IS_ENTRY), {"name": self.name})

    def forget(self) -> None:
        """Give the name up."""
        self.remove_all()
        self.connection.execute(sa.delete(publications).where(_IS_TABLE), {"name": self.name})
