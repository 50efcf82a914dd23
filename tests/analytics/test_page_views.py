"""One view counts once, in the reference project's tables and in its audience template."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.recommending import beacon_line
from tests.support.serving import Site

pytestmark = pytest.mark.slow

SEARCH = "https://www.bing.com/search?q=wax"


def load(shop, *beacons):
    """Each is a time in March 2024, and the parameters."""
    lines = [
        beacon_line(datetime.fromisoformat(f"2024-03-{when}").replace(tzinfo=UTC).timestamp(), **parameters)
        for when, parameters in beacons
    ]
    shop.load("file_pv_track", b"".join(lines))


def test_a_beacon_that_comes_again_on_a_later_visit(reference):
    view = {"curl": "/a", "ref": SEARCH, "uid": "ann", "eid": "v", "title": "蜂蜡 & wax"}
    leave = {"curl": "/a", "uid": "ann", "eid": "l", "ev": "leave", "tos": 7}
    load(
        reference,
        ("01 09:00", view),
        ("01 09:01", view),
        ("01 09:01", leave),
        ("04 10:00", view),
        ("04 10:00", leave),
    )
    reference.run("search_clicks", "rec_events")
    assert reference.rows("SELECT ds, event, title, tos FROM page_events ORDER BY ts") == [
        ("2024-03-01", "view", "蜂蜡 & wax", None),
        ("2024-03-01", "leave", None, 7),
    ]
    assert reference.rows("SELECT ds, clicks FROM search_clicks") == [("2024-03-01", 1)]
    assert reference.rows("SELECT ds, event_id FROM rec_events") == [("2024-03-01", "v")]


def test_the_audience(reference):
    pages = {
        "both spellings": ["/蜂蜜/1", "/%E8%9C%82%E8%9C%9C/1", "/%e8%9c%82%e8%9c%9c/2"],
        "anchors": ["/a", "/a#top", "/a#comments", "/a?utm_source=mail"],
        "routes": ["/#/a", "/#/b", "/#!c"],
        "spaced ": ["/100%"],
    }
    views = [("02 09:00", {"uid": name, "curl": url}) for name, urls in pages.items() for url in urls]
    resent = {"uid": "earlier", "curl": "/a", "eid": "v"}
    load(reference, ("01 09:00", resent), *views, ("02 09:00", resent))
    with closing(Site(reference)) as site, site.working():
        client = site.client("mailer", "templates")

        def audience(**params):
            params = {"from": "2024-03-02", "to": "2024-03-02", "min_pages": 1} | params
            return {name: count for name, count, _ in client.rows(template="audience", params=params)}

        assert audience() == {"both spellings": 2, "anchors": 1, "routes": 3, "spaced": 1}
        assert audience(url_holds="蜂蜜") == audience(url_holds="%E8%9C%82") == {"both spellings": 2}
        assert audience(url_holds="100%") == {"spaced": 1}
        assert audience(url_holds="utm_source=mail") == {"anchors": 1}
        assert audience(**{"except": [" anchors", "routes\u3000", "both spellings\t", "spaced"]}) == {}
        assert len(audience(**{"except": [f"reader{number}" for number in range(10_000)]})) == 4
