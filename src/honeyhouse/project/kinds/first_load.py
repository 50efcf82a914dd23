"""Knowing a script's first period, for the statements after `SET honeyhouse.periods = first`.

The step that runs those statements leaves an empty partition in a private table, and every step reads
that table's earlier periods. A step that finds nothing there is the first. So when older data arrives,
the new first step leaves its mark, which makes the old first step stale like any other reader.

Earlier periods may be frozen and have no mark: the file had another name then, or no first load yet. A first
load would overwrite what they have left, so those rule it out too.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date

from honeyhouse.engines.writes import Write, Writes
from honeyhouse.hiveql.tables import INTERNAL, Column, Table
from honeyhouse.hiveql.types import BOOLEAN
from honeyhouse.periods import Grain
from honeyhouse.project.nodes import BuildContext

_MARKS = f"{INTERNAL}first_"


def mark_table(task: str, grain: Grain) -> Table:
    """The private table that has a partition for a task's first period, and for no other."""
    return Table.by_period(f"{_MARKS}{task}", (Column("mark", BOOLEAN),), grain)


def is_mark(table: Table) -> bool:
    """Whether a table is a `mark_table`."""
    return table.name.startswith(_MARKS)


def is_first_period(
    mark: Table | None, tables: Iterable[Table], start: date | None, build: BuildContext
) -> bool:
    """Whether no earlier period since the task's `start` has been built into any of its `tables`."""
    if mark is None:
        return True
    if build.partitions_read(mark):
        return False
    built = (step for table in tables for step in build.built_periods(table.name))
    own_start = build.interpreter.period.start
    return not any(step.end <= own_start and (start is None or step.start.date() >= start) for step in built)


def marking(mark: Table | None, build: BuildContext, *, is_first: bool) -> Writes:
    """The write that marks a step's period as the first, or that takes its mark away."""
    if mark is None:
        return {}
    run = build.interpreter
    partition = mark.partition_of(run.period)
    if is_first:
        return {mark: [Write(partition, run.period, run.merged([], mark.columns))]}
    if partition in build.written_by(mark.name):
        return {mark: [Write(partition, run.period, None)]}
    return {mark: []}
