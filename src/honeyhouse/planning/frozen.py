"""The second pass: which history can no longer be rebuilt, since input has expired.

Say that 1 March has expired from `events`, and `daily` was built from it.

- `daily` of 1 March is *frozen*. The ledger says that it read that day, so it is never rebuilt or
  dropped, whatever its file says now.
- A new task `clean` that reads `events` cannot have 1 March. That period is *gone* from `clean` just
  as from `events`, and so on through the graph. Whatever is pointed at `clean` keeps its 1 March.
- So it is with a new table of an old script. The script's 1 March is frozen, and will never fill it.
- A new task that reads seven days can have 2 March, but from too few days. It is built, and its record
  says that it was *lacking* some of `events`, which is an incident.

A table that a script overwrites each day has no periods of its own. What expires is its *state* after
1 March, which is what a task's 1 March reads, and what the script's 2 March begins from.

No clock decides any of this. Only a record of format 1, which does not say what it read, needs one.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from zoneinfo import ZoneInfo

from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, Grain, Period, calendar, cover
from honeyhouse.planning.inputs import PartitionIndex
from honeyhouse.project.kinds.first_load import is_mark
from honeyhouse.project.nodes import Node
from honeyhouse.state.records import StepRecord, StoredTable

# By table, the periods that have expired, and when each did.
Expired = Mapping[str, Mapping[Period, datetime]]
# Its calendar has every hour.
_UTC = ZoneInfo("UTC")


class Gone:
    """The periods that each table has lost or can never have, and what follows for a step.

    `nodes` are in the order of building, and include all that they read. `records_of` gives a node's steps,
    and `stored` a table as it was last committed.
    """

    def __init__(
        self,
        expired: Expired,
        nodes: Iterable[Node] = (),
        records_of: Callable[[Node], Mapping[Period, StepRecord]] = lambda _: {},
        stored: Callable[[str], StoredTable | None] = lambda _: None,
    ) -> None:
        self._expired = {name: _Stretches(periods) for name, periods in expired.items()}
        # By table, since when each period has been gone, in the grain that the table has now.
        self._since: dict[str, dict[Period, datetime]] = {}
        self._indexes: dict[str, PartitionIndex] = {}
        # The tables without periods, of which only earlier states can expire.
        self._overwritten: set[str] = set()
        for node in nodes:
            unbuildable = self._unbuildable(node, records_of)
            # The mark of a first load has no rows that a later period could lack.
            tables = [table for table in node.outputs if not is_mark(table)]
            passed_by = {
                table.name: self._passed_by(node, stored(table.name), records_of)
                for table in tables
                if table.grain is not Grain.NONE
            }
            for table in tables:
                if table.grain is not Grain.NONE:
                    self._add(table, {**unbuildable, **passed_by[table.name], **expired.get(table.name, {})})
                elif node.grain is not Grain.NONE:
                    self._overwritten.add(table.name)
                    self._add(replace(table, grain=node.grain), expired.get(table.name, {}))

    def is_frozen(self, node: Node, period: Period, record: StepRecord) -> bool:
        """Whether a step has been built, and to build it again would lose something."""
        if record.code is None:
            return False
        if self.has_taken_input(period, record):
            return True
        if node.periods_share_partitions and any(self.has_expired(each.name, period) for each in node.tables):
            return True
        return not set(self.lacking(node, period)) <= set(self.lacked(node, period, record))

    def is_unbuildable(self, node: Node, period: Period, record: StepRecord) -> bool:
        """Whether a step was never built, and now it is too late. Building it would give a false zero."""
        if record.code is not None or period == ALWAYS:
            return False
        return any(period.start < self._indexes[name].periods[-1].end for name in self._missed(node, period))

    def has_taken_input(self, period: Period, record: StepRecord) -> bool:
        """Whether something that a step read has expired since. It holds for a deleted task too."""
        if record.oldest_read is not None:
            # Periods expire in order, so the oldest is the first to go.
            return any(self.has_expired(name, oldest) for name, oldest in record.oldest_read.items())
        if period != ALWAYS:
            return any(self.has_expired(name, period) for name in record.inputs)
        names = (record.inputs.keys() & self._expired.keys()) - self._overwritten
        latest = [self._expired[name].last_expiry for name in names]
        return record.built_at is not None and any(moment > record.built_at for moment in latest)

    def has_expired(self, table: str, period: Period) -> bool:
        """Whether any part of a period has expired from a table."""
        return table in self._expired and self._expired[table].overlap(period)

    def lacking(self, node: Node, period: Period) -> tuple[str, ...]:
        """The tables of which a step, if it were built now, would miss periods that it should read."""
        return tuple(sorted(self._missed(node, period)))

    def lacked(self, node: Node, period: Period, record: StepRecord) -> tuple[str, ...]:
        """The tables of which a step missed periods when it was built."""
        built_at = record.built_at
        if record.oldest_read is not None or built_at is None:
            return record.lacking
        return tuple(
            name
            for name, periods in sorted(self._missed(node, period).items())
            if name in record.inputs and all(self._since[name][each] < built_at for each in periods)
        )

    def _missed(self, node: Node, period: Period) -> dict[str, list[Period]]:
        """By table, the gone periods that today's code would have a step read."""
        missed: dict[str, list[Period]] = {}
        for read in node.reads:
            name = read.table.name
            if name not in self._overwritten and (index := self._indexes.get(name)):
                for at in index.select(read, period, earlier_only=name in node.claimed):
                    missed.setdefault(name, []).append(index.periods[at])
            states = self._indexes.get(read.stands_for.name) if read.stands_for else None
            if states and period.end <= states.periods[-1].end:
                missed[states.table.name] = [states.periods[-1]]
        return missed

    def _unbuildable(
        self, node: Node, records_of: Callable[[Node], Mapping[Period, StepRecord]]
    ) -> dict[Period, datetime]:
        """A task's periods that can never be built, each with the time since when."""
        names = node.inputs | {read.stands_for.name for read in node.reads if read.stands_for}
        upstream = [period for name in names for period in self._since.get(name, ())]
        if not upstream or node.grain is Grain.NONE:
            return {}
        records = records_of(node)
        found = {}
        for period in cover(upstream, node.grain, _UTC):
            if node.header.start and period.end <= datetime.combine(node.header.start, datetime.min.time()):
                continue
            if self.is_unbuildable(node, period, records.get(period) or StepRecord()):
                missed = self._missed(node, period)
                found[period] = max(self._since[name][each] for name in missed for each in missed[name])
        return found

    def _passed_by(
        self,
        node: Node,
        stored: StoredTable | None,
        records_of: Callable[[Node], Mapping[Period, StepRecord]],
    ) -> dict[Period, datetime]:
        """The periods before a table's first partition that are frozen as other code built them."""
        if not self._expired or node.brings_data:
            return {}
        steps = (each.step.start for each in stored.partitions.values()) if stored else ()
        first = min(steps, default=datetime.max)
        found: dict[Period, datetime] = {}
        for period, record in sorted(records_of(node).items()):
            is_earlier = period.grain is node.grain and period.start < first
            if not is_earlier or record.code in (None, node.code):
                continue
            # A period that begins from an earlier one cannot be built without it either.
            if (found and node.reads_itself) or self.is_frozen(node, period, record):
                found[period] = datetime.max
        return found

    def _add(self, table: Table, gone: Mapping[Period, datetime]) -> None:
        since = {
            each: moment
            for period, moment in gone.items()
            for each in calendar(table.grain, period.start, period.end, _UTC)
        }
        if since:
            self._since[table.name] = since
            self._indexes[table.name] = PartitionIndex(table, None, expected=since)


class _Stretches:
    """A table's expired periods, which may be of several grains, ready to be searched."""

    def __init__(self, expired: Mapping[Period, datetime]) -> None:
        periods = sorted(expired)
        self.last_expiry = max(expired.values(), default=datetime.min)
        self._starts = [period.start for period in periods]
        self._furthest_ends = list(accumulate((period.end for period in periods), max))

    def overlap(self, period: Period) -> bool:
        begun = bisect_left(self._starts, period.end)
        return begun > 0 and self._furthest_ends[begun - 1] > period.start
