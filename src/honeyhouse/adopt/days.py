"""Days as text whose digits are not known yet.

A script is followed once for all its days. Each digit of a date is therefore a *mark*: a private-use
character that says which day it belongs to, and which digit it is. `${day:0:7}`, `cut` and `tr` then
work on marks as on any text, and what is left can be written as a task's variables:

>>> days = Days()
>>> yesterday = days.spell(Day(), "%Y-%m-%d")
>>> days.as_template(f"dt = '{yesterday}' AND month = {yesterday.replace('-', '')[:6]}", Grain.DAY)
"dt = '{{ ds }}' AND month = {{ ds_nodash[:6] }}"

A value that cannot be known at all, such as another program's output, is one mark of another kind.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from honeyhouse.adopt.epochs import with_unix_timestamps
from honeyhouse.adopt.folder import Place, same_start
from honeyhouse.periods import Grain, Period

_FIRST_DIGIT = 0xF0000
_FIRST_UNKNOWN = 0x100000
_MOST_UNKNOWNS = 0xFFFD
# The digits of yyyyMMddHH.
_DIGITS = 10
_FIELDS = {"%Y": (0, 4), "%y": (2, 4), "%m": (4, 6), "%d": (6, 8), "%H": (8, 10)}
_MOST_DAYS = 0xFFFD // _DIGITS
DIGIT = "[\U000f0000-\U000ffffd]"
UNKNOWN = "[\U00100000-\U0010fffd]"
# What the unknown value is called that `date "+%F %T"` prints.
NOW = "the time now"
# Months of each length, the ends of years, and a leap day.
_PROBES = [
    datetime(2023, 11, 30) + timedelta(days=days) for days in (0, 1, 31, 32, 60, 91, 92, 122, 200, 456)
]

_PART_NAMES = {
    "%Y": re.compile(r"(?i)(\w*_)?(year|yr|yyyy|y)"),
    "%m": re.compile(r"(?i)(\w*_)?(month|mon|mm|m)"),
    "%d": re.compile(r"(?i)(\w*_)?(day|dd|d)"),
    "%H": re.compile(r"(?i)(\w*_)?(hour|hr|hh|h)"),
}

Move = tuple[Literal["days", "months", "first"], int]


@dataclass(frozen=True)
class Day:
    """A day, as some moves from the last day of the task's period. To cron, that one is yesterday."""

    moves: tuple[Move, ...] = ()

    def moved(self, unit: Literal["days", "months", "first"], count: int = 0) -> Day:
        """The day so many days or months later, or the first of its month."""
        moves = self.moves
        if unit == "days" and moves and moves[-1][0] == "days":
            count += moves[-1][1]
            moves = moves[:-1]
        return Day((*moves, (unit, count)) if count or unit == "first" else moves)

    @property
    def offset(self) -> int | None:
        """How many days it is after the period's last, unless that depends on the month."""
        if any(unit != "days" for unit, _ in self.moves):
            return None
        return sum(count for _, count in self.moves)

    def on(self, day: date) -> date:
        """The date, given the period's last. As in GNU date, a month before 31 March is early in March."""
        for unit, count in self.moves:
            if unit == "days":
                day += timedelta(days=count)
            elif unit == "first":
                day = day.replace(day=1)
            else:
                year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
                day = date(year, month + 1, 1) + timedelta(days=day.day - 1)
        return day

    def as_sql(self, last_day: str) -> str:
        """The same moves in HiveQL."""
        sql = last_day
        for unit, count in self.moves:
            if unit == "days":
                sql = f"date_add({sql}, {count})"
            elif unit == "first":
                sql = f"trunc({sql}, 'MM')"
            else:
                sql = f"date_add(add_months(trunc({sql}, 'MM'), {count}), day({sql}) - 1)"
        return sql


def parts_of_date(names: Iterable[str]) -> dict[str, str]:
    """The field of `date` for each name that stands for a part of the period.

    Without a year and a month beside it, `day` is the whole day and no part of one.

    >>> parts_of_date(["p_year", "month", "day", "town"]), parts_of_date(["day", "hour"])
    ({'p_year': '%Y', 'month': '%m', 'day': '%d'}, {'hour': '%H'})
    """
    found = {name: field for name in names for field, like in _PART_NAMES.items() if like.fullmatch(name)}
    if {"%Y", "%m", "%d"} <= set(found.values()):
        return found
    return {name: field for name, field in found.items() if field == "%H"}


