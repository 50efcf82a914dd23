"""`diff --against`. tests/cluster/test_adopt.py compares with a table of Hive's."""

import pytest

from tests.support.projects import event


@pytest.fixture
def both(shop):
    shop.source()
    shop.load("events", [event("2024-03-02", n=1), event("2024-03-03", n=2)])
    shop.task("totals", "SELECT who, sum(n) AS total FROM events WHERE ds = '{{ ds }}' GROUP BY who")
    fields = [{"name": "who"}, {"name": "total", "type": "int"}]
    old = {"sources": {"v1": {"type": "custom", "ref": fields}}}
    shop.source("theirs", old, table="old.totals", partition_column="dt", partition_format="yyyyMMdd")
    for day, total in ((1, 9), (2, 1), (3, 5), (4, 7)):
        shop.load("old.totals", [f"ann\t{total}"], date=f"2024-03-0{day}")
    return shop


def test_two_tables_are_compared_day_by_day(both):
    assert "has not been built" in both.cli("diff", "totals", "--against", "old.totals", code=2).stderr
    both.run()
    found = both.json("diff", "totals", "--against", "old.totals")
    assert [(row["change"], row["partition"], row["total"]) for row in found] == [
        ("removed", "ds=2024-03-03", 5),
        ("added", "ds=2024-03-03", 2),
        ("removed", "dt=20240304", 7),
    ]
    assert (
        "1 of the other's days are not compared"
        in both.cli("diff", "totals", "--against", "old.totals").stdout
    )
    one_day = both.cli("diff", "totals", "--against", "old.totals", "--date", "2024-03-02")
    assert "no row changes, in 1 partition" in one_day.stdout
    assert (
        'no table "totals" to compare with'
        in both.cli("diff", "totals", "--against", "totals", code=2).stderr
    )
