"""Hive scripts, dropped into sql/ as they were written."""

import json

import pytest

from honeyhouse import CheckError, HoneyhouseError, SqlError
from honeyhouse.workspace import Workspace
from tests.support import field_report, shared
from tests.support.projects import event, hit

TODAY = "FROM events WHERE ds = '{{ ds }}'"


@pytest.fixture
def loaded(shop):
    shop.source()
    shop.load("events", [event("2024-03-01", "ann", 1), event("2024-03-02", "bo", 2)], "first")
    shop.load("events", [event("2024-03-03", "ann", 3)], "last")
    return shop


def test_recorded_cases_with_several_statements(reference):
    cases = [
        case
        for case in map(json.loads, shared("cases/hiveql.jsonl").read_text().splitlines())
        if case.get("setup")
    ]
    assert len(cases) > 10
    for case in cases:
        rows = [list(row) for row in reference.rows(";\n".join([*case["setup"], case["sql"]]))]
        assert (
            (rows == case["rows"])
            if case["ordered"]
            else (sorted(rows, key=str) == sorted(case["rows"], key=str))
        ), case["id"]


def test_a_query_changes_nothing_that_others_see(loaded):
    assert loaded.rows("DROP TABLE events; CREATE TABLE events (n INT); SELECT count(*) FROM events") == [
        (0,)
    ]
    with pytest.raises(SqlError, match="cannot be changed"):
        loaded.rows("INSERT INTO events SELECT * FROM events; SELECT 1")
    assert loaded.rows("SELECT count(*) FROM events") == [(3,)]


def test_field_report_multi_insert(reference):
    reference.write("sql/split.hql", field_report("script-multi-insert")["input"])
    reference.load("access_log", [hit(path="/a"), hit(path="/b", status=304), hit(path="/c", status=404)])
    for force in (False, True):
        assert reference.run("split", force=force) == ["served ds=2024-03-01", "failed ds=2024-03-01"]
        assert reference.rows("SELECT path FROM served ORDER BY 1") == [("/a",), ("/b",)]
        assert reference.rows("SELECT * FROM failed") == [("/c", 404, "2024-03-01")]
    edges = {(each["table"], each["reads"]) for each in reference.json("lineage", "served")}
    assert {("served", "access_log"), ("failed", "access_log")} <= edges
    assert "hits" not in str(edges)


def test_field_report_variable_in_a_table_name(reference):
    reference.write("sql/monthly.hql", field_report("script-variable-in-table-name")["input"])
    reference.load("access_log", [hit(), hit(), hit("31/Mar/2024"), hit("01/Apr/2024")])
    for month in ("202403", "202404"):
        reference.run("monthly", vars={"yyyymm": month})
    assert reference.rows("SELECT a.n, b.n FROM hits_202403 a, hits_202404 b") == [(3, 1)]
    with pytest.raises(SqlError, match=r'monthly\.hql:1: the variable "yyyymm" is not set'):
        reference.run("monthly")


