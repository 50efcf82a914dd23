"""Carrying a task's history over a rename, before a run plans. Nothing is computed again.

Partitions keep their versions, so nothing that read them becomes stale, and frozen ones come along.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from honeyhouse.building.commit import Product
from honeyhouse.building.discarding import discard_node
from honeyhouse.building.step import RunContext, execute_all
from honeyhouse.engines.protocol import Staged
from honeyhouse.engines.writes import Write
from honeyhouse.errors import ProjectError, raise_all
from honeyhouse.hiveql import syntax, tree
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.periods import Period
from honeyhouse.planning.inputs import half_changed
from honeyhouse.planning.renames import (
    columns_to_rename,
    former_table,
    is_yet_to_move,
    new_table_names,
    outdated_key,
    under_new_names,
)
from honeyhouse.planning.snapshot import records_of
from honeyhouse.project.nodes import Task
from honeyhouse.state import upkeep
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.overlay import EnvironmentLedger
from honeyhouse.state.records import OTHER_CODE, Kept, Partition, StepRecord, StoredTable

log = logging.getLogger(__name__)
_Records = Mapping[Period, StepRecord]


def follow_renames(context: RunContext, task: Task) -> None:
    """Give a task's history the names that its header says, and note those of what it reads."""
    ledger = context.ledger
    if error := outdated_key(task, ledger, records_of(ledger, task)):
        raise error
    if task.header.renamed_from:
        _move_history(context, task, task.header.renamed_from)
    for table in task.outputs:
        stored = ledger.table(table.name)
        if stored and (renames := columns_to_rename(task, stored)):
            periods = sorted({each.step for each in stored.partitions.values()})
            _execute(context, task, periods, partial(_with_new_columns, context, task, table.name))
            for new, old in renames.items():
                log.info("Renamed the column %s of %s to %s.", old, table.name, new)
    # An environment goes by the headers alone. The target must not need them any more.
    if task.former_names and not ledger.environment:
        records = ledger.steps(task.name).values()
        for code in {each.code for each in records if each.code and each.code != task.code}:
            if any(each.code == code and under_new_names(each, task).code == task.code for each in records):
                upkeep.relabel(ledger.database, task.name, code, task.code, task.logic)


def note_logic(context: RunContext, tasks: Sequence[Task]) -> None:
    """Give their `logic` to the steps that an earlier release built, so that a rename spares them too."""
    lacking = upkeep.without_logic(context.ledger.database)
    for task in tasks:
        if (task.name, task.code) in lacking:
            upkeep.relabel(context.ledger.database, task.name, task.code, task.code, task.logic)


def _execute(
    context: RunContext,
    task: Task,
    periods: Sequence[Period],
    produce: Callable[[_Records], Mapping[Period, Product]],
) -> None:
    """Commit all the periods together. The run publishes them afterwards, by the header's own options."""
    if periods:
        unpublished = replace(task, header=task.header.model_copy(update={"publish": None}))
        failures = execute_all(
            context, unpublished, periods, produce, lambda _: None, why=lambda _: "renamed"
        )
        raise_all([failure.error for failure in failures.values()][:1])


def _move_history(context: RunContext, task: Task, old_task: str) -> None:
    ledger = context.ledger
    old_records = ledger.steps(old_task)
    if not (old_records or ledger.tables_of(old_task)):
        return
    _require_task(ledger, old_task)
    new_names = {old: new for old, new in new_table_names(task).items() if new in task.claimed}
    for old, new in new_names.items():
        ledger.copy_expired(old, new)
    own = ledger.steps(task.name)
    periods = [each for each, old in old_records.items() if is_yet_to_move(old, own.get(each, StepRecord()))]
    _execute(context, task, sorted(periods), partial(_moved, context, task, old_task))
    if periods:
        log.info("Renamed %s to %s.", old_task, task.name)
    if not ledger.environment:
        if new_names:
            upkeep.rename_inputs(ledger.database, new_names)
        upkeep.give_tables(ledger.database, _unlisted_tables(ledger, task, old_task), task.name)
        # Any other table that it wrote is an orphan, which only a person may drop.
        if set(ledger.tables_of(old_task)) <= new_names.keys():
            discard_node(context.engine, ledger, old_task)


def _require_task(ledger: Ledger, name: str) -> None:
    stored = ledger.table(name)
    if name in ledger.files.loaded_sources() or (stored and stored.is_outside):
        raise ProjectError(f'renamed_from: "{name}" was not a task', remedy="Take the key out.")


