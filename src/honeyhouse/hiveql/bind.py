"""Binding of queries: from sqlglot's syntax to the typed tree, by Hive's rules of scope."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import groupby, grouping, restriction, syntax, tree, types
from honeyhouse.hiveql.expressions import Expressions, SqlCatalog, cast_outputs
from honeyhouse.hiveql.functions import call, is_aggregate, kind_of
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.scope import FromItem, Scope
from honeyhouse.hiveql.signatures import as_condition
from honeyhouse.hiveql.syntax import Syntax, line_of, only, refuse
from honeyhouse.hiveql.tables import Column
from honeyhouse.hiveql.tree import Body, Call, Cte, Expr, JoinKind, Output, Query, Ref, Relation, Select

_SORTS = ("order", "sort", "cluster")
_TRAILERS = (*_SORTS, "distribute", "limit", "offset")
_Ctes = Mapping[str, Cte]


@recursive
def bind(statement: Syntax, catalog: SqlCatalog) -> Query:
    """A parsed query as a typed tree. Raises `SqlError` for an unknown name, or what is not supported."""
    binder = _Binder(catalog)
    body = binder.body(statement, None, {})
    if interval := next((column for column in body.columns if column.type.is_interval), None):
        raise SqlError(
            f'column "{interval.name}" is an interval, which no table can hold',
            line=line_of(statement),
            remedy="Use datediff, subtract two unix_timestamp values, or CAST it to STRING.",
        )
    return Query(body, tuple(binder.ctes))


def bind_sql(sql: str, catalog: SqlCatalog) -> Query:
    """Parse and bind a text that holds one query.

    >>> query = bind_sql("SELECT 7 / 2 AS half, '1' + 1", SqlCatalog({}))
    >>> [(column.name, str(column.type)) for column in query.columns]
    [('half', 'double'), ('_c1', 'double')]
    """
    statements = syntax.parse(sql)
    if len(statements) != 1:
        raise SqlError(f"one query is expected here, not {len(statements)} statements")
    return bind(statements[0], catalog)


class _Binder:
    """Binds one statement. It gives every relation an alias of its own, and gathers all CTEs in `ctes`."""

    def __init__(self, catalog: SqlCatalog) -> None:
        self.catalog = catalog
        self.ctes: list[Cte] = []
        self._numbers = itertools.count(1)

    def _alias(self) -> str:
        return f"t{next(self._numbers)}"

    def body(self, node: Syntax, outer: Scope | None, ctes: _Ctes) -> Body:
        try:
            if clause := node.args.get("with_"):
                only(clause, "expressions")
                for each in clause.expressions:
                    inner = _renamed(self.body(each.this, None, ctes), each.alias_column_names)
                    self.ctes.append(Cte(f"cte{next(self._numbers)}", inner))
                    ctes = {**ctes, each.alias.lower(): self.ctes[-1]}
            if isinstance(node, exp.Select):
                return self._select(node, outer, ctes)
            if isinstance(node, exp.Subquery):
                only(node, "this", "alias", "with_", *_TRAILERS)
                inner = self.body(node.this, outer, ctes)
            elif isinstance(node, exp.SetOperation):
                inner = self._set_operation(node, outer, ctes)
            elif isinstance(node, exp.Values):
                rows = [exp.Select(expressions=row.expressions) for row in node.expressions]
                inner = _combine("UNION ALL", [self._select(row, outer, ctes) for row in rows])
            else:
                raise refuse(
                    node,
                    f"{node.name if isinstance(node, exp.Command) else node.key}, as a query,".capitalize(),
                )
            if not any(node.args.get(key) for key in _TRAILERS):
                return inner
            scope = Scope(outer=outer)
            source = self._derived(inner, "", scope)
            select = Select(tuple(Output(*pair) for pair in scope.star()), source)
            return self._sorted(node, select, self._expressions(scope, ctes))
        except SqlError as error:
            raise error if error.line else error.at(line=line_of(node)) from None

    def _expressions(self, scope: Scope, ctes: _Ctes, windows: Sequence[Syntax] = ()) -> Expressions:
        named = {window.name.lower(): window for window in windows}
        return Expressions(self.catalog, scope, lambda node, outer: self.body(node, outer, ctes), named)

    def _set_operation(self, node: exp.SetOperation, outer: Scope | None, ctes: _Ctes) -> Body:
        only(node, "this", "expression", "distinct", "with_", *_TRAILERS)
        # A long chain of UNION ALL is deep on its left, so it is unrolled and not recursed into.
        parts = [node.expression]
        left = node.this
        while type(left) is type(node) and left.args.get("distinct") == node.args.get("distinct"):
            only(left, "this", "expression", "distinct")
            parts.append(left.expression)
            left = left.this
        bodies = [self.body(part, outer, ctes) for part in reversed([*parts, left])]
        if self.catalog.lenient:
            widest = max(len(body.columns) for body in bodies)
            bodies = [body for body in bodies if len(body.columns) == widest]
        return _combine(node.key.upper() + ("" if node.args.get("distinct") else " ALL"), bodies)

    def _select(self, node: exp.Select, outer: Scope | None, ctes: _Ctes) -> Select:
        clauses = ("expressions", "from_", "joins", "where", "group", "having", "windows")
        only(node, *clauses, "qualify", "distinct", "hint", "with_", *_TRAILERS)
        if distinct := node.args.get("distinct"):
            only(distinct)
        scope = Scope(outer=outer)
        values = self._expressions(scope, ctes, node.args.get("windows") or ())
        source = self._from(node, values, ctes)
        where = _condition(values, node.args["where"].this, "WHERE") if node.args.get("where") else None
        outputs = _outputs(node, values)
        if len(outputs) == 1 and isinstance(outputs[0].value, Call) and kind_of(outputs[0].value) == "table":
            item = node.expressions[0]
            names = [each.name for each in item.aliases] if isinstance(item, exp.Aliases) else [item.alias]
            source = self._lateral(source, outputs[0].value, "", list(filter(None, names)), scope)
            outputs = tuple(Output(*pair) for pair in scope.sources[-1].columns.items())
        for output in outputs:
            grouping.check_placement(output.value, "a SELECT of several values", ("aggregate", "window"))
        select = Select(outputs, source, where, distinct=bool(distinct))
        if group := node.args.get("group"):
            select = groupby.bind_group_by(select, group, values)
        scope.fallback = {output.name: output.value for output in outputs}
        if having := node.args.get("having"):
            visible = groupby.having_binder(having.this, select, values)
            select = replace(select, having=_condition(visible, having.this, "HAVING", "aggregate"))
        select = self._sorted(node, select, values)
        qualify = node.args.get("qualify")
        kept = _condition(values, qualify.this, "QUALIFY", "aggregate", "window") if qualify else None
        if kept:
            select = replace(select, outputs=(*select.outputs, Output("_kept", kept)))
        select = groupby.finish_grouping(select, node, scope)
        return self._qualified(select) if kept else select

    def _qualified(self, select: Select) -> Select:
        """QUALIFY, whose condition is the last output, as a filter over a subquery."""
        unseen = [order.key for order in select.order_by if not isinstance(order.key, int)]
        values = [*(output.value for output in select.outputs), *unseen]
        inner = replace(select, distinct=False, order_by=(), limit=None, offset=0)
        inner = replace(inner, outputs=tuple(Output(f"c{n}", value) for n, value in enumerate(values)))
        alias = self._alias()
        refs = [Ref(alias, output.name, output.value.type) for output in inner.outputs]
        shown = select.outputs[:-1]
        return Select(
            tuple(Output(output.name, ref) for output, ref in zip(shown, refs, strict=False)),
            tree.Derived(inner, alias),
            where=refs[len(shown)],
            distinct=select.distinct,
            order_by=tuple(
                order if isinstance(order.key, int) else replace(order, key=refs[values.index(order.key)])
                for order in select.order_by
            ),
            limit=select.limit,
            offset=select.offset,
        )

    def _from(self, node: Syntax, values: Expressions, ctes: _Ctes) -> Relation | None:
        """FROM's first relation, and then each join and lateral view in the order written."""
        clause = node.args.get("from_")
        source = self._relation(clause.this, values, ctes) if clause else None
        for each in node.args.get("joins") or ():
            if isinstance(each, exp.Lateral):
                source = self._lateral_view(source, each, values)
            elif source is None:
                raise SqlError("JOIN needs a FROM before it", line=line_of(each))
            else:
                source = self._join(source, each, values, ctes)
        return source

    def _lateral_view(self, left: Relation | None, node: exp.Lateral, values: Expressions) -> Relation:
        only(node, "this", "view", "outer", "alias")
        function = values.bind(node.this)
        if not isinstance(function, Call) or kind_of(function) != "table":
            raise SqlError("LATERAL VIEW takes a table function, such as explode", line=line_of(node))
        lateral = self._lateral(left, function, node.alias, node.alias_column_names, values.scope)
        return replace(lateral, outer=bool(node.args.get("outer")))

    def _relation(self, node: Syntax, values: Expressions, ctes: _Ctes) -> Relation:
        scope = values.scope
        if isinstance(node, exp.Subquery | exp.Values):
            body = _renamed(self.body(node, None, ctes), node.alias_column_names)
            return self._derived(body, node.alias.lower(), scope)
        if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
            raise refuse(node.this if isinstance(node, exp.Table) else node, "this kind of FROM")
        syntax.check_plain_table(node)
        name = syntax.table_name(node)
        alias = self._alias()
        visible = node.alias_or_name.lower()
        if name in ctes:
            scope.add(FromItem.of(visible, name, alias, ctes[name].body.columns))
            return tree.CteRef(ctes[name].name, alias)
        try:
            reading = restriction.read(self.catalog.table(name, ctes), alias, self.catalog.restriction)
        except SqlError as error:
            raise error.at(line=line_of(node)) from None
        scope.add(FromItem.of(visible, name, alias, reading.columns, reading.withheld))
        return reading.relation

    def _derived(self, body: Body, name: str, scope: Scope) -> Relation:
        alias = self._alias()
        scope.add(FromItem.of(name, name or "the subquery", alias, body.columns))
        return tree.Derived(body, alias)

    def _lateral(
        self, left: Relation | None, function: Call, name: str, names: Sequence[str], scope: Scope
    ) -> tree.Lateral:
        grouping.check_placement(function, "LATERAL VIEW", ("table",))
        chosen = tuple(each.lower() for each in names) or function.type.fields
        if len(chosen) != len(function.type.fields):
            count = len(function.type.fields)
            raise SqlError(
                f'"{function.name}" gives {count} columns here, not {len(chosen)}', line=function.line
            )
        alias = self._alias()
        scope.add(
            FromItem.of(name.lower(), name or function.name, alias, map(Column, chosen, function.type.items))
        )
        return tree.Lateral(left, function, alias, chosen, outer=False)

    def _join(self, left: Relation, node: exp.Join, values: Expressions, ctes: _Ctes) -> Relation:
        if node.method:
            raise refuse(node, f"{node.method} JOIN")
        only(node, "this", "laterals", "on", "using", "side", "kind")
        kind = _join_kind(node)
        scope = values.scope
        left_scope = Scope(list(scope.sources), merged=dict(scope.merged))
        right_scope = Scope()
        right_values = replace(values, scope=right_scope)
        right = self._relation(node.this, right_values, ctes)
        for each in node.args.get("laterals") or ():
            right = self._lateral_view(right, each, right_values)
        for item in right_scope.sources:
            scope.add(item)
        conditions = []
        if node.args.get("on"):
            conditions.append(_condition(values, node.args["on"], "ON"))
        for column in node.args.get("using") or ():
            name = column.name.lower()
            sides = []
            for side in (left_scope, right_scope):
                if not (found := side.find([name])):
                    raise side.not_found([name]).at(line=line_of(node))
                sides.append(found[0])
            conditions.append(call("=", *sides))
            scope.merged[name] = _merged(kind, *sides)
        if kind.only_filters:
            scope.sources = left_scope.sources
        return tree.Join(kind, left, right, tree.all_of(conditions))

    def _sorted(self, node: Syntax, select: Select, values: Expressions) -> Select:
        """ORDER BY and LIMIT. SORT BY and CLUSTER BY sort as they do with one reducer."""
        if distribute := node.args.get("distribute"):
            # DISTRIBUTE BY changes no result, so its keys are only checked.
            for item in distribute.expressions:
                values.order(item)
        keys = []
        clauses = [node.args[key] for key in _SORTS if node.args.get(key)]
        items = [item for clause in clauses for item in clause.expressions]
        for item in items:
            key = item.this if isinstance(item, exp.Ordered) else item
            order = values.order(item, _output_position(key, select) or _over_outputs(key, select, values))
            shown = [output.value for output in select.outputs]
            if order.key in shown:
                order = replace(order, key=shown.index(order.key) + 1)
            elif select.distinct and not isinstance(order.key, int):
                raise SqlError("with DISTINCT, ORDER BY takes only the columns selected", line=line_of(item))
            grouping.check_placement(order, "ORDER BY", ("aggregate", "window"))
            keys.append(order)
        limit, offset = (_count(node.args.get(key)) for key in ("limit", "offset"))
        return replace(select, order_by=tuple(keys), limit=limit, offset=offset or 0)


