"""What `adopt` writes for each habit of a warehouse, and what it says when it cannot."""

import json
import sqlite3
from contextlib import closing

import pytest

from honeyhouse import HoneyhouseError
from honeyhouse.adopt.adoption import adopt
from honeyhouse.workspace import Workspace

pytestmark = pytest.mark.slow

DDL = """CREATE TABLE shop.ods (who STRING, n INT) PARTITIONED BY (dt STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
CREATE TABLE shop.out (who STRING, n INT) PARTITIONED BY (dt STRING);
"""
LOAD = "hive -e \"LOAD DATA INPATH '/in/$1' OVERWRITE INTO TABLE shop.ods PARTITION (dt = '$1')\"\n"
INTO_OUT = "INSERT OVERWRITE TABLE shop.out PARTITION (dt = '$1')"


@pytest.fixture
def adopted(shop, tmp_path):
    """Adopts some files beside DDL and LOAD, and gives the report's rows by file."""

    def run(files):
        for name, text in ({"ddl.sql": DDL, "load.sh": LOAD} | files).items():
            (tmp_path / "old").mkdir(exist_ok=True)
            (tmp_path / "old" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return {row.file: row for row in adopt(shop.root, tmp_path / "old")}

    return run


def built(shop, sql):
    shop.load("shop.ods", ["ann,1"], date="2024-03-01")
    shop.load("shop.ods", ["bo,2"], date="2024-03-02")
    shop.run()
    return sorted(shop.rows(sql))


def statuses(report):
    return {row.status if row.status == "adopted" else row.note for row in report.values()}


def test_scripts_with_a_tmp_each_and_no_ddl_of_their_own(shop, adopted):
    def script(table, value):
        return (
            f"hive -e \"USE shop; DROP TABLE IF EXISTS tmp; CREATE TABLE tmp AS SELECT {value} AS n FROM ods WHERE dt = '$1';"
            f' CREATE TABLE IF NOT EXISTS {table} (n INT); INSERT INTO {table} SELECT * FROM tmp"'
        )

    assert statuses(adopted({"a.sh": script("a", "n"), "b.sh": script("b", "n * 10")})) == {"adopted"}
    assert built(shop, "SELECT n FROM shop.a UNION ALL SELECT n FROM shop.b") == [(1,), (2,), (10,), (20,)]


def test_a_script_that_reads_a_table_before_it_changes_it_sees_yesterday_s(shop, adopted):
    script = (
        'hive -e "CREATE TABLE IF NOT EXISTS shop.seen LIKE shop.ods;'
        f" {INTO_OUT} SELECT 'before', count(*) FROM shop.seen;"
        " INSERT INTO shop.seen PARTITION (dt) SELECT * FROM shop.ods WHERE dt = '$1'\""
    )
    assert statuses(adopted({"a.sh": script})) == {"adopted"}
    assert built(shop, "SELECT dt, n FROM shop.out") == [("2024-03-01", 0), ("2024-03-02", 1)]


def test_a_script_with_no_date_still_runs_each_day_and_today_follows_the_period(shop, adopted):
    files = {
        "count.hql": "CREATE TABLE IF NOT EXISTS shop.sizes (n BIGINT); INSERT INTO shop.sizes SELECT count(*) FROM shop.ods",
        "clock.hql": "CREATE TABLE IF NOT EXISTS shop.last (n INT);"
        " INSERT INTO shop.last SELECT n * 10 FROM shop.ods WHERE dt = date_sub(current_date(), 1)",
    }
    assert statuses(adopted(files)) == {"adopted"}
    assert built(shop, "SELECT n FROM shop.sizes UNION ALL SELECT n FROM shop.last") == [
        (1,),
        (2,),
        (10,),
        (20,),
    ]


def test_scripts_that_fill_their_own_partitions_share_a_task_and_a_rival_is_named(shop, adopted):
    def script(side, value):
        return (
            'hive -e "CREATE TABLE IF NOT EXISTS shop.sides (n INT) PARTITIONED BY (dt STRING, side STRING);\n'
            f"INSERT OVERWRITE TABLE shop.sides PARTITION (dt = '$1', side = '{side}') SELECT {value} FROM shop.ods WHERE dt = '$1'\""
        )

    report = adopted({"a.sh": script("l", "n"), "b.sh": script("r", "-n"), "old_b.sh": script("r", "0")})
    assert [report[name].status for name in ("a.sh", "b.sh", "old_b.sh")] == [
        "adopted",
        "adopted",
        "needs work",
    ]
    assert "b.sh:1 overwrites shop.sides too" in report["old_b.sh"].note
    assert built(shop, "SELECT n FROM shop.sides") == [(-2,), (-1,), (1,), (2,)]


@pytest.mark.parametrize("crontab", [{"crontab": "0 4 1 * * etl /opt/month.sh\n"}, {}])
def test_a_script_for_last_month_makes_a_monthly_task(shop, adopted, crontab):
    script = (
        "month=$(date -d 'last month' +%Y-%m)\nhive -e \"INSERT OVERWRITE TABLE shop.out PARTITION (dt = '$month')"
        " SELECT 'all', sum(n) FROM shop.ods WHERE dt LIKE '$month%'\""
    )
    assert statuses(adopted({"month.sh": script} | crontab)) == {"adopted"}
    assert built(shop, "SELECT * FROM shop.out") == [("all", 3, "2024-03")]


def test_a_name_alone_makes_no_first_load_of_a_daily_script(shop, adopted):
    files = {
        "first_order.sh": 'hive -e "CREATE TABLE IF NOT EXISTS shop.first_order (n INT);'
        " INSERT INTO shop.first_order SELECT n FROM shop.ods WHERE dt = '$1'\"",
        "daily.sh": f"hive -e \"{INTO_OUT} SELECT who, n * 10 FROM shop.ods WHERE dt = '$1'\"",
        "init.sh": "hive -f ddl.sql; sh daily.sh 2024-03-01",
    }
    assert statuses(adopted(files)) == {"adopted"}
    assert built(shop, "SELECT n FROM shop.first_order UNION ALL SELECT n FROM shop.out") == [
        (1,),
        (2,),
        (10,),
        (20,),
    ]


def test_a_first_load_that_was_typed_for_one_day_gives_the_start(shop, adopted):
    files = {
        "once.sql": "CREATE TABLE shop.seen AS SELECT who, 0 AS n FROM shop.ods WHERE dt = '2024-03-02'",
        "daily.sh": "hive -e \"INSERT INTO shop.seen SELECT who, n FROM shop.ods WHERE dt = '$1'\"",
    }
    assert statuses(adopted(files)) == {"adopted"}
    shop.load("shop.ods", ["cy,3"], date="2024-03-03")
    assert built(shop, "SELECT * FROM shop.seen") == [("bo", 0), ("cy", 3)]


def test_beeline_s_login_views_and_a_source_with_no_partitions(shop, adopted):
    files = {
        "views.hql": "CREATE VIEW priced AS SELECT o.*, p.price FROM ods o JOIN prices p ON p.who = o.who",
        "prices.sh": "hive -e \"CREATE TABLE IF NOT EXISTS shop.prices (who STRING, price INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';"
        " LOAD DATA INPATH '/prices/$1' OVERWRITE INTO TABLE shop.prices\"",
        "a.sh": "beeline <<EOF\n!connect jdbc:hive2://h:10000/shop me hunter2\nSET fs.s3a.secret.key=hunter2;\nsource /opt/views.hql;\n"
        f"-- The `price` column\n{INTO_OUT} SELECT who, price FROM priced WHERE dt = '$1';\n!quit\nEOF",
    }
    report = adopted(files)
    assert report["a.sh"].note.startswith("a.sh:1: price is not Hive's")
    assert {row.status for name, row in report.items() if name != "a.sh"} == {"adopted"}
    assert "hunter2" not in "".join(path.read_text() for path in shop.root.glob("sql/*/*"))
    shop.load("shop.prices", ["ann,5"], date="2024-03-01")
    shop.load("shop.prices", ["ann,7", "bo,8"], date="2024-03-02")
    assert built(shop, "SELECT who, n FROM shop.out") == [("ann", 7), ("bo", 8)]


def test_a_task_of_the_project_s_own_keeps_its_name(shop, adopted):
    shop.task("out", "SELECT 1 AS n")
    report = adopted({"a.sh": f'hive -e "{INTO_OUT} SELECT who, n FROM shop.ods"'})
    assert "the project has a sql/tasks/out.sql of its own" in report["a.sh"].note
    assert built(shop, "SELECT * FROM `out`") == [(1,)]


def test_a_java_function_gets_an_outline_that_fails_until_it_is_written(shop, adopted):
    script = (
        "hive -e \"ADD JAR /opt/udf.jar; CREATE TEMPORARY FUNCTION letters AS 'com.example.Letters';\n"
        "CREATE TEMPORARY MACRO twice(n INT) n * 2;\n"
        f"{INTO_OUT} SELECT l, twice(n) FROM shop.ods\nLATERAL VIEW letters(who) t AS l WHERE dt = '$1'\""
    )
    report = adopted({"a.sh": script})
    assert (report["a.sh"].status, report["macros/letters.py"].status) == ("adopted", "needs work")
    assert "a.sh:4" in report["macros/letters.py"].note
    with pytest.raises(HoneyhouseError, match="Write letters in macros/letters"):
        built(shop, "SELECT 1")
    outline = (shop.root / "macros/letters.py").read_text()
    assert "com.example.Letters" in outline
    shop.write("macros/letters.py", outline.partition("raise")[0] + "yield from argument1\n")
    assert built(shop, "SELECT who, n FROM shop.out WHERE dt = '2024-03-02'") == [("b", 4), ("o", 4)]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            f'\nspark-submit --conf password=hunter2 score.py\nhive -e "{INTO_OUT} SELECT who, n FROM shop.ods"',
            "a.sh:2: spark-submit score.py is not Hive's",
        ),
        (
            f'top=$(hive -e "SELECT max(n) FROM shop.ods")\nhive -e "{INTO_OUT} SELECT who, $top FROM shop.ods"',
            "a.sh:1: the answer of a query goes into the SQL of a.sh:2",
        ),
        (
            f'sql="\n{INTO_OUT}\nSELECT who,\n  nn FROM shop.ods"\nhive -e "$sql"',
            'a.sh:4: column "nn" is not in',
        ),
        (
            "hive -e \"INSERT INTO shop.ods PARTITION (dt = '$1') VALUES ('x', 0)\"",
            "a.sh:1: shop.ods is loaded too",
        ),
        ('hive -e "UPDATE shop.out SET n = 0"', "a.sh:1: changing rows in place is not supported"),
        ('hive -e "SELECT * FROM shop.ods" > /tmp/report.csv', "a.sh:1: it saves a query's rows in a file"),
        (
            "hive -e \"LOAD DATA INPATH '/x' INTO TABLE shop.other\"",
            "a.sh:1: there is no CREATE TABLE for shop.other",
        ),
        (
            "sqoop export --connect jdbc:oracle:thin:me/hunter2@h:1:x --table t --export-dir /w/ods",
            "names no MySQL database",
        ),
        ("# caf\xe9\nhive -e 'SELECT 1'".encode("latin-1"), "a.sh:1: this is not UTF-8 text"),
    ],
)
def test_what_needs_work_is_named_and_the_rest_runs(shop, adopted, script, said):
    report = adopted({"a.sh": script})
    assert report["a.sh"].status == "needs work"
    assert said in report["a.sh"].note
    assert "hunter2" not in str(report)
    assert built(shop, "SELECT n FROM shop.ods") == [(1,), (2,)]


