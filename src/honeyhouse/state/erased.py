"""Telling whether a value is an erased person's, from keyed hashes alone."""

from __future__ import annotations

import hmac
import ipaddress
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

# Chinese, Japanese and Korean put no space around a name, so their characters join no word.
_LETTER = r"[^\W\u2e80-\ud7ff]"
# 1.7 and 10.0.0.7 are one word each, so neither holds the user 7. Any other character stands alone.
_WORD_OR_SIGN = re.compile(rf"{_LETTER}+(?:(?<=\d)\.\d{_LETTER}*)*|.", re.DOTALL)
# The same, and ann-marie and ann.lee are one word each too.
_NAME_OR_SIGN = re.compile(
    rf"{_LETTER}+(?:(?<=\d)\.\d{_LETTER}*|(?<=[^\W\d])[-.'@][^\W\d]{_LETTER}*)*|.", re.DOTALL
)
# As the first, and an underscore parts words too, as in ann_2024.csv.
_WORD_IN_FILE_NAME = re.compile(r"[^\W_\u2e80-\ud7ff]+(?:(?<=\d)\.\d+)*|.", re.DOTALL)
_SHORT_NUMBER = re.compile(r"\d{1,4}")
_NUMBER = re.compile(r"[+-]?[0-9]{1,38}(\.[0-9]{0,38})?")
_MORE_OF_AN_ADDRESS = re.compile(r":[0-9a-fA-F:]")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|(u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*)|([nrt])|(.))")
REDACTED = "[erased]"


class Hashed(NamedTuple):
    """One spelling of a person's value. Its `length` says which stretches of a text are worth hashing.

    One that `is_number` is for columns of numbers, in which 007 is 7. As text, those are two people.
    """

    kind: str
    digest: str
    length: int
    is_number: bool


def hashed(key: bytes, kind: str, value: str, *, as_number_too: bool) -> set[Hashed]:
    """What the log keeps of a value."""
    text = _canonical(value)
    found = {Hashed(kind, _digest(key, text), len(each), False) for each in (text, value.strip())}
    if as_number_too and (number := as_number(value)):
        found.add(Hashed(kind, _digest(key, number), len(number), True))
    return found


def as_number(text: str) -> str | None:
    """A number in its one spelling. None if the text is no number.

    >>> as_number("007"), as_number("70.0"), as_number("ann")
    ('7', '70', None)
    """
    if not _NUMBER.fullmatch(text.strip()):
        return None
    plain = f"{Decimal(text):f}"
    return plain.rstrip("0").rstrip(".") if "." in plain else plain


def _canonical(value: str) -> str:
    value = value.strip()
    if value.count(":") >= 2:
        with suppress(ValueError):
            return str(ipaddress.IPv6Address(value))
    return value


def _digest(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(errors="replace"), "sha256")[:16].hex()


class Erased:
    """The people of some erasures. It is false if there are none.

    `kinds` are all of theirs, and `last` is the UTC time of the last erasure.
    """

    def __init__(self, key: bytes = b"") -> None:
        self._key = key
        self._people: dict[str, list[tuple[Hashed, datetime]]] = defaultdict(list)
        self._lengths: set[int] = set()
        self.kinds: set[str] = set()
        self.last = datetime.min

    def __bool__(self) -> bool:
        return bool(self._people)

    def add(self, person: Hashed, erased_at: datetime) -> None:
        """Take in someone who was erased at a UTC time."""
        self._people[person.digest].append((person, erased_at))
        self._lengths.add(person.length)
        self.kinds.add(person.kind)
        self.last = max(self.last, erased_at)

    def when(self, value: object, kinds: Collection[str] | None = None) -> datetime | None:
        """The UTC time at which a text or a number was last erased, as one of some kinds or as any."""
        is_number = not isinstance(value, str)
        text = as_number(str(value)) if is_number else _canonical(str(value))
        if not text or len(text) not in self._lengths:
            return None
        times = (
            erased_at
            for person, erased_at in self._people.get(_digest(self._key, text), ())
            if person.is_number == is_number and (kinds is None or person.kind in kinds)
        )
        return max(times, default=None)

    def is_in(self, text: str, kinds: Collection[str] | None = None, *, joins_names: bool = False) -> bool:
        """Whether a text holds a value as whole words, be it plain, percent-encoded or escaped.

        With `joins_names`, ann-marie does not hold ann.
        """
        words = _NAME_OR_SIGN if joins_names else _WORD_OR_SIGN
        return any(any(self._places(each, kinds, words)) for each in _readings(text))

    def redacted(self, text: str, *, spares_short_numbers: bool = False) -> str:
        """A text with `REDACTED` for each value. A line that has one in disguise is replaced whole."""
        return self._redacted(text, _WORD_OR_SIGN, spares_short_numbers=spares_short_numbers)

    def redacted_name(self, name: str) -> str:
        """The same for a file's name or path. The 7 of access.log.7 is nobody."""
        return self._redacted(name, _WORD_IN_FILE_NAME, spares_short_numbers=True)

    def _redacted(self, text: str, word: re.Pattern[str], *, spares_short_numbers: bool) -> str:
        def places(reading: str) -> list[tuple[int, int]]:
            found = self._places(reading, None, word)
            return [
                at for at in found if not (spares_short_numbers and _SHORT_NUMBER.fullmatch(reading, *at))
            ]

        if not (self and any(map(places, _readings(text)))):
            return text
        pieces = []
        done = 0
        for start, end in sorted(places(text)):
            if start >= done:
                pieces += [text[done:start], REDACTED]
            done = max(done, end)
        lines = "".join([*pieces, text[done:]]).split("\n")
        return "\n".join(REDACTED if any(map(places, _readings(line))) else line for line in lines)

    def _places(
        self, text: str, kinds: Collection[str] | None, word: re.Pattern[str]
    ) -> Iterator[tuple[int, int]]:
        bounds = {0, *(each.end() for each in word.finditer(text))}
        for length in self._lengths:
            for end in bounds.intersection([start + length for start in bounds]):
                words = text[end - length : end]
                if words[0].isspace() or words[-1].isspace():
                    continue
                if words.count(":") >= 2 and _MORE_OF_AN_ADDRESS.match(text, end):
                    continue
                people = self._people.get(_digest(self._key, _canonical(words)), ())
                if any(kinds is None or person.kind in kinds for person, _ in people):
                    yield end - length, end


def _readings(text: str) -> set[str]:
    """A text as it is, and with the escapes of URLs, JSON and nginx undone."""
    readings = {text}
    if "\\" in text:
        readings.add(unquote(_ESCAPE.sub(_unescaped, text)))
    if "%" in text or "+" in text:
        # A URL within a URL is encoded twice.
        readings |= {unquote(text), unquote_plus(text), unquote(unquote(text))}
    return readings


def _unescaped(escape: re.Match[str]) -> str:
    byte, units, blank, other = escape.groups()
    if byte:
        return f"%{byte}"
    if units:
        return bytes.fromhex(re.sub(r"[u\\]", "", units)).decode("utf-16-be", "replace")
    return " " if blank else other
