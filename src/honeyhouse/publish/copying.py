"""Copying a table's rows from the engine to a destination, in transactions of whole partitions."""

from __future__ import annotations

import hashlib
import itertools
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import PublishError, TransientError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Column
from honeyhouse.periods import Period
from honeyhouse.publish import period_columns
from honeyhouse.publish.destinations.protocol import TooNarrow
from honeyhouse.publish.fencing import FencedTable
from honeyhouse.publish.manifest import Manifest, Publication, owners
from honeyhouse.publish.table import PublishedTable
from honeyhouse.scripts.interpreter import rows_of
from honeyhouse.state.records import Partition

log = logging.getLogger(__name__)
_Batch = list[tuple[Any, ...]]
# Small partitions share a query and a transaction, up to so many of them and so many rows in all.
_SHARED_PARTITIONS = 128
_SHARED_ROWS = 50_000


def staging_name(name: str) -> str:
    """The table that is filled aside, to be swapped in for the published table `name`."""
    return f"hh_new_{hashlib.sha256(name.encode()).hexdigest()[:16]}"


class TableCopier:
    """Makes a table in a destination what `wanted` says that it should be."""

    def __init__(self, engine: Engine, fenced: FencedTable, wanted: PublishedTable) -> None:
        self._engine = engine
        self._fenced = fenced
        self._destination = fenced.destination
        self._wanted = wanted
        self._name = wanted.name
        self._table = wanted.source
        self._partitions = wanted.stored.partitions

    def bring_up_to_date(self, steps: Collection[Period]) -> None:
        """Copy some steps' partitions or, if the table's shape has changed, all of them."""
        publication = self._publication(steps)
        added = self._wanted.added_columns(publication)
        if publication is None or added is None:
            self._make_anew(is_on_record=publication is not None)
            return
        if added:
            self._add_columns(added)
        if gone := publication.versions.keys() - self._partitions.keys():
            with self._fenced.transaction() as connection:
                self._remove(connection, gone)
        behind = (
            each
            for name, each in self._partitions.items()
            if each.step in steps and publication.versions.get(name) != self._wanted.version_of(each)
        )
        for group in in_groups(behind):
            self._with_room(self._replace, self._name, group)

    def _publication(self, steps: Collection[Period]) -> Publication | None:
        """The record of some steps' partitions, and of the others too unless their number is right.

        A backfill would otherwise read all of a table's entries again after each step.
        """
        others = sum(each.step not in steps for each in self._partitions.values())
        with self._fenced.reading() as connection:
            manifest = Manifest(connection, self._name)
            publication = manifest.read(steps)
            if publication is not None and manifest.count() != len(publication.versions) + others:
                publication = manifest.read()
        return publication

    def _add_columns(self, columns: list[Column]) -> None:
        with self._fenced.transaction() as connection:
            # Where DDL commits by itself, a run that was cut short may have added some.
            present = {column["name"] for column in sa.inspect(connection).get_columns(self._name)}
            for column in columns:
                if column.name not in present:
                    self._destination.add_column(connection, self._name, column)
            Manifest(connection, self._name).note_shape(self._table.name, self._wanted.shape)

    def _with_room(
        self, write: Callable[[Sequence[Partition]], None], into: str, group: Sequence[Partition]
    ) -> None:
        """Write some partitions. If a column is too narrow, that is undone, and done again once it is not."""
        while True:
            try:
                write(group)
                return
            except TooNarrow as narrow:
                with self._fenced.transaction() as connection:
                    self._destination.widen(connection, into, narrow.lengths)

    def _replace(self, group: Sequence[Partition]) -> None:
        batches = self._started(group)
        with self._fenced.transaction() as connection:
            self._remove(connection, [each.name for each in group])
            self._insert(connection, self._name, group, batches)
            Manifest(connection, self._name).add(group, self._wanted.version_of)

    def _remove(self, connection: sa.Connection, partitions: Collection[str]) -> None:
        for name in partitions:
            self._destination.delete(connection, self._name, self._wanted.values_of(name))
        Manifest(connection, self._name).remove(partitions)

    def _make_anew(self, *, is_on_record: bool) -> None:
        """Fill a table aside, and swap it in."""
        staging = staging_name(self._name)
        with self._fenced.transaction() as connection:
            if not is_on_record:
                self._claim_name(connection)
            # With no shape on record, a crash after the swap leads here again.
            Manifest(connection, self._name).note_shape(self._table.name, None)
            self._destination.drop_table(connection, staging)
            self._destination.create_table(
                connection, staging, self._wanted.table, self._wanted.indexed_columns()
            )
        for group in in_groups(self._partitions.values()):
            self._with_room(self._stage, staging, group)
        with self._fenced.transaction() as connection:
            self._destination.swap_in(connection, staging, self._name)
            manifest = Manifest(connection, self._name)
            manifest.remove_all()
            manifest.add(self._partitions.values(), self._wanted.version_of)
            manifest.note_shape(self._table.name, self._wanted.shape)

    def _stage(self, group: Sequence[Partition]) -> None:
        batches = self._started(group)
        with self._fenced.transaction() as connection:
            self._insert(connection, staging_name(self._name), group, batches)

    def _claim_name(self, connection: sa.Connection) -> None:
        """Refuse a name that someone else's table has."""
        inspector = sa.inspect(connection)
        if not inspector.has_table(self._name):
            return
        # In a database that ignores letter case, our own `Orders` also answers to `orders`.
        alike = [name for name in inspector.get_table_names() if name.lower() == self._name.lower()]
        for name in owners(connection):
            if name.lower() == self._name.lower() and len(alike) == 1 and inspector.has_table(name):
                Manifest(connection, name).forget()
                return
        raise PublishError(
            f'the database already has a table "{self._name}", which Honeyhouse did not make',
            remedy="Drop it, or choose another name with publish: {table: NAME}.",
        )

    def _started(self, group: Sequence[Partition]) -> Iterator[_Batch]:
        """Some partitions' rows. The first are read now, so that no lock is held while the engine starts."""
        batches = self._batches(group)
        first = list(itertools.islice(batches, 1))
        return itertools.chain(first, batches)

    def _batches(self, group: Sequence[Partition]) -> Iterator[_Batch]:
        # Arrow is slow to import, and a run with nothing to do does not need it.
        from honeyhouse.publish.values import convert

        columns = (*self._table.partition_by, *self._table.columns)
        names = tuple(each.name for each in group)
        warnings: set[str] = set()
        for batch in self._engine.query(tree.Query(rows_of(self._table, columns, names))):
            if len(batch):
                values = [
                    convert(column, array, self._destination, warnings)
                    for column, array in zip(columns, batch.columns, strict=True)
                ]
                if self._wanted.for_bi_tools:
                    for at, column in enumerate(self._table.partition_by[: len(self._table.patterns)]):
                        values[at] = period_columns.values(self._table, column.name, values[at])
                yield list(zip(*values, strict=True))
        for warning in sorted(warnings):
            place = (
                f"{self._name} {names[0]}".strip()
                if len(names) == 1
                else f"{self._name} {names[0]} to {names[-1]}"
            )
            log.warning("%s: %s.", place, warning)

    def _insert(
        self, connection: sa.Connection, into: str, group: Sequence[Partition], batches: Iterator[_Batch]
    ) -> None:
        columns = (*self._table.partition_by, *self._table.columns)
        for rows in batches:
            self._destination.insert(connection, into, columns, rows)
        for partition in group:
            arrived = self._destination.count(connection, into, self._wanted.values_of(partition.name))
            if arrived != partition.rows:
                what = partition.name or "the table"
                raise TransientError(f"{self._name} received {arrived} rows of {what}, not {partition.rows}")


def in_groups(partitions: Iterable[Partition]) -> Iterator[list[Partition]]:
    """Some partitions in their order, with small ones together."""
    group: list[Partition] = []
    rows = 0
    for partition in partitions:
        if group and (len(group) == _SHARED_PARTITIONS or rows + partition.rows > _SHARED_ROWS):
            yield group
            group = []
            rows = 0
        group.append(partition)
        rows += partition.rows
    if group:
        yield group
