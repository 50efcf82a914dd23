"""`renamed_from` and `renamed_columns` carry history over, and a removed column stays published."""

import itertools
import shutil
import sqlite3

import pytest
import sqlalchemy as sa

from honeyhouse import HoneyhouseError, Warehouse
from tests.support.environments import (
    DAILY,
    DAYS,
    OWN_DAY,
    TWICE,
    of_days,
    rename_both,
    rename_column,
    rename_task,
    run_in,
    start,
    values,
)
from tests.support.forked import is_killed_before
from tests.support.projects import Shop, event
from tests.support.trust import expire_first_day, incidents, keep_from, state

pytestmark = pytest.mark.slow


def in_database(shop, table, column):
    return [value for (value,) in shop.sql(f"SELECT {column} FROM {table} ORDER BY ds")]


def test_a_task_and_a_column_keep_frozen_and_published_history(tmp_path, any_database):
    shop = Shop(tmp_path / "shop")
    if any_database:
        shop.use_database(any_database)
    expire_first_day(start(shop))
    rename_both(shop)
    assert shop.json("run", "--dry-run") == [{"table": "sums", "partition": "*", "reason": "rename"}]
    assert {each.table: each.state for each in state(shop).tables}["sums"] == "stale"
    assert shop.json("expire", "--orphans") == []
    assert shop.run() == []
    assert values(shop, "sums", column="total") == in_database(shop, "sums", "total") == [1, 2, 3]
    assert shop.sql("SELECT target FROM hh_publications ORDER BY 1") == [("sums",), ("twice",)]
    assert not (shop.root / "var/tables/daily").exists()

    # The header has done its work.
    rename_column(shop, "sums")
    assert shop.run() == []
    assert {each.state for each in state(shop).tables} == {"fresh"}
    assert shop.run("sums", force=True) == of_days("sums", days=DAYS[1:])
    assert values(shop, "sums", column="total") == [1, 2, 3]


def test_what_read_expired_days_of_the_old_name_stays_frozen(shop):
    keep_from(shop, DAYS[1], "daily")
    shop.cli("expire")
    shop.configure(retention={})
    rename_task(shop, renamed_from="daily")
    assert shop.run() == []
    rename_task(shop)
    assert shop.run(force=True) == of_days("people") + of_days("sums", "twice", days=DAYS[1:])
    assert values(shop, "twice") == [2, 4, 6]


def test_the_old_name_leaves_the_database_though_the_key_went_before_all_was_published(shop):
    rename_task(shop, renamed_from="daily")
    shop.run("sums", start="2024-03-09")
    assert in_database(shop, "daily", "n") == [1, 2, 3]
    rename_task(shop)
    shop.run()
    assert shop.sql("SELECT name FROM sqlite_master WHERE name IN ('daily', 'sums')") == [("sums",)]


def test_other_changes_are_built_as_usual(shop):
    expire_first_day(shop)
    sql = f"SELECT sum(n) * 10 AS total FROM events {OWN_DAY}"
    rename_column(shop)
    shop.task("daily", sql, publish=True, renamed_columns={"N": "Total"})
    assert shop.run() == of_days("daily", "twice", days=DAYS[1:])
    assert in_database(shop, "daily", "total") == [1, 20, 30]


def test_another_column_under_the_new_name_is_no_mere_rename(shop):
    shop.task("picked", f"SELECT a FROM (SELECT n AS a, n + 1 AS b FROM events {OWN_DAY}) t")
    shop.run()
    shop.task(
        "picked",
        f"SELECT b FROM (SELECT n AS a, n + 1 AS b FROM events {OWN_DAY}) t",
        renamed_columns={"a": "b"},
    )
    assert shop.run() == of_days("picked")
    assert values(shop, "picked", column="b") == [2, 3, 4]


def test_an_alias_is_added_and_a_second_rename_follows_the_first(shop):
    grouped = (
        "SELECT who{}, sum(n) AS {} FROM events "
        + OWN_DAY.replace("{{ ds }}", "{{{{ ds }}}}")
        + " GROUP BY who"
    )
    shop.task("by_who", grouped.format("", "n"), checks={"unique": ["who"]})
    shop.run()
    header = {"checks": {"unique": ["person"]}}
    for total, renames in (("n", {"who": "person"}), ("a", {"who": "person", "n": "a"}), ("b", {"a": "b"})):
        shop.task("by_who", grouped.format(" AS person", total), renamed_columns=renames, **header)
        assert shop.run() == []
        assert shop.rows(f"SELECT person, sum({total}) FROM by_who GROUP BY person") == [("ann", 6)]


