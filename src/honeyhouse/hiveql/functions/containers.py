"""The types of the functions on arrays, maps and structs, and of table functions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import types
from honeyhouse.hiveql.signatures import (
    Function,
    Mismatch,
    Typed,
    cast,
    computed_type,
    constant,
    define,
    takes,
    unify,
)
from honeyhouse.hiveql.tree import Expr, Literal
from honeyhouse.hiveql.types import BOOLEAN, INT, STRING, VOID, Type


def _stored(values: Sequence[Expr]) -> Typed:
    result = types.storable(types.common(value.type for value in values))
    return [cast(value, result) for value in values], result


def _array(args: Sequence[Expr]) -> Typed:
    items, item = _stored(args)
    return items, types.array(item)


def _map(args: Sequence[Expr]) -> Typed:
    if len(args) % 2 or any(key.type.is_nested for key in args[::2]):
        raise Mismatch("primitive keys and their values, in pairs")
    (keys, key) = _stored(args[::2])
    (values, value) = _stored(args[1::2])
    return [part for pair in zip(keys, values, strict=True) for part in pair], types.map_of(key, value)


def _named_struct(args: Sequence[Expr]) -> Typed:
    if not args or len(args) % 2:
        raise Mismatch("names and values in pairs")
    pairs = zip(args[::2], args[1::2], strict=True)
    return args, types.struct((constant(name).lower(), value.type) for name, value in pairs)


def _numbered(kinds: Sequence[Type], prefix: str, first: int) -> Type:
    return types.struct((f"{prefix}{n}", kind) for n, kind in enumerate(kinds, first))


def _with_item(result: Type | None) -> Function:
    """A function of an array and a value like its items. By default it gives such an array."""

    def resolve(args: Sequence[Expr]) -> Typed:
        takes("array, any -> $1")(args)
        item = types.common([args[0].type.items[0], args[1].type])
        return [cast(args[0], types.array(item)), cast(args[1], item)], result or types.array(item)

    return Function(f"array, item -> {result or 'array'}", resolve)


def _size(args: Sequence[Expr]) -> Typed:
    return takes("array -> int | map -> int")(
        [cast(a, types.array(STRING)) if a.type == VOID else a for a in args]
    )


def _sort_array_by(args: Sequence[Expr]) -> Typed:
    fitted, result = takes("array, string!, string!* -> $1")(args)
    names = [constant(arg).lower() for arg in fitted[1:]]
    fields = result.items[0].fields
    if len(names) > 1 and names[-1] in ("asc", "desc"):
        names.pop()
    for name in names:
        if name not in fields:
            raise SqlError(f'the array\'s items have no field "{name}"', remedy=suggest(name, fields))
    return fitted, result


def _exploded(args: Sequence[Expr]) -> Type:
    given = args[0].type
    return types.struct(
        zip(("col",) if given.name == "array" else ("key", "value"), given.items, strict=True)
    )


def _positioned(args: Sequence[Expr]) -> Type:
    return types.struct([("pos", INT), ("val", args[0].type.items[0])])


def _inlined(args: Sequence[Expr]) -> Type:
    if (row := args[0].type.items[0]).name != "struct":
        raise Mismatch("an array of structs")
    return row


def _stack(args: Sequence[Expr]) -> Typed:
    (count, *values), _ = takes("int!, any, any* -> $1")(args)
    if (rows := int(constant(count))) < 1:
        raise Mismatch("a number of rows above 0")
    width = math.ceil(len(values) / rows)
    kinds = [types.common(value.type for value in values[at::width]) for at in range(width)]
    values += [Literal(None, VOID)] * (rows * width - len(values))
    return [count, *(cast(v, kinds[at % width]) for at, v in enumerate(values))], _numbered(kinds, "col", 0)


COLLECTIONS = define(
    {
        "array": Function("T* -> array<T>", _array),
        "map": Function("key, value, ... -> map", _map),
        "struct": computed_type(
            "any, any* -> struct", lambda args: _numbered([a.type for a in args], "col", 1)
        ),
        "named_struct": Function("string!, any, ... -> struct", _named_struct),
        "size": Function("array -> int | map -> int", _size),
        "map_keys": computed_type("map -> array", lambda args: types.array(args[0].type.items[0])),
        "map_values": computed_type("map -> array", lambda args: types.array(args[0].type.items[1])),
        "array_contains": _with_item(BOOLEAN),
        "array_remove": _with_item(None),
        "sort_array array_distinct": "array -> $1",
        "sort_array_by": Function("array<struct>, string!* -> $1", _sort_array_by),
        "array_min array_max": computed_type("array -> item", lambda args: args[0].type.items[0]),
        "array_slice": "array, int, int -> $1",
        "array_join": "array, string, string? -> string",
        "array_union array_intersect array_except": Function(
            "array, array -> array", lambda args: unify(takes("array, array -> $1")(args)[0])
        ),
    }
)

TABLES = define(
    {
        "explode": computed_type("array -> (col) | map -> (key, value)", _exploded),
        "posexplode": computed_type("array -> (pos, val)", _positioned),
        "inline": computed_type("array -> (the fields of its structs)", _inlined),
        "stack": Function("int!, any* -> (col0, col1, ...)", _stack),
        "json_tuple parse_url_tuple": computed_type(
            "string, string, string* -> (c0, c1, ...)",
            lambda args: _numbered([STRING] * (len(args) - 1), "c", 0),
        ),
    },
    "table",
)
