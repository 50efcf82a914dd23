"""The last pass: which of the chosen periods must be built, and why.

A step's record has the hash of the code that built it, and a digest of the versions that it read. It is
stale if either differs now, or if it reads a period that this same run will build or drop.

`find_stale` takes the first of these that holds for a period, and `run --dry-run` prints its reason:

| the period | reason |
|---|---|
| is frozen, has expired, or lacks expired input (`may_build`) | none: it is not built |
| is named with --force, or has columns of an old type | forced |
| has lost its file | file lost |
| was cut short as it was committed (`staleness`, as are the next three) | unfinished |
| has never been built | missing |
| was built by other code, and the policy restates it | code changed |
| read other versions than are there now, or than this run will leave | input changed |
| has the right rows, but wrong marks, a failure on record, or no published copy | touch up |
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from honeyhouse.periods import ALWAYS, Grain, Period
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.planning.marks import marks_of
from honeyhouse.planning.policy import Policy
from honeyhouse.planning.ranges import Range
from honeyhouse.planning.snapshot import Snapshot
from honeyhouse.planning.steps import Reason, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node, Task
from honeyhouse.state.records import Marks, StepRecord

# By table, the periods that a run will change.
Changes = Mapping[str, Collection[Period]]


def staleness(inputs: StepInput, record: StepRecord, *, restate: bool) -> Reason | None:
    """Why a step must be built, by the ledger as it is. Without `restate`, new code is no reason."""
    if record.intent:
        return Reason.UNFINISHED
    if record.code is None:
        return Reason.MISSING
    is_same_code = record.code == inputs.node.code
    if restate and not is_same_code:
        return Reason.CODE
    for table, digest in inputs.digests.items():
        # A table that only the new code reads has not changed for the old.
        if (is_same_code or table in record.inputs) and digest != record.inputs.get(table):
            return Reason.DATA
    return None


def has_late_data(inputs: StepInput, record: StepRecord, changes: Changes) -> bool:
    """Whether a built step's input has changed, or is about to, in a table that is partitioned by time."""
    dated = {part.read.table.name for part in inputs.dated_parts} & record.inputs.keys()
    if inputs.touches({table: changes[table] for table in dated & changes.keys()}):
        return True
    digests = inputs.digests
    if all(digests[table] == record.inputs[table] for table in dated):
        return False
    # Other code may read other partitions, and so a digest can differ with no new data.
    return record.code == inputs.node.code or is_newer_than(inputs, record.built_at or datetime.min)


def is_newer_than(inputs: StepInput, moment: datetime) -> bool:
    """Whether a step reads a dated partition that got its rows after a UTC time."""
    return any(each.changed_at > moment for part in inputs.dated_parts for each in part.partitions())


def due_marks(
    inputs: StepInput, record: StepRecord, stored: Marks, project: Project, *, is_frozen: bool
) -> Marks:
    """The marks that a step should have while its rows stay as they are."""
    marks = marks_of(inputs, project)
    if is_frozen or record.code != inputs.node.code:
        # What it would read now is not what it was built from.
        return marks._replace(no_input=stored.no_input)
    return marks


@dataclass(frozen=True)
class _Stored:
    """What a task's partitions say of the steps that wrote them."""

    marks: Mapping[Period, Marks]
    # A later commit has changed a column's type, and so they cannot be read.
    of_old_types: frozenset[Period]
    lost: frozenset[Period]

    @staticmethod
    def of(task: Task, snapshot: Snapshot) -> _Stored:
        """Gather it from all of the task's tables."""
        marks = {}
        of_old_types = set()
        lost = set()
        for stored in snapshot.stored(task):
            for partition in stored.partitions.values():
                if partition.period == partition.step or partition.step not in marks:
                    marks[partition.step] = partition.marks
                if partition.generation != stored.generation:
                    of_old_types.add(partition.step)
                if partition.name in snapshot.lost.get(stored.table.name, ()):
                    lost.add(partition.step)
        return _Stored(marks, frozenset(of_old_types), frozenset(lost))


