"""A file that is rewritten to partition its table otherwise leaves none of the old partitions."""

import itertools

import pytest

from honeyhouse import ProjectError
from tests.support.projects import event
from tests.support.shapes import SHAPES, change_to, load_three_days

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("one", "other"), list(itertools.combinations(SHAPES, 2)))
def test_there_and_back(shop, one, other):
    load_three_days(shop)
    for shape in (one, other, one):
        change_to(shop, shape)


def test_in_an_environment_and_then_taken_over(shop):
    load_three_days(shop)
    change_to(shop, "overwritten each day")
    shop.task("t", SHAPES["a daily SELECT"][0], publish=True)
    shop.cli("--env", "dev", "run", "t", "--force")
    asked = ("query", "SELECT sum(n) AS n FROM t")
    assert (shop.json("--env", "dev", *asked), shop.json(*asked)) == ([{"n": 7}], [{"n": 4}])
    assert "honeyhouse run t --force" in shop.cli("run", code=1).stderr
    change_to(shop, "a daily SELECT")


def test_a_table_that_periods_shared_keeps_rows_that_cannot_be_rebuilt(shop):
    shop.configure(retention={"events": "5000d"})
    shop.source()
    shop.load("events", [event("2001-01-01", n=1), event("2024-03-01", n=2)])
    today = "FROM events WHERE ds = '{{ ds }}'"
    shop.task("t", f"CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t SELECT n {today}")
    shop.run()
    shop.cli("expire")
    shop.task("t", f"SELECT n {today}")
    with pytest.raises(ProjectError, match=r"its partitions change from none to day.*has expired"):
        shop.run("t", force=True)
    assert shop.rows("SELECT n FROM t ORDER BY n") == [(1,), (2,)]


def test_a_frozen_table_with_no_periods_gets_them_only_if_it_is_named(shop):
    shop.configure(retention={"events": "5000d"})
    shop.source()
    shop.load("events", [event("2001-01-01", n=1), event("2024-03-01", n=2)])
    shop.task("t", SHAPES["a SELECT of all"][0], publish=True)
    shop.run()
    shop.cli("expire")
    shop.task("t", SHAPES["a daily SELECT"][0], publish=True)
    with pytest.raises(ProjectError, match="has expired"):
        shop.run(force=True)
    assert shop.rows("SELECT n FROM t") == [(3,)]
    shop.run("t", force=True)
    assert shop.rows("SELECT ds, n FROM t") == shop.sql("SELECT ds, n FROM t") == [("2024-03-01", 2)]
    assert shop.run() == []
