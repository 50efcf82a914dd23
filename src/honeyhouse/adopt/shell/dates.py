"""The program `date`, over days that are not known yet."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from honeyhouse.adopt.days import Day, Days
from honeyhouse.adopt.epochs import SECONDS_IN_DAY, Epoch

_SHIFT = re.compile(
    r"\s*(?:(last|next|this)[\s-]*|([-+]?)\s*(\d{1,4})\s*)?(day|week|month|year|hour)s?(\s+ago)?\s*",
    re.IGNORECASE,
)
# A signed number after a time of day is its time zone to GNU date, and no shift.
_TIME = re.compile(r"(?<!\S)(\d\d?):(\d\d)(?::(\d\d))?(?!\S|\s*[-+])")
_NAMED = {"yesterday": "-1 day", "tomorrow": "+1 day", "today": "", "now": ""}
_UNITS: dict[str, tuple[Literal["days", "months"], int]] = {
    "day": ("days", 1),
    "week": ("days", 7),
    "month": ("months", 1),
    "year": ("months", 12),
}
_BSD_UNITS = {"d": "day", "w": "week", "m": "month", "y": "year", "H": "hour"}
_SHORT_FIELDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%s%3N": "%s000"}


def date_output(arguments: Sequence[str], today: Day, days: Days, time_of_day: str) -> str | None:
    """What `date` prints, or None if that cannot be known. `time_of_day` is the mark of an unknown value.

    >>> days = Days()
    >>> printed = date_output(["-d", "2 days ago", "+%F"], Day().moved("days", 1), days, "?")
    >>> days.pattern_of(printed), days.days_in(printed)[0].offset
    ('yyyy-MM-dd', -1)
    """
    if not (asked := _asked(arguments, days)):
        return None
    pattern, described = asked
    is_from_clock = not days.days_in(described)
    if described.startswith("@"):
        epoch = Epoch.parse(described[1:])
        if epoch is None or epoch.scale != 1:
            return None
        is_from_clock = bool(epoch.time_of_day)
        described = _in_words(epoch)
    seconds = 0
    if time := _TIME.search(described):
        is_from_clock = False
        seconds = int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3] or 0)
        described = described.replace(time[0], " ")
    day, rest = _start(described.strip(), today, days)
    if (shifts := _shifts(rest)) is None:
        return None
    is_plain = not re.search(r"%[^YymdH]", pattern)
    if is_plain and shifts == [(-1, "hour")] and day == today and not time:
        # An hourly script works on the hour that has just ended, which is its period.
        return days.spell(Day(), pattern)
    if "%H" in pattern or any(unit == "hour" for _, unit in shifts):
        return None
    # GNU date adds the months before the days, whichever is written first.
    for count, unit in sorted(shifts, key=lambda shift: _UNITS[shift[1]][0] == "days"):
        day = day.moved(_UNITS[unit][0], count * _UNITS[unit][1])
    if re.fullmatch(r"%s0*", pattern) and not {"-u", "--utc"}.intersection(arguments):
        epoch = Epoch(days.spell(day, "%Y-%m-%d"), time_of_day if is_from_clock else "", extra=seconds)
        return pattern.replace("%s", str(epoch))
    return days.spell(day, pattern) if is_plain else None


def _asked(arguments: Sequence[str], days: Days) -> tuple[str, str] | None:
    """The pattern to print, and the description of the time. None if the arguments are not followed."""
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
    return (pattern, described.strip()) if pattern else None


def _in_words(epoch: Epoch) -> str:
    """A count of seconds as `date` would be told the same time."""
    whole_days, seconds = divmod(epoch.extra, SECONDS_IN_DAY)
    if epoch.time_of_day and seconds:
        # Which day this falls on depends on when the script runs.
        return f"{epoch.day} {epoch.extra / 3600:+g} hours"
    time = "" if epoch.time_of_day else str(timedelta(seconds=seconds))
    return f"{epoch.day} {whole_days:+} days {time}"


def _shifts(described: str) -> list[tuple[int, str]] | None:
    """Each count and its unit, as in "2 days ago". None if the description has anything else."""
    for word, meaning in _NAMED.items():
        described = re.sub(rf"(?i)\b{word}\b", meaning, described)
    if _SHIFT.sub("", described).strip():
        return None
    return [(_count(found), found[4].lower()) for found in _SHIFT.finditer(described)]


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
