"""Python functions in a query. Each runs here, over its distinct arguments, and is joined back."""

from __future__ import annotations

import itertools
import operator
import typing
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from honeyhouse import authoring
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import EngineError, SqlError
from honeyhouse.hiveql import grouping, plain, tree
from honeyhouse.hiveql.functions import is_volatile, kind_of
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Call, Expr, Literal, Query, Ref, Relation, Select
from honeyhouse.hiveql.types import BOOLEAN, DOUBLE, INT, VOID
from honeyhouse.periods import Period
from honeyhouse.project import modules
from honeyhouse.project.graph import Project
from honeyhouse.project.macros import accepts_null
from honeyhouse.scripts.library import PYTHON, PythonFunction, python_calls

if TYPE_CHECKING:
    import pyarrow as pa

# From a call and the query of its distinct arguments, to a table of those and their `result`.
Lookup = Callable[[Call, Query], Table]
# Does some work in the thread in which the project's code may run.
InThread = Callable[[Callable[[], Table]], Table]


def join_back(query: Query, lookup: Lookup, engine: Engine | None = None) -> Query:
    """The query with each Python call replaced by a column of a table that `lookup` has made.

    A call's source is read twice, for its arguments and for the join. So the `engine` stores the parts
    of it that might come out otherwise the second time.
    """
    if not python_calls(query):
        return query
    joiner = _Joiner(lookup, engine)
    for cte in query.ctes:
        joiner.ctes.append(tree.transform(cte, joiner.change))
    return Query(tree.transform(query.body, joiner.change), tuple(joiner.ctes))


def validate(engine: Engine, query: Query, period: Period) -> None:
    """Try a query without running anything."""
    engine.validate(join_back(tree.at_period(query, period), _no_rows))


def _no_rows(call: Call, arguments: Query) -> Table:
    return Table("results", (*arguments.columns, Column("result", call.type)))


class _Joiner:
    """Rewrites a query from the inside out. `ctes` are those that it has rewritten so far."""

    def __init__(self, lookup: Lookup, engine: Engine | None) -> None:
        self.lookup = lookup
        self._engine = engine
        self.ctes: list[tree.Cte] = []
        self._numbers = itertools.count(1)

    def change(self, node: tree.TreeNode) -> tree.TreeNode:
        if isinstance(node, tree.Join) and node.on and (calls := python_calls(node.on)):
            raise _misplaced(calls[0], "ON")
        if isinstance(node, tree.Lateral):
            while calls := python_calls(node.call):
                left, value = self._joined(_innermost(calls), node.left, None)
                node = replace(node, left=left, call=_swapped(node.call, _innermost(calls), value))
        if isinstance(node, Select):
            node = self._above_its_aggregates(node)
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

    def _above_its_aggregates(self, select: Select) -> Select:
        """A SELECT of one row, such as `count(*), f('x')`, with its other calls moved above its aggregates.

        A joined result would be neither a key nor aggregated.
        """
        above = replace(select, source=None, where=None)
        if select.group_by or not python_calls(above):
            return select
        if any(isinstance(each, tree.Over | tree.Subquery) for each in tree.walk(above)):
            return select
        alias = f"py{next(self._numbers)}"
        outputs = []
        for number, aggregate in enumerate(dict.fromkeys(grouping.aggregates_in(above))):
            outputs.append(tree.Output(f"a{number}", aggregate))
            above = _swapped(above, aggregate, Ref(alias, f"a{number}", aggregate.type))
        if not (outputs and python_calls(above)):
            return select
        below = self.change(Select(tuple(outputs), select.source, select.where))
        assert isinstance(below, Select)
        return replace(above, source=tree.Derived(below, alias), where=above.having, having=None)

    def _joined(self, call: Call, source: Relation | None, where: Expr | None) -> tuple[Relation, Ref]:
        aliases = _aliases(source) if source else set()
        for each in (part for arg in call.args for part in tree.walk(arg, stop=tree.Subquery)):
            if (
                grouping.has_aggregate(each)
                or isinstance(each, tree.Over)
                or (isinstance(each, Ref) and each.source not in aliases)
            ):
                raise _misplaced(
                    call, "the same SELECT as an aggregate, a window or an outer column that it takes"
                )
        if any(map(is_volatile, call.args)):
            raise _misplaced(call, "the same SELECT as a random value or a current time that it takes")
        source = source and self._settled(source)
        keys = {f"a{at}": arg for at, arg in enumerate(call.args) if not isinstance(arg, Literal)}
        usable = tuple(
            each
            for each in tree.conjuncts(where)
            if not (python_calls(each) or self._may_vary(each))
            and all(ref.source in aliases for ref in tree.walk(each) if isinstance(ref, Ref))
        )
        outputs = tuple(itertools.starmap(tree.Output, keys.items())) or (
            tree.Output("one", Literal(1, INT)),
        )
        arguments = Select(
            outputs, source if keys else None, tree.all_of(usable) if keys else None, distinct=True
        )
        alias = f"py{next(self._numbers)}"
        results = tree.Scan(self.lookup(call, Query(arguments, tuple(self.ctes))), alias)
        on = tree.all_of(
            tuple(Call("<=>", (arg, Ref(alias, name, arg.type)), BOOLEAN) for name, arg in keys.items())
        )
        joined = tree.Join(tree.JoinKind.LEFT, source, results, on) if source else results
        return joined, Ref(alias, "result", call.type)

    def _settled(self, source: Relation) -> Relation:
        match source:
            case tree.Join():
                return replace(source, left=self._settled(source.left), right=self._settled(source.right))
            case tree.Lateral(left=left) if left:
                return replace(source, left=self._settled(left))
            case tree.Derived() | tree.CteRef() if self._engine and self._may_vary(source):
                body = source.body if isinstance(source, tree.Derived) else self._body_of(source)
                if {each.source for each in tree.walk(body) if isinstance(each, Ref)} <= _aliases(body):
                    return tree.Derived(self._stored(self._engine, body), source.alias)
        return source

    def _stored(self, engine: Engine, body: tree.Body) -> Select:
        table = engine.stage(Query(tree.numbered(body), tuple(self.ctes))).table
        alias = f"py{next(self._numbers)}"
        outputs = (
            tree.Output(
                own.name, Literal(None, VOID) if own.type == VOID else Ref(alias, kept.name, kept.type)
            )
            for own, kept in zip(body.columns, table.columns, strict=True)
        )
        return Select(tuple(outputs), tree.Scan(table, alias))

    def _may_vary(self, node: tree.TreeNode) -> bool:
        return is_volatile(node) or any(
            self._may_vary(self._body_of(each)) if isinstance(each, tree.CteRef) else _depends_on_order(each)
            for each in tree.walk(node)
        )

    def _body_of(self, reference: tree.CteRef) -> tree.Body:
        return next(cte.body for cte in self.ctes if cte.name == reference.name)


