"""Promise 7: history that cannot be rebuilt is lost only on request."""

from datetime import timedelta

import pytest

from honeyhouse import ProjectError
from honeyhouse.building.compute_batch import BatchComputation
from honeyhouse.periods import utc_now
from honeyhouse.state import ledger
from tests.support.projects import EVENTS, event
from tests.support.trust import DAILY, THIRD, expire_first_day, incidents, published, state

CLEAN = "SELECT who, n FROM events WHERE ds = '{{ ds }}'"
SCRIPT = """
    CREATE TABLE IF NOT EXISTS kept (n bigint) PARTITIONED BY (ds string);
    INSERT OVERWRITE TABLE kept PARTITION (ds = '{{ ds }}') SELECT sum(n) * %s FROM events WHERE ds = '{{ ds }}';
"""
SO_FAR = "SELECT sum(n) AS n FROM events WHERE ds <= '{{ ds }}'"


def tenfold(table):
    return DAILY.replace("events", table).replace("sum(n)", "sum(n) * 10")


def test_a_task_that_is_pointed_at_new_and_renamed_ones_keeps_its_frozen_days(shop):
    expire_first_day(shop)
    inner = shop.task("clean", CLEAN)
    shop.task("daily", tenfold("clean"), publish=True)
    assert "daily 2024-03-01 is frozen" in shop.cli("run").stderr
    assert published(shop) == [1, 20]
    inner.rename(inner.with_name("tidy.sql"))
    shop.task("daily", tenfold("tidy"), publish=True)
    shop.run(force=True)
    assert published(shop) == [1, 20]
    assert shop.rows("SELECT ds FROM tidy") == [("2024-03-02",)]
    assert any("daily 2024-03-01 is frozen" in note for note in state(shop).notes)


def test_what_is_frozen_and_misses_later_data_says_so(shop):
    shop.task("so_far", SO_FAR)
    shop.task("ever", "SELECT sum(n) AS n FROM events")
    shop.run()
    expire_first_day(shop)
    shop.run("events", force=True)
    assert "misses" not in shop.cli("run").stderr
    assert {each.state for each in state(shop).tables} == {"fresh"}
    shop.load("events", [event("2024-03-02", "cy", 100)])
    said = shop.cli("run").stderr
    for what in ("so_far 2024-03-02", "ever"):
        message = f"{what} is frozen, as some of its input has expired. It misses data that has come since."
        assert message in said
        assert any(note.startswith(message) for note in state(shop).notes)
    assert {each.table for each in state(shop).tables if each.state == "frozen"} == {"so_far", "ever"}


@pytest.mark.parametrize(
    ("script", "condition"),
    [
        (SCRIPT % 1, "ds = '{{ ds }}'"),
        (f"CREATE TABLE IF NOT EXISTS kept (n bigint); INSERT INTO kept {DAILY};", "true"),
        (
            SCRIPT.replace("* %s", "+ 0 * coalesce(max(m), 0)").replace(
                "FROM events", "FROM events, (SELECT max(n) AS m FROM kept) earlier"
            ),
            "ds = '{{ ds }}'",
        ),
    ],
    ids=["by day", "appended", "reads itself"],
)
def test_a_reader_keeps_its_days_when_a_frozen_scripts_table_is_renamed(shop, script, condition):
    reader = f"SELECT sum(n) AS n, '{{{{ ds }}}}' AS day FROM kept WHERE {condition}"
    shop.task("script", script)
    shop.task("reader", reader, publish=True)
    shop.run()
    before = published(shop, "reader")
    expire_first_day(shop)
    shop.task("script", script.replace("kept", "renamed"))
    shop.task("reader", reader.replace("kept", "renamed"), publish=True)
    for _ in range(2):
        shop.run()
        assert published(shop, "reader") == before


def test_a_script_keeps_its_frozen_days_when_its_file_is_renamed(shop):
    script = shop.task("first_name", SCRIPT % 1)
    shop.run()
    expire_first_day(shop)
    script.unlink()
    shop.task("second_name", SCRIPT % 10)
    for _ in range(2):
        shop.run(force=True)
        assert shop.rows("SELECT n FROM kept ORDER BY ds") == [(1,), (20,)]


@pytest.mark.parametrize("moment", ["before the rows are read", "after"])
def test_expire_in_the_middle_of_a_run(shop, monkeypatch, moment):
    results = BatchComputation.results

    def overtaken(computation):
        monkeypatch.setattr(BatchComputation, "results", results)
        made = results(computation) if moment == "after" else None
        expire_first_day(shop)
        return made or results(computation)

    shop.task("daily", tenfold("events"), publish=True)
    monkeypatch.setattr(BatchComputation, "results", overtaken)
    shop.run()
    assert published(shop) == [1, 20]


