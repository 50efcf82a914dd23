"""Macros, Python functions and Python tasks."""

import pytest

from honeyhouse import EngineError, HoneyhouseError
from honeyhouse.workspace import Workspace
from tests.support.projects import event

FUNCTIONS = """
from pathlib import Path
from honeyhouse import function

@function
def shout(text: str, times: int = 1) -> str:
    with Path(__file__).with_suffix(".calls").open("a") as calls:
        calls.write(text + " ")
    return text.upper() + "!" * times

@function
def letters(text: str | None) -> list[str]:
    return list(text or "?")

@function(tables={"table": lambda rows: dict(zip(rows["who"].to_pylist(), rows["price"].to_pylist()))})
def price(who: str, table) -> float | None:
    return table.get(who)

@function
def inverse(n: int) -> float:
    return 1 / n
"""


@pytest.fixture
def loaded(shop):
    shop.source()
    shop.write("macros/f.py", FUNCTIONS)
    shop.load(
        "events", [event("2024-03-01", "ann", 1), event("2024-03-01", "ann", 2), event("2024-03-02", "bo", 0)]
    )
    return shop


def test_macros_are_inlined_and_count_as_code(loaded):
    macros = "CREATE TEMPORARY MACRO twice(x DOUBLE) plus(x, x);\nCREATE TEMPORARY MACRO plus(a INT, b INT) a + b{};\nCREATE TEMPORARY MACRO yesterday(d STRING) date_sub(d, 1)"
    loaded.write("macros/m.sql", macros.format(""))
    loaded.task("t", "SELECT twice(sum(n)) * 10 AS n FROM events WHERE ds = yesterday('{{ ds }}')")
    loaded.task("other", "SELECT 1 AS one")
    loaded.run()
    assert loaded.rows("SELECT n, twice(1) FROM t ORDER BY ds") == [(None, 2), (60, 2)]
    loaded.load("events", [event("2024-03-02")])
    assert loaded.run() == []
    loaded.write("macros/m.sql", macros.format(" + 1"))
    assert loaded.run() == ["t ds=2024-03-01", "t ds=2024-03-02"]


def test_a_python_function_runs_once_for_each_distinct_argument(loaded):
    assert loaded.rows("SELECT shout(who, 2), n FROM events WHERE n > 0 ORDER BY n") == [
        ("ANN!!", 1),
        ("ANN!!", 2),
    ]
    assert (loaded.root / "macros/f.calls").read_text() == "ann "


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT shout('a'), shout(NULL), letters(NULL)", [("A!", None, ["?"])]),
        ("SELECT shout(shout(who)) FROM events WHERE shout(who) = 'BO!'", [("BO!!",)]),
        ("SELECT shout(who), count(*) FROM events GROUP BY who ORDER BY 1", [("ANN!", 2), ("BO!", 1)]),
        (
            "SELECT size(letters(who)), sum(inverse(n)) FROM events WHERE n > 0 GROUP BY size(letters(who))",
            [(3, 1.5)],
        ),
        (
            "WITH e AS (SELECT shout(who) AS s FROM events WHERE n = 0) SELECT c FROM e LATERAL VIEW explode(letters(s)) l AS c ORDER BY c",
            [("!",), ("B",), ("O",)],
        ),
    ],
)
def test_where_a_python_function_may_stand(loaded, sql, rows):
    assert loaded.rows(sql) == rows


def test_a_table_argument_is_a_dependency(loaded):
    loaded.task("a", "SELECT sum(price(who, 'prices')) AS total FROM events")
    loaded.task("prices", "SELECT 'ann' AS who, 1.5e0 AS price")
    loaded.cli("check")
    assert loaded.run() == ["prices", "a"]
    loaded.task("prices", "SELECT 'ann' AS who, 4e0 AS price")
    assert loaded.run() == ["prices", "a"]
    assert loaded.rows("SELECT total, price('ann', 'prices') FROM a") == [(8, 4)]


