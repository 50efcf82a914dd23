"""Processes that die, stall or race. The next run finishes the job."""

import subprocess
import sys
from datetime import timedelta

import pytest

from honeyhouse import TransientError
from honeyhouse.state.database import Database
from honeyhouse.state.leases import Leases
from honeyhouse.state.ledger import Ledger
from tests.support.projects import event

# Runs the command line, and dies without cleaning up just after the first call of one method.
DIE_AFTER = """
import os, pkgutil, signal, sys
from honeyhouse.cli import main
owner, _, name = sys.argv.pop(1).rpartition(".")
owner = pkgutil.resolve_name(owner)
original = getattr(owner, name)
def fatal(*args, **keywords):
    original(*args, **keywords)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, fatal)
main()
"""
STAGES = {
    "parsed": "honeyhouse.engines.duckdb.engine:DuckDBEngine.parse",
    "staged": "honeyhouse.engines.duckdb.engine:DuckDBEngine.stage",
    "one partition committed": "honeyhouse.engines.duckdb.engine:DuckDBEngine.commit",
    "all committed": "honeyhouse.state.ledger:Ledger.note_step",
    "copied": "honeyhouse.publish.publisher:_Publisher._copy",
}
TOTALS = "SELECT ds, n FROM daily ORDER BY ds"
BEFORE, AFTER = [("2024-03-01", 1)], [("2024-03-01", 3), ("2024-03-02", 4)]


@pytest.fixture
def late(shop):
    shop.source()
    shop.task("daily", "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'", publish=True)
    shop.load("events", [event("2024-03-01", n=1), "bad"])
    shop.run()
    return shop.write("late.log", [event("2024-03-01", n=2), event("2024-03-02", n=4), "worse"])


def kill_at(shop, stage, *args):
    done = subprocess.run(
        [sys.executable, "-c", DIE_AFTER, STAGES[stage], "-p", shop.root, *args], capture_output=True
    )
    assert done.returncode == -9, done.stderr


@pytest.mark.parametrize(
    ("stage", "loaded"), [("parsed", False), ("one partition committed", True), ("all committed", True)]
)
def test_a_killed_load_is_all_there_or_not_at_all_after_the_next_run(shop, late, stage, loaded):
    kill_at(shop, stage, "load", "events", late)
    shop.run()
    assert shop.sql(TOTALS) == (AFTER if loaded else BEFORE)
    shop.warehouse.load("events", late)
    shop.run()
    assert shop.sql(TOTALS) == AFTER
    assert shop.rows("SELECT line FROM events_rejects ORDER BY 1") == [("bad",), ("worse",)]
    assert list((shop.root / "var/staging").iterdir()) == []


@pytest.mark.parametrize("stage", ["staged", "one partition committed", "copied"])
def test_a_killed_run_leaves_the_published_rows_and_its_lease_is_taken_at_once(shop, late, stage, caplog):
    shop.warehouse.load("events", late)
    kill_at(shop, stage, "run")
    assert shop.sql(TOTALS) == BEFORE
    with caplog.at_level("INFO", "honeyhouse"):
        shop.run()
    assert shop.sql(TOTALS) == shop.rows(TOTALS) == AFTER
    assert "Waiting" not in caplog.text


def test_racing_loads_and_runs_do_each_thing_once(shop, any_database):
    shop.use_database(any_database)
    shop.source()
    shop.task("daily", "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'", publish=True)
    log = shop.write("a.log", [event(f"2024-03-{day:02}", n=day) for day in range(1, 13)])
    for command in (["load", "events", log], ["run", "--format", "csv"]):
        racers = [
            subprocess.Popen(
                shop.command(*command), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            for _ in range(2)
        ]
        outputs = [racer.communicate() for racer in racers]
        assert [racer.returncode for racer in racers] == [0, 0], outputs
    assert sum(out.count("daily,") for out, _ in outputs) == 12
    assert [n for _, n in shop.sql(TOTALS)] == list(range(1, 13))


def test_a_stalled_holder_is_fenced_off(any_database, tmp_path, monkeypatch):
    database = Ledger(Database(any_database or f"sqlite:///{tmp_path}/db")).database
    monkeypatch.setattr(Leases, "_keep", lambda *_: None)
    leases = Leases(database, term=timedelta(milliseconds=200))
    with leases.hold("step") as stalled, leases.hold("step") as successor:
        assert successor.fence > stalled.fence
        with pytest.raises(TransientError, match="took over"), leases.fenced(stalled):
            pass
    database.close()
