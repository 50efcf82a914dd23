"""The functions and operators that HiveQL may use, with their Hive types.

A function that is not here is refused by name. Each engine has its own table of how to
render these.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import reduce

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.signatures import (
    Function,
    Mismatch,
    Resolver,
    Typed,
    as_condition,
    as_number,
    cast,
    takes,
    unify,
)
from honeyhouse.hiveql.tree import Call, Expr, Literal
from honeyhouse.hiveql.types import BIGINT, BOOLEAN, DOUBLE, INT, STRING, Type


def _exact_type(value: Expr) -> Type:
    # Beside a decimal, an integer constant has only as many digits as are written.
    if isinstance(value, Literal) and value.type.is_integer and value.value is not None:
        return types.decimal(len(Decimal(value.value).as_tuple().digits), 0)
    return types.as_decimal(value.type)


def _arithmetic(
    digits: Callable[[int, int, int, int], tuple[int, int]], *, divides: bool = False
) -> Resolver:
    """`digits` gives a decimal result's precision and scale from those of the operands."""

    def resolve(args: Sequence[Expr]) -> Typed:
        operands = [as_number(arg) for arg in args]
        kinds = [operand.type for operand in operands]
        if any(kind.name == "decimal" for kind in kinds) and not any(kind.is_float for kind in kinds):
            a, b = map(_exact_type, operands)
            result = types.decimal(*digits(a.precision, a.scale, b.precision, b.scale))
            return [cast(operands[0], a), cast(operands[1], b)], result
        return ([cast(operand, DOUBLE) for operand in operands], DOUBLE) if divides else unify(operands)

    return resolve


_ADD = _arithmetic(lambda p, s, q, t: (max(p - s, q - t) + max(s, t) + 1, max(s, t)))
_MULTIPLY = _arithmetic(lambda p, s, q, t: (p + q + 1, s + t))
_DIVIDE = _arithmetic(lambda p, s, q, t: (p - s + t + max(6, s + q + 1), max(6, s + q + 1)), divides=True)
_REMAINDER = _arithmetic(lambda p, s, q, t: (min(p - s, q - t) + max(s, t), max(s, t)))


def _compare(args: Sequence[Expr]) -> Typed:
    shared = reduce(types.comparable, (arg.type for arg in args))
    return [cast(arg, shared) for arg in args], BOOLEAN


def _logic(args: Sequence[Expr]) -> Typed:
    return [as_condition(arg) for arg in args], BOOLEAN


def _case(args: Sequence[Expr]) -> Typed:
    """The arguments are condition, value, ..., and last the ELSE value."""
    values, result = unify([*args[1::2], args[-1]])
    pairs = zip(map(as_condition, args[:-1:2]), values, strict=False)
    return [*(part for pair in pairs for part in pair), values[-1]], result


def _index(args: Sequence[Expr]) -> Typed:
    container = args[0].type
    if container.name == "map":
        return [args[0], cast(args[1], container.items[0])], container.items[1]
    if container.name != "array" or not (args[1].type.is_integer or args[1].type == types.VOID):
        raise Mismatch("an array and an integer, or a map and a key")
    return [args[0], cast(args[1], INT)], container.items[0]


def _field(args: Sequence[Expr]) -> Typed:
    record, name = args[0].type, _constant(args[1])
    if record.name != "struct":
        raise SqlError(f'"{name}" cannot be a field of {record}, which is no struct')
    if name not in record.fields:
        raise SqlError(f'the struct has no field "{name}"', remedy=suggest(name, record.fields))
    return args, record.items[record.fields.index(name)]


def _constant(value: Expr) -> str:
    if not isinstance(value, Literal) or value.value is None:
        raise Mismatch("a constant there")
    return str(value.value)


def _then(resolver: Resolver, result: Callable[[Sequence[Expr]], Type]) -> Resolver:
    """A resolver whose result type is worked out from the arguments, once they are cast."""

    def resolve(args: Sequence[Expr]) -> Typed:
        fitted, _ = resolver(args)
        return fitted, result(fitted)

    return resolve


