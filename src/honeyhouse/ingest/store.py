"""The original bytes of every loaded file, kept in the target's storage."""

from __future__ import annotations

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

import fsspec

from honeyhouse.errors import EngineError, LoadError
from honeyhouse.ingest.compression import Head, decompressed
from honeyhouse.processes import make_scratch, sync

STDIN = "-"


class RawStore:
    """A file is copied to a local spool first, so that what is hashed, parsed and kept is the same."""

    def __init__(self, storage: str, spool_parent: Path) -> None:
        self._files, self._root = fsspec.core.url_to_fs(storage)
        self._spool_parent = spool_parent
        self._spool: Path | None = None
        self._spooled: dict[str, Path] = {}

    def spool(self, source: str, path: str) -> str:
        """Take a copy of a file, or of standard input. Returns the key that it will be kept under."""
        key = f"raw/{source}/{uuid4().hex}"
        try:
            self._spool = self._spool or make_scratch(self._spool_parent)
            self._spooled[key] = self._spool / uuid4().hex
            with (
                sys.stdin.buffer if path == STDIN else open(path, "rb") as original,
                self._spooled[key].open("wb") as copy,
            ):
                shutil.copyfileobj(original, copy, 1 << 20)
        except OSError as error:
            raise LoadError(f"it cannot be copied: {error.strerror}") from None
        return key

    @contextmanager
    def open(self, key: str, length: int | None = None) -> Iterator[IO[bytes]]:
        """A file's decompressed content, or its first `length` bytes. An expired file has none."""
        if not key:
            yield io.BytesIO()
            return
        try:
            with (
                self._spooled[key].open("rb")
                if key in self._spooled
                else self._files.open(f"{self._root}/{key}") as stored,
                decompressed(stored) as content,
            ):
                yield content if length is None else io.BufferedReader(Head(content, length))
        except FileNotFoundError:
            raise EngineError(
                f"the raw file {key} is missing from the storage", remedy="Restore it from a backup."
            ) from None

    def keep(self, key: str) -> None:
        """Move a spooled file into the storage, for good."""
        if spooled := self._spooled.pop(key, None):
            target = f"{self._root}/{key}"
            try:
                self._files.makedirs(target.rpartition("/")[0], exist_ok=True)
                if "file" in self._files.protocol:
                    shutil.move(spooled, target)
                    sync(Path(target))
                    sync(Path(target).parent)
                else:
                    self._files.put_file(str(spooled), target)
            except OSError as error:
                raise EngineError(f"the raw file cannot be stored: {error}") from error

    def kept(self, source: str) -> set[str]:
        """The keys of all of a source's files in the storage."""
        paths = self._files.find(f"{self._root}/raw/{source}")
        return {f"raw/{source}/{path.rpartition('/')[2]}" for path in paths}

    def remove(self, key: str) -> None:
        """Delete a file, whether it is spooled, kept or already gone."""
        if spooled := self._spooled.pop(key, None):
            spooled.unlink(missing_ok=True)
            return
        with suppress(FileNotFoundError):
            self._files.rm_file(f"{self._root}/{key}")

    def close(self) -> None:
        """Delete the spooled files that were not kept."""
        if self._spool:
            shutil.rmtree(self._spool, ignore_errors=True)
        self._spool = None
        self._spooled = {}
