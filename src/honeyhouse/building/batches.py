"""Which of a plan's steps are taken together. A step costs much the same however few rows it has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from honeyhouse.building.live import LiveView
from honeyhouse.hiveql import batching
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import Grain, Period, describe_periods
from honeyhouse.planning.inputs import StepInput
from honeyhouse.planning.steps import Reason, Step
from honeyhouse.project.nodes import Task
from honeyhouse.scripts.slices import named_table

# Each period of a batch has a file open while its rows are being sorted out.
MOST_PERIODS = 128
# A period with more than this share of a batch's rows gains nothing from sharing a statement.
_LARGEST_SHARE = 1 / 32


@dataclass(frozen=True, eq=False)
class Batch:
    """Steps of one task that share their commit, their publishing and, in a SELECT task, their statements."""

    task: Task
    steps: Sequence[Step]

    def __str__(self) -> str:
        return f"{self.task.name} {describe_periods((step.period for step in self.steps), most=1)}".strip()


def make_batches(task: Task, steps: Sequence[Step], live: LiveView, batch_rows: int) -> Iterator[Batch]:
    """A task's steps in their order, in batches that each read no more than about `batch_rows` rows."""
    shares_sums = _may_add_up_once(task)
    if len(steps) == 1 or (not shares_sums and why_not_batched(task, steps[-1].period)):
        yield from (Batch(task, [step]) for step in steps)
        return
    yield from (Batch(task, [step]) for step in steps if step.reason is Reason.DROP)
    others = [step for step in steps if step.reason is not Reason.DROP]
    if shares_sums:
        yield from (Batch(task, others[at : at + MOST_PERIODS]) for at in range(0, len(others), MOST_PERIODS))
        return
    current: list[Step] = []
    total = 0
    has_large = False
    for step, inputs in zip(others, live.all_inputs(task, [step.period for step in others]), strict=True):
        rows = _rows_read(inputs, batch_rows)
        is_large = rows > batch_rows * _LARGEST_SHARE
        # Large periods share only their commit, and would keep small ones from sharing a statement.
        if current and (total + rows > batch_rows or len(current) == MOST_PERIODS or is_large != has_large):
            yield Batch(task, current)
            current = []
            total = 0
        current.append(step)
        total += rows
        has_large = is_large
    if current:
        yield Batch(task, current)


def may_share_statement(all_inputs: Sequence[StepInput], batch_rows: int) -> bool:
    """Whether the periods of a batch are several, and small enough to gain from one statement."""
    return len(all_inputs) > 1 and _rows_read(all_inputs[0], batch_rows) <= batch_rows * _LARGEST_SHARE


def _may_add_up_once(task: Task) -> bool:
    """Whether a task's periods write the same table, and none needs to see what the others left in it.

    To write that table anew after each period would take time with the square of their number.
    """
    return task.periods_share_partitions and not (task.reads_itself or task.checks or task.header.timeout)


def why_not_batched(task: Task, period: Period) -> str | None:
    """Why a task's periods must be built one by one, if they must. `period` is any of them."""
    if task.producer.select is None or period.grain is Grain.NONE:
        return "it is not one SELECT by period"
    if task.header.timeout:
        return "each of its periods has a timeout"
    for read in task.reads:
        if read.table.name in task.claimed:
            return "it reads itself"
        # `depends_on` only orders the steps, and reads nothing.
        if read.table.grain is Grain.NONE or read.own_period_only:
            continue
        if named_table(read) != read.table or scan_alias(read) is None:
            return f"it does not read {named_table(read).name} partition by partition"
    reads = {alias: [()] for read in task.reads if (alias := scan_alias(read))}
    try:
        for query in task.queries:
            batching.for_periods(query, [period], reads, lambda columns, _: Table("trial", columns))
    except batching.Unbatchable as reason:
        return str(reason)
    return None


def scan_alias(read: Read) -> str | None:
    """If a read is a scan by period in a task's one SELECT, its alias there."""
    query, colon, alias = read.alias.partition(":")
    return alias if colon and not query and read.table.grain is not Grain.NONE else None


def _rows_read(inputs: StepInput, batch_rows: int) -> int:
    """How many rows of tables by period a step reads. An outside table counts as the most that is small."""
    total = 0
    for part in inputs.dated_parts:
        stored = part.partition_index.stored
        if stored and stored.is_outside:
            total += int(batch_rows * _LARGEST_SHARE)
        else:
            total += sum(partition.rows for partition in part.partitions())
    return total
