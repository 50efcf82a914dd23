"""Python functions in a query. Each runs here, over its distinct arguments, and is joined back."""

from __future__ import annotations

import itertools
import typing
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from honeyhouse import authoring
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import EngineError, SqlError
from honeyhouse.hiveql import grouping, plain, tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Call, Expr, Literal, Query, Ref, Relation, Select
from honeyhouse.hiveql.types import BOOLEAN, INT
from honeyhouse.project import modules
from honeyhouse.project.macros import accepts_null
from honeyhouse.project.nodes import Project
from honeyhouse.scripts.library import PYTHON, PythonFunction, python_calls

if TYPE_CHECKING:
    import pyarrow as pa

# From a call and the query of its distinct arguments, to a table of those and their `result`.
Lookup = Callable[[Call, Query], Table]


def join_back(query: Query, lookup: Lookup) -> Query:
    """The query with each Python call replaced by a column of a table that `lookup` has made."""
    if not python_calls(query):
        return query
    joiner = _Joiner(lookup)
    for cte in query.ctes:
        joiner.ctes.append(tree.transform(cte, joiner.change))
    return Query(tree.transform(query.body, joiner.change), tuple(joiner.ctes))


def no_rows(call: Call, arguments: Query) -> Table:
    """A lookup for trying a query without running anything."""
    return Table("results", (*arguments.columns, Column("result", call.type)))


class _Joiner:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.ctes: list[tree.Cte] = []
        self._numbers = itertools.count(1)

    def change(self, node: tree.Node) -> tree.Node:
        if isinstance(node, tree.Join) and node.on and (calls := python_calls(node.on)):
            raise _misplaced(calls[0], "ON")
        if isinstance(node, tree.Lateral):
            while calls := python_calls(node.call):
                left, value = self._joined(_innermost(calls), node.left, None)
                node = replace(node, left=left, call=_swapped(node.call, _innermost(calls), value))
        if isinstance(node, Select):
            while calls := python_calls(replace(node, source=None)):
                source, value = self._joined(_innermost(calls), node.source, node.where)
                node = replace(_swapped(replace(node, source=None), _innermost(calls), value), source=source)
                if node.group_by and any(
                    grouping.ungrouped(each, node.group_by, [value.source])
                    for each in (*node.outputs, *node.order_by, *filter(None, [node.having]))
                ):
                    # Its arguments are keys, so grouping by its result too splits no group.
                    if node.grouping_sets:
                        raise _misplaced(_innermost(calls), "a SELECT with grouping sets")
                    node = replace(node, group_by=(*node.group_by, value))
        return node

    def _joined(self, call: Call, source: Relation | None, where: Expr | None) -> tuple[Relation, Ref]:
        aliases = {getattr(each, "alias", None) for each in tree.walk(source)} if source else set()
        for each in (part for arg in call.args for part in tree.walk(arg, stop=tree.Subquery)):
            if (
                grouping.has_aggregate(each)
                or isinstance(each, tree.Over)
                or (isinstance(each, Ref) and each.source not in aliases)
            ):
                raise _misplaced(
                    call, "the same SELECT as an aggregate, a window or an outer column that it takes"
                )
        keys = {f"a{at}": arg for at, arg in enumerate(call.args) if not isinstance(arg, Literal)}
        filters = where.args if isinstance(where, Call) and where.name == "and" else [where] if where else []
        usable = tuple(
            each
            for each in filters
            if not python_calls(each)
            and all(ref.source in aliases for ref in tree.walk(each) if isinstance(ref, Ref))
        )
        outputs = tuple(itertools.starmap(tree.Output, keys.items())) or (
            tree.Output("one", Literal(1, INT)),
        )
        arguments = Select(outputs, source if keys else None, _all(usable) if keys else None, distinct=True)
        alias = f"py{next(self._numbers)}"
        results = tree.Scan(self.lookup(call, Query(arguments, tuple(self.ctes))), alias)
        on = _all(
            tuple(Call("<=>", (arg, Ref(alias, name, arg.type)), BOOLEAN) for name, arg in keys.items())
        )
        return tree.Join("left", source, results, on) if source else results, Ref(alias, "result", call.type)


def _all(conditions: tuple[Expr, ...]) -> Expr | None:
    return Call("and", conditions, BOOLEAN) if len(conditions) > 1 else next(iter(conditions), None)


def _innermost(calls: list[Call]) -> Call:
    return next(call for call in calls if len(python_calls(call)) == 1)


def _swapped(node: tree.N, call: Call, value: Ref) -> tree.N:
    return tree.transform(node, lambda each: value if each == call else each)


def _misplaced(call: Call, where: str) -> SqlError:
    name = call.name.removeprefix(PYTHON)
    return SqlError(
        f'the Python function "{name}" cannot stand in {where}', remedy="Compute it in a CTE of its own."
    )


class Runner:
    """A lookup that calls the project's functions. `rows_of` gives the query of a table that one names."""

    def __init__(
        self, engine: Engine, project: Callable[[], Project], rows_of: Callable[[str], Query]
    ) -> None:
        self._engine, self._project, self._rows_of = engine, project, rows_of
        self._prepared: dict[tuple[Any, str], Any] = {}

    def __call__(self, call: Call, arguments: Query) -> Table:
        import pyarrow as pa

        from honeyhouse.hiveql import arrow

        project = self._project()
        function = project.library.functions[call.name.removeprefix(PYTHON)]
        assert isinstance(function, PythonFunction)
        body = modules.declared_in(project.root, function.file, authoring.FUNCTION)[function.name]
        hints, (_, preparers) = typing.get_type_hints(body), getattr(body, authoring.FUNCTION)
        columns = no_rows(call, arguments).columns
        schema, tables = arrow.schema(columns), function.tables_of(call)
        parameters = [each.name for each in function.parameters[: len(call.args)]]
        strict = [at for at, name in enumerate(parameters) if not accepts_null(hints.get(name))]

        def typed(results: list[Any]) -> pa.Array:
            # Asked for integers at once, Arrow would cut 0.5 to 0.
            return pa.array(results, None if call.type.is_integer else schema.types[-1]).cast(
                schema.types[-1]
            )

        def batches() -> Iterator[pa.RecordBatch]:
            with modules.blamed(
                project.root / function.file, function.file, EngineError, f"{function.name} failed: "
            ):
                fixed = {
                    at: self._table(preparers[name], tables[name]) if name in tables else arg.value
                    for at, (name, arg) in enumerate(zip(parameters, call.args, strict=True))
                    if isinstance(arg, Literal)
                }
                for batch in self._engine.query(arguments):
                    given = (
                        itertools.repeat(fixed[at], len(batch))
                        if at in fixed
                        else plain.values(batch[f"a{at}"])
                        for at in range(len(parameters))
                    )
                    rows = zip(*given, strict=True) if parameters else [()]
                    results = [None if any(row[at] is None for at in strict) else body(*row) for row in rows]
                    yield pa.record_batch([*batch.columns, typed(results)], schema=schema)

        return self._engine.upload(batches(), columns).table

    def _table(self, prepare: Callable[[pa.Table], Any] | None, name: str) -> Any:
        if (prepare, name) not in self._prepared:
            rows = self._engine.query(self._rows_of(name)).read_all()
            self._prepared[prepare, name] = prepare(rows) if prepare else rows
        return self._prepared[prepare, name]
