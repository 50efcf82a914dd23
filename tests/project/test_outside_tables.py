"""`tables:` where there is no server. The cluster tests read real ones."""

import pytest

HOURLY = {"every": "hour", "partition": {"day": "yyyy-MM-dd", "hour": "HH"}, "columns": {"url": "string"}}


def test_with_its_columns_listed_a_table_is_checked_and_awaited(shop):
    shop.configure(tables={"ods.Clicks": HOURLY})
    shop.task("urls", "SELECT count(url) AS n FROM ods.clicks WHERE day = '{{ ds }}'")
    shop.cli("check")
    assert "nothing is loaded into ods.clicks" in shop.cli("run").stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"columns": {}}, "this target has no table ods.clicks"),
        ({"every": "day"}, 'do not spell "every: day"'),
    ],
)
def test_a_wrong_entry_is_named(shop, change, message):
    shop.configure(tables={"ods.clicks": HOURLY | change})
    assert message in shop.cli("check", code=1).stderr
