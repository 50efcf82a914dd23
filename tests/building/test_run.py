"""What `run` builds, in what order, and what it leaves alone."""

import pytest

from honeyhouse import CheckError, EngineError, HoneyhouseError, MultipleErrors, ProjectError
from tests.support.projects import event

DAILY = "SELECT count(*) AS events, sum(n) AS total FROM events WHERE ds = '{{ ds }}'"


@pytest.fixture(autouse=True)
def _events(shop):
    shop.source()


def days(built, table):
    return [each.partition("2024-")[2] for each in built if each.startswith(f"{table} ")]


def test_short_gaps_are_filled_and_long_ones_are_not(shop):
    shop.task("daily", DAILY)
    shop.load("events", [event("2024-03-01"), event("2024-03-03"), event("2024-04-05")])
    assert days(shop.run(), "daily") == ["03-01", "03-02", "03-03", "04-05"]
    assert shop.rows("SELECT events FROM daily ORDER BY ds") == [(1,), (0,), (1,), (1,)]
    assert shop.run() == []


def test_hours_weeks_and_months(shop):
    shop.source(partition="hour")
    shop.task("hourly", "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}' AND hr = '{{ hr }}'")
    for every in ("week", "month"):
        shop.task(
            every,
            "SELECT sum(n) AS n FROM hourly WHERE ds BETWEEN '{{ ds }}' AND '{{ ds_end }}'",
            every=every,
        )
    shop.load("events", [event("2024-03-31 22:10:00", n=1), event("2024-04-01 00:59:59", n=2)])
    shop.run()
    assert shop.rows("SELECT ds, hr, n FROM hourly ORDER BY 1, 2") == [
        ("2024-03-31", "22", 1),
        ("2024-03-31", "23", None),
        ("2024-04-01", "00", 2),
    ]
    assert shop.rows("SELECT ds, n FROM week ORDER BY 1") == [("2024-03-25", 1), ("2024-04-01", 2)]
    assert shop.rows("SELECT ds, n FROM month ORDER BY 1") == [("2024-03-01", 1), ("2024-04-01", 2)]
    assert shop.run("hourly", date="2024-03-31T23", force=True) == ["hourly ds=2024-03-31/hr=23"]
    assert shop.run() == []
    shop.load("events", [event("2024-03-31 23:30:00", n=4)], "late")
    assert sorted(shop.run()) == ["hourly ds=2024-03-31/hr=23", "month ds=2024-03-01", "week ds=2024-03-25"]


def test_a_scan_without_a_condition_sees_nothing_after_its_period(shop):
    shop.task("so_far", "SELECT count(*) AS n FROM events", every="day")
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    shop.run()
    assert shop.rows("SELECT n FROM so_far ORDER BY ds") == [(1,), (2,)]


def test_a_task_that_reads_itself_builds_in_order_and_repairs_forwards(shop):
    shop.task(
        "running",
        "SELECT sum(n) AS n FROM (SELECT n FROM events WHERE ds = '{{ ds }}' UNION ALL SELECT n FROM running WHERE ds = '{{ ds_add(-1) }}') t",
    )
    shop.load("events", [event(f"2024-03-0{day}", n=day) for day in (1, 2, 3)])
    assert days(shop.run(date="2024-03-02"), "running") == ["03-01", "03-02"]
    shop.run()
    shop.load("events", [event("2024-03-02", n=10)])
    assert days(shop.run(), "running") == ["03-02", "03-03"]
    assert shop.rows("SELECT n FROM running ORDER BY ds") == [(1,), (13,), (16,)]


def test_a_range_restates_only_itself_and_a_name_brings_its_upstream(shop):
    shop.task("daily", DAILY)
    shop.task(
        "two_days",
        "SELECT sum(total) AS n FROM daily WHERE ds BETWEEN '{{ ds_add(-1) }}' AND '{{ ds }}'",
        folder="top",
    )
    shop.task("other", DAILY)
    shop.load("events", [event(f"2024-03-0{day}") for day in (1, 2, 3)])
    assert shop.run("top", date="2024-03-03") == [
        "daily ds=2024-03-02",
        "daily ds=2024-03-03",
        "two_days ds=2024-03-03",
    ]
    shop.task("daily", DAILY + " AND n > 1")
    assert shop.run("two_days", start="2024-03-03") == ["daily ds=2024-03-03", "two_days ds=2024-03-03"]
    assert shop.run("two_days", date="2024-03-03", force=True) == ["two_days ds=2024-03-03"]


