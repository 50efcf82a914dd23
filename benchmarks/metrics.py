"""Explore over 30 days of a year of 20 million rows, beside the same statements written by hand for DuckDB.

Loading the year takes some minutes. For a smaller one: python -m benchmarks.metrics ROWS
"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import duckdb
import httpx

from benchmarks.dashboard import timed
from benchmarks.logs import FIRST_DAY
from benchmarks.measure import alternate, report
from tests.support.projects import Shop
from tests.support.serving import server

ROWS = 20_000_000
DAYS = 365
SHOWN_DAYS = 30
ROUNDS = 5
MOST_MEGABYTES = 1000
# Each dimension, with how many values it has. The first ones are the commonest.
DIMENSIONS = {"path": 50_000, "referrer": 2000, "country": 200, "browser": 30, "system": 10, "device": 4}
FIELDS = [{"name": "ts", "type": "time"}, {"name": "ip"}, *({"name": name} for name in DIMENSIONS)]
METRICS = f"""\
table: views
time: ts
dimensions: [{", ".join(DIMENSIONS)}]
measures:
  visitors: count(DISTINCT ip)
  views: count(*)
"""


def build(root, rows):
    shop = Shop(root)
    shop.source("views", {"sources": {"v1": {"type": "json", "ref": FIELDS}}})
    shop.write("metrics/views.yaml", METRICS)
    values = ", ".join(
        f"'{name}-' || floor({count} * pow(hash(n, '{name}') % 1000000 / 1e6, 4))::INT AS {name}"
        for name, count in DIMENSIONS.items()
    )
    log = root / "year.parquet"
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(
        f"COPY (SELECT TIMESTAMP '{FIRST_DAY}' + to_seconds(n * {DAYS * 86400} // {rows}) AS ts,"
        f" 'visitor-' || hash(n // 3) % {rows // 10} AS ip, {values} FROM range({rows}) t(n)) TO '{log}'"
    )
    shop.warehouse.load("views", log, complete_through=FIRST_DAY + timedelta(DAYS))
    log.unlink()
    return shop


def by_hand(database, shop, first):
    """What the page asks: the totals, those of the days before, the chart, and the top lists."""

    def rows_from(start):
        days = (start + timedelta(n) for n in range(SHOWN_DAYS))
        return f"read_parquet({[f'{shop.root}/var/tables/views/ds={day}/data.parquet' for day in days]})"

    now = rows_from(first)
    statements = [
        f"SELECT count(DISTINCT ip), count(*) FROM {now}",
        f"SELECT count(DISTINCT ip), count(*) FROM {rows_from(first - timedelta(SHOWN_DAYS))}",
        f"SELECT ts::DATE, count(DISTINCT ip) FROM {now} GROUP BY 1 ORDER BY 1",
        *(
            f"SELECT {name}, count(DISTINCT ip) FROM {now} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 8"
            for name in DIMENSIONS
        ),
    ]
    return [database.execute(statement).fetchall() for statement in statements]


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def compare(shop, rows):
    with (
        server(shop, "--no-worker") as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=600) as http,
        duckdb.connect() as database,
    ):

        def view(first, days=SHOWN_DAYS):
            asked = {"from": first, "to": first + timedelta(days - 1)}
            page = http.get("/explore/views", params=asked).raise_for_status().text
            assert "cannot be shown" not in page, page.partition("cannot be shown")[2][:300]
            return page

        # Both sides are started, and their answers compared, on days that no round shows.
        first = FIRST_DAY + timedelta(SHOWN_DAYS)
        page = view(first)
        [(visitors, _)], _, _, *lists = by_hand(database, shop, first)
        assert all(
            f">{figure:,}<" in page for figure in (visitors, *(row[1] for each in lists for row in each))
        )

        # No two ranges, or their days before, are the same. So the server has no answer yet.
        starts = [first + timedelta(41 * n) for n in range(1, ROUNDS + 1)]
        our_starts = iter(starts)
        peer_starts = iter(starts)
        ours, peer, again = alternate(
            lambda: timed(lambda: view(next(our_starts))),
            lambda: timed(lambda: by_hand(database, shop, next(peer_starts))),
            lambda: timed(lambda: view(first)),
            rounds=ROUNDS,
        )
        work = f"{SHOWN_DAYS} days of a year of {rows:,} rows"
        report(f"The first view of {work}", ours, "DuckDB, by hand", peer, 1)
        report(f"A repeated view of {work}", again, "DuckDB, by hand", peer, 0.1)
        year = timed(lambda: view(FIRST_DAY, DAYS))
        megabytes = peak_megabytes(served.process.pid)
    print(f"The first view of the whole year: {year.seconds:.1f} s")
    is_met = "met" if megabytes <= MOST_MEGABYTES else "MISSED"
    print(
        f"The server's peak memory: {megabytes:.0f} MB, goal at most {MOST_MEGABYTES} MB: {is_met}",
        flush=True,
    )


def main(rows=ROWS):
    with tempfile.TemporaryDirectory() as folder:
        compare(build(Path(folder), rows), rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
