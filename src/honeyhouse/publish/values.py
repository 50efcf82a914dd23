"""Arrow columns as the values that a destination's driver takes."""

from __future__ import annotations

import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.errors import PublishError
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.tables import Column
from honeyhouse.publish.destinations.protocol import Destination


def convert(column: Column, array: pa.Array, destination: Destination, not_finite: set[str]) -> list[Any]:
    """A column's values, ready to insert. Its name joins `not_finite` if a NaN or infinity became NULL."""
    if column.type.is_float:
        finite = pc.is_finite(array)
        if not pc.all(finite, min_count=0).as_py():
            not_finite.add(column.name)
            array = pc.if_else(finite, array, None)
    try:
        values = plain.values(array)
    except (OverflowError, ValueError):
        raise PublishError(f'column "{column.name}" has a date outside the years 1 to 9999') from None
    if column.type.is_nested:
        if _has_non_finite(values):
            not_finite.add(column.name)
        values = [None if value is None else plain.to_json(value, finite=True) for value in values]
        array = pa.array(values, pa.string())
    if column.type.is_text or column.type.is_nested or column.type.name == "binary":
        _check_length(column, array, destination.longest_value)
    return destination.adapt(column, values)


def _check_length(column: Column, array: pa.Array, limit: int) -> None:
    # Binary values travel escaped, which can double their length.
    if column.type.name == "binary":
        limit //= 2
    if array.nbytes <= limit:
        return
    longest = pc.max(pc.binary_length(array)).as_py() or 0
    if longest > limit:
        raise PublishError(
            f'column "{column.name}" has a value of {longest:,} bytes, which the database does not accept',
            remedy="Shorten it, or raise the server's max_allowed_packet.",
        )


def _has_non_finite(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_non_finite, value.values()))
    if isinstance(value, list):
        return any(map(_has_non_finite, value))
    return isinstance(value, float) and not math.isfinite(value)
