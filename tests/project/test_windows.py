"""Which partitions a task's SQL depends on, for the period of 10 March 2024."""

from datetime import datetime

import pytest

from honeyhouse.hiveql.windows import Window
from honeyhouse.periods import Period, calendar
from honeyhouse.workspace import Workspace

SO_FAR = range(1, 11)
DAYS = {
    "SELECT n FROM events WHERE ds = '{{ ds }}'": [10],
    "SELECT n FROM events WHERE ds BETWEEN date_sub('{{ ds }}', 6) AND '{{ ds }}'": range(4, 11),
    "SELECT n FROM events WHERE '{{ ds_add(-2) }}' < ds AND ds <= date_add('{{ ds }}', 1)": [9, 10, 11],
    "SELECT n FROM events WHERE ds IN ('{{ ds }}', '{{ ds_add(-7) }}')": [3, 10],
    "SELECT n FROM events WHERE (ds = '{{ ds }}' AND n > 0) OR (ds = '2024-03-01' AND n < 0)": [1, 10],
    "SELECT n FROM events WHERE ds = '{{ ds }}' OR n > 0": SO_FAR,
    "SELECT n FROM events WHERE replace(ds, '-', '') = {{ ds_nodash }}": [10],
    "SELECT n FROM events WHERE datediff('{{ ds }}', ds) BETWEEN 0 AND 1": [9, 10],
    "SELECT n FROM events WHERE ds LIKE '{{ ds[:7] }}%'": range(1, 16),
    "SELECT n FROM events WHERE ds >= trunc('{{ ds }}', 'MM') AND ds < '{{ ds }}'": range(1, 10),
    "SELECT n FROM events WHERE md5(ds) = md5('{{ ds }}')": SO_FAR,
    "SELECT n, '{{ ds }}' AS day FROM events": SO_FAR,
    "WITH e AS (SELECT n, ds AS day FROM events) SELECT n FROM e WHERE day = '{{ ds }}'": [10],
    "SELECT c FROM (SELECT ds, count(*) AS c FROM events GROUP BY ds) t WHERE ds = '{{ ds }}'": [10],
    "SELECT n FROM (SELECT n, ds FROM events UNION ALL SELECT 1, '') t WHERE ds = '{{ ds }}'": [10],
    "SELECT c FROM (SELECT ds, sum(n) OVER (ORDER BY ds) AS c FROM events) t WHERE ds = '{{ ds }}'": SO_FAR,
    "SELECT c FROM (SELECT ds, sum(n) OVER (PARTITION BY ds) AS c FROM events) t WHERE ds = '{{ ds }}'": [10],
    "SELECT n FROM (SELECT n, ds FROM events ORDER BY n LIMIT 5) t WHERE ds = '{{ ds }}'": SO_FAR,
    "SELECT a.n FROM events a LEFT JOIN events b ON a.ds = b.ds WHERE a.ds = '{{ ds }}'": [10],
    "SELECT a.n FROM events a LEFT JOIN events b ON b.ds = '{{ ds_add(-1) }}' WHERE a.ds = '{{ ds }}'": [
        9,
        10,
    ],
    "SELECT a.n FROM events a LEFT JOIN events b ON a.ds = '{{ ds }}' AND b.ds = '{{ ds }}'": SO_FAR,
    "SELECT a.n FROM events a LEFT JOIN events b ON a.n = b.n WHERE a.ds = '{{ ds }}' AND b.ds IS NULL": SO_FAR,
    "SELECT n FROM events WHERE ds = '{{ ds }}' AND n IN (SELECT n FROM events WHERE ds = '2024-03-02')": [
        2,
        10,
    ],
}


def periods_read(shop):
    project = Workspace(shop.root).project()
    assert project.errors == []
    task = project.nodes["t"]
    own, found = Period.holding(datetime(2024, 3, 10, 7), task.grain), set()
    for read in task.reads:
        periods = list(calendar(read.table.grain, datetime(2024, 3, 1), datetime(2024, 3, 16), project.zone))
        found.update(periods[at].start for at in Window(read, periods).select(own))
    return sorted(found)


@pytest.mark.parametrize("sql", DAYS)
def test_days(shop, sql):
    shop.source()
    shop.task("t", sql)
    assert [start.day for start in periods_read(shop)] == list(DAYS[sql])


@pytest.mark.parametrize(
    ("zone", "condition", "hours"),
    [
        ("UTC", "ds = '{{ ds }}'", range(24)),
        ("America/New_York", "ds = '{{ ds }}'", [0, 1, *range(3, 24)]),
        ("UTC", "ds = '{{ ds }}' AND hr = '{{ hr }}'", [7]),
        ("UTC", "ds = '{{ ds }}' AND hr BETWEEN 5 AND {{ hr }}", [5, 6, 7]),
        ("UTC", "concat(ds, hr) = '{{ ds }}{{ hr }}'", [7]),
    ],
)
def test_hours(shop, zone, condition, hours):
    shop.configure(timezone=zone)
    shop.source(partition="hour")
    shop.task("t", f"SELECT n FROM events WHERE {condition}")
    assert periods_read(shop) == [datetime(2024, 3, 10, hour) for hour in hours]


def test_depends_on_adds_the_same_period(shop):
    shop.source()
    shop.task("t", "SELECT 1 AS one", every="week", depends_on=["events"])
    assert [start.day for start in periods_read(shop)] == list(range(4, 11))
