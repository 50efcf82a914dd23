"""A small warehouse with a late delivery, and the promises that must hold whatever goes wrong in it."""

from collections import defaultdict
from contextlib import closing

from honeyhouse.hiveql import plain
from honeyhouse.monitoring.status import status
from honeyhouse.workspace import Workspace
from tests.support.projects import event

TABLES = {
    "events": "SELECT ds, who, n FROM events",
    "rejects": "SELECT '' AS ds, line FROM events_rejects",
    "people": "SELECT ds, who, n FROM people",
    "total": "SELECT '' AS ds, n FROM total",
}
PUBLISHED = ("people", "total")
PEOPLE = "SELECT who, sum(n) AS n FROM events WHERE ds = '{{ ds }}' GROUP BY who"
EARLY = [event("2024-03-01", "ann", 1), "bad", event("2024-03-01", "bob", 2), ""]
LATE = [event("2024-03-01", "ann", 4), event("2024-03-02", "cy", 8), event("2024-03-02", "di", 16), "worse"]


def begin(shop):
    """Load and run the early lines. Returns the same file, grown by the late ones."""
    shop.source()
    shop.task("people", PEOPLE, publish=True)
    shop.task("total", "SELECT sum(n) AS n FROM people", publish=True)
    shop.load("events", EARLY, "a.log")
    shop.run()
    return shop.write("in/a.log", EARLY + LATE)


def partitions(shop):
    """The rows of each partition that has any, in the warehouse and as published."""
    found = defaultdict(list)
    with closing(Workspace(shop.root)) as workspace:
        for name, sql in TABLES.items():
            for ds, *row in plain.rows(workspace.query(sql)):
                found[name, ds].append(row)
    for name in PUBLISHED:
        for ds, *row in shop.sql(TABLES[name]):
            found[f"published {name}", ds].append(row)
    return {key: sorted(rows) for key, rows in found.items()}


def torn(found, *states):
    """The partitions that are as in none of some states."""
    keys = set(found).union(*states)
    return {key: found.get(key) for key in keys if all(found.get(key) != each.get(key) for each in states)}


def settled(shop):
    """After a run and a sweep: the partitions, what `status` says, and how many files there are."""
    shop.run()
    with closing(Workspace(shop.root)) as workspace:
        workspace.expire(orphans=True)
        said = status(workspace.project(), workspace.ledger)
    return partitions(shop), {
        "tables": [(t.table, t.state, t.rows, t.records, t.rejects, t.skipped) for t in said.tables],
        "incidents": said.incidents,
        **{part: len(list(shop.root.glob(f"var/{part}/*/*"))) for part in ("raw", "staging")},
    }
