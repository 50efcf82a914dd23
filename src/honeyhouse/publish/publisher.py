"""Bringing a published table up to the warehouse, a partition per transaction."""

from __future__ import annotations

import hashlib
import itertools
import logging
from collections.abc import Iterable

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import EngineError, PublishError, TransientError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import partition_values
from honeyhouse.periods import Period, utc_now
from honeyhouse.project.header import Publish
from honeyhouse.publish.dialects import Dialect, quote
from honeyhouse.publish.table import PublishedTable
from honeyhouse.state.database import put
from honeyhouse.state.leases import Lease
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Partition
from honeyhouse.state.schema import publications, published

log = logging.getLogger(__name__)


def publish(engine: Engine, ledger: Ledger, table: str, options: Publish, step: Period) -> None:
    """Publish what a step wrote, and take out what has left the warehouse."""
    name = options.target(table)
    with ledger.leases.hold(f"publish:{name}") as lease:
        # Read under the lease, so that a published version never goes back.
        stored = ledger.table(table)
        if stored is None or stored.is_mixed:
            return
        with ledger.database.connect() as connection:
            dialect, exists = Dialect.of(connection), sa.inspect(connection).has_table(name)
        try:
            _Publisher(engine, ledger, lease, dialect, PublishedTable(stored, options)).run(step, exists)
        except EngineError as error:
            raise PublishError(f"publishing {name} failed: {error.cause}", remedy=error.remedy) from error


def unpublish(ledger: Ledger, table: str) -> None:
    for row in ledger.database.rows(sa.select(publications).filter_by(table_name=table)):
        with ledger.leases.hold(f"publish:{row.target}") as lease, ledger.leases.fenced(lease) as connection:
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {quote(row.target)}")
            connection.execute(sa.delete(published).filter_by(target=row.target))
            connection.execute(sa.delete(publications).filter_by(target=row.target))


class _Publisher:
    def __init__(
        self, engine: Engine, ledger: Ledger, lease: Lease, dialect: Dialect, target: PublishedTable
    ) -> None:
        self.engine, self.ledger, self.lease, self.dialect, self.target = (
            engine,
            ledger,
            lease,
            dialect,
            target,
        )
        self.table, self.partitions = target.stored.table, target.stored.partitions

    def run(self, step: Period, exists: bool) -> None:
        publication = self.ledger.publication(self.target.name, step)
        if exists and publication is None:
            raise PublishError(
                f'the database already has a table "{self.target.name}", which Honeyhouse did not make',
                remedy="Drop it, or choose another name with publish: {table: NAME}.",
            )
        if publication is None or (added := self.target.added_columns(publication)) is None:
            self._make_anew(exists)
            return
        if added:
            with self.ledger.leases.fenced(self.lease) as connection:
                present = {column["name"] for column in sa.inspect(connection).get_columns(self.target.name)}
                for column in (each for each in added if each.name not in present):
                    self._execute(
                        connection,
                        f"ALTER TABLE {quote(self.target.name)} ADD {self.dialect.definition(column)}",
                    )
                self._note_shape(connection, self.target.shape)
        for name in publication.versions.keys() - self.partitions.keys():
            self._replace(name, None)
        for name, partition in self.partitions.items():
            if partition.step == step and publication.versions.get(name) != partition.version:
                self._replace(name, partition)

    def _replace(self, name: str, partition: Partition | None) -> None:
        with self.ledger.leases.fenced(self.lease) as connection:
            where, values = self._matching(name)
            self._execute(connection, f"DELETE FROM {quote(self.target.name)}{where}", values)
            connection.execute(sa.delete(published).filter_by(target=self.target.name, part=name))
            if partition:
                self._copy(connection, self.target.name, partition)
                self._note_published(connection, [partition])

    def _make_anew(self, exists: bool) -> None:
        """Fill a table aside, and swap it in."""
        suffix = hashlib.sha256(self.target.name.encode()).hexdigest()[:16]
        new = f"hh_new_{suffix}"
        with self.ledger.leases.fenced(self.lease) as connection:
            # With no shape on record, a crash after the swap leads here again.
            self._note_shape(connection, None)
            for sql in (
                f"DROP TABLE IF EXISTS {new}",
                *self.dialect.create(new, self.table, self.target.indexes),
            ):
                self._execute(connection, sql)
        for partition in self.partitions.values():
            with self.ledger.leases.fenced(self.lease) as connection:
                self._copy(connection, new, partition)
        with self.ledger.leases.fenced(self.lease) as connection:
            for sql in self.dialect.swap(new, self.target.name, f"hh_old_{suffix}", exists=exists):
                self._execute(connection, sql)
            connection.execute(sa.delete(published).filter_by(target=self.target.name))
            self._note_published(connection, self.partitions.values())
            self._note_shape(connection, self.target.shape)

    def _copy(self, connection: sa.Connection, into: str, partition: Partition) -> None:
        from honeyhouse.publish.values import convert

        names = [column.name for column in (*self.table.partition_by, *self.table.columns)]
        insert = (
            f"INSERT INTO {quote(into)} ({', '.join(map(quote, names))})"
            f" VALUES ({', '.join(chr(0) * len(names))})"
        )
        where, constants = self._matching(partition.name)
        not_finite: set[str] = set()
        for batch in self.engine.query(tree.Query(tree.read(self.table, (partition.name,)))):
            if len(batch):
                columns = [
                    convert(c, array, self.dialect, not_finite)
                    for c, array in zip(self.table.columns, batch.columns, strict=True)
                ]
                rows = list(zip(*map(itertools.repeat, constants), *columns, strict=False))
                connection.exec_driver_sql(self.dialect.statement(insert), rows)
        arrived = self._execute(connection, f"SELECT count(*) FROM {quote(into)}{where}", constants).scalar()
        if arrived != partition.rows:
            raise TransientError(
                f"{self.target.name} received {arrived} rows of {partition.name or 'the table'},"
                f" not {partition.rows}"
            )
        for name in sorted(not_finite):
            log.warning(
                '%s: NaN or infinity in column "%s" is published as NULL.',
                f"{self.target.name} {partition.name}".strip(),
                name,
            )

    def _matching(self, partition: str) -> tuple[str, tuple[str, ...]]:
        values = partition_values(partition)
        return " WHERE " * bool(values) + " AND ".join(f"{quote(name)} = \0" for name in values), tuple(
            values.values()
        )

    def _execute(
        self, connection: sa.Connection, sql: str, values: tuple[str, ...] = ()
    ) -> sa.CursorResult[int]:
        return connection.exec_driver_sql(self.dialect.statement(sql), values)

    def _note_shape(self, connection: sa.Connection, shape: object) -> None:
        put(connection, publications, target=self.target.name, table_name=self.table.name, shape=shape)

    def _note_published(self, connection: sa.Connection, partitions: Iterable[Partition]) -> None:
        for each in partitions:
            row = {
                "part": each.name,
                "period": each.step.key,
                "version": each.version,
                "published_at": utc_now(),
            }
            connection.execute(sa.insert(published), {"target": self.target.name, **row})
