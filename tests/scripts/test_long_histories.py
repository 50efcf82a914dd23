"""Scripts whose periods all write one table: what their history costs, and how it is trimmed."""

import pytest

from honeyhouse import HoneyhouseError
from honeyhouse.scripts import slices
from tests.support.projects import event
from tests.support.trust import incidents, keep_from

DAYS = [f"2024-03-{day:02}" for day in range(1, 7)]
APPEND = """
    CREATE TABLE IF NOT EXISTS seen (n int) PARTITIONED BY (who string);
    INSERT INTO seen PARTITION (who) SELECT n, who FROM events WHERE ds = '{{ ds }}';
"""
RISKY = """
from honeyhouse import function

@function
def risky(n: int) -> int:
    assert n != 4, "not four"
    return n * 10
"""
BALANCE = """
    CREATE TABLE IF NOT EXISTS balance (who string, n bigint);
    INSERT OVERWRITE TABLE balance
    SELECT who, sum(n) FROM (
      SELECT who, n FROM balance UNION ALL SELECT who, n FROM events WHERE ds = '{{ ds }}'
    ) both_of_them GROUP BY who;
"""
READER = "SELECT '{{ ds }}' AS day, sum(n) * %s AS n FROM balance"


@pytest.fixture
def loaded(shop):
    shop.source()
    shop.load("events", [event(day, "ann" if at < 2 else "bob", 2**at) for at, day in enumerate(DAYS)])
    return shop


def totals(shop, table):
    return [n for (n,) in shop.rows(f"SELECT n FROM {table} ORDER BY ds")]


def test_a_table_that_days_append_to_is_added_up_once_for_all_of_them(loaded, monkeypatch):
    sums = []
    add_up = slices._sum
    monkeypatch.setattr(slices, "_sum", lambda *args: sums.append(args[1]) or add_up(*args))
    loaded.task("append", APPEND)
    assert loaded.run() == ["seen who=ann", "seen who=bob"]
    assert [len(names) for names in sums] == [2, 4]
    loaded.task("append", APPEND.replace("SELECT n,", "SELECT n * 10,"))
    loaded.run()
    assert len(sums) == 4
    assert loaded.rows("SELECT who, sum(n) FROM seen GROUP BY who ORDER BY who") == [
        ("ann", 30),
        ("bob", 600),
    ]


def test_a_day_that_fails_keeps_its_old_rows_among_the_others_new_ones(loaded):
    loaded.task("append", APPEND)
    loaded.run()
    loaded.write("macros/risky.py", RISKY)
    loaded.task("append", APPEND.replace("SELECT n,", "SELECT risky(n),"))
    with pytest.raises(HoneyhouseError, match="not four"):
        loaded.run()
    assert loaded.rows("SELECT n FROM seen ORDER BY n") == [(4,), (10,), (20,), (80,), (160,), (320,)]


def test_checks_see_what_the_earlier_days_appended(loaded):
    script = "CREATE TABLE IF NOT EXISTS names (who string); INSERT INTO names SELECT who FROM events"
    loaded.task("names", script + " WHERE ds = '{{ ds }}';", checks={"unique": ["who"]})
    with pytest.raises(HoneyhouseError, match="unique"):
        loaded.run()
    assert loaded.rows("SELECT who FROM names ORDER BY who") == [("ann",), ("bob",)]


def test_a_lost_partition_is_added_up_again(loaded):
    loaded.task("append", APPEND)
    loaded.run()
    next((loaded.root / "var/tables/seen/who=ann").iterdir()).unlink()
    assert loaded.run() == ["seen who=ann"]
    assert loaded.rows("SELECT sum(n) FROM seen") == [(63,)]


@pytest.fixture
def trimmed(loaded):
    """The states after 1 to 4 March have expired."""
    loaded.task("keep_balance", BALANCE)
    loaded.task("reader", READER % 1)
    loaded.task("now", "SELECT sum(n) AS n FROM balance")
    loaded.run()
    assert loaded.rows("SELECT count(*) FROM hh_slices_balance") == [(10,)]
    keep_from(loaded, DAYS[4], "balance")
    assert len(loaded.json("expire", "--dry-run")) == 3
    assert len(loaded.json("expire")) == 3
    return loaded


def test_a_retention_trims_the_copies_of_a_table_that_overwrites_itself(trimmed):
    assert trimmed.rows("SELECT count(*) FROM hh_slices_balance") == [(6,)]
    assert trimmed.json("expire") == []
    assert trimmed.run() == []
    assert incidents(trimmed) == []
    trimmed.load("events", [event(DAYS[4], "ann", 100), event("2024-03-07", "cy", 1000)])
    trimmed.run()
    assert trimmed.rows("SELECT * FROM balance ORDER BY who") == [("ann", 103), ("bob", 60), ("cy", 1000)]
    assert totals(trimmed, "reader") == [1, 3, 7, 15, 131, 163, 1163]
    assert trimmed.rows("SELECT n FROM now") == [(1163,)]


def test_the_days_of_expired_states_are_frozen(trimmed):
    trimmed.task("reader", READER % 10)
    trimmed.task("new_reader", READER % 1)
    trimmed.task("its_reader", "SELECT count(*) AS n FROM new_reader WHERE ds = '{{ ds }}'")
    trimmed.run(force=True)
    assert totals(trimmed, "reader") == [1, 3, 7, 15, 310, 630]
    assert totals(trimmed, "new_reader") == [31, 63]
    assert totals(trimmed, "its_reader") == [1, 1]
    assert "has expired" in trimmed.cli("drop", "keep_balance", "--date", DAYS[3], code=2).stderr
    assert trimmed.rows("SELECT sum(n) FROM balance") == [(63,)]


def test_a_table_that_is_only_appended_to_has_nothing_to_trim(loaded):
    loaded.task("append", APPEND)
    keep_from(loaded, DAYS[4], "seen")
    assert "seen is not partitioned by time" in loaded.cli("check", code=1).stderr
