"""Many periods in one statement, steps side by side, and rebuilds that change nothing."""

import shutil
import signal
import subprocess
import time
from contextlib import closing

import pytest

from honeyhouse import CheckError, EngineError, ProjectError, PublishError
from honeyhouse.building import batches
from honeyhouse.engines.duckdb.engine import DuckDBEngine
from honeyhouse.periods import parse_period
from honeyhouse.workspace import Workspace
from tests.support.projects import EVENTS, event

DAYS = [f"2024-03-0{day}" for day in range(1, 5)]
OWN_DAY = "FROM events WHERE ds = '{{ ds }}'"
DAILY = f"SELECT sum(n) AS n {OWN_DAY}"
TWICE = "SELECT 2 * n AS n FROM daily WHERE ds = '{{ ds }}'"


@pytest.fixture
def shop(shop):
    shop.source()
    shop.load("events", [event(day, "ann", n) for n, day in enumerate(DAYS, 1)])
    return shop


@pytest.fixture
def staged(monkeypatch):
    """How many rows each query that is staged from now on gives."""
    found = []
    stage = DuckDBEngine.stage

    def noting(engine, query):
        made = stage(engine, query)
        found.append(made.rows)
        return made

    monkeypatch.setattr(DuckDBEngine, "stage", noting)
    return found


@pytest.mark.parametrize(
    ("most_periods", "batch_rows", "sizes"), [(128, 1000, [4]), (3, 1000, [3, 1]), (128, 31, [1] * 4)]
)
def test_a_batch_is_bounded_by_periods_and_by_rows(
    shop, staged, monkeypatch, most_periods, batch_rows, sizes
):
    monkeypatch.setattr(batches, "MOST_PERIODS", most_periods)
    monkeypatch.setattr(DuckDBEngine, "batch_rows", batch_rows)
    shop.task("daily", DAILY, publish=True)
    shop.run()
    assert staged == sizes
    assert shop.sql("SELECT n FROM daily ORDER BY ds") == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        (f"SELECT rand() AS n {OWN_DAY}", "chance"),
        (f"SELECT current_date() AS n {OWN_DAY}", "clock"),
        (f"SELECT who, collect_list(n) AS n {OWN_DAY} GROUP BY who", "list"),
        (f"SELECT n {OWN_DAY} LIMIT 1", "no ORDER BY"),
        (f"SELECT row_number() OVER () AS n {OWN_DAY}", "order of rows"),
        (f"SELECT who, count(*) AS n {OWN_DAY} GROUP BY who WITH ROLLUP", "grouping sets"),
        (f"SELECT 1 AS n WHERE 1 IN (SELECT n {OWN_DAY})", "subquery"),
        (f"{DAILY} UNION ALL SELECT n FROM t WHERE ds = date_sub('{{{{ ds }}}}', 1)", "reads itself"),
    ],
)
def test_what_cannot_be_batched_is_built_one_by_one(shop, sql, why):
    shop.task("t", sql)
    with closing(Workspace(shop.root)) as workspace:
        assert why in batches.why_not_batched(workspace.project().tasks["t"], parse_period(DAYS[0]))
    assert len(shop.run()) == 4


def test_each_period_keeps_its_order(shop):
    shop.load("events", [event(day, "bob", n) for day in DAYS for n in (7, 9, 8)])
    shop.task("top", f"SELECT n {OWN_DAY} ORDER BY n DESC LIMIT 3")
    shop.run()
    assert shop.rows("SELECT n FROM top") == [(9,), (8,), (7,)] * 4


