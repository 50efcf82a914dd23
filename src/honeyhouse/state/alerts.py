"""Which incidents, reports and alerts on metrics each channel has been told of."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import sqlalchemy as sa

from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database, put
from honeyhouse.state.schema import alerts


@dataclass(frozen=True)
class Incident:
    """Something that a person must act on. It stays the same incident while its `message` changes.

    `subject` is the name of the `node` or, for a refused file, the file's path.
    """

    kind: str
    node: str
    subject: str
    message: str = field(default="", compare=False)

    @property
    def key(self) -> str:
        """What identifies it in the ledger."""
        return hashlib.sha256(f"{self.kind}\0{self.node}\0{self.subject}".encode()).hexdigest()


def told(database: Database, channel: str) -> list[Incident]:
    """The incidents that a channel has been told of, and whose end it has yet to hear."""
    rows = database.rows(sa.select(alerts).filter_by(channel=channel).order_by(alerts.c.sent_at))
    return [Incident(row.kind, row.node, row.subject) for row in rows]


def note_told(database: Database, channel: str, incident: Incident, *, is_over: bool) -> None:
    """Record that a channel has been told of an incident, or of its end."""
    key = {"channel": channel, "incident": incident.key}
    with database.transaction() as connection:
        if is_over:
            connection.execute(sa.delete(alerts).filter_by(**key))
        else:
            about = {"kind": incident.kind, "node": incident.node, "subject": incident.subject}
            put(connection, alerts, **key, **about, sent_at=utc_now())


def last_period(database: Database, channel: str, name: str) -> str:
    """The key of the last period for which a channel has had a report or an alert on metrics, if any."""
    rows = database.rows(sa.select(alerts.c.subject).filter_by(channel=channel, incident=_key_of(name)))
    return str(rows[0].subject) if rows else ""


def note_period(database: Database, channel: str, name: str, period: str) -> None:
    """Record that period. `channel` is not one that is told of incidents."""
    with database.transaction() as connection:
        about = {"kind": "period", "node": name, "subject": period}
        put(connection, alerts, channel=channel, incident=_key_of(name), **about, sent_at=utc_now())


def _key_of(name: str) -> str:
    return Incident("period", name, "").key
