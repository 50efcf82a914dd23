"""A pulled file is named for the last value of the cursor in it, so unloading it pulls its rows again."""

from __future__ import annotations

import json
from collections.abc import Mapping

from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased

_THROUGH = " through "
# It stands for a slash, which no file's name can have.
_DIVISION_SLASH = "\u2215"


def name_for(cursor: str, value: int | str | None) -> str:
    """The name of a file whose last row has a value in the column `cursor`."""
    return f"{cursor}{_THROUGH}{json.dumps(value)}".replace("/", _DIVISION_SLASH)


def has_cursor(name: str) -> bool:
    """Whether a file of a database's source is named so."""
    return _THROUGH in name


def cursor_in(name: str) -> tuple[str, int | str]:
    """The inverse of `name_for`."""
    cursor, _, value = name.replace(_DIVISION_SLASH, "/").partition(_THROUGH)
    return cursor, json.loads(value)


def is_erased(source: Source, erased: Erased, row: Mapping[str, str | None]) -> bool:
    """Whether a pulled row, or some columns of one, has an erased value in a marked field."""
    assert source.database
    for mark in source.descriptor.marks:
        text = row.get(source.database.column_of(mark.column).lower()) or ""
        if text.startswith(mark.prefix) and erased.when(text.removeprefix(mark.prefix), [mark.kind]):
            return True
    return False