def test_a_clock_that_was_an_hour_fast_thaws_nothing(shop, monkeypatch):
    with monkeypatch.context() as fast:
        fast.setattr(ledger, "utc_now", lambda: utc_now() + timedelta(hours=1))
        shop.run(force=True)
    expire_first_day(shop)
    shop.task("daily", tenfold("events"), publish=True)
    shop.run()
    assert published(shop) == [1, 20]


def test_a_window_past_the_retention_is_a_warning_and_then_an_incident(shop):
    shop.task("so_far", SO_FAR)
    shop.run()
    expire_first_day(shop)
    assert "so_far.sql: it reads further back than" in shop.cli("check").stderr
    assert incidents(shop) == []
    shop.load("events", THIRD)
    shop.run()
    assert "so_far 2024-03-03 was built from too little" in shop.cli("status", "--check", code=1).stderr
    shop.task("so_far", SO_FAR.replace("events", "daily"))
    shop.run()
    assert shop.rows("SELECT n FROM so_far ORDER BY ds") == [(1,), (3,), (11,)]
    assert incidents(shop) == []


def test_a_total_is_carried_over_a_long_gap(shop):
    own = "SELECT n FROM running WHERE ds = date_sub('{{ ds }}', 1)"
    shop.task("running", f"SELECT sum(n) AS n FROM ({own} UNION ALL {DAILY}) u")
    shop.load("events", [event("2024-04-10", "ann", 10)])
    shop.run("running")
    assert shop.rows("SELECT n FROM running WHERE ds = '2024-04-10'") == [(13,)]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York"])
def test_a_change_of_zone_that_moves_rows_across_the_expiry_is_refused(shop, zone):
    shop.load("events", [event("2024-03-01 23:00:00Z", n=4), event("2024-03-02 01:00:00Z", n=16)])
    shop.run()
    expire_first_day(shop)
    shop.configure(timezone=zone)
    with pytest.raises(ProjectError, match="counted twice or not at all"):
        shop.run()
    assert published(shop) == [5, 18]
    shop.run("events", force=True)
    shop.run()
    assert published(shop) == [5, 22 if zone == "Asia/Shanghai" else 2]


def test_an_edit_that_rejects_a_file_is_refused_until_it_is_undone_or_the_file_goes(shop):
    version = EVENTS["sources"]["v1"]
    shop.source(sources={"v1": version | {"ref": [*version["ref"], {"name": "extra"}]}})
    with pytest.raises(ProjectError, match=r"reject 2 of the 2 records of first\.log"):
        shop.run()
    assert (published(shop), incidents(shop)) == ([1, 2], [("failed", "events")])
    shop.load("events", [event("2024-03-01", n=7) + "\tmore"], replace=True)
    shop.run()
    assert (published(shop), incidents(shop)) == ([7], [])


def test_orphans_keep_what_cannot_be_rebuilt_unless_forced(shop):
    other = shop.task("other", DAILY.replace("events", "daily"), publish=True)
    shop.run()
    expire_first_day(shop)
    other.unlink()
    (shop.root / "sql/tasks/daily.sql").unlink()
    for _ in range(2):
        assert "Keeping daily 2024-03-01," in shop.cli("expire", "--orphans").stderr
        assert published(shop) == [1]
        assert shop.rows("SELECT n FROM daily") == [(1,)]
    assert shop.sql("SELECT target FROM hh_publications") == [("daily",)]
    shop.cli("expire", "--orphans", "--force")
    assert shop.sql("SELECT target FROM hh_publications") == []
    assert shop.sql("SELECT name FROM hh_tables WHERE name NOT LIKE 'events%'") == []


def test_drop_takes_the_periods_named_even_if_frozen(shop):
    expire_first_day(shop)
    listed = [{"table": "daily", "partition": "ds=2024-03-01"}]
    assert (shop.json("drop", "daily", "--date", "2024-03-01", "--dry-run"), published(shop)) == (
        listed,
        [1, 2],
    )
    assert (shop.json("drop", "daily", "--date", "2024-03-01"), published(shop)) == (listed, [2])
    assert shop.run() == []
    assert "Give --date" in shop.cli("drop", "daily", code=2).stderr
    assert "unload" in shop.cli("drop", "events", "--date", "2024-03-02", code=2).stderr
