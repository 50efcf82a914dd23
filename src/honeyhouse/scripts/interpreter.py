"""Running a script's operations. Nothing leaves the engine's staging, so a failure changes nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.errors import EngineError, SqlError
from honeyhouse.hiveql import evaluate, plain, tree
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.tables import STORE, Column, Table, partition_name, partition_values
from honeyhouse.hiveql.tree import Body, Call, Expr, Literal, Output, Query, Ref, Select
from honeyhouse.hiveql.types import BOOLEAN, STRING
from honeyhouse.periods import Period
from honeyhouse.scripts.program import Delete, Program, Put
from honeyhouse.scripts.statements import Periods

MAX_DYNAMIC_PARTITIONS = 1000
DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class WorkingTable:
    """A table during a script's run.

    `stored` names, for each partition, those of the table `history` that hold its rows from before
    the run, and `staged` has the run's own. `cleared` are the partitions that the run has emptied.
    """

    history: Table | None = None
    stored: dict[str, list[str]] = field(default_factory=dict)
    staged: dict[str, list[Staged]] = field(default_factory=dict)
    cleared: set[str] = field(default_factory=set)

    def clear(self, partition: str) -> None:
        """Empty a partition, as INSERT OVERWRITE and DROP PARTITION do."""
        self.stored.pop(partition, None)
        self.staged.pop(partition, None)
        self.cleared.add(partition)


def rows_of(
    table: Table,
    columns: Sequence[Column],
    partitions: tuple[str, ...] = (),
    values: Mapping[str, str] | None = None,
) -> Select:
    """Some columns of a table. One that it lacks is among the partition's `values`, or else NULL."""
    has = {column.name: column.type for column in table.all_columns}
    free = _free_keys(table)

    def value(column: Column) -> Expr:
        if column.name not in has:
            text = (values or {}).get(column.name)
            return Literal(text, STRING) if text else Literal(None, column.type)
        ref = Ref("t", column.name, has[column.name])
        # Hive reads the default partition's name as text, where DuckDB and Spark read NULL.
        return call("coalesce", ref, Literal(DEFAULT_PARTITION, STRING)) if column.name in free else ref

    outputs = (Output(column.name, cast(value(column), column.type)) for column in columns)
    return Select(tuple(outputs), tree.Scan(table, "t", partitions))


def _free_keys(table: Table) -> set[str]:
    """The text partition columns that do not spell a period, and so may have held NULL."""
    return {column.name for column in table.partition_by[len(table.patterns) :] if column.type.is_text}


def union(parts: Sequence[Body], columns: Sequence[Column]) -> Body:
    """The rows of some queries together. With none, it has the columns and no rows."""
    if not parts:
        return Select(tuple(Output(c.name, Literal(None, c.type)) for c in columns), limit=0)
    return tree.SetOp("UNION ALL", tuple(parts)) if len(parts) > 1 else parts[0]


