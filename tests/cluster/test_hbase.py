"""The recommender's profiles in a real HBase."""

import json
import shutil
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from uuid import uuid4

import happybase
import pytest
import redis

from honeyhouse import EngineError, TransientError, opening
from honeyhouse.profiles import hbase as hbase_module
from honeyhouse.profiles.hbase import HBaseProfiles, HBasePushes, after
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.recommend.profiles import CachedProfiles
from tests.cluster import servers
from tests.recommend.contract import *  # noqa: F403
from tests.support import free_port, wait_for
from tests.support.collecting import Service, collector, redis_server
from tests.support.recommending import Running, publish, row, settings, small_push
from tests.support.scheduling import fire


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A server that has just started, on a busy machine, is slower than a request may wait for."""
    monkeypatch.setattr(hbase_module, "_READ_SECONDS", 30)
    monkeypatch.setattr(hbase_module, "POLL_SECONDS", 30)


@pytest.fixture(params=["hbase", "hbase behind redis"])
def profiles(request, hbase_server, tmp_path):
    store = HBaseProfiles(HBaseTable(f"127.0.0.1:{hbase_server.port}", "ready"))
    store.keep_only()
    if request.param == "hbase":
        yield store
    else:
        with redis_server(tmp_path) as server:
            yield CachedProfiles(store, server.url)


@pytest.fixture
def hbase(shop, hbase_server):
    """A table that is not there yet, and that the project `shop` names."""
    url = f"hbase://127.0.0.1:{hbase_server.port}/t{uuid4().hex}"
    shop.configure(targets={"local": {"hbase": url}})
    return HBaseTable(url, "local")


@pytest.fixture
def new_host(shop, hbase):
    """Starts a recommender with an empty store."""
    with ExitStack() as stack:

        def start():
            running = Running(shop, hbase=hbase, origin=uuid4().hex)
            stack.push(running.stack)
            return running.refresh()

        yield start


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()
        server.wait()


def send_increments(running):
    running.state.increments.send(running.state.catalog.push)


def totals(hbase, kind, name):
    """A row's increments added up, as the manual says that another program should."""
    push = hbase.row("current")["push:name"].decode()
    found = Counter()
    for column, amount in hbase.row(f"push/{push}/{kind}/{name}").items():
        found[json.loads(column.removeprefix("push:"))[0]] += float(amount)
    return found


def night(number):
    pages = [row("page", f"/{number}/{at}", counts={"views": at}, topics={0: 1}) for at in range(600)]
    return [settings(), *pages, row("reader", "user:ann", history={f"/{number}/599": 1})]


def test_a_reader_never_sees_half_a_push(shop, hbase, new_host, monkeypatch):
    running = new_host()
    assert running.urls("ann") == []
    publish(shop, night(1))
    assert running.refresh().urls("ann", n=1) == ["/1/598"]

    put = HBaseTable.put
    seen = []

    def put_and_look(table, rows):
        if "current" in rows and len(seen) < 6:
            raise TransientError("cut short")
        put(table, rows)
        seen.append(running.refresh().urls("ann", n=1))

    monkeypatch.setattr(HBaseTable, "put", put_and_look)
    with pytest.raises(TransientError, match="cut short"):
        publish(shop, night(2))
    assert new_host().urls("ann", n=1) == ["/1/598"]
    assert "cut short" in shop.cli("status", "--check", code=1).stderr
    fire(shop, "rec_profiles", "2024-03-02", now="2024-03-02T07")
    assert seen == [["/1/598"]] * 10 + [["/2/598"]]
    shop.cli("status", "--check")

    monkeypatch.setattr(HBaseTable, "put", put)
    publish(shop, night(3))
    kept = {key.split("/")[1] for key, _ in hbase.scan("push/", after("push/"), keys_only=True)}
    assert kept == {running.state.catalog.push.shared, running.feed.newest().shared}
    assert running.refresh().urls("ann", n=1) == ["/3/598"]


def test_increments_count_once_and_fill_an_empty_host(shop, hbase, new_host):
    publish(shop, small_push())
    first = new_host()
    for _ in range(2):
        first.send(curl="topics", uid="ann", eid="sent-twice")
    first.send(curl="topics", uid="bob")
    first.send(curl="itemcf", uid="bob")
    first.send(curl="itemcf")

    def check():
        assert totals(hbase, "cluster", "c") == {"topics": 2 / 8, "itemcf": 1 / 8}
        assert totals(hbase, "covisits", "topics") == pytest.approx(
            dict(first.state.catalog.covisited("topics"))
        )
        assert totals(hbase, "covisits", "topics").keys() == {"seen", "popular", "itemcf"}
        assert len(list(first.state.increments.events_since(0))) == 4

    send_increments(first)
    check()
    # As after a crash between HBase's answer and the note of it.
    first.store.write({first.state.catalog.push.key("sent"): None})
    send_increments(first)
    check()

    second = new_host()
    assert (second.views("topics"), second.views("itemcf")) == (17, 27)
    for name in ("ann", "bob"):
        assert second.ask(name, algorithm="blend").items == first.ask(name, algorithm="blend").items
    # The queue has the same events from its start.
    second.consume()
    send_increments(second)
    assert second.views("topics") == 17
    check()

    # A new push has not counted them, and is given them again.
    publish(shop, [*small_push(), row("page", "new", topics={0: 1})])
    send_increments(first.refresh())
    check()
    publish(shop, [settings(counted_until=time.time() + 1), *small_push()[1:]])
    time.sleep(1)
    assert new_host().views("topics") == 15


