"""A bound formula as an expression to which SQLite and MySQL give the same answer."""

from __future__ import annotations

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import tree, types
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.reports.formulas import IS_LATEST, cannot_compute

Expression = sa.ColumnElement[Any]


def column(name: str, type_: sa.types.TypeEngine[Any] | None = None) -> Expression:
    """A column of a published table, whatever its name."""
    return sa.column(sa.quoted_name(name, True), type_)


def as_number(decimal: Expression) -> Expression:
    """A decimal that sorts and compares as a number. SQLite keeps a wide one as text."""
    return sa.Grouping(decimal.op("+")(sa.literal_column("0")))


def _as_double(value: Expression) -> Expression:
    """Of integers, SQLite's quotient is whole, and MySQL's quotient and average have four places."""
    return value.op("*", precedence=8)(sa.literal_column("1e0"))


# Each function or operator of the typed tree that a report has, given its arguments.
_CALLS: dict[str, Callable[..., Expression]] = {
    "+": lambda left, right: sa.Grouping(left.op("+")(right)),
    "-": lambda left, right: sa.Grouping(left.op("-")(right)),
    "*": lambda left, right: sa.Grouping(left.op("*")(right)),
    "/": lambda left, right: sa.Grouping(_as_double(left).op("/")(sa.func.nullif(right, 0))),
    "negative": lambda value: sa.Grouping(-value),
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "and": sa.and_,
    "or": sa.or_,
    "not": sa.not_,
    "isnull": lambda value: value.is_(None),
    "isnotnull": lambda value: value.is_not(None),
    "in": lambda value, *items: value.in_(items),
    "between": lambda value, low, high: value.between(sa.Grouping(low), sa.Grouping(high)),
    "if": lambda test, then, otherwise: sa.case((test, then), else_=otherwise),
    "coalesce": lambda *values: sa.Function("coalesce", *values) if len(values) > 1 else values[0],
    "count": sa.func.count,
    "sum": lambda value: sa.Function("sum", value),
    "avg": lambda value: sa.Function("avg", _as_double(value)),
    "min": lambda value: sa.Function("min", value),
    "max": lambda value: sa.Function("max", value),
}


@recursive
def to_sql(value: tree.Expr, is_latest: Expression) -> Expression:
    """A formula's SQL. `is_latest` picks the rows that `last` adds up."""
    return _expression(value, is_latest)


def _expression(value: tree.Expr, is_latest: Expression) -> Expression:
    match value:
        case tree.Ref() if value == IS_LATEST:
            return is_latest
        case tree.Ref() if value.type.name == "decimal":
            return as_number(column(value.name))
        case tree.Ref():
            return column(value.name)
        case tree.Literal():
            return _literal(value)
        case tree.Call(name="cast", args=[operand]):
            _check_cast(operand, value.type)
            return _expression(operand, is_latest)
        case tree.Call(name="count", args=[operand], distinct=True):
            return sa.func.count(sa.distinct(_expression(operand, is_latest)))
        case tree.Call(distinct=True):
            raise cannot_compute(f"this {value.name}(DISTINCT ...)")
        case tree.Call() if value.name in _CALLS:
            return _CALLS[value.name](*(_expression(arg, is_latest) for arg in value.args))
        case tree.Call():
            raise cannot_compute(value.name.upper())
    raise cannot_compute("this")


def _literal(literal: tree.Literal) -> Expression:
    if literal.value is None:
        return sa.literal_column("NULL")
    if isinstance(literal.value, bool):
        return sa.literal(int(literal.value))
    if isinstance(literal.value, Decimal):
        return sa.literal(float(literal.value))
    return sa.literal(literal.value)


def _check_cast(operand: tree.Expr, to: types.Type) -> None:
    """Both databases widen a number by themselves. Between text and numbers, each has rules of its own."""
    if operand.type == types.VOID or operand.type.is_text == to.is_text:
        return
    what = operand.name if isinstance(operand, tree.Ref) else "a part of it"
    if operand.type.is_text:
        raise ProjectError(f"{what} is text, where a number is needed")
    raise ProjectError(f"{what} is a number, where text is needed")
