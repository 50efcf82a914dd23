"""What a step reads: which partitions, and at which versions.

Take a task that reads `events WHERE ds BETWEEN date_sub('{{ ds }}', 1) AND '{{ ds }}'`, and a table
`events` that has 1 March at version 7 and 2 March at version 9. The step of 2 March reads both, and
when it is built the ledger keeps a digest of "1 March at 7, 2 March at 9". A late file then rewrites
1 March as version 10. The digest that the step would have now is another, and so the step is stale.
The step of 3 March reads only 2 March, so its digest stays the same.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from honeyhouse.errors import EngineError
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.periods import Grain, Period
from honeyhouse.project.nodes import Node
from honeyhouse.state.records import Partition, StoredTable


class PartitionIndex:
    """A table's partitions by period, as the ledger had them at one moment.

    `periods` are in order, and `partitions[n]` are those of `periods[n]`. The periods that a plan may
    yet build are `expected`: they are listed, with no partitions. `complete_through` is the local time
    up to which nothing more is awaited.
    """

    def __init__(
        self,
        table: Table,
        stored: StoredTable | None,
        complete_through: datetime | None = None,
        expected: Iterable[Period] = (),
    ) -> None:
        self.table = table
        self.stored = stored
        self.complete_through = complete_through
        by_period: dict[Period, list[Partition]] = {period: [] for period in expected}
        if stored:
            for partition in stored.partitions.values():
                # An expired partition's file may go at any moment.
                if partition.period.grain is table.grain and not stored.has_expired(partition.period):
                    by_period.setdefault(partition.period, []).append(partition)
        self.periods = sorted(by_period)
        self.partitions = [by_period[period] for period in self.periods]
        self.hashes = [sum(_hash(p.name, p.version) for p in each) for each in self.partitions]
        # By the read's id, as hashing its conditions is slow. The window keeps the read alive.
        self._windows: dict[int, Window] = {}

    def select(self, read: Read, period: Period, *, earlier_only: bool = False) -> Sequence[int]:
        """The positions of the periods that a read needs for the step of a `period`, in order."""
        if id(read) not in self._windows:
            self._windows[id(read)] = Window(read, self.periods)
        return self._windows[id(read)].select(period, earlier_only=earlier_only)


@lru_cache(maxsize=65536)
def _hash(partition: str, version: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{partition}@{version}".encode(), digest_size=8).digest())


class TableInput(NamedTuple):
    """What one read of a step selects: some `positions` in the `index` of its table."""

    read: Read
    partition_index: PartitionIndex
    positions: Sequence[int]

    def periods(self) -> list[Period]:
        """The periods selected, with or without partitions."""
        return [self.partition_index.periods[at] for at in self.positions]

    def partitions(self) -> list[Partition]:
        """The partitions selected, the earliest first."""
        return [partition for at in self.positions for partition in self.partition_index.partitions[at]]


@dataclass(frozen=True)
class StepInput:
    """All that one step reads."""

    node: Node
    period: Period
    parts: tuple[TableInput, ...]

    @staticmethod
    def of(node: Node, period: Period, indexes: Mapping[str, PartitionIndex]) -> StepInput:
        """Lay each of a node's reads over its table. Of its own tables it sees only earlier periods."""
        parts = []
        for read in node.reads:
            index = indexes[read.table.name]
            positions = index.select(read, period, earlier_only=read.table.name in node.claimed)
            parts.append(TableInput(read, index, positions))
        return StepInput(node, period, tuple(parts))

    @property
    def digests(self) -> dict[str, str]:
        """For each table, a value that changes whenever a partition read comes, goes or changes."""
        totals: dict[str, int] = {}
        for read, index, positions in self.parts:
            # A sum is the same in any order, and costs little for a long window.
            total = sum(map(index.hashes.__getitem__, positions))
            totals[read.table.name] = totals.get(read.table.name, 0) + total
        return {name: f"{total % 2**64:x}" for name, total in totals.items()}

    @property
    def dated_parts(self) -> list[TableInput]:
        """The reads of tables that are partitioned by time."""
        return [part for part in self.parts if part.read.table.grain is not Grain.NONE]

    @property
    def oldest(self) -> dict[str, Period]:
        """For each table partitioned by time, the earliest period of which a partition is read."""
        found: dict[str, Period] = {}
        for read, index, positions in self.dated_parts:
            first = next((index.periods[at] for at in positions if index.partitions[at]), None)
            if first:
                found[read.table.name] = min(first, found.get(read.table.name, first))
        return found

    def touches(self, periods: Mapping[str, Collection[Period]]) -> bool:
        """Whether it reads any of some periods, which are given by table.

        An unpartitioned table is read whole, so any period that writes it counts.
        """
        for read, index, positions in self.parts:
            if wanted := periods.get(read.table.name):
                if read.table.grain is Grain.NONE:
                    return True
                if any(index.periods[at] in wanted for at in reversed(positions)):
                    return True
        return False

    def shown(self, alias: str) -> tuple[str, ...]:
        """The names of the partitions that the read with an alias sees."""
        for part in self.parts:
            stored = part.partition_index.stored
            if part.read.alias == alias and stored:
                found = part.partitions()
                is_mixed = any(each.generation != stored.generation for each in found)
                if found and (is_mixed or stored.conflict(part.read.table)):
                    raise half_changed(part.read.table.name)
                return tuple(partition.name for partition in found)
        return ()

    def partitions_of(self, table: Table) -> set[str]:
        """The names of a table's partitions that any read sees."""
        return {name for read, _, _ in self.parts if read.table == table for name in self.shown(read.alias)}


def half_changed(table: str) -> EngineError:
    """The error for reading a table whose partitions differ in their columns' types."""
    return EngineError(
        f"the types of {table} have changed, and not all of its partitions are rebuilt",
        remedy=f"Run `honeyhouse run {table} --force`.",
    )
