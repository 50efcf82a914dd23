"""An environment builds only what differs from the target, and the target's users see none of it."""

import subprocess
import time
from contextlib import closing

import pytest

from honeyhouse import CheckError, UsageError, Warehouse
from honeyhouse.workspace import Workspace
from tests.support.environments import (
    DAILY,
    DAYS,
    EDITED,
    OWN_DAY,
    edit,
    of_days,
    run_in,
    start,
    values,
    with_double,
)
from tests.support.projects import Shop, event
from tests.support.trust import expire_first_day, incidents, keep_from, published

pytestmark = pytest.mark.slow


def states(shop, *options):
    return {row["table"]: row["state"] for row in shop.json(*options, "status")}


def test_only_what_differs_is_built_and_the_target_sees_none_of_it(tmp_path, any_database):
    shop = Shop(tmp_path / "shop")
    if any_database:
        shop.use_database(any_database)
    start(shop)
    edit(shop)
    assert run_in(shop) == of_days("daily", "twice")
    assert run_in(shop) == []
    assert values(shop, "twice", "dev") == [20, 40, 60]
    assert values(shop, "people", "dev") == [1, 1, 1]
    assert values(shop, "twice") == published(shop, "twice") == [2, 4, 6]
    [listed] = shop.json("env", "list")
    assert (listed["name"], listed["tables"], listed["partitions"]) == ("dev", ["daily", "twice"], 6)
    assert set(states(shop, "--env", "dev").values()) == {"fresh"}
    assert states(shop)["daily"] == "stale"
    assert shop.json("expire", "--orphans") == []
    shop.cli("env", "drop", "DEV")
    assert shop.json("env", "list") == []
    assert sorted(each.name for each in (shop.root / "var/tables").iterdir()) == [
        "daily",
        "events",
        "people",
        "twice",
    ]


def test_a_range_keeps_it_small_and_the_other_days_are_the_target_s(shop):
    shop.task("daily", f"SELECT sum(n) * 10 AS n, 1 AS one FROM events {OWN_DAY}")
    assert run_in(shop, start=DAYS[1], end=DAYS[1]) == of_days("daily", "twice", days=DAYS[1:2])
    assert values(shop, "daily", "dev") == [1, 20, 3]
    assert values(shop, "daily", "dev", "one") == [None, 1, None]
    assert states(shop, "--env", "dev")["daily"] == "stale"


def test_a_new_type_can_be_tried_on_one_day(shop):
    for kind, value in (("string", "2"), ("double", 2.0)):
        shop.task("daily", f"SELECT CAST(sum(n) AS {kind}) AS n FROM events {OWN_DAY}")
        assert run_in(shop, date=DAYS[1]) == of_days("daily", "twice", days=DAYS[1:2])
        assert values(shop, "daily", "dev") == [value]
    assert values(shop, "daily") == [1, 2, 3]


def test_an_edit_that_gives_the_same_rows_builds_no_reader(shop):
    shop.task("daily", DAILY.replace("sum(n)", "sum(n) + 0"))
    assert run_in(shop) == of_days("daily")


def test_it_follows_late_data_and_a_file_that_is_taken_back(shop):
    edit(shop)
    run_in(shop)
    shop.load("events", [event(DAYS[0], n=5), event("2024-03-04", n=4)], "late.log")
    assert run_in(shop) == of_days("daily", "twice", days=[DAYS[0], "2024-03-04"])
    assert values(shop, "twice", "dev") == [120, 40, 60, 80]
    shop.cli("unload", "events", "late.log")
    run_in(shop)
    assert values(shop, "twice", "dev") == [20, 40, 60]
    # What does not differ is the target's to bring up to date.
    assert [name for name, state in states(shop, "--env", "dev").items() if state != "fresh"] == ["people"]


def test_what_it_drops_hides_the_target_s(shop):
    shop.task("daily", EDITED, start=DAYS[1])
    run_in(shop)
    assert values(shop, "daily", "dev") == [20, 30]
    assert shop.json("--env", "dev", "run", "--dry-run") == []
    assert values(shop, "daily") == [1, 2, 3]


