"""A file's content, whether it is plain or compressed."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from honeyhouse.errors import LoadError

_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&|\x17rE8)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", lambda stored: pa.input_stream(stored, compression="zstd")),
}


def compression_of(stored: IO[bytes]) -> str | None:
    """How a file is compressed, if it is. It can still be read from its start."""
    start = stored.read(8)
    stored.seek(0)
    return next((kind for kind, (magic, _) in _COMPRESSIONS.items() if re.match(magic, start)), None)


@contextmanager
def decompressed(stored: IO[bytes]) -> Iterator[IO[bytes]]:
    """A file's content, known by its first bytes and not by its name."""
    kind = compression_of(stored)
    yield io.BufferedReader(Head(_COMPRESSIONS[kind][1](stored), sys.maxsize, kind)) if kind else stored


class Head(io.RawIOBase):
    """The first bytes of a stream. If that decompresses, its failures are a damaged file's."""

    def __init__(self, stream: IO[bytes], length: int, compression: str | None = None) -> None:
        self._stream = stream
        self._length = length
        self._compression = compression
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            data = self._stream.read(min(len(buffer), self._length - self._position))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not self._compression:
                raise
            raise LoadError(
                f"it is a damaged {self._compression} file: {error}", remedy="Fetch it again."
            ) from None
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
