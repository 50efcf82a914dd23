"""The ledger as an environment sees it: its own steps and partitions, laid over the target's.

Say that the target has `daily` for 1 to 3 March, and the environment `dev` has built 3 March with other
code. The ledger then has a table `hh_env_dev.daily` of one partition. Seen from here, `daily` has the
target's 1 and 2 March and the environment's 3 March. So the planner decides in an environment just what it
would on the target, frozen history included, and what it commits goes under the environment's names.

A step is wholly the environment's or wholly the target's, even if the two name its partitions differently.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.engines.layered import LayeredEngine
from honeyhouse.engines.protocol import Engine
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, Grain, Period
from honeyhouse.state import upkeep
from honeyhouse.state.environments import environment_of, own_name, plain_name
from honeyhouse.state.files import Files, RawFile, RejectReason
from honeyhouse.state.leases import Leases
from honeyhouse.state.ledger import Ledger, Writer
from honeyhouse.state.records import Intent, Marks, Partition, StepRecord, StoredTable, Written

# What an environment has dropped must hide the target's, and so it stays on record: a partition with this
# many rows, and a step with this code.
_DROPPED_ROWS = -1
_DROPPED_CODE = "dropped"


class _OwnWriter(NamedTuple):
    """A node under its environment's name for it."""

    name: str
    is_outside: bool


class _Laid(NamedTuple):
    """A table as it is `seen`, and the two that this was worked out from."""

    own: StoredTable
    theirs: StoredTable | None
    seen: StoredTable