def test_unloading_drops_what_a_clean_rebuild_would_not_have_but_not_what_was_asked_for(shop):
    shop.task("daily", DAILY, publish=True)
    shop.task("ever", "SELECT count(*) AS n FROM events", publish=True)
    shop.load("events", [event("2024-03-01")], "first")
    shop.load("events", [event("2024-03-03")], "second")
    shop.run()
    shop.run("daily", date="2024-06-01")
    shop.cli("unload", "events", "second")
    shop.run()
    kept = "SELECT ds FROM daily ORDER BY ds"
    assert shop.rows(kept) == shop.sql(kept) == [("2024-03-01",), ("2024-06-01",)]
    shop.cli("unload", "events", "first")
    assert "Waiting, as nothing is loaded into events" in shop.cli("run").stderr
    assert shop.sql(kept) == shop.sql("SELECT * FROM ever") == shop.rows("SELECT * FROM ever") == []
    assert list((shop.root / "var").rglob("*.parquet")) == []


def test_a_source_that_was_never_loaded_reads_as_empty_beside_one_that_was(shop):
    shop.source("unused")
    shop.task("both", "SELECT n FROM events UNION ALL SELECT n FROM unused")
    shop.task("idle", "SELECT n FROM unused")
    shop.load("events", [event("2024-03-01")])
    assert shop.run() == ["both"]


def test_start_bounds_the_periods(shop):
    shop.task("daily", DAILY, start="2024-03-02")
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    assert days(shop.run(), "daily") == ["03-02"]


def test_a_failed_check_keeps_the_previous_rows_and_stops_only_descendants(shop):
    shop.task("daily", DAILY, publish=True, checks={"assert": ["total < 10"]})
    shop.task("child", "SELECT total FROM daily WHERE ds = '{{ ds }}'")
    shop.task("other", DAILY)
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    shop.run()
    shop.load("events", [event("2024-03-01", n=50), event("2024-03-02", n=2)], "late")
    with pytest.raises(CheckError, match=r"daily\.sql: daily 2024-03-01 fails the check assert: total < 10"):
        shop.run()
    for table, totals in {"daily": [1, 3], "child": [1, 3], "other": [51, 3]}.items():
        assert shop.rows(f"SELECT total FROM {table} ORDER BY ds") == [(total,) for total in totals]
    assert shop.sql("SELECT total FROM daily ORDER BY ds") == [(1,), (3,)]
    assert "total < 10" in shop.cli("status", "--check", code=1).stderr
    shop.cli("unload", "events", "late")
    shop.run()
    assert {each["state"] for each in shop.json("status")} == {"fresh"}


@pytest.mark.parametrize(
    ("checks", "failure"),
    [
        ({"not_null": ["a", "b"]}, r"not_null: b \(1 of 3 rows\)"),
        ({"unique": "a"}, r"unique: a \(2 of 3 rows\)"),
        ({"unique": [["b"], ["a"]]}, "unique: a"),
        ({"unique": ["a", "b"], "min_rows": 3, "assert": ["b > 0", "sum(a) = 4", "ds = '2024-03-01'"]}, None),
        ({"min_rows": 4}, r"min_rows: 4 \(it has 3\)"),
        ({"assert": ["max(a) = 1"]}, "assert: max"),
    ],
)
def test_checks_and_warnings(shop, caplog, checks, failure):
    rows = "SELECT 1 AS a, 1 AS b UNION ALL SELECT 1, 2 UNION ALL SELECT 2, NULL"
    shop.task("warned", rows, every="day", warn=checks)
    assert shop.run(date="2024-03-01") == ["warned ds=2024-03-01"]
    assert ("fails the warning" in caplog.text) == bool(failure)
    if failure:
        shop.task("checked", rows, every="day", checks=checks)
        with pytest.raises(CheckError, match=failure):
            shop.run(date="2024-03-01")


def test_a_select_may_name_its_partition_column_but_not_another_day(shop):
    shop.task("t", "SELECT ds, count(*) AS n FROM events WHERE ds = '{{ ds }}' GROUP BY ds")
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    shop.run()
    assert shop.rows("SELECT * FROM t ORDER BY ds") == [(1, "2024-03-01"), (1, "2024-03-02")]
    shop.task("t", "SELECT ds, count(*) AS n FROM events WHERE ds <= '{{ ds }}' GROUP BY ds")
    with pytest.raises(CheckError, match="ds and hr are the partition's"):
        shop.run()


