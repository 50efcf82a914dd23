"""Hive's types in Arrow, the form in which rows cross the engine protocol."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from honeyhouse.hiveql import types
from honeyhouse.hiveql.tables import Column
from honeyhouse.hiveql.types import Type

_SIMPLE = {
    "void": pa.string(),
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "varchar": pa.string(),
    "char": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
}


def to_arrow(type_: Type) -> pa.DataType:
    """The Arrow type that carries a Hive type's values. A bare NULL travels as a string."""
    items = [to_arrow(item) for item in type_.items]
    match type_.name:
        case "decimal":
            return pa.decimal128(type_.precision, type_.scale)
        case "array":
            return pa.list_(*items)
        case "map":
            return pa.map_(*items)
        case "struct":
            return pa.struct(list(zip(type_.fields, items, strict=True)))
    return _SIMPLE[type_.name]


def schema(columns: Iterable[Column]) -> pa.Schema:
    """The schema of the batches that an engine gives or takes for these columns."""
    return pa.schema([(column.name, to_arrow(column.type)) for column in columns])


def from_arrow(kind: pa.DataType) -> Type:
    """The widest Hive type that `to_arrow` gives this one for."""
    if pa.types.is_decimal(kind):
        return types.decimal(kind.precision, kind.scale)
    if pa.types.is_map(kind):
        return Type("map", items=(from_arrow(kind.key_type), from_arrow(kind.item_type)))
    if pa.types.is_list(kind):
        return Type("array", items=(from_arrow(kind.value_type),))
    if pa.types.is_struct(kind):
        return types.struct((field.name, from_arrow(field.type)) for field in kind)
    return types.STRING if kind == pa.string() else Type(next(n for n, own in _SIMPLE.items() if own == kind))
