"""How a delimited file is laid out: its separator, its header, and any title above that."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from honeyhouse.descriptors import spellings
from honeyhouse.descriptors.model import Descriptor, Field, Version
from honeyhouse.descriptors.records import Fit, Habits, Layout

HEAD_LINES = 100
W3C_FIELDS = "#Fields:"
_CSV_SEPARATORS = (",", "\t", ";", "|")


@dataclass(frozen=True)
class Arrangement:
    """`header` is the header line's text, and `titles` are the numbers of the lines above it."""

    layout: Layout = ()
    header: str | None = None
    titles: frozenset[int] = frozenset()
    csv_separator: str | None = None

    @cached_property
    def fits(self) -> list[Fit]:
        return [fit for _, fit in self.layout if isinstance(fit, Fit)]


def arrange(descriptor: Descriptor, head: Sequence[str], start: int = 0) -> Arrangement:
    """The arrangement of a file that begins with the lines `head`, less the first `start`."""
    found = _columns(descriptor, head, start)
    layout = tuple(
        (name, _with_habits(descriptor.sources[name], fit, head[start:]) if isinstance(fit, Fit) else fit)
        for name, fit in found.layout
    )
    return replace(found, layout=layout)


def _with_habits(version: Version, fit: Fit, head: Sequence[str]) -> Fit:
    if version.type != "csv":
        return fit
    rows = [row for line in head if len(row := _cells(line, fit.separator, version)) >= fit.width]
    values = [
        (field, row[at])
        for field, at in zip(version.read_fields, fit.positions, strict=True)
        if at is not None
        for row in rows
    ]
    seen = spellings.observe(
        (v for f, v in values if f.is_number), (v for f, v in values if f.is_any_date), fit.separator
    )
    day_first = seen.day_first if version.day_first is None else version.day_first
    return replace(fit, habits=Habits(version.decimal_mark or seen.decimal_mark, day_first))


def _columns(descriptor: Descriptor, head: Sequence[str], start: int) -> Arrangement:
    versions = {name: version for name, version in descriptor.sources.items() if version.is_delimited}
    for index, line in list(enumerate(head))[start:]:
        for version in versions.values():
            if found := _header(descriptor, version, line):
                names, separator = found
                width = sum(map(bool, names))
                # A line above the header that is as full as a record is one.
                titles = (
                    n + 1
                    for n in range(index)
                    if sum(map(bool, _cells(head[n], separator, version))) < max(width, 2)
                )
                layout = tuple(
                    (name, _under_header(descriptor, each, names, separator))
                    for name, each in versions.items()
                )
                return _arrangement(versions, layout, line, frozenset(titles))
    separator = _likeliest_separator(
        descriptor, [v for v in versions.values() if v.type == "csv"], head[start:]
    )
    return _arrangement(
        versions,
        tuple(
            (
                name,
                _no_header(version)
                if version.header
                else _in_order(version, separator if version.type == "csv" else descriptor.splitter(version)),
            )
            for name, version in versions.items()
        ),
    )


def _arrangement(
    versions: dict[str, Version],
    layout: Layout,
    header: str | None = None,
    titles: frozenset[int] = frozenset(),
) -> Arrangement:
    quoted = (fit.separator for name, fit in layout if isinstance(fit, Fit) and versions[name].type == "csv")
    return Arrangement(layout, header, titles, next((each for each in quoted if len(each) == 1), None))


def _plain(name: str) -> str:
    """A name without what people vary: `userId`, `user_id` and `User ID` are one."""
    return re.sub(r"[\W_]", "", name.casefold())


def _names(field: Field) -> set[str]:
    return {_plain(name) for name in (str(field.name), *field.aliases)}


def _separators(descriptor: Descriptor, version: Version) -> list[str]:
    return list(
        dict.fromkeys([descriptor.splitter(version), *(_CSV_SEPARATORS if version.type == "csv" else ())])
    )


def _cells(line: str, separator: str, version: Version) -> list[str]:
    if version.type == "csv" and len(separator) == 1 and '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return []
    return line.split(separator)


def _header(descriptor: Descriptor, version: Version, line: str) -> tuple[list[str], str] | None:
    """The names and the separator of a line that has most of a version's field names."""
    if not (version.header or (version.header is None and version.type == "csv")) or len(line) > 100_000:
        return None
    if line.startswith(W3C_FIELDS):
        options = [(line.removeprefix(W3C_FIELDS).split(), descriptor.splitter(version))]
    else:
        options = [(_cells(line, each, version), each) for each in _separators(descriptor, version)]

    def matches(option: tuple[list[str], str]) -> int:
        cells = set(map(_plain, option[0]))
        return sum(bool(_names(field) & cells) for field in version.read_fields)

    best, count = max(options, key=matches), len(version.read_fields)
    required = sum(not field.given("default") for field in version.read_fields)
    return best if matches(best) >= max(min(count, 2), min(required, (count + 1) // 2)) else None


def _under_header(descriptor: Descriptor, version: Version, names: list[str], separator: str) -> Fit | str:
    if version.header is False or (version.header is None and version.type != "csv"):
        return (
            "the file has a header"
            if version.type == "csv"
            else _in_order(version, descriptor.splitter(version))
        )
    plain, positions = [_plain(name) for name in names], []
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
            '. Add a version for it, or set "extra_fields" to "ignore"'
        )
    padded = len(names) > 1 and all(name != name.strip() for name in names[1:] if name)
    return Fit(separator, len(names), tuple(positions), padded)


def _in_order(version: Version, separator: str) -> Fit:
    return Fit(separator, len(version.read_fields), tuple(range(len(version.read_fields))))


def _no_header(version: Version) -> str:
    names = ", ".join(str(field.name) for field in version.read_fields)
    return f"none of the first {HEAD_LINES} lines is a header that names {names}"


def _likeliest_separator(descriptor: Descriptor, versions: list[Version], head: Sequence[str]) -> str:
    """The separator that gives the most lines a version's number of fields; the declared one on a tie."""
    if not versions:
        return ","

    def has_width(line: str, separator: str, version: Version) -> bool:
        found, expected = len(_cells(line, separator, version)), len(version.read_fields)
        return found == expected or (found > expected and version.extra_fields == "ignore")

    def score(separator: str) -> int:
        return sum(any(has_width(line, separator, version) for version in versions) for line in head)

    declared, *others = _separators(descriptor, versions[0])
    # With one field, any separator that the file lacks would fit.
    return max([declared, *others], key=score) if len(versions[0].read_fields) > 1 else declared
