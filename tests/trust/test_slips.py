"""Easy mistakes, each of which once gave a wrong figure from a run that succeeded."""

import pytest

from honeyhouse import HoneyhouseError, UsageError
from tests.support.projects import event
from tests.support.trust import DAILY, incidents, published, state

pytestmark = pytest.mark.slow

RATES = """
from pathlib import Path

from honeyhouse import task

import _rates


@task(inputs={}, columns={"k": "int"})
def build():
    return {"k": [_rates.K * int((Path(__file__).parent / "factor.txt").read_text())]}
"""


@pytest.mark.parametrize("folder", ["0", "z"])
def test_a_copy_of_a_task_breaks_both_files(shop, folder):
    copy = shop.task("daily", DAILY.replace("sum(n)", "sum(n) * 100"), folder=folder, publish=True)
    with pytest.raises(HoneyhouseError, match="Rename one"):
        shop.run()
    assert published(shop) == [1, 2]
    copy.unlink()
    assert shop.run() == []


def test_a_day_that_has_not_begun_needs_force_and_can_be_dropped(shop):
    with pytest.raises(UsageError, match="2051-03-01 has not begun"):
        shop.run(date="2051-03-01")
    shop.run(date="2051-03-01", force=True)
    assert published(shop) == [1, 2, None]
    shop.cli("drop", "daily", "--date", "2051-03-01")
    assert (shop.run(), published(shop)) == ([], [1, 2])


def test_a_task_that_is_no_longer_published_leaves_the_database_at_the_next_run(shop):
    shop.task("daily", DAILY)
    assert "Dropped daily from the database" in shop.cli("run").stderr
    assert shop.sql("SELECT name FROM sqlite_master WHERE name = 'daily'") == []


def test_a_day_with_no_log_is_marked_through_the_graph_and_is_no_incident(shop):
    shop.task("twice", "SELECT 2 * n AS n FROM daily WHERE ds = '{{ ds }}'")
    shop.load("events", [event("2024-03-05")])
    shop.run()
    assert {each.table: each.no_input for each in state(shop).tables} == {"events": 0, "daily": 2, "twice": 2}
    assert "No input for 2024-03-03 to 2024-03-04: daily, twice." in shop.cli("status", "--check").stderr
    shop.load("events", [event("2024-03-03")])
    shop.run()
    assert (state(shop).notes, incidents(shop)) == (["No input for 2024-03-04: daily, twice."], [])


@pytest.mark.parametrize(
    ("file", "text", "warning"),
    [
        ("a.sql", "/* task\nvars: {day: x}\n*/\nSELECT '$day' AS d", "a.sql:4: $day is plain text here"),
        ("a.sql", "SELECT '$ds' AS d", "Write {{ ds }}"),
        ("a.sql", "SELECT get_json_object('{}', '$.ds') AS d, '$5' AS price -- $ds", None),
        ("a.hive", "SELECT 1", "a.hive: this file is ignored"),
        ("a.sql.txt", "SELECT 1", "a.sql.txt: this file is ignored"),
        ("defaults.yaml", "publish: true", "defaults are in _defaults.yaml"),
        ("_defaults.yml", "publish: true", "Name it _defaults.yaml"),
        ("README.md", "Notes.", None),
        ("_draft.sql", "SELECT", None),
        ("a.sql", DAILY.replace("ds =", "ds >="), "reads periods of events after its own"),
        ("a.sql", DAILY.replace("'{{ ds }}'", "date_add('{{ ds }}', 7)"), "after its own"),
        ("a.sql", DAILY.replace("ds =", "ds <="), None),
        ("a.sql", "SELECT count(*) AS n FROM events", None),
    ],
)
def test_the_warnings_of_check(shop, file, text, warning):
    shop.write(f"sql/tasks/{file}", text)
    said = shop.cli("check").stderr
    assert warning in said if warning else "Warning" not in said


@pytest.mark.parametrize(("days", "warns"), [(7, False), (8, True)])
def test_a_window_is_compared_with_the_retention(shop, days, warns):
    shop.configure(retention={"events": "7d"})
    shop.task("week", DAILY.replace("ds =", f"ds BETWEEN date_sub('{{{{ ds }}}}', {days - 1}) AND"))
    assert ("further back than the 7 days" in shop.cli("check").stderr) == warns


def test_the_reference_project_has_no_warning(reference):
    assert "Warning" not in reference.cli("check").stderr


def test_a_python_task_follows_the_module_and_the_file_beside_it(shop):
    shop.write("sql/tasks/k.py", RATES)
    for k, factor in ((1, 1), (2, 1), (2, 5)):
        shop.write("sql/tasks/_rates.py", f"K = {k}")
        shop.write("sql/tasks/factor.txt", str(factor))
        assert (shop.run(), shop.rows("SELECT k FROM k")) == (["k"], [(k * factor,)])
    shop.write("sql/tasks/_rates.py", "K = 2  # A comment is no change.")
    assert shop.run() == []
    assert "Warning" not in shop.cli("check").stderr
