from contextlib import closing

import pytest

from tests.metrics import visited_shop
from tests.support.serving import Site


@pytest.fixture(scope="module")
def visited(tmp_path_factory):
    """For tests that change no data."""
    return visited_shop(tmp_path_factory.mktemp("visited") / "shop")


@pytest.fixture(scope="module")
def site(visited):
    with closing(Site(visited)) as opened:
        yield opened