def _join_kind(node: exp.Join) -> JoinKind:
    if node.kind in ("SEMI", "ANTI"):
        return JoinKind[node.kind]
    return JoinKind[node.side or "INNER"]


def _merged(kind: JoinKind, left: Expr, right: Expr) -> Expr:
    """The one column that USING makes of two: that of the side whose rows are all kept."""
    if kind is JoinKind.FULL:
        return call("coalesce", left, right)
    return right if kind is JoinKind.RIGHT else left


def _condition(values: Expressions, node: Syntax, clause: str, *allowed: str) -> Expr:
    try:
        condition = as_condition(values.bind(node))
        grouping.check_placement(condition, clause, allowed)
    except SqlError as error:
        raise error.at(line=line_of(node)) from None
    return condition


def _outputs(node: exp.Select, values: Expressions) -> tuple[Output, ...]:
    if not node.expressions:
        raise SqlError("SELECT needs at least one value")
    outputs: list[Output] = []
    for item in node.expressions:
        if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
            only(item if isinstance(item, exp.Star) else item.this)
            if not values.scope.sources:
                raise SqlError("* needs a FROM")
            outputs += (Output(*pair) for pair in values.scope.star(item.text("table").lower()))
            continue
        value = values.bind(item.this if isinstance(item, exp.Alias | exp.Aliases) else item)
        name = item.output_name if isinstance(item, exp.Alias | exp.Column | exp.Dot) else ""
        if values.catalog.slots.used_in(name):
            raise SqlError("a column's name may not hold the period", line=line_of(item))
        outputs.append(Output(name.lower() or f"_c{len(outputs)}", value))
    return tuple(outputs)


