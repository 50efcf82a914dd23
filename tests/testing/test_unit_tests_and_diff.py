"""`test`, `diff` and the lineage of a column."""

import pytest

from honeyhouse.project.nodes import Task
from honeyhouse.workspace import Workspace
from tests.support.projects import event

BY_WHO = "SELECT who, sum(n) AS n FROM events WHERE ds = '{{ ds }}' GROUP BY who"


@pytest.mark.slow
def test_every_reference_table_from_sql_has_a_unit_test_that_passes_with_no_data(reference):
    passed = reference.cli("test", PYTHONWARNINGS="error::UserWarning").stdout
    assert list(reference.root.glob("var/[!c]*")) == [], "only the cache is written"
    tasks = [node for node in Workspace(reference.root).project().nodes.values() if isinstance(node, Task)]
    # The models that Python tasks fit are tested in tests/analytics and tests/recommend.
    names = [task.name for task in tasks if task.tables and not task.file.endswith(".py")]
    assert [name for name in names if f"/{name}.test.yaml" not in passed] == []


def test_a_wrong_key_in_a_list_of_cases_has_its_line(shop):
    shop.task("t", "SELECT 1 AS n")
    shop.write("sql/tasks/t.test.yaml", "- expect: []\n- expect: []\n  gven: {}")
    assert (
        't.test.yaml:3: the key "gven" is unknown. Did you mean "given"?' in shop.cli("test", code=1).stderr
    )


def test_a_failing_unit_test_prints_a_row_diff(shop):
    shop.source(partition="hour")
    shop.task("t", BY_WHO)
    shop.write(
        "sql/tasks/t.test.yaml",
        "- {name: text stays text, date: 2024-03-01, given: {events: [{who: no, n: 1, hr: 7}, {who: 007}]}, expect: [{who: 007}, {who: no, n: 1}]}\n"
        "- {date: 2024-03-01, given: {events: [{who: a, n: 1}, {who: a, n: 2}, {who: b, n: 5}]}, expect: [{who: a, n: 4}, {who: b, n: 5}]}\n"
        "- {date: 2024-03-01, given: {events: [{woh: a}]}, expect: []}\n"
        "- {expect: []}\n",
    )
    done = shop.cli("test", code=1)
    assert "ok     sql/tasks/t.test.yaml text stays text" in done.stdout
    assert "expected  a    4\ngot       a    3\n" in done.stdout
    assert 't.test.yaml:3: column "woh" is not in events. Did you mean "who"?' in done.stderr
    assert 'its test needs a "date"' in done.stderr
    assert "1 test passed, and 3 did not" in done.stderr


def test_a_unit_test_of_a_script(shop):
    shop.source()
    shop.task(
        "s",
        "CREATE TABLE a AS SELECT n / 3 AS n FROM events; CREATE TABLE b AS SELECT map(who, array(n)) AS m FROM events",
    )
    shop.write(
        "sql/tasks/s.test.yaml",
        "given: {events: [{who: x, n: 1}]}\nexpect: {a: [{n: 0.3333333333}], b: [{m: {x: [1]}}]}",
    )
    assert "1 test passed" in shop.cli("test", "s").stderr


def test_diff_shows_rows_columns_and_what_is_downstream_and_stores_nothing(shop):
    shop.source()
    shop.task("t", BY_WHO)
    shop.task("child", "SELECT count(*) AS n FROM t")
    shop.load(
        "events", [event("2024-03-01", "ann", 1), event("2024-03-02", "ann", 5), event("2024-03-02", "bo", 1)]
    )
    shop.run()
    assert "no row changes, in 2 partitions" in shop.cli("diff", "t").stdout
    shop.task("t", BY_WHO.replace("sum(n) AS n", "sum(least(n, 3)) AS n, 1 AS one"))
    shown = shop.cli("diff", "t").stdout
    for part in (
        "adds the column one (int)",
        "in 1 of 2 partitions. Values change in: n.",
        "Downstream: child.",
    ):
        assert part in shown
    changes = [
        (row["change"], row["partition"], row["n"]) for row in shop.json("diff", "t", "--date", "2024-03-02")
    ]
    assert changes == [("removed", "ds=2024-03-02", 5), ("added", "ds=2024-03-02", 3)]
    assert shop.rows("SELECT sum(n) FROM t") == [(7,)]


def test_a_column_is_traced_to_its_log_field(reference):
    reference.task(
        "s",
        "CREATE TABLE tmp AS SELECT upper(path) AS p, rank FROM entry_pages; CREATE TABLE loud AS SELECT p FROM tmp; DROP TABLE tmp",
    )
    edges = {(each["column"], each["source"]) for each in reference.json("lineage", "loud.p")}
    assert edges >= {
        ("loud.p", "entry_pages.path"),
        ("entry_pages.path", "sessions.entry_page"),
        ("sessions.entry_page", "access_log.path"),
        ("access_log.path", "field uri of version combined"),
    }
    assert "rank" not in str(edges)
    assert 'Did you mean "visitors"?' in reference.cli("lineage", "traffic_daily.visitor", code=2).stderr
