"""A real access log to published metrics."""

import csv
import gzip

import pytest

from tests.support import shared
from tests.support.projects import hit

TRAFFIC = "SELECT ds, requests, visitors, bytes FROM traffic_daily ORDER BY ds"


def expected_traffic(zone):
    with shared("cases/traffic_daily.csv").open() as file:
        return [(ds, *map(int, numbers)) for name, ds, *numbers in csv.reader(file) if name == zone]


def test_traffic_is_right_in_both_zones_and_in_the_database(reference, any_database):
    reference.use_database(any_database)
    counts = reference.warehouse.load("access_log", shared("data/access.log"))
    assert counts == {"rows": 9999, "rejects": 1, "skipped": 0}
    assert reference.rows("SELECT file, line_no FROM access_log_rejects") == [("access.log", 8899)]
    for zone in ("UTC", "Asia/Shanghai", "UTC"):
        reference.configure(timezone=zone)
        reference.run("traffic_daily")
        assert reference.rows(TRAFFIC) == reference.sql(TRAFFIC) == expected_traffic(zone)


@pytest.fixture
def built(reference):
    reference.warehouse.load("access_log", shared("data/access.log"))
    reference.run()
    return reference


def test_a_file_delivered_again_builds_nothing(built):
    content = shared("data/access.log").read_bytes()
    for name, again in {
        "access.log": content,
        "access.log.1": content,
        "old.gz": gzip.compress(content),
    }.items():
        assert built.load("access_log", again, name) == {"rows": 0, "rejects": 0, "skipped": 0}
    assert built.run() == []


def test_a_late_line_rebuilds_only_what_read_its_day(built):
    built.load("access_log", [hit("19/May/2015")])
    rebuilt = {}
    for table, _, partition in (each.partition(" ds=2015-05-") for each in built.run()):
        rebuilt.setdefault(table, []).append(partition)
    assert rebuilt.pop("known_visitors") == ["01"]
    # 20 May of `visitor_days` comes out the same, so `new_visitors` keeps its own.
    looking_back = {"visitors_7d", "visitor_days", "retention_cohorts"}
    assert looking_back | {"traffic_daily", "sessions"} < rebuilt.keys()
    assert rebuilt == {table: ["19", "20"] if table in looking_back else ["19"] for table in rebuilt}
    assert built.sql("SELECT requests FROM traffic_daily WHERE ds = '2015-05-19'") == [(2897,)]