def test_a_wrong_task_that_others_read_stays_and_stops_them(shop, adopted):
    report = adopted(
        {
            "a.sh": f'hive -e "{INTO_OUT} SELECT who, nn FROM shop.ods"',
            "b.hql": "CREATE TABLE shop.b AS SELECT n FROM shop.out",
            "c.hql": "CREATE TABLE shop.c AS SELECT mm FROM shop.out",
            "zookeeper.sh": "zkServer.sh start",
        }
    )
    assert [row.status for row in report.values() if row.file not in ("ddl.sql", "load.sh")] == [
        "needs work",
        "adopted",
        "needs work",
        "skipped",
    ]
    assert "It waits for sql/shop/out.sql to be mended." in report["b.hql"].note
    assert 'sql/shop/out.sql:8: column "nn"' in shop.cli("check", code=1).stderr


@pytest.mark.parametrize(
    ("row_format", "line"),
    [
        ("", "ann\x01\\N\x01a\x02b"),
        (
            "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' COLLECTION ITEMS TERMINATED BY ';' NULL DEFINED AS ''",
            "ann||a;b",
        ),
        (
            "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'",
            '{"userName": "ann", "tags": ["a", "b"]}',
        ),
        (
            "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' WITH SERDEPROPERTIES ('field.delim'='\\011')"
            " TBLPROPERTIES ('skip.header.line.count'='1')",
            "a title\nann\t\\N\ta\x02b",
        ),
    ],
)
def test_row_formats_and_the_inbox(shop, adopted, tmp_path, row_format, line):
    files = {
        "ddl.sql": f"CREATE TABLE raw (userName STRING, note STRING, tags ARRAY<STRING>) PARTITIONED BY (day STRING) {row_format}",
        "load.sh": f"d=$(date -d yesterday +%Y%m%d)\nhive --database shop -e \"LOAD DATA LOCAL INPATH '{tmp_path}/in/raw_$d.log' INTO TABLE raw PARTITION (day = $d)\"",
    }
    assert statuses(adopted(files)) == {"adopted"}
    shop.write(tmp_path / "in/raw_20240301.log", [line])
    with closing(Workspace(shop.root)) as workspace:
        workspace.scan_inbox(workspace.project(), "shop.raw")
    assert shop.rows("SELECT * FROM shop.raw") == [("ann", None, ["a", "b"], "20240301")]


