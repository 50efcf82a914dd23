"""Following a file of settings, in a process that lives long."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from honeyhouse.errors import HoneyhouseError

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5


class _Closable(Protocol):
    """What `Reopening` can hold: anything that is closed when it is replaced."""

    def close(self) -> None: ...


T = TypeVar("T", bound=_Closable)


class Reopening(Generic[T]):
    """Something that was opened with a file's settings, and is opened again whenever the file changes.

    If the new settings cannot be used, the old ones stay, and `is_behind` is true until they can.
    """

    def __init__(self, file: Path, opened: T, reopen: Callable[[], T]) -> None:
        self.latest = opened
        self.is_behind = False
        self._file = file
        self._reopen = reopen
        self._content = self._read()
        self._tried_at = 0.0
        self._lock = threading.Lock()

    def is_due(self) -> bool:
        """Whether `current` would open it again, which may take time."""
        if self.is_behind and time.monotonic() > self._tried_at + _RETRY_SECONDS:
            return True
        return self._read() != self._content

    def current(self) -> T:
        """What goes with the file as it is now."""
        with self._lock:
            if self.is_due():
                self._replace()
            return self.latest

    def _replace(self) -> None:
        content = self._read()
        try:
            opened = self._reopen()
        except HoneyhouseError as error:
            if content != self._content:
                log.warning("%s has changed, but the earlier settings stay. %s", self._file.name, error)
            self.is_behind = True
        else:
            previous = self.latest
            self.latest = opened
            self.is_behind = False
            previous.close()
        self._content = content
        self._tried_at = time.monotonic()

    def _read(self) -> bytes | None:
        try:
            return self._file.read_bytes()
        except OSError:
            return None
