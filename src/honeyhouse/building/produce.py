"""What a task's step does between taking its lease and committing: recheck, produce, check."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from honeyhouse.background import keep_cancelling
from honeyhouse.building.compute import Computation
from honeyhouse.building.script_writes import Writes
from honeyhouse.building.step import Product, RunContext, Write
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import EngineError
from honeyhouse.periods import Period
from honeyhouse.planning.inputs import PartitionIndexes, StepInput
from honeyhouse.planning.plan import Reason, Step, staleness
from honeyhouse.project.nodes import ScriptTask, Task
from honeyhouse.state.records import StepRecord


def produce(
    context: RunContext, indexes: PartitionIndexes, step: Step, previous: StepRecord
) -> Product | None:
    node, period = step.node, step.period
    if step.reason is Reason.DROP:
        if isinstance(node, ScriptTask) and period.grain is node.grain:
            undoing = Computation(
                context.engine, context.project, StepInput(node, period, ()), context.ledger.table
            )
            return Product(_with_leftovers(context, undoing.undoing(node), previous, period), record=None)
        return Product(_drops(context, node, period, previous), record=None)
    reading = indexes.reading(node, period)
    partial = reading.is_partial(context.project)
    if step.reason is Reason.TOUCH_UP or not (
        step.reason is Reason.FORCED or staleness(node, previous, reading, restate=step.restate)
    ):
        for table in node.outputs:
            context.ledger.note_partial(table.name, period, partial)
        return None
    computation = Computation(context.engine, context.project, reading, context.ledger.table)
    with _time_limit(context.engine, node):
        writes = _with_leftovers(context, computation.writes(), previous, period)
    return Product(
        writes, StepRecord(node.code, reading.digests, step.pinned, warnings=computation.warnings), partial
    )


def _with_leftovers(context: RunContext, writes: Writes, previous: StepRecord, period: Period) -> Writes:
    """The writes, and drops of what a crashed try may have committed and the ledger never had."""
    for table, planned in writes.items() if previous.intent else ():
        assert previous.intent
        stored = context.ledger.table(table.name)
        known = {write.partition for write in planned} | set(stored.partitions if stored else ())
        planned += (
            Write(name, period, None)
            for name in previous.intent.partitions.get(table.name, ())
            if name not in known
        )
    return writes


def _drops(context: RunContext, node: Task, period: Period, previous: StepRecord) -> Writes:
    """All that the step has written, or may have written before a crash."""
    writes = {}
    for table in node.outputs:
        stored = context.ledger.table(table.name)
        names = {each.name for each in stored.partitions.values() if each.step == period} if stored else set()
        names.update(previous.intent.partitions.get(table.name, ()) if previous.intent else ())
        if names:
            writes[stored.table if stored else table] = [Write(name, period, None) for name in sorted(names)]
    return writes


@contextmanager
def _time_limit(engine: Engine, node: Task) -> Iterator[None]:
    if node.header.timeout is None:
        yield
        return
    done, expired = threading.Event(), threading.Event()

    def cancel() -> None:
        expired.set()
        engine.cancel()

    keep_cancelling(cancel, done, node.header.timeout.total_seconds())
    try:
        yield
    except EngineError:
        if not expired.is_set():
            raise
    finally:
        done.set()
    if expired.is_set():
        raise EngineError(f"{node.name} ran past its timeout of {node.header.timeout}")
