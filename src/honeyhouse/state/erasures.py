"""The log of erasures. It has keyed hashes of people's values, and never a value.

The key is in the same database, so each machine of a target has it, and a backup of the ledger restores it.
"""

from __future__ import annotations

import secrets
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database, ensure
from honeyhouse.state.schema import erasure_key, erasures

if TYPE_CHECKING:
    from honeyhouse.state.erased import Erased, Hashed

# One process at a time erases.
LEASE = "an erasure"


class Erasure(NamedTuple):
    """One `honeyhouse erase`, at a UTC time.

    `left_behind` names the frozen steps that missed late data before it, each as `NODE/PERIOD`.
    """

    id: int
    erased_at: datetime
    finished_at: datetime | None
    left_behind: list[str]


_ALL = sa.select(*(erasures.c[name] for name in Erasure._fields)).order_by(erasures.c.id)


class Erasures:
    """The ledger's part that knows who was erased, and when."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def unfinished(self) -> list[Erasure]:
        """Those that are under way, or were cut short."""
        return [Erasure(*row) for row in self._database.rows(_ALL.where(erasures.c.finished_at.is_(None)))]

    def finished_after(self, number: int) -> list[Erasure]:
        """The finished ones whose ids are above a number."""
        later = _ALL.where(erasures.c.id > number, erasures.c.finished_at.is_not(None))
        return [Erasure(*row) for row in self._database.rows(later)]

    def key(self) -> bytes:
        """The key of the hashes, which is made when it is first asked for."""
        if not self._database.rows(sa.select(erasure_key)):
            with self._database.transaction() as connection:
                ensure(connection, erasure_key, id=1, secret=secrets.token_hex(32))
        return bytes.fromhex(self._database.rows(sa.select(erasure_key))[0].secret)

    def erased(self, only: Iterable[Erasure] | None = None) -> Erased:
        """The people of some erasures, or of all."""
        from honeyhouse.state.erased import Erased, Hashed

        wanted = sa.select(erasures)
        if only is not None:
            wanted = wanted.where(erasures.c.id.in_([each.id for each in only]))
        rows = self._database.rows(wanted)
        erased = Erased(self.key() if rows else b"")
        for row in rows:
            for person in row.people:
                erased.add(Hashed(*person), row.erased_at)
        return erased

    def begin(self, people: Collection[Hashed], left_behind: Collection[str]) -> None:
        """Log an erasure, under `LEASE`. From now on every load applies it, and a run would finish it."""
        with self._database.transaction() as connection:
            last = connection.scalar(sa.select(sa.func.max(erasures.c.id))) or 0
            row = {"people": sorted(people), "left_behind": sorted(left_behind)}
            connection.execute(sa.insert(erasures), {"id": last + 1, "erased_at": utc_now(), **row})

    def finish(self, done: Iterable[Erasure]) -> None:
        """Record that nothing is left to do for some erasures."""
        change = sa.update(erasures).where(erasures.c.id.in_([each.id for each in done]))
        with self._database.transaction() as connection:
            connection.execute(change.values(finished_at=utc_now(), left_behind=[]))
