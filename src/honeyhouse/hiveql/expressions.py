"""Binding of expressions: names are resolved, and calls are typed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlglot import exp

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import functions, syntax, tree, types
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.scope import Scope
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.slots import Slot, Slots
from honeyhouse.hiveql.syntax import Syntax, only, refuse
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Body, Call, Expr, Literal, Order, Over, Param, Subquery
from honeyhouse.periods import Grain, Period

NULL = Literal(None, types.VOID)
_ANY_PERIOD = Period(datetime(2024, 12, 31, 23), Grain.HOUR)
_OPERATORS: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
    exp.Like: "like",
    exp.RegexpLike: "rlike",
    exp.DPipe: "concat",
}


@dataclass(frozen=True)
class Catalog:
    """All that binding knows beyond the SQL itself.

    `intrinsics` admits the functions that only descriptors may call. `lenient` reads an unknown
    column as NULL, which is how a task that reads its own table first learns its columns.
    """

    tables: Mapping[str, Table]
    slots: Slots = field(default_factory=Slots)
    intrinsics: bool = False
    lenient: bool = False


@dataclass(frozen=True)
class Expressions:
    """Binds the expressions of one SELECT."""

    catalog: Catalog
    scope: Scope
    bind_subquery: Callable[[Syntax, Scope], Body]
    windows: Mapping[str, Syntax] = field(default_factory=dict)

    def bind(self, node: Syntax) -> Expr:
        try:
            if operator := _OPERATORS.get(type(node)):
                only(node, "this", "expression", "negate", "safe", "typed")
                value = self._call(node, operator, node.this, node.expression)
                return call("not", value) if node.args.get("negate") else value
            method: Callable[[Any], Expr] | None = getattr(self, f"_on_{node.key}", None)
            if method is None:
                raise refuse(node)
            return method(node)
        except SqlError as error:
            raise error if error.line else error.at(line=syntax.line_of(node)) from None

    def order(self, node: Syntax, key: Expr | int | None = None) -> Order:
        if not isinstance(node, exp.Ordered):
            return Order(key or self.bind(node), descending=False, nulls_first=True)
        only(node, "this", "desc", "nulls_first")
        return Order(key or self.bind(node.this), bool(node.args.get("desc")), bool(node.args["nulls_first"]))

    def _call(self, node: Syntax, name: str, *args: Syntax | None) -> Call:
        return call(name, *(self.bind(arg) for arg in args if arg), line=node.meta.get("line"))

    def _on_literal(self, node: exp.Literal) -> Expr:
        parts = self.catalog.slots.split(node.name)
        if not any(isinstance(part, Slot) for part in parts):
            return Literal(node.name, types.STRING) if node.is_string else _number(node.name)
        param = Param(parts, types.STRING)
        if node.is_string:
            return param
        example = str(param.at(_ANY_PERIOD).value)
        if not example.isdigit():
            raise SqlError(
                f"without quotes, a date such as {example} is a subtraction", remedy="Write '{{ ds }}'."
            )
        return Param(parts, _number(example).type)

    def _on_concat(self, node: exp.Concat) -> Expr:
        """Strings written side by side, which are one literal."""
        return self._on_literal(exp.Literal.string("".join(part.name for part in node.expressions)))

    def _on_null(self, node: exp.Null) -> Expr:
        return NULL

    def _on_boolean(self, node: exp.Boolean) -> Expr:
        return Literal(node.this, types.BOOLEAN)

    def _on_paren(self, node: exp.Paren) -> Expr:
        return self.bind(node.this)

    def _on_column(self, node: exp.Column) -> Expr:
        path = [part.name.lower() for part in node.parts]
        if not (found := self.scope.find(path)):
            if self.catalog.lenient:
                return NULL
            raise self.scope.not_found(path)
        value, fields = found
        for name in fields:
            value = call("field", value, Literal(name, types.STRING))
        return value

    def _on_dot(self, node: exp.Dot) -> Expr:
        if not isinstance(node.expression, exp.Identifier):
            raise refuse(node, f'the function "{node.this.name}.{node.expression.name}"')
        return call("field", self.bind(node.this), Literal(node.expression.name.lower(), types.STRING))

    def _on_bracket(self, node: exp.Bracket) -> Expr:
        if len(node.expressions) != 1:
            raise SqlError("one index goes between [ and ]")
        return self._call(node, "index", node.this, node.expressions[0])

    def _on_neg(self, node: exp.Neg) -> Expr:
        value = self.bind(node.this)
        if isinstance(value, Literal) and value.type.is_numeric and value.value is not None:
            negated = value.value.copy_negate() if isinstance(value.value, Decimal) else -value.value  # type: ignore[operator]
            return Literal(negated, value.type)
        return call("negative", value)

    def _on_not(self, node: exp.Not) -> Expr:
        value = self.bind(node.this)
        if isinstance(value, Call) and value.name == "isnull":
            return call("isnotnull", *value.args)
        return call("not", value)

    def _on_and(self, node: exp.Connector) -> Expr:
        return self._call(node, node.key, *node.flatten(unnest=False))

    _on_or = _on_and

    def _on_is(self, node: exp.Is) -> Expr:
        only(node, "this", "expression")
        if isinstance(node.expression, exp.Null):
            return self._call(node, "isnull", node.this)
        return self._call(node, "<=>", node.this, node.expression)

    def _on_nullsafeneq(self, node: exp.NullSafeNEQ) -> Expr:
        return call("not", self._call(node, "<=>", node.this, node.expression))

    def _on_between(self, node: exp.Between) -> Expr:
        only(node, "this", "low", "high")
        return self._call(node, "between", node.this, node.args["low"], node.args["high"])

    def _on_in(self, node: exp.In) -> Expr:
        only(node, "this", "expressions", "query")
        if not (query := node.args.get("query")):
            if not node.expressions:
                raise SqlError("IN needs at least one value")
            return self._call(node, "in", node.this, *node.expressions)
        operand, body = self.bind(node.this), self._one_column(query)
        shared = types.comparable(operand.type, body.columns[0].type)
        return Subquery("in", cast_outputs(body, [shared]), types.BOOLEAN, cast(operand, shared))

    def _on_exists(self, node: exp.Exists) -> Expr:
        return Subquery("exists", self.bind_subquery(node.this, self.scope), types.BOOLEAN)

    def _on_subquery(self, node: exp.Subquery) -> Expr:
        body = self._one_column(node)
        return Subquery("scalar", body, body.columns[0].type)

    def _one_column(self, node: Syntax) -> Body:
        body = self.bind_subquery(node, self.scope)
        if len(body.columns) != 1:
            raise SqlError(f"this subquery must give one column, not {len(body.columns)}")
        return body

    def _on_case(self, node: exp.Case) -> Expr:
        operand = self.bind(node.this) if node.this else None
        args = []
        for branch in node.args["ifs"]:
            test = self.bind(branch.this)
            args += [call("=", operand, test) if operand else test, self.bind(branch.args["true"])]
        default = node.args.get("default")
        return call("case", *args, self.bind(default) if default else NULL)

    def _on_cast(self, node: exp.Cast) -> Expr:
        only(node, "this", "to", "safe", "requires_string")
        return cast(self.bind(node.this), syntax.to_type(node.to))

    _on_trycast = _on_cast

    def _on_substring(self, node: exp.Substring) -> Expr:
        return self._call(node, "substr", node.this, node.args.get("start"), node.args.get("length"))

    def _on_trim(self, node: exp.Trim) -> Expr:
        name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.args.get("position") or "", "trim")
        return self._call(node, name, node.this, node.expression)

    def _on_extract(self, node: exp.Extract) -> Expr:
        unit = "weekofyear" if node.name.lower() == "week" else node.name.lower()
        if unit not in (
            "year",
            "quarter",
            "month",
            "weekofyear",
            "day",
            "dayofweek",
            "hour",
            "minute",
            "second",
        ):
            raise refuse(node, f"EXTRACT of {node.name}")
        return self._call(node, unit, node.expression)

    def _on_anonymous(self, node: exp.Anonymous) -> Expr:
        name = functions.ALIASES.get(node.name.lower(), node.name.lower())
        args = node.expressions
        if name in types.SIMPLE and len(args) == 1:
            return cast(self.bind(args[0]), types.SIMPLE[name])
        if name not in functions.FUNCTIONS and not (self.catalog.intrinsics and name in functions.INTRINSICS):
            known = [*functions.FUNCTIONS, *functions.ALIASES]
            raise SqlError(f'the function "{name}" is not supported', remedy=suggest(name, known))
        if distinct := bool(args and isinstance(args[0], exp.Distinct)):
            args = [*args[0].expressions, *args[1:]]
        if name == "count" and len(args) == 1 and isinstance(args[0], exp.Star):
            args = []
        elif name == "count" and len(args) != 1 and not distinct:
            raise SqlError("count takes * or one value, or DISTINCT and several")
        result = call(name, *map(self.bind, args), distinct=distinct, line=node.meta.get("line"))
        if distinct and functions.kind_of(result) != "aggregate":
            raise SqlError(f'DISTINCT is for aggregates, and "{name}" is none')
        return result

    def _on_ignorenulls(self, node: exp.IgnoreNulls) -> Expr:
        value = self.bind(node.this)
        if not isinstance(value, Call) or value.name not in ("first_value", "last_value"):
            raise refuse(node, "IGNORE NULLS, other than on first_value and last_value,")
        return call(value.name, value.args[0], Literal(True, types.BOOLEAN))

    def _on_window(self, node: exp.Window) -> Expr:
        only(node, "this", "partition_by", "order", "spec", "alias", "over")
        function = self.bind(node.this)
        if not isinstance(function, Call) or functions.kind_of(function) not in ("aggregate", "window"):
            raise SqlError("OVER goes after an aggregate or a window function")
        clauses = self._window_clauses(node, ())
        order = clauses["order"].expressions if "order" in clauses else []
        return Over(
            function,
            tuple(map(self.bind, clauses.get("partition_by", []))),
            tuple(map(self.order, order)),
            _frame(clauses["spec"]) if "spec" in clauses else None,
        )

    def _window_clauses(self, node: Syntax, seen: tuple[str, ...]) -> dict[str, Any]:
        own = {key: value for key, value in node.args.items() if value}
        if not (name := node.alias.lower()):
            return own
        if name not in self.windows or name in seen:
            raise SqlError(f'the window "{name}" is not defined', remedy=suggest(name, self.windows))
        return self._window_clauses(self.windows[name], (*seen, name)) | own


def cast_outputs(body: Body, wanted: list[types.Type]) -> Body:
    """The same rows, with their columns cast."""
    if [column.type for column in body.columns] == wanted:
        return body
    if isinstance(body, tree.Select) and not (body.distinct or body.order_by):
        pairs = zip(body.outputs, wanted, strict=True)
        outputs = tuple(tree.Output(output.name, cast(output.value, to)) for output, to in pairs)
        return replace(body, outputs=outputs)
    refs = (tree.Output(c.name, tree.Ref("typed", c.name, c.type)) for c in body.columns)
    return cast_outputs(tree.Select(tuple(refs), tree.Derived(body, "typed")), wanted)


def _number(text: str) -> Literal:
    if "e" in text.lower():
        return Literal(float(text), types.DOUBLE)
    if text.isdigit() and int(text) < 2**63:
        return Literal(int(text), types.INT if int(text) < 2**31 else types.BIGINT)
    whole, _, fraction = text.partition(".")
    # Hive reads 1.50 as 1.5.
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    if len(whole) + len(fraction) > types.MAX_PRECISION:
        return Literal(float(text), types.DOUBLE)
    value = Decimal(f"{whole or 0}.{fraction}")
    return Literal(value, types.decimal(max(len(whole) + len(fraction), 1), len(fraction)))


def _frame(spec: exp.WindowSpec) -> str:
    only(spec, "kind", "start", "start_side", "end", "end_side")
    bounds = []
    for edge in ("start", "end"):
        bound = spec.args.get(edge) or "CURRENT ROW"
        if not isinstance(bound, str) and not bound.is_int:
            raise SqlError("a window's bounds must be whole numbers")
        bounds.append(
            f"{bound if isinstance(bound, str) else bound.name} {spec.text(f'{edge}_side')}".strip()
        )
    return f"{spec.text('kind')} BETWEEN {bounds[0]} AND {bounds[1]}".upper()
