"""Room on Python's stack for deeply nested SQL, without changing the host program's recursion limit for good.

Parsing takes some 30 frames for each level of brackets, and other passes a few for each term of a long
sum. Ordinary SQL fits the usual limit, which is then never touched. A pass that overflows is run again
under a higher one, and the host's own is put back as soon as no pass is running in any thread.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from honeyhouse.errors import SqlError

MAX_BRACKETS = 100
_FRAMES = 60 * MAX_BRACKETS
P = ParamSpec("P")
T = TypeVar("T")


class _Passes:
    """Counts the passes that are running. Python aborts if the limit falls below a thread's depth."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._hosts_limit: int | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._running += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._running -= 1
            if self._running == 0 and self._hosts_limit is not None:
                sys.setrecursionlimit(self._hosts_limit)
                self._hosts_limit = None

    def make_room(self) -> None:
        """Raise the limit, until the last pass ends."""
        with self._lock:
            if self._hosts_limit is None:
                self._hosts_limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._hosts_limit, _FRAMES))


_PASSES = _Passes()


def recursive(function: Callable[P, T]) -> Callable[P, T]:
    """Mark the entry to a recursive pass over SQL. The pass must be one that can safely be run twice."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        with _PASSES:
            try:
                return function(*args, **kwargs)
            except RecursionError:
                _PASSES.make_room()
            try:
                return function(*args, **kwargs)
            except RecursionError:
                raise too_deep() from None

    return run


def too_deep(line: int | None = None) -> SqlError:
    """The refusal of SQL that is past the limit."""
    remedy = f"The limit is {MAX_BRACKETS} levels. Split it into CTEs or tasks."
    return SqlError("the SQL is nested too deeply", line=line, remedy=remedy)