@pytest.mark.parametrize("kind", ["task", "column"])
def test_the_header_may_come_after_a_run_without_it(shop, kind):
    expire_first_day(shop)
    if kind == "task":
        rename_task(shop)
        shop.run()
        rename_task(shop, renamed_from="daily")
    else:
        rename_column(shop)
        shop.run()
        rename_column(shop, renamed_columns={"n": "total"})
    shop.run()
    table, column = ("sums", "n") if kind == "task" else ("daily", "total")
    assert values(shop, table, column=column) == in_database(shop, table, column) == [1, 2, 3]
    assert values(shop, "twice") == [2, 4, 6]
    assert shop.run() == []


def test_what_an_earlier_release_built_is_spared_once_it_has_been_run(shop):
    shop.sql("UPDATE hh_steps SET logic = NULL")
    assert shop.run() == []
    rename_both(shop)
    assert shop.run() == []


def test_a_rename_can_be_tried_in_an_environment(shop):
    expire_first_day(shop)
    rename_both(shop)
    assert run_in(shop) == []
    assert values(shop, "sums", "dev", "total") == values(shop, "daily") == [1, 2, 3]
    shop.load("events", [event(DAYS[2], n=4)])
    assert run_in(shop) == of_days("sums", "twice", days=DAYS[2:])
    assert [row["reused"] for row in shop.json("run", "twice")] == [True, True]
    assert in_database(shop, "sums", "total") == [1, 2, 7]


def test_a_script_with_its_table_and_a_column(shop):
    script = """
        CREATE TABLE IF NOT EXISTS NAME (who string, COLUMN bigint);
        INSERT OVERWRITE TABLE NAME SELECT who, sum(COLUMN) FROM (
          SELECT who, COLUMN FROM NAME UNION ALL SELECT who, n FROM events WHERE ds = '{{ ds }}'
        ) t GROUP BY who;"""

    def write(name, column, file=None, **header):
        for old in shop.root.glob("sql/script/*"):
            old.unlink()
        shop.task(file or name, script.replace("NAME", name).replace("COLUMN", column), "script", **header)
        shop.task("reader", f"SELECT sum({column}) AS n FROM {name}", every="day")

    write("balance", "amount")
    shop.run()
    expire_first_day(shop)
    write("owed", "due", renamed_from="balance", renamed_columns={"amount": "due"})
    assert shop.run() == []
    write("owed", "due", "accounts", renamed_from="owed")
    assert shop.run() == []
    shop.load("events", [event(DAYS[1], n=10)])
    shop.run()
    assert values(shop, "reader") == [1, 13, 16]
    assert shop.rows("SELECT due FROM owed") == [(16,)]
    assert shop.json("expire", "--orphans") == []


def test_a_python_task(shop):
    code = """from honeyhouse import task

@task(inputs={"rows": "SELECT n FROM events WHERE ds = '{{ ds }}'"}, columns={"n": "int"}KEYS)
def copy(rows):
    return rows
"""
    old = shop.write("sql/copied.py", code.replace("KEYS", ""))
    shop.run()
    old.unlink()
    shop.write("sql/twin.py", code.replace("KEYS", ', renamed_from="copied"'))
    assert shop.run() == []
    assert values(shop, "twin") == [1, 2, 3]


@pytest.mark.parametrize(
    ("header", "error"),
    [
        ({"renamed_from": "people"}, 'still has "people"'),
        ({"renamed_from": "daily"}, 'still has "daily"'),
        ({"renamed_columns": {"old": "m"}}, 'has no column "m"'),
        ({"renamed_columns": {"n": "n"}}, 'still has a column "n"'),
        ({"renamed_columns": {"a": "n", "b": "n"}}, "two columns"),
    ],
)
def test_a_rename_that_cannot_be(shop, header, error):
    shop.task("daily", DAILY, **header)
    with pytest.raises(HoneyhouseError, match=f"sql/tasks/daily.sql:2: .*{error}"):
        shop.run()


