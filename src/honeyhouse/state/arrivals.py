"""The files that lie in each source's inbox, and those that were refused."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database, put
from honeyhouse.state.erasures import Erasures
from honeyhouse.state.schema import arrivals, refusals

_BY_HAND = ""
# For each source.
REFUSALS_KEPT = 50


class Arrival(NamedTuple):
    """`stamp` changes when the file is worth reading again. `error` is why it was refused."""

    path: str
    stamp: str
    error: str | None = None


class Refusal(NamedTuple):
    """The last time, in UTC, that a source refused a path, and why."""

    refused_at: datetime
    source: str
    path: str
    error: str

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return os.path.basename(self.path)


def storable(text: str) -> str:
    """Text with a file's name in it, which need not be UTF-8."""
    return os.fsencode(text).decode(errors="backslashreplace")


class Arrivals:
    """The ledger's part that knows what each inbox held at its last scan, and what was refused.

    A file is known by its path's hash. The path that is kept is only for showing, and names no erased person.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def in_inbox(self, source: str, paths: Iterable[str]) -> dict[str, Arrival]:
        """Those of some paths that were there at the last scan."""
        rows = {row.path_hash: row for row in self._where(source, arrivals.c.stamp != _BY_HAND)}
        known = ((path, rows.get(_hash(path))) for path in paths)
        return {path: Arrival(path, row.stamp, row.error) for path, row in known if row}

    def refused(self, source: str) -> list[Arrival]:
        """The files whose refusal is still an incident."""
        rows = self._where(source, arrivals.c.error.is_not(None))
        return sorted(Arrival(row.path, row.stamp, row.error) for row in rows)

    def refusals(self) -> list[Refusal]:
        """Every source's last refusals, the latest first. They stay when their incidents are over."""
        rows = self._database.rows(sa.select(refusals))
        return sorted(
            (Refusal(row.refused_at, row.source, row.path, row.error) for row in rows), reverse=True
        )

    def save(self, source: str, seen: Iterable[Arrival]) -> None:
        """Record some files as they were just seen."""
        self._change(source, seen, ())

    def forget_all_but(self, source: str, paths: Iterable[str]) -> None:
        """Forget the files that have left the inbox."""
        known = {row.path_hash for row in self._where(source, arrivals.c.stamp != _BY_HAND)}
        if gone := known.difference(map(_hash, paths)):
            self._change(source, (), gone)

    def note_refusals(self, source: str, errors: Mapping[str, str]) -> None:
        """Keep what a load by hand refused, by path, until the source's next such load."""
        earlier = [row.path_hash for row in self._where(source, arrivals.c.stamp == _BY_HAND)]
        if earlier or errors:
            self._change(source, [Arrival(path, _BY_HAND, error) for path, error in errors.items()], earlier)

    def _change(self, source: str, seen: Iterable[Arrival], gone_hashes: Iterable[str]) -> None:
        erased = Erasures(self._database).erased()
        with self._database.transaction() as connection:
            for path_hash in gone_hashes:
                connection.execute(sa.delete(arrivals).filter_by(source=source, path_hash=path_hash))
            # MySQL would round this column up to the next second.
            now = utc_now().replace(microsecond=0)
            has_refused = False
            for path, stamp, error in seen:
                key = {"source": source, "path_hash": _hash(path)}
                row = {
                    "path": erased.redacted_name(storable(path)),
                    "error": error and erased.redacted_name(storable(error))[:4000],
                }
                put(connection, arrivals, **key, **row, stamp=stamp)
                if error:
                    put(connection, refusals, **key, **row, refused_at=now)
                    has_refused = True
            if has_refused:
                _forget_oldest_refusals(connection, source)

    def _where(self, source: str, condition: sa.ColumnElement[bool]) -> Sequence[sa.Row[Any]]:
        return self._database.rows(sa.select(arrivals).filter_by(source=source).where(condition))


def _forget_oldest_refusals(connection: sa.Connection, source: str) -> None:
    latest_first = (
        sa.select(refusals.c.path_hash)
        .filter_by(source=source)
        .order_by(refusals.c.refused_at.desc(), refusals.c.path.desc())
    )
    for path_hash in connection.scalars(latest_first).all()[REFUSALS_KEPT:]:
        connection.execute(sa.delete(refusals).filter_by(source=source, path_hash=path_hash))


def _hash(path: str) -> str:
    return hashlib.sha256(storable(path).encode()).hexdigest()