@pytest.mark.parametrize(
    "selection",
    [
        "--table people",
        "--table people --target-dir /user/hive/warehouse/shop.db/ods/dt=$1",
        "--query \"SELECT name, age AS years FROM people WHERE day = '$1' AND \\$CONDITIONS\"",
    ],
)
def test_a_sqoop_import_becomes_a_database_source_that_takes_files_too(shop, adopted, selection):
    script = f"sqoop import --connect jdbc:mysql://127.0.0.1:1/crm --username me --password hunter2 --target-dir /in/$1/ {selection}"
    assert statuses(adopted({"import.sh": script})) == {"adopted"}
    assert (
        json.loads((shop.root / "schemas/ods.json").read_text())["sources"]["database"]["connection"] == "crm"
    )
    assert "hunter2" not in (shop.root / "warehouse.yaml").read_text()
    with closing(sqlite3.connect(shop.root / "crm.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE people AS SELECT 'cy' name, 3 age, 'cy' who, 3 n, '2024-03-03' day")
    shop.configure(connections={"crm": f"sqlite:///{shop.root}/crm.db"})
    shop.warehouse.load("shop.ods", date="2024-03-03")
    assert built(shop, "SELECT * FROM shop.ods") == [
        ("ann", 1, "2024-03-01"),
        ("bo", 2, "2024-03-02"),
        ("cy", 3, "2024-03-03"),
    ]


def test_a_folder_with_no_scripts_is_refused(shop, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "has no .sh" in shop.cli("adopt", tmp_path / "empty", code=2).stderr


@pytest.mark.parametrize(
    "loading",
    [
        {
            "load.sh": "year=$1; month=$2; day=$3\nhive -e \"LOAD DATA INPATH '/in/$year/$month/$day'"
            ' INTO TABLE shop.ods PARTITION (year = $year, month = $month, day = $day)"'
        },
        {"load.sh": "hive -e 'MSCK REPAIR TABLE shop.ods'"},
    ],
)
def test_partitions_by_year_month_and_day(shop, adopted, loading):
    parts = "PARTITIONED BY (year INT, month INT, day INT)"
    files = {
        "ddl.sql": DDL.replace("PARTITIONED BY (dt STRING)", parts),
        "a.sh": "y=$(date -d yesterday +%Y); m=$(date -d yesterday +%m); d=$(date -d yesterday +%d)\n"
        'hive -e "INSERT OVERWRITE TABLE shop.out PARTITION (year = $y, month = $m, day = $d)'
        ' SELECT who, n FROM shop.ods WHERE year = $y AND month = $m AND day = $d"',
    }
    assert statuses(adopted(files | loading)) == {"adopted"}
    assert built(shop, "SELECT * FROM shop.out") == [("ann", 1, 2024, 3, 1), ("bo", 2, 2024, 3, 2)]
    folder = "2024/03/02" if "LOAD" in loading["load.sh"] else "year=2024/month=03/day=02"
    shop.write(f"inbox/ods/{folder}/late", ["cy,3"])
    with closing(Workspace(shop.root)) as workspace:
        workspace.scan_inbox(workspace.project(), "shop.ods")
    differences = shop.json("diff", "out", "--against", "shop.ods")
    assert [(row["change"], row["partition"]) for row in differences] == [
        ("removed", "year=2024/month=3/day=2")
    ]
    assert shop.run() == ["shop.out year=2024/month=3/day=2"]


def test_a_day_s_seconds_and_options_from_a_crontab(shop, adopted):
    files = {
        "a.sh": "while getopts n:d: o; do case $o in d) day=$OPTARG;; n) name=$OPTARG;; esac; done\n"
        'from=$(date -d "$day" +%s); to=$((from + 86400))\n'
        "hive -e \"INSERT OVERWRITE TABLE shop.out PARTITION (dt = '$day') SELECT '$name', n FROM shop.ods"
        " WHERE unix_timestamp(dt, 'yyyy-MM-dd') >= $from AND unix_timestamp(dt, 'yyyy-MM-dd') < '$to'\"",
        "crontab": "0 2 * * * /opt/a.sh -nall -d $(date -d yesterday +\\%F)\n",
    }
    assert statuses(adopted(files)) == {"adopted"}
    assert built(shop, "SELECT * FROM shop.out") == [("all", 1, "2024-03-01"), ("all", 2, "2024-03-02")]


def test_a_sqoop_job_is_followed_from_the_script_that_saves_it(shop, adopted):
    report = adopted(
        {
            "crm.txt": "# The login\n--connect\njdbc:mysql://127.0.0.1:1/crm\n--password\nhunter2\n",
            "create.sh": "sqoop job --delete people\nsqoop job --create people -- import --options-file crm.txt"
            " --table=people --hive-import --hive-table shop.ods -incremental append --check-column n \\",
            "daily.sh": "sqoop job --exec people",
            "other.sh": "\nsqoop job --exec places",
        }
    )
    assert (report["create.sh"].status, report["daily.sh"].status) == ("adopted", "adopted")
    assert "other.sh:2: no script creates the Sqoop job places" in report["other.sh"].note
    pulled = json.loads((shop.root / "schemas/ods.json").read_text())["sources"]["database"]
    assert [pulled[key] for key in ("connection", "table", "mode", "cursor")] == [
        "crm",
        "people",
        "append",
        "n",
    ]
    assert "hunter2" not in (shop.root / "warehouse.yaml").read_text()


def test_a_script_is_not_adopted_if_its_task_or_its_source_could_not_be_made(adopted):
    report = adopted(
        {
            "a.sh": "\nhive -f a.hql",
            "a.hql": "CREATE TABLE shop.a AS SELECT nn FROM shop.ods",
            "b.hql": "ALTER VIEW shop.b AS SELECT * FROM shop.a",
            "one.sh": "hive -e \"LOAD DATA INPATH '/1' INTO TABLE shop.other\"",
            "two.sh": "hive -e \"LOAD DATA INPATH '/2' INTO TABLE shop.other\"",
        }
    )
    assert report["a.sh"].note.startswith("a.sh:2: sql/shop/a.sql cannot run yet: see a.hql:1.")
    assert {report[name].status for name in ("a.sh", "a.hql", "one.sh", "two.sh")} == {"needs work"}


def test_files_in_another_encoding(shop, adopted, tmp_path):
    script = f"hive -e \"{INTO_OUT} SELECT '蜂蜜', n FROM shop.ods WHERE dt = '$1'\"\r\n"
    assert "--encoding gbk" in adopted({"a.sh": script.encode("gbk")})["a.sh"].note
    assert "no encoding" in shop.cli("adopt", tmp_path / "old", "--encoding", "gkb", code=2).stderr
    shop.cli("adopt", tmp_path / "old", "--encoding", "GBK")
    assert built(shop, "SELECT who, n FROM shop.out") == [("蜂蜜", 1), ("蜂蜜", 2)]


def test_the_time_that_stamps_rows_is_that_of_the_build(shop, adopted):
    script = f"now=$(date '+%F %T')\nhive -e \"{INTO_OUT} SELECT '$now', n FROM shop.ods WHERE dt = '$1'\""
    row = adopted({"a.sh": script})["a.sh"]
    assert (row.status, "It reads the clock" in row.note) == ("adopted", True)
    recent = "abs(unix_timestamp(who) - unix_timestamp(current_timestamp())) < 600"
    assert built(shop, f"SELECT n FROM shop.out WHERE {recent}") == [(1,), (2,)]
