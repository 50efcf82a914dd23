"""Which tables this warehouse has in its target's `publish_to`, where others may have tables too."""

from __future__ import annotations

import sqlalchemy as sa

from honeyhouse.state.database import Database, put
from honeyhouse.state.schema import sent

_ALL = sa.select(sent)


def sent_tables(database: Database) -> dict[str, str | None]:
    """By each one's name there, the error with which it last failed, if it did."""
    return {row.target: row.error for row in database.rows(_ALL)}


def note_sent(database: Database, name: str, error: str | None) -> None:
    """Record that a table is, or is meant to be, there."""
    with database.transaction() as connection:
        put(connection, sent, target=name, error=error)


def forget_sent(database: Database, name: str) -> None:
    """Record that a table has been taken out."""
    with database.transaction() as connection:
        connection.execute(sa.delete(sent).filter_by(target=name))
