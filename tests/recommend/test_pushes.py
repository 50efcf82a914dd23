"""A push is all or nothing, and neither loses nor doubles what came live."""

import json
import shutil
import time
from datetime import UTC, datetime

import pytest
import redis

from honeyhouse import EngineError, PublishError, TransientError
from honeyhouse.profiles.protocol import Edition
from honeyhouse.profiles.store import Store
from tests.support import wait_for
from tests.support.collecting import redis_server
from tests.support.recommending import beacon_line, publish, row, settings
from tests.support.scheduling import fire

pytestmark = pytest.mark.slow

# In the order of Airflow's edges.
STAGES = "events reads articles plsi clusters cluster_clicks covisits interests itemcf profiles"
TASKS = ["blog_texts", *(f"rec_{stage}" for stage in STAGES.split())]


def page(url, views=0):
    return row("page", url, counts={"views": views}, topics={0: 1})


def reader(name, url):
    return row("reader", f"user:{name}", history={url: 1})


def test_a_push_replaces_all_and_a_failed_one_nothing(shop, start, any_database):
    if any_database:
        shop.use_database(any_database)
    running = start(database=any_database).refresh()
    assert running.urls("ann") == []
    publish(shop, [settings(), page("a", 2), page("蜂🐝", 1), reader("ann", "a")])
    assert running.refresh().urls("ann") == ["蜂🐝"]

    tomorrow = [page("a", 2), page("c", 1), reader("ann", "c")]
    publish(shop, [settings(), *tomorrow, row("rumour", "x", said={"y": 1})])
    with pytest.raises(PublishError, match='the rumour "x" is not understood'):
        running.refresh()
    assert running.urls("ann") == start(database=any_database).urls("ann") == ["蜂🐝"]

    publish(shop, [settings(), *tomorrow])
    running = start(database=any_database).refresh().refresh()
    assert (running.urls("ann"), running.urls()) == (["a"], ["a", "c"])
    assert {key.split("/")[0] for key, _ in running.store.under("push/")} == {running.state.catalog.push.name}


def test_live_events_count_once_whatever_part_of_them_the_warehouse_has(reference, shop, start):
    running = start(database=f"sqlite:///{reference.root}/var/honeyhouse.db")
    reference.configure(timezone="Asia/Shanghai")
    reference.load("blog", ['{"url": "a"}', '{"url": "b"}'])
    now = int(time.time())
    events = {
        "old": now - 9000,
        "other collector's": now - 60,
        "loaded": now,
        "same second": now,
        "later": now + 5,
    }

    def push(*names):
        lines = (beacon_line(events[name], curl="a", uid="ann", eid=name[:3]) for name in names)
        reference.load("file_pv_track", b"".join(lines))
        reference.run("rec_profiles")
        return running.refresh().refresh().views("a")

    for name, moment in events.items():
        running.send(moment, curl="a", uid="ann", eid=name[:3])
    assert push("old", "loaded") == 5
    running.send(now + 9, curl="a", uid="ann", eid="old")
    assert push("other collector's", "same second", "later") == 5
    assert running.urls("ann") == ["b"]
    assert len(list(running.store.under("journal/"))) == 4

    running.stack.close()
    shutil.rmtree(shop.root / "var/recommend")
    running = start(database=f"sqlite:///{reference.root}/var/honeyhouse.db").refresh()
    running.consume()
    assert running.views("a") == 5


def test_what_is_written_during_a_push_and_before_it_is_kept(shop, start, monkeypatch):
    publish(shop, [settings(), page("a", 10)])
    running = start().refresh()
    for url in ("mine", "soon in the blog"):
        running.state.set_profile(url, [0, 1], {"york": 1}, {})
    running.state.set_metrics("a", {"views": 100})
    running.send(curl="a", uid="ann")
    publish(shop, [settings(), page("a", 20), page("soon in the blog")])
    profile = running.state.profile

    def interrupt_the_replay(*args):
        monkeypatch.setattr(running.state, "profile", profile)
        running.send(curl="a", uid="bob")
        running.state.set_profile("meanwhile", [], {"york": 0.5}, {})
        return profile(*args)

    monkeypatch.setattr(running.state, "profile", interrupt_the_replay)
    assert running.refresh().views("a") == 122
    assert list(running.state.catalog.with_entity("york")) == ["mine", "meanwhile"]

    publish(shop, [settings(topics=3), page("a")])
    assert set(running.refresh().urls()) == {"a", "mine", "meanwhile"}
    assert running.state.catalog.document("mine").topics == {}


