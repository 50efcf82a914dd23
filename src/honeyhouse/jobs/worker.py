"""Claiming jobs, keeping their leases while they run, and writing back how they ended."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from honeyhouse.background import repeat
from honeyhouse.config.reopening import Reopening
from honeyhouse.errors import EngineError, HoneyhouseError
from honeyhouse.jobs.supervisor import Supervisor
from honeyhouse.settings import FILE
from honeyhouse.state.database import Database
from honeyhouse.state.jobs import Job, Jobs
from honeyhouse.state.migrations import migrate
from honeyhouse.workspace import Workspace

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.25
_SWEEP_SECONDS = 60
_RETRY_SECONDS = 2
_TRIES = 3


class _Equipment:
    """What a worker has opened under one version of the settings."""

    def __init__(self, workspace: Workspace) -> None:
        # With connections of its own, it does not queue behind the clients that poll its server.
        self._database = Database(workspace.pages_database)
        migrate(self._database)
        self.jobs = Jobs(self._database, workspace.settings.jobs.keep)
        self.supervisor = Supervisor(workspace)

    def close(self) -> None:
        self.supervisor.close()
        self._database.close()


class Worker:
    """Takes jobs from the queue, and runs one at a time. Setting `wake` makes it look for one at once.

    Given `reopen`, it takes up changed settings before its next job.
    """

    def __init__(
        self,
        workspace: Workspace,
        wake: threading.Event | None = None,
        reopen: Callable[[], Workspace] | None = None,
    ) -> None:
        self._equipment = Reopening(
            workspace.root / FILE,
            _Equipment(workspace),
            lambda: _Equipment(reopen() if reopen else workspace),
        )
        self._wake = wake or threading.Event()
        self._stopped = threading.Event()
        self._swept = -math.inf

    @property
    def jobs(self) -> Jobs:
        """The queue that it takes jobs from."""
        return self._equipment.latest.jobs

    def drain(self, seconds: float = 0) -> int:
        """Run jobs until so long has passed and none is waiting. Returns how many were taken."""
        count = 0
        deadline = time.monotonic() + seconds
        while not self._stopped.is_set():
            if time.monotonic() > self._swept + _SWEEP_SECONDS:
                self.jobs.sweep()
                self._swept = time.monotonic()
            self._wake.clear()
            if job := self._equipment.current().jobs.claim():
                if self._equipment.is_due():
                    # The settings changed after they were read, and the job may be younger than the change.
                    self.jobs.release(job)
                    continue
                self._run(job)
                count += 1
            elif time.monotonic() >= deadline:
                break
            else:
                self._wake.wait(_POLL_SECONDS)
        return count

    def serve(self) -> None:
        """Run jobs until it is stopped, through any outage of the database."""

        def work() -> None:
            self._equipment.current().supervisor.start()
            self.drain(_SWEEP_SECONDS)

        repeat(work, 0, "The worker", self._stopped)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Serve in a thread, until the block ends."""
        thread = threading.Thread(target=self.serve, name="worker")
        with closing(self):
            thread.start()
            try:
                yield
            finally:
                self.stop()
                thread.join()

    def stop(self) -> None:
        """Stop the worker, from any thread. A job that is running goes back to the queue."""
        self._stopped.set()
        self._wake.set()

    def close(self) -> None:
        """End the query's process, and close the connections to the database."""
        self._equipment.latest.close()

    def _run(self, job: Job) -> None:
        try:
            with self._leased(job) as lost:
                ended = self._equipment.latest.supervisor.run(
                    job.request, lambda: not (lost.is_set() or self._stopped.is_set())
                )
                if not ended:
                    self.jobs.release(job)
                    return
                outcome, chunks = ended
                if outcome.is_transient and job.attempts < _TRIES:
                    log.warning("Job %s will be tried again: %s", job.id, outcome.error)
                    self._stopped.wait(_RETRY_SECONDS * job.attempts)
                    self.jobs.release(job)
                elif outcome.columns is None:
                    if self.jobs.fail(job, outcome.error):
                        log.info("Job %s failed: %s", job.id, outcome.error)
                elif self.jobs.succeed(job, outcome.columns, chunks):
                    log.info("Job %s succeeded.", job.id)
        except EngineError as error:
            self.jobs.fail(job, f"the result could not be stored: {error}")
        except (KeyboardInterrupt, SystemExit):
            with suppress(HoneyhouseError):
                self.jobs.release(job)
            raise

    @contextmanager
    def _leased(self, job: Job) -> Iterator[threading.Event]:
        """Gives an event that is set if the job is cancelled or taken over.

        It has a thread of its own, so that the limits hold while the database is slow.
        """
        lost = threading.Event()
        done = threading.Event()

        def keep() -> None:
            renewed = time.monotonic()
            while not done.wait(_POLL_SECONDS):
                with suppress(HoneyhouseError):
                    if time.monotonic() > renewed + self.jobs.term.total_seconds() / 3:
                        is_held = self.jobs.renew(job)
                        renewed = time.monotonic()
                    else:
                        is_held = self.jobs.is_held(job)
                    if not is_held:
                        lost.set()
                        return

        threading.Thread(target=keep, daemon=True).start()
        try:
            yield lost
        finally:
            done.set()
