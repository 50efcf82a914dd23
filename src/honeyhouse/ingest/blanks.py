"""What stands in a stored file where a record was erased, and putting it there.

A record's bytes are overwritten, and its line ends stay. So every other record keeps its line's number and
its place, and a file that grows is still its old self and more.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Mapping
from typing import IO

from honeyhouse.errors import LoadError

# ASCII's "cancel" fills a record's first line, and the character after it any other lines.
FIRST = "\x18"
LATER = "\x19"
# In a JSON document it is this object, and then spaces.
OBJECT = '{"":0}'
# A string beside a document's records becomes this, and then spaces.
STRING = '""'
_BLANK_BYTES = re.compile(rb'\0{0,3}[\x18\x19][\x18\x19\0]*|\{"":0\} *|"" +')
# Where `lines.blocks` ends a line, although the file does not.
_HOLE = re.compile("(?<=[^\0])(\0{16,})")
_WIDE_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}

# By the line on which each erased record starts, the numbers of its other lines.
Records = Mapping[int, Iterable[int]]


def is_blank(line: str) -> bool:
    """Whether a line is what is left of an erased record."""
    return line.startswith((FIRST, LATER)) and not line.strip(FIRST + LATER)


def is_blank_utf8(line: bytes) -> bool:
    """The same for a line of a pulled file, with its line end."""
    return line[:1] in (b"\x18", b"\x19")


def exact_codec(encoding: str, start: bytes) -> str:
    """The codec for a file that begins so, in which a byte order mark is read and written as any text."""
    if encoding in ("utf-16", "utf-32"):
        named = (name for bom, name in _WIDE_BOMS.items() if start.startswith(bom) and encoding in name)
        return next(named, f"{encoding}-le")
    return encoding.removesuffix("-sig")


def filled(text: str, filler: str, codec: str) -> str:
    """As many of a character as take the bytes of a text."""
    return filler * (len(text.encode(codec, errors_for(codec))) // len(filler.encode(codec)))


def errors_for(codec: str) -> str:
    """The handler by which bytes that are no text are written as they were read."""
    return "surrogatepass" if codec.startswith(("utf-16", "utf-32")) else "surrogateescape"


def blank_lines(stream: IO[bytes], copy: IO[bytes], codec: str, records: Records) -> None:
    """Copy a file of lines, with some records overwritten."""
    if "\n".encode(codec) == b"\n":
        codec = "latin-1"  # Only the line ends matter, and this gives back every byte as it was.
    fillers = {number: LATER for others in records.values() for number in others}
    fillers |= dict.fromkeys(records, FIRST)
    reader = io.TextIOWrapper(stream, codec, errors_for(codec), newline="")
    writer = io.TextIOWrapper(copy, codec, errors_for(codec), newline="")
    number = 0
    try:
        for line in reader:
            for at, piece in enumerate(_HOLE.split(line) if "\0" in line else (line,)):
                if at % 2 == 0:
                    number += 1
                    if number in fillers:
                        piece = _overwritten(piece, fillers[number], codec)
                writer.write(piece)
    except UnicodeError as error:
        raise LoadError(f"it is not {codec} text: {error.args[-1]}") from None
    finally:
        writer.detach()
        reader.detach()


def _overwritten(line: str, filler: str, codec: str) -> str:
    text = line.lstrip("\ufeff").rstrip("\r\n")
    return line.replace(text, filled(text, filler, codec), 1)


def agrees(stored: IO[bytes], delivered: IO[bytes]) -> bool:
    """Whether a delivery has the bytes of a stored file, wherever those are not overwritten."""
    while piece := stored.read(1 << 20) + stored.readline(1 << 24):
        other = bytearray(delivered.read(len(piece)))
        for blank in _BLANK_BYTES.finditer(piece):
            other[blank.start() : blank.end()] = blank[0]
        if other != piece:
            return False
    return True
