"""SQL that parses a time by a Java pattern, with a regular expression.

The servers' own parsers drop fractions, and disagree: Hive reads 30 February as the 29th.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns, quoting, types
from honeyhouse.hiveql.quoting import text

_SIXTY = r"[0-5]\d"
_TWO_DIGITS = {
    "M": "0[1-9]|1[0-2]",
    "d": r"0[1-9]|[12]\d|3[01]",
    "H": r"[01]\d|2[0-3]",
    "h": "0[1-9]|1[0-2]",
    "m": _SIXTY,
    "s": _SIXTY,
}
_OFFSET_HOURS = r"[+-](?:0\d|1[0-7])"
_BLANK = r"[\x00- ]*"
_DAY = r"\d{4}-\d\d?-\d\d?"
_MOMENT = (
    rf"{_DAY} (?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(?:\.\d+)?"
    r"|\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
)
_ZONE = r"(?<=\d\d-\d\d \d\d:\d\d:\d\d\.?\d{0,9}) ?(?:Z|(?:UTC|GMT)?[+-]\d\d:\d\d|UTC|GMT|[A-Z]\w+/[\w/]+)"


def _found(value: str, pattern: str, to: types.Type) -> str:
    return f"CAST(regexp_extract({value}, {text(pattern)}, 1) AS {to})"


def from_text(value: str, to: types.Type) -> str:
    """Hive 4's cast of text to a date or a timestamp: it drops a zone, and an odd time of day."""
    day = _found(value, rf"^{_BLANK}({_DAY})(?:\D|$)", to)
    moment = _found(value, f"^{_BLANK}({_MOMENT})(?:{_ZONE})?{_BLANK}$", to)
    return day if to == types.DATE else f"coalesce({moment}, {day})"


def whole_moment(value: str) -> str:
    """The timestamp in a text that has a date and a time of day, and nothing else."""
    return _found(value, f"^{_BLANK}({_MOMENT}){_BLANK}$", types.TIMESTAMP)


def _shape(piece: str, exact: bool) -> str | None:
    letter = piece[0]
    width = len(piece)
    if letter == "E" or (letter == "M" and width > 2):
        names = datepatterns.WEEKDAYS if letter == "E" else datepatterns.MONTHS
        return f"(?i:{'|'.join(name if width == 4 else name[:3] for name in names)})"
    if letter in _TWO_DIGITS:
        single = r"\d" if letter in "Hms" else "[1-9]"
        return _TWO_DIGITS[letter] + ("" if exact and width == 2 else rf"|{single}(?!\d)")
    if letter == "D":
        return rf"\d{{{width if exact else 1},3}}+"
    if letter in "yu":
        if width == 2:
            return r"\d\d"
        return r"\d{4}" if exact else r"\d{1,4}+"
    if letter in "ZXx":
        if exact:
            return rf"{_OFFSET_HOURS}{_SIXTY}" if piece in ("Z", "ZZ", "ZZZ") else None
        return rf"{'Z|' if letter == 'X' else ''}{_OFFSET_HOURS}(?::?{_SIXTY})?"
    return {"S": rf"\d{{{width}}}" if exact else r"\d{1,9}+", "a": "(?i:[AP]M)"}.get(letter)


class TimeParser:
    """The SQL for the parts of a time. `exact` follows Hive's `unix_timestamp`, and not a descriptor.

    `checked` wraps the text of a date, for a server whose cast takes a day that its month lacks.
    """

    def __init__(
        self, value: str, pattern: str, *, exact: bool = False, checked: Callable[[str], str] = str
    ) -> None:
        self._checked = checked
        self._value = value
        self._exact = exact
        self._fields: dict[str, tuple[int, str]] = {}
        regex = ""
        groups = 0
        for piece, is_field in datepatterns.pieces(pattern):
            if not is_field:
                regex += quoting.regex(piece) if exact else re.sub(" +", r"\\s+", quoting.regex(piece))
            elif shape := _shape(piece, exact):
                regex = f"{regex}({shape})"
                groups = groups + 1
                self._fields[{"u": "y", "X": "Z", "x": "Z"}.get(piece[0], piece[0])] = groups, piece
            else:
                raise SqlError(f'"{piece}" in the date pattern "{pattern}" is not supported on this server')
        self._regex = text(rf"\A{regex}\z")

    def _text(self, letter: str) -> str:
        return f"regexp_extract({self._value}, {self._regex}, {self._fields[letter][0]})"

    def _number(self, letter: str, default: int = 0) -> str:
        if letter not in self._fields:
            return str(default)
        if letter == "M" and len(self._fields[letter][1]) > 2:
            starts = "".join(f",{name[:3].lower()}" for name in datepatterns.MONTHS)
            return f"((instr('{starts}', concat(',', lower(substr({self._text('M')}, 1, 3)))) + 3) DIV 4)"
        return f"CAST({self._text(letter)} AS int)"

    def _day(self) -> str:
        year = self._number("y", 1970 if self._exact else 1900)
        if len(self._fields.get("y", (0, ""))[1]) == 2:
            year = f"(2000 + {year})" if self._exact else f"(1969 + ({year} + 31) % 100)"
        month = f"lpad(CAST({year} AS string), 4, '0'), '-', CAST({self._number('M', 1)} AS string)"
        first = f"CAST(concat({month}, '-1') AS date)"
        if "D" in self._fields:
            day = f"date_add({first}, {self._number('D')} - 1)"
            return f"CASE WHEN year({day}) = {year} THEN {day} END"
        if self._exact:
            day = f"date_add({first}, {self._number('d', 1)} - 1)"
            return f"CASE WHEN {day} > last_day({first}) THEN last_day({first}) ELSE {day} END"
        written = f"concat({month}, '-', CAST({self._number('d', 1)} AS string))"
        return f"CAST({self._checked(written)} AS date)"

    @property
    def timestamp(self) -> str:
        """As written or, with an offset, in UTC. NULL if the text is no such time."""
        hour = self._number("H")
        if "h" in self._fields:
            afternoon = f"if(upper({self._text('a')}) = 'PM', 12, 0)" if "a" in self._fields else "0"
            hour = f"({self._number('h')} % 12 + {afternoon})"
        fraction = f"rpad({self._text('S')}, 6, '0')" if "S" in self._fields else "'0'"
        moment = timestamp(self._day(), hour, self._number("m"), self._number("s"), fraction)
        if self._exact and "h" in self._fields and "a" not in self._fields:
            # Without AM or PM, Hive has no time of day.
            moment = f"CAST({self._day()} AS timestamp)"
        if "Z" in self._fields and (self._fields.keys() & set("Hh") or not self._exact):
            offset = f"rpad(replace(replace({self._text('Z')}, ':', ''), 'Z', '+'), 5, '0')"
            moment = f"to_utc_timestamp({moment}, concat('GMT', {offset}))"
        return f"CASE WHEN {self._value} RLIKE {self._regex} THEN {moment} END"


def timestamp(day: str, hour: str, minute: str, second: str, fraction: str) -> str:
    """It is built as text, on which the session's zone has no effect."""
    clock = ", ':', ".join(f"lpad(CAST({part} AS string), 2, '0')" for part in (hour, minute, second))
    return f"CAST(concat(CAST({day} AS string), ' ', {clock}, '.', {fraction}) AS timestamp)"
