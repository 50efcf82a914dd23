"""Tables by hour, week and month."""

from contextlib import closing

from tests.support.projects import event
from tests.support.serving import Site, chart_of, text_of

REPORT = """\
title: Periods
panels:
  - {title: Hours, type: number, table: hourly, values: sum(n)}
  - {title: Last hour, type: number, table: hourly, values: last(n)}
  - {title: Heat, type: heatmap, table: hourly, by: [hr, ds], values: n}
  - {title: Weeks, type: number, table: weekly, values: sum(n)}
  - {title: Months, type: number, table: monthly, values: sum(n)}
  - {title: Bars, type: bar, table: weekly, by: ds, values: n}
  - {title: Money, type: table, table: monthly, by: ds, values: [money], sort: money desc}
"""


def test_a_range_takes_whole_periods(shop):
    shop.source()
    shop.source("by_hour", partition="hour")
    shop.load("events", [event("2024-02-20", n=9), event("2024-02-28", n=1), event("2024-03-02", n=100)])
    shop.load(
        "by_hour",
        [
            event("2024-03-01 23:00:00", n=1),
            event("2024-03-02 00:10:00", n=2),
            event("2024-03-02 01:10:00", n=3),
        ],
    )
    shop.task(
        "hourly", "SELECT sum(n) AS n FROM by_hour WHERE ds = '{{ ds }}' AND hr = '{{ hr }}'", publish=True
    )
    sql = "SELECT sum(n) AS n, CAST(sum(n) / 4 AS DECIMAL(30,2)) AS money FROM events WHERE ds BETWEEN '{{ ds }}' AND '{{ ds_end }}'"
    for every in ("week", "month"):
        shop.task(f"{every}ly", sql, every=every, publish=True)
    shop.write("reports/periods.yaml", REPORT)
    shop.run()
    with closing(Site(shop)) as site:
        day = {"from": "2024-03-02", "to": "2024-03-02"}
        shown = text_of(site.http.get("/", params=day).text)
        for part in (
            "Hours 5 ▲ 400.0% from 1",
            "Last hour 3 ▲ 200.0% from 1",
            "Weeks 101 ▲ 1,022.2% from 9",
            "Months 100 ▲ 900.0% from 10",
        ):
            assert part in shown
        heat = chart_of(site.panel("/reports/periods/heat", **day))
        assert (heat["x"], heat["series"][0]["y"]) == (["00", "01"], [2, 3])
        assert chart_of(site.panel("/reports/periods/bars"))["x"] == ["19–25 Feb 2024", "26 Feb – 3 Mar 2024"]
        assert "2024-03-01 25.00 2024-02-01 2.50" in text_of(site.panel("/reports/periods/money"))