def test_a_failing_function_points_at_its_line(loaded):
    with pytest.raises(EngineError, match=r"macros/f\.py:21: inverse failed: ZeroDivisionError"):
        loaded.rows("SELECT inverse(n) FROM events")
    with pytest.raises(HoneyhouseError, match="CTE of its own"):
        loaded.rows("SELECT inverse(sum(n)) FROM events GROUP BY who")
    assert loaded.rows("SELECT count(*), inverse(max(n)) FROM events") == [(3, 0.5)]


TASK = '''
from honeyhouse import task

@task(
    inputs={"rows": "SELECT n FROM events WHERE ds = '{{ ds }}'"},
    columns={"total": "int", "note": "string"},
    vars={"factor": 10, "month": "{{ ds[:7] }}"},
    publish=True,
    checks={"assert": ["total >= 0"]},
)
def build(rows, var):
    """Ten times the sum."""
    return {"note": [var["month"]], "total": [int(var["factor"]) * sum(rows["n"].to_pylist())]}
'''


def test_a_python_task(loaded):
    loaded.write("sql/tens.py", TASK)
    assert loaded.run() == ["tens ds=2024-03-01", "tens ds=2024-03-02"]
    assert loaded.sql("SELECT total, note FROM tens ORDER BY ds") == [(30, "2024-03"), (0, "2024-03")]
    loaded.write("sql/tens.py", "# A comment is no change.\n" + TASK)
    assert loaded.run() == []
    assert loaded.run(date="2024-03-01", vars={"factor": "2"}) == ["tens ds=2024-03-01"]
    loaded.write("sql/tens.py", TASK.replace('"note": [', '"notes": ['))
    with pytest.raises(EngineError, match=r"tens\.py: the function returns the columns notes, total"):
        loaded.run()


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("macros/m.sql", "\nCREATE TEMPORARY MACRO m(a INT) a + b", 'm.sql:2: in the macro m: column "b"'),
        ("macros/m.sql", "CREATE TEMPORARY MACRO m(a INT) m(a)", "in the macro m"),
        ("macros/m.sql", "CREATE TEMPORARY MACRO lower(a INT) a", 'Hive already has a function "lower"'),
        (
            "macros/m.py",
            "import honeyhouse\n@honeyhouse.function\ndef f(x) -> int: ...",
            "m.py:2: x needs a type annotation",
        ),
        ("macros/m.py", "\nimport no_such_package", "m.py:2: ModuleNotFoundError"),
        ("sql/t.py", "def (", "t.py:1: SyntaxError"),
        (
            "sql/t.py",
            TASK.replace("SELECT n", "SELECT nn"),
            't.py:4: the input "rows": column "nn" is not in events',
        ),
    ],
    ids=range(7),
)
def test_wrong_files(shop, file, text, message):
    shop.source()
    shop.write(file, text)
    [error] = Workspace(shop.root).project().errors
    assert message in str(error)


@pytest.mark.parametrize(
    ("body", "message"), [("raise SystemExit", "SystemExit"), ("return 0.5", "truncated")]
)
def test_a_function_that_exits_or_gives_the_wrong_type_fails(shop, body, message):
    shop.write("macros/f.py", f"import honeyhouse\n@honeyhouse.function\ndef f(n: int) -> int: {body}")
    with pytest.raises(EngineError, match=message):
        shop.rows("SELECT f(1)")


def test_a_random_argument_must_come_from_a_cte(loaded):
    drawn = "CAST(rand() * 1000 AS int) + 1"
    with pytest.raises(HoneyhouseError, match="Compute it in a CTE"):
        loaded.rows(f"SELECT inverse({drawn})")
    found = loaded.rows(f"WITH drawn AS (SELECT {drawn} AS n FROM events) SELECT n, inverse(n) FROM drawn")
    assert [inverse for _, inverse in found] == [1 / n for n, _ in found]


def test_a_python_task_past_its_timeout_commits_nothing(shop):
    shop.write(
        "sql/slow.py",
        "import time\nfrom honeyhouse import task\n@task(inputs={}, columns={'n': 'int'}, timeout='0.1s')\n"
        "def build():\n  time.sleep(0.5)\n  return {'n': [1]}",
    )
    with pytest.raises(EngineError, match="ran past its timeout"):
        shop.run()
    assert shop.rows("SELECT * FROM slow") == []
