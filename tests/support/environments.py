"""A small warehouse in which to try changes."""

from honeyhouse import Warehouse
from honeyhouse.hiveql import plain
from tests.support.projects import EVENTS, event

DAYS = ["2024-03-01", "2024-03-02", "2024-03-03"]
OWN_DAY = "WHERE ds = '{{ ds }}'"
DAILY = f"SELECT sum(n) AS n FROM events {OWN_DAY}"
EDITED = f"SELECT sum(n) * 10 AS n FROM events {OWN_DAY}"
TWICE = f"SELECT 2 * n AS n FROM daily {OWN_DAY}"


def start(shop):
    shop.source()
    shop.task("daily", DAILY, publish=True)
    shop.task("twice", TWICE, publish=True)
    shop.task("people", f"SELECT count(DISTINCT who) AS n FROM events {OWN_DAY}")
    shop.load("events", [event(day, "ann", n) for n, day in enumerate(DAYS, 1)], "first.log")
    shop.run()
    return shop


def edit(shop):
    shop.task("daily", EDITED, publish=True)


def with_double(shop, factor=2):
    version = EVENTS["sources"]["v1"]
    double = {"name": "more", "type": "int", "expr": f"n * {factor}"}
    shop.source(sources={"v1": version | {"ref": [*version["ref"], double]}})
    shop.task("daily", f"SELECT sum(more) AS n FROM events {OWN_DAY}", publish=True)


def rename_task(shop, **header):
    (shop.root / "sql/tasks/daily.sql").unlink(missing_ok=True)
    shop.task("sums", DAILY, publish=True, **header)
    shop.task("twice", TWICE.replace("daily", "sums"), publish=True)


def rename_column(shop, name="daily", **header):
    shop.task(name, DAILY.replace("AS n", "AS total"), publish=True, **header)
    shop.task("twice", TWICE.replace("2 * n", "2 * total").replace("daily", name), publish=True)


def rename_both(shop):
    (shop.root / "sql/tasks/daily.sql").unlink()
    rename_column(shop, "sums", renamed_from="daily", renamed_columns={"n": "total"})


def run_in(shop, env="dev", *names, **options):
    """What was built, as "table ds=..."."""
    built = Warehouse(shop.root, env=env).run(*names, **options)
    return [f"{each['table']} {each['partition']}".strip() for each in built]


def values(shop, table, env=None, column="n"):
    """One column, by day."""
    found = Warehouse(shop.root, env=env).query(f"SELECT {column}, ds FROM {table} ORDER BY ds")
    return [row[0] for row in plain.rows(found.to_batches())]


def of_days(*tables, days=DAYS):
    return [f"{table} ds={day}" for table in tables for day in days]


def reuse(shop, *names, **options):
    """Run the target. For each partition that was built, whether it was taken over."""
    built = shop.warehouse.run(*names, **options)
    return {f"{each['table']} {each['partition']}".strip(): each.get("reused", False) for each in built}
