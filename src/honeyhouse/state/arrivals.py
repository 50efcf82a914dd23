"""The files that lie in each source's inbox, and those that were refused."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.state.database import Database, put
from honeyhouse.state.schema import arrivals

_BY_HAND = ""


class Arrival(NamedTuple):
    """`stamp` changes when the file is worth reading again. `error` is why it was refused."""

    path: str
    stamp: str
    error: str | None = None


def storable(text: str) -> str:
    """Text with a file's name in it, which need not be UTF-8."""
    return os.fsencode(text).decode(errors="backslashreplace")


class Arrivals:
    """The ledger's part that knows what each inbox held at its last scan, and what was refused."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def in_inbox(self, source: str) -> dict[str, Arrival]:
        """By their `storable` paths."""
        return {each.path: each for each in self._where(source, arrivals.c.stamp != _BY_HAND)}

    def refused(self, source: str) -> list[Arrival]:
        """The files whose refusal is still an incident."""
        return self._where(source, arrivals.c.error.is_not(None))

    def save(self, source: str, seen: Iterable[Arrival], gone: Iterable[str] = ()) -> None:
        """Record some files as they were just `seen`, and forget those that have `gone`."""
        with self._database.transaction() as connection:
            for path in gone:
                connection.execute(sa.delete(arrivals).filter_by(source=source, path_hash=_hash(path)))
            for path, stamp, error in seen:
                row = {"path": storable(path), "stamp": stamp, "error": error and storable(error)[:4000]}
                put(connection, arrivals, source=source, path_hash=_hash(path), **row)

    def note_refusals(self, source: str, errors: Mapping[str, str]) -> None:
        """Keep what a load by hand refused, by path, until the source's next such load."""
        earlier = [each.path for each in self._where(source, arrivals.c.stamp == _BY_HAND)]
        if earlier or errors:
            self.save(source, [Arrival(path, _BY_HAND, error) for path, error in errors.items()], earlier)

    def _where(self, source: str, condition: sa.ColumnElement[bool]) -> list[Arrival]:
        rows = self._database.rows(sa.select(arrivals).filter_by(source=source).where(condition))
        return sorted(Arrival(row.path, row.stamp, row.error) for row in rows)


def _hash(path: str) -> str:
    return hashlib.sha256(storable(path).encode()).hexdigest()
