"""Carrying out a plan. A failed step stops the steps that need it, and no others."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from honeyhouse.building.results import Built, RunResult
from honeyhouse.building.step import Failure, RunContext, execute_all
from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.periods import Period
from honeyhouse.planning.steps import Plan, Step
from honeyhouse.publish.publisher import withdraw_abandoned

# What builds is imported where it is used, so that a run with nothing to do starts sooner.
if TYPE_CHECKING:
    from honeyhouse.building.batches import Batch
    from honeyhouse.building.live import LiveView

log = logging.getLogger(__name__)
# Hears of each step as it starts, with the numbers of steps begun before it and planned.
OnStep = Callable[[Step, int, int], None]
# Hears of the batches that are running whenever those change, with the numbers of steps done and planned.
OnProgress = Callable[[Sequence["Batch"], int, int], None]


def run_plan(
    context: RunContext,
    plan: Plan,
    result: RunResult,
    on_step: OnStep = lambda *_: None,
    *,
    jobs: int = 1,
    on_progress: OnProgress = lambda *_: None,
) -> None:
    """Take a plan's steps, up to `jobs` batches at once. Failures go into the `result`, unraised."""
    if not plan.steps:
        return
    from honeyhouse.building.workers import Workers

    run = _Run(plan, on_step)
    try:
        Workers(context, jobs).work_through(plan.steps, run.start, run.end, partial(run.report, on_progress))
    finally:
        run.add_to(result)


class _Run:
    """What has come of each batch so far. All its methods are called in one thread."""

    def __init__(self, plan: Plan, on_step: OnStep) -> None:
        self._plan = plan
        self._on_step = on_step
        self._begun = 0
        self._done = 0
        self._built: dict[Batch, list[Built]] = {}
        self._errors: dict[Batch, list[HoneyhouseError]] = {}
        # The steps that failed or were left out, and the tasks that have any.
        self._undone: set[Step] = set()
        self._troubled: set[str] = set()
        self._stopped: set[str] = set()
        self._given_up: set[str] = set()

    def start(self, batch: Batch) -> Callable[[RunContext, LiveView], dict[Period, Failure]]:
        """The work of a batch whose turn has come, less the steps that a failure has stopped."""
        from honeyhouse.building.produce import produce

        name = batch.task.name
        steps = []
        for step in batch.steps:
            if name in self._given_up or (self._undone and self._undone.intersection(self._plan.needs(step))):
                if name not in self._troubled:
                    self._stopped.add(name)
                self._leave_undone(step)
            else:
                self._on_step(step, self._begun, len(self._plan.steps))
                steps.append(step)
            self._begun += 1
        built = self._built[batch] = []

        def work(context: RunContext, live: LiveView) -> dict[Period, Failure]:
            if not steps:
                return {}
            reasons = {step.period: str(step.reason) for step in steps}
            producing = partial(produce, context, live, steps)
            try:
                return execute_all(
                    context, batch.task, list(reasons), producing, built.append, why=reasons.__getitem__
                )
            except HoneyhouseError as error:
                return dict.fromkeys(reasons, Failure(error))

        return work

    def end(self, batch: Batch, failures: dict[Period, Failure]) -> None:
        """Take note of a batch that is over."""
        self._done += len(batch.steps)
        for step in batch.steps:
            if failure := failures.get(step.period):
                self._errors.setdefault(batch, []).append(failure.error.at(batch.task.file))
                # Wrong SQL, or a server that is down, would fail every other period too.
                if isinstance(failure.error, ProjectError | TransientError):
                    self._given_up.add(batch.task.name)
                if not failure.is_committed:
                    self._leave_undone(step)

    def report(self, on_progress: OnProgress, running: Sequence[Batch]) -> None:
        """Tell what is running."""
        on_progress(running, self._done, len(self._plan.steps))

    def add_to(self, result: RunResult) -> None:
        """Fill in a result, in the order of the plan whichever batches ended first."""
        positions = {step: position for position, step in enumerate(self._plan.steps)}
        batches = sorted(self._built, key=lambda batch: positions[batch.steps[0]])
        told = set(map(str, result.errors))
        for batch in batches:
            for built in self._built[batch]:
                result.note(built)
            for error in self._errors.get(batch, ()):
                if str(error) not in told:
                    told.add(str(error))
                    result.errors.append(error)
        result.stopped += dict.fromkeys(each.task.name for each in batches if each.task.name in self._stopped)

    def _leave_undone(self, step: Step) -> None:
        self._undone.add(step)
        self._troubled.add(step.node.name)


def withdraw_unpublished(context: RunContext, result: RunResult) -> None:
    """End a run by taking out of the database the tables that their tasks no longer publish."""
    try:
        for name in withdraw_abandoned(context.project, context.ledger):
            log.info("Dropped %s from the database, as no task publishes it any more.", name)
    except HoneyhouseError as error:
        # If the database is down, a step has most likely said so.
        if not result.errors:
            result.errors.append(error)
