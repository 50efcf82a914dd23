"""What the tests of lost history, damage and slips have in common."""

from contextlib import closing
from datetime import date

from honeyhouse.monitoring.status import status
from honeyhouse.periods import utc_now
from honeyhouse.workspace import Workspace
from tests.support.projects import event

DAILY = "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'"
FIRST = [event("2024-03-01", "ann", 1), event("2024-03-02", "bob", 2)]
THIRD = [event("2024-03-03", "cy", 8)]


def keep_from(shop, day, table="events"):
    """Set a retention under which the days before one are overdue."""
    shop.configure(retention={table: f"{(utc_now().date() - date.fromisoformat(day)).days}d"})


def expire_first_day(shop):
    keep_from(shop, "2024-03-02")
    with closing(Workspace(shop.root)) as workspace:
        assert [each.partition for each in workspace.expire()] == ["ds=2024-03-01"]


def published(shop, table="daily"):
    return [n for (n,) in shop.sql(f"SELECT n FROM {table} ORDER BY ds")]


def state(shop):
    """What `honeyhouse status` shows."""
    with closing(Workspace(shop.root)) as workspace:
        project = workspace.project()
        return status(project, workspace.ledger, storage=workspace.inspect_storage(project))


def incidents(shop):
    return [(each.kind, each.subject) for each in state(shop).incidents]
