"""What the planner gives: steps, each with its reason, and which of them needs which."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import Grain, Period
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project.nodes import Task
from honeyhouse.state.records import StepRecord


class Reason(StrEnum):
    """Why a step is in a plan. `run --dry-run` prints it."""

    # It has never been built.
    MISSING = "missing"
    # Its last commit was cut short.
    UNFINISHED = "unfinished"
    CODE = "code changed"
    DATA = "input changed"
    # By --force, or because a change of type has rebuilt only some of its table.
    FORCED = "forced"
    # Its file has gone from the storage.
    LOST = "file lost"
    # The partition is no longer one that a clean rebuild would have.
    DROP = "drop"
    # The rows are right. Their publication, their marks or a failure on record is not.
    TOUCH_UP = "touch up"


@dataclass(frozen=True, eq=False)
class Step:
    """One period of a task to build, drop or touch up."""

    node: Task
    period: Period
    reason: Reason
    # What the ledger had of it, and what it reads, when it was planned. A drop reads nothing.
    record: StepRecord = field(default_factory=StepRecord, repr=False)
    inputs: StepInput | None = field(default=None, repr=False)
    # Whether a change of code is a reason to build it.
    restate: bool = True
    # As in `StepRecord`.
    pinned: bool = False
    # A person has named it, and so it is taken even if it is frozen.
    overrides_freezing: bool = False


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's steps, each after those that it needs, and what the run cannot do. Keys are tasks' names."""

    steps: Sequence[Step] = ()
    errors: Sequence[HoneyhouseError] = ()
    # The tasks that have no data yet, and why.
    waiting: Mapping[str, str] = field(default_factory=dict)
    # The tasks that read a node which has an error.
    blocked: Sequence[str] = ()
    # The sources that are to be parsed again before any step.
    reparsed: Sequence[str] = ()
    # The tasks whose history is to be given its new names, also before any step.
    renamed: Sequence[str] = ()
    # The periods that are frozen, and those of them that other code built.
    frozen: Mapping[str, Sequence[Period]] = field(default_factory=dict)
    outdated: Mapping[str, Sequence[Period]] = field(default_factory=dict)
    # The frozen periods whose input has changed since they were built, and which therefore miss that.
    left_behind: Mapping[str, Sequence[Period]] = field(default_factory=dict)
    # The frozen periods that read something which these steps change.
    passed_over: Mapping[str, Sequence[Period]] = field(default_factory=dict)
    # The periods that were built from too little input, each with the tables that it lacked.
    short: Mapping[str, Mapping[Period, tuple[str, ...]]] = field(default_factory=dict)

    def needs(self, step: Step) -> list[Step]:
        """The plan's edges: the steps whose partitions a step reads.

        They are found on request, as a window over all history gives each step an edge to every earlier one.
        """
        needed: list[Step] = []
        if step.inputs is None:
            return needed
        for part in step.inputs.parts:
            writers = self._steps_by_table.get(part.read.table.name, {})
            if part.read.table.grain is Grain.NONE:
                needed += writers.values()
            elif writers:
                needed += [writers[period] for period in part.periods() if period in writers]
        return list(dict.fromkeys(needed))

    @cached_property
    def _steps_by_table(self) -> dict[str, dict[Period, Step]]:
        found: dict[str, dict[Period, Step]] = {}
        for step in self.steps:
            for table in step.node.outputs:
                found.setdefault(table.name, {})[step.period] = step
        return found
