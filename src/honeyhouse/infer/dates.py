"""Finding dates and times in text, however they are written.

One grammar knows the parts of a time, and the orders in which people write them. A match says which
characters are which part. Its Java pattern, a regular expression for its like, and its value all follow:

    Fri Mar  1 09:05:00 CET 2024   ->   EEE MMM d HH:mm:ss z yyyy
    24/03/01 9:05 PM               ->   yy/M/d h:mm a, or d/M/yy h:mm a
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import regex

from honeyhouse.descriptors import zones
from honeyhouse.descriptors.spellings import MONTHS as SHORT_MONTHS
from honeyhouse.descriptors.times import ISO
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.datepatterns import MONTHS, WEEKDAYS

# What the numbers of a date such as 01/02/03 may stand for.
ORDERS = ("dmy", "mdy", "ymd")
# A time with no year is given this one, which has a 29 February.
ANY_YEAR = 2000
# A zone as the time zone database names it.
PLACE = (
    "(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)"
    "(?:/[A-Z][A-Za-z_]+(?:-[A-Za-z]+)*(?:[+-][0-9]+)?)+"
)


def _names(names: tuple[str, ...]) -> str:
    return f"(?i:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in names)})"


# Each group is named for its letters in a Java pattern. A `number` is a day, a month or a year.
# Java has no letters for `ordinal` and `place`, nor for some spellings of the others: see `respelling.py`.
_YEAR = r"(?P<yyyy>(?:19|20)\d\d)"
_MONTH = rf"(?P<MMM>{_names(MONTHS)}|Sept)(?![a-z])"
_DAY = r"(?P<d>\d\d?)(?:(?P<ordinal>st|nd|rd|th)(?=[ ,]))?"
_NUMBER = r"(?P<number>\d\d?)"
_MONTH_DAY = r"(?P<MM>0[1-9]|1[0-2])(?P<dd>[0-3]\d)"
_WHOLE_DATES = (
    r"(?P<yyyy>[12]\d{3}|9999)[-/.](?P<MM>\d\d?)[-/.](?P<dd>\d\d?)",
    rf"{_YEAR}[年년] ?(?P<M>\d\d?)[月월] ?{_DAY}[日일]",
    rf"{_YEAR}[-/. ]{_MONTH}[-/. ] ?{_DAY}",
    rf"{_NUMBER}[-/.]{_NUMBER}[-/.]{_YEAR}",
    rf"(?<![A-Za-z.]){_NUMBER}(?P<mark>[-/.]){_NUMBER}(?P=mark)(?P<number>\d\d)",
    rf"{_DAY}(?:[-/]|\.? ?){_MONTH}(?:[-/]|[.,]? ?){_YEAR}",
    rf"{_DAY}(?:[-/]{_MONTH}[-/](?P<yy>\d\d)| ?{_MONTH} ?(?P<yy>\d\d)(?![:.]\d\d:\d\d\b(?!:)))",
    rf"{_MONTH}[-/. ]{{1,3}}{_DAY}(?:[-/]|,? +){_YEAR}",
    rf"{_YEAR}{_MONTH_DAY}",
)
# These are dates only if a clock with seconds follows.
_WEAK_DATES = (
    rf"{_MONTH}[-/. ]{{1,2}}{_DAY}",
    rf"{_DAY}[-/ ]{_MONTH}",
    rf"{_YEAR}-(?P<DDD>[0-3]\d\d)",
    rf"(?P<yy>\d\d){_MONTH_DAY}",
    rf"{_NUMBER}[-/.]{_NUMBER}",
    rf"{_MONTH_DAY}(?= \d\d:)",
)
# A comma that may well end a CSV value starts no fraction.
_FRACTION = r"(?:[.:](?P<S>\d{1,9})|,(?P<S>(?:\d{3}){1,3})(?![\d,.;]|$))?"
_WITH_SECONDS = (
    rf"(?:(?P<HH>\d\d?):(?P<mm>\d\d?):(?P<ss>\d\d?){_FRACTION}"
    rf"|(?P<HH>[0-2]\d)(?P<gap>[-._]?)(?P<mm>[0-5]\d)(?P=gap)(?P<ss>[0-5]\d)(?:(?P<S>\d{{3}})|{_FRACTION}))"
)
_BETWEEN = r"(?:[Tt]|,? +|,? at | - |[-_:./@]| ?(?P<a>[上下]午|오[전후]) ?)"
_ZONE_NAME = rf"(?P<z>{zones.ANY_NAME})(?![A-Za-z])"
_OFFSET = r"(?P<Z>[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)(?![\w.]|[:-]\d)"
_SHORT_OFFSET = r"(?:UTC|GMT)(?P<Z>[+-]\d(?::[0-5]\d)?)(?![\w.])"
_NAME_OR_PLACE = rf"(?:{_ZONE_NAME}|(?P<place>{PLACE}))"
_ZONE = (
    rf"(?:(?P<X>[Zz])(?![A-Za-z])| ?(?:UTC|GMT)?{_OFFSET}(?: {_ZONE_NAME})?| ?{_SHORT_OFFSET}"
    rf"| ?{_NAME_OR_PLACE}| ?\[{_NAME_OR_PLACE}\]| ?\({_NAME_OR_PLACE}\))?"
)
_HALF_DAY = r"(?:[ \u202f]?(?P<a>(?:[AP]M|[ap]m)\b|[APap]\.[Mm]\.))?"
_START = rf"(?<!\d|\d[-/:])(?:(?<![A-Za-z])(?P<EEE>{_names(WEEKDAYS)})\.?,? +)?"
_WHOLE_DATE = f"(?:{'|'.join(_WHOLE_DATES)})"
_TIME = (
    rf"{_START}(?:{_WHOLE_DATE}(?:{_BETWEEN}?{_WITH_SECONDS}|{_BETWEEN}(?P<HH>\d\d?):(?P<mm>\d\d))"
    rf"{_HALF_DAY}{_ZONE}"
    rf"|(?P<HH>\d\d?):(?P<mm>\d\d):(?P<ss>\d\d){_FRACTION}{_HALF_DAY}{_ZONE}"
    rf",? {_WHOLE_DATE}(?![-/.:T ]?\d\d?:)"
    rf"|(?:{'|'.join(_WEAK_DATES)}){_BETWEEN}{_WITH_SECONDS}{_HALF_DAY}{_ZONE}"
    rf"(?(MMM)(?: {_YEAR}(?![\w.:-]){_ZONE})?))(?!\d)"
)
_IN_LINE = regex.compile(_TIME)
_TIME_OR_DATE = regex.compile(rf"{_TIME}|{_START}{_WHOLE_DATE}(?!\d|\.\d)")
_WHOLE_VALUE = regex.compile(_TIME_OR_DATE.pattern.replace("|$))?", "))?"))
_HELPERS = ("mark", "gap")

_SHAPES = {
    "yyyy": r"\d{4}",
    "DDD": r"\d{3}",
    "MMM": "[A-Za-z]{3,9}",
    "EEE": "[A-Za-z]{3,9}",
    "S": r"\d+",
    "a": r"(?:[APap]\.[Mm]\.|[APap][Mm]|[上下]午|오[전후])",
    "X": "[Zz]",
    "Z": r"[+-]\d\d?(?::?\d\d)?",
    "ordinal": "[a-z]{2}",
    "place": r"[A-Za-z_]+/[\w/+-]+",
    "z": "[A-Z]{3,4}",
}
_CLOCK_PARTS = ("HH", "mm", "ss", "S", "a", "X", "Z", "z", "place")


class TimePiece(NamedTuple):
    """A part of a time, such as its `yyyy`. With no `part`, it is the text between two."""

    part: str
    text: str


@dataclass(frozen=True)
class WrittenTime:
    """A date or a time as it stands in a text, from the position `start`."""

    start: int
    text: str
    pieces: tuple[TimePiece, ...]

    def get(self, part: str) -> str | None:
        """The text of one of its parts, if it has that."""
        return next((each.text for each in self.pieces if each.part == part), None)

    @property
    def family(self) -> tuple[str, ...]:
        """What it shares with the other times of one format: its date's parts and marks."""
        found = []
        for part, text in self.pieces:
            if part in _CLOCK_PARTS:
                break
            found.append(part or re.sub(" +", " ", text))
        return tuple(found)

    @property
    def has_year(self) -> bool:
        """Whether a year is written."""
        return bool(self.get("yyyy") or self.get("yy")) or len(self._numbers) == 3

    @property
    def shape(self) -> str:
        """A regular expression for times that are written like it."""
        shapes = []
        for at, (part, text) in enumerate(self.pieces):
            neighbours = [each for each in self.pieces[max(at - 1, 0) : at + 2] if each.text.isdecimal()]
            if part:
                shapes.append(_SHAPES.get(part, r"\d\d" if len(neighbours) > 1 else r"\d\d?"))
            else:
                shapes.append(re.sub(" +", " +", quoting.regex(text)))
        return "".join(shapes)

    def pattern(self, order: str) -> str:
        """What a descriptor's `original` says for it."""
        if re.match(ISO, self.text):
            return "iso"
        written = []
        for part, text in self._in_order(order):
            if not part:
                written.append(re.sub(r"[^\W\d_]+", r"'\g<0>'", re.sub(" +", " ", text)))
            elif part in ("MMM", "EEE") and len(text) > 3:
                written.append(part + part[0])
            elif part == "S":
                written.append("S" * 9 if len(text) > 6 else "SSS")
            else:
                written.append("h" if part == "HH" and self.get("a") else part)
        return "".join(written)

    def value(self, order: str) -> datetime | None:
        """The time as it is written, whatever its zone. None if there is none such in that order."""
        parts = dict(self._in_order(order))
        if "number" in parts:
            return None
        year = int(parts.get("yyyy", ANY_YEAR))
        if "yy" in parts:
            year = datetime.strptime(parts["yy"].zfill(2), "%y").year
        hour, minute, second = (int(parts.get(each, 0)) for each in ("HH", "mm", "ss"))
        if "a" in parts:
            if not 0 < hour <= 12:
                return None
            hour = hour % 12 + (12 if parts["a"].upper() == "PM" else 0)
        month = parts.get("MM") or parts.get("M") or 1
        if "MMM" in parts:
            month = SHORT_MONTHS.index(parts["MMM"][:3].lower()) + 1
        try:
            moment = datetime(
                year, int(month), int(parts.get("dd") or parts.get("d") or 1), hour, minute, second
            )
        except ValueError:
            return None
        return moment + timedelta(days=int(parts.get("DDD", 1)) - 1)

    @property
    def example(self) -> str:
        """Monday 1 January 2001, written in the same way. That is a date in every order."""
        written = []
        for part, text in self.pieces:
            if part in ("MMM", "EEE"):
                name = MONTHS[0] if part == "MMM" else WEEKDAYS[0]
                written.append(name if len(text) > 3 else name[:3])
            elif part and text.isdecimal():
                written.append("2001" if part == "yyyy" else "1".zfill(len(text)))
            else:
                written.append(text)
        return "".join(written)

    @property
    def _numbers(self) -> list[str]:
        return [text for part, text in self.pieces if part == "number"]

    def _in_order(self, order: str) -> Iterator[TimePiece]:
        """The pieces, with each `number` named. One that cannot be in that order stays a number."""
        numbers = self._numbers
        letters = order if len(numbers) == 3 else order.replace("y", "")
        is_dotted = bool(numbers) and self.has_year and TimePiece("", ".") in self.pieces[:4]
        is_possible = not (
            (order == "ymd" and numbers and len(numbers[0] if len(numbers) == 3 else "") != 2)
            or (order == "mdy" and is_dotted and all(int(each) <= 12 for each in numbers[:2]))
        )
        names = iter({"y": "yy", "m": "M", "d": "d"}[letter] for letter in letters)
        for piece in self.pieces:
            yield TimePiece(next(names), piece.text) if piece.part == "number" and is_possible else piece


def times_in(line: str) -> list[WrittenTime]:
    """The dates in a line that have a time of day."""
    found = map(_written, _IN_LINE.finditer(line))
    return [each for each in found if any(map(each.value, ORDERS))]


def dates_in(text: str) -> list[WrittenTime]:
    """All that looks like a date, with a time of day or without."""
    return list(map(_written, _TIME_OR_DATE.finditer(text)))


def whole(text: str) -> WrittenTime | None:
    """The date or the time that a text is, from end to end."""
    match = _WHOLE_VALUE.fullmatch(text)
    return _written(match) if match else None


def _written(match: regex.Match[str]) -> WrittenTime:
    parts = (name for name, text in match.groupdict().items() if text and name not in _HELPERS)
    pieces = []
    position = match.start()
    spans = sorted((span, name) for name in parts for span in match.spans(name))
    for (start, end), part in spans:
        if start > position:
            pieces.append(TimePiece("", match.string[position:start]))
        pieces.append(TimePiece(part, match.string[start:end]))
        position = end
    if position < match.end():
        pieces.append(TimePiece("", match.string[position : match.end()]))
    return WrittenTime(match.start(), match[0], tuple(pieces))
