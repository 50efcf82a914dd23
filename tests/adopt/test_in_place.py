"""A source is taken out of `read_in_place`. The cluster tests do so on Hive.

Here the embedded engine stands in: the ledger is made to say that the source's table was someone else's.
"""

import pytest

from honeyhouse import HoneyhouseError
from tests.support.projects import EVENTS, event
from tests.support.trust import DAILY, keep_from

pytestmark = pytest.mark.slow

DAYS = ["2024-03-01", "2024-03-02", "2024-03-03"]


def as_if_read_in_place(shop):
    shop.sql("UPDATE hh_tables SET is_outside = true WHERE name = 'events'")
    shop.sql("UPDATE hh_steps SET code = '' WHERE node = 'events'")
    shop.sql("DELETE FROM hh_files")


def sums(shop, table="daily"):
    return [n for n, _ in shop.rows(f"SELECT n, ds FROM {table} ORDER BY ds")]


@pytest.mark.parametrize("runs_first", [True, False])
def test_what_was_built_stays_until_its_days_are_loaded(shop, runs_first):
    shop.source()
    shop.task("daily", DAILY)
    shop.task("so_far", DAILY.replace("ds =", "ds <="))
    shop.load("events", [event(day, n=1) for day in DAYS])
    shop.run()
    as_if_read_in_place(shop)
    if runs_first:
        shop.run()
        assert (sums(shop), sums(shop, "so_far")) == ([1, 1, 1], [1, 2, 3])

    shop.load("events", [event(DAYS[0], n=10), event(DAYS[2], n=30)], "ends")
    shop.run()
    assert (sums(shop), sums(shop, "so_far")) == ([10, 1, 30], [10, 2, 3])

    shop.load("events", [event(DAYS[1], n=20)], "middle")
    shop.run()
    assert (sums(shop), sums(shop, "so_far")) == ([10, 20, 30], [10, 30, 60])

    # What a retention takes afterwards is gone for good.
    keep_from(shop, DAYS[1])
    shop.cli("expire")
    shop.load("events", [event(DAYS[0], n=5)], "late")
    shop.run()
    assert sums(shop) == [10, 20, 30]


def test_the_readers_of_a_source_with_no_partitions_wait_for_its_first_file(shop):
    shop.source(descriptor=EVENTS | {"partition": "none"})
    shop.task("total", "SELECT sum(n) AS n FROM events")
    shop.load("events", [event(DAYS[0], n=1)])
    shop.run()
    as_if_read_in_place(shop)
    with pytest.raises(HoneyhouseError, match="no longer read in place"):
        shop.run()
    assert shop.rows("SELECT n FROM total") == [(1,)]
    shop.load("events", [event(DAYS[0], n=2)], "first")
    shop.run()
    assert shop.rows("SELECT n FROM total") == [(2,)]
