"""Telling a sample's format, and the fields that it has."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from honeyhouse.descriptors import spellings
from honeyhouse.descriptors.formats import FORMATS
from honeyhouse.descriptors.formats.delimited import W3C_FIELDS
from honeyhouse.descriptors.records import Habits
from honeyhouse.errors import LoadError
from honeyhouse.infer import spaced, syslog
from honeyhouse.infer.fields import DetectedFormat, Guess, Names, guess
from honeyhouse.ingest.layout import HEAD_LINES, plain_name

_SEPARATORS = ("\t", ",", ";", "|", "\x01", "||", "::")
_MOST = 0.9
_COMMENT = re.compile(r"#\W|#[\w-]+: ")


def recognise(lines: Sequence[str]) -> DetectedFormat:
    """The format of a file's lines: one that knows them for its own, or else the best guess."""
    for name, each in FORMATS.items():
        if found := each.recognise(lines):
            names = Names()
            fields = [_named(key, values, names) for key, values in found.values.items()]
            return DetectedFormat(found.about, {"type": name}, fields, found.sample)
    return (
        _w3c(lines)
        or syslog.recognise(lines)
        # These have commas in their agents and their times, and would pass for CSV.
        or spaced.tokens(lines, needs_request=True)
        or spaced.stamped(lines, needs_level=True)
        or _delimited(lines)
        or spaced.stamped(lines, needs_level=False)
        or spaced.tokens(lines, needs_request=False)
        or DetectedFormat("Plain text: no fields were found.", {"type": "text"}, [], lines[0])
    )


def _named(written: str, values: Sequence[Any], names: Names, habits: Habits | None = None) -> Guess:
    found = guess(names.of(written), values, names, habits)
    if found.entry["name"] != written:
        found.entry = {"name": found.entry["name"], "from": written} | found.entry
    return found


def _w3c(lines: Sequence[str]) -> DetectedFormat | None:
    """The fields are those of all of its headers."""
    header = ""
    sample = ""
    separator = ""
    rows: list[dict[str, str]] = []
    for line in lines:
        if line.startswith(W3C_FIELDS):
            header = line
        elif header and not line.startswith("#"):
            sample = sample or f"{header}\n{line}"
            separator = separator or ("\t" if "\t" in line else " ")
            written = header.removeprefix(W3C_FIELDS).split()
            cells = line.rstrip(" ").split(separator)
            rows += [dict(zip(written, cells, strict=True))] if len(cells) == len(written) else []
    if not rows:
        return None
    names = Names()
    counts = Counter(name for row in rows for name in row)
    has_clock = counts["date"] == counts["time"] == len(rows)
    fields = []
    for name, count in counts.items():
        is_clock = has_clock and name in ("date", "time")
        fields.append(_named(name, [] if is_clock else [row.get(name) for row in rows], names))
        fields[-1].entry |= {"default": None} if count < len(rows) else {}
    if has_clock:
        fields.append(guess(names.of("ts"), [f"{row['date']} {row['time']}" for row in rows], names))
        fields[-1].entry |= {"type": "time", "expr": "concat(`date`, ' ', `time`)", "zone": "UTC"}
    keys = {"type": "custom", "array_splitter": separator, "header": True}
    return DetectedFormat("A W3C extended log. Its times are in UTC.", keys, fields, sample)


def _delimited(lines: Sequence[str]) -> DetectedFormat | None:
    options = []
    for separator in _SEPARATORS:
        for quoted in (True, False):
            if (quoted and len(separator) > 1) or (not quoted and separator in ",;"):
                continue
            cut = _csv_rows(lines, separator) if quoted else (line.split(separator) for line in lines)
            rows = [row for row in cut if any(map(str.strip, row)) and not _COMMENT.match(row[0])]
            width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
            if width > len(separator) and count >= min(len(rows) * _MOST, max(len(rows) - 3, 2), len(rows)):
                options.append(
                    (count / len(rows), width, separator, quoted, [r for r in rows if len(r) == width])
                )
    if not options:
        return _one_column(lines)
    _, width, separator, quoted, rows = max(
        options, key=lambda option: (round(option[0], 1), option[2] not in ",;|", option[1], option[0])
    )
    while len(rows) > 2 and _is_title(rows):
        del rows[0]
    has_header = _is_header(rows[0], rows[1:])
    written = [cell.strip() for cell in rows[0]] if has_header else [f"field_{at + 1}" for at in range(width)]
    names = Names()
    records = rows[has_header:]
    head = [
        column for column in zip(*records[: HEAD_LINES - 1], strict=True) if spellings.are_numbers(column)
    ]
    habits = spellings.observe((cell for column in head for cell in column), (), separator)
    fields = [
        _named(name, [row[at] for row in records], names, habits) for at, name in enumerate(written) if name
    ]
    sample = "\n".join(_joined(row, separator, quoted) for row in rows[: 1 + has_header])
    keys = {"type": "csv" if quoted else "custom", "array_splitter": separator} | (
        {"header": True} if has_header else {}
    )
    return DetectedFormat(
        "Delimited text" + (", with a header." if has_header else ". Give its fields their names."),
        keys,
        fields,
        sample,
        doubt=_header_doubt(written, fields, records) if has_header else None,
    )


def _one_column(lines: Sequence[str]) -> DetectedFormat | None:
    field = _named(name := lines[0].strip(), lines[1:], Names())
    if field.entry.get("type", "custom") == "custom" or not _is_name(name, lines[1:100]):
        return None
    return DetectedFormat(
        "One column, with a header.", {"type": "csv", "header": True}, [field], "\n".join(lines[:2])
    )


def _header_doubt(written: list[str], fields: list[Guess], records: list[list[str]]) -> str | None:
    if twice := [
        name for name, count in Counter(filter(None, map(plain_name, written))).items() if count > 1
    ]:
        raise LoadError(f'the header has two columns named "{twice[0]}"', remedy="Rename one.")
    if unnamed := [at + 1 for at, name in enumerate(written) if not name and any(r[at] for r in records)]:
        return f"column {unnamed[0]} has no name in the header, and is left out."
    if not any("type" in each.entry for each in fields):
        return 'the first row is taken for a header. If it is a record, set "header" to false.'
    return None


def _is_title(rows: list[list[str]]) -> bool:
    """Whether the first row is a title or names groups of columns, padded with empty cells."""
    first, second = (sum(map(bool, row)) for row in rows[:2])
    return first == 1 < second or (first <= second / 2 and _is_header(rows[1], rows[2:]))


def _csv_rows(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    """A record that is damaged, or cut off by the sample's end, is one cell."""
    rows = csv.reader((line + "\n" for line in lines), delimiter=separator, strict=True)
    while rows.line_num < len(lines):
        try:
            yield next(rows)
        except csv.Error:
            yield ["damaged"]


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


def _joined(row: list[str], separator: str, quoted: bool) -> str:
    def cell(text: str) -> str:
        return (
            '"' + text.replace('"', '""') + '"' if quoted and re.search(f'["\n{separator}]', text) else text
        )

    return separator.join(map(cell, row))
