"""What a task's step does between taking its lease and committing: recheck, produce, check."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from honeyhouse.background import keep_cancelling
from honeyhouse.building.compute import Computation
from honeyhouse.building.live import LiveView
from honeyhouse.building.step import Product, RunContext
from honeyhouse.engines.protocol import Engine
from honeyhouse.engines.writes import Write, Writes, is_storable
from honeyhouse.errors import EngineError, HoneyhouseError
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.inputs import StepInput
from honeyhouse.planning.marks import marks_of
from honeyhouse.planning.stale import due_marks, may_build, staleness
from honeyhouse.planning.steps import Reason, Step
from honeyhouse.project.nodes import Task
from honeyhouse.state.records import OTHER_CODE, StepRecord


def produce(context: RunContext, live: LiveView, step: Step, previous: StepRecord) -> Product | None:
    """A planned step's product, if it is still called for. A run or `expire` may have come between."""
    task = step.node
    # Until a task's first commit, the ledger has the steps that it inherits under their earlier writer.
    record = step.record if previous.code is None and step.record.code == OTHER_CODE else previous
    # This comes before the input is read: whatever expires afterwards is noticed in `_build`.
    gone = live.gone()
    if step.reason is Reason.DROP:
        if gone.is_frozen(task, step.period, record) and not step.overrides_freezing:
            return None
        return Product(_undoing(context, step, previous), record=None)
    inputs = live.inputs(task, step.period)
    is_fixed = not (step.overrides_freezing or may_build(task, step.period, record, gone))
    if not is_fixed and _is_still_due(step, inputs, record):
        return _build(context, live, gone, step, inputs, previous)
    _correct_marks(context, inputs, record, is_frozen=is_fixed)
    return None


def _is_still_due(step: Step, inputs: StepInput, record: StepRecord) -> bool:
    if step.reason is Reason.TOUCH_UP:
        return False
    if step.reason in (Reason.FORCED, Reason.LOST):
        return True
    return staleness(inputs, record, restate=step.restate) is not None


def _build(
    context: RunContext, live: LiveView, gone: Gone, step: Step, inputs: StepInput, previous: StepRecord
) -> Product | None:
    task = step.node

    def is_overtaken() -> bool:
        """Whether input has expired meanwhile. A period is marked first, and loses its files after."""
        now = live.gone()
        if now is gone:
            return False
        if now.lacking(task, step.period) != gone.lacking(task, step.period):
            return True
        return any(now.has_expired(table, period) for table, period in inputs.oldest.items())

    marks = marks_of(inputs, context.project)
    computation = Computation(context.engine, context.project, task, inputs, context.ledger.table)
    try:
        with _time_limit(context.engine, task):
            writes = computation.writes()
    except HoneyhouseError:
        if not is_overtaken():
            raise
        return produce(context, live, step, previous)
    if is_overtaken():
        return produce(context, live, step, previous)
    record = StepRecord(
        code=task.code,
        inputs=inputs.digests,
        pinned=step.pinned,
        warnings=computation.warnings,
        oldest_read=inputs.oldest,
        lacking=gone.lacking(task, step.period),
    )
    return Product(_with_leftovers(context, writes, step, previous), record, marks)


def _correct_marks(context: RunContext, inputs: StepInput, record: StepRecord, *, is_frozen: bool) -> None:
    """Input can become complete, or turn out to be missing, with no change in a step's rows."""
    for table in inputs.node.outputs:
        stored = context.ledger.table(table.name)
        if stored is None:
            continue
        found = {each.marks for each in stored.partitions.values() if each.step == inputs.period}
        for marks in found:
            due = due_marks(inputs, record, marks, context.project, is_frozen=is_frozen)
            if due != marks:
                context.ledger.note_marks(table.name, inputs.period, due)


def _undoing(context: RunContext, step: Step, previous: StepRecord) -> Writes:
    """The writes that take back all that a step wrote."""
    task = step.node
    writes = None
    if step.period.grain is task.grain:
        nothing = StepInput(task, step.period, ())
        writes = Computation(context.engine, context.project, task, nothing, context.ledger.table).undoing()
    if writes is None:
        writes = {}
        for table in task.outputs:
            if stored := context.ledger.table(table.name):
                own = [each for each in stored.partitions.values() if each.step == step.period]
                writes[stored.table] = [Write(each.name, each.period, None) for each in own]
            else:
                writes[table] = []
    writes = _with_leftovers(context, writes, step, previous)
    return {table: each for table, each in writes.items() if each}


def _with_leftovers(context: RunContext, writes: Writes, step: Step, previous: StepRecord) -> Writes:
    """The writes, and drops of what a crashed try may have committed and the ledger never had."""
    if previous.intent is None:
        return writes
    result = {}
    for table, planned in writes.items():
        known = {write.partition for write in planned}
        if stored := context.ledger.table(table.name):
            known.update(stored.partitions)
        intended = previous.intent.partitions.get(table.name, ())
        leftovers = [
            Write(name, step.period, None) for name in intended if name not in known and is_storable(name)
        ]
        result[table] = planned + leftovers
    return result


@contextmanager
def _time_limit(engine: Engine, task: Task) -> Iterator[None]:
    if task.header.timeout is None:
        yield
        return
    done = threading.Event()
    timed_out = threading.Event()

    def cancel() -> None:
        timed_out.set()
        engine.cancel()

    keep_cancelling(cancel, done, task.header.timeout.total_seconds())
    try:
        yield
    except EngineError:
        if not timed_out.is_set():
            raise
    finally:
        done.set()
    if timed_out.is_set():
        raise EngineError(f"{task.name} ran past its timeout of {task.header.timeout}")
