"""The record of what a published table holds: its shape, and the version of each partition.

It lies in the destination, beside the table, so that one commit changes both the rows and their record.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.periods import Period, from_key, utc_now
from honeyhouse.project.header import EXISTING, Publish
from honeyhouse.state.records import Partition
from honeyhouse.state.schema import publications, published

# Building a statement takes longer than running it.
_IS_TABLE = publications.c.target == sa.bindparam("name")
_TABLE = sa.select(publications).where(_IS_TABLE)
_IS_ENTRY = published.c.target == sa.bindparam("name")
_ENTRIES = sa.select(published.c.part, published.c.period, published.c.version).where(_IS_ENTRY)
# There may be more steps than a database takes as parameters.
_ENTRIES_OF_STEPS = _ENTRIES.where(
    published.c.period.in_(sa.bindparam("steps", expanding=True, literal_execute=True))
)
_COUNT = sa.select(sa.func.count()).where(_IS_ENTRY)
_DELETE_ENTRY = sa.delete(published).where(_IS_ENTRY, published.c.part == sa.bindparam("partition"))


class Publication(NamedTuple):
    """A table in the database: its shape, and the version and the step of each partition in it."""

    table: str
    shape: Mapping[str, Any] | None
    versions: Mapping[str, int]
    periods: Mapping[str, Period]

    def options(self, name: str) -> Publish:
        """What the header asked for, of the table of a name. The task may be broken by now, or deleted."""
        key, *indexes = (self.shape or {}).get("indexes") or [()]
        return Publish(table=name, key=key, indexes=tuple(indexes))


def owners(connection: sa.Connection) -> dict[str, str]:
    """By each published table's name, the warehouse table that it is a copy of."""
    return {row.target: row.table_name for row in connection.execute(sa.select(publications))}


def create_manifest(connection: sa.Connection) -> None:
    """Make the manifest's tables, if they are missing, in a database that has no ledger."""
    metadata = sa.MetaData()
    for table in (publications, published):
        copy = table.to_metadata(metadata)
        if connection.dialect.name == "mysql":
            copy.dialect_kwargs.update(
                mysql_engine="InnoDB", mysql_charset="utf8mb4", mysql_collate="utf8mb4_bin"
            )
    metadata.create_all(connection)


@dataclass(frozen=True)
class Manifest:
    """The record of the published table `name`, within a transaction of its destination."""

    connection: sa.Connection
    name: str

    def read(self, steps: Collection[Period] | None = None) -> Publication | None:
        """What is on record, or None if the table is not ours. Given `steps`, only their partitions."""
        row = self.connection.execute(_TABLE, {"name": self.name}).first()
        if row is None:
            return None
        if steps is None:
            entries = self.connection.execute(_ENTRIES, {"name": self.name}).all()
        else:
            named = {"name": self.name, "steps": [step.key for step in steps]}
            entries = self.connection.execute(_ENTRIES_OF_STEPS, named).all()
        # Someone may have dropped the table, which is then to be made anew.
        is_there = self.name.startswith(EXISTING) or sa.inspect(self.connection).has_table(self.name)
        shape = row.shape if is_there else None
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

    def add(self, partitions: Iterable[Partition], version_of: Callable[[Partition], int]) -> None:
        """Record that some partitions' rows are in the table."""
        now = utc_now()
        entries = [
            {
                "target": self.name,
                "part": each.name,
                "period": each.step.key,
                "version": version_of(each),
                "published_at": now,
            }
            for each in partitions
        ]
        if entries:
            self.connection.execute(sa.insert(published), entries)

    def remove(self, partitions: Collection[str]) -> None:
        """Record that some partitions' rows are no longer in the table."""
        self.connection.execute(
            _DELETE_ENTRY, [{"name": self.name, "partition": each} for each in partitions]
        )

    def remove_all(self) -> None:
        """Record that the table holds no partition."""
        self.connection.execute(sa.delete(published).where(_IS_ENTRY), {"name": self.name})

    def forget(self) -> None:
        """Give the name up."""
        self.remove_all()
        self.connection.execute(sa.delete(publications).where(_IS_TABLE), {"name": self.name})
