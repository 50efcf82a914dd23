"""Claiming jobs, keeping their leases while they run, and writing back how they ended."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from honeyhouse.background import repeat
from honeyhouse.config.reopening import Reopening
from honeyhouse.errors import EngineError, HoneyhouseError
from honeyhouse.settings import FILE
from honeyhouse.state.database import Database
from honeyhouse.state.jobs import Job, Jobs, editing_as
from honeyhouse.state.migrations import migrate
from honeyhouse.workers.supervisor import Supervisors
from honeyhouse.workspace import Workspace

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.25
_SWEEP_SECONDS = 60
_RETRY_SECONDS = 2
_TRIES = 3
# A job that has run for longer than this may get company.
_SHORT_SECONDS = 2
_MOST_THREADS = 64


class _Equipment:
    """What a worker has opened under one version of the settings. Its jobs go on using it after a change."""

    def __init__(self, workspace: Workspace) -> None:
        # With connections of its own, it does not queue behind the clients that poll its server.
        self._database = Database(workspace.pages_database)
        migrate(self._database)
        self.at_once = workspace.settings.jobs.at_once
        self.jobs = Jobs(self._database, workspace.settings.jobs.keep)
        self.supervisors = Supervisors(workspace)

    def close(self) -> None:
        self.supervisors.close()
        self._database.close()


class _Running(NamedTuple):
    """A job that has a thread, since a monotonic time."""

    job: Job
    since: float
    thread: Future[None]


class Worker:
    """Takes jobs from the queue, oldest first. Setting `wake` makes it look for one at once.

    Short jobs take turns in one process. Only beside long ones does it start another, up to `at_once`,
    and one owner never gets the last. Given `reopen`, it takes up changed settings before its next job.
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
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "job")
        self._running: list[_Running] = []

    @property
    def jobs(self) -> Jobs:
        """The queue that it takes jobs from."""
        return self._equipment.latest.jobs

    def drain(self, seconds: float = 0) -> int:
        """Run jobs until so long has passed, and none is waiting or running. Returns how many were taken."""
        count = 0
        deadline = time.monotonic() + seconds
        while not self._stopped.is_set():
            if time.monotonic() > self._swept + _SWEEP_SECONDS:
                self.jobs.sweep()
                self._swept = time.monotonic()
            self._wake.clear()
            self._reap()
            equipment = self._equipment.current()
            if job := self._claim(equipment):
                if self._equipment.is_due():
                    # The settings changed after they were read, and the job may be younger than the change.
                    self.jobs.release(job)
                    continue
                thread = self._threads.submit(self._run, equipment, job)
                self._running.append(_Running(job, time.monotonic(), thread))
                thread.add_done_callback(lambda _: self._wake.set())
                count += 1
            elif time.monotonic() >= deadline and not self._running:
                break
            else:
                self._wake.wait(_POLL_SECONDS)
        return count

    def _reap(self) -> None:
        """Forget the jobs that have ended, and raise what one of their threads has."""
        for each in [each for each in self._running if each.thread.done()]:
            self._running.remove(each)
            each.thread.result()

    def _claim(self, equipment: _Equipment) -> Job | None:
        running = self._running
        if len(running) >= equipment.at_once:
            return None
        if any(time.monotonic() < each.since + _SHORT_SECONDS for each in running):
            return None
        # Their jobs in the editor count with their queries.
        owners = Counter(each.job.owner.removeprefix(editing_as("")) for each in running)
        full = [owner for owner, count in owners.items() if count >= equipment.at_once - 1]
        return equipment.jobs.claim(but_of=[*full, *map(editing_as, full)])

    def serve(self) -> None:
        """Run jobs until it is stopped, through any outage of the database."""

        def work() -> None:
            self._equipment.current().supervisors.warm()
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
        """Stop the worker, from any thread. The jobs that are running go back to the queue."""
        self._stopped.set()
        self._wake.set()

    def close(self) -> None:
        """Give its jobs back, end their processes, and close the connections to the database."""
        self.stop()
        self._threads.shutdown()
        self._equipment.latest.close()

    def _run(self, equipment: _Equipment, job: Job) -> None:
        jobs = equipment.jobs
        try:
            with self._leased(job) as lost, equipment.supervisors.lent() as supervisor:
                ended = supervisor.run(job.request, lambda: not (lost.is_set() or self._stopped.is_set()))
                if not ended:
                    jobs.release(job)
                    return
                outcome, chunks = ended
                if outcome.is_transient and job.attempts < _TRIES:
                    log.warning("Job %s will be tried again: %s", job.id, outcome.error)
                    self._stopped.wait(_RETRY_SECONDS * job.attempts)
                    jobs.release(job)
                elif outcome.columns is None:
                    if jobs.fail(job, outcome.error):
                        log.info("Job %s failed: %s", job.id, outcome.error)
                else:
                    caveats = [{"kind": each.kind, "message": each.message} for each in outcome.caveats]
                    if jobs.succeed(job, outcome.columns, chunks, outcome.tables_read, caveats):
                        log.info("Job %s succeeded.", job.id)
        except EngineError as error:
            jobs.fail(job, f"the result could not be stored: {error}")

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
