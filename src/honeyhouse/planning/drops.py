"""The third pass: which partitions go, and which changes of a task its history forbids.

After the only file of 5 March is unloaded, a task's range ends on 2 March, and its 3 to 5 March go.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from honeyhouse.errors import ProjectError, UsageError
from honeyhouse.periods import ALWAYS, Grain, Period
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.planning.policy import Drops, Policy
from honeyhouse.planning.ranges import Range
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import Snapshot
from honeyhouse.planning.stale import has_late_data
from honeyhouse.planning.steps import Plan, Reason, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Task

_FROZEN = "Some of its input has expired, so it cannot be rebuilt. Use a new column or a new task."


def find_drops(
    snapshot: Snapshot,
    policy: Policy,
    ranges: Mapping[Task, Range],
    gone: Gone,
    indexes: Mapping[str, PartitionIndex],
) -> dict[Task, list[Period]]:
    """For each task, the steps to take back: those outside its range that are not frozen."""
    drops: dict[Task, list[Period]] = {task: [] for task in ranges}
    if policy.drops is Drops.NONE:
        return drops
    dropped_from: dict[str, set[Period]] = {}
    for task in ranges:
        if task in policy.borrowed:
            continue
        for period in sorted(_known_steps(task, snapshot) - ranges[task].kept):
            record = snapshot.record(task, period)
            if period.grain is not task.grain:
                # Its `every` has changed. `shape_error` stops the task if that would lose history.
                goes = policy.drops is Drops.ALL
            elif gone.is_frozen(task, period, record):
                goes = False
            elif policy.drops is Drops.ALL:
                goes = policy.request.includes(period)
            elif record.code == task.code and period.end <= policy.ended_by:
                goes = has_late_data(StepInput.of(task, period, indexes), record, dropped_from)
            else:
                goes = False
            if goes:
                drops[task].append(period)
                for table in task.outputs:
                    dropped_from.setdefault(table.name, set()).add(period)
    return drops


def named_drops(project: Project, snapshot: Snapshot, request: RunRequest) -> Plan:
    """The plan of `honeyhouse drop`. A person has named its periods, so they go even if they are frozen."""
    named = project.named(request.names)
    project.require_sound(*named)
    steps = []
    for node in dict.fromkeys(named):
        if node.name not in project.tasks:
            raise UsageError(
                f"{node.name} is not a task", remedy="`honeyhouse unload` takes a source's file back."
            )
        task = project.tasks[node.name]
        for period in sorted(_known_steps(task, snapshot)):
            if period != ALWAYS and request.includes(period):
                if task.periods_share_partitions and any(
                    period in snapshot.expired.get(table.name, ()) for table in task.tables
                ):
                    raise UsageError(
                        f"{period.key} of {task.name} cannot be dropped: the state before it has expired"
                    )
                steps.append(
                    Step(task, period, Reason.DROP, snapshot.record(task, period), overrides_freezing=True)
                )
    return Plan(steps=steps)


def _known_steps(task: Task, snapshot: Snapshot) -> set[Period]:
    """The periods of which a task has anything: a record, a partition, or rows in the database."""
    known = {*snapshot.records(task), *snapshot.unpublished.get(task.name, ())}
    for stored in snapshot.stored(task):
        if stored.table.grain is not Grain.NONE:
            known.update(partition.step for partition in stored.partitions.values())
    return known


def shape_error(
    task: Task, snapshot: Snapshot, policy: Policy, gone: Gone, drops: Collection[Period]
) -> ProjectError | None:
    """Why a task cannot run, if its types or its grain have changed and this run cannot rebuild all of it."""
    records = snapshot.records(task)
    going = {period for period in drops if period.grain is task.grain}
    built = [period for period in records if records[period].code and period not in going]
    is_forced = task in policy.forced
    is_still_periodic = task.grain is not Grain.NONE and ALWAYS not in built
    for table in task.outputs:
        stored = snapshot.tables.get(table.name)
        # A table with no partitions is simply replaced, unless periods have built it, and still will.
        if not (stored and built and (stored.table.partition_by or is_still_periodic)):
            continue
        if conflict := stored.conflict(table):
            if any(gone.is_frozen(task, period, records[period]) for period in built):
                return ProjectError(f"in {table.name}, {conflict}", file=task.file, remedy=_FROZEN)
            if not (is_forced and all(map(policy.request.includes, built))):
                remedy = f"Rebuild all of it: `honeyhouse run {task.name} --force`."
                return ProjectError(f"in {table.name}, {conflict}", file=task.file, remedy=remedy)
    for period in built:
        is_named = is_forced and policy.request.names and period == ALWAYS
        if period.grain is not task.grain and not is_named and gone.has_taken_input(period, records[period]):
            cause = f"its partitions change from {period.grain} to {task.grain}"
            return ProjectError(f"in {task.name}, {cause}", file=task.file, remedy=_FROZEN)
    return None
