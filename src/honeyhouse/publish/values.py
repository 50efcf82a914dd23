"""Arrow columns as the values that a destination's driver takes."""

from __future__ import annotations

import math
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.errors import PublishError
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.tables import Column
from honeyhouse.publish.destinations.protocol import Destination


def convert(column: Column, array: pa.Array, destination: Destination, warnings: set[str]) -> list[Any]:
    """A column's values, ready to insert. A value that had to be changed adds to `warnings`."""
    not_finite = f'NaN or infinity in column "{column.name}" is published as NULL'
    if column.type.is_float:
        finite = pc.is_finite(array)
        if not pc.all(finite, min_count=0).as_py():
            warnings.add(not_finite)
            array = pc.if_else(finite, array, None)
    try:
        values = plain.values(array)
    except (OverflowError, ValueError):
        raise PublishError(f'column "{column.name}" has a date outside the years 1 to 9999') from None
    if column.type.is_nested:
        if _has_non_finite(values):
            warnings.add(not_finite)
        values = [None if value is None else plain.to_json(value, finite=True) for value in values]
        array = pa.array(values, pa.string())
    if not destination.holds_nul and (column.type.is_text or column.type.is_nested):
        cleaned = [value and _without_nul(value, is_json=column.type.is_nested) for value in values]
        if cleaned != values:
            warnings.add(f'NUL in column "{column.name}" is published as U+FFFD')
        values = cleaned
    if column.type.is_text or column.type.is_nested or column.type.name == "binary":
        _check_length(column, array, destination.longest_value)
    return destination.adapt(column, values)


def _without_nul(text: str, *, is_json: bool) -> str:
    if not is_json:
        return text.replace("\0", "\ufffd")
    # An escaped backslash is matched too, so that the "u0000" after one is left alone.
    return re.sub(r"(\\\\)|\\u0000", lambda match: match[1] or "\ufffd", text)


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