def test_scripts_order_themselves_through_ddl_databases_and_views(loaded):
    loaded.write(
        "sql/z_ddl.hql",
        "CREATE DATABASE IF NOT EXISTS dw; USE dw;\n"
        "CREATE EXTERNAL TABLE IF NOT EXISTS people (who STRING COMMENT 'a; b', n DOUBLE) PARTITIONED BY (dt STRING)\n"
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' STORED AS TEXTFILE LOCATION '/dw/people';\n"
        "CREATE TABLE never_filled (x INT);\nCREATE VIEW big AS SELECT * FROM events WHERE n > 1;",
    )
    loaded.write(
        "sql/m_fill.hql",
        "/* task\nvars: {dt: '{{ ds_nodash }}', day: '{{ ds }}'}\npublish: true\n*/\n"
        "SET mapreduce.job.name=it's mine;\nADD JAR /x.jar;\nUSE dw;\nSET hivevar:factor=10;\n"
        "CREATE TABLE tmp_${dt} AS SELECT who, n FROM events WHERE ds = '${day}';\n"
        "ALTER TABLE people DROP IF EXISTS PARTITION (dt = '${dt}');\n"
        "INSERT INTO TABLE people PARTITION (dt = '${dt}') SELECT who, n * ${factor} FROM tmp_${dt};\nDROP TABLE tmp_${dt};",
    )
    loaded.task(
        "a_read",
        "WITH events AS (SELECT 0 AS n) SELECT sum(n) AS n FROM (SELECT n FROM dw.people WHERE dt = '{{ ds_nodash }}'"
        " UNION ALL SELECT n FROM dw.big WHERE ds = '{{ ds }}' UNION ALL SELECT x FROM dw.never_filled) t",
    )
    loaded.cli("check")
    loaded.run()
    assert loaded.rows("SELECT n FROM a_read ORDER BY ds") == [(10,), (22,), (33,)]
    assert loaded.rows("SELECT count(*) FROM dw.big") == [(2,)]
    loaded.load("events", [event("2024-03-02", "cy", 1)])
    assert loaded.run() == ["dw.people dt=20240302", "a_read ds=2024-03-02"]
    assert loaded.sql("SELECT sum(n) FROM dw_people") == [(70,)]