def test_an_edit_that_is_undone_leaves_nothing_but_a_slip_of_the_pen_does(shop):
    edit(shop)
    run_in(shop)
    shop.task("daily", "SELEC 1")
    shop.cli("--env", "dev", "run", code=1)
    edit(shop)
    assert run_in(shop) == []
    shop.task("daily", DAILY, publish=True)
    assert run_in(shop) == []
    assert values(shop, "twice", "dev") == [2, 4, 6]
    assert shop.json("env", "list")[0]["tables"] == []


def test_two_environments_do_not_see_each_other(shop):
    edit(shop)
    run_in(shop, "one")
    shop.task("daily", DAILY.replace("sum(n)", "sum(n) * 100"))
    run_in(shop, "two")
    assert [values(shop, "daily", env)[0] for env in (None, "one", "two")] == [1, 10, 100]


WAITING = """
import pathlib, time
from honeyhouse import function

@function
def held_up(n: int) -> int:
    here = pathlib.Path.cwd()
    if (here / "hold").exists():
        (here / "started").touch()
        while (here / "hold").exists():
            time.sleep(0.05)
    return n
"""


def test_nobody_waits_for_an_environment_s_run(shop):
    shop.write("macros/waiting.py", WAITING)
    shop.task("daily", f"SELECT sum(held_up(n)) AS n FROM events {OWN_DAY}", publish=True)
    hold = shop.write("hold", "")
    with subprocess.Popen(shop.command("--env", "slow", "run"), cwd=shop.root) as slow:
        try:
            while not (shop.root / "started").exists():
                assert slow.poll() is None
                time.sleep(0.05)
            assert run_in(shop, "quick")[:3] == of_days("daily")
            shop.load("events", [event("2024-03-04")])
            assert "daily ds=2024-03-04" in shop.run()
        finally:
            hold.unlink()
    assert slow.returncode == 0


def test_an_edited_descriptor_is_parsed_from_the_target_s_files(shop):
    original = (shop.root / "schemas/events.json").read_text()
    with_double(shop)
    run_in(shop)
    assert values(shop, "daily", "dev") == [2, 4, 6]
    assert "more" not in shop.warehouse.query("SELECT * FROM events").column_names

    # The target goes on with its own files: one grows, and another comes with a reject.
    shop.write("schemas/events.json", original)
    first = (shop.root / "in/first.log").read_text().splitlines()
    shop.load("events", [*first, event(DAYS[2], n=4)], "first.log")
    shop.load("events", [event("2024-03-04", n=5), "junk"], "late.log")
    with_double(shop)
    assert states(shop, "--env", "dev")["events"] == "stale"
    assert values(shop, "events", "dev") == [1, 2, 3]
    run_in(shop)
    assert values(shop, "daily", "dev") == [2, 4, 14, 10]
    [source] = (row for row in shop.json("--env", "dev", "status") if row["files"])
    assert (source["state"], source["records"], source["rejects"]) == ("fresh", 6, 1)
    assert len(list((shop.root / "var/raw").rglob("*"))) == 3


def test_frozen_history_is_the_target_s_and_a_running_total_goes_on_from_it(shop):
    total = (
        "SELECT CAST(sum(n) AS bigint) AS n FROM (SELECT {} AS n FROM events " + OWN_DAY + " UNION ALL"
        " SELECT n FROM total WHERE ds = date_sub('{{{{ ds }}}}', 1)) t"
    ).replace("'{{ ds }}'", "'{{{{ ds }}}}'")
    shop.task("total", total.format("n"))
    shop.run()
    expire_first_day(shop)
    shop.task("total", total.format("n * 10"))
    assert run_in(shop) == of_days("total", days=DAYS[1:])
    assert values(shop, "total", "dev") == [1, 21, 51]


def test_a_failure_is_the_environment_s_alone(shop):
    shop.task("daily", EDITED, checks={"assert": "n < 30"}, publish=True)
    with pytest.raises(CheckError):
        run_in(shop)
    assert values(shop, "daily", "dev") == [10, 20, 3]
    assert states(shop, "--env", "dev")["daily"] == "failed"
    assert incidents(shop) == []


def test_metrics_and_views_read_the_environment(shop):
    shop.task("views", "CREATE VIEW seen AS SELECT * FROM daily")
    shop.write("metrics/sums.yaml", "table: daily\nmeasures: {total: sum(n)}")
    edit(shop)
    run_in(shop, date=DAYS[0])
    assert shop.json("--env", "dev", "metrics", "sums") == [{"total": 15}]
    assert shop.json("metrics", "sums") == [{"total": 6}]
    assert values(shop, "seen", "dev") == [10, 2, 3]


