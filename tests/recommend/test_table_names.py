"""The collector and the recommender, with other names for their three tables."""

import json
import shutil
from contextlib import ExitStack

import pytest

from honeyhouse.events.stream import connect
from tests.support import ROOT, free_port, wait_for
from tests.support.collecting import Service, collector, redis_server
from tests.support.recommending import publish, row, settings


def close_the_loop(shop, **environment):
    shop.configure(collect={"beacons": "Hits"}, recommend={"profiles": "order", "impressions": "shown"})
    shutil.copy(ROOT / "schemas/file_pv_track.json", shop.root / "schemas/hits.json")
    pages = [row("page", url, counts={"views": views}, topics={0: 1}) for url, views in (("a", 9), ("b", 1))]
    publish(shop, [settings(), *pages], "order")
    port = free_port()
    command = shop.command("recommend", "--port", port, "--thrift-port", free_port())
    with ExitStack() as stack:
        beacons = stack.enter_context(collector(shop, **environment))
        served = stack.enter_context(Service(command, port, shop.root / "recommend.out", **environment))

        def urls():
            return [
                each["url"] for each in json.loads(served.send("/recommendations?user_id=ann").text)["items"]
            ]

        assert urls() == ["a", "b"]
        assert beacons.send("/track.gif?curl=a&uid=ann").status == 200
        assert beacons.send("/events", [{"curl": "a", "uid": "bob"}]).status == 200
        wait_for(lambda: urls() == ["b"], 20, "an answer without the page that was seen")
    assert sorted(folder.name for folder in (shop.root / "inbox").iterdir()) == ["hits", "shown"]
    assert shop.warehouse.load("hits", shop.root / "inbox/hits")["rows"] == 2


def test_with_the_queue_in_files(shop):
    close_the_loop(shop)


def test_with_the_queue_in_redis(shop, tmp_path):
    with redis_server(tmp_path) as redis:
        close_the_loop(shop, HONEYHOUSE_REDIS=redis.url)
        assert connect(redis.url).exists("honeyhouse:hits") == 1
        assert connect(redis.url).keys("*file_pv_track*") == []


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"collect": {"beacons": "hits"}}, 'collect.beacons: there is no source "hits"'),
        ({"recommend": {"impressions": "my answers"}}, "only letters, digits and _"),
    ],
)
def test_a_wrong_name(shop, given, message):
    shop.configure(**given)
    assert message in shop.cli("check", code=1).stderr
