"""The types of operators, comparisons and conditionals."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import reduce

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import types
from honeyhouse.hiveql.functions import numbers
from honeyhouse.hiveql.signatures import (
    Function,
    Mismatch,
    Typed,
    as_condition,
    cast,
    computed_type,
    constant,
    define,
    takes,
    unify,
)
from honeyhouse.hiveql.tree import Expr, Literal, Ref
from honeyhouse.hiveql.types import BOOLEAN, DATE, DURATION, INT, INTEGER_BITS, MONTHS, TIMESTAMP, VOID


def _shift(*, subtracts: bool) -> Function:
    """+ or -, of numbers, or of times and intervals."""

    def resolve(args: Sequence[Expr]) -> Typed:
        left, right = (arg.type for arg in args)
        if not any(each.is_temporal or each.is_interval for each in (left, right)):
            return numbers.ADD.resolve(args)
        if left == right and left.is_interval:
            return args, left
        if subtracts and left.is_temporal and right.is_temporal:
            return [cast(arg, TIMESTAMP) for arg in args], DURATION
        moment, span = args[::-1] if left.is_interval and not subtracts else args
        if not span.type.is_interval or not (moment.type.is_temporal or moment.type.is_text):
            raise Mismatch("numbers, or a time and an INTERVAL. To add days, use date_add")
        result = DATE if (moment.type, span.type) == (DATE, MONTHS) else TIMESTAMP
        return [cast(moment, result), span], result

    return Function("number, number -> number | timestamp, interval -> timestamp", resolve)


def as_column_type(column: Expr, value: Expr) -> Expr:
    """Beside a column, Hive reads a constant as the column's type if that loses nothing."""
    if not (isinstance(column, Ref) and isinstance(value, Literal) and isinstance(value.value, str)):
        return value
    to = column.type
    if to.name == "char" and len(value.value.rstrip(" ")) <= to.precision:
        return cast(value, to)
    try:
        number = Decimal(value.value) if value.value.isascii() and "_" not in value.value else None
    except InvalidOperation:
        return value
    if number is None or not number.is_finite():
        return value
    if to.is_integer and abs(number) < 2 ** (INTEGER_BITS[to.name] - 1) and number == int(number):
        return Literal(int(number), to)
    return cast(value, to) if to == types.FLOAT else value


def _compare(args: Sequence[Expr]) -> Typed:
    if len(args) == 2:
        args = [as_column_type(args[1], args[0]), as_column_type(args[0], args[1])]
    shared = reduce(types.comparable, (arg.type for arg in args))
    return [cast(arg, shared) for arg in args], BOOLEAN


def _extreme(args: Sequence[Expr]) -> Typed:
    takes("primitive, primitive, primitive* -> $1")(args)
    shared = reduce(types.comparable, (arg.type for arg in args))
    return [cast(arg, shared) for arg in args], shared


def _nullif(args: Sequence[Expr]) -> Typed:
    takes("any, any -> $1")(args)
    first = types.storable(args[0].type)
    return [cast(arg, first) for arg in args], first


def _case(args: Sequence[Expr]) -> Typed:
    """The arguments are condition, value, ..., and last the ELSE value."""
    values, result = unify([*args[1::2], args[-1]])
    pairs = zip(map(as_condition, args[:-1:2]), values, strict=False)
    return [*(part for pair in pairs for part in pair), values[-1]], result


def _index(args: Sequence[Expr]) -> Typed:
    container = args[0].type
    if container.name == "map":
        return [args[0], cast(args[1], container.items[0])], container.items[1]
    if container.name != "array" or not (args[1].type.is_integer or args[1].type == VOID):
        raise Mismatch("an array and an integer, or a map and a key")
    return [args[0], cast(args[1], INT)], container.items[0]


def _member(args: Sequence[Expr]) -> Typed:
    """A struct's field or, of an array of structs, the array of that field."""
    given = args[0].type
    name = constant(args[1])
    record = given.items[0] if given.name == "array" else given
    if record.name != "struct":
        raise SqlError(f'"{name}" cannot be a field of {given}, which is no struct')
    if name not in record.fields:
        raise SqlError(f'the struct has no field "{name}"', remedy=suggest(name, record.fields))
    found = record.items[record.fields.index(name)]
    return args, found if record is given else types.array(found)


def _bits(args: Sequence[Expr]) -> Typed:
    return unify(takes("integer, integer -> $1")(args)[0])


OPERATORS = define(
    {
        "+": _shift(subtracts=False),
        "-": _shift(subtracts=True),
        "*": numbers.MULTIPLY,
        "/": numbers.DIVIDE,
        "%": numbers.REMAINDER,
        "div": "bigint, bigint -> bigint",
        "& | ^": Function("integer, integer -> integer", _bits),
        "~": "integer -> $1",
        "= <> < <= > >= <=> in between": Function("T, T -> boolean", _compare),
        "and or not": Function("boolean* -> boolean", lambda args: (list(map(as_condition, args)), BOOLEAN)),
        "like rlike": "string, string -> boolean",
        "case": Function("boolean, T, ..., T -> T", _case),
        "index": Function("array, int -> item | map, key -> value", _index),
        "field": Function("struct, string! -> field", _member),
        # (count, unit). Only seconds may have a fraction.
        "interval": computed_type(
            "number, string! -> interval",
            lambda args: MONTHS if constant(args[1]) in ("YEAR", "MONTH") else DURATION,
        ),
    }
)

CONDITIONS = define(
    {
        "isnull isnotnull": "any -> boolean",
        "if": "boolean, T, T -> T",
        "coalesce": "T, T* -> T",
        "greatest least": Function("T, T, T* -> T", _extreme),
        "nullif": Function("any, any -> $1", _nullif),
        "assert_true": computed_type("boolean -> void", lambda _: VOID),
    }
)
