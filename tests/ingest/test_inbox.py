"""Scanning a source's inbox."""

import gzip
from contextlib import closing
from pathlib import Path

import pytest

from honeyhouse.ingest import inbox
from honeyhouse.workspace import Workspace
from tests.support.projects import event


@pytest.fixture(autouse=True)
def _no_settling(monkeypatch):
    monkeypatch.setattr(inbox, "_SETTLE_SECONDS", 0)


def scan(shop):
    with closing(Workspace(shop.root)) as workspace:
        found = workspace.scan_inbox(workspace.project(), "events")
    return {Path(each.path).name: "refused" if each.error else each.rows for each in found}


def test_only_new_and_changed_files_are_read(shop, any_database):
    shop.use_database(any_database)
    shop.source(inbox="inbox/*")
    assert scan(shop) == {}
    for name in ("a.log", ".a.log.x1", "b.log.part", "folder/c.log", "caf\udce9.log"):
        shop.write(f"inbox/{name}", [event("2024-03-01", ascii(name))])
    assert scan(shop) == {"a.log": 1, "caf\udce9.log": 1}
    assert scan(shop) == {}
    log = shop.root / "inbox/a.log"
    log.write_text(log.read_text() + event("2024-03-02") + "\n")
    assert scan(shop) == {"a.log": 1}
    shop.write("inbox/a.log.1.gz", gzip.compress(log.read_bytes()))
    assert scan(shop) == {"a.log.1.gz": 0}


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("in/{origin}/*.log", "in/@/x.log"), ("./in/**/{origin}_[0-9]*.log", "in/a/b/@_2024-03.log")],
)
def test_servers_are_told_apart_by_their_paths(shop, pattern, path):
    shop.source(inbox=pattern)
    for origin in ("web1", "web2"):
        shop.write(path.replace("@", origin), [event("2024-03-01")])
    scan(shop)
    assert shop.sql("SELECT origin FROM hh_files ORDER BY id") == [("web1",), ("web2",)]
    assert shop.rows("SELECT count(*) FROM events") == [(2,)]


def test_a_folder_stands_for_its_files(shop):
    shop.source(inbox=str(shop.root / "logs") + "/")
    shop.write("logs/a.log", [event("2024-03-01")])
    assert scan(shop) == {"a.log": 1}


def test_a_refused_file_stops_no_other_and_is_tried_again_with_a_new_descriptor(shop):
    shop.source(inbox="inbox/*")
    shop.write("inbox/bad.log", [event("1980-03-01")])
    shop.write("inbox/good.log", [event("2024-03-01")])
    assert [scan(shop), scan(shop)] == [{"bad.log": "refused", "good.log": 1}, {}]
    assert "bad.log" in shop.cli("status", "--check", code=1).stderr
    shop.source(inbox="inbox/*", earliest=1970)
    assert scan(shop) == {"bad.log": 1}
    shop.cli("status", "--check")
