"""The audit log: who read, exported, edited and erased what.

It names reports, tables and files, and never holds a filter's value, a query's text or a row.
So it has nothing to give up when a person is erased.
"""

from __future__ import annotations

import getpass
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database
from honeyhouse.state.schema import audit

log = logging.getLogger(__name__)


class Action(StrEnum):
    """What was done."""

    READ = "read"
    EXPORT = "export"
    EDIT = "edit"
    ERASE = "erase"
    GRANT = "grant"
    REVOKE = "revoke"
    REFUSED = "refused"


class Event(NamedTuple):
    """One line of the log, at a UTC time. `who` begins with how they came, as in `token:ann`."""

    at: datetime
    who: str
    role: str
    action: str
    what: str


def local_user() -> str:
    """The name of whoever started this process."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "local"


def record(database: Database, action: Action, what: str) -> None:
    """Log what is done at a terminal, in the name of its user."""
    _write(database, [Event(utc_now(), f"terminal:{local_user()}", "", action, what)])


class AuditLog:
    """Logs what a server's visitors do. It writes in a thread, so that no page waits for a busy database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[Event] = []
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "audit")

    def note(self, who: str, role: str, action: Action, what: str) -> None:
        """Add a line, soon."""
        with self._lock:
            self._waiting.append(Event(utc_now(), who, role, action, what))
        self._writer.submit(self._write_waiting)

    def flush(self) -> None:
        """Wait until what was noted has been written."""
        self._writer.submit(self._write_waiting).result()

    def _write_waiting(self) -> None:
        with self._lock:
            events = list(self._waiting)
        try:
            if events:
                _write(self._database, events)
        except HoneyhouseError as error:
            log.warning("The audit log is behind, and will catch up with its next line. %s", error)
            return
        with self._lock:
            del self._waiting[: len(events)]


def _write(database: Database, events: list[Event]) -> None:
    rows = [
        each._asdict() | {"id": uuid4().hex, "who": each.who[:191], "what": each.what[:4000]}
        for each in events
    ]
    with database.transaction(durable=False) as connection:
        connection.execute(sa.insert(audit), rows)


def events(
    database: Database, since: datetime | None, who: str | None, action: Action | None, limit: int
) -> list[Event]:
    """The latest lines, the earliest first. `who` is a name, with or without how they came."""
    found = sa.select(*(audit.c[name] for name in Event._fields))
    if since:
        found = found.where(audit.c.at >= since)
    if who:
        found = found.where(sa.or_(audit.c.who == who, audit.c.who.endswith(f":{who}", autoescape=True)))
    if action:
        found = found.filter_by(action=str(action))
    latest = database.rows(found.order_by(audit.c.at.desc()).limit(limit))
    return [Event(*row) for row in reversed(latest)]


def prune(database: Database, keep: timedelta) -> None:
    """Take out the lines that are older than `keep`. Those of erasures stay."""
    now = utc_now()
    oldest = now - min(keep, now - datetime(1900, 1, 1))
    with database.transaction() as connection:
        connection.execute(sa.delete(audit).where(audit.c.at < oldest, audit.c.action != str(Action.ERASE)))
