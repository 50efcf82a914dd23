"""Lookups, which are delivered whole each time."""

import os

import pytest

from honeyhouse import LoadError
from honeyhouse.project.kinds.source import source_from
from tests.descriptors.test_rows import one, typed
from tests.ingest.test_inbox import scan

OLD = ["sku,price", "wax,1", "comb,2", "jar,3"]
NEW = ["sku,price", "wax,1", "comb,5", "jar,3"]


def prices(shop, top=None, **keys):
    return shop.source("events", one("csv", "sku", typed("int", "price"), top=top, **keys))


def total(shop):
    return shop.rows("SELECT count(*), sum(price) FROM events")[0]


def test_an_edited_file_warns_and_a_snapshot_mends_that(shop, caplog):
    path = prices(shop)
    code = source_from("t", path.read_text(), "t", "UTC").code
    shop.load("events", OLD, "prices.csv")
    shop.load("events", [*OLD, "lid,0"], "prices.csv")
    assert caplog.messages == []
    shop.load("events", NEW, "prices.csv")
    assert '"mode": "snapshot"' in caplog.text
    assert total(shop) == (7, 15)
    path = prices(shop, {"mode": "snapshot"})
    assert source_from("t", path.read_text(), "t", "UTC").code == code
    shop.load("events", NEW, "prices.csv")
    assert total(shop) == (3, 9)


def test_other_rows_under_the_same_name_are_no_repeat(shop, caplog):
    prices(shop)
    shop.load("events", OLD, "today.csv")
    shop.load("events", ["sku,price", "wax,1", "lid,7", "hive,9"], "today.csv")
    assert caplog.messages == []


def test_each_delivery_replaces_the_last_and_a_refused_one_does_not(shop):
    prices(shop, mode="snapshot")
    for content, wanted in ((OLD, (3, 6)), (NEW, (3, 9)), (OLD, (3, 6)), (OLD[:2], (1, 1))):
        shop.load("events", content)
        assert total(shop) == wanted
    done = shop.cli("load", "events", shop.write("a.csv", NEW), shop.write("b.csv", ["x"]), code=1)
    assert "a.csv: it is not loaded" in done.stderr
    assert "0 rows" in done.stderr
    assert total(shop) == (1, 1)
    assert len(list((shop.root / "var").glob("**/raw/events/*"))) == 1


def test_each_day_and_each_origin_keeps_its_own(shop):
    prices(shop, {"mode": "snapshot", "partition": "day", "file_date": "yyyyMMdd"})
    for content, name, origin in (
        (OLD, "20240301", "a"),
        (OLD, "20240302", "a"),
        (OLD, "20240302", "b"),
        (NEW, "20240302", "a"),
    ):
        shop.load("events", content, name, origin=origin)
    with pytest.raises(LoadError, match="--date"):
        shop.load("events", ["sku,price", "lid,1"], "undated", origin="a")
    assert shop.rows("SELECT ds, sum(price) FROM events GROUP BY ds ORDER BY ds") == [
        ("2024-03-01", 6),
        ("2024-03-02", 15),
    ]


def test_the_latest_file_of_an_inbox_holds(shop):
    prices(shop, {"mode": "snapshot", "inbox": "inbox/*"})
    older = shop.write("inbox/z.csv", OLD)
    os.utime(older, (1, 1))
    shop.write("inbox/a.csv", NEW)
    assert scan(shop) == {"z.csv": 3, "a.csv": 3}
    older.chmod(0o600)
    assert (scan(shop), total(shop)) == ({}, (3, 9))
    shop.write("inbox/z.csv", OLD[:3])
    assert (scan(shop), total(shop)) == ({"z.csv": 2}, (2, 3))
