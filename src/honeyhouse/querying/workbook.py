"""Writing rows as an Excel workbook, with numbers as numbers, dates as dates, and text as text."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, NamedTuple

import xlsxwriter

from honeyhouse.errors import UsageError
from honeyhouse.hiveql import plain

# Excel's own limits.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_LONGEST_TITLE = 31
_EXACT_DIGITS = 15
# Excel has no earlier dates, and counts a 29 February in 1900.
_FIRST_DAY = date(1900, 3, 1)
_REMEDY = "Use .csv or .parquet."


class Sheet(NamedTuple):
    """Some rows, under the `names` of their columns. With no `title`, it is numbered."""

    names: Sequence[str]
    rows: Iterable[Sequence[Any]]
    title: str = ""


def write_workbook(names: Sequence[str], rows: Iterable[Sequence[Any]], path: Path) -> None:
    """One sheet, with the names as its first row."""
    with path.open("wb") as file:
        write_sheets([Sheet(names, rows)], file)


def write_sheets(sheets: Iterable[Sheet], file: IO[bytes]) -> None:
    """Each row is written as it comes, so memory stays flat."""
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        titles: set[str] = set()
        for each in sheets:
            _write_sheet(book, book.add_worksheet(_title(each.title, titles)), each.names, each.rows)


def _title(wanted: str, taken: set[str]) -> str:
    """A title that Excel allows, and that no other sheet has in any letter case."""
    allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", wanted)[:_LONGEST_TITLE].strip()
    title = allowed or f"Sheet{len(taken) + 1}"
    number = 1
    while title.lower() in taken or title.lower() == "history":
        number += 1
        title = f"{allowed[: _LONGEST_TITLE - 4]} {number}"
    taken.add(title.lower())
    return title


def _write_sheet(book: Any, sheet: Any, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if len(names) > MAX_COLUMNS:
        raise UsageError(f"a sheet holds at most {MAX_COLUMNS:,} columns", remedy=_REMEDY)
    day = book.add_format({"num_format": "yyyy-mm-dd"})
    moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    bold = book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(names):
        # A date in a column that is too narrow shows as ####.
        sheet.set_column(column, column, min(max(len(name) + 2, 20), 60))
        sheet.write_string(0, column, name, bold)
    for number, row in enumerate(rows, 1):
        if number >= MAX_ROWS:
            raise UsageError(f"a sheet holds at most {MAX_ROWS - 1:,} rows", remedy=_REMEDY)
        for column, value in enumerate(row):
            if isinstance(value, bool):
                sheet.write_boolean(number, column, value)
            elif _is_exact_number(value):
                sheet.write_number(number, column, float(value))
            elif isinstance(value, date) and value.toordinal() >= _FIRST_DAY.toordinal():
                sheet.write_datetime(number, column, value, moment if isinstance(value, datetime) else day)
            elif value is not None:
                # Unlike `write`, this never takes text for a formula or a link.
                sheet.write_string(number, column, _text(value, names[column]))


def _is_exact_number(value: Any) -> bool:
    """Whether Excel keeps all its digits. A longer one, such as an id, is written as text."""
    if isinstance(value, float):
        return math.isfinite(value)
    if not isinstance(value, int | Decimal):
        return False
    return (
        len(plain.to_text(value).replace(".", "").strip("-0")) <= _EXACT_DIGITS
        and abs(value) < 10**_EXACT_DIGITS
    )


def _text(value: Any, column: str) -> str:
    text = plain.to_text(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise UsageError(
            f"a value of {column} is longer than a cell's {MAX_CELL_CHARACTERS:,} characters", remedy=_REMEDY
        )
    return text
