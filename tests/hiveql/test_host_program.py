"""A program that uses the library keeps its own recursion limit and its loggers' levels."""

import json
import subprocess
import sys

from tests.support.projects import event

HOST = """
import json, logging, pathlib, sys

def refuse(limit):
    raise AssertionError("ordinary SQL changed the recursion limit")

before = sys.getrecursionlimit()
set_limit = sys.setrecursionlimit
sys.setrecursionlimit = refuse
from honeyhouse import HoneyhouseError, Warehouse
import honeyhouse.engines.hive.address

warehouse = Warehouse(sys.argv[1])

def ask(sql):
    try:
        return warehouse.query(sql).column(0).to_pylist()
    except HoneyhouseError as error:
        return str(error)

assert ask("SELECT n FROM events") == [1]
assert "not supported" in ask("CREATE ROLE admin")
sys.setrecursionlimit = set_limit

deep = json.load(sys.stdin)
for name, sql in deep.items():
    assert ask(sql.replace("{{ ds }}", "2024-03-01")) == [1], name
for name, sql in deep.items():
    pathlib.Path(sys.argv[1], "sql", name + ".sql").write_text(sql)
assert {each["table"] for each in warehouse.run()} == deep.keys()
assert warehouse.run() == []
assert "nested too deeply" in ask("SELECT " + "(" * 101 + "1" + ")" * 101)
assert "nested too deeply" in ask("SELECT " + "NOT " * 5000 + "true")
assert sys.getrecursionlimit() == before
assert not any(logging.getLogger(name).level for name in ("sqlglot", "thrift", "honeyhouse"))
"""
DAY = "FROM events WHERE ds = '{{ ds }}'"
LONG_SUM = "n" + " | n" * 400
DEEP = {
    "brackets": f"SELECT {'(' * 100}n{')' * 100} AS n {DAY}",
    "calls": f"SELECT {'coalesce(' * 100}n{', 0)' * 100} AS n {DAY}",
    "subqueries": f"{'SELECT n FROM (' * 100}SELECT n {DAY}{') t' * 100}",
    "terms": f"SELECT {LONG_SUM} AS n {DAY} AND {'ds || ' * 400}ds > '' GROUP BY {LONG_SUM} ORDER BY 1",
    "with_python": f"SELECT int(same(n)) | {LONG_SUM} AS n {DAY}",
    "script": f"CREATE VIEW v AS SELECT {LONG_SUM} AS n FROM events; CREATE TABLE script AS SELECT n FROM v; SELECT 1",
}


def test_deep_sql_in_a_fresh_process(shop):
    shop.source()
    shop.load("events", [event("2024-03-01")])
    shop.write("macros/f.py", "from honeyhouse import function\n@function\ndef same(n: int) -> int: return n")
    (shop.root / "sql").mkdir(exist_ok=True)
    done = subprocess.run(
        [sys.executable, "-c", HOST, shop.root], input=json.dumps(DEEP), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr[-3000:]) == (0, "")
