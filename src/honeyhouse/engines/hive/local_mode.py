"""Hive's local mode, in which queries run in the server's own JVM, as in Apache's Docker image.

There Hive has one record, in `IOContextMap`, of which file is being read. Queries that run at once overwrite
each other's, and so count rows in the wrong partition with no error. They must therefore take turns.
"""

from __future__ import annotations

import errno
import logging
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from weakref import WeakSet

log = logging.getLogger(__name__)
_THREADS = "hive.server2.async.exec.threads"
_locks: WeakSet[socket.socket] = WeakSet()


def mixes_up_queries(value_of: Callable[[str], str]) -> bool:
    """Whether a server is in local mode, and does not itself run one statement at a time."""
    if value_of("hive.execution.engine") == "mr":
        is_local = value_of("mapreduce.framework.name") == "local"
    else:
        is_local = value_of("tez.local.mode") == "true"
    return is_local and value_of(_THREADS) != threads_for_one_statement(value_of)


def threads_for_one_statement(value_of: Callable[[str], str]) -> str:
    """Unless its interval is zero or less, the check for idle sessions keeps one of the threads for good."""
    checks_sessions = re.match("0*[1-9]", value_of("hive.server2.session.check.interval"))
    return "2" if checks_sessions else "1"


@cache
def warn_once(server: str, threads: str) -> None:
    """Say what taking turns on one machine cannot prevent."""
    log.warning(
        "Hive at %s is in local mode, where queries that run at once give wrong numbers."
        " Honeyhouse runs one at a time from this machine, but cannot hold back other clients."
        " Set %s to %s in the server's hive-site.xml.",
        server,
        _THREADS,
        threads,
    )


@contextmanager
def turn(port: int, pause: Callable[[], None]) -> Iterator[None]:
    """Wait until no other thread or process of this machine has a statement running at a server's port.

    The lock is the name of an abstract socket, which all users share, and which ends with its process.
    """
    with socket.socket(socket.AF_UNIX) as lock:
        _locks.add(lock)
        while not _takes(lock, f"\0honeyhouse-hive-{port}"):
            pause()
        yield


def _takes(lock: socket.socket, name: str) -> bool:
    try:
        lock.bind(name)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


def _close_inherited_locks() -> None:
    """A Python task may fork a pool during another step's turn. The pool would keep that turn."""
    for lock in _locks:
        lock.close()


os.register_at_fork(after_in_child=_close_inherited_locks)
