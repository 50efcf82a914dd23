"""What scripts that were written for cron count on."""

import pytest

from honeyhouse import HoneyhouseError
from honeyhouse.workspace import Workspace
from tests.support.projects import event

pytestmark = pytest.mark.slow

TODAY = "FROM events WHERE ds = '{{ ds }}'"
MONTH = "SELECT sum(n) AS total FROM events WHERE substr(ds, 1, 7) = '{{ ds[:7] }}'"
ORDERS = {"sources": {"v1": {"type": "custom", "ref": [{"name": "who"}, {"name": "n", "type": "int"}]}}}


@pytest.fixture
def loaded(shop):
    shop.source()
    shop.load(
        "events", [event(f"2024-03-0{day}", who, 10) for day, who in ((2, "ann"), (3, "bo"), (4, "cy"))]
    )
    return shop


def test_as_of_hides_later_days_whether_periods_are_batched_or_not(loaded):
    loaded.task("whole", MONTH)
    loaded.task("batched", MONTH, as_of=True)
    loaded.task("singly", MONTH, as_of=True, timeout="1h")
    loaded.run()
    totals = {
        name: loaded.rows(f"SELECT total FROM {name} ORDER BY ds") for name in ("whole", "batched", "singly")
    }
    assert totals == {"whole": [(30,)] * 3, "batched": [(10,), (20,), (30,)], "singly": [(10,), (20,), (30,)]}
    assert "batched" not in loaded.cli("check").stderr
    loaded.load("events", [event("2024-03-04", "di", 1)])
    assert loaded.run("batched") == ["batched ds=2024-03-04"]
    loaded.task("whole", MONTH, as_of=True)
    loaded.run("whole")
    assert loaded.rows("SELECT total FROM whole ORDER BY ds") == [(10,), (20,), (31,)]


def test_as_of_hides_a_week_that_has_not_ended(loaded):
    loaded.task(
        "weekly",
        "SELECT count(*) AS n FROM events WHERE ds BETWEEN '{{ ds }}' AND '{{ ds_end }}'",
        every="week",
    )
    loaded.task("daily", "SELECT count(*) AS weeks FROM weekly", every="day", as_of=True)
    loaded.run()
    # 3 March 2024 is a Sunday.
    assert loaded.rows("SELECT weeks FROM daily ORDER BY ds") == [(0,), (1,), (1,)]


def test_a_source_keeps_its_hive_name_and_partition_column(shop):
    shop.source("orders", ORDERS, table="Shop.ods_order", partition_column="dt")
    shop.load("shop.ods_order", ["ann\t1", "bad"], date="2024-03-01")
    shop.load("orders", ["bo\t2"], date="2024-03-02")
    shop.task("total", "SELECT sum(n) AS n FROM shop.ods_order WHERE dt = '{{ ds }}'")
    assert shop.run() == ["total ds=2024-03-01", "total ds=2024-03-02"]
    assert shop.rows("SELECT * FROM shop.ods_order WHERE n = 1") == [("ann", 1, "2024-03-01")]
    assert shop.rows("SELECT line FROM shop.ods_order_rejects") == [("bad",)]
    assert "shop.ods_order" in shop.cli("status").stdout
    shop.source("orders", ORDERS, table="shop.ods_order", partition_column="day", partition_format="yyyyMMdd")
    shop.task("total", "SELECT sum(n) AS n FROM shop.ods_order WHERE day = '{{ ds_nodash }}'")
    shop.run()
    assert shop.rows("SELECT who, day FROM shop.ods_order ORDER BY 1") == [
        ("ann", "20240301"),
        ("bo", "20240302"),
    ]
    assert shop.rows("SELECT n FROM total ORDER BY ds") == [(1,), (2,)]


def test_a_wrong_descriptor_stops_the_readers_of_the_table_that_it_names(shop):
    shop.source("orders", ORDERS, table="shop.ods_order", partition_column=["dt", "hour"])
    shop.source("twin", ORDERS, table="shop.ods_order")
    shop.task("total", "SELECT sum(n) AS n FROM shop.ods_order")
    errors = shop.cli("check", code=1).stderr
    assert "names more columns" in errors
    assert 'schemas/twin.json: schemas/orders.json already writes the table "shop.ods_order"' in errors
    assert "there is no table" not in errors


def test_the_files_of_a_dated_folder_are_one_snapshot(shop):
    shop.source("orders", ORDERS, mode="snapshot", file_date="dt=yyyy-MM-dd/", inbox="drop/dt=*/*")

    def scanned():
        workspace = Workspace(shop.root)
        workspace.scan_inbox(workspace.project(), "orders")
        workspace.close()
        return shop.rows("SELECT ds, who, n FROM orders ORDER BY 1, 2")

    shop.write("drop/dt=2024-03-01/part-0", ["ann\t1"])
    shop.write("drop/dt=2024-03-01/part-1", ["bo\t2"])
    shop.write("drop/dt=2024-03-02/part-0", ["ann\t1"])
    assert scanned() == [("2024-03-01", "ann", 1), ("2024-03-01", "bo", 2), ("2024-03-02", "ann", 1)]
    shop.write("drop/dt=2024-03-01/part-1", ["bo\t30"])
    assert scanned() == [("2024-03-01", "ann", 1), ("2024-03-01", "bo", 30), ("2024-03-02", "ann", 1)]


