"""Carrying out a plan. A failed step stops the steps that read it, and no others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from honeyhouse.building.produce import produce
from honeyhouse.building.step import Built, RunContext, execute
from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.periods import Period
from honeyhouse.planning.inputs import PartitionIndexes
from honeyhouse.planning.plan import Plan, Step


@dataclass
class RunResult:
    """`stopped` are the tasks that had steps left out because something upstream failed."""

    built: list[Built] = field(default_factory=list)
    dropped: list[Built] = field(default_factory=list)
    errors: list[HoneyhouseError] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)
    waiting: dict[str, str] = field(default_factory=dict)

    def note(self, built: Built) -> None:
        (self.dropped if built.rows is None else self.built).append(built)


def take(
    context: RunContext,
    step: Step,
    on_built: Callable[[Built], None],
    indexes: PartitionIndexes | None = None,
) -> None:
    """Take one planned step of a task."""
    indexes = indexes or PartitionIndexes(context.project, context.ledger)
    execute(context, step.node, step.period, partial(produce, context, indexes, step), on_built)


def run_plan(
    context: RunContext, plan: Plan, outcome: RunResult, on_step: Callable[[Step, int, int], None]
) -> None:
    """`on_step` hears of each step as it starts, with the numbers done and planned."""
    indexes = PartitionIndexes(context.project, context.ledger)
    failed: dict[str, set[Period]] = {}
    given_up: set[str] = set()
    for done, step in enumerate(plan.steps):
        node, committed = step.node, len(outcome.built)
        if step.reading and step.reading.touches(failed):
            if node.name not in outcome.stopped and not any(table.name in failed for table in node.outputs):
                outcome.stopped.append(node.name)
        elif node.name not in given_up:
            on_step(step, done, len(plan.steps))
            try:
                take(context, step, outcome.note, indexes)
                continue
            except HoneyhouseError as error:
                if str(error.at(node.file)) not in map(str, outcome.errors):
                    outcome.errors.append(error)
                # Wrong SQL, or a server that is down, would fail every other period too.
                if isinstance(error, ProjectError | TransientError):
                    given_up.add(node.name)
                if len(outcome.built) > committed:
                    continue  # Only the publishing failed. The rows are there to be read.
        for table in node.outputs:
            failed.setdefault(table.name, set()).add(step.period)
