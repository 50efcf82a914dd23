"""Delimited text: which separator a file has, whether it has a header, and what its columns hold."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from honeyhouse.descriptors import spellings
from honeyhouse.descriptors.records import Habits
from honeyhouse.errors import LoadError
from honeyhouse.infer.fields import guess_all, guess_record
from honeyhouse.infer.guesses import DetectedFormat, Guess
from honeyhouse.ingest import cells, quoted
from honeyhouse.ingest.layout import HEAD_LINES, is_header_like, plain_name

_SEPARATORS = ("\t", ",", ";", "|", "\x01", "||", "::")
_MOST = 0.9
_SHORTEST_STRETCH = 3
_COMMENT = re.compile(r"#\W|#[\w-]+: ")
_TOTAL = re.compile(r"\W*(grand )?(totals?|sum|summe|gesamt|totale|合计|总计)\W*", re.IGNORECASE)
_MAY_BE_RECORD = 'the first row is taken for a header. If it is a record, set "header" to false.'
# How Hive, Sqoop, MySQL and SQL Server write a NULL.
_NULL_MARKERS = ("\\N", "NULL", "null")


@dataclass(frozen=True)
class _Split:
    """A file's lines, split in one way. `rows` are those of the commonest width, which are a `share` of all.

    `sometimes` are the columns that only some of a file's headers have.
    """

    separator: str
    is_quoted: bool
    is_escaped: bool
    rows: list[list[str]]
    share: float
    sometimes: frozenset[str]


def delimited(lines: Sequence[str], *, is_sheet: bool = False) -> DetectedFormat | None:
    """The format of lines with as many fields each between a separator. A sheet's is a comma."""
    separators = [","] if is_sheet else _SEPARATORS
    options = [split for separator in separators for split in _splits(lines, separator)]
    if not options:
        return _one_column(lines)
    best = max(
        options,
        key=lambda each: (round(each.share, 1), each.separator not in ",;|", len(each.rows[0]), each.share),
    )
    rows = best.rows
    while len(rows) > 2 and _is_title(rows):
        del rows[0]
    has_header = _is_header(rows[0], rows[1:])
    if has_header:
        written = [cell.strip() for cell in rows[0]]
        records = [row for row in rows if row != rows[0]]
    else:
        written = [f"field_{at + 1}" for at in range(len(rows[0]))]
        records = rows
    keys: dict[str, object] = {
        "type": "csv" if best.is_quoted else "custom",
        "array_splitter": best.separator,
    }
    if best.is_escaped:
        keys["escape"] = "\\"
    if markers := _null_markers(records, best.separator):
        keys["null"] = markers if len(markers) > 1 else markers[0]
    total_doubt = None
    if has_header and len(records) > 2 and _TOTAL.fullmatch(next(filter(str.strip, records[-1]))):
        # Typed by the other rows, the columns will mostly reject it.
        del records[-1]
        total_doubt = (
            "the last row looks like a total. Unless it is a reject, take it out, or sums are doubled."
        )
    fields, habits = _fields(written, records, markers, best)
    if is_sheet and habits.decimal_mark == ",":
        keys["decimal_mark"] = ","
    sample = _joined(records[0], best) if records else None
    if not has_header:
        return DetectedFormat("Delimited text. Give its fields their names.", keys, fields, sample)
    return DetectedFormat(
        "Delimited text, with a header.",
        keys | {"header": True, "extra_fields": "warn"},
        fields,
        sample,
        header=_joined(rows[0], best),
        doubt=_header_doubt(written, fields, records) or total_doubt,
    )


