"""A view has a page, a place in the graph and a lineage, as a table has."""

import html
import re
from contextlib import closing

import pytest

from tests.support.projects import event
from tests.support.serving import Site, text_of

VIEWS = """\
CREATE VIEW large AS SELECT who, n, n * 2 AS twice, ds FROM origin WHERE n > 1;
CREATE VIEW buyers (buyer) AS SELECT DISTINCT who FROM large;
"""


@pytest.fixture
def shop(shop):
    """`events` leads to `origin`, that to two views, and one of those to `reader`."""
    shop.source()
    shop.task("origin", "SELECT who, n FROM events WHERE ds = '{{ ds }}'", columns={"who": "The buyer."})
    shop.task("views", VIEWS, description="Orders of several items.", columns={"twice": "Both hands."})
    shop.task("reader", "SELECT sum(twice) AS total FROM large WHERE ds = '{{ ds }}'")
    shop.task("apart", "SELECT 1 AS one")
    shop.write("metrics/large.yaml", "table: large\ntime: ds\nmeasures: {items: sum(n)}")
    shop.write(
        "reports/large.yaml",
        "title: Large\npanels: [{title: All, type: number, metrics: large, values: items}]",
    )
    return shop


@pytest.fixture
def site(shop):
    shop.load("events", [event("2024-03-01", n=2)], complete_through="2024-03-01")
    shop.run()
    with closing(Site(shop)) as opened:
        yield opened


def edges(shop, name):
    return [(each["table"], each["reads"], each["window"]) for each in shop.json("lineage", name)]


def test_lineage_passes_through_a_view(shop):
    around_the_view = [
        ("events", None, None),
        ("events_rejects", None, None),
        ("origin", "events", "1 day"),
        ("buyers", "large", None),
        ("buyers", "origin", None),
        ("large", "origin", None),
        ("reader", "large", None),
        ("reader", "origin", "1 day"),
    ]
    for name in ("LARGE", "views", "origin", "reader"):
        assert edges(shop, name) == around_the_view
    assert edges(shop, "apart") == [("apart", None, None)]
    assert [(each["column"], each["source"]) for each in shop.json("lineage", "buyers.buyer")] == [
        ("buyers.buyer", "origin.who"),
        ("origin.who", "events.who"),
        ("events.who", "field who of version v1"),
    ]


def test_a_view_s_columns_have_meanings(shop):
    assert shop.rows("DESCRIBE large") == [
        ("who", "string", "The buyer."),
        ("n", "int", ""),
        ("twice", "int", "Both hands."),
        ("ds", "string", ""),
    ]
    shop.task("views", VIEWS, columns={"twcie": "Both hands."})
    assert 'column "twcie" is not in buyers or large' in shop.cli("check", code=1).stderr


def test_ddl_says_where_a_view_is(shop):
    assert "large is a view" in shop.cli("ddl", "large", code=2).stderr


def test_the_definition_of_metrics_on_a_view_is_on_the_view_s_page(site):
    for address in ("/explore/large", "/reports/large"):
        links = re.findall(r'href="(/tables/[^"#]+)#definition"', site.http.get(address).text)
        assert set(links) == {"/tables/large"}
    page = site.http.get("/tables/large").text
    shown = text_of(page)
    assert "Lineage origin large a view buyers reader" in shown
    assert "twice int Both hands." in shown
    assert "items measure sum(n)" in shown
    assert "CREATE VIEW large" in html.unescape(re.sub("<[^>]+>", "", page))
    assert "large Orders of several items. sql/tasks – – – View" in text_of(site.http.get("/tables").text)


def test_the_graph_has_a_view_between_its_tables_and_its_readers(site):
    page = site.http.get("/graph").text
    assert set(re.findall(r'data-from="(\w+)" data-to="(\w+)"', page)) == {
        ("events", "origin"),
        ("origin", "views"),
        ("origin", "reader"),
        ("views", "reader"),
    }
    assert re.search(r'data-name="views"[^>]* href="/tables/buyers"', page)
