"""`honeyhouse collect` as a process: what it takes, what it refuses, and what outlives it."""

import http.client
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from honeyhouse.events import beacon, stream
from honeyhouse.events.hourly import HourlyLog, folder_of
from honeyhouse.events.queue import open_queue
from tests.support import wait_for
from tests.support.collecting import collector, redis_server
from tests.support.projects import Shop
from tests.support.recommending import beacon_line

APP = {
    "partition": "none",
    "sources": {"v1": {"type": "json", "ref": [{"name": "n", "type": "decimal(30,2)"}, {"name": "note"}]}},
}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("collect") / "shop", empty=False)
    shop.source("app", APP)
    shop.configure(collect={"tables": ["app"], "rate": 100_000})
    with collector(shop) as service:
        yield shop, service


def logged(shop, table="file_pv_track"):
    return "".join(path.read_text() for path in sorted((shop.root / "inbox" / table).glob("*.log")))


def drained(queue, after=""):
    events = []
    while (found := queue.read(after))[0]:
        events, after = events + found[0], found[1]
    return events


def test_the_table_and_the_queue_get_the_same_values(running):
    shop, service = running
    odd = 'a "b" \\ \n+&=% 蜂🐝'
    answer = service.send(
        "/track.gif?curl=http%3A%2F%2Fa%2F%3Fq%3D1&uid=ann+b&eid=v1&tos=7&title=%E8%9C%82", User_Agent='x "y"'
    )
    assert (answer.status, answer.headers["content-type"]) == (200, "image/gif")
    service.send('/track.gif?curl=%B7%E4"&eid=v2&curl=second', X_Forwarded_For="2001:db8::7")
    batch = [{"curl": odd, "event_id": "v3", "ev": "like", "tos": 3, "uid": 12, "ref": None}]
    assert json.loads(service.send("/events", batch).text) == {"accepted": 1}

    shop.warehouse.load("file_pv_track", shop.root / "inbox/file_pv_track")
    columns = ("event_id", "ip", "curl", "user_name", "event", "tos", "agt", "title")
    rows = shop.rows(f"SELECT {', '.join(columns)} FROM file_pv_track WHERE event_id LIKE 'v_' ORDER BY 1")
    assert rows == [
        ("v1", "127.0.0.1", "http://a/?q=1", "ann b", "view", 7, r"x \x22y\x22", "蜂"),
        ("v2", "2001:db8::7", "%B7%E4%22", None, "view", None, "-", None),
        ("v3", "127.0.0.1", odd, "12", "like", 3, "-", None),
    ]
    events = drained(open_queue(shop.root, "file_pv_track", {"event_id": ["v1", "v2", "v3"]}, None))
    assert [tuple(getattr(event, column) for column in columns) for event in events] == rows


def test_a_long_header_is_cut_between_characters():
    line = beacon.line(0, "192.0.2.1", "GET", b"curl=a&eid=1", b"", "蜂".encode() * 1000)
    assert beacon.event_of(line.rstrip()).agt == r"\xE8\x9C\x82" * 666


def test_batches_for_a_table_keep_their_digits_and_stay_on_one_line(running):
    shop, service = running
    assert (
        service.send(
            "/events/app", b'\xef\xbb\xbf[\r\n {"n": 1234567890123456789012.34,\r\n "note": "a\\nb"}\r\n]'
        ).status
        == 200
    )
    assert service.send("/events/app", b'{"n": 1}\n\n{"n": 2}').status == 200
    assert shop.warehouse.load("app", shop.root / "inbox/app") == {"rows": 3, "rejects": 0, "skipped": 0}
    assert shop.rows("SELECT note FROM app WHERE n > 2") == [("a\nb",)]
    assert "1234567890123456789012.34" in logged(shop, "app")


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/track.gif?uid=ann", None, 400, '"curl", the URL of the page, is missing'),
        ("/track.gif?curl=a&tos=1.5", None, 400, '"tos" must be a whole number'),
        ("/track.gif?curl=a&ev=Big%20one", None, 400, '"ev" must be'),
        ("/track.gif?curl=" + "a" * 8000, None, 400, "limit of 8,000 bytes"),
        ("/events", [{"curl": "a"}, {"uid": "b"}], 400, 'event 2: "curl"'),
        ("/events", [{"curl": ["a"]}], 400, "must be text or a number"),
        ("/events", [{"curl": "a"}] * 1001, 413, "limit of 1,000 events"),
        ("/events", b"", 400, "the body is empty"),
        ("/events/app", b'[{"n": 1},]', 400, "not JSON"),
        ("/events/app", b'{"n": NaN}', 400, "NaN is no JSON number"),
        ("/events/app", b'{"note": "\xff"}', 400, "not JSON in UTF-8"),
        ("/events/app", b"[" * 100_000, 400, "nested too deeply"),
        ("/events/app", [1], 400, "not a JSON object"),
        ("/events/access_log", [{}], 404, "collect.tables"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_gives_its_cause_and_stores_nothing(running, path, body, status, message):
    shop, service = running
    before = logged(shop), logged(shop, "app")
    answer = service.send(path, body)
    assert answer.status == status
    assert message in json.loads(answer.text)["error"]
    assert (logged(shop), logged(shop, "app")) == before


def test_a_large_body_is_refused_before_it_is_sent_or_as_it_comes(running):
    _, service = running
    assert service.send("/events", method="POST", Content_Length=str(1 << 30)).status == 413
    with closing(service.connect()) as connection:
        connection.request("POST", "/events", iter([b" " * (1 << 20), b" "]))
        assert connection.getresponse().status == 413


def test_two_collectors_cannot_share_a_folder(running):
    shop, service = running
    assert "Give each its own --origin" in shop.cli("collect", "--port", service.port, code=1).stderr
    assert "or --port" in shop.cli("collect", "--port", service.port, "--origin", "b", code=2).stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"tables": "blogg"}, 'Did you mean "blog"?'), ({"filter": {"evnt": "view"}}, 'Did you mean "event"?')],
)
def test_wrong_settings(reference, settings, message):
    reference.configure(collect=settings)
    assert message in reference.cli("collect", code=1).stderr
    assert message in reference.cli("check", code=1).stderr


