from contextlib import closing

import pytest

from tests.access import two_brands
from tests.support.serving import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With a worker. A test that changes the project puts it back."""
    with closing(Site(two_brands(tmp_path_factory.mktemp("access") / "shop"))) as opened, opened.working():
        yield opened


@pytest.fixture(scope="module")
def north(site):
    return site.client("north", role="north")
