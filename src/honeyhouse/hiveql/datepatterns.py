"""Java date patterns, such as `dd/MMM/yyyy:HH:mm:ss Z`."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from honeyhouse.errors import SqlError

_PIECE = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*'|[^A-Za-z']+|'")
_NUMBERS = {"y": "year", "M": "month", "d": "day", "H": "hour", "m": "minute", "s": "second"}


class Piece(NamedTuple):
    """A run of one pattern letter, or literal text."""

    text: str
    is_field: bool


@lru_cache(maxsize=1024)
def pieces(pattern: str) -> tuple[Piece, ...]:
    found = []
    for match in _PIECE.finditer(pattern):
        text = match[0]
        if text == "'":
            raise SqlError(f'the date pattern "{pattern}" has an unclosed quote')
        if text.startswith("'"):
            text = text[1:-1].replace("''", "'") or "'"
        found.append(Piece(text, bool(match[1])))
    return tuple(found)


def letters(pattern: str) -> set[str]:
    return {piece.text[0] for piece in pieces(pattern) if piece.is_field}


def is_numeric(pattern: str) -> bool:
    """Whether `spell` can write the pattern."""
    return all(
        text[0] in _NUMBERS and len(text) <= (4 if text[0] == "y" else 2)
        for text, is_field in pieces(pattern)
        if is_field
    )


def spell(moment: datetime, pattern: str) -> str:
    """Write a moment in a pattern whose fields are all numbers."""
    return "".join(_number(moment, text) if is_field else text for text, is_field in pieces(pattern))


def _number(moment: datetime, field: str) -> str:
    value: int = getattr(moment, _NUMBERS[field[0]])
    return str(value % 100 if field == "yy" else value).zfill(len(field))
