"""Java date patterns, such as `dd/MMM/yyyy:HH:mm:ss Z`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from honeyhouse.errors import SqlError
from honeyhouse.periods import Grain

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
ZONE_LETTERS = frozenset("VZXxzO")
DEFAULT = "yyyy-MM-dd HH:mm:ss"
# The letters that it takes to spell a period.
LETTERS_OF = {
    Grain.NONE: set(),
    Grain.MONTH: set("yM"),
    Grain.WEEK: set("yMd"),
    Grain.DAY: set("yMd"),
    Grain.HOUR: set("yMdH"),
}

_PIECE = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*'|[^A-Za-z']+|'")
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    **dict.fromkeys("ML", lambda moment: moment.month),
    **dict.fromkeys("Qq", lambda moment: (moment.month + 2) // 3),
    **dict.fromkeys("ec", lambda moment: moment.isoweekday() % 7 + 1),
    "w": lambda moment: _week(moment)[1],
    "W": lambda moment: (moment.day + moment.replace(day=1).isoweekday() % 7 + 6) // 7,
    "D": lambda moment: moment.timetuple().tm_yday,
    "d": lambda moment: moment.day,
    "H": lambda moment: moment.hour,
    "k": lambda moment: moment.hour or 24,
    "K": lambda moment: moment.hour % 12,
    "h": lambda moment: moment.hour % 12 or 12,
    "m": lambda moment: moment.minute,
    "s": lambda moment: moment.second,
}


class Piece(NamedTuple):
    """A run of one pattern letter, or literal text."""

    text: str
    is_field: bool


@lru_cache(maxsize=1024)
def pieces(pattern: str) -> tuple[Piece, ...]:
    """Split a pattern into its fields and the literal text between them.

    >>> [piece.text for piece in pieces("yyyy-MM'T'")]
    ['yyyy', '-', 'MM', 'T']
    """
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
    """The pattern letters that a pattern uses, outside quotes."""
    return {piece.text[0] for piece in pieces(pattern) if piece.is_field}


def spell(moment: datetime, pattern: str) -> str:
    """Write a moment as Java does in the US locale. Only zone letters need it to have a zone."""
    return "".join(_field(moment, text, pattern) if is_field else text for text, is_field in pieces(pattern))


def check_plain(pattern: str) -> None:
    """Refuse the signs that Java takes for optional sections, or keeps for itself."""
    if sign := re.search(r"[][{}#]", re.sub(r"'[^']*'", "", pattern)):
        raise unsupported(sign[0], pattern)


def unsupported(field: str, pattern: str) -> SqlError:
    """The error for a field of a pattern that cannot be given Java's meaning."""
    return SqlError(
        f'"{field}" in the date pattern "{pattern}" is not supported',
        remedy="Put what is plain text in single quotes.",
    )


def _field(moment: datetime, field: str, pattern: str) -> str:
    letter = field[0]
    width = len(field)
    if letter in "yuY":
        year = _week(moment)[0] if letter == "Y" else moment.year
        return str(year % 100 if width == 2 else year).zfill(width)
    if letter in _NUMBERS and width <= (3 if letter == "D" else 2):
        return str(_NUMBERS[letter](moment)).zfill(width)
    if letter in "MLEec" and width <= 5:
        name = MONTHS[moment.month - 1] if letter in "ML" else WEEKDAYS[moment.weekday()]
        return name[: {4: None, 5: 1}.get(width, 3)]
    if letter == "S" and width <= 9:
        return f"{moment.microsecond:06}000"[:width]
    if letter in "ZXx" and width <= 5 and field != "ZZZZ":
        return _offset(moment, field)
    words = {
        "a": "AM" if moment.hour < 12 else "PM",
        "G": "AD",
        "QQQ": f"Q{(moment.month + 2) // 3}",
        "VV": str(moment.tzinfo),
    }
    if field not in words:
        raise unsupported(field, pattern)
    return words[field]


def _offset(moment: datetime, field: str) -> str:
    digits = moment.strftime("%z")[:5]
    if digits == "+0000" and (field[0] == "X" or field == "ZZZZZ"):
        return "Z"
    if field in ("X", "x"):
        return digits.removesuffix("00")
    colon = len(field) == 5 or (len(field) == 3 and field != "ZZZ")
    return f"{digits[:3]}:{digits[3:]}" if colon else digits


def _week(moment: datetime) -> tuple[int, int]:
    """The week's year and number. Weeks begin on Sunday, and the first is the one with 1 January."""
    saturday = moment + timedelta(days=6 - moment.isoweekday() % 7)
    return saturday.year, (saturday.timetuple().tm_yday + 6) // 7