def _unlisted_tables(ledger: Ledger, task: Task, writer: str) -> set[str]:
    """The tables that are named by the period, which a script has written under one of its names."""
    if not task.has_unlisted_tables:
        return set()
    return set(ledger.tables_of(writer)) - task.claimed - new_table_names(task).keys()


def _moved(context: RunContext, task: Task, old_task: str, previous: _Records) -> dict[Period, Product]:
    """For each period that is yet to move: its record, and its partitions under the new name."""
    ledger = context.ledger
    old_records = ledger.some_steps(old_task, list(previous))
    records = {period: old for period, old in old_records.items() if is_yet_to_move(old, previous[period])}
    moves = [(table, old) for table in task.outputs if (old := former_table(task, table, ledger))]
    for _, old in moves:
        # A period whose file is lost is left to be built again.
        for name in context.engine.missing(old.table, _rows(list(old.partitions.values()))):
            records.pop(old.partitions[name].step, None)
    products = _Products({period: under_new_names(each, task) for period, each in records.items()})
    for table in task.outputs:
        # A script's table that keeps its name only gets a new writer.
        if (stored := ledger.table(table.name)) and stored.node == old_task:
            products.hand_over(stored.table)
    for table, old in moves:
        stored = ledger.table(table.name)
        shape = stored.table if stored else replace(old.table, name=table.name)
        if old.is_mixed:
            raise half_changed(old.table.name)
        if stored and (conflict := old.conflict(stored.table)):
            remedy = f"Take the key out, or first give {table.name} the shape of {old.table.name}."
            raise ProjectError(f"from {old.table.name} to {table.name}, {conflict}", remedy=remedy)
        present = stored.partitions if stored else {}
        # What the new name has of these same steps gives way.
        staying = {name for name, each in present.items() if each.step not in records}
        moving = [
            each for each in old.partitions.values() if each.step in records and each.name not in staying
        ]
        for name in present.keys() - staying - old.partitions.keys():
            products.drop(shape, present[name])
        staged = context.engine.restage(old.table, _rows(moving))
        is_reshaped = shape.columns != old.table.columns
        for partition in moving:
            kept = old.as_it_is(partition)
            kept = kept._replace(has_old_columns=kept.has_old_columns or is_reshaped)
            products.add(shape, partition, staged[partition.name], kept)
        known = {**old.known_types, **(stored.known_types if stored else {})}
        had = (*old.removed_columns(), *old.table.columns, *(stored.removed_columns() if stored else ()))
        if moving:
            products.note_columns(ledger, shape, known, had)
    _complete_in_environment(context, task, products)
    return products.finished()


def _with_new_columns(
    context: RunContext, task: Task, name: str, previous: _Records
) -> dict[Period, Product]:
    """Each partition of a table that may have an old column, with its values in the new one."""
    stored = context.ledger.table(name)
    renames = columns_to_rename(task, stored) if stored else {}
    if not (stored and renames):
        return {}
    _require_renamable(stored, renames)
    new_names = {old: new for new, old in renames.items()}
    columns = tuple(replace(each, name=new_names.get(each.name, each.name)) for each in stored.table.columns)
    shape = replace(stored.table, columns=columns)
    due = [
        each
        for each in stored.partitions.values()
        if each.step in previous and (shape != stored.table or stored.has_old_columns(each))
    ]
    lost = context.engine.missing(stored.table, _rows(due))
    products = _Products({each.step: under_new_names(previous[each.step], task) for each in due})
    for partition in due:
        if partition.name not in lost:
            staged = context.engine.stage(_renaming(stored, partition, renames))
            kept = stored.as_it_is(partition)
            # If the task was run before its header told of the rename, its readers have seen NULL here.
            if renames.keys() & stored.known_types.keys():
                kept = kept._replace(version=None, same_since=None)
            products.add(shape, partition, staged, kept)
    known = {new_names.get(column, column): kind for column, kind in stored.known_types.items()}
    products.note_columns(context.ledger, shape, known, stored.removed_columns())
    _complete_in_environment(context, task, products)
    return products.finished()


def _complete_in_environment(context: RunContext, task: Task, products: _Products) -> None:
    """Add the partitions that a rename leaves as they are. An environment has all of a step, or none."""
    ledger = context.ledger
    if not isinstance(ledger, EnvironmentLedger):
        return
    names = task.claimed | _unlisted_tables(ledger, task, task.name)
    if task.header.renamed_from:
        names |= _unlisted_tables(ledger, task, task.header.renamed_from)
    for stored in filter(None, map(ledger.table, sorted(names))):
        own = ledger.own_table(stored.table.name)
        left = [each for each in products.left_out(stored) if not (own and each.name in own.partitions)]
        lost = context.engine.missing(stored.table, _rows(left))
        staged = context.engine.restage(stored.table, _rows([each for each in left if each.name not in lost]))
        for partition in left:
            if partition.name in lost:
                products.leave_to_build(partition.step)
            else:
                products.add(stored.table, partition, staged[partition.name], stored.as_it_is(partition))