SHARED_PARTITIONS = {
    "appends": (
        f"CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t SELECT sum(n) {TODAY}",
        [11, 2, 3],
        [11, 2],
    ),
    "the last period wins": (
        f"CREATE TABLE IF NOT EXISTS t (n INT); INSERT OVERWRITE TABLE t SELECT sum(n) {TODAY}",
        [3],
        [2],
    ),
    "dropped each time": (f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT sum(n) AS n {TODAY}", [3], [2]),
    "carried forward": (
        f"CREATE TABLE IF NOT EXISTS t (n BIGINT); CREATE TABLE new AS SELECT sum(n) AS n FROM (SELECT n FROM t UNION ALL SELECT n {TODAY}) u;"
        "DROP TABLE t; ALTER TABLE new RENAME TO t",
        [16],
        [13],
    ),
    "dynamic partitions": (
        f"CREATE TABLE IF NOT EXISTS t (n INT) PARTITIONED BY (who STRING); INSERT OVERWRITE TABLE t PARTITION (who) SELECT n, who {TODAY}",
        [10, 2, 3],
        [10, 1, 2],
    ),
    "keeps two days": (
        "CREATE TABLE IF NOT EXISTS t (n INT) PARTITIONED BY (ds STRING); ALTER TABLE t DROP PARTITION (ds <= '{{ ds_add(-2) }}');"
        f"INSERT OVERWRITE TABLE t PARTITION (ds = '{{{{ ds }}}}') SELECT sum(n) {TODAY}",
        [2, 3],
        [11, 2],
    ),
    "reads its own yesterday": (
        "CREATE TABLE IF NOT EXISTS t (n INT) PARTITIONED BY (ds STRING); INSERT OVERWRITE TABLE t PARTITION (ds = '{{ ds }}')"
        f" SELECT sum(n) FROM (SELECT n {TODAY} UNION ALL SELECT n FROM t WHERE ds = '{{{{ ds_add(-1) }}}}') u",
        [11, 13, 16],
        [11, 13],
    ),
}


@pytest.mark.parametrize("case", SHARED_PARTITIONS)
def test_any_period_can_be_run_again_or_taken_back(loaded, case):
    """The table is always what running the periods once each, in order, would leave."""
    script, after_late_data, after_unload = SHARED_PARTITIONS[case]
    loaded.task("script", script, publish=True)
    loaded.task("total", "SELECT sum(n) AS n FROM t")

    def holds(numbers):
        loaded.run()
        assert (
            sorted(loaded.rows("SELECT n FROM t"))
            == sorted(loaded.sql("SELECT n FROM t"))
            == sorted((n,) for n in numbers)
        )
        assert loaded.rows("SELECT n FROM total") == [(sum(numbers),)]
        assert loaded.run() == []

    loaded.run()
    loaded.load("events", [event("2024-03-01", "cy", 10)])
    holds(after_late_data)
    loaded.run("script", date="2024-03-02", force=True)
    holds(after_late_data)
    workspace = Workspace(loaded.root)
    workspace.unload("events", "last")
    workspace.close()
    holds(after_unload)
    assert loaded.sql("SELECT target FROM hh_publications") == [("t",)]


def test_a_table_for_each_day(loaded):
    loaded.task("script", f"CREATE TABLE day_{{{{ ds_nodash }}}} AS SELECT n {TODAY}")
    loaded.run()
    loaded.cli("expire", "--orphans")
    assert loaded.rows("SELECT n FROM day_20240302") == [(2,)]


def test_status_shows_a_scripts_tables_and_not_its_slices(loaded):
    loaded.task("views", "CREATE VIEW v AS SELECT n FROM events")
    loaded.task("script", SHARED_PARTITIONS["appends"][0], publish=True)
    loaded.run()
    states = {each["table"]: each["state"] for each in loaded.json("status")}
    assert states == dict.fromkeys(["events", "views", "t"], "fresh")


def test_partition_values_of_any_text_and_type(loaded):
    loaded.task(
        "script",
        "CREATE TABLE t (n INT) PARTITIONED BY (k INT, v STRING);"
        "INSERT INTO t PARTITION (k = '07', v) VALUES (1, 'a/b=c%20 天'), (2, '..'), (3, NULL), (4, ''), (5, 'NULL')",
    )
    loaded.run()
    default = "__HIVE_DEFAULT_PARTITION__"
    assert loaded.rows("SELECT * FROM t ORDER BY n") == [
        (1, 7, "a/b=c%20 天"),
        (2, 7, ".."),
        (3, 7, default),
        (4, 7, default),
        (5, 7, "NULL"),
    ]


def test_a_script_that_fails_halfway_changes_nothing(loaded):
    script = (
        "CREATE TABLE a AS SELECT count(*) AS n FROM events; CREATE TABLE b AS SELECT max(n) AS n FROM events"
    )
    loaded.task("script", script, checks={"assert": "n < 10"})
    loaded.run()
    loaded.load("events", [event("2024-03-01", n=99)])
    with pytest.raises(HoneyhouseError, match="n < 10"):
        loaded.run()
    assert loaded.rows("SELECT a.n, b.n FROM a, b") == [(3, 3)]


WRONG = {
    "CREATE TABLE t (a INT);\n\nINSERT INTO t\nSELECT nn FROM events": 's.hql:4: column "nn" is not in events',
    "CREATE TABLE t (a INT);\nINSERT INTO t SELECT 1, 2": "s.hql:2: the table takes 1 columns (a), and the query gives 2",
    "INSERT INTO nowhere SELECT 1": 's.hql:1: there is no table "nowhere". CREATE it first',
    "INSERT INTO events SELECT 1": 'schemas/events.json already writes the table "events"',
    "CREATE TABLE t (a INT);\nLOAD DATA INPATH '/x' INTO TABLE t": "s.hql:2: LOAD DATA is not supported",
    "CREATE EXTERNAL TABLE t (a INT) LOCATION '/x'": "would be read from a LOCATION",
    "CREATE TEMPORARY FUNCTION f AS 'com.example.F';\nCREATE TABLE t AS SELECT f(1)": 'the Java function "f" is not supported',
    "SET hive.default.nulls.last=true;\nCREATE TABLE t AS SELECT 1": "would change answers",
    "SELECT 1;\nSELECT 2": "s.hql:2: the file has several SELECTs",
}


@pytest.mark.parametrize("script", WRONG, ids=range(len(WRONG)))
def test_wrong_scripts(shop, script):
    shop.source()
    shop.write("sql/s.hql", script)
    [error] = Workspace(shop.root).project().errors
    assert WRONG[script] in str(error)


def test_settings_may_stand_before_a_select_task(loaded):
    loaded.write(
        "sql/t.hql",
        "SET hive.exec.parallel=true;\nSET least=2;\nSELECT count(*) AS n FROM events WHERE n >= ${hiveconf:least};",
    )
    loaded.run()
    assert loaded.rows("SELECT n FROM t") == [(2,)]


def test_each_period_reads_a_staging_table_as_its_own_period_left_it(loaded):
    loaded.write(
        "sql/01-stage.hql",
        "set mapred.job.name=ann's job; -- it's hers\n"
        + SHARED_PARTITIONS["the last period wins"][0]
        + ";\nexit;\njunk",
    )
    loaded.task("reader", "SELECT sum(n) AS n FROM t", every="day")
    loaded.write("sql/tasks/reader.test.yaml", "date: 2024-03-01\ngiven: {t: [{n: 4}]}\nexpect: [{n: 4}]")
    loaded.run()
    assert loaded.rows("SELECT n FROM reader ORDER BY ds") == [(1,), (2,), (3,)]
    loaded.load("events", [event("2024-03-04", n=4)])
    assert loaded.run() == ["t", "reader ds=2024-03-04"]
    assert loaded.json("lineage", "reader")[-1]["reads"] == "t"
    loaded.cli("test")


def test_a_table_follows_whichever_file_writes_it_now(loaded):
    script = SHARED_PARTITIONS["appends"][0]
    for name, factor in (("one", 1), ("two", 1000), ("one", 1)):
        path = loaded.task(name, script.replace("sum(n)", f"sum(n) * {factor}"))
        loaded.run()
        assert loaded.rows("SELECT sum(n) FROM t") == [(6 * factor,)]
        path.unlink()
    loaded.task("three", script)
    loaded.cli("unload", "events", "last")
    loaded.run()
    assert loaded.rows("SELECT sum(n) FROM t") == [(3,)]


def test_an_external_table_outlives_its_drop_and_reads_its_null_text_as_null(loaded):
    loaded.task(
        "script",
        "DROP TABLE IF EXISTS t; CREATE EXTERNAL TABLE t (who STRING) PARTITIONED BY (dt STRING)"
        " ROW FORMAT DELIMITED NULL DEFINED AS '' LOCATION '/t'; MSCK REPAIR TABLE t;"
        f"INSERT OVERWRITE TABLE t PARTITION (dt = '{{{{ ds }}}}') SELECT replace(who, 'bo', '') {TODAY}",
    )
    loaded.run()
    assert loaded.rows("SELECT who FROM t ORDER BY dt") == [("ann",), (None,), ("ann",)]


def test_a_script_that_writes_no_partition_fails_min_rows(loaded):
    script = "CREATE TABLE t (n INT) PARTITIONED BY (who STRING); INSERT INTO t PARTITION (who) SELECT n, who FROM events WHERE n < 0"
    loaded.task("script", script, checks={"min_rows": 1})
    with pytest.raises(HoneyhouseError, match="min_rows"):
        loaded.run()


def test_a_day_that_later_ones_overwrite_is_checked_as_it_left_the_table(shop):
    shop.source()
    script = """
        CREATE TABLE IF NOT EXISTS latest (n int);
        INSERT OVERWRITE TABLE latest SELECT n FROM events WHERE ds = '{{ ds }}';"""
    shop.task("latest", script, checks={"min_rows": 1, "assert": "n < 9"})
    shop.load("events", [event("2024-03-01", n=1), event("2024-03-02", n=2)])
    shop.run()
    shop.load("events", [event("2024-03-01", n=3)])
    shop.run()
    shop.load("events", [event("2024-03-01", n=9)])
    with pytest.raises(CheckError, match="n < 9"):
        shop.run()
