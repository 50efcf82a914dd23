"""Once the files are the target's, its run takes over what an environment built from the same input."""

import itertools
import shutil

import pytest

from honeyhouse import CheckError
from tests.support.environments import (
    DAYS,
    EDITED,
    OWN_DAY,
    edit,
    of_days,
    reuse,
    run_in,
    values,
    with_double,
)
from tests.support.forked import is_killed_before
from tests.support.projects import event
from tests.support.scheduling import fire
from tests.support.trust import incidents, published, state

pytestmark = pytest.mark.slow


def test_it_is_taken_over_and_published_and_outlives_the_environment(shop):
    edit(shop)
    run_in(shop)
    built = shop.json("run")
    assert [(f"{row['table']} {row['partition']}", row["reused"]) for row in built] == [
        (each, True) for each in of_days("daily", "twice")
    ]
    shop.cli("env", "drop", "dev")
    assert values(shop, "twice") == published(shop, "twice") == [20, 40, 60]
    assert shop.run() == incidents(shop) == []


def test_only_what_has_changed_since_is_built(shop):
    edit(shop)
    run_in(shop, end=DAYS[1])
    shop.load("events", [event(DAYS[0], n=5)])
    taken = [name for name, is_reused in reuse(shop).items() if is_reused]
    assert taken == of_days("daily", "twice", days=DAYS[1:2])
    assert values(shop, "twice") == [120, 40, 60]
    assert run_in(shop) == []
    assert shop.json("env", "list")[0]["tables"] == []


def test_the_rest_can_be_taken_over_later(shop):
    edit(shop)
    run_in(shop)
    assert all(reuse(shop, date=DAYS[2]).values())
    assert run_in(shop) == []
    assert reuse(shop) == dict.fromkeys(of_days("daily", "twice", days=DAYS[:2]), True)


def test_other_code_or_a_new_check_is_built_and_checked(shop):
    edit(shop)
    run_in(shop)
    shop.task("daily", EDITED, checks={"assert": "n < 30"}, publish=True)
    with pytest.raises(CheckError):
        shop.run()
    assert published(shop) == [10, 20, 3]


def test_warnings_come_along(shop):
    shop.task("daily", EDITED, warn={"assert": "n < 30"})
    run_in(shop)
    assert "fails the warning" in shop.cli("run").stderr
    assert [note for note in state(shop).notes if "warning" in note]


@pytest.mark.parametrize("value", ["CAST(rand() AS bigint)", "CAST(year(current_date()) AS bigint)"])
def test_chance_and_the_clock_are_never_taken_over(shop, value):
    shop.task("daily", f"SELECT sum(n) + {value} AS n FROM events {OWN_DAY}")
    run_in(shop)
    assert not any(reuse(shop).values())


def test_force_builds_anew_unless_it_lets_a_type_change(shop):
    shop.task("daily", f"SELECT sum(n) / 2 AS n FROM events {OWN_DAY}", publish=True)
    run_in(shop)
    assert reuse(shop, "daily", "twice", force=True) == dict.fromkeys(of_days("daily", "twice"), True)
    assert published(shop) == [0.5, 1, 1.5]
    assert not any(reuse(shop, "daily", force=True).values())


def test_a_lost_file_of_the_environment_is_built(shop):
    edit(shop)
    run_in(shop)
    (shop.root / f"var/tables/hh_env_dev.daily/ds={DAYS[0]}/data.parquet").unlink()
    assert reuse(shop)[f"daily ds={DAYS[0]}"] is False
    assert values(shop, "twice") == [20, 40, 60]


def test_a_schedule_takes_over_too(shop):
    edit(shop)
    run_in(shop)
    result = fire(shop, "daily", "2024-03-04", now="2024-06-01")
    assert [(each.partition, each.reused) for each in result.own.built] == [(f"ds={DAYS[2]}", True)]


