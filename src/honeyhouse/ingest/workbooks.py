"""A sheet of an Excel or OpenDocument workbook, as CSV."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import IO, Any

import python_calamine as calamine

from honeyhouse.errors import LoadError, suggest
from honeyhouse.ingest import blanks, cells, lines
from honeyhouse.ingest.layout import HEAD_LINES
from honeyhouse.ingest.lines import Block

# A sheet is held in memory, with its empty cells.
MAX_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2 << 30
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_WORKSHEET = calamine.SheetTypeEnum.WorkSheet
_AS_CSV = "Save the sheet as CSV."
# The one cell of a row that was erased. A line end follows for each further line that the row had.
_ERASED = "honeyhouse:erased"


def blocks(
    stream: IO[bytes],
    sheet: str | None,
    has_table: Callable[[list[str]], bool],
    warn: Callable[[str], None],
    decimal_mark: str = ".",
) -> Iterator[Block]:
    """The rows of the sheet with that name or, with none, of the first whose first rows pass `has_table`."""
    try:
        if _check_archive(stream):
            warn("it has cells with errors, such as #DIV/0!, which are read as empty")
        with calamine.CalamineWorkbook.from_filelike(stream) as workbook:
            found = _named(workbook, sheet) if sheet else _likeliest(workbook, has_table, warn)
    except calamine.PasswordError:
        raise LoadError("the workbook has a password", remedy="Save it without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise LoadError(f"it cannot be read as an Excel workbook: {error}", remedy=_AS_CSV) from None
    if found and found.height:
        yield from lines.in_blocks(_rows(found, decimal_mark))


def _rows(sheet: calamine.CalamineSheet, decimal_mark: str = ".") -> Iterator[str]:
    for row in sheet.iter_rows():
        if row and isinstance(row[0], str) and row[0].startswith(_ERASED):
            yield blanks.FIRST + f"\n{blanks.LATER}" * row[0].count("\n")
        else:
            yield cells.as_csv(_text(value, decimal_mark) for value in row)


def blank(
    stream: IO[bytes],
    copy: IO[bytes],
    sheet: str | None,
    has_table: Callable[[list[str]], bool],
    numbers: Collection[int],
    is_unwanted: Callable[[str], bool],
) -> None:
    """Write a workbook's values anew, without the rows that start on some lines of the sheet that is read.

    The other sheets lose the rows whose text `is_unwanted`. Formulas and formats are not kept.
    """
    import xlsxwriter

    with (
        calamine.CalamineWorkbook.from_filelike(stream) as workbook,
        xlsxwriter.Workbook(copy, {"in_memory": True}) as written,
    ):
        read = _named(workbook, sheet) if sheet else _likeliest(workbook, has_table, lambda _: None)
        for about in workbook.sheets_metadata:
            new = written.add_worksheet(about.name[:31])
            if about.visible != calamine.SheetVisibleEnum.Visible:
                new.hide()
            old = workbook.get_sheet_by_name(about.name) if about.typ == _WORKSHEET else None
            if not (old and old.height):
                continue
            number = 1
            for at, (row, text) in enumerate(zip(old.iter_rows(), _rows(old), strict=True)):
                goes = number in numbers if read and read.name == old.name else is_unwanted(text)
                number += text.count("\n") + 1
                for column, value in enumerate([_ERASED + "\n" * text.count("\n")] if goes else row):
                    if isinstance(value, float):
                        new.write_number(at, column, value)
                    elif value != "":
                        new.write_string(at, column, _text(value, "."))


def _check_archive(stream: IO[bytes]) -> bool:
    """Refuse what is too large, or no workbook. Returns whether a cell has an error, which calamine hides."""
    has_errors = False
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
            if not any(name.startswith("xl/") or name == "content.xml" for name in names):
                raise LoadError("it is a zip archive", remedy="Unpack it, and load its files.")
            if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LoadError("the workbook is past the limit of 2 GiB, unpacked", remedy=_AS_CSV)
            for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, names):
                content = archive.read(name)
                _check_extent(content[:4096])
                has_errors = has_errors or b' t="e"' in content
    stream.seek(0)
    return has_errors


def _check_extent(start: bytes) -> None:
    if last := _LAST_CELL.search(start):
        columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last[1])))
        if columns * int(last[2]) > MAX_CELLS:
            raise LoadError(
                f"a sheet reaches to {(last[1] + last[2]).decode()}, past the limit of {MAX_CELLS:,} cells",
                remedy="Delete its unused rows and columns, or save it as CSV.",
            )


def _named(workbook: calamine.CalamineWorkbook, wanted: str) -> calamine.CalamineSheet:
    names = workbook.sheet_names
    matching = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not matching and wanted.isdecimal() and 0 < int(wanted) <= len(names):
        matching = [names[int(wanted) - 1]]
    if not matching:
        remedy = suggest(wanted, names) or f"It has {', '.join(names)}."
        raise LoadError(f'the workbook has no sheet "{wanted}"', remedy=remedy)
    return workbook.get_sheet_by_name(matching[0])


def _likeliest(
    workbook: calamine.CalamineWorkbook, has_table: Callable[[list[str]], bool], warn: Callable[[str], None]
) -> calamine.CalamineSheet | None:
    """The first visible sheet that has the table. If none has, the first that is not empty."""
    shown = (
        workbook.get_sheet_by_name(each.name)
        for each in workbook.sheets_metadata
        if each.visible == calamine.SheetVisibleEnum.Visible and each.typ == _WORKSHEET
    )
    filled = [each for each in shown if each.height]
    if not filled:
        return None
    first, *others = [each for each in filled if has_table(list(islice(_rows(each), HEAD_LINES)))] or filled
    if others:
        names = ", ".join(each.name for each in others)
        warn(f'only the sheet "{first.name}" is read, and not {names}. Choose one with "sheet"')
    return first


def _text(value: Any, decimal_mark: str) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value).replace(".", decimal_mark)
    return cells.text_of(value)