@pytest.mark.parametrize(
    ("sql", "header", "error"),
    [
        (DAILY, {"checks": {"assert": ["n <> 2"]}}, CheckError),
        (f"SELECT coalesce(assert_true(n <> 2), n) AS n {OWN_DAY}", {}, EngineError),
    ],
)
def test_a_failure_stops_only_its_own_period_and_what_reads_that(shop, sql, header, error):
    shop.task("daily", sql, publish=True, **header)
    shop.task("twice", TWICE)
    with pytest.raises(error):
        shop.run()
    assert shop.sql("SELECT n FROM daily ORDER BY ds") == [(1,), (3,), (4,)]
    assert shop.rows("SELECT n FROM twice ORDER BY ds") == [(2,), (6,), (8,)]
    assert shop.sql("SELECT node, period FROM hh_steps WHERE error IS NOT NULL") == [("daily", DAYS[1])]


def test_a_value_that_cannot_be_published_stops_only_its_own_period(shop):
    late = f"SELECT date_add('2024-01-01', if(n = 2, 3000000, 0)) AS day {OWN_DAY} AND n <> 9"
    shop.task("late", late.replace("n = 2", "n = 0"), publish=True)
    shop.run()
    shop.task("late", late.replace("2024-01-01", "2024-01-02"), publish=True)
    with pytest.raises(PublishError):
        shop.run()
    days = [day for (day,) in shop.sql("SELECT day FROM late ORDER BY ds")]
    assert days == ["2024-01-02", "2024-01-01", "2024-01-02", "2024-01-02"]


def published(shop):
    return shop.sql("SELECT target, part, version, published_at FROM hh_published ORDER BY 1, 2")


def test_the_same_rows_make_nothing_stale_and_publish_nothing(shop):
    shop.task("daily", f"{DAILY} AND who <> 'bot'", publish=True)
    shop.task("twice", TWICE, publish=True)
    shop.run()
    before = published(shop)
    shop.load("events", [event(DAYS[1], "bot")])
    assert shop.run() == [f"daily ds={DAYS[1]}"]
    assert len(shop.run("daily", force=True)) == 4
    shop.source(sources={"v1": EVENTS["sources"]["v1"] | {"extra_fields": "ignore"}})
    assert {each.split()[0] for each in shop.run()} == {"events"}
    assert (shop.run(), published(shop)) == ([], before)
    shop.load("events", [event(DAYS[1], "bob")])
    assert shop.run() == [f"daily ds={DAYS[1]}", f"twice ds={DAYS[1]}"]


def test_marks_pass_on_although_the_rows_are_the_same(shop):
    shop.task("daily", "SELECT count(if(who = 'x', 1, NULL)) AS n " + OWN_DAY)
    shop.task("twice", TWICE)
    shop.load("events", [event("2024-03-06")])
    shop.run()
    marked = "SELECT table_name FROM hh_partitions WHERE no_input ORDER BY 1"
    assert shop.sql(marked) == [("daily",), ("twice",)]
    shop.load("events", [event("2024-03-05")])
    assert (shop.run(), shop.sql(marked)) == (["daily ds=2024-03-05"], [])


def test_a_column_that_comes_back_is_published_again(shop):
    both = f"SELECT sum(n) AS n, count(*) AS hits {OWN_DAY}"
    for sql, days in ((both, {}), (DAILY, {"date": DAYS[0]}), (both, {"date": DAYS[0]})):
        shop.task("daily", sql, publish=True)
        shop.run(**days)
    shop.run(force=True)
    assert shop.sql("SELECT hits FROM daily") == [(1,)] * 4


@pytest.mark.parametrize("jobs", [1, 3])
def test_any_number_of_jobs_builds_the_same_in_the_same_order(shop, any_database, monkeypatch, jobs):
    monkeypatch.setattr(batches, "MOST_PERIODS", 1)
    if any_database:
        shop.use_database(any_database)
        shutil.rmtree(shop.root / "var")
        shop.load("events", [event(day, "ann", n) for n, day in enumerate(DAYS, 1)])
    for name in "abc":
        shop.task(name, DAILY, publish=True)
    shop.task(
        "d", "SELECT sum(n) AS n FROM (SELECT n FROM a UNION ALL SELECT n FROM b UNION ALL SELECT n FROM c) t"
    )
    assert shop.run(jobs=jobs) == [*(f"{name} ds={day}" for name in "abc" for day in DAYS), "d"]
    assert shop.rows("SELECT n FROM d") == [(30,)]


