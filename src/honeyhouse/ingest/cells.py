"""The values of a workbook, a Parquet file or a database, as the text that a descriptor reads."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from honeyhouse.hiveql import plain


def text_of(value: Any) -> str:
    """A value that is not NULL. A length of time is in hours, however many: 26:00:05."""
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        sign = "-" if value.days < 0 else ""
        return f"{sign}{hours:02}{str(rest)[1:]}"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return plain.to_text(value)


def as_csv(cells: Iterable[str], separator: str = ",") -> str:
    """One CSV record."""
    return separator.join(
        '"' + cell.replace('"', '""') + '"' if separator in cell or '"' in cell or "\n" in cell else cell
        for cell in cells
    )