def by_width(lines: Sequence[str], most: int) -> list[DetectedFormat]:
    """A format for each stretch of a log with no header, if it gains or loses fields along the way."""
    # A comma or a semicolon may be part of a message.
    for separator in ("\t", "\x01", "|"):
        widths = [line.count(separator) for line in lines]
        lengths = [len(list(same)) for _, same in itertools.groupby(widths)]
        if not (1 < len(lengths) <= most and min(lengths) >= _SHORTEST_STRETCH and min(widths) > 0):
            continue
        stretches: dict[int, list[str]] = {}
        for line, width in zip(lines, widths, strict=True):
            stretches.setdefault(width, []).append(line)
        found = [delimited(each) for each in stretches.values()]
        if all(each and not each.header and each.keys["array_splitter"] == separator for each in found):
            return list(filter(None, found))
    return []


def of_words(lines: Sequence[str]) -> DetectedFormat:
    """The format of a sheet that has one column of text."""
    keys = {"type": "csv", "header": True, "extra_fields": "warn"}
    name = lines[0].strip('" ')
    return DetectedFormat(
        "One column, with a header.", keys, guess_all({name: []}), None, doubt=_MAY_BE_RECORD
    )


def _splits(lines: Sequence[str], separator: str) -> Iterator[_Split]:
    """The ways of splitting at a separator that give most lines one width. Of equals, the first is best."""
    if not any(separator in line for line in lines[:HEAD_LINES]):
        return
    dialects = []
    if len(separator) == 1:
        dialects.append((True, False))
        if any("\\" in line for line in lines):
            # With \N a file is MySQL's, which doubles each backslash in a value.
            is_dump = any("\\N" in line for line in lines) and any("\\\\" in line for line in lines)
            dialects.insert(0 if is_dump and separator != "\x01" else 1, (True, True))
    if separator not in ",;":
        dialects.append((False, False))
    for is_quoted, is_escaped in dialects:
        cut = (
            _csv_rows(lines, separator, is_escaped)
            if is_quoted
            else (line.split(separator) for line in lines)
        )
        rows, sometimes = _under_one_header(_without_comments([r for r in cut if any(map(str.strip, r))]))
        for width, count in Counter(map(len, rows)).most_common(1):
            if width > len(separator) and count >= min(len(rows) * _MOST, max(len(rows) - 3, 2), len(rows)):
                usual = [row for row in rows if len(row) == width]
                yield _Split(separator, is_quoted, is_escaped, usual, count / len(rows), sometimes)


def _without_comments(rows: list[list[str]]) -> list[list[str]]:
    """The rows that are no comments. A header may be written as one, as in `# id,name`."""
    kept = [row for row in rows if not _COMMENT.match(row[0])]
    if not kept or (start := rows.index(kept[0])) == 0:
        return kept
    above = rows[start - 1]
    usual = [row for row in kept[:HEAD_LINES] if len(row) == len(above)]
    if len(above) == len(kept[0]) and _is_header(above, usual) and not _is_header(usual[0], usual[1:]):
        return [above, *kept]
    return kept


def _under_one_header(rows: list[list[str]]) -> tuple[list[list[str]], frozenset[str]]:
    """The rows of a file whose header changes, in the columns of all headers; and those that some lack."""
    if not rows or not _is_header(rows[0], []):
        return rows, frozenset()
    first = rows[0]
    headers = [row for row in rows if row[0] in first and is_header_like(row, first)]
    if all(each == first for each in headers):
        return rows, frozenset()
    names = list(dict.fromkeys(name for header in headers for name in header))
    header = first
    joined = [names]
    for row in rows:
        if row[0] in first and row in headers:
            header = row
        elif len(row) == len(header):
            values = dict(zip(header, row, strict=True))
            joined.append([values.get(name, "") for name in names])
    return joined, frozenset(name.strip() for name in names if not all(name in each for each in headers))


def _null_markers(records: Sequence[list[str]], separator: str) -> list[str]:
    values = {cell for row in records for cell in row}
    # Only Hive separates with \x01, and its NULL may first come after the sample.
    return [each for each in _NULL_MARKERS if each in values or (each == "\\N" and separator == "\x01")]


