"""The program `date`, over days that are not known yet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from honeyhouse.adopt.days import Day, Days

_SHIFT = re.compile(
    r"\s*(?:(last|next|this)[\s-]*|([-+]?)\s*(\d{1,4})\s*)?(day|week|month|year|hour)s?(\s+ago)?\s*",
    re.IGNORECASE,
)
_NAMED = {"yesterday": "-1 day", "tomorrow": "+1 day", "today": "", "now": ""}
_UNITS: dict[str, tuple[Literal["days", "months"], int]] = {
    "day": ("days", 1),
    "week": ("days", 7),
    "month": ("months", 1),
    "year": ("months", 12),
}
_BSD_UNITS = {"d": "day", "w": "week", "m": "month", "y": "year", "H": "hour"}
_SHORT_FIELDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S"}


def date_output(arguments: Sequence[str], today: Day, days: Days) -> str | None:
    """What `date` prints, or None if that cannot be known.

    >>> days = Days()
    >>> printed = date_output(["-d", "2 days ago", "+%F"], Day().moved("days", 1), days)
    >>> days.pattern_of(printed), days.days_in(printed)[0].offset
    ('yyyy-MM-dd', -1)
    """
    pattern = ""
    described = ""
    words = iter(arguments)
    for word in words:
        if word.startswith("+"):
            pattern = word[1:]
        elif word in ("-d", "--date"):
            described = next(words, "")
        elif word.startswith(("--date=", "-d")):
            described = word.removeprefix("--date=").removeprefix("-d")
        elif word in ("-I", "--iso-8601", "--iso-8601=date", "--rfc-3339=date"):
            pattern = "%F"
        elif shift := re.fullmatch(r"([-+]\d+)([dwmyH])", next(words, "") if word == "-v" else word[2:]):
            described += f" {shift[1]} {_BSD_UNITS[shift[2]]}"
        elif word == "-f":
            # BSD's date is told the pattern of the day that follows.
            next(words, "")
        elif days.days_in(word):
            described = f"{word} {described}"
        elif word not in ("-u", "--utc", "-j"):
            return None
    for short, fields in _SHORT_FIELDS.items():
        pattern = pattern.replace(short, fields)
    if not pattern or re.search(r"%[^YymdH]", pattern):
        return None
    day, rest = _start(described.strip(), today, days)
    for word, meaning in _NAMED.items():
        rest = re.sub(rf"(?i)\b{word}\b", meaning, rest)
    if _SHIFT.sub("", rest).strip():
        return None
    shifts = [(_count(found), found[4].lower()) for found in _SHIFT.finditer(rest)]
    if shifts == [(-1, "hour")] and day == today:
        # An hourly script works on the hour that has just ended, which is its period.
        return days.spell(Day(), pattern)
    if "%H" in pattern or any(unit == "hour" for _, unit in shifts):
        return None
    # GNU date adds the months before the days, whichever is written first.
    for count, unit in sorted(shifts, key=lambda shift: _UNITS[shift[1]][0] == "days"):
        day = day.moved(_UNITS[unit][0], count * _UNITS[unit][1])
    return days.spell(day, pattern)


def _start(described: str, today: Day, days: Days) -> tuple[Day, str]:
    """The day that a description counts from, and the rest of the description."""
    for day in days.days_in(described):
        for between in ("-", "", "/"):
            for last, start in (("%d", day), ("01", day.moved("first"))):
                spelt = days.spell(day, between.join(["%Y", "%m", last]))
                if spelt in described:
                    return start, described.replace(spelt, " ", 1)
    return today, described


def _count(shift: re.Match[str]) -> int:
    count = {"last": -1, "next": 1, "this": 0}[shift[1].lower()] if shift[1] else int(shift[3] or 1)
    if shift[2] == "-":
        count = -count
    return -count if shift[5] else count
