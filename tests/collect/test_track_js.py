"""track.js in real Chromium, from a visit to its rows, with real receivers whose replies are slow."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from tests.support import wait_for
from tests.support.collecting import beacon_lines, beacon_logs
from tests.support.serving import chromium

DELAY_SECONDS = 1.5
# The script of the first release, which sites may go on serving.
FIRST_SCRIPT = Path(__file__).with_name("first_track.js")
one_receiver = pytest.mark.parametrize("receiver", ["before the collector"], indirect=True)


@contextmanager
def http_server(answer):
    """The URL of a server. `answer` gives the status, headers and body for a method and a path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.command, self.path)
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Visit:
    """A browser's tab, on a blog whose pages have their paths as titles."""

    def __init__(self, shop, page, blog):
        self.shop = shop
        self.page = page
        self.blog = blog

    def wait_for(self, event, count):
        def has_arrived():
            self.page.wait_for_timeout(1)
            lines = beacon_lines(self.shop)
            ids = {line.partition("eid=")[2][:24] for line in lines if f"&ev={event}&" in line}
            return len(ids) >= count

        wait_for(has_arrived, 30, f"{event} {count}")

    def open(self, path, view):
        self.page.goto(self.blog + path)
        self.wait_for("view", view)

    def end(self):
        """Leave the blog, and load the beacons."""
        self.page.goto("about:blank")
        self.page.wait_for_timeout(1000 * DELAY_SECONDS + 500)
        assert self.shop.warehouse.load("file_pv_track", *beacon_logs(self.shop))["rejects"] == 0

    def events(self):
        rows = self.shop.rows("SELECT event, curl, referrer, title FROM file_pv_track")
        return sorted(
            (event, curl.removeprefix(self.blog), (referrer or "").removeprefix(self.blog), title)
            for event, curl, referrer, title in rows
        )


@pytest.fixture
def visit(reference, receiver):
    def slow_network(method, path):
        answer = receiver.send(path, method=method)
        if path.startswith("/track.gif"):
            time.sleep(DELAY_SECONDS)
        names = ("Content-Type", "Access-Control-Allow-Origin")
        headers = {name: answer.headers[name] for name in names if name in answer.headers}
        return answer.status, headers, answer.text

    def blog_page(_, path):
        # The script comes before the title, as it may run before the title is parsed.
        html = f'<script src="{tracker}/track.js" data-uid="ann"></script><title>{unquote(path)}</title>'
        return 200, {"Content-Type": "text/html; charset=utf-8"}, html

    with http_server(slow_network) as tracker, http_server(blog_page) as blog, chromium() as browser:
        yield Visit(reference, browser.new_page(), blog)


def read_four_pages(visit):
    """Returns how many seconds it took. Each page is left before its beacon is answered."""
    started = time.monotonic()
    for number, path in enumerate(("/a", "/b", "/c", "/d"), 1):
        visit.open(path, number)
        visit.page.wait_for_timeout(600)
    seconds = time.monotonic() - started
    visit.end()
    return seconds


def test_a_slow_reply_is_no_reason_to_send_again(reference, visit):
    seconds = read_four_pages(visit)
    pages = ["/a", "/b", "/c", "/d"]
    assert [(event, curl) for event, curl, *_ in visit.events()] == [
        (event, page) for event in ("leave", "view") for page in pages
    ]
    assert [title for *_, title in visit.events()] == pages * 2
    [(time_on_pages,)] = reference.rows("SELECT sum(tos) FROM file_pv_track")
    assert 4 <= time_on_pages <= seconds + 2


@one_receiver
def test_the_first_script_s_duplicates_count_once(reference, visit):
    visit.page.route("**/track.js", lambda route: route.fulfill(path=FIRST_SCRIPT))
    seconds = read_four_pages(visit)
    assert reference.rows("SELECT count(*) FROM file_pv_track WHERE event = 'view'") > [(4,)]
    reference.run("rec_events")
    assert reference.rows("SELECT count(*) FROM rec_events") == [(4,)]
    [(views, time_on_pages)] = reference.rows(
        "SELECT sum(if(event = 'view', 1, 0)), sum(tos) FROM page_events"
    )
    assert views == 4
    assert 4 <= time_on_pages <= seconds + 2


@one_receiver
def test_a_single_page_application(visit):
    visit.open("/?utm_source=mail", 1)
    moves = [
        # Neither tidying the URL nor jumping within the page is a view.
        (1, "history.replaceState(null, '', '/'); location.hash = 'comments'"),
        (2, "history.replaceState(null, '', '/a'); document.title = 'A'"),
        (3, "location.hash = '/b'; setTimeout(() => { document.title = '蜂' }, 300)"),
        (4, "document.title = 'C'; history.pushState(null, '', '#!c')"),
        # A router's redirect.
        (
            5,
            "history.pushState(null, '', '/old'); history.replaceState(null, '', '/new'); document.title = 'New'",
        ),
        (6, "history.back(); onpopstate = () => { document.title = 'C' }"),
    ]
    for view, script in moves:
        visit.page.evaluate(f"() => {{ {script} }}")
        visit.wait_for("view", view)
    visit.end()
    pages = [
        ("/?utm_source=mail", "", "/?utm_source=mail"),
        ("/a", "/?utm_source=mail", "A"),
        ("/a#/b", "/a", "蜂"),
        ("/a#!c", "/a#/b", "C"),
        ("/new", "/a#!c", "New"),
        ("/a#!c", "/new", "C"),
    ]
    assert visit.events() == sorted((event, *page) for event in ("view", "leave") for page in pages)


@one_receiver
def test_long_values_are_cut_between_characters(reference, visit):
    for view, start in enumerate(("/", "/a", "/aaaaa", "/aaaaaaaaaa"), 1):
        visit.open(start + quote("蜂🐝" * 200), view)
    visit.end()
    rows = reference.rows("SELECT curl, title FROM file_pv_track WHERE event = 'view'")
    assert len(rows) == 4
    for curl, title in rows:
        assert 1000 < len(curl) < 2000
        assert unquote(curl, errors="strict")[-1] in "蜂🐝"
        assert title[-1] in "蜂🐝"


@one_receiver
def test_what_is_sent_while_offline_arrives_later(visit):
    visit.open("/a", 1)
    visit.page.wait_for_timeout(1000 * DELAY_SECONDS + 500)
    visit.page.context.set_offline(True)
    visit.page.evaluate("honeyhouse.track('like')")
    visit.page.goto("about:blank")
    visit.page.context.set_offline(False)
    visit.open("/b", 2)
    visit.end()
    assert [(event, curl) for event, curl, *_ in visit.events()] == [
        ("leave", "/a"),
        ("leave", "/b"),
        ("like", "/a"),
        ("view", "/a"),
        ("view", "/b"),
    ]
