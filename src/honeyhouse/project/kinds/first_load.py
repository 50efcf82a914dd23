"""Knowing a script's first period, for the statements after `SET honeyhouse.periods = first`.

The step that runs those statements leaves an empty partition in a private table, and every step reads
that table's earlier periods. A step that finds nothing there is the first. So when older data arrives,
the new first step leaves its mark, which makes the old first step stale like any other reader.
"""

from __future__ import annotations

from honeyhouse.engines.writes import Write, Writes
from honeyhouse.hiveql.tables import INTERNAL, Column, Table
from honeyhouse.hiveql.types import BOOLEAN
from honeyhouse.periods import Grain
from honeyhouse.project.nodes import BuildContext


def mark_table(task: str, grain: Grain) -> Table:
    """The private table that has a partition for a task's first period, and for no other."""
    return Table.by_period(f"{INTERNAL}first_{task}", (Column("mark", BOOLEAN),), grain)


def is_first_period(mark: Table | None, build: BuildContext) -> bool:
    """Whether no earlier period has been built."""
    return mark is None or not build.partitions_read(mark)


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
