"""deploy/nginx with real nginx and Chromium, from a page view to a row."""

import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.support import program, wait_for
from tests.support.collecting import beacon_lines, beacon_logs, nginx_alone


@pytest.fixture
def blog(receiver, tmp_path):
    """The URL of a site of two pages, on another origin than the receiver."""
    script = f'<meta charset="utf-8"><script async src="{receiver.url}/track.js" data-pid="blog" data-uid="安 &amp; co"></script>'
    (tmp_path / "a.html").write_text(f'{script}<a href="b.html" data-rec="r42">next</a>')
    (tmp_path / "b.html").write_text(script)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_visit_becomes_rows(reference, blog):
    def sent(count):
        wait_for(
            lambda: page.wait_for_timeout(1) or len(beacon_lines(reference)) >= count, 30, f"beacon {count}"
        )

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    a, b, c = f"{blog}/a.html?q=1&r=%E8%9C%82", f"{blog}/b.html", f"{blog}/c"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(a)
        sent(1)
        page.route("**/track.gif?*", lose_the_answer)
        page.evaluate("honeyhouse.track('like', {to: '蜂'.repeat(5000)})")
        page.wait_for_function("localStorage['honeyhouse.unsent'] != '[]'")
        page.unroute_all()
        page.wait_for_timeout(1100)
        page.click("a")
        sent(6)
        page.evaluate("history.pushState(null, '', '/c')")
        sent(8)

    assert reference.warehouse.load("file_pv_track", *beacon_logs(reference))["rejects"] == 0
    rows = reference.rows("SELECT DISTINCT event, curl, referrer, target, recommendation FROM file_pv_track")
    assert set(rows) - {("leave", c, b, None, None)} == {
        ("view", a, None, None, None),
        ("like", a, None, "蜂" * 222, None),
        ("click", a, None, b, "r42"),
        ("leave", a, None, None, None),
        ("view", b, a, None, None),
        ("leave", b, a, None, None),
        ("view", c, b, None, None),
    }
    assert reference.rows(
        "SELECT count(*), count(DISTINCT event_id) FROM file_pv_track WHERE event = 'like'"
    ) == [(2, 1)]
    assert reference.rows(
        f"SELECT user_name, pid, ip, count(DISTINCT session_id), sum(if(curl = '{a}', tos, 0)) >= 1,"
        " min(agt) LIKE '%Chrome%' FROM file_pv_track GROUP BY user_name, pid, ip"
    ) == [("安 & co", "blog", "127.0.0.1", 1, True, True)]


def test_only_beacons_are_logged(reference, receiver):
    refused = [
        receiver.send("/track.gif?uid=ann"),
        receiver.send("/track.gif?curl=a", method="DELETE"),
        receiver.send("/track.conf"),
        receiver.send("/track.gif?curl=" + "a" * 9000),
    ]
    assert [answer.status // 100 for answer in refused] == [4] * 4
    assert receiver.send("/track.gif?curl=a", method="HEAD").status == 200
    assert receiver.send("/track.gif?curl=a", X_Forwarded_For="192.0.2.9").status == 200
    assert [line.split()[0] for line in wait_for(lambda: beacon_lines(reference))] == ["127.0.0.1"]


def test_the_hour_turns_under_load_and_nothing_is_lost_or_doubled(reference, tmp_path):
    # In this zone, nginx's clock is three seconds short of a full hour.
    minutes, seconds = divmod(int(-time.time() - 3) % 3600, 60)
    server = nginx_alone(reference, tmp_path, TZ=f"XXX-0:{minutes}:{seconds}")
    stop = threading.Event()

    def flood(client):
        acknowledged, number = [], 0
        while not stop.is_set():
            with closing(server.connect()) as connection:
                for number in range(number + 1, number + 101):  # noqa: B020
                    connection.request(
                        ("GET", "POST")[number % 2], f"/track.gif?curl=a&eid={client}-{number}"
                    )
                    answer = connection.getresponse()
                    answer.read()
                    acknowledged += [f"{client}-{number}"] * (answer.status == 200)
        return acknowledged

    with server, ThreadPoolExecutor() as pool:
        clients = [pool.submit(flood, client) for client in range(4)]
        try:
            wait_for(lambda: beacon_logs(reference))
            reference.cli("load", "file_pv_track", *beacon_logs(reference))
            wait_for(lambda: len(beacon_logs(reference)) == 2, 10, "the second file")
        finally:
            stop.set()
        acknowledged = [event_id for client in clients for event_id in client.result()]

    reference.warehouse.load("file_pv_track", *beacon_logs(reference))
    assert len(acknowledged) > 500
    assert sorted(row[0] for row in reference.rows("SELECT event_id FROM file_pv_track")) == sorted(
        acknowledged
    )
    assert reference.rows("SELECT * FROM file_pv_track_rejects") == []
