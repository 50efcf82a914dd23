"""What a scheduled run must wait for: sources to be complete, and other tasks' own schedules."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from honeyhouse.periods import Period, to_local, to_utc
from honeyhouse.planning.inputs import StepInput
from honeyhouse.planning.marks import awaited
from honeyhouse.planning.plan import index_tables
from honeyhouse.planning.policy import Policy
from honeyhouse.planning.ranges import Range, choose_periods, find_ranges
from honeyhouse.planning.snapshot import Snapshot
from honeyhouse.planning.steps import Plan, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node, Task


class Wait(NamedTuple):
    """What a run waits for. The wait for a source `ends` at a UTC time, whatever has come."""

    what: str
    ends: datetime | None = None


def find_waits(project: Project, snapshot: Snapshot, policy: Policy, plan: Plan, now: datetime) -> list[Wait]:
    """What the plan of a task's own periods must wait for, at a UTC time."""
    ranges = find_ranges(project, snapshot, policy)
    indexes = index_tables(snapshot, policy, ranges)
    chosen = choose_periods(project, snapshot, policy, ranges, indexes)
    all_inputs = (StepInput.of(task, period, indexes) for task in chosen for period in chosen[task])
    waits = []
    for source, through in _needed(project, all_inputs, policy.ended_by).items():
        ends = to_utc(through, project.zone) + source.grace
        if now < ends:
            what = (
                f"{source.name} to be complete through {through:%Y-%m-%d %H:%M}"
                f" (at most until {to_local(ends, project.zone):%Y-%m-%d %H:%M})"
            )
            waits.append(Wait(what, ends))
    last_coming = {
        step.node.name: step.period
        for step in plan.steps
        if step.node not in policy.targets and _is_coming(step, snapshot, ranges)
    }
    return waits + [Wait(f"{name} {period.key}".strip()) for name, period in last_coming.items()]


def _needed(project: Project, all_inputs: Iterable[StepInput], until: datetime) -> dict[Node, datetime]:
    """The sources that are not complete enough, each with the local time that it must reach.

    Nothing is awaited beyond a step's own end, or beyond `until`.
    """
    needed: dict[Node, datetime] = {}
    for inputs in all_inputs:
        # A source with no data at all has not begun, and is not waited for.
        reached = {
            read.table: index.complete_through
            for read, index, _ in inputs.parts
            if index.complete_through and project.writers[read.table.name].brings_data
        }
        if not reached:
            continue
        incomplete = awaited(inputs, project.zone)
        for table, through in reached.items():
            if table.name not in incomplete:
                continue
            limit = inputs.period.end
            if limit > until:
                limit = Period.holding(until, table.grain).start
            need = min(incomplete[table.name][-1].end, limit)
            if need > through:
                source = project.writers[table.name]
                needed[source] = max(need, needed.get(source, need))
    return needed


def _is_coming(step: Step, snapshot: Snapshot, ranges: Mapping[Task, Range]) -> bool:
    """Whether another task's own schedule will bring a step. What it has passed by is built here."""
    if any(tried >= step.period for tried in snapshot.records(step.node)):
        return False
    # A period with no data is built only if its schedule happens to be running then.
    natural = ranges[step.node].natural
    return step.period in natural or not natural