class Interpreter:
    """Runs bound queries and programs for one period.

    `shown` gives a scan the partitions that it sees, and `finish` does a query's Python functions.
    """

    def __init__(
        self,
        engine: Engine,
        period: Period,
        shown: Callable[[str, tree.Scan], tree.Scan],
        finish: Callable[[Query], Query],
    ) -> None:
        self.engine = engine
        self.period = period
        self.stores: dict[str, WorkingTable] = defaultdict(WorkingTable)
        self._shown = shown
        self._finish = finish

    def run(self, program: Program, *, is_first_period: bool = True) -> None:
        """Carry out a program's operations. A multi-insert's parts all read what was there before it."""
        passed_over = Periods.LATER if is_first_period else Periods.FIRST
        number = 0
        for operation in program.operations:
            if isinstance(operation, Delete):
                if operation.periods is not passed_over:
                    self._delete(operation)
                continue
            produced = [
                {} if put.periods is passed_over else self._produce(put, str(number + at))
                for at, put in enumerate(operation)
            ]
            number += len(operation)
            for put, partitions in zip(operation, produced, strict=True):
                store = self.stores[put.store.name]
                for partition, staged in partitions.items():
                    if put.overwrite:
                        store.clear(partition)
                    store.staged.setdefault(partition, []).append(staged)

    def prepare(self, query: Query, key: str) -> Query:
        """A query as the engine can run it."""

        def resolve(node: tree.TreeNode) -> tree.TreeNode:
            if not isinstance(node, tree.Scan):
                return node
            if node.table.name.startswith(STORE):
                return tree.Derived(self.content(node.table), node.alias)
            seen = self._shown(key, node)
            if _free_keys(seen.table):
                return tree.Derived(rows_of(seen.table, node.table.all_columns, seen.partitions), node.alias)
            return seen

        return self._finish(tree.transform(tree.at_period(query, self.period), resolve))

    def content(self, table: Table) -> Body:
        """The rows that a working table has now."""
        store = self.stores[table.name]
        columns = table.all_columns
        parts = [
            rows_of(each.table, columns, values=partition_values(name))
            for name, staged in store.staged.items()
            for each in staged
        ]
        if store.history and store.stored:
            parts.append(
                rows_of(
                    store.history, columns, tuple(name for names in store.stored.values() for name in names)
                )
            )
        return union(parts, columns)

    def merged(self, staged: Iterable[Staged], columns: tuple[Column, ...]) -> Staged:
        """Some staged rows as one, in these columns."""
        parts = list(staged)
        if len(parts) == 1 and parts[0].table.columns == columns:
            return parts[0]
        return self.engine.stage(Query(union([rows_of(each.table, columns) for each in parts], columns)))

    def _produce(self, put: Put, key: str) -> dict[str, Staged]:
        """The rows of an INSERT, by the partition that they go to."""
        keys = put.store.partition_by
        constants = (tree.at_period(value, self.period) for value in put.static)
        static = {
            column.name: _partition_value(column, value.value)
            for column, value in zip(keys, constants, strict=False)
            if isinstance(value, Literal)
        }
        store = self.stores[put.store.name]
        if put.if_absent and partition_name(static) in {*store.stored, *store.staged}:
            return {}
        staged = self.engine.stage(self.prepare(put.query, key))
        if not (dynamic := keys[len(static) :]):
            return {partition_name(static): staged}
        distinct = replace(rows_of(staged.table, dynamic), distinct=True, limit=MAX_DYNAMIC_PARTITIONS + 1)
        found: dict[str, list[Call]] = {}
        if len(rows := list(plain.rows(self.engine.query(Query(distinct))))) > MAX_DYNAMIC_PARTITIONS:
            raise EngineError(f"an INSERT makes more than the limit of {MAX_DYNAMIC_PARTITIONS:,} partitions")
        for row in rows:
            pairs = list(zip(dynamic, row, strict=True))
            values = (
                cast(Literal(None if value is None else str(value), STRING), c.type) for c, value in pairs
            )
            tests = tuple(
                Call("<=>", (Ref("t", c.name, c.type), value), BOOLEAN)
                for c, value in zip(dynamic, values, strict=True)
            )
            name = partition_name(static | {c.name: _partition_value(c, value) for c, value in pairs})
            found.setdefault(name, []).append(Call("and", tests, BOOLEAN))
        whole = rows_of(staged.table, put.store.columns)
        return {
            name: self.engine.stage(Query(replace(whole, where=Call("or", tuple(tests), BOOLEAN))))
            for name, tests in found.items()
        }

    def _delete(self, delete: Delete) -> None:
        store = self.stores[delete.store.name]
        for partition in {*store.stored, *store.staged}:
            try:
                if evaluate.evaluate(delete.condition, self.period, partition_values(partition)):
                    store.clear(partition)
            except evaluate.Unknown:
                raise SqlError(
                    f"the partition {partition} cannot be compared with what is to be dropped"
                ) from None


def _partition_value(column: Column, value: object) -> str:
    """A value as it stands in a partition's name."""
    if value is None or value == "":
        if not column.type.is_text:
            raise EngineError(
                f'the partition column "{column.name}" is NULL in some rows',
                remedy="Give it a value with coalesce.",
            )
        return DEFAULT_PARTITION
    if column.type.is_integer:
        if not str(value).lstrip("-").isdigit():
            raise SqlError(f'"{value}" is no value for the {column.type} partition column "{column.name}"')
        return str(int(str(value)))
    return str(value)
