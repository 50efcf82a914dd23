"""A task's table beside another one, such as the table of the old warehouse that it is to replace."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial

from honeyhouse.building.outside import follow_outside
from honeyhouse.building.step import RunContext
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import UsageError
from honeyhouse.hiveql import plain, tree
from honeyhouse.hiveql.tables import Table, partition_values
from honeyhouse.periods import Grain, Period
from honeyhouse.project.nodes import Node
from honeyhouse.scripts.interpreter import rows_of
from honeyhouse.testing import rows
from honeyhouse.testing.rows import Row
from honeyhouse.testing.table_diff import TableDiff

_YEAR_MONTH_DAY = re.compile(r"\w+=(19|20)\d\d/\w+=\d\d?/\w+=\d\d?(/|$)")


@dataclass(frozen=True)
class _Side:
    """One of the two tables, and the engine that reads it."""

    engine: Engine
    table: Table
    partitions: Sequence[str]

    def rows(self, partitions: Sequence[str], names: Sequence[str]) -> Iterator[Row]:
        if partitions:
            by_name = {column.name: column for column in self.table.all_columns}
            select = rows_of(self.table, [by_name[name] for name in names], tuple(partitions))
            yield from plain.rows(self.engine.query(tree.Query(select)))

    @cached_property
    def day_columns(self) -> int:
        """How many partition columns spell its day: the first, or a year, a month and a day."""
        return 3 if self.partitions and all(map(_YEAR_MONTH_DAY.match, self.partitions)) else 1

    def by_day(self) -> dict[str, list[str]]:
        """Its partitions by their day, less any dashes, so that two spellings of one meet."""
        groups: dict[str, list[str]] = {}
        for name in self.partitions:
            first, *others = list(partition_values(name).values())[: self.day_columns]
            day = first.replace("-", "") + "".join(value.zfill(2) for value in others)
            groups.setdefault(day, []).append(name)
        return groups

    def day_of(self, partition: str) -> str:
        """The start of a partition's name that spells its day."""
        return "/".join(partition.split("/")[: self.day_columns])


def diff_against(
    context: RunContext, name: str, other: str, date: Period | None, plain_engine: Callable[[], Engine]
) -> TableDiff:
    """Compare a task's table, as it was last built, with another. The rows that only ours has are `added`.

    `plain_engine` opens an engine to which a name means the server's table, even if ours has that name too.
    """
    project = context.project
    node, *more = dict.fromkeys(project.named([name]))
    project.require_sound(node)
    if more or not node.tables:
        raise UsageError(f'"{name}" is not one task')
    other = other.replace("`", "").lower()
    ours = _built(context, _table_of(node, name.lower(), other))
    with ExitStack() as stack:
        if other in project.tables and other != ours.table.name:
            theirs = _built(context, other)
        else:
            engine = stack.enter_context(closing(plain_engine()))
            if not (found := engine.outside(other)):
                raise UsageError(
                    f'this target has no table "{other}" to compare with',
                    remedy="Name the cluster's target with -t, or load the table's files as a source.",
                )
            theirs = _Side(engine, found.table, found.partitions())
        return _compared(ours, theirs, date)


def _table_of(node: Node, name: str, other: str) -> str:
    """Of a script's tables, the one that is named, or that is named like the other, or else its last."""
    tables = [table.name for table in node.tables]
    for wanted in (name, other, node.name):
        for table in tables:
            if table.rpartition(".")[2] == wanted.rpartition(".")[2] and (
                table == wanted or wanted not in tables
            ):
                return table
    return tables[0] if node.brings_data else tables[-1]


def _built(context: RunContext, table: str) -> _Side:
    follow_outside(context, [context.project.writers[table]])
    stored = context.ledger.table(table)
    if stored is None:
        raise UsageError(f"{table} has not been built", remedy="Use `honeyhouse run` first.")
    return _Side(context.engine, stored.table, list(stored.partitions))


def _compared(ours: _Side, theirs: _Side, date: Period | None) -> TableDiff:
    is_by_partition = bool(ours.table.partition_by and theirs.table.partition_by)
    own = _compared_columns(ours, is_by_partition=is_by_partition)
    other = _compared_columns(theirs, is_by_partition=is_by_partition)
    found = TableDiff(ours.table.name, [name for name in own if name in other], [])
    if not found.columns:
        raise UsageError(f"{ours.table.name} and {theirs.table.name} have no column in common")
    found.shape += (f"has the column {name}, which the other lacks" for name in own if name not in other)
    found.shape += (f"lacks the column {name}" for name in other if name not in own)
    if date and not is_by_partition:
        raise UsageError("--date needs two tables that are partitioned by day", remedy="Leave it out.")
    pairs = (
        _paired(ours, theirs, date, found) if is_by_partition else {"": (ours.partitions, theirs.partitions)}
    )
    for label, (own_partitions, other_partitions) in pairs.items():
        found.compared += 1
        difference = rows.compare(
            partial(theirs.rows, other_partitions, found.columns),
            partial(ours.rows, own_partitions, found.columns),
        )
        found.note(label, difference)
    return found


def _compared_columns(side: _Side, *, is_by_partition: bool) -> list[str]:
    columns = side.table.all_columns
    if is_by_partition:
        columns = (*side.table.columns, *side.table.partition_by[side.day_columns :])
    return [column.name for column in columns if column.name != "log_version"]


def _paired(
    ours: _Side, theirs: _Side, date: Period | None, found: TableDiff
) -> dict[str, tuple[Sequence[str], Sequence[str]]]:
    """Each day's partitions on both sides. A day from before our history begins is only counted."""
    own = ours.by_day()
    other = theirs.by_day()
    values = sorted(own.keys() | other.keys())
    if date:
        values = [value for value in values if value == f"{date.start:%Y%m%d}"]
        if not values:
            raise UsageError(f"neither table has a partition for {date.start:%Y-%m-%d}")
    elif own and ours.table.grain is not Grain.NONE and (earlier := values[: values.index(min(own))]):
        found.shape.append(f"begins later, so {len(earlier):,} of the other's days are not compared")
        values = values[len(earlier) :]
    pairs: dict[str, tuple[Sequence[str], Sequence[str]]] = {}
    for value in values:
        label = ours.day_of(own[value][0]) if value in own else theirs.day_of(other[value][0])
        pairs[label] = (own.get(value, []), other.get(value, []))
    return pairs
