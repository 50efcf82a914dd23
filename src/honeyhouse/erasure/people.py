"""The people to erase, as they were typed. No message here repeats a value."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from honeyhouse.errors import UsageError, raise_all, suggest
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Hashed, hashed

_LONGEST_VALUE = 1000
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")


class Person(NamedTuple):
    """A value of some kind. `is_number_too` if any column of that kind is one of numbers."""

    kind: str
    value: str
    is_number_too: bool


def marked_sources(project: Project) -> list[Source]:
    """The sources with a field that identifies people. A wrong descriptor may have one, and is raised."""
    raise_all(
        [
            error
            for node in project.nodes.values()
            if node.file.startswith("schemas/")
            for error in node.errors
        ]
    )
    return [source for source in project.sources.values() if source.descriptor.marks]


def read_people(project: Project, typed: Iterable[str]) -> set[Person]:
    """The people of some texts such as `user=ann`."""
    has_numbers: dict[str, bool] = {}
    for source in marked_sources(project):
        types = {column.name: column.type for column in source.table.columns}
        for column, kind, _ in source.descriptor.marks:
            item = types[column].items[0] if types[column].is_nested else types[column]
            has_numbers[kind] = has_numbers.get(kind, False) or item.is_numeric
    if not has_numbers:
        raise UsageError(
            "no descriptor has a field that identifies people",
            remedy='Mark each such field with its kind, as in "person": "user".',
        )
    kinds = f"The kinds are {', '.join(sorted(has_numbers))}."
    another_person = re.compile(rf"""[\s,;]["']?(?:{"|".join(has_numbers)})\s*=""", re.IGNORECASE)
    people = set()
    for number, text in enumerate(typed, 1):
        kind, equals, value = map(_unquoted, _unquoted(text).partition("="))
        if not (equals and value):
            remedy = f"{kinds} In a file, put # before a heading." if number == 1 else kinds
            raise UsageError(f"person number {number} is not written as KIND=VALUE", remedy=remedy)
        if len(value) > _LONGEST_VALUE:
            raise UsageError(f"person number {number} is over the limit of {_LONGEST_VALUE:,} characters")
        if another_person.search(value):
            raise UsageError(
                f"person number {number} looks like several", remedy="Give each an argument or a line."
            )
        kind = kind.lower()
        if kind not in has_numbers:
            remedy = f"{suggest(kind, has_numbers) or ''} {kinds}".strip()
            raise UsageError(f'no field is marked as the kind "{kind[:40]}"', remedy=remedy)
        people.add(Person(kind, value, has_numbers[kind]))
    if not people:
        raise UsageError("there is nobody to erase", remedy=f"Give KIND=VALUE, or --file. {kinds}")
    return people


def _unquoted(text: str) -> str:
    """Without spaces around it, nor the quotes that a person or a spreadsheet has put there."""
    text = text.strip()
    if len(text) >= 2 and text[0] + text[-1] in _QUOTES:
        return text[1:-1].replace(text[-1] * 2, text[-1]).strip()
    return text


def hashes_of(people: Iterable[Person], key: bytes) -> set[Hashed]:
    """All that is kept of them."""
    return {
        each
        for kind, value, as_number in people
        for each in hashed(key, kind, value, as_number_too=as_number)
    }


def described(people: Iterable[Person]) -> str:
    """How many there are of each kind, as in `ip: 2, user: 1`."""
    return ", ".join(
        f"{kind}: {count:,}" for kind, count in sorted(Counter(each.kind for each in people).items())
    )
