"""The first pass: which periods each task should have, and which of them this run looks at.

With logs for 1, 2 and 5 March, a daily task's range is 1 to 5 March, since short gaps are filled.
`run weekly --date 2024-03-05` then looks at one period of `weekly`, and at the days that it reads.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql.windows import Window
from honeyhouse.periods import ALWAYS, LONGEST_FILLED_GAP, Grain, Period, calendar, cover
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.planning.policy import Policy
from honeyhouse.planning.snapshot import Snapshot
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node, Task

# The most periods that are built only to carry a running total over one gap in the data.
LONGEST_CARRIED_GAP = 10_000


@dataclass(frozen=True)
class Range:
    """The periods that a task should have."""

    # Those that its sources' data gives, and so a clean rebuild would have.
    natural: frozenset[Period] = frozenset()
    # Those, and the ones that a person has asked for, now or earlier.
    kept: frozenset[Period] = frozenset()
    # Why it has none yet.
    waiting: str | None = None
    error: ProjectError | None = None


def find_ranges(project: Project, snapshot: Snapshot, policy: Policy) -> dict[Task, Range]:
    """The range of each task that the run concerns, in the order of building."""
    # Most tasks have the same sources and grain as others.
    covers: dict[tuple[frozenset[Node], Grain], list[Period]] = {}
    ranges = {}
    for task in project.tasks_among(policy.nodes):
        roots = project.roots[task]
        if roots and not any(_has_begun(root, snapshot) for root in roots):
            names = ", ".join(sorted(root.name for root in roots))
            ranges[task] = Range(waiting=f"nothing is loaded into {names}")
        elif task.grain is Grain.NONE:
            ranges[task] = Range(frozenset([ALWAYS]), frozenset([ALWAYS]))
        else:
            key = (roots, task.grain)
            if key not in covers:
                with_data = _periods_with_data(project.dated_roots(task), snapshot)
                covers[key] = cover(with_data, task.grain, project.zone)
            ranges[task] = _range(task, covers[key], snapshot, policy, project.zone)
    return ranges


def _has_begun(root: Node, snapshot: Snapshot) -> bool:
    stored = snapshot.stored(root)
    return root.name in snapshot.loaded or any(table.partitions or table.expired for table in stored)


def _periods_with_data(roots: Iterable[Node], snapshot: Snapshot) -> Iterable[Period]:
    """Those that have expired count too, so that what was built from them stays in the range."""
    for root in roots:
        table = root.tables[0]
        if stored := snapshot.tables.get(table.name):
            yield from (
                each.period for each in stored.partitions.values() if each.period.grain is table.grain
            )
            yield from stored.expired


def _range(task: Task, with_data: list[Period], snapshot: Snapshot, policy: Policy, zone: ZoneInfo) -> Range:
    request = policy.request
    asked = []
    if request.first and request.last:
        named = calendar(task.grain, request.first.start, request.last.end, zone)
        asked = [period for period in named if period.start <= policy.begun_by]
    records = snapshot.records(task)
    pinned = [period for period in records if records[period].pinned and period.grain is task.grain]
    default = cover([*with_data, *pinned], task.grain, zone) if pinned else with_data
    start = datetime.combine(task.header.start, time()) if task.header.start else datetime.min
    natural = [period for period in with_data if period.end > start]
    kept = {period for period in (*default, *asked) if period.end > start}
    if not kept and not asked:
        return Range(waiting="its sources give it no dates, so pass --date")
    carried: list[Period] = []
    for before, after in _gaps_to_carry(task, natural):
        gap = list(islice(calendar(task.grain, before.end, after.start, zone), LONGEST_CARRIED_GAP + 1))
        if len(gap) > LONGEST_CARRIED_GAP:
            return Range(frozenset(natural), frozenset(kept), error=_too_long(task, before, after))
        carried += gap
    return Range(frozenset([*natural, *carried]), frozenset([*kept, *carried]))


def _gaps_to_carry(task: Task, periods: list[Period]) -> Iterable[tuple[Period, Period]]:
    """The long gaps that a task's reads of itself do not reach across, by the periods on their two sides.

    A total that reads its own previous day would start from nothing after one. So each day of it is built.
    """
    own_reads = [read for read in task.reads if read.table.name in task.claimed]
    if not own_reads:
        return
    for before, after in pairwise(periods):
        if after.start - before.end <= LONGEST_FILLED_GAP:
            continue
        if not all(Window(read, [before]).select(after, earlier_only=True) for read in own_reads):
            yield before, after


def _too_long(task: Task, before: Period, after: Period) -> ProjectError:
    return ProjectError(
        f"{task.name} reads itself, and its data has a gap from {before.key} to {after.key},"
        f" which is over the {LONGEST_CARRIED_GAP:,} periods that a total is carried",
        file=task.file,
        remedy=f"Unload the stray rows, or put `start: {after.start:%Y-%m-%d}` in its header.",
    )


def choose_periods(
    project: Project,
    snapshot: Snapshot,
    policy: Policy,
    ranges: Mapping[Task, Range],
    indexes: Mapping[str, PartitionIndex],
) -> dict[Task, set[Period]]:
    """The periods that the run looks at: those asked of its targets, and all that they read in turn."""
    due = {task: _due(task, ranges[task], snapshot, policy) for task in ranges}
    chosen: dict[Task, set[Period]] = {task: set() for task in ranges}
    for task in ranges:
        if task in policy.targets:
            chosen[task] = {period for period in due[task] if policy.request.includes(period)}
            if policy.only_tried:
                chosen[task] &= snapshot.records(task).keys()
    if chosen == due:
        return chosen
    # Readers come first, so that each task's periods are all known before its own reads are followed.
    for task in reversed(list(ranges)):
        pending = set(chosen[task])
        while pending:
            for part in StepInput.of(task, pending.pop(), indexes).parts:
                writer = project.tasks.get(project.writers[part.read.table.name].name)
                if writer is None:
                    continue
                new = due[writer].intersection(part.periods()) - chosen[writer]
                chosen[writer] |= new
                if writer is task:
                    pending |= new
    return chosen


def _due(task: Task, periods: Range, snapshot: Snapshot, policy: Policy) -> set[Period]:
    """The periods of a task's range that this run may build, if anything wants them."""
    if task in policy.borrowed:
        return set()
    if task.grain is not Grain.NONE:
        return {period for period in periods.kept if period.end <= policy.ended_by}
    if task in policy.refreshed or not snapshot.record(task, ALWAYS).code:
        return set(periods.kept)
    return set()
