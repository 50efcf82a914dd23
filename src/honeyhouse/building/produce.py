"""What a task's step does between taking its lease and committing: recheck, produce, check."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from honeyhouse.background import keep_cancelling
from honeyhouse.building import checks
from honeyhouse.building.batches import may_share_statement
from honeyhouse.building.commit import Product
from honeyhouse.building.compute import Computation, Computed, combined
from honeyhouse.building.compute_batch import BatchComputation
from honeyhouse.building.live import LiveView
from honeyhouse.building.step import RunContext
from honeyhouse.building.takeover import Taken, take_over
from honeyhouse.engines.protocol import Engine
from honeyhouse.engines.writes import Write, Writes, is_storable
from honeyhouse.errors import Cancelled, EngineError, HoneyhouseError, ProjectError, TransientError
from honeyhouse.periods import Period
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.inputs import StepInput
from honeyhouse.planning.marks import marks_of
from honeyhouse.planning.renames import under_new_names
from honeyhouse.planning.stale import due_marks, may_build, staleness
from honeyhouse.planning.steps import Reason, Step
from honeyhouse.project.nodes import Task
from honeyhouse.state.records import OTHER_CODE, StepRecord

log = logging.getLogger(__name__)


def produce(
    context: RunContext, live: LiveView, steps: Sequence[Step], previous: Mapping[Period, StepRecord]
) -> dict[Period, Product | HoneyhouseError]:
    """The products of a batch's steps, if still called for. A run or `expire` may have come between."""
    task = steps[0].node
    # This comes before the input is read, so that whatever expires afterwards is noticed below.
    gone = live.gone()
    if steps[0].reason is Reason.DROP:
        [step] = steps
        if gone.is_frozen(task, step.period, _record_of(step, previous)) and not step.overrides_freezing:
            return {}
        return {step.period: Product(_undoing(context, step, previous[step.period]), record=None)}
    due = {}
    kept = []
    for step, inputs in zip(steps, live.all_inputs(task, [step.period for step in steps]), strict=True):
        record = _record_of(step, previous)
        is_frozen = not (step.overrides_freezing or may_build(task, step.period, record, gone))
        if not is_frozen and _is_still_due(step, inputs, record):
            due[step] = inputs
        else:
            kept.append(_Unchanged(inputs, record, is_frozen))
    _correct_marks(context, task, kept)
    marks = {step: marks_of(inputs, context.project) for step, inputs in due.items()}
    # --force asks for new rows, unless it is given to let new code change a column's type.
    may_take = [
        inputs
        for step, inputs in due.items()
        if step.reason is not Reason.FORCED or _record_of(step, previous).code != task.code
    ]
    taken = take_over(context, task, may_take)
    results = _compute(context, task, list(due.values()), taken)
    if _is_overtaken(gone, live.gone(), due.values()):
        return produce(context, live, list(due), previous)
    products: dict[Period, Product | HoneyhouseError] = {}
    all_writes = [each.writes for each in results.values() if isinstance(each, Computed)]
    superseded = _superseded(context, all_writes, {step.period for step in due})
    for step, inputs in due.items():
        result = results.get(step.period)
        if isinstance(result, HoneyhouseError):
            products[step.period] = result
        elif result:
            record = StepRecord(
                code=task.code,
                inputs=inputs.digests,
                pinned=step.pinned,
                warnings=result.warnings,
                oldest_read=inputs.oldest,
                lacking=gone.lacking(task, step.period),
                logic=task.logic,
            )
            writes = _with_leftovers(context, result.writes, step, previous[step.period], all_writes)
            writes = _with_drops(writes, superseded.get(step.period, {}))
            product = Product(writes, record, marks[step])
            if step.period in taken:
                product = _as_taken(context, product, taken[step.period], previous[step.period])
            products[step.period] = product
    return products


def _as_taken(context: RunContext, product: Product, taken: Taken, previous: StepRecord) -> Product:
    """A product with an environment's versions, and the time that it took to build there."""
    assert product.record
    kept = dict(taken.kept)
    if previous.intent:
        # Something may have read other rows under a partition's present version, which must therefore go.
        for table, name in taken.kept:
            stored = context.ledger.table(table)
            old = stored.partitions.get(name) if stored else None
            if old and old.version == kept[table, name].version:
                del kept[table, name]
    record = replace(product.record, seconds=taken.record.seconds)
    return replace(product, record=record, kept=kept, is_reused=True)


class _Unchanged(NamedTuple):
    """A step whose rows stay as they are."""

    inputs: StepInput
    record: StepRecord
    is_frozen: bool


def _record_of(step: Step, previous: Mapping[Period, StepRecord]) -> StepRecord:
    """Until a task's first commit, the ledger has the steps that it inherits under their earlier writer."""
    own = previous[step.period]
    if own.code is None and step.record.code == OTHER_CODE:
        return step.record
    return under_new_names(own, step.node)


def _is_still_due(step: Step, inputs: StepInput, record: StepRecord) -> bool:
    if step.reason is Reason.TOUCH_UP:
        return False
    if step.reason in (Reason.FORCED, Reason.LOST):
        return True
    return staleness(inputs, record, restate=step.restate) is not None


