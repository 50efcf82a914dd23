"""A JSON array, or indented objects, as one object on each line.

    [                                {"id": 1,   "tags": []}
      {"id": 1,              ->      {"id": 2}
       "tags": []},
      {"id": 2}
    ]

Each object keeps its own text, so no number loses a digit. Memory is bounded by the largest object.
"""

from __future__ import annotations

import io
import json
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from typing import IO

from honeyhouse.errors import LoadError
from honeyhouse.ingest import blanks, lines
from honeyhouse.ingest.lines import BLOCK_CHARACTERS, MAX_LINE_CHARACTERS, Block

_ARRAY = r'\[\s*(?:\{\s*["}]|\]\s*$)'
_INDENTED = r'\{\s*\n\s*"|\{[^\n]*[,{\[]\s*\n(?:[ \t]+["{]|\{\s*\n)'
# Amazon Firehose writes objects with nothing between them. An array's items may come without its brackets.
_RUN_TOGETHER = r'\{"[^\n]*\}\{"[^\n]*\n?\Z'
_WITH_COMMAS = r'\{ *"[^\n]*\},\r?\n\{ *"'
_START = re.compile(
    rf"[\ufeff\s]*(?:{_ARRAY}|{_INDENTED}|{_RUN_TOGETHER}|{_WITH_COMMAS}|{re.escape(blanks.OBJECT)})"
)
_BETWEEN_VALUES = re.compile(r"[\ufeff\s,:]*")
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_LINE_BREAK = re.compile(r"\n\s*")
# What can remain of a value that is cut off, after the place at which the parser stops.
_CUT_OFF = re.compile(r"[\w.+\\-]*\s*")
# The values are not wanted, only their ends, and `len` takes a number of any size.
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)


def is_document(start: str) -> bool:
    """Whether a file that begins so is JSON whose objects do not each have a line."""
    return bool(_START.match(start))


def blocks(stream: IO[bytes], encoding: str, key: str | None, warn: Callable[[str], None]) -> Iterator[Block]:
    """The objects, as lines. With a `key`, they are the list that each outer object has there.

    An object that the file's end cuts off is an unended line.
    """
    reader = io.TextIOWrapper(stream, encoding, errors="replace", newline=None)
    scanner = _Scanner(reader)
    try:
        yield from lines.in_blocks(map(_as_line, scanner.records(key)))
    finally:
        if not stream.closed:
            reader.detach()
    if scanner.is_cut_off:
        warn("it ends in the middle of its JSON, so records may be missing")
    if scanner.rest:
        yield lines.block_of(scanner.count + 1, _LINE_BREAK.sub(" ", scanner.rest), unended=True)


def _as_line(record: str) -> str:
    return blanks.FIRST if record == blanks.OBJECT else _LINE_BREAK.sub(" ", record)


def blank(
    stream: IO[bytes],
    again: IO[bytes],
    copy: IO[bytes],
    codec: str,
    key: str | None,
    numbers: Collection[int],
    is_erased: Callable[[str], bool],
) -> None:
    """Copy a document, with the objects of some numbers overwritten. It is open twice: `again` is copied.

    Around the list of records, each string that `is_erased` is emptied.
    """
    scanned, reader, writer = (
        io.TextIOWrapper(each, codec, blanks.errors_for(codec), newline="") for each in (stream, again, copy)
    )
    # Each place's start and length, and what is to stand there.
    places: list[tuple[int, int, str]] = []

    def search(start: int, text: str) -> None:
        for string in _STRING.finditer(text):
            if is_erased(string[0]):
                places.append((start + string.start(), len(string[0]), blanks.STRING))

    scanner = _Scanner(scanned, on_other_value=search)
    for text in scanner.records(key):
        if scanner.count in numbers:
            places.append((scanner.position - len(text), len(text), blanks.OBJECT))
    if scanner.count + 1 in numbers:
        places.append((scanner.position, len(scanner.rest), blanks.OBJECT))
    done = 0
    for start, length, stand_in in places:
        while done < start:
            done += writer.write(reader.read(min(start - done, BLOCK_CHARACTERS)))
        writer.write(stand_in + blanks.filled(reader.read(length), " ", codec)[len(stand_in) :])
        done += length
    shutil.copyfileobj(reader, writer)
    for each in (scanned, reader, writer):
        each.detach()