def _over_outputs(key: Syntax, select: Select, values: Expressions) -> Expr | None:
    """A sort key that can be made of the outputs alone. Hive then lets their names hide columns."""
    scope = Scope(fallback={output.name: output.value for output in select.outputs})
    if key.find(exp.Query) or any(is_aggregate(each.name) for each in key.find_all(exp.Anonymous)):
        return None
    try:
        return replace(values, scope=scope, catalog=replace(values.catalog, lenient=False)).bind(key)
    except SqlError:
        return None


def _output_position(key: Syntax, select: Select) -> int | None:
    names = [output.name for output in select.outputs]
    if isinstance(key, exp.Literal) and key.is_int:
        if not 1 <= int(key.name) <= len(names):
            raise SqlError(
                f"ORDER BY {key.name} is past the {len(names)} columns selected", line=line_of(key)
            )
        return int(key.name)
    if isinstance(key, exp.Column) and not key.table and key.name.lower() in names:
        return names.index(key.name.lower()) + 1
    return None


def _count(clause: Syntax | None) -> int | None:
    if clause is None:
        return None
    only(clause, "expression")
    if not (isinstance(clause.expression, exp.Literal) and clause.expression.is_int):
        raise SqlError(f"{clause.key.upper()} takes a whole number", line=line_of(clause))
    return int(clause.expression.name)


def _combine(operator: str, parts: Sequence[Body]) -> Body:
    if len(widths := {len(part.columns) for part in parts}) > 1:
        raise SqlError(f"the sides of {operator} have {min(widths)} and {max(widths)} columns")
    shared = [
        types.common(column.type for column in each) for each in zip(*(p.columns for p in parts), strict=True)
    ]
    typed = tuple(cast_outputs(part, shared) for part in parts)
    return tree.SetOp(operator, typed) if len(typed) > 1 else typed[0]


def _renamed(body: Body, names: Sequence[str]) -> Body:
    if not names:
        return body
    if len(names) != len(body.columns):
        raise SqlError(f"{len(names)} names are given for {len(body.columns)} columns")
    return tree.renamed(body, [name.lower() for name in names])
