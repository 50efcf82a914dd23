"""What an edit of a task would change. The task is built aside, and nothing is committed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from honeyhouse.building.compute import Computation
from honeyhouse.building.step import RunContext, Write
from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.hiveql import plain, tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, Grain, Period, calendar
from honeyhouse.planning.inputs import PartitionIndexes
from honeyhouse.project.nodes import Task
from honeyhouse.state.records import StoredTable
from honeyhouse.testing import rows
from honeyhouse.testing.rows import Difference, Row


@dataclass
class TableDiff:
    """Rows are compared in the `columns` that both shapes have. In `altered`, values differ."""

    name: str
    columns: list[str]
    shape: list[str]
    compared: int = 0
    partitions: dict[str, Difference] = field(default_factory=dict)
    altered: list[str] = field(default_factory=list)


@dataclass
class Diff:
    tables: dict[str, TableDiff]
    downstream: list[str]


def diff(context: RunContext, name: str, date: Period | None) -> Diff:
    """Compare every period that the task has built, or those of one date."""
    project, ledger = context.project, context.ledger
    node, *more = dict.fromkeys(project.named([name]))
    project.require_sound(node)
    if more or not isinstance(node, Task):
        raise UsageError(f'"{name}" is not one task')
    if node.grain is Grain.NONE:
        periods = [ALWAYS]
    elif date:
        periods = list(calendar(node.grain, date.start, date.end, project.zone))
    elif not (
        periods := sorted(
            p for p, step in ledger.steps(node.name).items() if step.code and p.grain is node.grain
        )
    ):
        raise UsageError(f"{node.name} has no partitions to compare with", remedy="Give a day with --date.")
    indexes, tables = PartitionIndexes(project, ledger), dict[str, TableDiff]()
    for period in periods:
        try:
            computation = Computation(
                context.engine, project, indexes.reading(node, period), ledger.table, enforce=False
            )
            for table, writes in computation.writes().items():
                stored = ledger.table(table.name)
                for write in () if table.is_internal else writes:
                    _compare(context, tables.setdefault(table.name, _shapes(table, stored)), stored, write)
        except HoneyhouseError as error:
            raise error.at(node.file) from None
        finally:
            context.engine.discard()
    return Diff(tables, [each.name for each in project.with_downstream([node]) if each is not node])


def _shapes(table: Table, stored: StoredTable | None) -> TableDiff:
    new = {column.name: column.type for column in table.columns}
    old = {column.name: column.type for column in stored.table.columns} if stored else new
    shape = [
        *(f"adds the column {name} ({kind})" for name, kind in new.items() if name not in old),
        *(f"removes the column {name}" for name in old if name not in new),
        *(
            f"changes {name} from {old[name]} to {kind}"
            for name, kind in new.items()
            if old.get(name, kind) != kind
        ),
    ]
    return TableDiff(
        table.name, [name for name in new if name in old], shape if stored else ["is a new table"]
    )


def _compare(context: RunContext, found: TableDiff, stored: StoredTable | None, write: Write) -> None:
    def read(table: Table | None, names: list[str]) -> Iterator[Row]:
        if table and names:
            by_name = {column.name: column for column in table.columns}
            select = tree.read(table, (write.partition,), tuple(by_name[name] for name in names))
            yield from plain.rows(context.engine.query(tree.Query(select)))

    old = stored.table if stored and write.partition in stored.partitions else None
    new = write.staged.table if write.staged else None
    found.compared += 1
    if difference := rows.compare(partial(read, old, found.columns), partial(read, new, found.columns)):
        found.partitions[write.partition] = difference
        for at, name in enumerate(found.columns):
            sides = (
                sorted(rows.key(row[at]) for row in side)
                for side in (difference.removed_rows, difference.added_rows)
            )
            if (
                difference.removed == difference.added
                and next(sides) != next(sides)
                and name not in found.altered
            ):
                found.altered.append(name)
