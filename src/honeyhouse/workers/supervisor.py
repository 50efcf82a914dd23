"""Running a request in the executor's process, within the limits of time and memory."""

from __future__ import annotations

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import psutil

from honeyhouse.state.jobs import Chunk, JobRequest
from honeyhouse.workers.executor import CANCEL_SECONDS, Call, JobOutcome, limits_of
from honeyhouse.workspace import Workspace

_POLL_SECONDS = 0.05
_START = "from honeyhouse.workers.executor import run; run()"


class Supervisor:
    """Runs a worker's queries in a child process, which it ends when one is past a limit.

    The process is kept from job to job, since starting it takes a second.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._project = workspace.root, workspace.settings, workspace.target.name, workspace.environment
        self._limits = workspace.settings.jobs
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        """The child process and the pipe to it. A new one is started if there is none alive."""
        if self._child and self._child[0].poll() is not None:
            self.close()
        if self._child is None:
            ours, theirs = Pipe()
            with theirs:
                # In a session of its own, it is spared the terminal's Ctrl-C, which is for the worker.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, str(theirs.fileno())],
                    stdin=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            self._child = process, ours
            ours.send(self._project)
        return self._child

    def run(
        self, request: JobRequest | Call, is_wanted: Callable[[], bool]
    ) -> tuple[JobOutcome, list[Chunk]] | None:
        """Run a request to its outcome and the chunks of its result. None if it stopped being wanted."""
        limits = self._limits
        seconds, most_memory = limits_of(request, limits)
        chunks: list[Chunk] = []
        process, pipe = self.start()
        deadline = time.monotonic() + seconds
        try:
            pipe.send(request)
            while is_wanted():
                if pipe.poll(_POLL_SECONDS):
                    message = pipe.recv()
                    if isinstance(message, JobOutcome):
                        # What a large query has left behind must not count against the next.
                        if _megabytes(process) > (limits.max_memory_mb + 256) / 2:
                            self.close()
                        return message, chunks
                    chunks.append(message)
                if _megabytes(process) > most_memory:
                    process.kill()
                    return self._failed(
                        f"the query is over the limit of {limits.max_memory_mb:,} MiB of memory."
                    )
                if time.monotonic() > deadline:
                    return self._failed(f"the query ran past the time limit of {seconds:,g} s.")
        except (EOFError, OSError):
            return self._failed("the query's process died.", is_transient=True)
        self.close()
        return None

    def _failed(self, error: str, *, is_transient: bool = False) -> tuple[JobOutcome, list[Chunk]]:
        self.close()
        return JobOutcome(error=error, is_transient=is_transient), []

    def close(self) -> None:
        """End the child. It has some seconds to cancel its statement, which on a cluster would run on."""
        if self._child:
            process, pipe = self._child
            self._child = None
            assert process.stdin
            pipe.close()
            process.stdin.close()
            deadline = time.monotonic() + CANCEL_SECONDS
            while process.poll() is None:
                if time.monotonic() > deadline or _megabytes(process) > self._limits.max_memory_mb:
                    process.kill()
                time.sleep(_POLL_SECONDS)


class Supervisors:
    """Lends supervisors to threads. One that is given back is kept, with its process, if no other is."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._idle: Supervisor | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def warm(self) -> None:
        """Have a process ready for the next request."""
        with self.lent() as supervisor:
            supervisor.start()

    @contextmanager
    def lent(self) -> Iterator[Supervisor]:
        """A supervisor that nobody else uses until the block ends."""
        with self._lock:
            supervisor = self._idle or Supervisor(self._workspace)
            self._idle = None
        try:
            yield supervisor
        finally:
            with self._lock:
                is_kept = not (self._is_closed or self._idle)
                if is_kept:
                    self._idle = supervisor
            if not is_kept:
                supervisor.close()

    def close(self) -> None:
        """End the idle process. Those that are lent end when they are given back."""
        with self._lock:
            idle = self._idle
            self._idle = None
            self._is_closed = True
        if idle:
            idle.close()


def _megabytes(process: subprocess.Popen[bytes]) -> float:
    with suppress(psutil.NoSuchProcess):
        return float(psutil.Process(process.pid).memory_info().rss) / (1 << 20)
    return 0
