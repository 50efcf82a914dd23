"""Bytes as blocks of lines, in flat memory."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.errors import LoadError

MAX_LINE_CHARACTERS = 8 << 20
OVERLONG = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
MAX_RECORD_LINES = 10_000
BLOCK_CHARACTERS = 4 << 20
# After a crash or a copy-and-truncate, a log has holes of NULs; joined files have a BOM inside.
_LEADING_JUNK = re.compile("^[\0\ufeff]+", re.MULTILINE)
_HOLE = re.compile("\0{16,}")


@dataclass(frozen=True)
class Block:
    """Lines, of which the first has the number `first`. `text` is those lines, joined.

    An `overlong` block is the start of one line that is past the limit. An `unended` block is a
    last line with no line end.
    """

    first: int
    text: str
    lines: pa.Array
    overlong: bool = False
    unended: bool = False

    @property
    def last(self) -> int:
        """The number of the last line."""
        return self.first + len(self.lines) - 1

    def may_have_start(self, start: str) -> bool:
        """False if no line begins with the text. It goes by first bytes alone, and spares a search."""
        return bool(self._first_bytes[start.encode()[0]])

    @cached_property
    def _first_bytes(self) -> np.ndarray:
        """For each byte, how many lines begin with it. An empty line counts as its neighbour."""
        _, offsets, content = self.lines.buffers()
        starts = np.frombuffer(offsets, np.int32, len(self.lines), 4 * self.lines.offset)
        data = np.frombuffer(content or b"\n", np.uint8)
        return np.bincount(data.take(starts, mode="clip"), minlength=256)


def blocks(stream: IO[bytes], encoding: str) -> Iterator[Block]:
    """Any of LF, CRLF and CR ends a line, as in Hive. Bytes that do not decode become U+FFFD."""
    reader = io.TextIOWrapper(stream, encoding, errors="replace", newline=None)
    number = 1
    rest = ""
    cut = None
    try:
        while piece := reader.read(BLOCK_CHARACTERS):
            if cut is not None:
                if "\n" not in piece:
                    continue
                yield block_of(number, cut, overlong=True)
                number = number + 1
                piece = piece.partition("\n")[2]
                cut = None
            text = rest + piece
            if "\0" in text or "\ufeff" in text:
                text = _HOLE.sub("\n", _LEADING_JUNK.sub("", text))
            if (end := text.find("\n")) > MAX_LINE_CHARACTERS:
                yield block_of(number, text[:1000], overlong=True)
                number = number + 1
                text = text[end + 1 :]
            whole, newline, rest = text.rpartition("\n")
            if newline:
                yield (block := block_of(number, whole))
                number = block.last + 1
            if len(rest) > MAX_LINE_CHARACTERS:
                cut = rest[:1000]
                rest = ""
    except UnicodeError as error:
        raise LoadError(
            f"it is not {encoding} text: {error}", remedy='Set "encoding" in the descriptor.'
        ) from None
    finally:
        if not stream.closed:
            reader.detach()
    if rest or cut is not None:
        yield block_of(number, cut or rest, overlong=cut is not None, unended=True)


def in_blocks(texts: Iterable[str]) -> Iterator[Block]:
    """Blocks of lines that come one by one. A text may be several lines."""
    number = 1
    remaining = iter(texts)
    while True:
        taken = []
        size = 0
        for text in remaining:
            taken.append(text)
            size += len(text) + 1
            if size > BLOCK_CHARACTERS:
                break
        if not taken:
            return
        yield (block := block_of(number, "\n".join(taken)))
        number = block.last + 1


def count(found: Iterable[Block]) -> tuple[int, bool]:
    """How many whole lines there are, and whether a last one without a line end follows."""
    whole = 0
    unended = False
    for block in found:
        whole = block.last - block.unended
        unended = block.unended
    return whole, unended


def block_of(first: int, text: str, *, overlong: bool = False, unended: bool = False) -> Block:
    """The block of a text's lines."""
    # Arrow takes bytes three times as fast as text that is not ASCII.
    whole = pa.array([text.encode()], pa.binary()).view(pa.string())
    return Block(first, text, pc.split_pattern(whole, "\n").values, overlong, unended)