def test_retention_and_idleness(shop):
    edit(shop)
    run_in(shop)
    keep_from(shop, DAYS[1], "daily")
    shop.cli("expire")
    assert values(shop, "daily", "dev") == [20, 30]
    assert not list((shop.root / "var/tables").glob(f"*daily/ds={DAYS[0]}/*"))
    assert run_in(shop) == []
    shop.sql("UPDATE hh_environments SET used_at = datetime('now', '-15 days')")
    shop.configure(environments={"keep": "16d"})
    shop.cli("expire")
    shop.configure(environments={})
    assert "Would drop the environment dev" in shop.cli("expire", "--dry-run").stderr
    assert len(shop.json("env", "list")) == 1
    shop.cli("expire")
    assert shop.json("env", "list") == []
    assert shop.sql("SELECT count(*) FROM hh_steps WHERE node LIKE 'hh_env%'") == [(0,)]


@pytest.mark.parametrize("name", ["", "../up", "a b", "a.b", "x;drop", "é", "a" * 33])
def test_a_name_is_a_plain_word(shop, name):
    with pytest.raises(UsageError, match="plain word"):
        Warehouse(shop.root, env=name)


@pytest.mark.parametrize(
    "command",
    [["load", "events", "in"], ["unload", "events", "last"], ["expire"], ["notify"], ["airflow"]],
    ids=lambda command: command[0],
)
def test_what_would_change_the_target_is_refused(shop, command):
    said = shop.cli("--env", "dev", *command, code=2).stderr
    assert f"{command[0]} does not work in an environment, as " in said


def test_the_variable_names_one_too_and_a_misspelt_name_is_refused(shop, monkeypatch):
    edit(shop)
    monkeypatch.setenv("HONEYHOUSE_ENV", "dev")
    with pytest.raises(UsageError, match="no task"):
        shop.run("dialy_")
    with closing(Workspace(shop.root)) as workspace:
        assert workspace.ledger.environments.all() == []
    shop.run()
    with pytest.raises(UsageError, match="no raw files of its own"):
        shop.load("events", [event(DAYS[0])])
    monkeypatch.delenv("HONEYHOUSE_ENV")
    assert values(shop, "daily") == [1, 2, 3]
    assert 'Did you mean "dev"' in shop.cli("--env", "deb", "query", "SELECT 1", code=2).stderr
    assert "there is no environment" in shop.cli("env", "drop", "other", code=2).stderr


def test_a_day_that_the_target_builds_later_does_not_show_beside_the_environment_s(shop):
    script = """
        CREATE TABLE IF NOT EXISTS made (n int) PARTITIONED BY (ds string, size int);
        INSERT OVERWRITE TABLE made PARTITION (ds = '{{ ds }}', size)
        SELECT n, SIZE FROM events WHERE ds = '{{ ds }}' AND n != LEFT_OUT"""
    edited = script.replace("SIZE", "2").replace("LEFT_OUT", "3")
    shop.task("made", edited)
    run_in(shop)
    shop.task("made", script.replace("SIZE", "1").replace("LEFT_OUT", "0"))
    shop.run()
    shop.task("made", edited)
    assert values(shop, "made", "dev") == [1, 2]


def test_a_day_that_freezes_after_it_was_tried_is_the_target_s_again(shop):
    script = (
        f"CREATE TABLE IF NOT EXISTS made (n int); INSERT INTO made SELECT FACTOR * n FROM events {OWN_DAY}"
    )
    shop.task("made", script.replace("FACTOR", "1"))
    shop.task("so_far", "SELECT sum(n) AS n FROM made", every="day")
    shop.run()
    edit(shop)
    shop.task("made", script.replace("FACTOR", "10"))
    run_in(shop)
    expire_first_day(shop)
    run_in(shop)
    assert run_in(shop) == []
    tried = [values(shop, table, "dev") for table in ("twice", "so_far")]
    assert tried == [[2, 40, 60], [1, 21, 51]]
    shop.run()
    assert [values(shop, table) for table in ("twice", "so_far")] == tried
