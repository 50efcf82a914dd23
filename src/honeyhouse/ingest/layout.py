"""How a delimited file is laid out: its separator, its header, and any title above that."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from honeyhouse.descriptors import spellings
from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.formats.delimited import W3C_FIELDS
from honeyhouse.descriptors.model import Descriptor, Version
from honeyhouse.descriptors.records import Fit, Habits, Layout, in_order
from honeyhouse.hiveql import quoting
from honeyhouse.ingest import quoted

HEAD_LINES = 100


@dataclass(frozen=True)
class Arrangement:
    """`header` is the header line's text, and `titles` are the numbers of the lines above it.

    `names` are the header's.
    """

    layout: Layout = ()
    header: str | None = None
    titles: frozenset[int] = frozenset()
    csv_separator: str | None = None
    names: tuple[str, ...] = ()

    @cached_property
    def fits(self) -> list[Fit]:
        """The fits of the versions that the file may have."""
        return [fit for _, fit in self.layout if isinstance(fit, Fit)]

    @cached_property
    def is_escaped(self) -> bool:
        """Whether backslashes escape."""
        return bool(self.csv_separator) and any(fit.escaped for fit in self.fits)

    @cached_property
    def is_lined_up(self) -> bool:
        """Whether any run of spaces is one separator, as a W3C log may have it."""
        return self.csv_separator == " " and any(fit.padded for fit in self.fits)

    @cached_property
    def header_start(self) -> str | None:
        """A pattern for the lines that begin with one of the header's names, as another header would."""
        if len(self.names) < 2 or not self.fits:
            return None
        names = "|".join(map(quoting.regex, self.names))
        return f'(?i)^"?(?:{names})"? *{quoting.regex(self.fits[0].separator)}'

    def is_other_header(self, line: str) -> bool:
        """Whether a line is a header too, with its columns in another order, or with more or fewer."""
        if line == self.header or not (self.header_start and re.match(self.header_start, line)):
            return False
        return is_header_like(line.split(self.fits[0].separator), self.names)

    def needs_splitting(self, line: str) -> bool:
        """Whether the reader must split a line, since cutting it at each separator could be wrong."""
        if not self.csv_separator:
            return False
        return '"' in line or self.is_lined_up or (self.is_escaped and "\\" in line)


