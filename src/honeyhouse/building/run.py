"""Carrying out a plan. A failed step stops the steps that need it, and no others."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from honeyhouse.building.live import LiveView
from honeyhouse.building.produce import produce
from honeyhouse.building.step import Built, RunContext, execute
from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.periods import Period
from honeyhouse.planning.steps import Plan, Step
from honeyhouse.publish.publisher import withdraw_abandoned

log = logging.getLogger(__name__)
# Hears of each step as it starts, with the numbers of steps done and planned.
OnStep = Callable[[Step, int, int], None]


@dataclass
class RunResult:
    """What came of a run."""

    built: list[Built] = field(default_factory=list)
    dropped: list[Built] = field(default_factory=list)
    errors: list[HoneyhouseError] = field(default_factory=list)
    # The tasks that had steps left out because something upstream failed.
    stopped: list[str] = field(default_factory=list)
    # The tasks that have no data yet, and why.
    waiting: dict[str, str] = field(default_factory=dict)
    # By task, the periods that stay as earlier code built them, because they are frozen.
    outdated: dict[str, Sequence[Period]] = field(default_factory=dict)

    def note(self, built: Built) -> None:
        """Add a partition that was committed or dropped."""
        if built.rows is None:
            self.dropped.append(built)
        else:
            self.built.append(built)


def run_plan(context: RunContext, plan: Plan, result: RunResult, on_step: OnStep) -> None:
    """Take a plan's steps in order. Failures go into the `result`, and are not raised."""
    live = LiveView(context.project, context.ledger)
    # The steps that failed or were left out, and the tasks that have any.
    undone: set[Step] = set()
    troubled: set[str] = set()
    given_up: set[str] = set()
    for done, step in enumerate(plan.steps):
        task = step.node
        if undone and undone.intersection(plan.needs(step)):
            if task.name not in troubled:
                result.stopped.append(task.name)
        elif task.name not in given_up:
            on_step(step, done, len(plan.steps))
            committed = len(result.built)
            try:
                execute(context, task, step.period, partial(produce, context, live, step), result.note)
                continue
            except HoneyhouseError as error:
                if str(error.at(task.file)) not in map(str, result.errors):
                    result.errors.append(error)
                # Wrong SQL, or a server that is down, would fail every other period too.
                if isinstance(error, ProjectError | TransientError):
                    given_up.add(task.name)
                if len(result.built) > committed:
                    continue  # Only the publishing failed. The rows are there to be read.
        undone.add(step)
        troubled.add(task.name)


def withdraw_unpublished(context: RunContext, result: RunResult) -> None:
    """End a run by taking out of the database the tables that their tasks no longer publish."""
    try:
        for name in withdraw_abandoned(context.project, context.ledger):
            log.info("Dropped %s from the database, as no task publishes it any more.", name)
    except HoneyhouseError as error:
        # If the database is down, a step has most likely said so.
        if not result.errors:
            result.errors.append(error)