def test_broken_files_stop_only_what_reads_them(shop):
    shop.task("bad", "SELECT nope FROM events")
    shop.task("worse", "SELEKT")
    shop.task("child", "SELECT * FROM bad")
    shop.task("fine", "SELECT 1 AS one")
    with pytest.raises(MultipleErrors) as raised:
        shop.run()
    assert sorted(error.file for error in raised.value.errors) == ["sql/tasks/bad.sql", "sql/tasks/worse.sql"]
    assert shop.rows("SELECT * FROM fine") == [(1,)]
    assert shop.run("fine") == []
    states = {each["table"]: each["state"] for each in shop.json("status")}
    assert states == {
        "events": "empty",
        "bad": "broken",
        "worse": "broken",
        "child": "blocked",
        "fine": "fresh",
    }


def test_a_changed_type_asks_for_force_and_is_never_read_half_done(shop):
    shop.task("t", "SELECT sum(n) AS x FROM events WHERE ds = '{{ ds }}'", publish=True)
    shop.load("events", [event("2024-03-01", n=5), event("2024-03-02", n=7)])
    shop.run()
    halved = "SELECT sum(n) / 2 AS x FROM events WHERE ds = '{{ ds }}'"
    shop.task("t", halved, publish=True, checks={"assert": "x < 3"})
    for options in ({}, {"date": "2024-03-01", "force": True}):
        with pytest.raises(ProjectError, match=r'"x" changes from bigint to double.*run t --force'):
            shop.run(**options)
    with pytest.raises(CheckError):
        shop.run(force=True)
    with pytest.raises(EngineError, match="not all of its partitions are rebuilt"):
        shop.rows("SELECT * FROM t")
    assert shop.sql("SELECT x FROM t ORDER BY ds") == [(5,), (7,)]
    shop.task("t", halved, publish=True)
    shop.run()
    assert (
        shop.sql("SELECT x FROM t ORDER BY ds")
        == shop.rows("SELECT x FROM t ORDER BY ds")
        == [(2.5,), (3.5,)]
    )


def test_a_changed_grain_asks_for_force(shop):
    shop.task("t", DAILY, publish=True)
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    shop.run()
    shop.task("t", "SELECT count(*) AS events FROM events", publish=True)
    with pytest.raises(ProjectError, match="from day to none"):
        shop.run()
    shop.run(force=True)
    assert shop.rows("SELECT * FROM t") == shop.sql("SELECT * FROM t") == [(2,)]


def test_partial_marks_follow_every_origin_and_clear_without_a_rebuild(shop):
    shop.task("daily", DAILY)
    shop.task("child", "SELECT total FROM daily WHERE ds = '{{ ds }}'")

    def partial():
        return {each["table"]: each["partial"] for each in shop.json("status")}

    shop.load("events", [event("2024-03-01"), event("2024-03-02"), event("2024-03-03")], origin="a")
    shop.load("events", [event("2024-03-02")], origin="b")
    shop.run()
    assert partial() == {"events": 2, "daily": 2, "child": 2}
    shop.warehouse.load("events", origin="b", complete_through="2024-03-05")
    assert (shop.run(), partial()) == ([], {"events": 1, "daily": 1, "child": 1})
    shop.warehouse.load("events", complete_through="2024-03-03")
    assert (shop.run(), partial()) == ([], {"events": 0, "daily": 0, "child": 0})


def test_a_timeout_cancels_the_statement(shop):
    shop.load("events", [event("2024-03-01", n=n) for n in range(3000)])
    shop.task(
        "slow", "SELECT max(md5(concat(a.n, b.n, c.n))) AS x FROM events a, events b, events c", timeout="1s"
    )
    with pytest.raises(HoneyhouseError, match="ran past its timeout"):
        shop.run()


def test_a_lost_partition_is_named_and_can_be_parsed_again(shop):
    shop.load("events", [event("2024-03-01")])
    next((shop.root / "var/tables/events").rglob("*.parquet")).unlink()
    with pytest.raises(HoneyhouseError, match="a run rebuilds it"):
        shop.rows("SELECT * FROM events")
    shop.run()
    assert shop.rows("SELECT n FROM events") == [(1,)]
