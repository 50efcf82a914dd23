"""Rows as plain values, and as CSV and JSON text."""

from __future__ import annotations

import csv
import json
import math
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TextIO

from honeyhouse.errors import EngineError

if TYPE_CHECKING:
    import pyarrow as pa

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def values(column: pa.Array) -> list[Any]:
    """A column as Python values, with maps as dicts and floats as the digits that they print."""
    if column.type == "float32":
        column = column.cast("string").cast("float64")
    try:
        found: list[Any] = column.to_pylist(maps_as_pydicts="lossy" if column.type.num_fields else None)
    except OverflowError:
        raise EngineError(
            "a date is out of range: a result's years are from 1 to 9999", remedy="CAST it to STRING."
        ) from None
    return found


def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Any, ...]]:
    """Stream Arrow batches as tuples of Python values."""
    for batch in batches:
        yield from zip(*map(values, batch.columns), strict=True)


def write_csv(names: Sequence[str], rows: Iterable[Sequence[Any]], out: TextIO, separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def cell(value: Any) -> str:
        if isinstance(value, str):
            return f"'{value}" if value.lstrip(" \n").startswith(_FORMULA_STARTS) and value != "-" else value
        return "" if value is None else to_text(value)

    writer = csv.writer(_UnixLineEnds(out), delimiter=separator)
    writer.writerow(map(cell, names))
    writer.writerows(map(cell, row) for row in rows)


class _UnixLineEnds:
    """Ends rows with LF. Told to do that itself, `csv` would leave a value with a CR unquoted."""

    def __init__(self, out: TextIO) -> None:
        self._out = out

    def write(self, row: str) -> None:
        self._out.write(row.removesuffix("\r\n") + "\n")


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that is repeated gets its position after it."""
    return [f"{name}_{at + 1}" if name in names[:at] else name for at, name in enumerate(names)]


def write_json(names: Sequence[str], rows: Iterable[Sequence[Any]], out: TextIO) -> None:
    """One array of objects."""
    keys = distinct_names(names)
    before = "["
    for row in rows:
        out.write(f"{before}\n  {to_json(dict(zip(keys, row, strict=True)))}")
        before = ","
    out.write("[]\n" if before == "[" else "\n]\n")


def to_text(value: Any) -> str:
    """A value that is not NULL, as Hive prints it."""
    match value:
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return "NaN"
        case float() if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        case Decimal():
            return f"{value:f}"
        case datetime():
            return value.isoformat(" ").rstrip("0") if value.microsecond else value.isoformat(" ")
        case bytes():
            return b64encode(value).decode()
        case list() | dict():
            return to_json(value)
    return str(value)


def to_json(value: Any, *, finite: bool = False) -> str:
    """JSON with a decimal's every digit. NaN and infinity are strings, or if `finite`, null."""
    match value:
        case list():
            return f"[{', '.join(to_json(item, finite=finite) for item in value)}]"
        case dict():
            members = (
                f"{to_json(to_text(key))}: {to_json(item, finite=finite)}" for key, item in value.items()
            )
            return f"{{{', '.join(members)}}}"
        case Decimal():
            return to_text(value)
        case float() if not math.isfinite(value):
            return "null" if finite else f'"{to_text(value)}"'
        case date() | bytes():
            return f'"{to_text(value)}"'
    return json.dumps(value, ensure_ascii=False)


def for_reading(row: Iterable[Any]) -> list[Any]:
    """A row for a person, in which lists have no brackets, and nothing is left blank as NULL."""
    cells = [", ".join(each) if isinstance(each, list) else each for each in row]
    return ["" if each is None else each for each in cells]
