"""Binding of expressions: names are resolved, and calls are typed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlglot import exp

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import functions, literals, syntax, tree, types
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.functions.dates import FLOOR_UNITS
from honeyhouse.hiveql.functions.operators import as_column_type
from honeyhouse.hiveql.functions.refusals import unsupported
from honeyhouse.hiveql.over import bind_over
from honeyhouse.hiveql.restriction import Restriction
from honeyhouse.hiveql.scope import Scope
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.slots import Slot, Slots
from honeyhouse.hiveql.syntax import Syntax, only, refuse
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Body, Call, Expr, Literal, Order, Param, Subquery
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
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
}
_TRUTH_TESTS = ("istrue", "isfalse", "isnottrue", "isnotfalse")
_EXTRACTED = ("year", "quarter", "month", "weekofyear", "day", "dayofweek", "hour", "minute", "second")


@dataclass(frozen=True)
class SqlCatalog:
    """All that binding knows beyond the SQL itself.

    `intrinsics` admits the functions that only descriptors may call. `lenient` reads an unknown
    column as NULL, which is how a task that reads its own table first learns its columns.
    """

    tables: Mapping[str, Table]
    slots: Slots = field(default_factory=Slots)
    intrinsics: bool = False
    lenient: bool = False
    # Macros and Python functions: each makes an expression of its arguments.
    functions: Mapping[str, Callable[[Sequence[Expr], SqlCatalog], Expr]] = field(default_factory=dict)
    restriction: Restriction | None = None

    def table(self, name: str, others: Iterable[str] = ()) -> Table:
        """The table of a name. `others` are further names that a misspelt one might have meant."""
        if self.restriction:
            self.restriction.require(self.tables[name].name if name in self.tables else name)
        if name not in self.tables:
            known = self.restriction.rules if self.restriction else self.tables
            raise SqlError(f'there is no table "{name}"', remedy=suggest(name, [*known, *others]))
        return self.tables[name]


@dataclass(frozen=True)
class Expressions:
    """Binds the expressions of one SELECT.

    An operator is looked up in `_OPERATORS`. Any other kind of sqlglot node goes to the method named
    `_on_` and its key, such as `_on_case`, and is refused if there is none.
    """

    catalog: SqlCatalog
    scope: Scope
    bind_subquery: Callable[[Syntax, Scope], Body]
    windows: Mapping[str, Syntax] = field(default_factory=dict)

    def bind(self, node: Syntax) -> Expr:
        """An expression as a typed tree. An error gets the line of the innermost node at fault."""
        try:
            if operator := _OPERATORS.get(type(node)):
                only(node, "this", "expression", "negate", "safe", "typed")
                value = self._binary(node, operator)
                return call("not", value) if node.args.get("negate") else value
            if isinstance(node, exp.Anonymous) and (own := self.catalog.functions.get(node.name.lower())):
                return own([self.bind(arg) for arg in node.expressions], self.catalog)
            method: Callable[[Any], Expr] | None = getattr(self, f"_on_{node.key}", None)
            if method is None:
                raise refuse(node)
            return method(node)
        except SqlError as error:
            raise error if error.line else error.at(line=syntax.line_of(node)) from None

    def order(self, node: Syntax, key: Expr | int | None = None) -> Order:
        """A sort key with its direction. `key`, if given, is what the caller has already bound it to."""
        if not isinstance(node, exp.Ordered):
            return Order(key or self.bind(node), descending=False, nulls_first=True)
        only(node, "this", "desc", "nulls_first")
        return Order(key or self.bind(node.this), bool(node.args.get("desc")), bool(node.args["nulls_first"]))

    def _call(self, node: Syntax, name: str, *args: Syntax | None) -> Call:
        return call(name, *(self.bind(arg) for arg in args if arg), line=node.meta.get("line"))

    def _binary(self, node: Syntax, operator: str) -> Expr:
        right = node.expression
        if isinstance(right, exp.Anonymous) and right.name.upper() in ("ANY", "SOME", "ALL"):
            quantifier = right.name.upper()
            items = right.expressions
        elif isinstance(right, exp.Any | exp.All):
            quantifier = right.key.upper()
            items = right.this.expressions if isinstance(right.this, exp.Tuple) else [right.this]
        else:
            # A pattern can be refused later, by an engine, which then needs its line.
            line = syntax.line_of(right) if operator == "rlike" else None
            return call(operator, self.bind(node.this), self.bind(right), line=line)
        left = self.bind(node.this)
        if operator == "like":
            tests = [call("like", left, self.bind(item)) for item in items]
            if node.args.get("negate"):
                raise refuse(node, f"NOT LIKE {quantifier}")
            return _joined("and" if quantifier == "ALL" else "or", tests)
        if (operator, quantifier == "ALL") not in (("=", False), ("<>", True)):
            raise SqlError(
                f"{operator} {quantifier} is not supported",
                remedy="Compare with the subquery's min() or max().",
            )
        if len(items) != 1:
            raise SqlError(
                f"{operator} {quantifier} takes one subquery", remedy="For a list, write IN (...)."
            )
        found = self._in_subquery(left, items[0])
        return found if operator == "=" else call("not", found)

    def _on_literal(self, node: exp.Literal) -> Expr:
        parts = self.catalog.slots.split(node.name)
        if not any(isinstance(part, Slot) for part in parts):
            return Literal(node.name, types.STRING) if node.is_string else literals.number(node.name)
        param = Param(parts, types.STRING)
        if node.is_string:
            return param
        example = str(param.at(_ANY_PERIOD).value)
        if not example.isdigit():
            raise SqlError(
                f"without quotes, a date such as {example} is a subtraction", remedy="Write '{{ ds }}'."
            )
        return Param(parts, literals.number(example).type)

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
            if path == ["grouping__id"]:
                # `bind` fills in the keys, once it has the GROUP BY.
                return call("grouping", line=syntax.line_of(node))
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
            return literals.negated(value)
        return call("negative", value)

    def _on_bitwisenot(self, node: exp.BitwiseNot) -> Expr:
        return self._call(node, "~", node.this)

    def _on_interval(self, node: exp.Interval) -> Expr:
        span = node.args.get("unit")
        edges = [span.this, span.expression] if isinstance(span, exp.IntervalSpan) else [span]
        unit = " TO ".join(edge.name.upper().removesuffix("S") for edge in edges if edge)
        if unit not in (*syntax.INTERVAL_UNITS, "YEAR TO MONTH", "DAY TO SECOND"):
            raise SqlError(
                f'"{unit}" is no unit of an INTERVAL',
                remedy=f"Choose from: {', '.join(syntax.INTERVAL_UNITS)}.",
            )
        return literals.interval(self.bind(node.this), unit)

    def _on_currentdate(self, node: Syntax) -> Expr:
        only(node)
        return call("current_date")

    def _on_currenttimestamp(self, node: Syntax) -> Expr:
        only(node)
        return call("current_timestamp")

    def _on_currentuser(self, node: Syntax) -> Expr:
        if own := self.catalog.functions.get("current_user"):
            return own((), self.catalog)
        raise unsupported("current_user", ())

    def _on_floor(self, node: exp.Floor) -> Expr:
        only(node, "this", "to")
        if (unit := node.text("to").lower()) and unit not in FLOOR_UNITS:
            raise refuse(node, f"FLOOR to {unit}")
        return self._call(node, f"floor_{unit}" if unit else "floor", node.this)

    def _on_tuple(self, node: exp.Tuple) -> Expr:
        return self._call(node, "struct", *node.expressions)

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
        if query := node.args.get("query"):
            return self._in_subquery(self.bind(node.this), query)
        if not node.expressions:
            raise SqlError("IN needs at least one value")
        if isinstance(node.this, exp.Tuple):
            return _joined("or", [self._equal_rows(node.this, row) for row in node.expressions])
        # Each value is compared in its own type, so one text among numbers changes no other.
        operand = self.bind(node.this)
        groups: dict[types.Type, list[Expr]] = {}
        for item in (as_column_type(operand, self.bind(each)) for each in node.expressions):
            groups.setdefault(types.comparable(operand.type, item.type), []).append(item)
        return _joined("or", [call("in", operand, *items) for items in groups.values()])

    def _equal_rows(self, left: exp.Tuple, right: Syntax) -> Expr:
        if not isinstance(right, exp.Tuple) or len(left.expressions) != len(right.expressions):
            raise SqlError(f"each item of this IN must be {len(left.expressions)} values in brackets")
        pairs = zip(left.expressions, right.expressions, strict=True)
        return _joined("and", [self._call(left, "<=>", *pair) for pair in pairs])

    def _in_subquery(self, operand: Expr, query: Syntax) -> Expr:
        body = self._one_column(query)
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

    def _on_strtodate(self, node: Syntax) -> Expr:
        raise SqlError("CAST with FORMAT is not supported", remedy="Use unix_timestamp or date_format.")

    _on_strtotime = _on_strtodate

    _on_trycast = _on_cast

    def _on_substring(self, node: exp.Substring) -> Expr:
        return self._call(node, "substr", node.this, node.args.get("start"), node.args.get("length"))

    def _on_trim(self, node: exp.Trim) -> Expr:
        name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.args.get("position") or "", "trim")
        return self._call(node, name, node.this, node.expression)

    def _on_extract(self, node: exp.Extract) -> Expr:
        unit = "weekofyear" if node.name.lower() == "week" else node.name.lower()
        if unit not in _EXTRACTED:
            raise refuse(node, f"EXTRACT of {node.name}")
        return self._call(node, unit, node.expression)

    def _on_anonymous(self, node: exp.Anonymous) -> Expr:
        name = functions.ALIASES.get(node.name.lower(), node.name.lower())
        args = node.expressions
        if name in types.SIMPLE and len(args) == 1:
            return cast(self.bind(args[0]), types.SIMPLE[name])
        if name in ("%", "like", "rlike"):
            return self._call(node, name, *args)
        if name in _TRUTH_TESTS and len(args) == 1:
            test = call("<=>", self.bind(args[0]), Literal(name.endswith("true"), types.BOOLEAN))
            return call("not", test) if "not" in name else test
        if name == "field" and len(args) > 1:
            return self._position_among(*map(self.bind, args))
        if name not in functions.FUNCTIONS and not (self.catalog.intrinsics and name in functions.INTRINSICS):
            raise unsupported(name, [*functions.FUNCTIONS, *functions.ALIASES])
        if distinct := bool(args and isinstance(args[0], exp.Distinct)):
            args = [*args[0].expressions, *args[1:]]
        if name == "count" and len(args) == 1 and isinstance(args[0], exp.Star) and not distinct:
            args = []
        elif any(isinstance(arg, exp.Star) for arg in args):
            raise SqlError(f'* cannot stand within this call of "{name}"', remedy="Name the columns.")
        elif name == "count" and len(args) != 1 and not distinct:
            raise SqlError("count takes * or one value, or DISTINCT and several")
        result = call(name, *map(self.bind, args), distinct=distinct, line=node.meta.get("line"))
        if distinct and functions.kind_of(result) != "aggregate":
            raise SqlError(f'DISTINCT is for aggregates, and "{name}" is none')
        return result

    def _position_among(self, value: Expr, *options: Expr) -> Expr:
        """Hive's function `field`. In the tree that name is a struct's field."""
        pairs = ((call("=", value, each), Literal(n, types.INT)) for n, each in enumerate(options, 1))
        return call("case", *(part for pair in pairs for part in pair), Literal(0, types.INT))

    def _on_filter(self, node: exp.Filter) -> Expr:
        """FILTER (WHERE ...). Aggregates pass over NULL, so the rows left out become that."""
        value = self.bind(node.this)
        condition = self.bind(node.expression.this)
        if not isinstance(value, Call) or functions.kind_of(value) != "aggregate":
            raise SqlError("FILTER goes after an aggregate")
        first, *rest = value.args or [Literal(1, types.INT)]
        return replace(value, args=(call("if", condition, first, NULL), *rest))

    def _on_withingroup(self, node: exp.WithinGroup) -> Expr:
        name = node.this.name.lower()
        keys = node.expression.expressions
        if name not in ("percentile_cont", "percentile_disc") or len(keys) != 1 or keys[0].args.get("desc"):
            raise refuse(node, "WITHIN GROUP, other than for a percentile in ascending order,")
        return self._call(node.this, name, keys[0].this, *node.this.expressions)

    def _on_respectnulls(self, node: exp.RespectNulls) -> Expr:
        return self.bind(node.this)

    def _on_ignorenulls(self, node: exp.IgnoreNulls) -> Expr:
        value = self.bind(node.this)
        if not isinstance(value, Call) or value.name not in ("first_value", "last_value"):
            raise refuse(node, "IGNORE NULLS, other than on first_value and last_value,")
        return call(value.name, value.args[0], Literal(True, types.BOOLEAN))

    def _on_window(self, node: exp.Window) -> Expr:
        return bind_over(node, self.windows, self.bind, self.order)


def _joined(connective: str, conditions: list[Call] | list[Expr]) -> Expr:
    return call(connective, *conditions) if len(conditions) > 1 else conditions[0]


def cast_outputs(body: Body, wanted: list[types.Type]) -> Body:
    """The same rows, with their columns cast."""
    if [column.type for column in body.columns] == wanted:
        return body
    if isinstance(body, tree.Select) and not (body.distinct or body.order_by):
        pairs = zip(body.outputs, wanted, strict=True)
        outputs = tuple(tree.Output(output.name, cast(output.value, to)) for output, to in pairs)
        return replace(body, outputs=outputs)
    inner = tree.numbered(body)
    outer = tree.Select(tree.outputs_of("typed", inner.columns), tree.Derived(inner, "typed"))
    return cast_outputs(tree.renamed(outer, [column.name for column in body.columns]), wanted)
