"""The history of runs: each step that was taken, with its reason, rows, time and error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database
from honeyhouse.state.schema import history


class Entry(NamedTuple):
    """One step. Those of a batch began at one UTC time, and each has its share of the `seconds`.

    `kind` says what the `run` was, such as a load or a schedule's.
    """

    started_at: datetime
    run: str
    kind: str
    node: str
    period: str
    reason: str
    row_count: int | None
    seconds: float
    error: str | None


class Taken(NamedTuple):
    """What came of one step."""

    period: str
    reason: str
    rows: int | None
    error: str | None


@dataclass
class Journal:
    """Writes one run's steps into the history, and takes out of it what is older than `keep`."""

    database: Database
    kind: str
    keep: timedelta
    environment: str | None = None
    run: str = field(default_factory=lambda: uuid4().hex[:8])
    _has_pruned: bool = False

    def note(self, node: str, steps: Sequence[Taken], seconds: float) -> None:
        """Add a batch that has just ended."""
        now = utc_now()
        common = {
            "started_at": now - timedelta(seconds=seconds),
            "run": self.run[-255:],
            "kind": self.kind,
            "environment": self.environment or "",
            "node": node,
            "seconds": seconds / len(steps),
        }
        rows = [
            common
            | {"id": uuid4().hex, "period": period, "reason": reason, "row_count": count}
            | {"error": error and error[:4000]}
            for period, reason, count, error in steps
        ]
        with self.database.transaction(durable=False) as connection:
            if not self._has_pruned:
                oldest = now - min(self.keep, now - datetime(1900, 1, 1))
                connection.execute(sa.delete(history).where(history.c.started_at < oldest))
                self._has_pruned = True
            connection.execute(sa.insert(history), rows)


def entries(database: Database, environment: str | None, nodes: Sequence[str] = ()) -> list[Entry]:
    """The steps of some nodes or of all, the earliest first."""
    columns = history.c
    found = sa.select(*(columns[name] for name in Entry._fields)).filter_by(environment=environment or "")
    if nodes:
        found = found.where(columns.node.in_(nodes))
    return [Entry(*row) for row in database.rows(found.order_by(columns.started_at, columns.period))]
