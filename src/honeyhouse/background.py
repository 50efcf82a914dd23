"""Work that goes on beside the main thread's."""

from __future__ import annotations

import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from honeyhouse.errors import HoneyhouseError, TransientError

_log = logging.getLogger(__name__)


def repeat(work: Callable[[], None], pause: float, what: str, stop: threading.Event) -> None:
    """Do the work again and again, whatever it raises, and tell once of each failure and recovery."""
    failure = None
    while not stop.wait(max(pause, 0.5) if failure else pause):
        try:
            work()
        except Exception as error:
            # One outage has many wordings. Another lasting fault is news.
            cause = str(error) if isinstance(error, HoneyhouseError | OSError) else repr(error)
            kind = "outage" if isinstance(error, TransientError | OSError) else cause
            if kind != failure:
                failure = kind
                _log.warning("%s is held up, and will catch up. %s", what, cause)
        else:
            if failure:
                _log.info("%s works again.", what)
            failure = None


@contextmanager
def repeating(work: Callable[[], None], pause: float, what: str) -> Iterator[None]:
    """Run `repeat` in a thread, until the block ends."""
    stop = threading.Event()
    thread = threading.Thread(target=repeat, args=(work, pause, what, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def keep_cancelling(cancel: Callable[[], None], done: threading.Event, after: float = 0) -> None:
    """In a thread, wait `after` seconds and then call `cancel` again and again, until `done` is set.

    A cancel that falls between two statements stops neither, which is why it is repeated.
    """

    def insist() -> None:
        pause = after
        while not done.wait(pause):
            with suppress(HoneyhouseError):
                cancel()
            pause = 0.2

    threading.Thread(target=insist, daemon=True).start()


@contextmanager
def cancelling_on_interrupt(cancel: Callable[[], None]) -> Iterator[None]:
    """Call `cancel` from a thread at Ctrl-C or a polite kill. Only the main thread may use this.

    Python handles a signal when the main thread next runs Python, and a long statement may not let it.
    """
    heard, told = socket.socketpair()
    told.setblocking(False)

    def listen() -> None:
        with heard:
            while numbers := heard.recv(16):
                if signal.SIGINT in numbers or signal.SIGTERM in numbers:
                    cancel()

    threading.Thread(target=listen, daemon=True).start()
    earlier = signal.set_wakeup_fd(told.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        told.close()
