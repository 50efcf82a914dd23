"""A panel's rows as a file for a spreadsheet."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import IO, Any

from honeyhouse.hiveql import plain
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.querying.workbook import Sheet
from honeyhouse.reports.queries import PanelColumn, Row, labels_of


def write_csv(labels: Sequence[str], rows: Iterable[Row], file: IO[bytes], *, marked: bool = True) -> None:
    """Unless it is `marked` with a byte order mark, Excel takes UTF-8 for the machine's own encoding."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig" if marked else "utf-8", newline="")
    plain.write_csv(labels, rows, text)
    text.detach()


def sheet_of(title: str, fields: Sequence[PanelColumn], rows: Iterable[Row]) -> Sheet:
    """A sheet in which days are dates, although their table has them as text."""
    days = [field.at for field in fields if field.kind == "day"]

    def with_dates() -> Iterator[list[Any]]:
        for row in rows:
            values = list(row)
            for at in days:
                with suppress(TypeError, ValueError):
                    values[at] = date.fromisoformat(values[at])
            yield values

    return Sheet(labels_of(fields), with_dates(), title)


def caveat_sheets(caveats: Sequence[Caveat]) -> list[Sheet]:
    """A sheet of what the reader must be told, if there is anything."""
    rows = [(each.label, each.message) for each in caveats]
    return [Sheet(("Caveat", "Why"), rows, "About these figures")] if rows else []