def _sum_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    if given.name == "decimal":
        return types.decimal(min(given.precision + 10, types.MAX_PRECISION), given.scale)
    return BIGINT if given.is_integer else DOUBLE


def _average_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    if given.name != "decimal":
        return DOUBLE
    whole = given.precision - given.scale
    scale = min(given.scale + 4, types.MAX_PRECISION - whole)
    return types.decimal(whole + scale, scale)


def _round_type(args: Sequence[Expr]) -> Type:
    given, places = args[0].type, int(_constant(args[1])) if args[1:] else 0
    if given.name != "decimal":
        return given
    scale = max(0, min(places, given.scale))
    return types.decimal(min(given.precision - given.scale + scale + 1, types.MAX_PRECISION), scale)


def _whole_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    return types.decimal(given.precision - given.scale + 1, 0) if given.name == "decimal" else BIGINT


def _map(args: Sequence[Expr]) -> Typed:
    if len(args) % 2:
        raise Mismatch("keys and values in pairs")
    (keys, key), (values, value) = unify(args[::2]), unify(args[1::2])
    pairs = zip(keys, values, strict=True)
    return [part for pair in pairs for part in pair], types.storable(types.map_of(key, value))


def _named_struct(args: Sequence[Expr]) -> Typed:
    if not args or len(args) % 2:
        raise Mismatch("names and values in pairs")
    pairs = zip(args[::2], args[1::2], strict=True)
    return args, types.struct((_constant(name).lower(), value.type) for name, value in pairs)


def _offset(args: Sequence[Expr]) -> Typed:
    fitted, result = takes("any, int!?, any? -> $1")(args)
    return [*fitted[:2], *(cast(default, result) for default in fitted[2:])], result


def _explode_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    return types.struct(
        zip(("col",) if given.name == "array" else ("key", "value"), given.items, strict=True)
    )


def _groups_type(args: Sequence[Expr]) -> Type:
    return types.struct((f"g{n + 1}", STRING) for n in range(int(_constant(args[2]))))


def _array_type(args: Sequence[Expr]) -> Type:
    return types.array(types.storable(args[0].type) if args else STRING)


def _table(kind: str, entries: dict[str, Resolver | str]) -> dict[str, Function]:
    """Keys are names with spaces between; a text value is forms for `takes`, with `|` between."""
    return {
        name: Function(takes(*entry.split(" | ")) if isinstance(entry, str) else entry, kind)
        for names, entry in entries.items()
        for name in names.split()
    }


OPERATORS = _table(
    "scalar",
    {
        "+ -": _ADD,
        "*": _MULTIPLY,
        "/": _DIVIDE,
        "%": _REMAINDER,
        "div": "bigint, bigint -> bigint",
        "negative": "number -> $1",
        "= <> < <= > >= <=> in between": _compare,
        "and or not": _logic,
        "like rlike": "string, string -> boolean",
        "case": _case,
        "index": _index,
        "field": _field,
    },
)

