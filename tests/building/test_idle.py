"""A run that follows one with nothing to do is not planned. Whatever matters must end that."""

import pytest

from tests.support.projects import event

TOTAL = "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'"


@pytest.fixture
def idle(shop):
    shop.source()
    shop.task("total", TOTAL, publish=True)
    shop.load("events", [event("2024-03-01", n=5)])
    shop.run()
    assert shop.json("run") == []
    assert (shop.root / "var/cache/idle").is_file()
    return shop


def late_data(shop):
    shop.load("events", [event("2024-03-01", n=2)])


def edit(shop):
    shop.task("total", TOTAL.replace("sum(n)", "sum(n) + 2"), publish=True)


def lost_file(shop):
    (shop.root / "var/tables/total/ds=2024-03-01/data.parquet").unlink()


def dropped_copy(shop):
    shop.sql("DROP TABLE total")


@pytest.mark.parametrize(("change", "total"), [(late_data, 7), (edit, 7), (lost_file, 5), (dropped_copy, 5)])
def test_a_change_is_noticed(idle, change, total):
    change(idle)
    idle.cli("run")
    assert idle.rows("SELECT n FROM total") == [(total,)]
    assert idle.sql("SELECT n FROM total") == [(total,)]


def test_other_names_and_options_are_planned(idle):
    assert len(idle.json("run", "--force")) == 1
    idle.task("other", TOTAL)
    assert idle.json("run", "total") == []
    assert [row["table"] for row in idle.json("run")] == ["other"]


@pytest.mark.slow
def test_it_says_the_same_and_imports_no_parser(idle):
    idle.source("clicks")
    idle.task("waits", "SELECT count(*) AS n FROM clicks WHERE ds = '{{ ds }}'")
    planned = idle.cli("run").stderr
    assert "Waiting" in planned
    lines = idle.cli("run", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines(keepends=True)
    imported = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time")}
    assert "sqlalchemy" in imported
    assert not imported & {"sqlglot", "duckdb", "jinja2", "pyarrow"}
    assert "".join(line for line in lines if not line.startswith("import time")) == planned
