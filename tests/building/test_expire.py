"""Retention, what it freezes, and the tables of deleted tasks."""

from contextlib import closing
from datetime import timedelta

import pytest

from honeyhouse import ProjectError
from honeyhouse.engines.protocol import Found
from honeyhouse.periods import utc_now
from honeyhouse.workspace import Workspace
from tests.support.projects import EVENTS, event

DAILY = "SELECT count(*) AS n FROM events WHERE ds = '{{ ds }}'"
OLD, EDGE, NEW = (str((utc_now() - timedelta(days=age)).date()) for age in (12, 11, 8))
OLD_LINES = [event(OLD), "junk", event(OLD, "bob")]


@pytest.fixture
def shop(shop):
    shop.source()
    shop.configure(retention={"events": "10d"})
    shop.task("daily", DAILY, publish=True)
    shop.load("events", OLD_LINES, "old.log")
    shop.load("events", [event(EDGE), event(NEW)], "mixed.log")
    return shop


def expire(shop):
    with closing(Workspace(shop.root)) as workspace:
        workspace.expire()


def raw_files(shop):
    return len(list((shop.root / "var/raw/events").iterdir()))


def test_expire_drops_old_partitions_and_frees_their_files(shop):
    listed = [
        {"table": "events", "partition": f"ds={OLD}", "rows": 2},
        {"table": "events", "partition": f"ds={EDGE}", "rows": 1},
    ]
    assert (shop.json("expire", "--dry-run"), raw_files(shop)) == (listed, 2)
    assert (shop.json("expire"), raw_files(shop)) == (listed, 1)
    assert shop.rows("SELECT ds FROM events") == [(NEW,)]
    assert shop.rows("SELECT * FROM events_rejects") == []
    [source] = [row for row in shop.json("status") if row["table"] == "events"]
    assert [source[key] for key in ("records", "rows", "expired")] == [2, 1, 1]


def test_what_read_expired_input_is_frozen(shop):
    shop.task("week", "SELECT count(*) AS n FROM events WHERE ds > '{{ ds_add(-7) }}' AND ds <= '{{ ds }}'")
    shop.task("total", "SELECT count(*) AS n FROM events")
    shop.run()
    queries = [
        f"SELECT * FROM {table} ORDER BY {key}"
        for table, key in (("daily", "ds"), ("week", "ds"), ("total", "n"))
    ]
    before = list(map(shop.rows, queries))
    expire(shop)
    assert shop.run() == []
    shop.run(force=True)
    shop.run(date=OLD, force=True)
    assert list(map(shop.rows, queries)) == before
    assert shop.sql("SELECT n FROM daily ORDER BY ds")[:2] == [(2,), (1,)]
    assert "total is frozen" in shop.cli("status", "--check").stderr
    assert shop.run("total", force=True) == ["total"]
    shop.task("daily", DAILY.replace("count(*)", "'many'"))
    with pytest.raises(ProjectError, match="input has expired"):
        shop.run("daily", force=True)


def test_new_tasks_get_the_history_that_is_left_and_no_zeros_for_the_rest(shop):
    shop.run()
    expire(shop)
    shop.task("from_daily", "SELECT n FROM daily WHERE ds = '{{ ds }}'")
    shop.task("from_raw", DAILY)
    shop.task("from_that", "SELECT count(*) AS n FROM from_raw WHERE ds = '{{ ds }}'")
    shop.run()
    assert shop.rows("SELECT min(ds), sum(n) FROM from_daily") == [(OLD, 4)]
    assert (
        shop.rows(
            f"SELECT ds FROM from_raw WHERE ds <= '{EDGE}' UNION ALL SELECT ds FROM from_that WHERE ds <= '{EDGE}'"
        )
        == []
    )


def test_expired_partitions_never_come_back(shop):
    expire(shop)
    assert shop.load("events", OLD_LINES)["rows"] == 0
    shop.load("events", OLD_LINES[:1])
    shop.load("events", [*OLD_LINES, event(NEW, "cy")])
    shop.source(descriptor=EVENTS, earliest=2000)
    shop.run()
    assert shop.rows("SELECT ds, count(*) FROM events GROUP BY ds") == [(NEW, 2)]
    shop.cli("unload", "events", "mixed.log")
    assert shop.rows("SELECT ds, who FROM events") == [(NEW, "cy")]


def test_a_task_with_a_retention_loses_its_published_rows_for_good(shop, any_database):
    shop.use_database(any_database)
    shop.load("events", [event(OLD, "di"), event(NEW, "di")])
    shop.configure(retention={"daily": "10d"})
    shop.run()
    expire(shop)
    shop.run(force=True)
    assert shop.sql(f"SELECT count(*) FROM daily WHERE ds <= '{EDGE}'") == [(0,)]
    assert shop.rows("SELECT count(*) FROM daily") == shop.sql("SELECT count(*) FROM daily") == [(3,)]


def test_orphans_are_the_tables_of_deleted_tasks_and_not_of_broken_ones(shop):
    shop.task("kept", "SELECT 1 AS n")
    shop.run()
    (shop.root / "sql/tasks/daily.sql").unlink()
    (shop.root / "schemas/events.json").unlink()
    shop.task("kept", "SELEC")
    assert {row["table"] for row in shop.json("expire", "--orphans")} == {"daily"}
    assert shop.sql("SELECT name FROM hh_tables ORDER BY name") == [
        ("events",),
        ("events_rejects",),
        ("kept",),
    ]
    assert shop.sql("SELECT name FROM sqlite_master WHERE name = 'daily'") == []
    assert not list((shop.root / "var/tables").glob("daily/**/*.parquet"))


def test_a_wrong_retention_drops_nothing(shop):
    shop.configure(retention={"event": "1d", "events_rejects": "1d", "events": "6M"})
    message = shop.cli("expire", code=1).stderr
    assert 'Did you mean "events"?' in message
    assert "events_rejects is not partitioned by time" in message
    assert "m stands for minutes" in message
    assert shop.rows("SELECT count(*) FROM events") == [(4,)]


def test_a_table_that_someone_else_fills_is_never_dropped(shop, monkeypatch):
    found = Found(None, lambda: ["dt=20200101"], lambda _: "1")
    monkeypatch.setattr("honeyhouse.engines.duckdb.engine.DuckDBEngine.outside", lambda *_: found)
    orders = {"every": "day", "partition": {"dt": "yyyyMMdd"}, "columns": {"id": "int"}}
    shop.configure(tables={"ods.orders": orders}, retention={"ods.orders": "1d"})
    shop.run()
    assert "theirs to drop" in shop.cli("expire", code=1).stderr
    shop.configure(tables={}, retention={})
    assert shop.json("expire", "--orphans") == []
    assert shop.sql("SELECT part FROM hh_partitions WHERE table_name = 'ods.orders'") == [("dt=20200101",)]
