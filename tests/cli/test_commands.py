"""The command line, run as a process."""

import contextlib
import csv
import io
import json
import os
import pty
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.support.projects import Shop, event, hit


def test_load_from_standard_input_counts_every_line(reference):
    done = reference.cli("load", "access_log", "-", stdin=f"{hit()}\n\njunk \x1b[2J\n")
    assert done.stdout == ""
    assert "access_log: 1 row, 1 reject, 1 skipped" in done.stderr
    [source] = [each for each in reference.json("status") if each["table"] == "access_log"]
    assert [source[key] for key in ("records", "rows", "rejects", "skipped")] == [3, 1, 1, 1]
    assert "\x1b" not in reference.cli("query", "SELECT line FROM access_log_rejects").stdout


def test_a_terminal_gets_a_progress_bar(reference):
    ours, theirs = pty.openpty()
    command = reference.command("load", "access_log", reference.write("a.log", [hit()]))
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        # Reading a terminal whose other end has closed is an error, and not an end of file.
        with contextlib.suppress(OSError):
            while data := os.read(ours, 1 << 16):
                shown += data
    os.close(ours)
    assert process.returncode == 0
    assert b"\x1b[" in shown


def test_run_prints_a_row_for_each_partition_and_a_dry_run_builds_none(shop):
    shop.source()
    shop.task("t", "SELECT n FROM events WHERE ds = '{{ ds }}'")
    shop.load("events", [event("2024-03-01")])
    assert shop.json("run", "--dry-run") == [
        {"table": "t", "partition": "ds=2024-03-01", "reason": "missing"}
    ]
    [built] = shop.json("run")
    assert built.pop("seconds") >= 0
    assert built == {"table": "t", "partition": "ds=2024-03-01", "rows": 1}
    assert shop.json("run") == []
    assert shop.json("lineage", "t")[-1] == {
        "table": "t",
        "reads": "events",
        "window": "1 day",
        "every": "day",
        "file": "sql/tasks/t.sql",
    }


def test_csv_keeps_formulas_as_text_and_json_is_exact(shop):
    sql = r"SELECT '=1+1' AS f, -1 AS n, 'a\rb,' AS s, CAST('12345678901234567890.5' AS DECIMAL(30, 1)) AS d, NULL AS z, array(1) AS a"
    shop.task("t", sql)
    shop.run()
    assert '"d": 12345678901234567890.5' in shop.cli("query", sql, "--format", "json").stdout
    for ending in ("csv", "json", "jsonl", "parquet"):
        shop.cli("export", "t", f"out.{ending}")
    rows = list(csv.reader(io.StringIO((shop.root / "out.csv").read_bytes().decode(), newline="")))
    assert rows == [list("fnsdza"), ["'=1+1", "-1", "a\rb,", "12345678901234567890.5", "", "[1]"]]
    assert json.loads((shop.root / "out.json").read_text()) == [
        json.loads((shop.root / "out.jsonl").read_text())
    ]
    assert pq.read_table(shop.root / "out.parquet")["f"].to_pylist() == ["=1+1"]


def test_parse_stores_nothing(reference):
    log = reference.write("a.log", [hit(), "junk"])
    done = reference.cli("parse", "schemas/access_log.json", log, "--format", "json")
    assert [(row["ip"], row["ds"]) for row in json.loads(done.stdout)] == [("192.0.2.1", "2024-03-01")]
    assert "a.log:2: rejected: ip" in done.stderr
    assert not (reference.root / "var").exists()


def test_ddl(shop):
    shop.source(partition="hour", description="It's; here")
    assert shop.cli("ddl", "events").stdout == (
        "CREATE EXTERNAL TABLE IF NOT EXISTS `events` (\n  `ts` timestamp,\n  `who` string,\n  `n` int,\n  `log_version` string\n)\n"
        "COMMENT 'It\\u0027s\\u003b here'\nPARTITIONED BY (\n  `ds` string,\n  `hr` string\n)\nSTORED AS PARQUET;\n"
    )


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["load", "acess_log", "x"], 2, 'Did you mean "access_log"?'),
        (["load", "access_log", "absent.log"], 1, "absent.log: there is no such file"),
        (["run", "--date", "01/03/2024"], 2, "Write a day as 2024-03-01"),
        (["run", "--from", "2024-03-02", "--to", "2024-03-01"], 2, "before it starts"),
        (["run", "trafic"], 2, 'Did you mean "traffic"?'),
        (["query", "SELECT pth FROM access_log"], 1, 'Did you mean "path"?'),
        (["export", "traffic_daily", "out.xls"], 2, ".parquet"),
        (["init", "."], 2, "already has warehouse.yaml"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_expected_failures(reference, args, code, message):
    assert message in reference.cli(*args, code=code).stderr


def test_a_project_may_lie_in_a_folder_with_any_name(tmp_path):
    shop = Shop(tmp_path / "it's [a] *50%* ds=1 天?")
    shop.source()
    shop.task("t", "SELECT n FROM events WHERE ds = '{{ ds }}'", publish=True)
    shop.load("events", [event("2024-03-01")])
    shop.run()
    assert shop.rows("SELECT * FROM t") == [(1, "2024-03-01")]
