"""Hive and HDFS behind a real KDC."""

import sys
from contextlib import ExitStack
from uuid import uuid4

import pytest

from honeyhouse.errors import EngineError, TransientError
from honeyhouse.ingest.store import RawStore
from tests.cluster.production import require_only_loopback, secure
from tests.cluster.test_storage import keep, require_every_use_to_fail
from tests.engines.contract import opened, rows

HIVES = {
    **{qop: ("hive", {"hive.server2.thrift.sasl.qop": qop}) for qop in ("auth", "auth-int", "auth-conf")},
    "http": ("hive+http", {"hive.server2.transport.mode": "http"}),
    # With no cookie, Hive checks the ticket of each request.
    "https": (
        "hive+https",
        {
            "hive.server2.transport.mode": "http",
            "hive.server2.use.SSL": "true",
            "hive.server2.thrift.http.cookie.auth.enabled": "false",
        },
    ),
}


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    pytest.importorskip("kerberos")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        yield secure.Realm(stack, tmp_path_factory.mktemp("kdc"), patch)


@pytest.fixture(scope="module")
def secured(realm, tmp_path_factory):
    with ExitStack() as stack:
        yield secure.start_hdfs(stack, tmp_path_factory.mktemp("secured"), realm)


@pytest.fixture
def storage(secured):
    return f"{secured.url}/shared/{uuid4().hex}?kerberos=true"


@pytest.fixture(scope="module", params=HIVES)
def engine_url(request, secured, tmp_path_factory):
    scheme, settings = HIVES[request.param]
    if scheme != "hive":
        require_only_loopback("Hive's HTTP port")
    with ExitStack() as stack:
        server = secure.start_hive(stack, tmp_path_factory.mktemp("hive"), secured, settings)
        yield f"{scheme}://localhost:{server.port}/bi?auth=KERBEROS"


def ask(engine_url, folder):
    with opened({"engine": engine_url, "storage": str(folder)}) as engine:
        return rows(engine, "SELECT 1 AS n")


def test_a_project_is_built_and_read(shop, engine_url, storage):
    shop.configure(targets={"local": {"engine": engine_url, "storage": storage}})
    # Both the statement and its answer are longer than SASL's buffer.
    shop.task("t", f"SELECT '{'wax' * 50_000}' AS long_text")
    assert shop.run() == ["t"]
    assert [tuple(row) for row in shop.rows("SELECT long_text FROM t")] == [("wax" * 50_000,)]


def test_hive_says_what_a_login_lacks(engine_url, tmp_path, monkeypatch):
    assert ask(engine_url, tmp_path) == [(1,)]
    with pytest.raises(EngineError, match=r"refused the login|Add \?auth=KERBEROS"):
        ask(engine_url.removesuffix("?auth=KERBEROS"), tmp_path)
    with pytest.raises(EngineError, match="Kerberos knows no service impala/localhost"):
        ask(f"{engine_url}&kerberos_service_name=impala", tmp_path)
    with pytest.raises(EngineError, match="refused the Kerberos ticket for hdfs/localhost"):
        ask(f"{engine_url}&kerberos_service_name=hdfs", tmp_path)
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{tmp_path}/none")
    with pytest.raises(EngineError, match=r"no Kerberos ticket.*kinit"):
        ask(engine_url, tmp_path)
    monkeypatch.setitem(sys.modules, "kerberos", None)
    with pytest.raises(EngineError, match="pip install kerberos"):
        ask(engine_url, tmp_path)


@pytest.mark.parametrize("spelling", ["swebhdfs://{}", "webhdfs://etl@{}&use_https=true"])
def test_raw_files_are_kept_and_read(storage, tmp_path, spelling):
    url = spelling.format(storage.removeprefix("swebhdfs://"))
    with RawStore(url, tmp_path).open(keep(url, tmp_path, b"wax")) as content:
        assert content.read() == b"wax"


def test_a_keytab_takes_the_place_of_kinit(realm, storage, tmp_path, monkeypatch):
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{tmp_path}/none")
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(realm.keytab))
    assert RawStore(storage, tmp_path).kept("hits") == set()


def test_the_storage_follows_a_failover(secured, storage, tmp_path):
    store = RawStore(storage, tmp_path)
    key = keep(storage, tmp_path)
    assert store.kept("hits") == {key}
    secured.set_state("second", "Standby")
    try:
        require_every_use_to_fail(storage, tmp_path, TransientError, "standby.*; .*standby")
    finally:
        secured.set_state("first", "Active")
    assert store.kept("hits") == {key}


def test_hdfs_says_what_a_login_lacks(secured, storage, tmp_path, monkeypatch):
    require_every_use_to_fail(storage.partition("?")[0], tmp_path, EngineError, r"\?kerberos=true")
    with pytest.raises(EngineError, match="denied access: Permission denied: user=etl"):
        keep(f"{secured.url}/private?kerberos=true", tmp_path)
    with monkeypatch.context() as patch:
        patch.delenv("REQUESTS_CA_BUNDLE")
        require_every_use_to_fail(storage, tmp_path, EngineError, "certificate .* is not trusted")
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{tmp_path}/none")
    require_every_use_to_fail(storage, tmp_path, EngineError, "no Kerberos ticket")
