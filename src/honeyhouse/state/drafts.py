"""What the editor keeps in the database: each person's draft, the changes applied, and its jobs' orders."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database, put
from honeyhouse.state.schema import drafts, edits, errands

# No job waits or runs for so long.
_ERRANDS_KEPT = timedelta(days=30)


class DraftFile(NamedTuple):
    """A file as its author has changed it. With no `text`, it is to be deleted.

    `base` is a digest of the file that the change began from, or None if there was no file. `tab` stands
    for the browser's tab that saved it last.
    """

    path: str
    text: str | None
    base: str | None
    tab: str = ""


class Edit(NamedTuple):
    """One file of a change that was applied. A text is None where there was no file."""

    id: int
    path: str
    text_before: str | None
    text_after: str | None
    author: str
    message: str
    applied_at: datetime


class Drafts:
    """One owner's draft, which may have several files."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self._owner = owner

    def files(self) -> dict[str, DraftFile]:
        """By path."""
        found = sa.select(*(drafts.c[name] for name in DraftFile._fields)).filter_by(owner=self._owner)
        return {row.path: DraftFile(*row) for row in self._database.rows(found.order_by(drafts.c.path))}

    def save(self, changed: Sequence[DraftFile], discarded: Sequence[str] = ()) -> None:
        """Change some files and take others out, all or none."""
        with self._database.transaction() as connection:
            for path in discarded:
                connection.execute(sa.delete(drafts).filter_by(owner=self._owner, path=path))
            for file in changed:
                put(connection, drafts, owner=self._owner, saved_at=utc_now(), **file._asdict())

    def note_applied(self, applied: Sequence[DraftFile], digests: Mapping[str, str | None]) -> None:
        """Take files out of the draft. One that was typed in meanwhile now begins from what was applied."""
        with self._database.transaction() as connection:
            for file in applied:
                own = (drafts.c.owner == self._owner, drafts.c.path == file.path)
                row = connection.execute(sa.select(drafts.c.text).where(*own).with_for_update()).first()
                if row and row.text == file.text:
                    connection.execute(sa.delete(drafts).where(*own))
                else:
                    connection.execute(sa.update(drafts).where(*own).values(base=digests[file.path]))


class Edits:
    """The changes that have been applied, from which an earlier version can be put back."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._all = sa.select(*(edits.c[name] for name in Edit._fields)).order_by(edits.c.id.desc())

    def begin(self, texts: Mapping[str, tuple[str | None, str | None]], author: str, message: str) -> None:
        """Record, by path, the texts before and after a change whose files are about to be written."""
        common = {"author": author, "message": message, "applied_at": utc_now(), "is_written": False}
        rows = [
            {"path": path, "text_before": before, "text_after": after, **common}
            for path, (before, after) in texts.items()
        ]
        with self._database.transaction() as connection:
            connection.execute(sa.insert(edits), rows)

    def unfinished(self) -> list[Edit]:
        """The files of the change that has begun, if any has."""
        return [Edit(*row) for row in self._database.rows(self._all.filter_by(is_written=False))]

    def end(self, *, is_written: bool) -> None:
        """Record that it has been written, or else forget it."""
        change = sa.update(edits).values(is_written=True) if is_written else sa.delete(edits)
        with self._database.transaction() as connection:
            connection.execute(change.where(edits.c.is_written == sa.false()))

    def latest(self, path: str | None, most: int) -> list[Edit]:
        """Those of one file or of all, the latest first."""
        found = self._all.filter_by(is_written=True).limit(most)
        return [Edit(*row) for row in self._database.rows(found.filter_by(path=path) if path else found)]


class Errands:
    """What the editor has asked of its jobs, and how far each has come."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, asked: Mapping[str, Any]) -> str:
        """Returns the id by which a job finds it."""
        errand_id = secrets.token_hex(16)
        with self._database.transaction() as connection:
            connection.execute(sa.delete(errands).where(errands.c.created_at < utc_now() - _ERRANDS_KEPT))
            connection.execute(sa.insert(errands), {"id": errand_id, "asked": asked, "created_at": utc_now()})
        return errand_id

    def asked(self, errand_id: str) -> dict[str, Any] | None:
        """None if there is no such errand."""
        rows = self._database.rows(sa.select(errands.c.asked).filter_by(id=errand_id))
        return dict(rows[0].asked) if rows else None

    def progress(self, errand_id: str) -> dict[str, Any] | None:
        """What was last noted."""
        rows = self._database.rows(sa.select(errands.c.progress).filter_by(id=errand_id))
        return rows[0].progress if rows else None

    def note_progress(self, errand_id: str, progress: Mapping[str, Any]) -> None:
        """A power cut may undo this."""
        with self._database.transaction(durable=False) as connection:
            connection.execute(sa.update(errands).filter_by(id=errand_id).values(progress=progress))
