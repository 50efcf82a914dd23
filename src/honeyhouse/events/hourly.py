"""A folder of logs, one for each hour in UTC: appending to them, and following them as they grow."""

from __future__ import annotations

import fcntl
import os
import re
import threading
import time
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from honeyhouse.errors import HoneyhouseError, UsageError

_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d\d\.log")
_READ_BYTES = 256 << 10


def check_origin(origin: str) -> None:
    """Refuse a name for a collector or recommender that could not be a folder's."""
    if not re.fullmatch(r"([A-Za-z0-9][\w.-]{0,100})?", origin):
        raise UsageError(f'"{origin}" cannot name an origin', remedy="Use letters, digits, ., _ and -.")


def folder_of(root: Path, table: str, origin: str = "") -> Path:
    """The folder in the project's inbox to which one origin logs a table's lines."""
    return root / "inbox" / table / origin


def logs_of(root: Path, table: str) -> list[Path]:
    """A table's hourly files, of every origin."""
    top = folder_of(root, table)
    return [folder / name for folder in (top, *sorted(top.glob("*/"))) for name in _names(folder)]


def _names(folder: Path) -> list[str]:
    """The names of a folder's logs, in order. They are cached, as readers ask many times a second."""
    try:
        changed = folder.stat().st_mtime
        # Just after a change, another might get the same time.
        if time.time() <= changed + 2:
            return _list_logs(folder)
        return _cached_list(folder, changed)
    except FileNotFoundError:
        return []


@lru_cache(maxsize=32)
def _cached_list(folder: Path, _changed: float) -> list[str]:
    return _list_logs(folder)


def _list_logs(folder: Path) -> list[str]:
    return sorted(filter(_NAME.fullmatch, os.listdir(folder)))


class HourlyLog:
    """The one writer of a folder. What `append` has returned from outlives the process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise HoneyhouseError(
                f"another process is writing to {folder}", remedy="Give each its own --origin."
            ) from None
        self._file: int | None = None
        self._hour_ends = 0.0
        self._changing = threading.Lock()

    def append(self, lines: bytes, now: float) -> None:
        """Write whole lines to the file of the hour `now`.

        Call it from one thread at a time. After an OSError, the first of the lines may be there.
        """
        file = self._file if self._file is not None and now < self._hour_ends else self._open(now)
        try:
            while lines:
                lines = lines[os.write(file, lines) :]
        except OSError:
            self._hour_ends = 0  # Opening it again ends the line that was cut off.
            raise

    def _open(self, now: float) -> int:
        self._close_file()
        # Followers never look back, so neither does the writer when the clock does.
        name = max([time.strftime("%Y-%m-%dT%H.log", time.gmtime(now)), *_names(self.folder)])
        file = self._file = os.open(self.folder / name, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o644)
        if (size := os.fstat(file).st_size) and os.pread(file, 1, size - 1) != b"\n":
            os.write(file, b"\n")
        os.fsync(self._lock)
        self._hour_ends = now - now % 3600 + 3600
        return file

    def sync(self) -> None:
        """Put what has been appended on the disk. Another thread may call this."""
        with self._changing:
            if self._file is not None:
                os.fsync(self._file)
                if not os.fstat(self._file).st_nlink:
                    self._hour_ends = 0  # Someone deleted it, and further lines would go nowhere.

    def _close_file(self) -> None:
        with self._changing:
            file = self._file
            self._file = None
            self._hour_ends = 0
            if file is not None:
                try:
                    os.fsync(file)
                finally:
                    os.close(file)

    def close(self) -> None:
        """Sync the file, and let another writer have the folder."""
        self._close_file()
        os.close(self._lock)


class LogPosition(NamedTuple):
    """How far a folder has been read: a file's name, and an offset in bytes."""

    name: str = ""
    offset: int = 0


def lines_after(folder: Path, position: LogPosition) -> tuple[list[bytes], LogPosition]:
    """The next few whole lines, and the position after them."""
    # Listed before reading: a file that has a successor by now will never grow again.
    names = _names(folder)
    for name in names[bisect_left(names, position.name) :]:
        if name != position.name:
            position = LogPosition(name)
        try:
            with (folder / name).open("rb") as file:
                file.seek(position.offset)
                lines = [line for line in file.readlines(_READ_BYTES) if line.endswith(b"\n")]
        except FileNotFoundError:
            continue
        if lines:
            return [line[:-1] for line in lines], LogPosition(name, position.offset + sum(map(len, lines)))
    return [], position
