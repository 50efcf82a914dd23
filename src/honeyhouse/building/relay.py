"""Letting a step's thread have the project's Python functions called in the thread that began the run.

A project's code need not be safe in threads, and only in the main thread can Ctrl-C stop it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from honeyhouse.errors import Cancelled

T = TypeVar("T")


class Relay:
    """Any thread may `call`. One thread answers the calls, whenever it is in `wait`."""

    def __init__(self) -> None:
        # None only wakes the waiting thread.
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def call(self, work: Callable[[], T]) -> T:
        """Have the waiting thread do some work, and return its result."""
        answer: Future[T] = Future()
        self._calls.put((work, answer))
        return answer.result()

    def watch(self, step: Future[Any]) -> None:
        """Have `wait` notice the end of a step."""
        step.add_done_callback(lambda _: self._calls.put(None))

    def wait(self, steps: Collection[Future[T]], *, refusing: bool = False) -> list[Future[T]]:
        """Answer calls, or refuse them, until one of some watched steps is done. Returns those that are."""
        while not (done := [step for step in steps if step.done()]):
            asked = self._calls.get()
            if asked is None:
                continue
            work, answer = asked
            try:
                if not refusing:
                    answer.set_result(work())
            except Exception as error:
                answer.set_exception(error)
            finally:
                if not answer.done():
                    answer.set_exception(Cancelled("the run was stopped"))
        return done
