"""What an edit of a task would change. The task is built aside, and nothing is committed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from honeyhouse.building.compute import Computation
from honeyhouse.building.live import LiveView
from honeyhouse.building.step import RunContext
from honeyhouse.engines.writes import Write
from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.hiveql import plain, tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, Grain, Period, calendar
from honeyhouse.project.nodes import Task
from honeyhouse.state.records import StoredTable
from honeyhouse.testing import rows
from honeyhouse.testing.rows import Difference, Row


@dataclass
class TableDiff:
    """How one table would change. Rows are compared in the `columns` that both shapes have.

    `shape` says in words how the columns change, and `altered` are those in which values differ.
    """

    name: str
    columns: list[str]
    shape: list[str]
    compared: int = 0
    partitions: dict[str, Difference] = field(default_factory=dict)
    altered: list[str] = field(default_factory=list)

    def note(self, partition: str, difference: Difference) -> None:
        """Keep how a partition differs, if it does."""
        if not difference:
            return
        self.partitions[partition] = difference
        if difference.removed != difference.added:
            return
        for at, name in enumerate(self.columns):
            before = sorted(rows.key(row[at]) for row in difference.removed_rows)
            after = sorted(rows.key(row[at]) for row in difference.added_rows)
            if before != after and name not in self.altered:
                self.altered.append(name)


@dataclass
class Diff:
    """How a task's tables would change, and the tasks that would be rebuilt after it."""

    tables: dict[str, TableDiff]
    downstream: list[str]


def diff(context: RunContext, name: str, date: Period | None) -> Diff:
    """Compare every period that the task has built, or those of one date."""
    project = context.project
    node, *more = dict.fromkeys(project.named([name]))
    project.require_sound(node)
    if more or node.name not in project.tasks:
        raise UsageError(f'"{name}" is not one task')
    task = project.tasks[node.name]
    live = LiveView(project, context.ledger)
    tables: dict[str, TableDiff] = {}
    for period in _periods(context, task, date):
        inputs = live.inputs(task, period)
        computation = Computation(context.engine, project, task, inputs, context.ledger.table, enforce=False)
        try:
            for table, writes in computation.writes().items():
                if table in task.private_tables:
                    continue
                stored = context.ledger.table(table.name)
                for write in writes:
                    _compare(context, tables.setdefault(table.name, _shapes(table, stored)), stored, write)
        except HoneyhouseError as error:
            raise error.at(task.file) from None
        finally:
            context.engine.discard()
    return Diff(tables, [each.name for each in project.with_downstream([task]) if each is not task])


def _periods(context: RunContext, task: Task, date: Period | None) -> list[Period]:
    if task.grain is Grain.NONE:
        return [ALWAYS]
    if date:
        return list(calendar(task.grain, date.start, date.end, context.project.zone))
    records = context.ledger.steps(task.name)
    built = [period for period in sorted(records) if records[period].code and period.grain is task.grain]
    if not built:
        raise UsageError(f"{task.name} has no partitions to compare with", remedy="Give a day with --date.")
    return built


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
    difference = rows.compare(partial(read, old, found.columns), partial(read, new, found.columns))
    found.note(write.partition, difference)