def test_a_task_reads_the_environment_and_a_query_does_not(loaded, monkeypatch):
    loaded.task("tagged", "SELECT '${env:SHOP_REGION}' AS region")
    for region in ("north", "south"):
        monkeypatch.setenv("SHOP_REGION", region)
        assert loaded.run() == ["tagged"]
        assert loaded.rows("SELECT region FROM tagged") == [(region,)]
    with pytest.raises(HoneyhouseError, match="is not set"):
        loaded.rows("SELECT '${env:SHOP_REGION}'")


def test_insert_if_not_exists_keeps_what_an_earlier_period_wrote(loaded):
    loaded.task(
        "openers",
        "CREATE TABLE IF NOT EXISTS openers (who STRING) PARTITIONED BY (month STRING);"
        f"INSERT OVERWRITE TABLE openers PARTITION (month = '{{{{ ds[:7] }}}}') IF NOT EXISTS SELECT who {TODAY}",
    )
    loaded.run()
    assert loaded.rows("SELECT * FROM openers") == [("ann", "2024-03")]
    loaded.load("events", [event("2024-03-01", "zed")])
    loaded.run()
    assert loaded.rows("SELECT * FROM openers") == [("zed", "2024-03")]


@pytest.mark.parametrize(
    "making", ["DROP TABLE IF EXISTS tmp; CREATE TABLE tmp AS", "INSERT OVERWRITE TABLE tmp"]
)
def test_two_scripts_each_have_their_own_tmp(loaded, making):
    if making.startswith("INSERT"):
        loaded.task("ddl", "CREATE TABLE tmp (n INT)")
    for name, value in (("one", "n"), ("two", "n * 2")):
        loaded.task(
            name,
            f"{making} SELECT {value} AS n {TODAY};"
            f"CREATE TABLE IF NOT EXISTS {name} (n INT); INSERT INTO {name} SELECT n FROM tmp",
        )
    loaded.run()
    assert loaded.rows("SELECT (SELECT sum(n) FROM one), (SELECT sum(n) FROM two)") == [(30, 60)]
    loaded.task("reader", "SELECT * FROM tmp")
    assert 'writes the table "tmp"' in loaded.cli("check", code=1).stderr


CREATE = "CREATE TABLE IF NOT EXISTS seen (who STRING, how STRING);"
FIRST = f"SET honeyhouse.periods = first; INSERT OVERWRITE TABLE seen SELECT who, 'first' {TODAY};"
GROWN = f"SELECT * FROM seen UNION ALL SELECT who, 'daily' {TODAY}"


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (CREATE + FIRST, f"INSERT INTO seen SELECT who, 'daily' {TODAY}"),
        (CREATE + FIRST, f"INSERT OVERWRITE TABLE seen {GROWN}"),
        (CREATE + FIRST, f"CREATE TABLE new AS {GROWN}; DROP TABLE seen; ALTER TABLE new RENAME TO seen"),
        (
            f"SET honeyhouse.periods = first; DROP TABLE seen; CREATE TABLE seen AS SELECT who, 'first' AS how {TODAY};",
            f"INSERT OVERWRITE TABLE seen {GROWN}",
        ),
    ],
)
def test_a_first_load_runs_in_the_earliest_period_alone(loaded, first, later):
    loaded.task("seen", f"{first} SET honeyhouse.periods = later; {later}")
    loaded.run(date="2024-03-04")
    expected = [("ann", "first"), ("bo", "daily"), ("cy", "daily")]
    assert loaded.rows("SELECT * FROM seen ORDER BY 1") == expected
    assert loaded.run() == []
    loaded.load("events", [event("2024-03-01", "al")], "early")
    loaded.run()
    assert loaded.rows("SELECT * FROM seen ORDER BY 1") == [("al", "first"), ("ann", "daily"), *expected[1:]]
    loaded.cli("unload", "events", loaded.root / "in/early")
    loaded.run()
    assert loaded.rows("SELECT * FROM seen ORDER BY 1") == expected


def test_python_table_functions(loaded):
    loaded.write(
        "macros/rows.py",
        [
            "from collections.abc import Iterator",
            "from typing import NamedTuple",
            "from honeyhouse import function",
            "class Letter(NamedTuple):",
            "    place: int",
            "    letter: str",
            "@function",
            "def letters(word: str) -> Iterator[Letter]:",
            "    yield from (Letter(*pair) for pair in enumerate(word))",
            "@function",
            "def vowels(word: str) -> Iterator[str]:",
            "    return [each for each in word if each in 'aeiou']",
        ],
    )
    loaded.task("spoken", f"SELECT who, v FROM events LATERAL VIEW OUTER vowels(who) t AS v {TODAY[12:]}")
    loaded.cli("check")
    loaded.run()
    assert loaded.rows("SELECT who, v FROM spoken ORDER BY 1") == [("ann", "a"), ("bo", "o"), ("cy", None)]
    spelt = "SELECT place, letter FROM events LATERAL VIEW letters(nullif(who, 'ann')) t ORDER BY 2"
    assert loaded.rows(spelt) == [(0, "b"), (0, "c"), (1, "o"), (1, "y")]
    assert loaded.rows("SELECT vowels('oi') AS v ORDER BY v") == [("i",), ("o",)]