def test_redis_may_be_down_at_the_start_or_lose_its_data(start, small, tmp_path):
    server = redis_server(tmp_path)
    running = start(database=small, redis=server.url).refresh()
    answer = running.ask("ann", algorithm="popular")
    assert (answer.items[0].url, answer.degraded) == ("seen", ["profiles"])
    with server, redis.Redis.from_url(server.url) as client:
        running.refresh().refresh()
        wait_for(lambda: not running.ask("ann").degraded)
        client.flushall()
        assert "seen" not in running.urls("ann")
        assert running.ask("bob").degraded == ["profiles"]
        with pytest.raises(TransientError):
            running.send(curl="topics", uid="bob")
        running.refresh().refresh().consume()
        assert not {"popular", "topics"} & set(running.urls("bob"))
        assert running.views("topics") == 16

        [key] = client.keys()
        client.hset(key, "format", 2)
        with pytest.raises(EngineError, match="in Redis has format 2"):
            running.refresh()


def test_beacons_dated_ahead_stop_no_live_event_and_urls_that_never_match_are_told_of(running, caplog):
    rows = [
        settings(counted_until=time.time() + 9000),
        row("page", "/wax", topics={0: 1}),
        row("page", "https://example.com/wax", counts={"views": 9}),
    ]
    running.feed.newest = lambda: Edition("another")
    running.feed.rows = lambda _: ((each["kind"], each["name"], json.dumps(each["facts"])) for each in rows)
    running.refresh().send(curl="/wax")
    assert running.views("/wax") == 1
    assert 'blog has URLs like "/wax", and the beacons like "https://example.com/wax"' in caplog.text


def test_newer_formats_are_refused(shop, start):
    publish(shop, [settings(format=2), page("a")])
    running = start()
    with pytest.raises(
        PublishError, match="rec_profiles has format 2, and this Honeyhouse knows only format 1"
    ):
        running.refresh()
    with pytest.raises(EngineError, match="its own --origin"):
        Store(shop.root / "var/recommend")
    running.store.write({"format": 2})
    with pytest.raises(EngineError, match=r"store, .* has format 2"):
        start()


def test_a_view_that_is_sent_again_weeks_later_counts_once(shop, start):
    now = time.time()
    page = row("page", "a", counts={"views": 1}, topics={0: 1})
    running = start()
    running.send(now - 20 * 86400, curl="a", uid="ann", eid="again")
    publish(shop, [settings(counted_until=now - 3600), page])
    # The second refresh forgets what the push has made needless.
    running.refresh().refresh()
    running.send(now, curl="a", uid="ann", eid="again")
    assert running.views("a") == 1


def test_the_nightly_schedule_pushes_again_after_old_beacons_expire(reference, start):
    reference.configure(retention={"file_pv_track": "30d"})
    reference.load("blog", ['{"url": "a"}'])
    running = start(database=f"sqlite:///{reference.root}/var/honeyhouse.db")
    for day in (1, 2):
        moment = datetime(2024, 3, day, 9, tzinfo=UTC).timestamp()
        reference.load("file_pv_track", beacon_line(moment, curl="a"), complete_through=f"2024-03-0{day}")
        for task in ("beacon_ids", "page_events", *TASKS):
            fire(reference, task, f"2024-03-0{day + 1}", now=f"2024-03-0{day + 1}T07")
        assert running.refresh().views("a") == day
        if day == 1:
            assert "file_pv_track" in reference.cli("expire").stdout
