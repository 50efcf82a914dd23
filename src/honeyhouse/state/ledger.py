"""Reading and writing the record of steps and partitions."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

import sqlalchemy as sa

from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Period, from_key, utc_now
from honeyhouse.state import records
from honeyhouse.state.arrivals import Arrivals
from honeyhouse.state.database import Database, ensure, put, put_all
from honeyhouse.state.environments import Environments, environment_of
from honeyhouse.state.files import Files
from honeyhouse.state.leases import Leases
from honeyhouse.state.migrations import migrate
from honeyhouse.state.reading import read_step, read_table
from honeyhouse.state.records import (
    OTHER_CODE,
    Intent,
    Marks,
    StepRecord,
    StoredTable,
    Written,
)
from honeyhouse.state.schema import expired, partitions, steps, storage, tables
from honeyhouse.state.stamp import stamp_of

if TYPE_CHECKING:
    from honeyhouse.engines.protocol import Engine

_BEFORE_ANY_RESHAPING = -1
_TABLE = sa.select(tables).where(tables.c.name == sa.bindparam("name"))
_LOCK_TABLE = _TABLE.with_for_update()
_EXPIRY_STAMP = sa.select(sa.func.count(), sa.func.max(expired.c.expired_at))
_WRITERS = sa.select(tables.c.node).where(tables.c.name.in_(sa.bindparam("names", expanding=True)))
_STEPS = sa.select(steps).where(steps.c.node == sa.bindparam("name"))
_THESE_STEPS = (
    steps.c.node == sa.bindparam("name"),
    # A rename names all of a task's periods, which may be more than SQLite takes as parameters.
    steps.c.period.in_(sa.bindparam("keys", expanding=True, literal_execute=True)),
)
_SOME_STEPS = sa.select(steps).where(*_THESE_STEPS)
_NOTE_DONE = sa.update(steps).where(*_THESE_STEPS).values(error=None, failed_at=None, is_publishing=False)
_EMPTY_STEPS = sa.select(steps.c.period).where(
    *_THESE_STEPS, steps.c.code.is_(None), steps.c.intent.is_(None)
)


class Writer(Protocol):
    """The node behind a commit."""

    @property
    def name(self) -> str:
        """Its name."""

    @property
    def is_outside(self) -> bool:
        """Whether someone else fills its table."""


class Ledger:
    """The record of what each table holds, and of the step that built each partition."""

    # The name of the environment through which it is seen, if any. See `overlay.py`.
    environment: str | None = None

    def __init__(self, database: Database) -> None:
        migrate(database)
        self.database = database
        self.files = Files(database)
        self.arrivals = Arrivals(database)
        self.leases = Leases(database)
        self.environments = Environments(database)
        self._tables: dict[str, StoredTable] = {}

    @property
    def target(self) -> Ledger:
        """The target's own ledger, through no environment."""
        return self

    def over(self, engine: Engine) -> Engine:
        """One of the target's engines, as one that has the tables which this ledger lists."""
        return engine

    def table_names(self) -> list[str]:
        """Every table that has been committed to, in order. Those of environments are among them."""
        return [row.name for row in self.database.rows(sa.select(tables.c.name).order_by(tables.c.name))]

    def sizes(self) -> dict[str, tuple[int, int, datetime | None]]:
        """Each table's partitions and rows, and when it was last built."""
        c = partitions.c
        found = sa.select(c.table_name, sa.func.count(), sa.func.sum(c.row_count), sa.func.max(c.built_at))
        return {
            row[0]: (row[1], int(row[2]), row[3]) for row in self.database.rows(found.group_by(c.table_name))
        }

    def table(self, name: str) -> StoredTable | None:
        """The table as it is now. The same object comes back for as long as nothing changes."""
        with self.database.connect() as connection:
            if (row := connection.execute(_TABLE, {"name": name}).first()) is None:
                return None
            known = self._tables.get(name)
            if known is None or known.revision != row.revision:
                known = self._tables[name] = read_table(connection, row, known)
        return known

    def writers_of(self, names: Collection[str]) -> set[str]:
        """The nodes that last committed to some tables."""
        return {row.node for row in self.database.rows(_WRITERS, {"names": list(names)})}

    def tables_of(self, node: str) -> list[str]:
        """The tables to which a node was the last to commit."""
        return [row.name for row in self.database.rows(sa.select(tables.c.name).filter_by(node=node))]

    def expired(self) -> dict[str, dict[Period, datetime]]:
        """By table, the periods that have expired, and when."""
        found: dict[str, dict[Period, datetime]] = {}
        for row in self.database.rows(sa.select(expired)):
            found.setdefault(row.table_name, {})[from_key(row.period)] = row.expired_at
        return found

    def expiry_stamp(self) -> object:
        """A value that changes whenever `expired` does, and costs far less."""
        return tuple(self.database.rows(_EXPIRY_STAMP)[0])

    def stamp(self) -> object:
        """A value that changes whenever a load, a run or a failure changes what `status` would say."""
        return stamp_of(self.database)

    def steps(self, node: str) -> dict[Period, StepRecord]:
        """The periods of a node that have been tried."""
        return {from_key(row.period): read_step(row) for row in self.database.rows(_STEPS, {"name": node})}

    def step(self, node: str, period: Period) -> StepRecord:
        """One step's record, which is empty if it was never tried."""
        return self.some_steps(node, [period])[period]

    def some_steps(self, node: str, periods: Sequence[Period]) -> dict[Period, StepRecord]:
        """The same, for several periods."""
        rows = self.database.rows(_SOME_STEPS, {"name": node, "keys": [period.key for period in periods]})
        return dict.fromkeys(periods, StepRecord()) | {from_key(row.period): read_step(row) for row in rows}

    def storage_had_data(self) -> bool | None:
        """Whether the storage had data before this ledger's first write. None until that write."""
        rows = self.database.rows(sa.select(storage.c.had_data))
        return bool(rows[0].had_data) if rows else None

    def note_storage(self, *, had_data: bool, only_first: bool = False) -> None:
        """Record that. With `only_first`, what another process has just recorded stands."""
        with self.database.transaction() as connection:
            if not only_first:
                put(connection, storage, id=1, had_data=had_data)
            elif connection.execute(sa.select(storage)).first() is None:
                ensure(connection, storage, id=1, had_data=had_data)

    def note_intents(self, connection: sa.Connection, node: str, intents: Mapping[Period, Intent]) -> None:
        """Record that the commits of some steps have begun."""
        rows = [
            {"node": node, "period": period.key, "intent": vars(intent)} for period, intent in intents.items()
        ]
        put_all(connection, steps, rows)

    def note_steps(
        self, connection: sa.Connection, node: str, done: Mapping[Period, StepRecord], seconds_each: float
    ) -> None:
        """Record that the commits of some steps have ended, and what each was built from."""
        rows = []
        for period, record in done.items():
            oldest_read = None
            if record.oldest_read is not None:
                oldest_read = {table: each.key for table, each in record.oldest_read.items()}
            rows.append(
                {
                    "node": node,
                    "period": period.key,
                    "code": record.code,
                    "inputs": record.inputs,
                    "oldest_read": oldest_read,
                    "lacking": record.lacking,
                    "pinned": record.pinned,
                    "warnings": record.warnings,
                    "is_publishing": record.is_publishing,
                    "built_at": record.built_at or utc_now(),
                    "seconds": seconds_each if record.seconds is None else record.seconds,
                    "logic": " ".join(record.logic),
                    "intent": None,
                    "error": None,
                    "failed_at": None,
                }
            )
        put_all(connection, steps, rows)

    def forget_step(self, connection: sa.Connection, node: str, period: Period) -> None:
        """Remove the record of a step whose partitions have been dropped."""
        connection.execute(sa.delete(steps).filter_by(node=node, period=period.key))

    def note_failure(self, node: str, period: Period, error: str) -> None:
        """Record why a step failed."""
        with self.database.transaction() as connection:
            put(connection, steps, node=node, period=period.key, error=error[:4000], failed_at=utc_now())

    def note_publishing(self, node: str, periods: Collection[Period]) -> None:
        """Record that some steps are about to publish. If the database then dies, only this tells."""
        if periods:
            with self.database.transaction(durable=False) as connection:
                put_all(
                    connection,
                    steps,
                    [{"node": node, "period": each.key, "is_publishing": True} for each in periods],
                )

    def note_done(self, node: str, periods: Collection[Period]) -> None:
        """Record that some steps are published, and no longer fail."""
        if periods:
            named = {"name": node, "keys": [period.key for period in periods]}
            # If a power cut undoes this, the next run only looks at the steps again.
            with self.database.transaction(durable=False) as connection:
                connection.execute(_NOTE_DONE, named)
                # One DELETE of several keys may scan, and lock, the rows of steps that run beside these.
                for key in connection.scalars(_EMPTY_STEPS, named).all():
                    connection.execute(sa.delete(steps).filter_by(node=node, period=key))

    def note_marks(self, table: str, marks_by_step: Mapping[Period, Marks]) -> None:
        """Correct the marks of some steps' partitions, whose rows stay as they are."""
        with self.database.transaction() as connection:
            _revise(connection, table)
            for step, marks in marks_by_step.items():
                change = sa.update(partitions).filter_by(table_name=table, step=step.key)
                connection.execute(change.values(is_partial=marks.partial, no_input=marks.no_input))

    def note_expired(
        self,
        connection: sa.Connection,
        table: str,
        periods: Iterable[Period],
        restored: Iterable[Period] = (),
        *,
        is_awaited: bool = False,
    ) -> None:
        """Record that periods have expired. Only an outside table's, and those awaited, are `restored`."""
        _revise(connection, table)
        for period in periods:
            put(
                connection,
                expired,
                table_name=table,
                period=period.key,
                expired_at=utc_now(),
                is_awaited=is_awaited,
            )
        for period in restored:
            connection.execute(sa.delete(expired).filter_by(table_name=table, period=period.key))

    def forget_table(self, name: str) -> None:
        """Remove what is left of a table whose partitions have been dropped."""
        with self.database.transaction() as connection:
            connection.execute(sa.delete(expired).filter_by(table_name=name))
            connection.execute(sa.delete(tables).filter_by(name=name))

    def note_commit(
        self, connection: sa.Connection, writer: Writer, table: Table, written: Sequence[Written]
    ) -> None:
        """Record the partitions that were replaced or dropped."""
        shape = records.table_to_json(table)
        while (row := connection.execute(_LOCK_TABLE, {"name": table.name}).first()) is None:
            first = {"shape": shape, "known_types": {}, "generation": 1}
            ensure(
                connection,
                tables,
                name=table.name,
                node=writer.name,
                revision=_first_revision(table.name),
                **first,
            )
        if row.node != writer.name:
            _hand_over(connection, row.node, writer.name)
        revision = row.revision + 1
        generation = row.generation
        known_types = row.known_types
        if records.conflict(records.table_from_json(table.name, row.shape), known_types, table):
            generation += 1
            known_types = {}
        put(
            connection,
            tables,
            name=table.name,
            node=writer.name,
            revision=revision,
            shape=shape,
            known_types=known_types | {column.name: str(column.type) for column in table.columns},
            generation=generation,
            is_outside=writer.is_outside,
            reshaped_at=row.reshaped_at if shape == row.shape else revision,
            removed=row.removed if shape == row.shape else _removed(connection, row, table),
        )
        rows = []
        for each in written:
            if each.rows is None:
                connection.execute(
                    sa.delete(partitions).filter_by(table_name=table.name, part=each.partition)
                )
                continue
            kept = each.kept
            rows.append(
                {
                    "table_name": table.name,
                    "part": each.partition,
                    "period": each.period.key,
                    "step": each.step.key,
                    "version": revision if kept.version is None else kept.version,
                    "same_since": kept.same_since,
                    "revision": _BEFORE_ANY_RESHAPING if kept.has_old_columns else revision,
                    "generation": generation,
                    "row_count": each.rows,
                    "is_partial": each.marks.partial,
                    "no_input": each.marks.no_input,
                    "built_at": utc_now(),
                }
            )
        put_all(connection, partitions, rows)
        if any(row["revision"] != revision for row in rows):
            _revise(connection, table.name)  # `_with_one_commit` would not find these.

    def note_columns(
        self, connection: sa.Connection, table: str, known_types: Mapping[str, str], removed: Sequence[str]
    ) -> None:
        """Record, with the commit of a rename, the columns that a table's partitions now hold."""
        change = sa.update(tables).filter_by(name=table)
        connection.execute(change.values(known_types=known_types, removed=removed))

    def copy_expired(self, source: str, table: str) -> None:
        """Give a table the expired periods of another, with the times at which they expired."""
        rows = self.database.rows(sa.select(expired).filter_by(table_name=source))
        with self.database.transaction() as connection:
            _revise(connection, table)
            put_all(connection, expired, [row._asdict() | {"table_name": table} for row in rows])