@pytest.mark.slow
def test_ctrl_c_cancels_all_the_steps_that_are_running(shop):
    many = "(SELECT posexplode(split(repeat('a,', 1000000), ',')) AS (n, a)) numbers"
    for name in "ab":
        shop.task(name, f"SELECT max(md5(repeat(n, 100000))) AS m FROM {many}")
    held = "SELECT name FROM hh_leases WHERE holder IS NOT NULL ORDER BY 1"
    with subprocess.Popen(shop.command("run", "--jobs", 2), stderr=subprocess.PIPE, text=True) as process:
        while shop.sql(held) != [("a/",), ("b/",)]:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert shop.sql(held) == shop.sql("SELECT node FROM hh_steps WHERE error IS NOT NULL") == []


@pytest.mark.slow
def test_ctrl_c_cancels_a_lone_step_that_never_yields(shop):
    shop.source()
    shop.load("events", [event("2024-03-01", n=n) for n in range(3000)])
    shop.task(
        "endless",
        "SELECT count(*) AS n FROM events a, events b, events c, events d WHERE a.n + b.n + c.n + d.n = 7",
    )
    held = "SELECT name FROM hh_leases WHERE holder IS NOT NULL"
    with subprocess.Popen(shop.command("run"), stderr=subprocess.PIPE, text=True) as process:
        try:
            while shop.sql(held) != [("endless/",)]:
                assert process.poll() is None
                time.sleep(0.05)
            # So that the signal most likely comes within the statement, and not before it.
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert shop.sql(held) == shop.sql("SELECT node FROM hh_steps WHERE error IS NOT NULL") == []


def test_memory_has_a_setting(shop):
    shop.task(
        "big",
        "SELECT size(collect_list(repeat(n, 100))) AS n FROM (SELECT posexplode(split(repeat('a,', 999999), ',')) AS (n, a)) t",
    )
    shop.configure(targets={"local": {"memory": "100 MB"}})
    with pytest.raises(EngineError, match="memory"):
        shop.run()
    shop.configure(targets={"local": {"memory": "512"}})
    with pytest.raises(ProjectError, match="such as 2GB"):
        shop.run()


WHERE_IT_RUNS = """
import pathlib, threading, time
from honeyhouse import function

@function
def thread_of(who: str) -> str:
    if who == "stuck":
        pathlib.Path("started").touch()
        time.sleep(600)
    return threading.current_thread().name
"""


def test_functions_of_steps_side_by_side_are_called_in_the_main_thread(shop):
    shop.source()
    shop.write("macros/threads.py", WHERE_IT_RUNS)
    for name in "abc":
        shop.task(name, "SELECT thread_of(who) AS thread FROM events WHERE ds = '{{ ds }}'")
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    shop.cli("run", "--jobs", 3)
    assert {row for name in "abc" for row in shop.rows(f"SELECT thread FROM {name}")} == {("MainThread",)}


@pytest.mark.slow
def test_ctrl_c_stops_a_function_and_the_steps_that_wait_for_it(shop):
    shop.source()
    shop.write("macros/threads.py", WHERE_IT_RUNS)
    for name in "abc":
        shop.task(name, "SELECT thread_of(who) AS thread FROM events WHERE ds = '{{ ds }}'")
    shop.load("events", [event("2024-03-01", "stuck")])
    with subprocess.Popen(shop.command("run", "--jobs", 3), cwd=shop.root) as process:
        try:
            while not (shop.root / "started").exists():
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) != 0
        finally:
            process.kill()
    assert shop.sql("SELECT count(*) FROM hh_leases WHERE holder IS NOT NULL") == [(0,)]
    assert shop.sql("SELECT count(*) FROM hh_steps WHERE error IS NOT NULL") == [(0,)]
