"""A time limit for a project's plugins."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from honeyhouse.errors import HoneyhouseError

T = TypeVar("T")


class TimeLimit:
    """Calls plugins in threads of their own, and gives up waiting for those that are slow.

    Python cannot stop a thread. So a plugin is not called again until its late call has ended, and one
    that hangs costs a single wait, and not a thread for each request.
    """

    def __init__(self, milliseconds: float) -> None:
        self._milliseconds = milliseconds
        self._late: dict[str, Future[Any]] = {}

    def run(self, plugin: str, work: Callable[[], T]) -> T:
        """What `work` returns or raises, if it ends in time."""
        too_slow = HoneyhouseError(
            f"It took over {self._milliseconds:g} ms", remedy="Make it faster, or raise time_limit_ms."
        )
        late = self._late.get(plugin)
        if late and not late.done():
            raise too_slow
        outcome: Future[T] = Future()

        def call() -> None:
            try:
                outcome.set_result(work())
            except (Exception, SystemExit) as error:
                outcome.set_exception(error)

        # Not in a pool, whose threads the process would wait for when it is told to end.
        threading.Thread(target=call, daemon=True).start()
        if not wait([outcome], self._milliseconds / 1000).done:
            self._late[plugin] = outcome
            raise too_slow
        return outcome.result()
