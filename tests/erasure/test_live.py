"""Erasing from the collector's files and queue and from the recommender's stores, while they run or not."""

import json
import shutil
from contextlib import closing

import pytest
import redis

from honeyhouse.profiles.store import Store
from tests.support import ROOT, free_port, wait_for
from tests.support.collecting import Service, collector, redis_server
from tests.support.erasing import GONE, counts, holding
from tests.support.recommending import Running, publish, row, small_push

pytestmark = pytest.mark.slow


@pytest.fixture
def site(shop):
    """Profiles of three readers, from a source in which they are marked, and the two live sources."""
    publish(shop, [*small_push(), row("reader", f"user:{GONE}", history={"seen": 1})])
    given = json.loads((shop.root / "schemas/given.json").read_text())
    given["sources"]["v1"]["ref"][1]["person"] = {"user": "user:"}
    shop.source("given", given)
    for name in ("file_pv_track", "rec_impressions"):
        shutil.copy(ROOT / f"schemas/{name}.json", shop.root / "schemas")
    return shop


def in_store(shop):
    with closing(Store(shop.root / "var/recommend")) as store:
        return repr(list(store.under("")))


def test_a_recommender_that_is_stopped(site):
    running = Running(site).refresh()
    with running.stack:
        running.send(curl="topics", uid=GONE)
        running.send(curl="topics", uid="bob")
        running.ask(GONE)
    assert GONE in in_store(site)
    site.warehouse.load("file_pv_track", site.root / "inbox/file_pv_track")
    # Its copy is lost, so only the collector's own file tells what the new bytes are.
    next((site.root / "var/raw/file_pv_track").iterdir()).unlink()
    site.warehouse.erase(f"user={GONE}", "session=bob", "ip=bob")
    assert holding(site.root / "var") == holding(site.root / "inbox") == []
    assert GONE not in in_store(site)
    assert "session/user:bob" in in_store(site)
    site.warehouse.load("file_pv_track", site.root / "inbox/file_pv_track")
    assert counts(site, "file_pv_track") == (1, 0, 0, 1)


def test_while_the_collector_and_the_recommender_run(site, tmp_path):
    port = free_port()
    command = site.command("recommend", "--port", port, "--thrift-port", free_port())
    inbox = site.root / "inbox"
    with (
        redis_server(tmp_path) as server,
        redis.Redis.from_url(server.url, decode_responses=True) as client,
        collector(site, HONEYHOUSE_REDIS=server.url) as beacons,
        Service(command, port, tmp_path / "recommend.out", HONEYHOUSE_REDIS=server.url) as served,
    ):

        def view(user, page):
            assert beacons.send("/events", [{"curl": page, "uid": user}]).status == 200
            wait_for(lambda: f'"{page}"' not in served.send(f"/recommendations?user_id={user}&n=9").text)

        def in_redis():
            profiles = [client.hgetall(key) for key in client.keys("honeyhouse:recommend:*")]
            return repr([client.xrange("honeyhouse:file_pv_track"), profiles])

        view(GONE, "topics")
        view("bob", "topics")
        site.warehouse.load("file_pv_track", inbox / "file_pv_track")
        view(GONE, "entities")
        assert GONE in in_redis()
        assert any(name.startswith("recommend/") for name in holding(site.root / "var"))

        done = site.cli("erase", f"user={GONE}", HONEYHOUSE_REDIS=server.url)
        assert "is behind" not in done.stderr
        assert holding(site.root / "var") == holding(inbox) == []
        assert GONE not in in_redis()
        assert "user:bob" in in_redis()

        view("bob", "entities")
        for table in ("file_pv_track", "rec_impressions"):
            assert site.warehouse.load(table, inbox / table)["rejects"] == 0
    assert counts(site, "file_pv_track") == (2, 0, 0, 2)
    assert GONE not in in_store(site)
