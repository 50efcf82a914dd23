"""Telling cheaply whether the ledger has changed, so that what was worked out from it can be kept."""

from __future__ import annotations

import sqlalchemy as sa

from honeyhouse.state.database import Database
from honeyhouse.state.schema import arrivals, declared, erasures, files, published, sent, steps, tables

_ROWS = sa.func.count()
_SUMMARIES = (
    # A revision rises with each commit, expiry and change of marks.
    sa.select(_ROWS, sa.func.sum(tables.c.revision)),
    sa.select(
        _ROWS,
        sa.func.max(steps.c.built_at),
        sa.func.count(steps.c.error),
        sa.func.sum(sa.func.length(steps.c.intent)),
        sa.func.max(steps.c.failed_at),
        sa.func.sum(steps.c.is_publishing, type_=sa.Integer),
    ),
    sa.select(_ROWS, sa.func.max(published.c.published_at)),
    sa.select(_ROWS, sa.func.max(files.c.loaded_at), sa.func.sum(files.c.is_damaged, type_=sa.Integer)),
    sa.select(_ROWS, sa.func.count(erasures.c.finished_at)),
    sa.select(declared),
    sa.select(sent).where(sent.c.error.is_not(None)),
    sa.select(arrivals).where(arrivals.c.error.is_not(None)),
)


def stamp_of(database: Database) -> object:
    """A summary of the ledger's tables. It leaves out the leases and the jobs."""
    with database.connect() as connection:
        return [connection.execute(summary).all() for summary in _SUMMARIES]
