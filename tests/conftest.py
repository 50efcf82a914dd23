import pytest

from tests.support import mysql, postgresql, require_slow_tier
from tests.support.projects import Shop
from tests.support.serving import chromium

pytest_plugins = ["tests.support.tiers"]


@pytest.fixture(autouse=True)
def _no_overrides(monkeypatch):
    for name in (
        "TIMEZONE",
        "ENGINE",
        "STORAGE",
        "DATABASE",
        "PUBLISH_TO",
        "REDIS",
        "TARGET",
        "PROJECT",
        "ENV",
    ):
        monkeypatch.delenv(f"HONEYHOUSE_{name}", raising=False)


@pytest.fixture
def shop(tmp_path):
    """An empty project."""
    return Shop(tmp_path / "shop")


@pytest.fixture
def reference(tmp_path):
    """The reference project, with no data."""
    return Shop(tmp_path / "reference", empty=False)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def database_server(tmp_path_factory):
    """A function from "mysql", "mariadb" or "postgresql" to such a server, which is started at first use."""
    started = {}

    def server(flavour):
        require_slow_tier(flavour)
        if flavour not in started:
            if flavour == "postgresql":
                started[flavour] = postgresql.Server()
            else:
                started[flavour] = mysql.Server(flavour, tmp_path_factory.mktemp(flavour))
        return started[flavour]

    yield server
    for each in started.values():
        each.close()


@pytest.fixture(params=["sqlite", "mariadb", "mysql"])
def any_database(request, database_server):
    """The URL of an empty database of each kind; None for the embedded default."""
    return None if request.param == "sqlite" else database_server(request.param).new_database()