def _removed(connection: sa.Connection, row: sa.Row[Any], table: Table) -> list[str]:
    """A table's `removed` columns, once it has a new shape."""
    before = read_table(connection, row, None)
    had = [column.name for column in (*before.removed_columns(), *before.table.columns)]
    return [name for name in had if name not in {column.name for column in table.all_columns}]


def _revise(connection: sa.Connection, table: str) -> None:
    """Have every process read a table's entries again."""
    connection.execute(sa.update(tables).filter_by(name=table).values(revision=tables.c.revision + 1))


def _hand_over(connection: sa.Connection, earlier: str, later: str) -> None:
    """Give a table's new writer the steps of its earlier one, so that what was frozen stays so."""
    is_built = steps.c.code.is_not(None)
    # Should the earlier writer come back, what it built may no longer be there.
    connection.execute(
        sa.update(steps).filter_by(node=earlier).where(is_built).values(code=OTHER_CODE, logic="")
    )
    built = {row.period for row in connection.execute(_STEPS.where(is_built), {"name": later})}
    for row in connection.execute(_STEPS.where(is_built), {"name": earlier}).all():
        if row.period not in built:
            kept = ("period", "code", "inputs", "oldest_read", "lacking", "pinned", "built_at")
            put(connection, steps, node=later, **{column: getattr(row, column) for column in kept})


def _first_revision(table: str) -> int:
    """Where a new table's revisions, and so its versions, begin."""
    if environment_of(table):
        # Its versions may be carried into the target's table, and must be unlike any others there.
        # `stamp.py` adds revisions up, so they cannot be much larger.
        return 2**44 + secrets.randbelow(2**46)
    # Above any that an earlier table of the same name can have reached.
    return int((utc_now() - datetime(2020, 1, 1)).total_seconds() * 1000)
