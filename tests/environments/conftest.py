import pytest

from tests.support.environments import start


@pytest.fixture
def shop(shop):
    """Three days, with `daily`, `twice` that reads it, and `people` beside them, all built."""
    return start(shop)
