"""A report of published tables over two years, beside its own SQL sent straight to SQLite.

Building the 730 days takes some minutes.
"""

import random
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import timedelta

import httpx
import sqlalchemy as sa

from benchmarks.logs import FIRST_DAY
from benchmarks.measure import Measure, alternate
from tests.support.projects import Shop, hit
from tests.support.serving import Site, server

DAYS = 730
REPORT = """\
title: Traffic
panels:
  - {title: Page views, type: number, table: traffic_daily, values: sum(pageviews)}
  - {title: Visitors a day, type: number, table: traffic_daily, values: avg(visitors)}
  - {title: Error rate, type: number, table: traffic_daily, values: sum(errors) / sum(requests)}
  - {title: Data sent, type: number, table: traffic_daily, values: sum(bytes)}
  - {title: Trend, type: line, table: traffic_daily, by: ds, values: [pageviews, visitors]}
  - {title: Hours, type: heatmap, table: traffic_hourly, by: [hour, ds], values: pageviews}
  - title: Pages
    type: table
    table: top_pages
    by: path
    values: {Views: sum(pageviews), Visitors: max(visitors)}
    sort: Views desc
  - {title: Referrers, type: bar, table: referrers, by: host, values: sum(pageviews), limit: 10}
  - {title: Bots, type: area, table: bots_daily, by: [ds, kind], values: requests}
  - {title: Errors, type: bar, table: status_codes, where: status >= 400, by: [ds, status], values: requests}
  - title: Failing paths
    type: table
    table: error_pages
    by: [path, status]
    values: {Requests: sum(requests), Days: count(*), People: max(people)}
    sort: Requests desc
"""
PAGE = f"/reports/traffic?from={FIRST_DAY}&to={FIRST_DAY + timedelta(DAYS - 1)}"


def lines():
    """Enough paths that each day's list of top pages is full."""
    chance = random.Random(1)
    for day in (FIRST_DAY + timedelta(n) for n in range(DAYS)):
        for n in range(400):
            yield hit(
                f"{day:%d/%b/%Y}",
                f"{n * 24 // 400:02}:00:00",
                ip=f"198.18.0.{chance.randrange(200)}",
                path=f"/posts/{chance.randrange(300)}",
                status=chance.choices((200, 404, 500), (96, 3, 1))[0],
                referrer=chance.choice(
                    ("-", "https://own.example/", f"https://s{chance.randrange(12)}.example/")
                ),
            )


def statements(shop):
    """What the page asks of the published tables."""
    sent = []

    def note(connection, cursor, sql, values, *_):
        if sql.lstrip().startswith(("SELECT", "WITH")) and "FROM hh_" not in sql:
            sent.append((sql, values))

    with closing(Site(shop)) as site:
        site.http.get(PAGE)
        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        page = site.http.get(PAGE).text
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert 'class="blank' not in page, "a panel is empty or broken"
    return sent


def timed(work):
    started = time.perf_counter()
    work()
    return Measure(time.perf_counter() - started)


def compare(shop):
    asked = statements(shop)
    with (
        server(shop, "--no-worker") as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=60) as http,
        closing(sqlite3.connect(shop.root / "var/honeyhouse.db")) as database,
    ):
        [(views,)] = database.execute("SELECT sum(pageviews) FROM traffic_daily")
        assert f">{views:,}<" in http.get(PAGE).text, "the answers differ"
        ours, bare = alternate(
            lambda: timed(lambda: http.get(PAGE).raise_for_status()),
            lambda: timed(lambda: [database.execute(*each).fetchall() for each in asked]),
            rounds=21,
        )
    goal = min(2 * bare.seconds + 0.05, 0.5)
    print(f"The traffic dashboard over {DAYS} days\n  Honeyhouse: {ours.seconds * 1000:.0f} ms")
    print(f"  its {len(asked)} statements, bare: {bare.seconds * 1000:.0f} ms")
    print(f"  goal at most {goal * 1000:.0f} ms: {'met' if ours.seconds <= goal else 'MISSED'}", flush=True)


def build(root):
    shop = Shop(root, empty=False)
    shop.write("reports/traffic.yaml", REPORT)
    (shop.root / "sql/traffic/pageviews.sql").unlink()
    shop.load("access_log", list(lines()))
    shop.run("traffic")
    return shop


def main():
    with tempfile.TemporaryDirectory() as folder:
        compare(build(folder))