class EnvironmentLedger(Ledger):
    """Reads the environment's entries where it has any, and else the target's. It writes only its own."""

    environment: str

    def __init__(self, target: Ledger, environment: str) -> None:
        self._target = target
        self.environment = environment
        self.database = target.database
        self.arrivals = target.arrivals
        self.environments = target.environments
        self.files = _EnvironmentFiles(self)
        self.leases = Leases(target.database, prefix=own_name(environment, ""))
        self._laid: dict[str, _Laid] = {}

    @property
    def target(self) -> Ledger:
        """The ledger below."""
        return self._target

    def over(self, engine: Engine) -> Engine:
        """It reads each partition from the table that has it."""
        return LayeredEngine(engine, self.own_name, self._own_partitions)

    def own_name(self, name: str) -> str:
        """The name of the environment's own table or node, in the target's ledger."""
        return own_name(self.environment, name)

    def own_table(self, name: str) -> StoredTable | None:
        """Only the partitions that the environment has built, in a table that has its own name."""
        own = self._target.table(self.own_name(name))
        if own is None:
            return None
        built = {name: each for name, each in own.partitions.items() if each.rows != _DROPPED_ROWS}
        return replace(own, partitions=built)

    def own_steps(self, node: str) -> dict[Period, StepRecord]:
        """Only the steps that the environment has tried."""
        return self._target.steps(self.own_name(node))

    def some_own_steps(self, node: str, periods: Sequence[Period]) -> dict[Period, StepRecord]:
        """The same, for several periods."""
        return self._target.some_steps(self.own_name(node), periods)

    def own_tables_of(self, node: str) -> list[str]:
        """The tables that a node has written in the environment."""
        return [plain_name(name) for name in self._target.tables_of(self.own_name(node))]

    def holds(self, table: str) -> bool:
        """Whether the environment has a table of its own under a name."""
        return self._target.table(self.own_name(table)) is not None

    def _own_partitions(self, table: str) -> Collection[str]:
        own = self._target.table(self.own_name(table))
        return () if own is None or own.is_outside else own.partitions

    def table(self, name: str) -> StoredTable | None:
        """The environment's partitions, and those of the target that they do not replace."""
        own = self._target.table(self.own_name(name))
        theirs = self._target.table(name)
        if own is None:
            return theirs
        laid = self._laid.get(name)
        if laid is None or laid.own is not own or laid.theirs is not theirs:
            seen = _laid_over(name, own, theirs, upkeep.built_periods(self.database, own.node))
            laid = self._laid[name] = _Laid(own, theirs, seen)
        return laid.seen

    def sizes(self) -> dict[str, tuple[int, int, datetime | None]]:
        """The environment's tables are counted as they are seen."""
        sizes = self._target.sizes()
        for name in filter(self._is_own, list(sizes)):
            if stored := self.table(plain_name(name)):
                parts = stored.partitions.values()
                last = max((each.built_at for each in parts), default=None)
                sizes[stored.table.name] = (len(parts), sum(each.rows for each in parts), last)
        return sizes

    def expired(self) -> dict[str, dict[Period, datetime]]:
        """The target's, and those that a rename in the environment has given to a new name."""
        found = self._target.expired()
        for name in filter(self._is_own, list(found)):
            found[plain_name(name)] = found.pop(name) | found.get(plain_name(name), {})
        return found

    def _is_own(self, name: str) -> bool:
        return environment_of(name) == self.environment

    def steps(self, node: str) -> dict[Period, StepRecord]:
        """The environment's records, and those of the target that they do not replace."""
        return self._merged(node, self.own_steps(node), self._target.steps(node))

    def some_steps(self, node: str, periods: Sequence[Period]) -> dict[Period, StepRecord]:
        """The same, for several periods."""
        merged = self._merged(
            node, self.some_own_steps(node, periods), self._target.some_steps(node, periods)
        )
        return dict.fromkeys(periods, StepRecord()) | merged

    def _merged(
        self, node: str, own: Mapping[Period, StepRecord], theirs: Mapping[Period, StepRecord]
    ) -> dict[Period, StepRecord]:
        merged = {} if self._starts_afresh(node) else dict(theirs)
        for period, record in own.items():
            if record.code == _DROPPED_CODE and not (record.intent or record.error):
                merged.pop(period, None)
            elif record.code is not None:
                merged[period] = record
            elif record.intent or record.error:
                # It was tried and never built, so the rows are still the target's.
                merged[period] = replace(
                    merged.get(period, record),
                    intent=record.intent,
                    error=record.error,
                    failed_at=record.failed_at,
                )
        return merged

    def _starts_afresh(self, node: str) -> bool:
        for name in self.own_tables_of(node):
            own = self._target.table(self.own_name(name))
            if own and _stands_alone(own, self._target.table(name)):
                return True
        return False

    def note_intents(self, connection: sa.Connection, node: str, intents: Mapping[Period, Intent]) -> None:
        self._target.note_intents(connection, self.own_name(node), intents)

    def note_steps(
        self, connection: sa.Connection, node: str, done: Mapping[Period, StepRecord], seconds_each: float
    ) -> None:
        self._target.note_steps(connection, self.own_name(node), done, seconds_each)

    def forget_step(self, connection: sa.Connection, node: str, period: Period) -> None:
        self.note_steps(connection, node, {period: StepRecord(_DROPPED_CODE)}, 0)

    def note_failure(self, node: str, period: Period, error: str) -> None:
        self._target.note_failure(self.own_name(node), period, error)

    def note_done(self, node: str, periods: Collection[Period]) -> None:
        self._target.note_done(self.own_name(node), periods)

    def note_marks(self, table: str, marks_by_step: Mapping[Period, Marks]) -> None:
        self._target.note_marks(self.own_name(table), marks_by_step)

    def note_expired(
        self,
        connection: sa.Connection,
        table: str,
        periods: Iterable[Period],
        restored: Iterable[Period] = (),
        *,
        is_awaited: bool = False,
    ) -> None:
        self._target.note_expired(connection, self.own_name(table), periods, restored, is_awaited=is_awaited)

    def copy_expired(self, source: str, table: str) -> None:
        self._target.copy_expired(source, self.own_name(table))

    def note_columns(
        self, connection: sa.Connection, table: str, known_types: Mapping[str, str], removed: Sequence[str]
    ) -> None:
        self._target.note_columns(connection, self.own_name(table), known_types, removed)

    def note_commit(
        self, connection: sa.Connection, writer: Writer, table: Table, written: Sequence[Written]
    ) -> None:
        self._target.note_commit(
            connection,
            _OwnWriter(self.own_name(writer.name), writer.is_outside),
            replace(table, name=self.own_name(table.name)),
            [each._replace(rows=_DROPPED_ROWS) if each.rows is None else each for each in written],
        )