class _EndOfFile(Exception):
    """The file ended inside a value."""


class _Scanner:
    """Steps through a text's JSON values. Afterwards, `rest` is the start of one that was cut off.

    `on_other_value` hears of the position and the text of each value beside the list of records.
    """

    def __init__(
        self, reader: io.TextIOWrapper, on_other_value: Callable[[int, str], None] = lambda *_: None
    ) -> None:
        self._on_other_value = on_other_value
        self.count = 0
        self.is_cut_off = False
        self.rest = ""
        self._reader = reader
        self._text = ""
        self._at = 0
        self._lines_dropped = 0
        self._characters_dropped = 0

    @property
    def position(self) -> int:
        """How many characters it has passed: those of the last record, and none of the `rest`."""
        return self._characters_dropped + self._at

    def records(self, key: str | None) -> Iterator[str]:
        """The text of each record."""
        try:
            for record in self._documents(key):
                self.count += 1
                yield record
        except _EndOfFile:
            self.is_cut_off = True
            self.rest = self._text[self._at :].strip()

    def _documents(self, key: str | None) -> Iterator[str]:
        while mark := self._next_mark():
            if mark == "[":
                yield from self._items()
            elif mark == "{" and key:
                yield from self._items_at(key)
            else:
                yield self._value()

    def _items(self) -> Iterator[str]:
        self._at += 1
        while self._next_mark() != "]":
            yield self._value()
        self._at += 1

    def _items_at(self, key: str) -> Iterator[str]:
        self._at += 1
        is_found = False
        while self._next_mark() != "}":
            name = json.loads(self._value())
            if self._next_mark() == "[" and name == key:
                is_found = True
                yield from self._items()
            else:
                text = self._value()
                self._on_other_value(self.position - len(text), text)
        if not is_found:
            raise LoadError(
                f'its JSON has no list at "{key}"', line=self._line(self._at), remedy='Check "records".'
            )
        self._at += 1

    def _next_mark(self) -> str:
        """The first character of the next value, or a closing bracket. Empty at the end of the file."""
        while True:
            between = _BETWEEN_VALUES.match(self._text, self._at)
            assert between
            self._at = between.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> str:
        while True:
            try:
                _, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not (error.msg.startswith("Unterminated") or _CUT_OFF.fullmatch(self._text, error.pos)):
                    cause = f"it is not valid JSON: {error.msg.removesuffix(' at').lower()}"
                    raise LoadError(cause, line=self._line(error.pos)) from None
                if not self._read_more():
                    raise _EndOfFile from None
            except RecursionError:
                raise LoadError("its JSON is nested too deeply", line=self._line(self._at)) from None
            else:
                # A number at the very end may have more digits.
                if not _CUT_OFF.fullmatch(self._text, end) or not self._read_more():
                    value = self._text[self._at : end]
                    self._at = end
                    return value

    def _read_more(self) -> bool:
        if len(self._text) - self._at > MAX_LINE_CHARACTERS:
            raise LoadError(
                f"a JSON value is longer than the limit of {MAX_LINE_CHARACTERS:,} characters",
                line=self._line(self._at),
                remedy='If it holds the list of records, give that list\'s key as "records".',
            )
        if more := self._reader.read(BLOCK_CHARACTERS):
            self._lines_dropped += self._text.count("\n", 0, self._at)
            self._characters_dropped += self._at
            self._text = self._text[self._at :] + more
            self._at = 0
        return bool(more)

    def _line(self, position: int) -> int:
        return self._lines_dropped + self._text.count("\n", 0, position) + 1