class Days:
    """The days and the unknown values that marks stand for."""

    def __init__(self) -> None:
        self._days: list[Day] = []
        self._unknowns: list[tuple[Place, str]] = []

    def spell(self, day: Day, pattern: str) -> str:
        """A day in a pattern of `date`. Fields other than %Y, %y, %m, %d and %H stay as they are."""
        if day not in self._days:
            if len(self._days) == _MOST_DAYS:
                raise OverflowError("too many days")
            self._days.append(day)
        first = _FIRST_DIGIT + self._days.index(day) * _DIGITS
        for field, (start, end) in _FIELDS.items():
            pattern = pattern.replace(field, "".join(chr(first + at) for at in range(start, end)))
        return pattern

    def unknown(self, place: Place, what: str) -> str:
        """The mark of a value that cannot be known. `what` names it, as in "the output of python"."""
        if (place, what) not in self._unknowns and len(self._unknowns) < _MOST_UNKNOWNS:
            self._unknowns.append((place, what))
        at = self._unknowns.index((place, what)) if (place, what) in self._unknowns else 0
        return chr(_FIRST_UNKNOWN + at)

    def unknowns_in(self, text: str) -> list[tuple[Place, str]]:
        """Where each unknown value of a text came from, and what it is."""
        return [
            self._unknowns[ord(mark) - _FIRST_UNKNOWN] for mark in dict.fromkeys(re.findall(UNKNOWN, text))
        ]

    def days_in(self, text: str) -> list[Day]:
        """The days of which a text has any digit."""
        return list(dict.fromkeys(self._day_of(mark) for mark in re.findall(DIGIT, text)))

    def pattern_of(self, text: str) -> str:
        """The text with its days as Java patterns, such as yyyy-MM-dd."""
        for day in self.days_in(text):
            for field, letters in {"%Y": "yyyy", "%m": "MM", "%d": "dd", "%H": "HH"}.items():
                text = text.replace(self.spell(day, field), letters)
        return text

    def sample(self, text: str) -> str:
        """The text on one day, so that it can be parsed."""

        def digit(found: re.Match[str]) -> str:
            moment = self._day_of(found[0]).on(date(2024, 3, 15))
            return f"{moment:%Y%m%d}07"[(ord(found[0]) - _FIRST_DIGIT) % _DIGITS]

        return re.sub(UNKNOWN, "unknown", re.sub(DIGIT, digit, with_unix_timestamps(text)))

    def as_template(self, text: str, grain: Grain, *, is_hiveql: bool = True) -> str:
        """The text as a task's Jinja. What Jinja cannot say becomes a call of `fail`."""
        text = with_unix_timestamps(text)
        text = re.sub(r"\{[{%#]", lambda found: f"{{{{ '{found[0]}' }}}}", text)
        text = re.sub(UNKNOWN, lambda found: _failing(self.unknowns_in(found[0])[0][1]), text)
        if is_hiveql:
            quoted_day = rf"""(['"])({DIGIT}(?:{DIGIT}|[-/\d: ])*)\1"""
            text = re.sub(quoted_day, lambda found: self._quoted(found, grain), text)
        return self._with_variables(text, grain)

    def _day_of(self, mark: str) -> Day:
        return self._days[(ord(mark) - _FIRST_DIGIT) // _DIGITS]

    def _quoted(self, found: re.Match[str], grain: Grain) -> str:
        """A quoted day that no variable spells, such as a month ago, is computed in SQL."""
        days = self.days_in(found[2])
        if len(days) > 1 or "fail(" not in self._with_variables(found[2], grain):
            return found[0]
        last_day = "'{{ ds_end }}'" if grain in (Grain.WEEK, Grain.MONTH) else "'{{ ds }}'"
        return f"date_format({days[0].as_sql(last_day)}, '{self.pattern_of(found[2])}')"

    def _with_variables(self, text: str, grain: Grain) -> str:
        parts = []
        while found := re.search(DIGIT, text):
            variable, length = self._variable(text[found.start() :], grain)
            # A brace before the variable would join its own.
            parts += [re.sub(r"\{$", "{{ '{' }}", text[: found.start()]), variable]
            text = text[found.start() + length :]
        return "".join([*parts, text])

    def _variable(self, text: str, grain: Grain) -> tuple[str, int]:
        """The variable that spells the longest start of a text, and how many characters that is."""
        day = self._day_of(text[0])
        if text.startswith(self.spell(day, "%H")):
            return "{{ hr }}", 2
        spellings = []
        for pattern in ("%Y-%m-%d", "%Y%m%d"):
            whole = self.spell(day, pattern)
            start = max(whole.find(text[0]), 0)
            spelt = text[: same_start(whole[start:], text)].rstrip("-")
            spellings.append((len(spelt), start, pattern))
        length, start, pattern = max(spellings, key=lambda spelling: spelling[0])
        name = _variable_for(day, grain, pattern, slice(start, start + length))
        if name is None or not length:
            return _failing("a date that moves by months"), max(length, 1)
        if pattern == "%Y%m%d":
            name = "ds_nodash" if name == "ds" else f"{name}.replace('-', '')"
        if length < len(self.spell(day, pattern)):
            name += f"[{start or ''}:{start + length}]"
        return f"{{{{ {name} }}}}", length


def _variable_for(day: Day, grain: Grain, pattern: str, part: slice) -> str | None:
    """The variable of a task that has the same `part` of a pattern as a day, in every period."""
    periods = [Period.holding(moment, grain) for moment in _PROBES]
    starts = [period.start.date() for period in periods]
    ends = [(period.end - timedelta(seconds=1)).date() for period in periods]
    wanted = [day.on(end) for end in ends]
    offset = (wanted[0] - starts[0]).days
    candidates = {
        "ds": starts,
        "ds_end": ends,
        f"ds_add({offset})": [start + timedelta(days=offset) for start in starts],
    }
    for name, dates in candidates.items():
        if [f"{each:{pattern}}"[part] for each in dates] == [f"{each:{pattern}}"[part] for each in wanted]:
            return name
    return None


def _failing(what: str) -> str:
    return f'{{{{ fail("the script had {what} here") }}}}'
