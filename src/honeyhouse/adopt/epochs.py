"""Seconds since 1970, as `date +%s` prints them, on a day that is not known yet.

Such a count is carried through a script as one word, and ends in SQL as a call:

>>> last_second = Epoch("2024-03-01") + 86399
>>> with_unix_timestamps(f"ts <= '{last_second}'")
"ts <= (unix_timestamp('2024-03-01 00:00:00') + 86399)"
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

SECONDS_IN_DAY = 86400
_WORD = r"epoch,([^,]*),([^,]*),(\d+),(-?\d+)@(0*)"
WORD = re.compile(_WORD)
_QUOTED_WORD = re.compile(rf"""(?P<quote>['"]?){_WORD}(?P=quote)""")


@dataclass(frozen=True)
class Epoch:
    """The start of a `day`, which is spelt yyyy-MM-dd, times `scale`, plus `extra`.

    If it was read off the clock, `time_of_day` is the mark of an unknown value, and so keeps it out of SQL.
    """

    day: str
    time_of_day: str = ""
    scale: int = 1
    extra: int = 0

    @staticmethod
    def parse(word: str) -> Epoch | None:
        """The inverse of `str`. A script may have put zeros after it, for milliseconds."""
        found = WORD.fullmatch(word)
        if not found:
            return None
        return Epoch(found[1], found[2], int(found[3]), int(found[4])) * int(f"1{found[5]}")

    def __str__(self) -> str:
        return f"epoch,{self.day},{self.time_of_day},{self.scale},{self.extra}@"

    def __add__(self, number: object) -> Epoch:
        if not isinstance(number, int):
            return NotImplemented
        return replace(self, extra=self.extra + number)

    def __sub__(self, number: object) -> Epoch:
        if not isinstance(number, int):
            return NotImplemented
        return self + -number

    def __mul__(self, number: object) -> Epoch:
        if not isinstance(number, int) or number < 1:
            return NotImplemented
        return replace(self, scale=self.scale * number, extra=self.extra * number)

    __radd__ = __add__
    __rmul__ = __mul__

    def as_sql(self) -> str:
        """The same number, in HiveQL and in MySQL alike."""
        call = f"unix_timestamp('{self.day} 00:00:00'){self.time_of_day}"
        sql = call if self.scale == 1 else f"{call} * {self.scale}"
        if self.extra:
            sql += f" {'+' if self.extra > 0 else '-'} {abs(self.extra)}"
        return sql if sql == call else f"({sql})"


def with_unix_timestamps(sql: str) -> str:
    """The SQL with a call for each count of seconds, and no quotes around it."""

    def call(found: re.Match[str]) -> str:
        epoch = Epoch.parse(found[0].strip("'\""))
        return epoch.as_sql() if epoch else found[0]

    return _QUOTED_WORD.sub(call, sql)
