"""The reference project's metrics, on a log small enough to work out by eye."""

import re
from collections import Counter
from contextlib import closing

from mmdb_writer import MMDBWriter
from netaddr import IPSet

from honeyhouse.reports.catalogue import define
from tests.support import shared
from tests.support.projects import hit
from tests.support.serving import Site, text_of

OWN = "https://www.shop.example/"


def test_the_metrics(reference):
    a, b, c = "192.0.2.1", "192.0.2.2", "192.0.2.3"
    reference.load(
        "access_log",
        [
            hit(ip=a, time="09:00:00", path="/a", referrer="https://www.Search.example/?q=x"),
            hit(ip=a, time="09:00:01", path="/site.css", referrer=OWN),
            hit(ip=a, time="09:30:00", path="/b", referrer=OWN),
            hit(ip=a, time="10:00:01", path="/b"),
            hit(ip=b, time="10:00:00", path="/a"),
            hit(ip=b, time="10:01:00", path="/gone", status=404),
            hit(ip=c, path="/a", agent="Googlebot/2.1"),
            hit("02/Mar/2024", ip=a),
            hit("02/Mar/2024", ip=c),
        ],
    )
    reference.run()
    first_day = {
        "requests, visitors, bytes, pageviews, errors FROM traffic_daily": [(7, 3, 700, 4, 1)],
        "hour, requests FROM traffic_hourly": [(9, 4), (10, 3)],
        "rank, path, pageviews, visitors FROM top_pages": [(1, "/a", 2, 2), (2, "/b", 2, 1)],
        "host, pageviews FROM referrers": [("search.example", 1)],
        "status, requests, share FROM status_codes": [(200, 6, 6 / 7), (404, 1, 1 / 7)],
        "path, status, people FROM error_pages": [("/gone", 404, 1)],
        "kind, requests FROM bots_daily": [("bots", 1), ("people", 6)],
        "sessions, bounce_rate, seconds_per_session FROM sessions_daily": [(3, 2 / 3, 600)],
        "path, sessions, bounce_rate FROM entry_pages": [("/a", 2, 0.5), ("/b", 1, 1)],
    }
    second_day = {
        "visitors, people FROM visitors_7d": [(3, 3)],
        "new_visitors, returning_visitors FROM new_visitors": [(1, 1)],
        "cohort, days_later, cohort_size, retention FROM retention_cohorts": [
            ("2024-03-01", 1, 2, 0.5),
            ("2024-03-02", 0, 1, 1),
        ],
    }
    for day, tables in {"2024-03-01": first_day, "2024-03-02": second_day}.items():
        for select, rows in tables.items():
            assert reference.sql(f"SELECT {select} WHERE ds = '{day}' ORDER BY 1") == rows, select


def test_the_report_and_the_metrics_are_exact_on_a_real_log(reference):
    """The counts here are made from the log's lines, by the definitions of docs/traffic.md."""
    log = shared("data/access.log")
    views = []
    for line in log.read_text().splitlines():
        found = re.fullmatch(r'(\S+) \S+ \S+ \[.*?\] "(\S+) ([^ ?]*)\S* \S+" (\d+) \S+ ".*" "(.*)"', line)
        if not found:
            continue
        ip, method, path, status, agent = found.groups()
        is_bot = re.search(
            "bot|crawl|spider|slurp|feed|fetch|monitor|headless|curl|wget|python|java/|go-http|libwww",
            agent.lower(),
        )
        is_asset = re.search(
            r"\.(css|js|map|json|xml|txt|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|eot|otf|mp3|mp4|webm)$",
            path.lower(),
        )
        if method == "GET" and (status[0] == "2" or status == "304") and not (is_bot or is_asset):
            views.append((path, ip))
    reference.warehouse.load("access_log", log)
    reference.run("pageviews")
    with closing(Site(reference)) as site:
        visitors = Counter(path for path, _ in set(views))
        assert {
            row[0]: (int(row[1]), int(row[2])) for row in site.csv("/reports/traffic/top-pages.csv")[1:]
        } == {path: (count, visitors[path]) for path, count in Counter(path for path, _ in views).items()}
        assert site.csv("/reports/traffic/visitors.csv")[1] == [str(len({ip for _, ip in views}))]
        [(sessions,)] = reference.rows("SELECT count(*) FROM sessions")
        assert site.http.get("/api/metrics/traffic?measure=sessions").json() == [{"sessions": sessions}]
        page = text_of(site.http.get("/").text)
        assert "cannot be shown" not in page
        assert "download a free MMDB file" in page
        assert "download a free MMDB file" in site.http.get("/explore/traffic").text


def test_countries_and_cities_come_from_the_file_that_is_named(reference):
    writer = MMDBWriter(ip_version=4)
    writer.insert_network(
        IPSet(["192.0.2.0/24"]), {"country": {"iso_code": "DE"}, "city": {"names": {"en": "Köln"}}}
    )
    writer.insert_network(IPSet(["198.51.100.0/24"]), {"country_code": "JP"})
    writer.to_db_file(str(reference.root / "places.mmdb"))
    addresses = "array('192.0.2.7', '198.51.100.1', '203.0.113.1', '2001:db8::1', 'unknown', NULL)"
    sql = f"SELECT country(ip), city(ip) FROM (SELECT posexplode({addresses}) AS (n, ip)) t ORDER BY n"
    assert reference.rows(sql) == [(None, None)] * 6
    code = (reference.root / "macros/geo.py").read_text()
    reference.write("macros/geo.py", code.replace('DATABASE = ""', 'DATABASE = "places.mmdb"'))
    assert reference.rows(sql) == [("DE", "Köln"), ("JP", None), *[(None, None)] * 4]


def test_channels(reference):
    links = {
        ("google.co.uk", ""): "Search",
        ("search.yahoo.com", ""): "Search",
        ("google.com", "gclid=1"): "Paid",
        ("mail.google.com", ""): "Email",
        ("docs.google.com", ""): "Referral",
        ("t.co", ""): "Social",
        ("netflix.com", ""): "Referral",
        (None, "a=1&utm_medium=email"): "Email",
        (None, "a=1"): "Direct",
    }
    calls = (f"channel_of({repr(site) if site else 'NULL'}, '{query}')" for site, query in links)
    assert reference.rows(f"SELECT {', '.join(calls)}") == [tuple(links.values())]


def test_a_definition_has_what_it_calls_and_each_column_s_meaning(reference):
    with closing(Site(reference)) as site:
        project = site.service.project()

        def called(table):
            return {each.name: each.code for each in define(project, table, []).called}

        assert set(called("top_pages")) == {"is_pageview", "is_asset", "is_bot"}
        assert called("top_pages")["is_pageview"].startswith("-- A person got a page.")
        assert "def browser(" in called("pageviews")["browser"]
        assert "_model.sql" in called("itemcf_scores")
        assert "CREATE TEMPORARY MACRO is_bot" in text_of(site.http.get("/tables/access_log").text)
        for table in project.tables:
            assert [
                column.name for column, meaning in define(project, table, []).columns if not meaning
            ] == []