def _stands_alone(own: StoredTable, theirs: StoredTable | None) -> bool:
    """Whether none of the target's partitions can lie beside the environment's, as their types differ."""
    if own.is_outside:
        return True
    return bool(theirs and theirs.table.partition_by and theirs.conflict(own.table))


def _showing_through(own: StoredTable, theirs: StoredTable, built: Collection[Period]) -> set[str]:
    """The target's partitions that an environment still reads, once it has `built` some steps."""
    # A source, or a task without periods, writes all of its tables in its one step.
    if ALWAYS in built or _stands_alone(own, theirs):
        return set()
    others = theirs.partitions.keys() - own.partitions.keys()
    if theirs.table.grain is Grain.NONE:
        # Periods share these partitions, so none belongs to one step.
        return others
    return {name for name in others if theirs.partitions[name].step not in built}


def _laid_over(
    name: str, own: StoredTable, theirs: StoredTable | None, built: Collection[Period]
) -> StoredTable:
    """The two tables count their generations and revisions apart. Here 1 is today's, and 0 any earlier."""

    def counted_anew(stored: StoredTable, *, has_todays_shape: bool) -> dict[str, Partition]:
        return {
            each.name: replace(
                each,
                generation=int(each.generation == stored.generation),
                revision=int(has_todays_shape and not stored.has_old_columns(each)),
            )
            for each in stored.partitions.values()
        }

    table = replace(own.table, name=name)
    seen = replace(own, table=table, node=plain_name(own.node), generation=1, reshaped_at=1)
    partitions = counted_anew(own, has_todays_shape=True)
    if theirs:
        seen = replace(seen, expired={**own.expired, **theirs.expired})
    if theirs and (showing := _showing_through(own, theirs, built)):
        below = counted_anew(theirs, has_todays_shape=theirs.table == table)
        partitions |= {name: below[name] for name in showing}
        seen = replace(seen, known_types={**theirs.known_types, **own.known_types})
    left = [
        each
        for each in partitions.values()
        if each.rows != _DROPPED_ROWS and not seen.has_expired(each.period)
    ]
    left.sort(key=lambda each: (each.period.start, each.name))
    return replace(seen, partitions={each.name: each for each in left})


class _EnvironmentFiles(Files):
    """The raw files are the target's. A source that the environment has parsed has its own counts of them."""

    def __init__(self, ledger: EnvironmentLedger) -> None:
        super().__init__(ledger.database)
        self._ledger = ledger

    def _counted_under(self, source: str) -> str:
        return self._ledger.own_name(source) if self._ledger.holds(source) else source

    def of(self, source: str) -> dict[int, RawFile]:
        return super().of(self._counted_under(source))

    def reasons(self, source: str) -> list[RejectReason]:
        return super().reasons(self._counted_under(source))

    def _latest(self, source: str) -> dict[str, datetime]:
        return super()._latest(self._counted_under(source))

    def are_behind(self, source: str) -> bool:
        """Whether the target has loaded or unloaded a file since the environment parsed the source."""
        if not self._ledger.holds(source):
            return False
        own = self.of(source)
        theirs = super().of(source)
        return own.keys() != theirs.keys() or not all(own[id_].is_same_delivery(theirs[id_]) for id_ in own)

    def save(
        self, connection: sa.Connection, source: str, changed: Iterable[RawFile], removed: Iterable[int]
    ) -> None:
        super().save(connection, self._ledger.own_name(source), changed, removed)

    def note_reasons(self, connection: sa.Connection, source: str, commonest: list[RejectReason]) -> None:
        super().note_reasons(connection, self._ledger.own_name(source), commonest)
