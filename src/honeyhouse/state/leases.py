"""Leases, by which one process at a time works on a step.

Each grant of a lease has a higher fencing number. A holder that stalled past its term, and was
taken over, finds its number stale and can commit nothing.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import Cancelled, HoneyhouseError, TransientError
from honeyhouse.periods import ALWAYS, Period, from_key, utc_now
from honeyhouse.processes import is_dead, this_process
from honeyhouse.state.database import Database
from honeyhouse.state.schema import leases

TERM = timedelta(seconds=60)
log = logging.getLogger(__name__)

_NAMED = leases.c.name == sa.bindparam("lease")
_CREATE = sa.insert(leases).prefix_with("OR IGNORE", dialect="sqlite").prefix_with("IGNORE", dialect="mysql")
# There may be more names than SQLite takes as parameters.
_READ = sa.select(leases).where(
    leases.c.name.in_(sa.bindparam("names", expanding=True, literal_execute=True))
)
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
    """The ledger's part that grants leases, each for a `term` at a time.

    An environment's leases have a `prefix` before their names, so that it waits for nobody else.
    """

    def __init__(self, database: Database, term: timedelta = TERM, prefix: str = "") -> None:
        self._prefix = prefix
        self._database = database
        self._term = term

    @contextmanager
    def hold(self, name: str) -> Iterator[Lease]:
        """Wait for a lease, and keep renewing it until the block ends."""
        with self._hold_all([name], threading.Event()) as [lease]:
            yield lease

    def hold_step(self, node: str, period: Period = ALWAYS) -> AbstractContextManager[Lease]:
        """Hold the lease of one period of a node."""
        return self.hold(f"{node}/{period.key}")

    def hold_steps(
        self, node: str, periods: Iterable[Period], stopping: threading.Event
    ) -> AbstractContextManager[list[Lease]]:
        """Hold the leases of several periods. The wait for them ends in an error if `stopping` is set."""
        return self._hold_all(sorted(f"{node}/{period.key}" for period in periods), stopping)

    @contextmanager
    def _hold_all(self, names: Sequence[str], stopping: threading.Event) -> Iterator[list[Lease]]:
        waited = 0
        while not (held := self._take([self._prefix + name for name in names])):
            waited += 1
            if waited == 20:
                log.info("Waiting for %s, which another process is working on.", names[0].rstrip("/"))
            if stopping.wait(min(0.02 * waited, 1)):
                raise Cancelled("the run was stopped")
        done = threading.Event()
        threading.Thread(target=self._keep, args=(held, done), daemon=True).start()
        try:
            yield held
        finally:
            done.set()
            try:
                with self._database.transaction(durable=False) as connection:
                    _change(connection, held, holder=None)
            except HoneyhouseError:
                _UNRETURNED.update((self._database.label, lease) for lease in held)

    def is_step_held(self, node: str, period: Period = ALWAYS) -> bool:
        """Whether a live process is working on a step now."""
        name = f"{node}/{period.key}"
        return any(map(_is_live, self._database.rows(_READ, {"names": [name, self._prefix + name]})))

    def is_held(self, name: str) -> bool:
        """Whether a live process holds a lease now."""
        return any(map(_is_live, self._database.rows(_READ, {"names": [name]})))

    def wait_for_steps(self) -> None:
        """Wait until each step that is being taken now has ended. Others may begin meanwhile."""

        def running() -> set[Lease]:
            rows = self._database.rows(sa.select(leases).where(leases.c.holder.is_not(None)))
            live = (row for row in rows if _is_live(row) and not self._is_unreturned(row))
            return {Lease(row.name, row.fence) for row in live if "/" in row.name}

        awaited = running()
        while awaited := awaited & running():
            time.sleep(0.05)

    def abandoned_steps(self) -> dict[str, set[Period]]:
        """By node, the periods whose leases were never given back, and have not been taken since."""
        found: dict[str, set[Period]] = {}
        for row in self._database.rows(sa.select(leases).where(leases.c.holder.is_not(None))):
            node, slash, key = row.name.rpartition("/")
            if slash and not _is_live(row):
                found.setdefault(node, set()).add(from_key(key))
        return found

    @contextmanager
    def fenced(self, *held: Lease) -> Iterator[sa.Connection]:
        """A transaction during which some leases are certainly held: it locks their rows."""
        with self._database.transaction() as connection:
            if not _change(connection, held, expires_at=utc_now() + self._term):
                raise _taken_over(held[0])
            yield connection

    def require_held(self, lease: Lease) -> None:
        """Raise if another process has taken the lease over. It locks nothing, and writes nothing."""
        [row] = self._database.rows(_READ, {"names": [lease.name]})
        if row.fence != lease.fence:
            raise _taken_over(lease)

    def _take(self, names: Sequence[str]) -> list[Lease] | None:
        """All of some leases or none, so that two processes never wait for each other."""
        rows = self._database.rows(_READ, {"names": names})
        if any(_is_live(row) and not self._is_unreturned(row) for row in rows):
            return None
        fences = {row.name: row.fence for row in rows}
        # A power cut that undoes these ends the holder too.
        if new := [{"name": name, "fence": 0} for name in names if name not in fences]:
            # In MySQL, a transaction that both made and changed rows could deadlock with another.
            with self._database.transaction(durable=False) as connection:
                connection.execute(_CREATE, new)
        free = [Lease(name, fences.get(name, 0)) for name in names]
        grants = [{"lease": each.name, "held": each.fence, "fence": each.fence + 1} for each in free]
        holder = {"holder": this_process(), "expires_at": utc_now() + self._term}
        with self._database.transaction(durable=False) as connection:
            if connection.execute(_CHANGE, [grant | holder for grant in grants]).rowcount < len(grants):
                connection.rollback()
                return None
        _UNRETURNED.difference_update((self._database.label, lease) for lease in free)
        return [Lease(each.name, each.fence + 1) for each in free]

    def _is_unreturned(self, row: sa.Row[Any]) -> bool:
        return (self._database.label, Lease(row.name, row.fence)) in _UNRETURNED

    def _keep(self, held: Sequence[Lease], done: threading.Event) -> None:
        while not done.wait(self._term.total_seconds() / 4):
            with suppress(HoneyhouseError), self.fenced(*held):
                pass


def _change(connection: sa.Connection, held: Sequence[Lease], **values: Any) -> bool:
    """Change the rows of some leases. False if any has been taken over."""
    changes = [{"lease": lease.name, "held": lease.fence, **values} for lease in held]
    return connection.execute(_CHANGE, changes).rowcount == len(held)


def _taken_over(lease: Lease) -> TransientError:
    return TransientError(f"another process took over {lease.name.rstrip('/')} while this one was stalled")