def _fields(
    written: list[str], records: list[list[str]], markers: list[str], split: _Split
) -> tuple[list[Guess], Habits]:
    columns = {
        name: ["" if row[at] in markers else row[at] for row in records]
        for at, name in enumerate(written)
        if name
    }
    heads = (column[: HEAD_LINES - 1] for column in columns.values())
    numbers = (cell for head in heads if spellings.are_numbers(head) for cell in head)
    habits = spellings.observe(numbers, (), split.separator)
    fields = guess_record(columns, habits)
    for name, each in zip(columns, fields, strict=False):
        if name in split.sometimes:
            each.entry["default"] = None
        if "null" in each.entry and markers:
            # A field's own markers take the place of the version's.
            own = each.entry["null"]
            each.entry["null"] = [*markers, *(own if isinstance(own, list) else [own])]
    return fields, habits


def _one_column(lines: Sequence[str]) -> DetectedFormat | None:
    name = lines[0].strip()
    [field] = guess_all({name: lines[1:]})
    if field.entry.get("type", "custom") == "custom" or not _is_name(name, lines[1:100]):
        return None
    keys = {"type": "csv", "header": True, "extra_fields": "warn"}
    return DetectedFormat("One column, with a header.", keys, [field], lines[1], header=lines[0])


def _header_doubt(written: list[str], fields: list[Guess], records: list[list[str]]) -> str | None:
    if twice := [
        name for name, count in Counter(filter(None, map(plain_name, written))).items() if count > 1
    ]:
        raise LoadError(f'the header has two columns named "{twice[0]}"', remedy="Rename one.")
    if unnamed := [at + 1 for at, name in enumerate(written) if not name and any(r[at] for r in records)]:
        return f"column {unnamed[0]} has no name in the header, and is left out."
    if not any("type" in each.entry for each in fields):
        return _MAY_BE_RECORD
    return None


def _is_title(rows: list[list[str]]) -> bool:
    """Whether the first row is a title or names groups of columns, padded with empty cells."""
    first, second = (sum(map(bool, row)) for row in rows[:2])
    is_sparse = first <= second / 2 or (first < second and not _is_header(rows[0], rows[1:]))
    return first == 1 < second or (is_sparse and _is_header(rows[1], rows[2:]))


def _csv_rows(lines: Sequence[str], separator: str, is_escaped: bool) -> Iterator[list[str]]:
    """A record that is damaged, or cut off by the sample's end, is one cell."""
    at = 0
    while at < len(lines):
        if '"' not in lines[at] and not is_escaped:
            row = lines[at].split(separator)
            length = 1
        else:
            rest = (lines[n] for n in range(at, min(at + HEAD_LINES, len(lines))))
            try:
                row, length = quoted.record_at(rest, separator, padded=False, escaped=is_escaped)
            except csv.Error:
                row = ["damaged"]
                length = 1
        yield row
        at += length


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a row is of names, none of which is a value further down its column."""
    names = [cell.strip() for cell in first if cell.strip()]
    columns = (
        (cell.strip(), [row[at] for row in rest[:100]]) for at, cell in enumerate(first) if cell.strip()
    )
    if len(set(names)) < 2:
        return False
    if not all(_is_name(name, column) for name, column in columns):
        return False
    return not any(row[at] == cell for row in rest if row != first for at, cell in enumerate(first) if cell)


def _is_name(cell: str, below: Sequence[str]) -> bool:
    if re.fullmatch(r"(19|20)\d\d", cell):
        return bool(below) and not any(re.fullmatch(r"\d{4}", each) for each in below)
    return bool(re.fullmatch(r"(?:[#%@$] ?|\d+ ?|_+)?[^\W\d_][^\n=@{}]{0,99}|#", cell)) and "://" not in cell


def _joined(row: list[str], split: _Split) -> str:
    if not split.is_quoted:
        return split.separator.join(row)
    if split.is_escaped:
        row = [cell if cell == "\\N" else cell.replace("\\", "\\\\") for cell in row]
    return cells.as_csv(row, split.separator)
