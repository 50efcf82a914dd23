"""Scheduled runs: a task's own periods once their input is complete, then what late data has changed.

History is not rebuilt for a change of code, nor for a change in an unpartitioned table.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from honeyhouse.building.run import RunResult, run_plan
from honeyhouse.building.step import RunContext
from honeyhouse.periods import ALWAYS, Grain, Period, calendar, to_local
from honeyhouse.planning.frozen import is_frozen
from honeyhouse.planning.inputs import StepInput
from honeyhouse.planning.plan import Planner, Reason, RunRequest, Step
from honeyhouse.planning.readiness import Wait, source_waits
from honeyhouse.project.nodes import Node, Project, Task
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StepRecord

# How long `repair` leaves a failed step alone, unless its input changes.
_RESPITE = timedelta(hours=1)
OnStep = Callable[[Step, int, int], None]


@dataclass(frozen=True)
class Firing:
    """A schedule fires `at` a time, and last did at `since`. Both are in UTC."""

    since: datetime
    at: datetime
    backfill: bool = False
    force: bool = False  # its own periods only

    def periods(self, grain: Grain, zone: ZoneInfo) -> list[Period]:
        """The periods that ended between the two firings or, if none did, the last to have ended."""
        if grain is Grain.NONE:
            return [ALWAYS]
        since, at = to_local(self.since, zone), to_local(self.at, zone)
        ended = [period for period in calendar(grain, since, at, zone) if period.end <= at]
        return ended or [last_ended(grain, at, zone)]


def last_ended(grain: Grain, moment: datetime, zone: ZoneInfo) -> Period:
    """The last period to have ended by a local time."""
    end = Period.holding(moment, grain).start
    return list(calendar(grain, end - timedelta(hours=3), end, zone))[-1]


@dataclass
class ScheduledResult:
    """What came of a firing for one task. With `waits`, nothing was done yet."""

    waits: list[Wait]
    own: RunResult
    earlier: RunResult


def run_scheduled(
    context: RunContext, task: Task, firing: Firing, now: datetime, on_step: OnStep = lambda *_: None
) -> ScheduledResult:
    project, ledger = context.project, context.ledger
    own = firing.periods(task.grain, project.zone)
    planner = _Own(project, ledger, task, own, to_local(firing.at, project.zone), force=firing.force)
    plan = planner.plan(set(), ())
    outcome = RunResult(errors=list(plan.errors), waiting=plan.waiting)
    turn = ScheduledResult([], outcome, RunResult())
    if plan.errors or task.name in plan.waiting:
        return turn
    turn.waits = planner.waits(now)
    if turn.waits:
        return turn
    run_plan(context, plan, turn.own, on_step)
    if task.grain is not Grain.NONE:
        # A backfill is asked for certain periods, so it does not fill in the others.
        history = _History(project, ledger, [task], own[0].start, fill=not firing.backfill)
        run_plan(context, history.plan(set(), ()), turn.earlier, on_step)
    return turn


def repair(
    context: RunContext, now: datetime, on_step: OnStep = lambda *_: None, failed: Collection[str] = ()
) -> RunResult:
    """Rebuild the partitions that late data has changed. `failed` sources stop their readers."""
    project, outcome = context.project, RunResult()
    tasks = [node for node in project.nodes.values() if isinstance(node, Task)]
    planner = _History(project, context.ledger, tasks, to_local(now, project.zone), fill=False)
    plan = planner.plan(set(failed), ())
    steps, plan.steps = plan.steps, []
    resting: dict[str, set[Period]] = {}
    for step in steps:
        failed_at = planner.records[step.node].get(step.period, StepRecord()).failed_at
        if step.reading and (
            step.reading.touches(resting)
            or (failed_at and now < failed_at + _RESPITE and not _changed_since(step.reading, failed_at))
        ):
            for table in step.node.outputs:
                resting.setdefault(table.name, set()).add(step.period)
        else:
            plan.steps.append(step)
    run_plan(context, plan, outcome, on_step)
    return outcome


def _changed_since(reading: StepInput, moment: datetime) -> bool:
    return any(
        partition.built_at > moment
        for read, index, positions in reading.parts
        if read.table.grain is not Grain.NONE
        for at in positions
        for partition in index.partitions[at]
    )


class _Scheduled(Planner):
    """Looks at no period that ends after the local time `until`."""

    until: datetime

    def _due(self, node: Node) -> set[Period]:
        if node.grain is Grain.NONE:
            built = self.records[node].get(ALWAYS, StepRecord()).code
            return set() if built else self.kept[node]
        return {period for period in self.kept[node] if period.end <= self.until}

    def _restates(self, node: Task, period: Period) -> bool:
        return False

    def _reason(self, node: Task, record: StepRecord, reading: StepInput, *, restate: bool) -> Reason | None:
        if restate or record.intent or not record.built_at or node.grain is Grain.NONE:
            return super()._reason(node, record, reading, restate=restate)
        dated = {read.table.name for read in node.reads if read.table.grain is not Grain.NONE}
        dated &= record.inputs.keys()
        if reading.touches({name: self.changed[name] for name in dated & self.changed.keys()}):
            return Reason.DATA
        digests = reading.digests
        differs = any(digests[name] != record.inputs[name] for name in dated)
        # Other code may read other partitions, and so a digest can differ with no new data.
        is_late = differs and (record.code == node.code or _changed_since(reading, record.built_at))
        return Reason.DATA if is_late else None

    def _may_drop(self, node: Task, period: Period) -> bool:
        return False


class _Own(_Scheduled):
    """A task's own periods, and what they read."""

    def __init__(
        self, project: Project, ledger: Ledger, task: Task, own: list[Period], until: datetime, *, force: bool
    ) -> None:
        start, end = (None, None) if task.grain is Grain.NONE else (own[0].start, own[-1].end)
        super().__init__(project, ledger, RunRequest((task.file,), start, end, force))
        self.task, self.own, self.until = task, own, until

    def _choose(self, wanted: dict[Node, set[Period]]) -> None:
        for node in wanted:
            wanted[node] = self.kept[node].intersection(self.own) if node is self.task else set()
        self._add_upstream(wanted, {node: self._due(node) for node in wanted})
        self.wanted = wanted

    def _due(self, node: Node) -> set[Period]:
        # An unpartitioned table on another schedule is read as its own last run left it.
        if node.grain is Grain.NONE and isinstance(node, Task) and node.schedule == self.task.schedule:
            return self.kept[node]
        return super()._due(node)

    def _restates(self, node: Task, period: Period) -> bool:
        return node is self.task and period in self.own

    def waits(self, now: datetime) -> list[Wait]:
        readings = (
            StepInput.of(node, period, self.indexes)
            for node, periods in self.wanted.items()
            for period in periods
        )
        found = source_waits(self.project, readings, self.until, now)
        coming = {step.node.name: step.period for step in self.result.steps if self._is_coming(step)}
        return found + [Wait(f"{name} {period.key}".strip()) for name, period in coming.items()]

    def _is_coming(self, step: Step) -> bool:
        """Whether another task's own schedule will bring a step. What it has passed by is built here."""
        node, period = step.node, step.period
        if node is self.task or any(tried >= period for tried in self.records[node]):
            return False
        # A period with no data is built only if its schedule happens to be running then.
        return period in self.natural[node] or not self.natural[node]


class _History(_Scheduled):
    """The periods of some tasks that have been tried before and, with `fill`, all that have data."""

    def __init__(
        self, project: Project, ledger: Ledger, tasks: list[Task], until: datetime, *, fill: bool
    ) -> None:
        super().__init__(project, ledger, RunRequest((tasks[0].file,) if len(tasks) == 1 else ()))
        self.tasks, self.until, self.fill = set(tasks), until, fill

    def _choose(self, wanted: dict[Node, set[Period]]) -> None:
        due = {node: self._due(node) for node in wanted}
        for node in wanted:
            looked_at = due[node] if node in self.tasks and node.grain is not Grain.NONE else set()
            wanted[node] = set(looked_at) if self.fill else looked_at & self.records[node].keys()
        self._add_upstream(wanted, due)

    def _may_drop(self, node: Task, period: Period) -> bool:
        """Only for an unloaded file, and not because the task now reads something else."""
        record = self.records[node].get(period)
        if not (record and record.code == node.code and period.end <= self.until):
            return False
        reading = StepInput.of(node, period, self.indexes)
        return (
            not is_frozen(reading, record)
            and self._reason(node, record, reading, restate=False) is Reason.DATA
        )
