"""Scheduled runs and repairs, with the clock in the test's hands and no Airflow."""

from contextlib import closing
from datetime import datetime, timedelta

import pytest

from honeyhouse.building.scheduled import repair
from honeyhouse.periods import utc_now
from honeyhouse.workspace import Workspace
from tests.support.projects import event, hit
from tests.support.scheduling import fire

DAILY = "SELECT count(*) AS n FROM events WHERE ds = '{{ ds }}'"
HOURLY = DAILY + " AND hr = '{{ hr }}'"
WEEK = "SELECT count(*) AS n FROM events WHERE ds BETWEEN date_sub('{{ ds }}', 6) AND '{{ ds }}'"


def days(*numbers):
    return [event(f"2024-03-{number:02}") for number in numbers]


def built(outcome):
    return [f"{each.table} {each.partition.removeprefix('ds=2024-03-')}".strip() for each in outcome.built]


def repaired(shop, now=None):
    with closing(Workspace(shop.root)) as workspace:
        return repair(workspace.run_context(workspace.project()), now or utc_now(), lambda *_: None, (), {})


@pytest.fixture
def shop(shop):
    shop.source()
    shop.task("daily", DAILY)
    return shop


def test_a_late_file_is_repaired_by_the_next_run(reference, any_database):
    # The field report schedule-late-file.
    reference.use_database(any_database)
    reference.task("week", WEEK.replace("events", "access_log"))

    def run(day):
        lines = [hit(f"{d:02}/Mar/2024", f"0{h}:00:00") for d in range(1, day + 2) for h in range(3)]
        reference.load("access_log", lines[:-2], origin="a")
        at = f"2024-03-{day + 1:02}"
        turns = [fire(reference, name, at, now=f"{at}T07") for name in ("week", "traffic_daily")]
        return built(turns[1].own) + built(turns[1].earlier)

    assert [run(day) for day in (1, 2, 3)] == [[f"traffic_daily 0{day}"] for day in (1, 2, 3)]
    reference.load("access_log", [hit(ip="192.0.2.7"), hit(ip="192.0.2.8")], origin="b")
    assert run(4) == ["traffic_daily 04", "traffic_daily 01"]
    assert reference.sql("SELECT requests FROM traffic_daily ORDER BY ds") == [(5,), (3,), (3,), (3,)]
    assert reference.rows("SELECT n FROM week ORDER BY ds") == [(5,), (8,), (11,), (14,)]


def test_a_run_waits_for_its_source_until_it_is_complete_or_has_had_its_grace(shop):
    shop.load("events", days(1))
    [wait] = fire(shop, "daily", "2024-03-02", now="2024-03-02T05:59").waits
    assert wait.what.startswith("events to be complete through 2024-03-02 00:00")
    assert wait.ends == datetime(2024, 3, 2, 6)
    assert built(fire(shop, "daily", "2024-03-02", now="2024-03-02T06").own) == ["daily 01"]
    assert shop.sql("SELECT is_partial FROM hh_partitions WHERE table_name = 'daily'") == [(1,)]
    shop.load("events", days(2, 3))
    turn = fire(shop, "daily", "2024-03-03")
    assert built(turn.own) + built(turn.earlier) == ["daily 02"]
    assert shop.sql("SELECT is_partial FROM hh_partitions WHERE table_name = 'daily'") == [(0,), (0,)]


def test_a_source_that_never_began_is_not_waited_for(shop):
    shop.source("other")
    shop.task("both", DAILY + " UNION ALL " + DAILY.replace("events", "other"))
    turn = fire(shop, "both", "2024-03-02")
    assert (turn.waits, turn.own.built, list(turn.own.waiting)) == ([], [], ["both"])
    shop.load("events", days(1, 2))
    assert built(fire(shop, "both", "2024-03-02").own) == ["both 01"]


