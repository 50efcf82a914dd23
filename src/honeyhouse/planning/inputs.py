"""What a step reads: which partitions, at which versions, and whether more are still to come."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from honeyhouse.errors import EngineError
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.periods import Grain, Period, calendar, to_local
from honeyhouse.project.nodes import Node, Project, Source
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Partition, StoredTable

# How far before a task's period to look for input that is awaited, once a source has gone quiet.
_LONGEST_WAIT = timedelta(days=400)


class PartitionIndex:
    """A table's partitions by period, as the ledger had them at one moment.

    `expected` are periods that a plan may yet build. `complete_through` is the local time up to
    which nothing more is awaited.
    """

    def __init__(
        self,
        table: Table,
        stored: StoredTable | None,
        complete_through: datetime | None,
        expected: Iterable[Period] = (),
    ) -> None:
        self.table, self.stored, self.complete_through = table, stored, complete_through
        by_period: dict[Period, list[Partition]] = {
            Period.holding(period.start, table.grain): [] for period in expected
        }
        for partition in stored.partitions.values() if stored else ():
            if partition.period.grain is table.grain:
                by_period.setdefault(partition.period, []).append(partition)
        self.periods = sorted(by_period)
        self.partitions = [by_period[period] for period in self.periods]
        self.weights = [sum(_weight(p.name, p.version) for p in each) for each in self.partitions]
        self._windows: dict[int, tuple[Read, Window]] = {}

    def select(self, read: Read, own: Period, *, is_own: bool) -> Sequence[int]:
        if id(read) not in self._windows:
            self._windows[id(read)] = read, Window(read, self.periods)
        return self._windows[id(read)][1].select(own, earlier_only=is_own)


@lru_cache(maxsize=65536)
def _weight(partition: str, version: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{partition}@{version}".encode(), digest_size=8).digest())


@dataclass(frozen=True)
class StepInput:
    """The input of one step: for each read, its table's index and the positions on it."""

    node: Node
    period: Period
    parts: tuple[tuple[Read, PartitionIndex, Sequence[int]], ...]

    @staticmethod
    def of(node: Node, period: Period, indexes: Mapping[str, PartitionIndex]) -> StepInput:
        pairs = ((read, indexes[read.table.name]) for read in node.reads)
        return StepInput(
            node,
            period,
            tuple(
                (read, index, index.select(read, period, is_own=read.table in node.outputs))
                for read, index in pairs
            ),
        )

    @property
    def digests(self) -> dict[str, str]:
        """For each table, a value that changes whenever a partition read comes, goes or changes."""
        totals: dict[str, int] = {}
        for read, index, positions in self.parts:
            totals[read.table.name] = totals.get(read.table.name, 0) + sum(
                map(index.weights.__getitem__, positions)
            )
        return {name: f"{total % 2**64:x}" for name, total in totals.items()}

    def periods(self, table: str) -> set[Period]:
        return {
            index.periods[at]
            for read, index, positions in self.parts
            if read.table.name == table
            for at in positions
        }

    def touches(self, changed: Mapping[str, Collection[Period]]) -> bool:
        return any(
            read.table.grain is Grain.NONE
            or any(index.periods[at] in changed[read.table.name] for at in reversed(positions))
            for read, index, positions in self.parts
            if changed.get(read.table.name)
        )

    def shown(self, alias: str) -> tuple[str, ...]:
        """The partitions that a read sees."""
        for read, index, positions in self.parts:
            if read.alias == alias and index.stored:
                found = [partition for at in positions for partition in index.partitions[at]]
                if found and (
                    index.stored.conflict(read.table)
                    or any(p.generation != index.stored.generation for p in found)
                ):
                    raise half_changed(read.table.name)
                return tuple(partition.name for partition in found)
        return ()

    def partitions_of(self, table: Table) -> set[str]:
        """The partitions of a table that any read sees."""
        return {name for read, _, _ in self.parts if read.table == table for name in self.shown(read.alias)}

    def awaited(self, project: Project) -> dict[str, list[Period]]:
        """The periods, by table, that the step reads and that are not yet complete."""
        found: dict[str, list[Period]] = {}
        for read, index, positions in self.parts:
            if read.table.grain is Grain.NONE or read.table in self.node.outputs:
                continue
            through = index.complete_through or datetime.min
            late = [index.periods[at] for at in positions if index.periods[at].end > through]
            if self.period.grain is not Grain.NONE and self.period.end > through:
                start = max(through, self.period.start - _LONGEST_WAIT)
                coming = list(
                    calendar(
                        read.table.grain,
                        start if index.complete_through else self.period.start,
                        self.period.end,
                        project.zone,
                    )
                )
                late += (coming[at] for at in Window(read, coming).select(self.period))
            if late:
                found[read.table.name] = sorted({*found.get(read.table.name, ()), *late})
        return found

    def is_partial(self, project: Project) -> bool:
        marked = (
            p.partial
            for _, index, positions in self.parts
            for at in reversed(positions)
            for p in index.partitions[at]
        )
        return any(marked) or bool(self.awaited(project))


def half_changed(table: str) -> EngineError:
    return EngineError(
        f"the types of {table} have changed, and not all of its partitions are rebuilt",
        remedy=f"Run `honeyhouse run {table} --force`.",
    )


class PartitionIndexes:
    """Shelves that follow the ledger, and are made anew only when their table has changed."""

    def __init__(self, project: Project, ledger: Ledger) -> None:
        self._project, self._ledger = project, ledger
        self._known: dict[str, PartitionIndex] = {}

    def of(self, table: Table, expected: Collection[Period] = ()) -> PartitionIndex:
        stored = self._ledger.table(table.name)
        if table.grain is Grain.NONE:
            through = None
        elif isinstance(self._project.writers.get(table.name), Source):
            instant = self._ledger.files.complete_through(table.name)
            through = instant and to_local(instant, self._project.zone)
        else:
            through = (
                next((p.period.end for p in reversed(list(stored.partitions.values()))), None)
                if stored
                else None
            )
        if expected:
            return PartitionIndex(table, stored, through, expected)
        known = self._known.get(table.name)
        if known is None or known.stored is not stored:
            known = self._known[table.name] = PartitionIndex(table, stored, through)
        known.complete_through = through
        return known

    def reading(self, node: Node, period: Period) -> StepInput:
        tables = {read.table.name: read.table for read in node.reads}
        return StepInput.of(node, period, {name: self.of(table) for name, table in tables.items()})