def test_a_column_is_not_renamed_onto_another_that_is_stored(shop):
    shop.task("both", f"SELECT n AS a, n + 1 AS b FROM events {OWN_DAY}")
    shop.run()
    shop.task("both", f"SELECT n AS b FROM events {OWN_DAY}", renamed_columns={"a": "b"})
    with pytest.raises(HoneyhouseError, match="it has both"):
        shop.run()
    assert values(shop, "`both`", column="b") == [2, 3, 4]


def test_a_removed_column_stays_published_until_its_history_is_rebuilt(tmp_path, any_database):
    shop = Shop(tmp_path / "shop")
    if any_database:
        shop.use_database(any_database)
    start(shop)
    shop.task("wide", f"SELECT n, n + 1 AS more FROM events {OWN_DAY}", publish=True)
    shop.run()
    shop.task("wide", f"SELECT n FROM events {OWN_DAY}", publish=True)
    shop.run(date=DAYS[2])
    assert in_database(shop, "wide", "more") == [2, 3, None]
    shop.sql("DROP TABLE wide")
    shop.run(date=DAYS[1])
    assert in_database(shop, "wide", "more") == [2, None, None]
    shop.run()
    assert [len(row) for row in shop.sql("SELECT * FROM wide")] == [2, 2, 2]
    shop.task("wide", f"SELECT n, 1 AS one FROM events {OWN_DAY}", publish=True)
    shop.run(date=DAYS[2])
    assert [len(row) for row in shop.sql("SELECT * FROM wide")] == [3, 3, 3]


def test_a_kill_at_every_stage(shop, tmp_path):
    expire_first_day(shop)
    rename_both(shop)
    shutil.copytree(shop.root, tmp_path / "copy")
    for stage in itertools.count():
        shutil.rmtree(shop.root)
        shutil.copytree(tmp_path / "copy", shop.root)
        if not is_killed_before(stage, shop, "run"):
            break
        shop.run()
        assert values(shop, "sums", column="total") == in_database(shop, "sums", "total") == [1, 2, 3], stage
        assert values(shop, "twice") == [2, 4, 6]
        assert incidents(shop) == shop.run() == []
        assert not (shop.root / "var/tables/daily").exists()
    assert stage > 5


SEEN = """
    CREATE TABLE IF NOT EXISTS TABLE_NAME (n bigint, how string);
    SET honeyhouse.periods = first;
    INSERT OVERWRITE TABLE TABLE_NAME SELECT n, 'first' FROM events WHERE ds = '{{ ds }}';
    SET honeyhouse.periods = later;
    INSERT INTO TABLE_NAME SELECT n, 'daily' FROM events WHERE ds = '{{ ds }}';"""


@pytest.mark.parametrize(
    ("table", "header"),
    [("met", {"renamed_from": "seen"}), ("seen", {"renamed_from": "seen"}), ("seen", {})],
)
def test_a_first_load_is_not_run_again_once_its_input_has_expired(shop, table, header):
    shop.task("seen", SEEN.replace("TABLE_NAME", "seen"), "script")
    shop.run()
    expire_first_day(shop)
    (shop.root / "sql/script/seen.sql").unlink()
    shop.task("met", SEEN.replace("TABLE_NAME", table), "script", **header)
    shop.run()
    shop.load("events", [event(DAYS[1], n=10), event("2024-03-04", n=4)])
    shop.run()
    later = [(n, "daily") for n in (2, 3, 4, 10)]
    assert shop.rows(f"SELECT * FROM {table} ORDER BY n") == [(1, "first"), *later]
    assert shop.run() == []
    assert not [each for each in incidents(shop) if each[1] == "met"]


def test_a_first_load_that_is_added_after_frozen_days_runs_only_with_a_start(shop):
    create, _, _, _, daily = SEEN.replace("TABLE_NAME", "seen").strip().splitlines()
    shop.task("seen", create + daily, "script")
    shop.run()
    expire_first_day(shop)
    shop.task("seen", SEEN.replace("TABLE_NAME", "seen"), "script")
    shop.run()
    assert shop.rows("SELECT * FROM seen ORDER BY n") == [(1, "daily"), (2, "daily"), (3, "daily")]
    shop.load("events", [event("2024-03-04", n=4)])
    shop.task("seen", SEEN.replace("TABLE_NAME", "seen"), "script", start="2024-03-04")
    shop.run()
    assert shop.rows("SELECT * FROM seen") == [(4, "first")]


