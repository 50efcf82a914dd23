"""Arrow columns as the values that the database's driver takes."""

from __future__ import annotations

import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.errors import PublishError
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.tables import Column
from honeyhouse.publish.dialects import Dialect


def convert(column: Column, array: pa.Array, dialect: Dialect, not_finite: set[str]) -> list[Any]:
    """A column's values. Its name is added to `not_finite` if a NaN or infinity became NULL."""
    kind = column.type
    if kind.is_float and not pc.all(finite := pc.is_finite(array), min_count=0).as_py():
        not_finite.add(column.name)
        array = pc.if_else(finite, array, None)
    try:
        values = plain.values(array)
    except (OverflowError, ValueError):
        raise PublishError(f'column "{column.name}" has a date outside the years 1 to 9999') from None
    if kind.is_nested:
        if _has_non_finite(values):
            not_finite.add(column.name)
        values = [None if value is None else plain.to_json(value, finite=True) for value in values]
        array = pa.array(values, pa.string())
    elif dialect.is_sqlite and kind.is_temporal:
        values = [None if value is None else str(value) for value in values]
    elif dialect.is_sqlite and kind.name == "decimal":
        values = [None if value is None else f"{value:f}" for value in values]
    if array.nbytes > dialect.longest_value / 2 and (kind.is_text or kind.is_nested or kind.name == "binary"):
        longest = pc.max(pc.binary_length(array)).as_py() or 0
        if longest * (2 if kind.name == "binary" else 1) > dialect.longest_value:
            raise PublishError(
                f'column "{column.name}" has a value of {longest:,} bytes,'
                " which the database does not accept",
                remedy="Shorten it, or raise the server's max_allowed_packet.",
            )
    return values


def _has_non_finite(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(_has_non_finite, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not math.isfinite(value)
