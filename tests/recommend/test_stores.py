"""The contract of a store of profiles, on RocksDB and Redis. tests/cluster/test_hbase.py has HBase's turn."""

from contextlib import closing

import pytest

from honeyhouse import ProjectError
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.profiles.store import Store
from honeyhouse.recommend.profiles import EmbeddedProfiles, RedisProfiles
from tests.recommend.contract import *  # noqa: F403
from tests.support.collecting import redis_server


@pytest.fixture
def in_rocksdb(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield EmbeddedProfiles(store)


@pytest.fixture
def in_redis(tmp_path):
    with redis_server(tmp_path) as server:
        yield RedisProfiles(server.url, "owner")


@pytest.fixture(params=["in_rocksdb", pytest.param("in_redis", marks=pytest.mark.slow)])
def profiles(request):
    return request.getfixturevalue(request.param)


def test_a_read_that_a_write_overtakes_is_not_cached(tmp_path, monkeypatch):
    with closing(Store(tmp_path)) as store:
        store.write({"key": "old"})
        read = store._read

        def overtaken(key):
            entry = read(key)
            monkeypatch.undo()
            store.write({key: "new"})
            return entry

        monkeypatch.setattr(store, "_read", overtaken)
        assert [store.get("key"), store.get("key")] == ["old", "new"]


@pytest.mark.parametrize(
    ("url", "table"),
    [
        ("localhost", "honeyhouse_prod_eu"),
        (" thrift://localhost:9090/ ", "honeyhouse_prod_eu"),
        ("hbase://[::1]:9090/bi:profiles?transport=Framed", "bi:profiles"),
    ],
)
def test_the_spellings_of_hbase_s_address(url, table):
    assert HBaseTable(url, "prod-eu").name == table


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost",
        "localhost:port",
        "hbase://",
        "me:secret@localhost",
        "localhost/a b",
        "localhost?framed=1",
    ],
)
def test_a_wrong_address_of_hbase_is_refused_and_not_repeated(url):
    with pytest.raises(ProjectError, match="Write hbase://HOST:9090") as raised:
        HBaseTable(url, "local")
    assert "secret" not in str(raised.value)