def test_a_day_waits_for_the_hours_that_their_own_schedule_has_yet_to_bring(shop):
    shop.source(partition="hour")
    shop.task("hourly", HOURLY)
    shop.task("summed", "SELECT sum(n) AS n FROM hourly WHERE ds = '{{ ds }}'")
    shop.load(
        "events", [event("2024-03-01 21:10:00"), event("2024-03-01 23:10:00"), event("2024-03-02 00:10:00")]
    )
    fire(shop, "hourly", "2024-03-01T23", every=timedelta(hours=1))
    assert [wait.what for wait in fire(shop, "summed", "2024-03-02").waits] == ["hourly 2024-03-01T23"]
    fire(shop, "hourly", "2024-03-02", every=timedelta(hours=1))
    assert built(fire(shop, "summed", "2024-03-02").own)[-1] == "summed 01"
    assert shop.rows("SELECT n FROM summed") == [(2,)]


def test_an_unpartitioned_task_waits_for_the_last_day_and_no_later_one(shop):
    shop.task("total", "SELECT sum(n) AS n FROM daily")
    shop.load("events", days(1))
    assert [wait.what.split()[0] for wait in fire(shop, "total", "2024-03-02").waits] == ["events", "daily"]
    shop.load("events", days(2))
    fire(shop, "daily", "2024-03-02")
    assert built(fire(shop, "total", "2024-03-02").own) == ["total"]


def test_history_is_not_restated_for_code_or_for_an_unpartitioned_table(shop):
    shop.source("people", partition="none")
    shop.task(
        "joined", "SELECT count(*) AS n FROM events e JOIN people p ON e.who = p.who WHERE ds = '{{ ds }}'"
    )
    shop.load("events", days(1, 2, 3, 4))
    shop.load("people", days(1))
    shop.run(end="2024-03-02")
    shop.task("daily", WEEK)
    shop.load("people", days(2))
    for name in ("daily", "joined"):
        turn = fire(shop, name, "2024-03-04")
        assert (built(turn.own), built(turn.earlier)) == ([f"{name} 03"], [])
    assert repaired(shop).built == []
    # Clearing a run takes its turn again.
    assert built(fire(shop, "daily", "2024-03-03").own) == ["daily 02"]
    assert shop.rows("SELECT n FROM daily ORDER BY ds") == [(1,), (2,), (3,)]


def test_a_run_fills_the_days_that_were_missed_and_a_backfill_only_what_it_reads(shop):
    shop.task("pair", "SELECT sum(n) AS n FROM daily WHERE ds BETWEEN '{{ ds_add(-1) }}' AND '{{ ds }}'")
    shop.load("events", days(1, 2, 3, 4, 5, 6))
    turns = [fire(shop, name, "2024-03-05", backfill=True) for name in ("daily", "pair")]
    assert [built(turn.own) + built(turn.earlier) for turn in turns] == [
        ["daily 04"],
        ["daily 03", "pair 04"],
    ]
    assert built(fire(shop, "daily", "2024-03-06").earlier) == ["daily 01", "daily 02"]


def test_repair_follows_late_and_unloaded_files_through_every_reader(shop):
    shop.task("doubled", "SELECT 2 * n AS n FROM daily WHERE ds = '{{ ds }}'", folder="other", publish=True)
    shop.load("events", days(1), "first.log")
    shop.load("events", days(2, 3))
    shop.run()
    shop.load("events", [event("2024-03-02", "bob"), event("2024-03-04")])
    assert built(repaired(shop)) == ["daily 02", "doubled 02"]
    shop.cli("unload", "events", "first.log")
    assert [each.table for each in repaired(shop).dropped] == ["daily", "doubled"]
    assert shop.sql("SELECT n FROM doubled ORDER BY ds") == [(4,), (2,)]


def test_a_failed_repair_rests_and_does_not_fail_later_periods(shop):
    shop.task("daily", DAILY, checks={"assert": ["n < 2"]})
    shop.load("events", days(1, 2, 3))
    shop.run(date="2024-03-01")
    shop.load("events", [event("2024-03-01", "bob")])
    assert [len(repaired(shop, now).errors) for now in (None, None, utc_now() + timedelta(hours=2))] == [
        1,
        0,
        1,
    ]
    turn = fire(shop, "daily", "2024-03-03")
    assert (built(turn.own), turn.own.errors, len(turn.earlier.errors)) == (["daily 02"], [], 1)
