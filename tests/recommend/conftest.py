import pytest

from tests.support.projects import Shop
from tests.support.recommending import Running, publish, small_push


@pytest.fixture
def start(shop):
    """Starts one for the project `shop`, or starts it again."""
    started = []

    def start(**places):
        for each in started:
            each.stack.close()
        started.append(Running(shop, **places))
        return started[-1]

    yield start
    for each in started:
        each.stack.close()


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A database with the small push."""
    shop = Shop(tmp_path_factory.mktemp("pushed") / "shop")
    publish(shop, small_push())
    return f"sqlite:///{shop.root}/var/honeyhouse.db"


@pytest.fixture
def running(start, small):
    return start(database=small).refresh()
