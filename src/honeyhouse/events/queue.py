"""The queue of beacons that pass the filter. By default it is the collector's files themselves."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from honeyhouse.errors import HoneyhouseError, install
from honeyhouse.events import beacon, hourly
from honeyhouse.events.beacon import Event
from honeyhouse.events.protocol import Queue

if TYPE_CHECKING:
    from honeyhouse.events.stream import StreamQueue

# Often, so that a reader takes events a few at a time, and not in bursts that hold up its other work.
_POLL_SECONDS = 0.02


class FileQueue:
    """The queue as the collector's own files: those of a folder and, with `origins`, of the folders in it."""

    def __init__(self, folder: Path, wanted: Mapping[str, Collection[str]], *, origins: bool = True) -> None:
        self._folder = folder
        self._wanted = wanted
        self._origins = origins

    def read(self, after: str = "", wait: float = 0) -> tuple[list[Event], str]:
        """See `Queue.read`. A position is JSON, with a file's name and an offset for each origin."""
        positions = json.loads(after) if after.startswith("{") else {}
        deadline = time.monotonic() + wait
        while True:
            lines: list[bytes] = []
            for origin in self._origin_names():
                position = hourly.LogPosition(*positions.get(origin, ()))
                found, positions[origin] = hourly.lines_after(self._folder / origin, position)
                lines += found
            events = [each for each in map(beacon.event_of, lines) if each and each.matches(self._wanted)]
            if events or (not lines and time.monotonic() >= deadline):
                return events, json.dumps(positions, sort_keys=True)
            if not lines:
                time.sleep(_POLL_SECONDS)

    def _origin_names(self) -> list[str]:
        names = [""]
        if self._origins:
            names += [each.name for each in self._folder.glob("*/")]
        return names

    def close(self) -> None:
        """It holds nothing open between reads."""


def open_stream(url: str, table: str) -> StreamQueue:
    """The queue in Redis. Its package is an extra, and so is imported only here."""
    try:
        from honeyhouse.events.stream import StreamQueue
    except ModuleNotFoundError as error:
        raise HoneyhouseError(
            f"a queue in Redis needs the package {error.name}",
            remedy=install("redis"),
        ) from None
    return StreamQueue(url, table)


def open_queue(root: Path, table: str, wanted: Mapping[str, Collection[str]], redis: str | None) -> Queue:
    """The queue of a table's beacons: in Redis if there is its URL, and otherwise in the project's inbox."""
    if redis:
        return open_stream(redis, table)
    return FileQueue(hourly.folder_of(root, table), wanted)
