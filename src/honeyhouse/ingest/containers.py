"""What holds a file's records: lines of text, a JSON document, a workbook or a Parquet file.

It is told by the file's first bytes, and not by its name. All but Parquet are then read as lines.
"""

from __future__ import annotations

import enum
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from honeyhouse.descriptors.model import Descriptor
from honeyhouse.ingest import json_documents, layout, lines
from honeyhouse.ingest.lines import Block

_START_BYTES = 4096
# A zip archive, as .xlsx and .ods are, and a compound file, as .xls is.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = b"PAR1\x15"


class Container(enum.Enum):
    """The ways in which a file may hold its records."""

    LINES = enum.auto()
    JSON_DOCUMENT = enum.auto()
    WORKBOOK = enum.auto()
    PARQUET = enum.auto()


def start_of(stream: IO[bytes]) -> bytes:
    """The first bytes of a stream, which can still be read from its start."""
    if isinstance(stream, io.BufferedReader):
        return stream.peek(_START_BYTES)[:_START_BYTES]
    start = stream.read(_START_BYTES)
    stream.seek(0)
    return start


def binary_container(stream: IO[bytes]) -> Container | None:
    """The container of a file that is no text."""
    start = start_of(stream)
    if start.startswith(_WORKBOOK_STARTS):
        return Container.WORKBOOK
    return Container.PARQUET if start.startswith(_PARQUET_START) else None


def container_of(stream: IO[bytes], descriptor: Descriptor) -> Container:
    """How a stream holds its records. JSON is looked for only where the descriptor reads it."""
    if binary := binary_container(stream):
        return binary
    reads_json = any(version.format.is_json for version in descriptor.sources.values())
    if reads_json and not (descriptor.record_start or descriptor.wrapper):
        text = start_of(stream).decode(descriptor.encoding, "ignore")
        if descriptor.records or json_documents.is_document(text):
            return Container.JSON_DOCUMENT
    return Container.LINES


def blocks(
    stream: IO[bytes], container: Container, descriptor: Descriptor, warn: Callable[[str], None]
) -> Iterator[Block]:
    """A file's lines. A workbook's are CSV, and a JSON document has one for each object."""
    if container is Container.WORKBOOK:
        from honeyhouse.ingest import workbooks

        with seekable(stream) as file:
            yield from workbooks.blocks(
                file, descriptor.sheet, has_header(descriptor), warn, layout.sheet_mark(descriptor)
            )
    elif container is Container.JSON_DOCUMENT:
        yield from json_documents.blocks(stream, descriptor.encoding, descriptor.records, warn)
    else:
        yield from lines.blocks(stream, descriptor.encoding)


def has_header(descriptor: Descriptor) -> Callable[[list[str]], bool]:
    """Tells from a sheet's first rows whether it has the descriptor's table."""
    return lambda head: layout.of_sheet(descriptor, head).header is not None


@contextmanager
def seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The stream or, if it can only be read forwards, a copy of it."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy
