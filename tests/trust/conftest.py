import pytest

from tests.support.trust import DAILY, FIRST


@pytest.fixture
def shop(shop):
    """The source `events` with 1 and 2 March, and the published task `daily`, built."""
    shop.source()
    shop.task("daily", DAILY, publish=True)
    shop.load("events", FIRST, "first.log")
    shop.run()
    return shop
