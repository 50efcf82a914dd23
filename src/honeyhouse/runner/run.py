"""Carrying out a plan. A failed step stops the steps that read it, and no others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.periods import Period
from honeyhouse.runner.inputs import Shelves
from honeyhouse.runner.plan import Plan, Step
from honeyhouse.runner.produce import produce
from honeyhouse.runner.step import Built, Site, execute


@dataclass
class Outcome:
    """`stopped` are the tasks that had steps left out because something upstream failed."""

    built: list[Built] = field(default_factory=list)
    dropped: list[Built] = field(default_factory=list)
    errors: list[HoneyhouseError] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)
    waiting: dict[str, str] = field(default_factory=dict)

    def note(self, built: Built) -> None:
        (self.dropped if built.rows is None else self.built).append(built)


def take(site: Site, step: Step, on_built: Callable[[Built], None], shelves: Shelves | None = None) -> None:
    """Take one planned step of a task."""
    shelves = shelves or Shelves(site.project, site.ledger)
    execute(site, step.node, step.period, partial(produce, site, shelves, step), on_built)


def run_plan(site: Site, plan: Plan, outcome: Outcome, on_step: Callable[[Step, int, int], None]) -> None:
    """`on_step` hears of each step as it starts, with the numbers done and planned."""
    shelves = Shelves(site.project, site.ledger)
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
                take(site, step, outcome.note, shelves)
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
