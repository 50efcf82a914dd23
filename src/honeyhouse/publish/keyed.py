"""Publishing into a table that someone else made. Rows are updated or added by key, and none is removed.

The record of what was sent is in the ledger's database, so nothing else is written in theirs. It is made
after their commit. A crash between the two only sends the same rows again.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import PublishError, suggest
from honeyhouse.periods import Period
from honeyhouse.publish.copying import TableCopier, in_groups
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.destinations.mysql import ROW_ID
from honeyhouse.publish.fencing import FencedTable
from honeyhouse.publish.manifest import Manifest
from honeyhouse.publish.table import PublishedTable
from honeyhouse.state.database import Database
from honeyhouse.state.records import Partition


class KeyedCopier(TableCopier):
    """Sends a table's changed partitions to a table in `database`. `fenced` is where the manifest is."""

    def __init__(
        self, engine: Engine, fenced: FencedTable, wanted: PublishedTable, database: Database
    ) -> None:
        super().__init__(engine, fenced, wanted)
        self._database = database
        self._destination = destination_in(database)
        self._name = wanted.options.name_of(self._table.name)

    def bring_up_to_date(self, steps: Collection[Period]) -> None:
        """Send those partitions of some steps that have changed since they were last sent."""
        with self._fenced.transaction() as connection:
            manifest = Manifest(connection, self._wanted.name)
            publication = manifest.read()
            sent = publication.versions if publication else {}
            if gone := sent.keys() - self._partitions.keys():
                manifest.remove(gone)
            manifest.note_shape(self._table.name, self._wanted.shape)
        own = (each for each in self._partitions.values() if each.step in steps)
        for group in in_groups(each for each in own if sent.get(each.name) != each.version):
            self._send(group)
            with self._fenced.transaction() as connection:
                manifest = Manifest(connection, self._wanted.name)
                manifest.remove([each.name for each in group])
                manifest.add(group, self._wanted.version_of)

    def _send(self, group: Sequence[Partition]) -> None:
        with self._database.connect() as connection:
            names = self._their_names(connection)
            key = self._key(connection, names)
        table = sa.table(self._name, *map(sa.column, names.values()))
        ours = [column.name for column in (*self._table.partition_by, *self._table.columns)]
        given: dict[str, sa.BindParameter[Any]] = {
            names[name]: sa.bindparam(f"hh_{at}") for at, name in enumerate(ours) if name in names
        }
        key_at = {names[name]: at for at, name in enumerate(ours) if names.get(name) in key}

        # PostgreSQL uses no index for IS NOT DISTINCT FROM, and gives a parameter only one type.
        @cache
        def update(nulls: frozenset[str]) -> sa.Update:
            same_key = (
                table.c[name].is_(None) if name in nulls else table.c[name] == sa.bindparam(f"hh_key_{at}")
                for name, at in key_at.items()
            )
            return sa.update(table).where(*same_key).values(given)

        insert = sa.insert(table).values(given)
        places = [at for at, name in enumerate(ours) if name in names]
        batches = self._started(group)
        with self._destination.transaction(self._name) as connection:
            self._fenced.require_lease()
            for row in (row for batch in batches for row in batch):
                values: dict[str, Any] = {f"hh_{at}": row[at] for at in places}
                known = {f"hh_key_{at}": row[at] for at in key_at.values() if row[at] is not None}
                nulls = frozenset(name for name, at in key_at.items() if row[at] is None)
                # An upsert would need a unique index, and would match by any other such index too.
                if not connection.execute(update(nulls), values | known).rowcount:
                    connection.execute(insert, values)

    def _their_names(self, connection: sa.Connection) -> dict[str, str]:
        """For each of our columns that is sent, the table's. A partition column is sent if it has one."""
        inspector = sa.inspect(connection)
        if not inspector.has_table(self._name):
            raise PublishError(
                f'{self._database.label} has no table "{self._name}"',
                remedy="Create it, or take `existing` out of the header.",
            )
        theirs = {column["name"].lower(): column["name"] for column in inspector.get_columns(self._name)}
        theirs.pop(ROW_ID, None)
        names = {
            column.name: theirs.pop(column.name)
            for column in self._table.partition_by
            if column.name in theirs
        }
        ours = [column.name for column in self._table.columns]
        missing = [name for name in ours if name not in theirs]
        if not missing:
            return names | {name: theirs[name] for name in ours}
        # Sqoop goes by position. That is safe to follow where no name says otherwise.
        if len(ours) == len(theirs) and all(
            own == other or own in missing for own, other in zip(ours, theirs, strict=True)
        ):
            return names | dict(zip(ours, theirs.values(), strict=True))
        raise PublishError(
            f'the table "{self._name}" has no column "{missing[0]}"',
            remedy=f"{suggest(missing[0], theirs) or ''} Rename it with AS, or leave it out.".strip(),
        )

    def _key(self, connection: sa.Connection, names: dict[str, str]) -> list[str]:
        """The table's columns by which a row is found."""
        if self._wanted.options.key:
            return [names[name] for name in self._wanted.indexes[0] if name in names]
        primary = sa.inspect(connection).get_pk_constraint(self._name)["constrained_columns"]
        if not primary or not set(primary) <= set(names.values()):
            raise PublishError(
                f'the table "{self._name}" has no primary key among the columns that are published',
                remedy="Name the columns that identify a row, with `key`.",
            )
        return primary
