"""The original bytes of every loaded file, kept in the target's storage."""

from __future__ import annotations

import gzip
import hashlib
import io
import shutil
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, cast
from uuid import uuid4

from honeyhouse.errors import EngineError, LoadError
from honeyhouse.ingest.compression import Head, compression_of, decompressed
from honeyhouse.processes import make_scratch, sync
from honeyhouse.state.files import RawFile
from honeyhouse.storage import open_volume

STDIN = "-"
_MOVES_AT_ONCE = 8


class DamagedFile(EngineError):
    """The stored copy of a raw file is missing, or is no longer what was loaded."""

    def __init__(self, raw_file: RawFile) -> None:
        source = raw_file.stored_as.split("/")[1]
        super().__init__(
            f"the stored copy of {raw_file.name}, {raw_file.stored_as}, is damaged or missing",
            remedy=(
                "Load the original again, restore the copy from a backup,"
                f" or give it up with `honeyhouse unload {source} '#{raw_file.id}'`."
            ),
        )
        self.raw_file = raw_file


class RawStore:
    """A file is copied to a local spool first, so that what is hashed, parsed and kept is the same."""

    def __init__(self, storage: str, spool_parent: Path) -> None:
        self._volume = open_volume(storage)
        self._files = self._volume.files
        self._root = self._volume.root
        self._spool_parent = spool_parent
        self._spool: Path | None = None
        self._spooled: dict[str, Path] = {}
        # The keys whose content has been checked against its hash.
        self._intact: set[str] = set()

    def spool(self, source: str, path: str) -> str:
        """Take a copy of a file, or of standard input. Returns the key that it will be kept under."""
        try:
            with (
                sys.stdin.buffer if path == STDIN else open(path, "rb") as original,
                self.spooling(source) as (key, copy),
            ):
                shutil.copyfileobj(original, copy, 1 << 20)
        except OSError as error:
            raise LoadError(f"it cannot be copied: {error.strerror}") from None
        return key

    def spool_folder(self) -> Path:
        """The local folder of the spool. If this process is killed, a later one deletes it."""
        self._spool = self._spool or make_scratch(self._spool_parent)
        return self._spool

    @contextmanager
    def spooling(self, source: str, like: str | None = None) -> Iterator[tuple[str, IO[bytes]]]:
        """A new file in the spool, and its key. It is gzipped if the file of the key `like` is compressed."""
        key = f"raw/{source}/{uuid4().hex}"
        self._spooled[key] = self.spool_folder() / uuid4().hex
        is_compressed = False
        if like:
            with self._open_stored(like) as stored:
                is_compressed = compression_of(stored) is not None
        path = self._spooled[key]
        with gzip.open(path, "wb", compresslevel=6) if is_compressed else path.open("wb") as file:
            yield key, cast(IO[bytes], file)

    @contextmanager
    def open(self, key: str, length: int | None = None) -> Iterator[IO[bytes]]:
        """A file's decompressed content, or its first `length` bytes. An expired file has none."""
        if not key:
            yield io.BytesIO()
            return
        with self._open_stored(key) as stored, decompressed(stored) as content:
            yield content if length is None else io.BufferedReader(Head(content, length))

    def _open_stored(self, key: str) -> IO[bytes]:
        if key in self._spooled:
            return self._spooled[key].open("rb")
        try:
            return self._volume.read(f"{self._root}/{key}")
        except FileNotFoundError:
            raise
        except OSError as error:
            raise self._volume.explain(error) from error

    def open_checked(self, file: RawFile, length: int | None = None) -> AbstractContextManager[IO[bytes]]:
        """As `open`, but raises `DamagedFile` unless the content is what was loaded."""
        if not self.is_intact(file):
            raise DamagedFile(file)
        return self.open(file.stored_as, length)

    def is_intact(self, file: RawFile) -> bool:
        """Whether a file's stored copy has its hash. The first call for a file reads all of it."""
        key = file.stored_as
        if not key or key in self._spooled or key in self._intact:
            return True
        digest = hashlib.sha256()
        try:
            with self.open(key) as content:
                while block := content.read(1 << 20):
                    digest.update(block)
        except (FileNotFoundError, LoadError):
            return False
        if digest.hexdigest() == (file.stored or file.stages[-1]).digest:
            self._intact.add(key)
        return key in self._intact

    def spool_start(self, source: str, key: str, length: int) -> str:
        """Spool a file's first bytes as a file of their own. Returns its key."""
        with self.open(key, length) as content, self.spooling(source) as (start, copy):
            shutil.copyfileobj(content, copy, 1 << 20)
        return start

    def keep_as(self, spooled: str, key: str) -> None:
        """Move a spooled file into the storage, in the place of another."""
        self._spooled[key] = self._spooled.pop(spooled)
        self.keep([key])

    def keep(self, keys: Iterable[str]) -> None:
        """Move spooled files into the storage. Any other key is there already."""
        moves = {f"{self._root}/{key}": self._spooled.pop(key) for key in keys if key in self._spooled}
        folders = {target.rpartition("/")[0] for target in moves}
        with self._volume.translate_errors():
            for folder in folders:
                self._files.makedirs(folder, exist_ok=True)
            # Each file waits for the disk or the network, and they can wait together.
            with ThreadPoolExecutor(_MOVES_AT_ONCE) as pool:
                list(pool.map(self._move, moves.values(), moves))
            if self._volume.is_local:
                for folder in folders:
                    sync(Path(folder))

    def _move(self, spooled: Path, target: str) -> None:
        if self._volume.is_local:
            shutil.move(spooled, target)
            sync(Path(target))
        else:
            self._files.put_file(str(spooled), target)

    def kept(self, source: str) -> set[str]:
        """The keys of a source's files that are in the storage."""
        with self._volume.translate_errors():
            paths = self._volume.entries(f"{self._root}/raw/{source}")
        return {f"raw/{source}/{path.rpartition('/')[2]}" for path in paths}

    def folders_with_files(self, parent: str) -> list[str]:
        """The names of the folders that have any file, in the storage's `raw` or its `tables`."""
        with self._volume.translate_errors():
            return sorted(
                path.rpartition("/")[2]
                for path, entry in self._volume.entries(f"{self._root}/{parent}").items()
                if entry["type"] == "directory" and self._has_file(path)
            )

    def _has_file(self, folder: str) -> bool:
        entries = self._volume.entries(folder)
        return any(entry["type"] != "directory" or self._has_file(path) for path, entry in entries.items())

    def remove(self, key: str) -> None:
        """Delete a file, whether it is spooled or kept."""
        if spooled := self._spooled.pop(key, None):
            spooled.unlink(missing_ok=True)
            return
        with self._volume.translate_errors(), suppress(FileNotFoundError):
            self._files.rm_file(f"{self._root}/{key}")

    def close(self) -> None:
        """Delete what was spooled and not kept."""
        if self._spool:
            shutil.rmtree(self._spool, ignore_errors=True)
        self._spool = None
        self._spooled = {}
