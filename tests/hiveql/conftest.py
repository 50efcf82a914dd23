import pytest

from tests.hiveql.embedded import Embedded


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    found = Embedded(tmp_path_factory.mktemp("embedded"))
    yield found
    found.engine.close()
