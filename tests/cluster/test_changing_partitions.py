"""On a cluster, a table that is partitioned otherwise is made anew, in the folder that has its old files."""

import pytest

from tests.support.shapes import change_to, load_three_days


@pytest.mark.parametrize("server", ["hive"])
def test_a_script_becomes_a_daily_select(shop, target):
    shop.configure(targets={"local": target})
    load_three_days(shop)
    for shape in ("overwritten each day", "a daily SELECT"):
        change_to(shop, shape)