def _require_renamable(stored: StoredTable, renames: Mapping[str, str]) -> None:
    if stored.is_mixed:
        raise half_changed(stored.table.name)
    in_shape = {column.name for column in stored.table.columns}
    for new, old in renames.items():
        where = f"in {stored.table.name}, {old} cannot be renamed to {new}"
        if {old, new} <= in_shape:
            raise ProjectError(f"{where}: it has both", remedy=f"Remove {new} first, and run the task.")
        if stored.known_types.get(new, stored.known_types[old]) != stored.known_types[old]:
            raise ProjectError(f"{where}: their types differ", remedy="Choose another name.")


def _renaming(stored: StoredTable, partition: Partition, renames: Mapping[str, str]) -> tree.Query:
    """A partition's rows, with every column that it may hold, removed ones too.

    A file that was rewritten before a crash has only the new name, so the value is taken from either.
    """
    types = {name: syntax.parse_type(kind) for name, kind in stored.known_types.items()}
    types |= {new: types[old] for new, old in renames.items()}
    table = replace(stored.table, columns=tuple(Column(name, kind) for name, kind in types.items()))
    outputs = []
    for name, kind in types.items():
        value: tree.Expr = tree.Ref("t", name, kind)
        if name in renames:
            value = call("coalesce", tree.Ref("t", renames[name], kind), value)
        if name not in renames.values():
            outputs.append(tree.Output(name, value))
    return tree.Query(tree.Select(tuple(outputs), tree.Scan(table, "t", (partition.name,))))


def _rows(partitions: Sequence[Partition]) -> dict[str, int]:
    return {each.name: each.rows for each in partitions}


class _Products:
    """Gathers, step by step, partitions whose rows stay as they are. The steps keep their `records`."""

    def __init__(self, records: _Records) -> None:
        self._with_commit: list[Callable[[sa.Connection], None]] = []
        self._products = {period: Product({}, record) for period, record in records.items()}
        # By table and partition.
        self._written: set[tuple[str, str]] = set()
        for period, record in records.items():
            if record.intent:
                self.leave_to_build(period)

    def leave_to_build(self, period: Period) -> None:
        """Have a step that was cut short, or has lost a file, built again."""
        product = self._products[period]
        assert product.record
        self._products[period] = replace(product, record=replace(product.record, code=OTHER_CODE, logic=()))

    def left_out(self, stored: StoredTable) -> list[Partition]:
        """The steps' partitions in a table that have been neither added nor dropped."""
        return [
            each
            for each in stored.partitions.values()
            if each.step in self._products and (stored.table.name, each.name) not in self._written
        ]

    def hand_over(self, table: Table) -> None:
        for product in self._products.values():
            product.writes[table] = []

    def drop(self, table: Table, partition: Partition) -> None:
        self._write(table, partition, None)

    def _write(self, table: Table, partition: Partition, staged: Staged | None) -> None:
        writes = self._products[partition.step].writes
        writes.setdefault(table, []).append(Write(partition.name, partition.period, staged))
        self._written.add((table.name, partition.name))

    def add(self, table: Table, partition: Partition, staged: Staged, kept: Kept) -> None:
        self._write(table, partition, staged)
        product = self._products[partition.step]
        self._products[partition.step] = replace(
            product, marks=partition.marks, kept={**product.kept, (table.name, partition.name): kept}
        )

    def note_columns(
        self, ledger: Ledger, table: Table, known_types: Mapping[str, str], had: Sequence[Column]
    ) -> None:
        """Have the ledger know the columns that the partitions hold, and those of them that were removed."""
        removed = list(dict.fromkeys(each.name for each in had if each not in table.columns))
        self._with_commit.append(
            lambda connection: ledger.note_columns(connection, table.name, known_types, removed)
        )

    def finished(self) -> dict[Period, Product]:
        def with_commit(connection: sa.Connection) -> None:
            for change in self._with_commit:
                change(connection)

        products = dict(self._products)
        for period in list(products)[:1]:
            products[period] = replace(products[period], with_commit=with_commit)
        return products