@pytest.mark.parametrize(
    ("where", "sums"),
    [("WHERE ds BETWEEN date_sub('{{ ds }}', 1) AND '{{ ds }}'", [1, 3, 5]), ("", [6])],
    ids=["two days", "all time"],
)
def test_a_late_header_brings_back_what_the_new_name_built_from_too_little(shop, where, sums):
    sql = f"SELECT sum(n) AS n FROM events {where}"
    old = shop.task("moving", sql)
    shop.run()
    expire_first_day(shop)
    old.unlink()
    shop.task("rolling", sql, publish=True)
    shop.run()
    shop.task("rolling", sql, publish=True, renamed_from="moving")
    shop.run()
    expected = [(n,) for n in sums]
    assert shop.rows("SELECT n FROM rolling ORDER BY n") == expected
    assert shop.sql("SELECT n FROM rolling ORDER BY n") == expected
    assert shop.run() == []


@pytest.mark.parametrize("fill", ["OVERWRITE TABLE made SELECT n FROM events", f"INTO made {DAILY}"])
def test_an_environment_has_the_table_of_a_script_whose_file_is_renamed(shop, fill):
    script = f"CREATE TABLE IF NOT EXISTS made (n bigint); INSERT {fill}"
    old = shop.task("before", script)
    shop.run()
    old.unlink()
    shop.task("after", script, renamed_from="before")
    assert run_in(shop) == []
    assert Warehouse(shop.root, env="dev").query("SELECT n FROM made").num_rows == 3
    # Without the key the target must build, and so it takes over.
    shop.task("after", script)
    shop.run()
    assert shop.rows("SELECT sum(n) FROM made") == [(6,)]


def test_tables_that_are_named_by_the_day_go_with_their_script(shop):
    script = "CREATE TABLE of_{{ ds_nodash }} AS " + DAILY
    old = shop.task("before", script)
    shop.run()
    old.unlink()
    shop.task("after", script, renamed_from="before")
    assert run_in(shop) == shop.run() == shop.json("expire", "--orphans") == []
    assert shop.rows("SELECT n FROM of_20240302") == [(2,)]


def test_an_environment_renames_a_frozen_day_once(shop):
    expire_first_day(shop)
    rename_column(shop)
    shop.task("daily", DAILY.replace("AS n", "AS total, 1 AS one"), renamed_columns={"n": "total"})
    run_in(shop)
    assert run_in(shop) == []
    assert values(shop, "twice", "dev") == [2, 4, 6]


def test_a_source_is_no_former_task(shop):
    descriptor = shop.source("old")
    shop.load("old", [event(DAYS[0])])
    descriptor.unlink()
    shop.task("fresh", DAILY, renamed_from="old")
    with pytest.raises(HoneyhouseError, match='"old" was not a task'):
        shop.run()


def test_more_periods_than_sqlite_takes_parameters(shop):
    sql = f"SELECT count(*) AS n FROM events {OWN_DAY}"
    old = shop.task("before", sql)
    shop.run("before", start="2024-02-01", end=DAYS[2])
    old.unlink()
    shop.task("after", sql, renamed_from="before", publish=True)

    def lower_the_limit(connection, _):
        if isinstance(connection, sqlite3.Connection):
            connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 30)

    sa.event.listen(sa.Pool, "connect", lower_the_limit)
    try:
        assert shop.run("after") == []
    finally:
        sa.event.remove(sa.Pool, "connect", lower_the_limit)
    assert shop.sql("SELECT count(*) FROM after") == [(32,)]


def test_second_thoughts_about_a_column_s_name(shop):
    def name_it(name, was):
        shop.task("daily", DAILY.replace("AS n", f"AS {name}"), renamed_columns={was: name})
        shop.task("twice", TWICE.replace("2 * n", f"2 * {name}"))

    expire_first_day(shop)
    for name in ("amount", "total"):
        name_it(name, "n")
        assert run_in(shop) == []
        assert values(shop, "daily", "dev", name) == [1, 2, 3]
    shop.run()
    name_it("amount", "n")
    for command in ("plan", "run"):
        assert "{total: amount}" in shop.cli(command, code=1).stderr
    name_it("amount", "total")
    assert shop.run() == []
    assert values(shop, "daily", column="amount") == [1, 2, 3]
