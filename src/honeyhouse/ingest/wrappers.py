"""Taking a container's lines out of what Docker, Kubernetes or Compose wrapped them in.

    docker       {"log":"sold\\n","stream":"stdout","time":"2024-03-01T09:00:00.5Z"}
    kubernetes   2024-03-01T09:00:00.5Z stdout F sold
    compose      web-1  | 2024-03-01T09:00:00.5Z sold

The line is `sold` in each. Records are framed from the lines, so a stack trace can still be one record.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.descriptors.records import WRAPPER_PARTS
from honeyhouse.ingest import lines
from honeyhouse.ingest.lines import MAX_LINE_CHARACTERS, MAX_RECORD_LINES, Block

_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)"
_RUNTIME = re.compile(rf"({_TIME}) (stdout|stderr) ([FP])(?::\S*)?(?: |$)(.*)")
# As `kubectl logs --prefix` writes them.
_KUBECTL = re.compile(rf"\[pod/(\S+)\] (?:({_TIME}) )?(.*)")
_COLOUR = r"(?:\x1b\[[\d;]*[A-Za-z])*"
_COMPOSE = re.compile(rf"{_COLOUR}([\w.-]+) +\|{_COLOUR} ?{_COLOUR}(?:({_TIME})(?: |$))?(.*)")
# Docker cuts a long line into pieces of 16 KiB, less the bytes of a character that would be split.
_DOCKER_PIECE_BYTES = 16_000


class Unwrapped(NamedTuple):
    """A container's line, with what the wrapper says of it. If it `goes_on`, it is a piece of a long one."""

    line: str
    time: str = ""
    stream: str = ""
    container: str = ""
    goes_on: bool = False


def _docker(line: str) -> Unwrapped | None:
    try:
        entry = json.loads(line)
        text, stream, time = (entry[key] for key in ("log", "stream", "time"))
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    if not (isinstance(text, str) and stream in ("stdout", "stderr") and re.fullmatch(_TIME, str(time))):
        return None
    # JSON can spell half of a surrogate pair, which is no text.
    encoded = text.encode(errors="replace")
    goes_on = not text.endswith("\n") and len(encoded) >= _DOCKER_PIECE_BYTES
    return Unwrapped(encoded.decode().rstrip("\r\n").replace("\n", " "), time, stream, goes_on=goes_on)


def _kubernetes(line: str) -> Unwrapped | None:
    if found := _RUNTIME.match(line):
        return Unwrapped(found[4], found[1], found[2], goes_on=found[3] == "P")
    if found := _KUBECTL.match(line):
        return Unwrapped(found[3], found[2] or "", container=found[1])
    return None


def _compose(line: str) -> Unwrapped | None:
    found = _COMPOSE.match(line)
    return Unwrapped(found[3], found[2] or "", container=found[1]) if found else None


# For each value of a descriptor's `wrapper`: a line taken out of it, or None if the line is not wrapped.
WRAPPERS: dict[str, Callable[[str], Unwrapped | None]] = {
    "docker": _docker,
    "kubernetes": _kubernetes,
    "compose": _compose,
}


class Unwrapper:
    """Unwraps a file's lines, and afterwards puts the wrapper's parts before each record.

    Lines keep their numbers. A long line stands at its last piece, and its other pieces become blank.
    """

    def __init__(self, wrapper: str, warn: Callable[[str], None]) -> None:
        self._unwrap = WRAPPERS[wrapper]
        self._warn = warn
        self._pieces: dict[str, str] = {}
        self._piece_numbers: dict[str, list[int]] = {}
        # By the number of a long line's last piece, those of its others.
        self.earlier_pieces: dict[int, list[int]] = {}
        # The parts of the latest lines, of which the first has the number `_first`.
        self._parts = pa.array([], pa.string())
        self._first = 1

    def blocks(self, wrapped: Iterable[Block]) -> Iterator[Block]:
        """The same blocks, unwrapped. A line that is not wrapped stays as it is."""
        for block in wrapped:
            found = [self._whole(*each) for each in enumerate(block.text.split("\n"), block.first)]
            parts = ["".join(f"{getattr(each, part)}\t" for part in WRAPPER_PARTS) for each in found]
            # A record that is still being framed began no further back than this.
            kept = self._parts[-MAX_RECORD_LINES - 1 :]
            self._first = block.first - len(kept)
            self._parts = pa.concat_arrays([kept, pa.array(parts, pa.string())])
            text = "\n".join(each.line for each in found)
            yield lines.block_of(block.first, text, overlong=block.overlong, unended=block.unended)
        if self._pieces:
            self._warn("it ends with a piece of a long line, which is skipped until the rest has come")

    def with_parts(self, numbers: pa.Array, records: pa.Array) -> pa.Array:
        """The records that start on the lines of these numbers, each after its first line's parts."""
        return pc.binary_join_element_wise(self._parts.take(pc.subtract(numbers, self._first)), records, "")

    def is_same_writer(self, number: int, other: int) -> bool:
        """Whether two lines came from one container, on one stream. Only such can be one record."""
        first, second = (
            self._parts[each - self._first].as_py().partition("\t")[2] for each in (number, other)
        )
        # The piece of a long line has left a blank one, with no parts.
        return bool(first == second or not second.strip())

    def _whole(self, number: int, line: str) -> Unwrapped:
        found = self._unwrap(line) or Unwrapped(line)
        if found.stream in self._pieces:
            found = found._replace(line=self._pieces.pop(found.stream) + found.line)
        if found.goes_on and len(found.line) < MAX_LINE_CHARACTERS:
            self._pieces[found.stream] = found.line
            self._piece_numbers.setdefault(found.stream, []).append(number)
            return Unwrapped("")
        if found.stream in self._piece_numbers:
            self.earlier_pieces[number] = self._piece_numbers.pop(found.stream)
        return found