FUNCTIONS = {
    **_table(
        "scalar",
        {
            "isnull isnotnull": "any -> boolean",
            "if": "boolean, T, T -> T",
            "coalesce greatest least": "T, T* -> T",
            "nullif": "T, T -> T",
            "abs": "number -> $1",
            "round": _then(takes("number, int!? -> $1"), _round_type),
            "floor ceil": _then(takes("number -> $1"), _whole_type),
            "ln log10 log2 exp sqrt": "double -> double",
            "power": "double, double -> double",
            "length": "string -> int",
            "lower upper trim ltrim rtrim md5": "string -> string",
            "concat": "string, string* -> string",
            "concat_ws": "string, array<string> -> string | string, string, string* -> string",
            "substr": "string, int, int? -> string",
            "instr": "string, string -> int",
            "repeat": "string, int -> string",
            "lpad rpad": "string, int, string -> string",
            "replace": "string, string, string -> string",
            "split": "string, string! -> array<string>",
            "regexp_extract": "string, string!, int!? -> string",
            "regexp_replace": "string, string!, string! -> string",
            "parse_url": "string, string!, string!? -> string",
            "to_date last_day": "date -> date",
            "year quarter month day dayofweek weekofyear": "date -> int",
            "hour minute second": "timestamp -> int",
            "date_add date_sub": "date, int -> date",
            "datediff": "date, date -> int",
            "add_months": "date, int -> string",
            "trunc": "date, string! -> string",
            "date_format": "timestamp, string! -> string",
            "unix_timestamp": "timestamp -> bigint | string, string! -> bigint",
            "from_unixtime": "bigint, string!? -> string",
            "from_utc_timestamp to_utc_timestamp": "timestamp, string! -> timestamp",
            "size": "array -> int | map -> int",
            "array": _then(takes("T* -> T"), _array_type),
            "map": _map,
            "named_struct": _named_struct,
            "sort_array": "array -> $1",
        },
    ),
    **_table(
        "aggregate",
        {
            "count": "any* -> bigint",
            "sum": _then(takes("number -> $1"), _sum_type),
            "avg": _then(takes("number -> $1"), _average_type),
            "min max": "any -> $1",
            "collect_list collect_set": _then(takes("any -> $1"), _array_type),
            "percentile": "bigint, double! -> double",
        },
    ),
    **_table(
        "window",
        {
            "row_number rank dense_rank": "-> int",
            "percent_rank cume_dist": "-> double",
            "ntile": "int! -> int",
            "lag lead": _offset,
            "first_value last_value": "any, boolean!? -> $1",
        },
    ),
    **_table("table", {"explode": _then(takes("array -> $1", "map -> $1"), _explode_type)}),
}

ALIASES = {
    "ceiling": "ceil",
    "dayofmonth": "day",
    "lcase": "lower",
    "nvl": "coalesce",
    "pow": "power",
    "substring": "substr",
    "ucase": "upper",
}

# What compiled descriptors need and HiveQL has no one way to say. Tasks cannot call these.
INTRINSICS = _table(
    "scalar",
    {
        # (text, pattern, count): the pattern's first groups as g1, g2, ...; '' where none matched.
        "_groups": _then(takes("string, string!, int! -> $1"), _groups_type),
        # Percent escapes as UTF-8, and + as a space. Text that does not decode stays as it is.
        "_url_decode": "string -> string",
        # (text, Java pattern): the time as written or, if the pattern has an offset, in UTC.
        "_parse_time": "string, string! -> timestamp",
        # Microseconds since 1970, as a time in UTC.
        "_from_micros": "bigint -> timestamp",
        # (text, path, ...): the value at each path, as get_json_object gives it, but exact keys
        # in double quotes. NULL unless the text is a JSON object.
        "_json_values": "string, string!* -> array<string>",
        # (text, type): JSON as a nested type, or NULL if any part of it does not fit.
        "_from_json": _then(
            takes("string, string! -> $1"), lambda args: syntax.parse_type(_constant(args[1]))
        ),
        # (array<string>, type): each item cast, or NULL if one that is not empty or "-" does not fit.
        "_cast_items": _then(
            takes("array, string! -> $1"), lambda args: syntax.parse_type(_constant(args[1]))
        ),
    },
)

_EVERYTHING = OPERATORS | FUNCTIONS | INTRINSICS


def kind_of(node: object) -> str | None:
    """The kind of function that a node calls, if it calls one."""
    function = _EVERYTHING.get(node.name) if isinstance(node, Call) else None
    return function.kind if function else None


def call(name: str, *args: Expr, distinct: bool = False, line: int | None = None) -> Call:
    """A typed call, with its arguments cast as Hive would."""
    try:
        fitted, result = _EVERYTHING[name].resolve(args)
    except Mismatch as mismatch:
        given = ", ".join(str(arg.type) for arg in args)
        wanted = str(mismatch).replace("!", " constant")
        raise SqlError(f'"{name}" cannot take ({given})', remedy=f"It takes {wanted}.") from None
    return Call(name, tuple(fitted), result, distinct, line)