def arrange(descriptor: Descriptor, head: Sequence[str], start: int = 0) -> Arrangement:
    """The arrangement of a file that begins with the lines `head`, less the first `start`."""
    found = _columns(descriptor, head, start)
    if all(each.format.resaved_as for each in descriptor.sources.values()):
        # A log that has been through a spreadsheet comes back as CSV.
        lines = [line for line in head[start:] if line.strip() and not line.startswith("#")]
        fitting = _fitting(found, descriptor, lines)
        if not fitting or _has_w3c_quotes(found, lines):
            saved = descriptor.model_copy(
                update={"sources": {n: _resaved(descriptor, v) for n, v in descriptor.sources.items()}}
            )
            other = _columns(saved, head, start)
            if _fitting(other, saved, lines) >= max(len(lines) // 2 + 1, fitting):
                found = other
                descriptor = saved
    layout = tuple(
        (
            name,
            _with_habits(descriptor.sources[name], _with_dialect(fit, head), head[start:])
            if isinstance(fit, Fit)
            else fit,
        )
        for name, fit in found.layout
    )
    return replace(found, layout=layout)


def of_sheet(descriptor: Descriptor, head: Sequence[str], start: int = 0) -> Arrangement:
    """The arrangement of a workbook's sheet, whose first rows are the CSV lines `head`."""
    found = arrange(_as_table(descriptor), head, start)
    return replace(found, layout=_typed(found.layout))


def sheet_mark(descriptor: Descriptor) -> str:
    """The decimal mark to write a sheet's numbers with, so that they agree with those typed as text."""
    return "," if any(version.decimal_mark == "," for version in descriptor.sources.values()) else "."


def of_columns(descriptor: Descriptor, names: list[str]) -> Layout:
    """The layout of a Parquet file whose columns have these names."""
    table = _as_table(descriptor, header=True)
    layout = _under_header(table, names, ",")
    return _typed(
        tuple((name, replace(fit, habits=Habits()) if isinstance(fit, Fit) else fit) for name, fit in layout)
    )


def is_header_like(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row and a header share most of their names. One name alone could be a value."""
    names = set(map(plain_name, header)) - {""}
    own = set(map(plain_name, cells)) - {""}
    return len(names & own) > max(min(len(names), len(own)) / 2, 1)


def _with_dialect(fit: Fit, head: Sequence[str]) -> Fit:
    """The fit of a CSV file, whose first lines may show that backslashes escape, or that spaces line up."""

    def whole_lines(candidate: Fit, lines: Sequence[str]) -> set[str]:
        found = set()
        for line in lines:
            with suppress(csv.Error):
                cells, _ = quoted.record_at(
                    [line], fit.separator, padded=candidate.padded, escaped=candidate.escaped
                )
                if len(cells) == fit.width:
                    found.add(line)
        return found

    if not fit.quoted or len(fit.separator) > 1:
        return fit
    options = [(replace(fit, escaped=True), '\\"')]
    if fit.separator == " ":
        options.append((replace(fit, padded=True), "  "))
    for other, sign in options:
        telling = [line for line in head if sign in line and not line.startswith("#")]
        if whole_lines(other, telling) > whole_lines(fit, telling):
            return other
    return fit


def _as_table(descriptor: Descriptor, **keys: bool) -> Descriptor:
    """The descriptor for a file that has cells of its own, which each version then reads as CSV."""
    versions = {}
    for name, version in descriptor.sources.items():
        changes: dict[str, object] = {
            "type": "csv",
            "array_splitter": ",",
            "decimal_mark": sheet_mark(descriptor),
            "escape": None,
        }
        if not version.format.is_delimited:
            changes["header"] = True
        if version.format.is_json:
            # As in JSON, a key may be missing, and others may be there.
            changes["extra_fields"] = "ignore"
            changes["ref"] = tuple(each.model_copy(update={"default": each.default}) for each in version.ref)
        versions[name] = version.model_copy(update=changes | keys)
    return descriptor.model_copy(update={"sources": versions})


def _typed(layout: Layout) -> Layout:
    def typed(fit: Fit | str) -> Fit | str:
        if isinstance(fit, str):
            return fit
        if all(at is None for at in fit.positions):
            return 'the file has a column for none of the fields in "ref"'
        return replace(fit, typed=True)

    return tuple((name, typed(fit)) for name, fit in layout)


def _has_w3c_quotes(found: Arrangement, lines: Sequence[str]) -> bool:
    """Whether it is a W3C log with values in quotes, which that format allows."""
    if not (found.header and found.header.startswith(W3C_FIELDS)):
        return False
    return any(fit.separator + '"' in fit.separator + line for fit in found.fits for line in lines)


def _resaved(descriptor: Descriptor, version: Version) -> Version:
    keys = {
        "type": version.format.resaved_as,
        "array_splitter": descriptor.splitter(version),
        "array_splitter_type": "string",
    }
    return version.model_copy(update=keys)


def _fitting(found: Arrangement, descriptor: Descriptor, lines: Sequence[str]) -> int:
    """How many of the lines have some version's number of fields."""

    def fits(line: str, version: Version, fit: Fit) -> bool:
        cells = version.format.split(line, fit.separator)
        if not fit.quoted and all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells):
            return False
        return _has_width(cells, fit.width, version)

    known = [(descriptor.sources[name], fit) for name, fit in found.layout if isinstance(fit, Fit)]
    return sum(any(fits(line, *each) for each in known) for line in lines)


def _has_width(cells: list[str], width: int, version: Version) -> bool:
    if len(cells) <= width:
        return len(cells) == width
    return version.extra_fields != "reject" or (version.format.is_quoted and not any(cells[width:]))


def _with_habits(version: Version, fit: Fit, head: Sequence[str]) -> Fit:
    split = (version.format.split(line, fit.separator) for line in head)
    rows = [row for row in split if _has_width(row, fit.width, version)]
    fields = [(f, at) for f, at in zip(version.read_fields, fit.positions, strict=True) if at is not None]
    numbers = [row[at] for field, at in fields if field.is_number for row in rows]
    dates = [row[at] for field, at in fields if field.is_any_date for row in rows]
    is_declared = version.decimal_mark or version.day_first is not None
    if not (fit.quoted or is_declared) and spellings.are_plain(numbers, dates):
        return fit
    seen = spellings.observe(numbers, dates, fit.separator)
    if version.decimal_mark:
        seen = replace(seen, decimal_mark=version.decimal_mark, comma_in_doubt=False)
    if version.day_first is not None:
        seen = replace(seen, day_first=version.day_first)
    return replace(fit, habits=seen)


def _columns(descriptor: Descriptor, head: Sequence[str], start: int) -> Arrangement:
    """Where each delimited version's fields are: by the first header if there is one, or else in order."""
    versions = {name: each for name, each in descriptor.sources.items() if each.format.is_delimited}
    for index in range(start, len(head)):
        for version in versions.values():
            if found := _header(descriptor, version, head[index]):
                names, separator = found
                layout = _under_header(descriptor, names, separator)
                arranged = _arrangement(layout, head[index], _titles(head[:index], version, names, separator))
                return replace(arranged, names=tuple(filter(None, map(str.strip, names))))
    flexible = [each for each in versions.values() if each.format.other_separators]
    separator = _likeliest_separator(descriptor, flexible, head[start:])
    fits: dict[str, Fit | str] = {}
    for name, version in versions.items():
        if version.header:
            fits[name] = _no_header(version)
        elif version.format.other_separators:
            fits[name] = in_order(version, separator)
        else:
            fits[name] = in_order(version, descriptor.splitter(version))
    widths = {fit.width for fit in fits.values() if isinstance(fit, Fit)}
    for name, fit in fits.items():
        if isinstance(fit, Fit) and versions[name].extra_fields == "warn":
            fits[name] = _widened(versions[name], fit, head[start:], widths)
    return _arrangement(tuple(fits.items()))


def _widened(version: Version, fit: Fit, head: Sequence[str], taken: set[int]) -> Fit:
    """The fit of a file with no header, most of whose lines may have more fields than any version."""
    rows = [version.format.split(line, fit.separator) for line in head if line.strip()]
    for width, count in Counter(map(len, rows)).most_common(1):
        if count > len(rows) / 2 and width > fit.width and width not in taken:
            filled = (at for at in range(fit.width, width) if any(any(row[at : at + 1]) for row in rows))
            return replace(fit, width=width, unread=tuple(f"number {at + 1}" for at in filled))
    return fit


def _titles(above: Sequence[str], version: Version, names: list[str], separator: str) -> frozenset[int]:
    """The numbers of the lines above a header, less those that are as full as a record."""
    width = max(sum(map(bool, names)), 2)
    return frozenset(
        number
        for number, line in enumerate(above, 1)
        if sum(map(bool, version.format.split(line, separator))) < width
    )


def _arrangement(
    layout: Layout,
    header: str | None = None,
    titles: frozenset[int] = frozenset(),
) -> Arrangement:
    separators = (fit.separator for _, fit in layout if isinstance(fit, Fit) and fit.quoted)
    return Arrangement(layout, header, titles, next((each for each in separators if len(each) == 1), None))


def plain_name(name: str) -> str:
    """A name without what people vary: `userId`, `user_id` and `User ID` are one."""
    return re.sub(r"[\W_]", "", name.casefold())


def _names(field: Field) -> set[str]:
    return {plain_name(name) for name in (str(field.name), *field.aliases)}


def _separators(descriptor: Descriptor, version: Version) -> list[str]:
    return list(dict.fromkeys([descriptor.splitter(version), *version.format.other_separators]))


def _header(descriptor: Descriptor, version: Version, line: str) -> tuple[list[str], str] | None:
    """The names and the separator of a line that has most of a version's field names."""
    if not version.goes_by_header or len(line) > 100_000:
        return None
    if (marked := version.format.marked_names(line)) is not None:
        options = [(marked, descriptor.splitter(version))]
    else:
        options = [(version.format.split(line, each), each) for each in _separators(descriptor, version)]

    def matches(option: tuple[list[str], str]) -> int:
        cells = set(map(plain_name, option[0]))
        return sum(bool(_names(field) & cells) for field in version.read_fields)

    best = max(options, key=matches)
    count = len(version.read_fields)
    required = sum(not field.given("default") for field in version.read_fields)
    return best if matches(best) >= max(min(count, 2), min(required, (count + 1) // 2)) else None


def _under_header(descriptor: Descriptor, names: list[str], separator: str) -> Layout:
    versions = {name: each for name, each in descriptor.sources.items() if each.format.is_delimited}
    fits = {name: _by_name(descriptor, each, names, separator) for name, each in versions.items()}
    # A version that would leave columns out gives way to one that was written for more of them.
    unread = {
        name: fit.unread
        for name, fit in fits.items()
        if isinstance(fit, Fit) and versions[name].goes_by_header
    }
    fewest = min(map(len, unread.values()), default=0)
    for name, left_out in unread.items():
        if len(left_out) > fewest and not versions[name].when:
            fits[name] = f"the header also has {', '.join(left_out)}"
    return tuple(fits.items())


def _by_name(descriptor: Descriptor, version: Version, names: list[str], separator: str) -> Fit | str:
    if not version.goes_by_header:
        if version.format.looks_for_header:
            return "the file has a header"
        return in_order(version, descriptor.splitter(version))
    plain = [plain_name(name) for name in names]
    positions = []
    for field in version.read_fields:
        found = [at for at, name in enumerate(plain) if name in _names(field)]
        if len(found) > 1:
            return (
                f'the header has {len(found)} columns for "{field.name}":'
                f" {', '.join(names[at] for at in found)}"
            )
        if not found and not field.given("default"):
            return f'the header has no column for "{field.name}"; it has {", ".join(filter(None, names))}'
        positions.append(found[0] if found else None)
    unknown = [name for at, name in enumerate(names) if at not in positions and name.strip()]
    if unknown and version.extra_fields == "reject":
        known = sum(at is not None for at in positions)
        return (
            f"{known + len(unknown)} fields found, {known} expected: the header also has {', '.join(unknown)}"
            '. Add a version for it, or set "extra_fields" to "warn" to load the rest'
        )
    padded = len(names) > 1 and all(name != name.strip() for name in names[1:] if name)
    return Fit(
        separator,
        len(names),
        tuple(positions),
        padded,
        version.format.is_quoted,
        escaped=bool(version.escape),
        unread=tuple(name.strip() for name in unknown) if version.extra_fields == "warn" else (),
    )


def _no_header(version: Version) -> str:
    names = ", ".join(str(field.name) for field in version.read_fields)
    return f"none of the first {HEAD_LINES} lines is a header that names {names}"


def _likeliest_separator(descriptor: Descriptor, versions: list[Version], head: Sequence[str]) -> str:
    """The separator that gives the most lines a version's number of fields; the declared one on a tie."""
    if not versions:
        return ","

    def score(separator: str) -> int:
        return sum(
            any(_has_width(v.format.split(line, separator), len(v.read_fields), v) for v in versions)
            for line in head
        )

    declared, *others = _separators(descriptor, versions[0])
    # With one field, any separator that the file lacks would fit.
    return max([declared, *others], key=score) if len(versions[0].read_fields) > 1 else declared