def test_a_source_is_taken_over_with_the_files_that_have_come_since(shop):
    original = (shop.root / "schemas/events.json").read_text()
    shop.load("events", [event(DAYS[0], n=0), "junk"])
    with_double(shop)
    run_in(shop)
    shop.write("schemas/events.json", original)
    shop.load("events", [event(DAYS[2], n=4), "more junk"])
    with_double(shop)
    taken = reuse(shop)
    assert [name for name in of_days("events", "daily") if not taken[name]] == [f"daily ds={DAYS[2]}"]
    shop.cli("env", "drop", "dev")
    assert published(shop) == [2, 4, 14]
    assert sorted(shop.rows("SELECT line FROM events_rejects")) == [("junk",), ("more junk",)]
    [source] = (each for each in state(shop).tables if each.files)
    assert (source.state, source.records, source.rows, source.rejects) == ("fresh", 7, 5, 2)
    shop.cli("unload", "events", "3.log")
    assert values(shop, "events", column="more") in ([2, 0, 4, 6], [0, 2, 4, 6])


SCRIPTS = {
    "appending": """
        CREATE TABLE IF NOT EXISTS made (day string, n int);
        INSERT INTO made SELECT ds, n * FACTOR FROM events WHERE ds = '{{ ds }}';""",
    "overwriting from itself": """
        CREATE TABLE IF NOT EXISTS made (who string, n bigint);
        INSERT OVERWRITE TABLE made SELECT who, sum(n) FROM (
          SELECT who, n FROM made UNION ALL SELECT who, n * FACTOR FROM events WHERE ds = '{{ ds }}'
        ) t GROUP BY who;""",
    "with dynamic partitions": """
        CREATE TABLE IF NOT EXISTS made (n int) PARTITIONED BY (ds string, size int);
        INSERT OVERWRITE TABLE made PARTITION (ds = '{{ ds }}', size)
        SELECT n * FACTOR, FACTOR FROM events WHERE ds = '{{ ds }}';""",
}


@pytest.mark.parametrize("checks", [{}, {"checks": {"min_rows": 1}}], ids=["unchecked", "checked"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script(shop, script, checks):
    shop.task("made", SCRIPTS[script].replace("FACTOR", "1"), **checks)
    shop.task("reader", "SELECT sum(n) AS n FROM made", every="day")
    shop.run()
    shop.task("made", SCRIPTS[script].replace("FACTOR", "10"), **checks)
    run_in(shop)
    tried = values(shop, "reader", "dev")
    assert tried[-1] == 60
    assert shop.rows("SELECT sum(n) FROM made") == [(6,)]
    taken = reuse(shop)
    assert taken
    assert all(taken.values())
    shop.cli("env", "drop", "dev")
    assert shop.rows("SELECT sum(n) FROM made") == [(60,)]
    assert values(shop, "reader") == tried
    assert shop.run() == []


def test_a_script_s_tables_that_are_named_by_the_day(shop):
    script = "CREATE TABLE of_{{ ds_nodash }} AS SELECT n * FACTOR AS n FROM events WHERE ds = '{{ ds }}'"
    shop.task("made", script.replace("FACTOR", "10"))
    run_in(shop)
    assert reuse(shop) == {f"of_2024030{day}": True for day in (1, 2, 3)}
    assert shop.rows("SELECT n FROM of_20240302") == [(20,)]


@pytest.mark.parametrize("command", [["run"], ["--env", "dev", "run"], ["env", "drop", "dev"]], ids=" ".join)
def test_a_kill_at_every_stage(shop, tmp_path, command):
    edit(shop)
    run_in(shop, end=DAYS[0] if "--env" in command else None)
    shutil.copytree(shop.root, tmp_path / "copy")
    for stage in itertools.count():
        shutil.rmtree(shop.root)
        shutil.copytree(tmp_path / "copy", shop.root)
        if not is_killed_before(stage, shop, *command):
            break
        for found, old in zip(values(shop, "daily"), (1, 2, 3), strict=True):
            assert found == old or (command == ["run"] and found == 10 * old)
        shop.run()
        assert values(shop, "twice") == published(shop, "twice") == [20, 40, 60]
    assert stage > 2
