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
    assert 'title="views: view"' in page


def test_a_view_that_only_its_script_can_read_harms_nothing(site):
    site.shop.task(
        "script",
        "CREATE TABLE tmp AS SELECT n FROM events; CREATE VIEW helper AS SELECT * FROM tmp;"
        "CREATE TABLE kept AS SELECT * FROM helper; DROP TABLE tmp;"
        "CREATE VIEW pairs AS SELECT a.n, b.n FROM events a JOIN events b ON a.ts = b.ts",
        columns={"n": "Items."},
    )
    assert site.shop.run() == ["kept"]
    names = site.client("analyst").http.get("/api/names").json()["tables"]
    assert ("helper" in names, names["buyers"]) == (False, {"buyer": "string"})
    assert "Only its own script can read it" in site.http.get("/tables/helper").text
    assert site.http.get("/tables/pairs").status_code == 200


def test_a_file_of_ddl_may_have_a_view_of_a_table_that_another_script_fills(site):
    shop = site.shop
    shop.task(
        "ddl", "CREATE TABLE t (n INT) PARTITIONED BY (ds STRING); CREATE VIEW v AS SELECT n + 1 AS m FROM t"
    )
    shop.task("a_reader", "SELECT sum(m) AS total FROM v")
    today = "FROM events WHERE ds = '{{ ds }}'"
    shop.task("z_filler", "INSERT OVERWRITE TABLE t PARTITION (ds = '{{ ds }}') SELECT n " + today)
    shop.run()
    assert shop.rows("SELECT total FROM a_reader") == [(3,)]
    assert ("a_reader", "t", "all") in edges(shop, "v")
    assert site.http.get("/graph").status_code == 200


def test_a_view_takes_the_place_of_a_table_that_is_still_stored(site):
    shop = site.shop
    with site.working():
        client = site.client("analyst")
        assert client.rows("SELECT total FROM reader") == [[4]]
        shop.task("reader", "CREATE VIEW reader AS SELECT sum(twice) + 1 AS total, 7 AS more FROM large")
        shop.run()
        assert client.rows("SELECT total FROM reader") == [[5]]
    assert shop.warehouse.query("SELECT * FROM reader").to_pylist() == [{"total": 5, "more": 7}]
    answer = shop.cli("query", "SELECT total FROM reader", "--format", "csv")
    assert (answer.stdout.split(), answer.stderr) == (["total", "5"], "")
    assert [row[0] for row in shop.rows("DESCRIBE reader")] == ["total", "more"]
    assert "reader has no partitions" in shop.cli("query", "SHOW PARTITIONS reader", code=1).stderr
    assert [each["rows"] for each in shop.json("status") if each["table"] == "reader"] == [0]


@pytest.mark.parametrize(
    "script",
    [
        "create or replace view\n  `READER` (total) AS\nSELECT 5",
        "CREATE VIEW IF NOT EXISTS default.reader AS(SELECT 5 AS total)",
        "SET hivevar:name=reader; CREATE VIEW ${name} AS SELECT 5 AS total",
    ],
)
def test_such_a_view_may_be_in_another_file_and_spelt_otherwise(site, script):
    (site.shop.root / "sql/tasks/reader.sql").unlink()
    site.shop.task("more_views", script)
    assert site.shop.warehouse.query("SELECT total FROM reader").to_pylist() == [{"total": 5}]


def test_a_plain_query_of_a_table_runs_none_of_the_project_s_python(site):
    imported = site.shop.write("macros/noisy.py", "open(__file__ + '.ran', 'w').close()")
    assert site.shop.warehouse.query("SELECT total FROM reader").to_pylist() == [{"total": 4}]
    assert list(imported.parent.glob("*.ran")) == []
    site.shop.warehouse.query("SELECT * FROM large")
    assert len(list(imported.parent.glob("*.ran"))) == 1
