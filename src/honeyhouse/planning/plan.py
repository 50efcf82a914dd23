"""Planning: from the project, a snapshot of the ledger and a policy, to the steps of a run.

It is four passes, each a function of the earlier ones' results:

1. `ranges.py`: which periods each task should have, and which of them this run looks at.
2. `frozen.py`: which history can no longer be rebuilt.
3. `drops.py`: which partitions go.
4. `stale.py`: which periods must be built, and why.

To learn why a partition is rebuilt, take the reason that `run --dry-run` prints, and find it in `stale.py`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import Period
from honeyhouse.planning.drops import find_drops, shape_error
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.planning.policy import Policy
from honeyhouse.planning.ranges import Range, choose_periods, find_ranges
from honeyhouse.planning.snapshot import Snapshot, last_end
from honeyhouse.planning.stale import find_stale, is_newer_than
from honeyhouse.planning.steps import Plan, Reason, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Task


def plan(project: Project, snapshot: Snapshot, policy: Policy) -> Plan:
    """Run the passes."""
    ranges = find_ranges(project, snapshot, policy)
    indexes = index_tables(snapshot, policy, ranges)
    chosen = choose_periods(project, snapshot, policy, ranges, indexes)
    gone = Gone(snapshot.expired, policy.nodes, snapshot.records, snapshot.tables.get)
    drops = find_drops(snapshot, policy, ranges, gone, indexes)
    refusals = {
        task: ranges[task].error or shape_error(task, snapshot, policy, gone, drops[task]) for task in ranges
    }
    errors, blocked, stopped = _what_cannot_run(project, snapshot, policy, refusals)
    runnable = {task: periods for task, periods in chosen.items() if task.name not in stopped}
    frozen, outdated, short = _history(snapshot, chosen, gone)
    steps = find_stale(project, snapshot, policy, ranges, runnable, drops, gone, indexes)
    return Plan(
        steps=steps,
        errors=errors,
        waiting={task.name: each.waiting for task, each in ranges.items() if each.waiting},
        blocked=blocked,
        reparsed=[node.name for node in policy.nodes if node.name in snapshot.reparsed],
        renamed=[node.name for node in policy.nodes if node.name in snapshot.renamed],
        frozen=frozen,
        outdated=outdated,
        left_behind=_left_behind(project, snapshot, frozen, indexes),
        passed_over=_passed_over(project, frozen, steps, indexes),
        short=short,
    )


def index_tables(
    snapshot: Snapshot, policy: Policy, ranges: Mapping[Task, Range]
) -> dict[str, PartitionIndex]:
    """Each table's partitions, with the periods that its task is yet to build."""
    kept = {task.name: each.kept for task, each in ranges.items()}
    indexes = {}
    for node in policy.nodes:
        for table in node.outputs:
            stored = snapshot.tables.get(table.name)
            through = snapshot.loaded.get(node.name, last_end(stored))
            expected = {Period.holding(period.start, table.grain) for period in kept.get(node.name, ())}
            indexes[table.name] = PartitionIndex(table, stored, through, expected)
    return indexes


def _what_cannot_run(
    project: Project, snapshot: Snapshot, policy: Policy, refusals: Mapping[Task, HoneyhouseError | None]
) -> tuple[list[HoneyhouseError], list[str], set[str]]:
    """The errors, the nodes that are blocked by an error upstream, and all the nodes that are stopped."""
    errors: list[HoneyhouseError] = []
    blocked = []
    stopped = set(snapshot.failed)
    refused = {task.name: error for task, error in refusals.items() if error}
    for node in policy.nodes:
        if node.errors:
            errors += node.errors
        elif node.is_broken or any(parent.name in stopped for parent in project.parents(node)):
            blocked.append(node.name)
        elif node.name in refused:
            errors.append(refused[node.name])
        else:
            continue
        stopped.add(node.name)
    return errors, blocked, stopped


def _history(
    snapshot: Snapshot, chosen: Mapping[Task, Collection[Period]], gone: Gone
) -> tuple[dict[str, list[Period]], dict[str, list[Period]], dict[str, dict[Period, tuple[str, ...]]]]:
    """What `Plan` calls `frozen`, `outdated` and `short`."""
    frozen: dict[str, list[Period]] = {}
    outdated: dict[str, list[Period]] = {}
    short: dict[str, dict[Period, tuple[str, ...]]] = {}
    if not snapshot.expired:
        return frozen, outdated, short
    for task in chosen:
        for period, record in sorted(snapshot.records(task).items()):
            if gone.is_frozen(task, period, record):
                frozen.setdefault(task.name, []).append(period)
                if record.code != task.code:
                    outdated.setdefault(task.name, []).append(period)
            if lacked := gone.lacked(task, period, record):
                short.setdefault(task.name, {})[period] = lacked
    return frozen, outdated, short


def _left_behind(
    project: Project,
    snapshot: Snapshot,
    frozen: Mapping[str, Collection[Period]],
    indexes: Mapping[str, PartitionIndex],
) -> dict[str, list[Period]]:
    """What `Plan` calls `left_behind`. Digests cannot tell, as expiry itself has changed them."""
    found: dict[str, list[Period]] = {}
    for name, periods in frozen.items():
        task = project.tasks[name]
        for period in periods:
            record = snapshot.record(task, period)
            # Other code may have read other tables. Such a period is `outdated` anyway.
            if record.built_at is None or record.code != task.code:
                continue
            if is_newer_than(StepInput.of(task, period, indexes), record.built_at):
                found.setdefault(name, []).append(period)
    return found


def _passed_over(
    project: Project,
    frozen: Mapping[str, Collection[Period]],
    steps: Collection[Step],
    indexes: Mapping[str, PartitionIndex],
) -> dict[str, list[Period]]:
    """What `Plan` calls `passed_over`."""
    changes: dict[str, set[Period]] = {}
    for step in steps:
        if frozen and step.reason is not Reason.TOUCH_UP:
            for table in step.node.outputs:
                changes.setdefault(table.name, set()).add(step.period)
    found: dict[str, list[Period]] = {}
    for name, periods in frozen.items():
        task = project.tasks[name]
        if task.inputs & changes.keys():
            touched = [period for period in periods if StepInput.of(task, period, indexes).touches(changes)]
            if touched:
                found[name] = touched
    return found
