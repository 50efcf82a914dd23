"""A folder on some file system, and that file system's failures as Honeyhouse's errors."""

from __future__ import annotations

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

from honeyhouse.errors import EngineError, HoneyhouseError

_BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Volume:
    """An open storage: the folder `root` of `files`, an fsspec file system.

    `hadoop_url` is that folder as Hive and Spark know it. It is None if the folder is on
    their default file system, whose name only they can tell.
    """

    files: Any
    root: str
    hadoop_url: str | None = field(repr=False)

    @property
    def is_local(self) -> bool:
        """Whether the files are on this machine."""
        return "file" in self.files.protocol

    @property
    def renames_folders(self) -> bool:
        """Whether a folder can be moved in one step. In an object store it is only the start of some keys."""
        return self.is_local or "hdfs" in self.files.protocol or "webhdfs" in self.files.protocol

    def entries(self, folder: str) -> dict[str, dict[str, Any]]:
        """What is in a folder now, by path. One that is not there is empty.

        fsspec's `exists`, `find` and `walk` would also take a storage that is down for an empty one.
        """
        self.files.invalidate_cache()
        try:
            return {entry["name"]: entry for entry in self.files.ls(folder, detail=True)}
        except FileNotFoundError:
            return {}

    def copy_file(self, source: str, target: str) -> None:
        """Copy a file into a folder that exists."""
        with self.files.open(source) as original, self.files.open(target, "wb") as copy:
            shutil.copyfileobj(original, copy, _BLOCK_BYTES)

    def read(self, path: str) -> IO[bytes]:
        """Open a file. If the storage fails midway, that is told as its failure, and not as the file's."""
        file: IO[bytes] = self.files.open(path)
        if self.is_local:
            return file
        return io.BufferedReader(_RemoteFile(self, file), _BLOCK_BYTES)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raise what the file system raises as one of Honeyhouse's errors."""
        try:
            yield
        except (OSError, RuntimeError) as error:
            raise self.explain(error) from error

    def explain(self, error: Exception) -> HoneyhouseError:
        """What went wrong, and whether trying again may cure it."""
        return EngineError(f"the storage failed: {first_line(str(error))}")


def first_line(message: str) -> str:
    """A message without the trace that a server has put after it."""
    return message.strip().partition("\n")[0]


class _RemoteFile(io.RawIOBase):
    def __init__(self, volume: Volume, file: IO[bytes]) -> None:
        self._volume = volume
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with self._volume.translate_errors():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        # The default would ask the server for 8 kB at a time.
        with self._volume.translate_errors():
            return self._file.read()

    def close(self) -> None:
        self._file.close()
        super().close()