def find_stale(
    project: Project,
    snapshot: Snapshot,
    policy: Policy,
    ranges: Mapping[Task, Range],
    chosen: Mapping[Task, Collection[Period]],
    drops: Mapping[Task, Collection[Period]],
    gone: Gone,
    indexes: Mapping[str, PartitionIndex],
) -> list[Step]:
    """The steps of the tasks in `chosen`, drops included, in an order in which they can be taken."""
    steps = []
    # By table, the periods whose rows the steps so far will change, and those whose marks they may.
    changes: dict[str, set[Period]] = {}
    remarked: dict[str, set[Period]] = {}
    for node in policy.nodes:
        if node.name in snapshot.reparsed:
            for table in node.outputs:
                # An unpartitioned table that is still empty will change too.
                changes[table.name] = {ALWAYS, *indexes[table.name].periods}
    for task, periods in chosen.items():
        stored = _Stored.of(task, snapshot)
        for period in drops[task]:
            # A task that had no periods, and now has, gives its one partition up when it is named.
            is_named = period == ALWAYS and task in policy.forced and bool(policy.request.names)
            record = snapshot.record(task, period)
            steps.append(Step(task, period, Reason.DROP, record, overrides_freezing=is_named))
            _note(changes, task, period)
        for period in sorted(periods):
            inputs = StepInput.of(task, period, indexes)
            record = snapshot.record(task, period)
            restate = policy.restates(task, period) or period in stored.of_old_types
            is_forced = restate and task in policy.forced
            # Or a table over all time could never be built again, once anything has expired.
            is_named = is_forced and period == ALWAYS and bool(policy.request.names)
            is_fixed = not is_named and not may_build(task, period, record, gone)
            if is_fixed:
                reason = None
            elif is_forced or period in stored.of_old_types:
                reason = Reason.FORCED
            elif period in stored.lost:
                reason = Reason.LOST
            else:
                reason = _why_stale(
                    inputs, record, changes, restate=restate, only_late_data=policy.only_late_data
                )
            if reason:
                _note(changes, task, period)
            elif _needs_marks(inputs, record, stored, remarked, project, is_frozen=is_fixed):
                reason = Reason.TOUCH_UP
                _note(remarked, task, period)
            elif period in snapshot.unpublished.get(task.name, ()) or record.error or record.is_publishing:
                reason = Reason.TOUCH_UP
            if reason:
                # An unpartitioned table that a person had built from what is left is pinned from then on.
                is_accepted = (
                    period == ALWAYS and bool(gone.lacking(task, period)) and (is_named or record.pinned)
                )
                pinned = is_accepted or period not in ranges[task].natural
                steps.append(Step(task, period, reason, record, inputs, restate, pinned, is_named))
    return steps


def may_build(task: Task, period: Period, record: StepRecord, gone: Gone) -> bool:
    """Whether building a step would neither lose history nor bring back what has expired."""
    if period != ALWAYS and any(gone.has_expired(table.name, period) for table in task.outputs):
        return False
    return not (gone.is_frozen(task, period, record) or gone.is_unbuildable(task, period, record))


def _why_stale(
    inputs: StepInput, record: StepRecord, changes: Changes, *, restate: bool, only_late_data: bool
) -> Reason | None:
    is_history = not restate and record.code and not record.intent and inputs.node.grain is not Grain.NONE
    if only_late_data and is_history:
        return Reason.DATA if has_late_data(inputs, record, changes) else None
    if reason := staleness(inputs, record, restate=restate):
        return reason
    return Reason.DATA if inputs.touches(changes) else None


def _needs_marks(
    inputs: StepInput,
    record: StepRecord,
    stored: _Stored,
    remarked: Changes,
    project: Project,
    *,
    is_frozen: bool,
) -> bool:
    """Whether a step's marks are wrong, or may be once those of its input are corrected."""
    if (marks := stored.marks.get(inputs.period)) is None:
        return False
    return inputs.touches(remarked) or marks != due_marks(inputs, record, marks, project, is_frozen=is_frozen)


def _note(periods_by_table: dict[str, set[Period]], node: Node, period: Period) -> None:
    for table in node.outputs:
        periods_by_table.setdefault(table.name, set()).add(period)
