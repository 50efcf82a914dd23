"""Scheduled runs: a task's own periods once their input is complete, then what late data has changed.

History is not rebuilt for a change of code, nor for a change in an unpartitioned table.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from honeyhouse.building.results import RunResult
from honeyhouse.building.run import OnStep, run_plan, withdraw_unpublished
from honeyhouse.building.step import RunContext
from honeyhouse.periods import Grain, to_local
from honeyhouse.planning.firing import Firing
from honeyhouse.planning.plan import plan
from honeyhouse.planning.policy import history, own_periods
from honeyhouse.planning.readiness import Wait, find_waits
from honeyhouse.planning.snapshot import take_snapshot
from honeyhouse.planning.stale import is_newer_than
from honeyhouse.planning.steps import Plan, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Task

# How long `repair` leaves a failed step alone, unless its input changes.
_RESPITE = timedelta(hours=1)
# How long a run waits for another task, once its sources have had their grace.
_PATIENCE = timedelta(hours=24)


@dataclass
class ScheduledResult:
    """What came of a firing for one task: of its `own` periods, and of `earlier` ones.

    With `waits`, nothing was done yet.
    """

    own: RunResult
    earlier: RunResult = field(default_factory=RunResult)
    waits: list[Wait] = field(default_factory=list)


def run_scheduled(
    context: RunContext, task: Task, firing: Firing, now: datetime, on_step: OnStep = lambda *_: None
) -> ScheduledResult:
    """Build a task for one firing of its schedule, unless it must wait. `now` is in UTC."""
    project = context.project
    periods = firing.periods(task.grain, project.zone)
    policy = own_periods(project, task, periods, to_local(firing.at, project.zone), firing.force)
    snapshot = take_snapshot(project, context.ledger, policy.nodes)
    own = plan(project, snapshot, policy)
    result = ScheduledResult(RunResult(errors=list(own.errors), waiting=dict(own.waiting)))
    if own.errors or task.name in own.waiting:
        return result
    result.waits = find_waits(project, snapshot, policy, own, now)
    if result.waits:
        return result
    run_plan(context, own, result.own, on_step)
    if task.grain is not Grain.NONE:
        # A backfill is asked for certain periods, so it does not fill in the others.
        policy = history(project, [task], periods[0].start, only_tried=firing.backfill)
        earlier = plan(project, take_snapshot(project, context.ledger, policy.nodes), policy)
        run_plan(context, earlier, result.earlier, on_step)
    withdraw_unpublished(context, result.earlier)
    return result


def gives_up_at(project: Project, firing: Firing, started: datetime) -> datetime:
    """The UTC time at which a run that `started` then stops waiting, and fails."""
    longest_grace = max((source.grace for source in project.sources.values()), default=timedelta())
    return max(started, firing.at + longest_grace) + _PATIENCE


def repair(
    context: RunContext,
    now: datetime,
    on_step: OnStep,
    failed: Collection[str],
    lost: Mapping[str, frozenset[str]],
) -> RunResult:
    """Rebuild what late data has changed, and what is `lost`. `failed` sources stop their readers."""
    project = context.project
    policy = history(project, list(project.nodes.values()), to_local(now, project.zone), only_tried=True)
    snapshot = replace(
        take_snapshot(project, context.ledger, policy.nodes), lost=lost, failed=frozenset(failed)
    )
    result = RunResult()
    run_plan(context, _without_recent_failures(plan(project, snapshot, policy), now), result, on_step)
    withdraw_unpublished(context, result)
    return result


def _without_recent_failures(whole: Plan, now: datetime) -> Plan:
    """A plan less the steps that have just failed on the same input, and those that need them."""
    resting: set[Step] = set()
    for step in whole.steps:
        if step.inputs is None:
            continue
        failed_at = step.record.failed_at
        has_just_failed = (
            failed_at and now < failed_at + _RESPITE and not is_newer_than(step.inputs, failed_at)
        )
        if has_just_failed or (resting and resting.intersection(whole.needs(step))):
            resting.add(step)
    return replace(whole, steps=[step for step in whole.steps if step not in resting])