def test_a_run_with_nothing_to_build_fills_an_hbase_that_is_new_to_the_target(shop, hbase, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(opening, "choose_hbase", lambda *_: None)
        publish(shop, small_push())
    with Running(shop).refresh().stack:
        assert hbase.row("current") == {}
    shop.run()
    current = hbase.row("current")
    shop.run()
    assert hbase.row("current") == current
    running = Running(shop, hbase=hbase).refresh()
    with running.stack:
        assert running.state.catalog.push.shared == current["push:name"].decode()
        assert running.ask("ann").degraded == []
        assert "seen" not in running.urls("ann")


def test_an_erased_reader_is_in_no_row(shop, hbase, new_host):
    publish(shop, small_push())
    running = new_host()
    for name in ("ann", "bob"):
        running.send(curl="topics", uid=name)
    send_increments(running)
    given = json.loads((shop.root / "schemas/given.json").read_text())
    given["sources"]["v1"]["ref"][1]["person"] = {"user": "user:"}
    shop.source("given", given)
    running.stack.close()
    shop.warehouse.erase("user=ann")
    left = repr(list(hbase.scan("", "z")))
    assert "user:bob" in left
    assert "user:ann" not in left


def test_a_newer_format_is_refused(shop, hbase, new_host):
    publish(shop, small_push())
    hbase.put({f"whole/{HBasePushes(hbase, '').newest().shared}": {"push:format": b"2"}})
    with pytest.raises(EngineError, match="in HBase has format 2"):
        new_host()


def test_the_framed_transport_and_the_compact_protocol(hbase_server):
    with ExitStack() as stack:
        other = servers.start_hbase_thrift(stack, hbase_server.log.parent, "-framed", "-compact")
        table = HBaseTable(
            f"127.0.0.1:{other.port}/default:framed?transport=framed&protocol=compact", "local"
        )
        for _ in range(2):
            table.create()
        table.put({"蜂": {"push:🐝": b"1"}})
        assert list(table.scan("", "\U0010ffff")) == [("蜂", {"push:🐝": b"1"})]
    with closing(happybase.Connection("127.0.0.1", hbase_server.port)) as connection:
        assert connection.table("framed").families()[b"session"]["time_to_live"] == 30 * 86400


def test_a_recommender_with_no_database_answers_through_an_outage(shop, hbase, hbase_server, tmp_path):
    publish(shop, small_push())
    port = free_port()
    command = shop.command("recommend", "--port", port, "--thrift-port", free_port())
    with redis_server(tmp_path) as cache, redis.Redis.from_url(cache.url) as client:
        places = {"HONEYHOUSE_REDIS": cache.url, "HONEYHOUSE_DATABASE": f"mysql://127.0.0.1:{free_port()}/bi"}
        with (
            collector(shop, HONEYHOUSE_REDIS=cache.url) as beacons,
            Service(command, port, tmp_path / "recommend.out", **places) as served,
        ):

            def ask(name):
                answer = json.loads(
                    served.send(f"/recommendations?user_id={name}&algorithm=popular&n=1").text
                )
                return [each["url"] for each in answer["items"]], answer["degraded"]

            wait_for(lambda: ask("ann") == (["popular"], []))
            with stopped(hbase_server):
                # After a restart only Redis has ann, and nothing has bob.
                served.kill()
                served.start()
                wait_for(lambda: ask("ann") == (["popular"], ["hbase", "push"]))
                assert ask("bob") == (["seen"], ["hbase", "push", "profiles"])
                beacons.send("/events", [{"curl": "popular", "uid": "ann"}])
                wait_for(lambda: ask("ann")[0] == ["covisits"])
            wait_for(lambda: not ask("bob")[1])
            wait_for(lambda: totals(hbase, "cluster", "c") == {"popular": 1 / 8})

            served.kill()
            shutil.rmtree(shop.root / "var/recommend")
            client.flushall()
            beacons.kill()
            served.start()
            wait_for(lambda: ask("ann") == (["covisits"], []))
            cache.kill()
            wait_for(lambda: ask("bob") == (["seen"], ["events"]))
    assert "Traceback" not in served.log.read_text()
