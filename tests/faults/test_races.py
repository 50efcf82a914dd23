"""Processes that race or stall. Each thing is done once, and a reader never sees half of it."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from honeyhouse import TransientError
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import parse_period
from honeyhouse.project.nodes import Node
from honeyhouse.state.database import Database
from honeyhouse.state.leases import Leases
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Marks, Written
from tests.engines.contract import columns
from tests.support.projects import event

DAYS = [f"2024-03-{day:02}" for day in range(1, 9)]
PEOPLE = "SELECT who, sum(n) AS n FROM events WHERE ds = '{{ ds }}' GROUP BY who"


def delivery(n):
    """Adds `n` to each of 50 people on every day, so in a whole partition all 50 have the same."""
    return [event(day, f"p{who}", n) for day in DAYS for who in range(50)]


def race(shop, *commands):
    """Run commands at once, while reading the warehouse and the database. Returns what each printed."""
    racers = [
        subprocess.Popen(shop.command(*each), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for each in commands
    ]
    warehouse, latest = shop.warehouse, {}
    shape = "SELECT ds, count(*) AS people, min(n) AS least, max(n) AS most FROM {} GROUP BY ds"
    loaded = "(SELECT ds, who, sum(n) AS n FROM events GROUP BY ds, who) e"
    while True:
        is_last = all(racer.poll() is not None for racer in racers)
        seen = {
            "loaded": [each.values() for each in warehouse.query(shape.format(loaded)).to_pylist()],
            "built": [each.values() for each in warehouse.query(shape.format("people")).to_pylist()],
            "published": shop.sql(shape.format("people")),
        }
        for where, days in seen.items():
            assert len(days) == len(DAYS), where
            for ds, people, least, most in days:
                assert (people, least) == (50, most), (where, ds)
                assert most >= latest.get((where, ds), 0), (where, ds)
                latest[where, ds] = most
        if is_last:
            break
    outputs = [racer.communicate() for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * len(racers), outputs
    return [out for out, _ in outputs]


@pytest.mark.parametrize("any_database", ["sqlite", "mysql"], indirect=True)
@pytest.mark.slow
def test_loads_and_runs_race_while_a_reader_queries(shop, any_database):
    shop.use_database(any_database)
    shop.source()
    shop.task("people", PEOPLE, publish=True)
    shop.load("events", delivery(1))
    shop.run()
    second, third = (("load", "events", shop.write(f"{n}.log", delivery(n))) for n in (2, 4))
    run = ("run", "--format", "csv")

    race(shop, second, second)
    assert sum(out.count("people,") for out in race(shop, run, run)) == len(DAYS)
    race(shop, third, (*run, "--force"))
    shop.run()

    totals = "SELECT n, count(*) FROM people GROUP BY n"
    assert shop.sql(totals) == shop.rows(totals) == [(7, 50 * len(DAYS))]
    assert shop.run() == []


def test_two_processes_may_be_the_first_to_open_a_database(shop, any_database):
    shop.use_database(any_database)
    shop.source()
    command = shop.command("load", "events", shop.write("a.log", delivery(1)))
    racers = [subprocess.Popen(command) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert shop.rows("SELECT count(*) FROM events") == [(50 * len(DAYS),)]


@pytest.mark.parametrize("any_database", ["mariadb", "mysql"], indirect=True)
def test_several_periods_may_be_the_first_to_commit_a_table(any_database):
    ledger, table = Ledger(Database(any_database)), Table("t", columns(n="int"))
    together = threading.Barrier(len(DAYS))

    def commit(day):
        period = parse_period(day)
        with ledger.database.transaction() as connection:
            together.wait()
            ledger.note_commit(
                connection, Node(name="t", file=""), table, [Written(day, period, 1, period, Marks())]
            )
            time.sleep(0.02)

    with closing(ledger.database), ThreadPoolExecutor(len(DAYS)) as pool:
        list(pool.map(commit, DAYS))
        assert len({each.version for each in ledger.table("t").partitions.values()}) == len(DAYS)


def test_a_stalled_holder_is_fenced_off(any_database, tmp_path, monkeypatch):
    database = Ledger(Database(any_database or f"sqlite:///{tmp_path}/db")).database
    monkeypatch.setattr(Leases, "_keep", lambda *_: None)
    leases = Leases(database, term=timedelta(milliseconds=200))
    with leases.hold("step") as stalled, leases.hold("step") as successor:
        assert successor.fence > stalled.fence
        with pytest.raises(TransientError, match="took over"), leases.fenced(stalled):
            pass
    database.close()