def _compute(
    context: RunContext, task: Task, all_inputs: Sequence[StepInput], taken: Mapping[Period, Taken]
) -> Mapping[Period, Computed | HoneyhouseError]:
    """The writes of some periods, of which those that are `taken` need no computing."""
    results = _compute_all(context, task, [each for each in all_inputs if each.period not in taken])
    for inputs in all_inputs:
        if inputs.period in taken:
            results[inputs.period] = _accept(context, task, inputs, taken[inputs.period])
    sound = {period: each for period, each in results.items() if isinstance(each, Computed)}
    if sound:
        own = {period: each.writes for period, each in sound.items()}
        for period, writes in combined(context.engine, task, own, context.ledger.table).items():
            results[period] = Computed(writes, sound[period].warnings)
    return results


def _accept(context: RunContext, task: Task, inputs: StepInput, taken: Taken) -> Computed | HoneyhouseError:
    """The checks are part of the code, so as a rule these very rows have passed them."""
    computation = Computation(
        context.engine, context.project, task, inputs, context.ledger.table, in_thread=context.in_main_thread
    )
    try:
        writes = computation.checked_again(taken.writes)
    except HoneyhouseError as error:
        return error
    if writes is not None:
        return Computed(writes, computation.warnings)
    checks.warn(task, inputs.period, taken.record.warnings)
    return Computed(taken.writes, taken.record.warnings)


def _compute_all(
    context: RunContext, task: Task, all_inputs: Sequence[StepInput]
) -> dict[Period, Computed | HoneyhouseError]:
    """Compute some periods together or, if that fails, one by one, so that the failure stops only its own."""
    if task.producer.select and may_share_statement(all_inputs, context.engine.batch_rows):
        try:
            return {**BatchComputation(context, task, all_inputs).results()}
        except (Cancelled, TransientError) as error:
            return {each.period: error for each in all_inputs}
        except HoneyhouseError as error:
            log.debug("%s is built one period at a time, as the batch failed: %s", task.name, error)
    return _compute_each(context, task, all_inputs)


def _compute_each(
    context: RunContext, task: Task, all_inputs: Sequence[StepInput]
) -> dict[Period, Computed | HoneyhouseError]:
    results: dict[Period, Computed | HoneyhouseError] = {}
    for at, inputs in enumerate(all_inputs):
        computation = Computation(
            context.engine,
            context.project,
            task,
            inputs,
            context.ledger.table,
            in_thread=context.in_main_thread,
        )
        try:
            with _time_limit(context.engine, task):
                writes = computation.own_writes()
        except (Cancelled, ProjectError, TransientError) as error:
            # The others would fail in the same way.
            return results | {each.period: error for each in all_inputs[at:]}
        except HoneyhouseError as error:
            results[inputs.period] = error
        else:
            results[inputs.period] = Computed(writes, computation.warnings)
    return results


def _is_overtaken(before: Gone, now: Gone, all_inputs: Iterable[StepInput]) -> bool:
    """Whether input has expired meanwhile. A period is marked first, and loses its files after."""
    if now is before:
        return False
    for inputs in all_inputs:
        if now.lacking(inputs.node, inputs.period) != before.lacking(inputs.node, inputs.period):
            return True
        if any(now.has_expired(table, period) for table, period in inputs.oldest.items()):
            return True
    return False


def _correct_marks(context: RunContext, task: Task, steps: Sequence[_Unchanged]) -> None:
    """Input can become complete, or turn out to be missing, with no change in a step's rows."""
    if not steps:
        return
    by_period = {each.inputs.period: each for each in steps}
    for table in task.outputs:
        stored = context.ledger.table(table.name)
        if stored is None:
            continue
        corrected = {}
        for partition in stored.partitions.values():
            if step := by_period.get(partition.step):
                due = due_marks(
                    step.inputs, step.record, partition.marks, context.project, is_frozen=step.is_frozen
                )
                if due != partition.marks:
                    corrected[partition.step] = due
        if corrected:
            context.ledger.note_marks(table.name, corrected)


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
    writes = _with_leftovers(context, writes, step, previous, [writes])
    return {table: each for table, each in writes.items() if each}


def _with_leftovers(
    context: RunContext, writes: Writes, step: Step, previous: StepRecord, batch: Sequence[Writes]
) -> Writes:
    """The writes, and drops of what a crashed try may have committed and the ledger never had.

    `batch` has the writes of all the steps that are committed together.
    """
    if previous.intent is None:
        return writes
    result = {}
    for table, planned in writes.items():
        known = {write.partition for each in batch for write in each.get(table, ())}
        if stored := context.ledger.table(table.name):
            known.update(stored.partitions)
        intended = previous.intent.partitions.get(table.name, ())
        leftovers = [
            Write(name, step.period, None) for name in intended if name not in known and is_storable(name)
        ]
        result[table] = planned + leftovers
    return result


def _superseded(context: RunContext, batch: Sequence[Writes], steps: set[Period]) -> dict[Period, Writes]:
    """By step, the drops of the partitions that it once wrote, and that nothing in a batch writes now.

    A script wrote `ds=20240301`, or a partition with no name. As a daily SELECT it writes `ds=2024-03-01`.
    """
    drops: dict[Period, Writes] = {}
    for table in {table for writes in batch for table in writes}:
        stored = context.ledger.table(table.name)
        if stored is None:
            continue
        written = {write.partition for writes in batch for write in writes.get(table, ())}
        for each in stored.partitions.values():
            if each.step in steps and each.name not in written:
                drop = Write(each.name, each.period, None)
                drops.setdefault(each.step, {}).setdefault(table, []).append(drop)
    return drops


def _with_drops(writes: Writes, drops: Writes) -> Writes:
    return {table: [*planned, *drops.get(table, ())] for table, planned in writes.items()}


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
