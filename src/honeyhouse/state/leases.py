"""Leases, by which one process at a time works on a step.

Each grant of a lease has a higher fencing number. A holder that stalled past its term, and was
taken over, finds its number stale and can commit nothing.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import HoneyhouseError, TransientError
from honeyhouse.periods import ALWAYS, Period, utc_now
from honeyhouse.processes import is_dead, this_process
from honeyhouse.state.database import Database
from honeyhouse.state.schema import leases

TERM = timedelta(seconds=60)
log = logging.getLogger(__name__)

_NAMED = leases.c.name == sa.bindparam("lease")
_CREATE = sa.insert(leases).prefix_with("OR IGNORE", dialect="sqlite").prefix_with("IGNORE", dialect="mysql")
_READ = sa.select(leases).where(_NAMED)
_CHANGE = sa.update(leases).where(_NAMED, leases.c.fence == sa.bindparam("held"))


@dataclass(frozen=True)
class Lease:
    """One grant of a lease. `fence` is its fencing number."""

    name: str
    fence: int


# What this process could not give back, for want of its database. Others wait for these to lapse.
_UNRETURNED: set[tuple[str, Lease]] = set()


def _is_live(row: sa.Row[Any]) -> bool:
    return bool(row.holder and row.expires_at > utc_now() and not is_dead(row.holder))


class Leases:
    """The ledger's part that grants leases, each for a `term` at a time."""

    def __init__(self, database: Database, term: timedelta = TERM) -> None:
        self._database = database
        self._term = term

    @contextmanager
    def hold(self, name: str) -> Iterator[Lease]:
        """Wait for a lease, and keep renewing it until the block ends."""
        waited = 0
        while not (lease := self._take(name)):
            waited += 1
            if waited == 20:
                log.info("Waiting for %s, which another process is working on.", name.rstrip("/"))
            time.sleep(min(0.02 * waited, 1))
        done = threading.Event()
        threading.Thread(target=self._keep, args=(lease, done), daemon=True).start()
        try:
            yield lease
        finally:
            done.set()
            try:
                with self._database.transaction(durable=False) as connection:
                    connection.execute(_CHANGE, {"lease": name, "held": lease.fence, "holder": None})
            except HoneyhouseError:
                _UNRETURNED.add((self._database.label, lease))

    def hold_step(self, node: str, period: Period = ALWAYS) -> AbstractContextManager[Lease]:
        """Hold the lease of one period of a node."""
        return self.hold(f"{node}/{period.key}")

    def is_step_held(self, node: str, period: Period = ALWAYS) -> bool:
        """Whether a live process is working on a step now."""
        return any(map(_is_live, self._database.rows(_READ, {"lease": f"{node}/{period.key}"})))

    @contextmanager
    def fenced(self, lease: Lease) -> Iterator[sa.Connection]:
        """A transaction during which the lease is certainly held: it locks the lease's row."""
        with self._database.transaction() as connection:
            renewal = {"lease": lease.name, "held": lease.fence, "expires_at": utc_now() + self._term}
            if not connection.execute(_CHANGE, renewal).rowcount:
                raise _taken_over(lease)
            yield connection

    def require_held(self, lease: Lease) -> None:
        """Raise if another process has taken the lease over. It locks nothing, and writes nothing."""
        [row] = self._database.rows(_READ, {"lease": lease.name})
        if row.fence != lease.fence:
            raise _taken_over(lease)

    def _take(self, name: str) -> Lease | None:
        grant = {"holder": this_process(), "expires_at": utc_now() + self._term}
        # A power cut that undoes this ends the holder too.
        with self._database.transaction(durable=False) as connection:
            if (row := connection.execute(_READ, {"lease": name}).first()) is None:
                created = connection.execute(_CREATE, {"name": name, "fence": 1, **grant})
                return Lease(name, 1) if created.rowcount else None
            if _is_live(row):
                unreturned = (self._database.label, Lease(name, row.fence))
                if unreturned not in _UNRETURNED:
                    return None
                _UNRETURNED.discard(unreturned)
            taken = connection.execute(
                _CHANGE, {"lease": name, "held": row.fence, "fence": row.fence + 1, **grant}
            )
            return Lease(name, row.fence + 1) if taken.rowcount else None

    def _keep(self, lease: Lease, done: threading.Event) -> None:
        while not done.wait(self._term.total_seconds() / 4):
            with suppress(HoneyhouseError), self.fenced(lease):
                pass


def _taken_over(lease: Lease) -> TransientError:
    return TransientError(f"another process took over {lease.name.rstrip('/')} while this one was stalled")