def _depends_on_order(node: tree.TreeNode) -> bool:
    """Ties decide a LIMIT or a window, and the order of rows a list or the last digits of a sum."""
    if isinstance(node, Call) and kind_of(node) == "aggregate":
        return node.type.is_nested or (node.type == DOUBLE and node.name not in ("min", "max"))
    return isinstance(node, tree.Over) or (isinstance(node, Select) and node.limit is not None)


def _aliases(node: tree.TreeNode) -> set[str | None]:
    return {getattr(each, "alias", None) for each in tree.walk(node)}


def _innermost(calls: list[Call]) -> Call:
    return next(call for call in calls if len(python_calls(call)) == 1)


def _swapped(node: tree.N, call: Call, value: Ref) -> tree.N:
    return tree.transform(node, lambda each: value if each == call else each)


def _misplaced(call: Call, where: str) -> SqlError:
    name = call.name.removeprefix(PYTHON)
    return SqlError(
        f'the Python function "{name}" cannot stand in {where}', remedy="Compute it in a CTE of its own."
    )


def _collecting(table_function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that gives all the rows which a table function yields, each as a tuple."""

    def collected(*args: Any) -> list[tuple[Any, ...]]:
        return [row if isinstance(row, tuple) else (row,) for row in table_function(*args) or ()]

    return collected


class FunctionRunner:
    """A lookup that calls the project's functions. `rows_of` gives the query of a table that one names."""

    def __init__(
        self,
        engine: Engine,
        project: Callable[[], Project],
        rows_of: Callable[[str], Query],
        in_thread: InThread = operator.call,
    ) -> None:
        self._in_thread = in_thread
        self._engine = engine
        self._project = project
        self._rows_of = rows_of
        self._prepared: dict[tuple[Any, str], Any] = {}

    def __call__(self, call: Call, arguments: Query) -> Table:
        """A staged table of the arguments, each row with the function's `result`."""
        return self._in_thread(lambda: self._results(call, arguments))

    def _results(self, call: Call, arguments: Query) -> Table:
        import pyarrow as pa

        from honeyhouse.hiveql import arrow

        project = self._project()
        function = project.library.functions[call.name.removeprefix(PYTHON)]
        assert isinstance(function, PythonFunction)
        body = modules.declared_in(project.root, function.file, authoring.FUNCTION)[function.name]
        hints = typing.get_type_hints(body)
        _, preparers = getattr(body, authoring.FUNCTION)
        if function.yields_rows:
            body = _collecting(body)
        columns = _no_rows(call, arguments).columns
        schema = arrow.schema(columns)
        tables = function.tables_of(call)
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
                has_fixed_null = any(value is None for value in fixed.values())
                for batch in self._engine.query(arguments):
                    given = (
                        itertools.repeat(fixed[at], len(batch))
                        if at in fixed
                        else plain.values(batch[f"a{at}"])
                        for at in range(len(parameters))
                    )
                    rows = zip(*given, strict=True) if parameters else [()]
                    has_nulls = has_fixed_null or any(column.null_count for column in batch.columns)
                    results = [
                        None if has_nulls and any(row[at] is None for at in strict) else body(*row)
                        for row in rows
                    ]
                    yield pa.record_batch([*batch.columns, typed(results)], schema=schema)

        return self._engine.upload(batches(), columns).table

    def _table(self, prepare: Callable[[pa.Table], Any] | None, name: str) -> Any:
        if (prepare, name) not in self._prepared:
            # A role's condition on the table may itself call a function. This is the thread for that already.
            here = FunctionRunner(self._engine, self._project, self._rows_of)
            rows = self._engine.query(join_back(self._rows_of(name), here, self._engine)).read_all()
            self._prepared[prepare, name] = prepare(rows) if prepare else rows
        return self._prepared[prepare, name]