def test_an_address_past_its_rate_stops_no_other(shop):
    shop.configure(collect={"rate": 1})
    with collector(shop) as service:
        assert service.send("/events", [{"curl": "a"}] * 9).status == 200
        first, second = service.send("/track.gif?curl=a"), service.send("/track.gif?curl=a")
        assert (first.status, second.status, second.headers["retry-after"]) == (200, 429, "10")
        assert service.send("/track.gif?curl=a", X_Forwarded_For="192.0.2.1").status == 200
    assert logged(shop).count("\n") == 11


def test_what_was_acknowledged_survives_kill_9_in_the_files_and_once_in_redis(shop, tmp_path):
    acknowledged, numbers = [], itertools.count()

    def flood():
        with closing(service.connect()) as connection, suppress(OSError, http.client.HTTPException):
            while True:
                connection.request("GET", f"/track.gif?curl=a&eid={(number := next(numbers))}")
                answer = connection.getresponse()
                acknowledged.extend([str(number)] * (answer.status == 200))
                answer.read()

    with (
        redis_server(tmp_path) as redis,
        closing(open_queue(shop.root, "file_pv_track", {}, redis.url)) as stream,
    ):
        service = collector(shop, HONEYHOUSE_REDIS=redis.url)
        for goal in (500, 1000):
            with service, ThreadPoolExecutor() as pool:
                for _ in range(4):
                    pool.submit(flood)
                try:
                    wait_for(lambda goal=goal: len(acknowledged) > goal)
                finally:
                    service.kill()
        in_files = [event.event_id for event in drained(open_queue(shop.root, "file_pv_track", {}, None))]
        assert set(acknowledged) <= set(in_files)
        with service:
            wait_for(lambda: len(drained(stream)) >= len(in_files))
        assert [event.event_id for event in drained(stream)] == in_files


def test_past_its_limit_the_queue_in_redis_loses_the_oldest(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "KEPT_EVENTS", 200)
    with closing(HourlyLog(folder_of(shop.root, "file_pv_track"))) as log:
        log.append(b"".join(beacon_line(curl=f"/{n}") for n in range(500)), time.time())
    files = open_queue(shop.root, "file_pv_track", {}, None)
    with redis_server(tmp_path) as redis, closing(stream.StreamQueue(redis.url, "file_pv_track")) as queue:
        queue.take_from(files, "here", 0)
        kept = queue.read()[0]
    assert 200 <= len(kept) <= 300
    assert (kept[-1].curl, len(files.read()[0])) == ("/499", 500)


def test_with_redis_down_it_keeps_writing_and_catches_up(shop, tmp_path):
    redis = redis_server(tmp_path)
    shop.configure(
        collect={"filter": {"event": "view", "user_name": "*"}}, targets={"local": {"redis": redis.url}}
    )
    with collector(shop) as service, closing(open_queue(shop.root, "file_pv_track", {}, redis.url)) as stream:
        for query in ("eid=1&uid=ann", "eid=2", "eid=3&uid=ann&ev=leave"):
            assert service.send(f"/track.gif?curl=a&{query}").status == 200
        wait_for(lambda: "Redis is held up" in service.log.read_text())
        with redis:
            events, position = stream.read(wait=30)
        assert [event.event_id for event in events] == ["1"]
        assert service.send("/track.gif?curl=a&eid=4&uid=bob").status == 200
        with redis:
            assert [event.event_id for event in stream.read(position, wait=30)[0]] == ["4"]
    assert logged(shop).count("\n") == 4
