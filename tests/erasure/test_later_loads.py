"""What is loaded after an erasure: which files are searched, and what their names may keep."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from honeyhouse.errors import LoadError
from honeyhouse.ingest import scrubbing
from honeyhouse.ingest.intake import load_arrivals
from honeyhouse.workspace import Workspace
from tests.support.erasing import GONE, MARKED, counts, holding
from tests.support.projects import event

pytestmark = pytest.mark.slow


def test_only_a_file_that_may_hold_someone_is_searched(shop, monkeypatch):
    shop.source(descriptor=MARKED)
    shop.warehouse.erase(f"user={GONE}")
    searched = []
    find = scrubbing.find

    def noting(store, source, erased, files):
        searched.extend(file.name for file in files)
        return find(store, source, erased, files)

    monkeypatch.setattr(scrubbing, "find", noting)
    later = f"{datetime.now(UTC) + timedelta(minutes=1):%Y-%m-%d %H:%M:%S}"
    files = {
        "everyday": [event(later, "ann"), "bad", "# note"],
        "late": [event(later, "bob"), event("2024-03-01", GONE)],
        "reject": [event(later, "cy"), f"bad {GONE}"],
        "skipped": [event(later, "di"), f"# {GONE}"],
    }
    shop.warehouse.load("events", *(shop.write(f"in/{name}", lines) for name, lines in files.items()))
    shop.load("events", [*files["everyday"], event(later, "eve")], "everyday")
    assert searched == ["late", "reject", "skipped"]
    assert counts(shop) == (5, 1, 1, 3)
    assert holding(shop.root / "var") == []


def test_a_file_that_was_freed_and_has_grown_is_searched_from_its_start(shop):
    shop.configure(retention={"events": "5000d"})
    shop.source(descriptor=MARKED)
    old = [event("2001-01-01", GONE)]
    shop.load("events", old)
    shop.cli("expire")
    shop.warehouse.erase(f"user={GONE}")
    shop.load("events", [*old, event(f"{datetime.now(UTC) + timedelta(minutes=1):%Y-%m-%d %H:%M:%S}")])
    assert holding(shop.root / "var") == []


def test_a_file_of_another_format_is_refused_and_not_overwritten(shop):
    shop.source(descriptor=MARKED)
    shop.warehouse.erase("user=200")
    with pytest.raises(LoadError, match="none of its records fits"):
        shop.load("events", ["ann GET / 200", "bob GET / 200"])
    assert counts(shop) == (0, 0, 0, 0)


def test_a_record_that_gains_lines_loses_those_too(shop):
    version = {"type": "regex", "pattern": r"> (\w+).*", "ref": [{"name": "who", "person": "user"}]}
    shop.source(descriptor={"partition": "none", "sources": {"v1": version}}, record_start=">")
    lines = ["> ann", f"> {GONE}"]
    shop.load("events", lines)
    shop.warehouse.erase(f"user={GONE}")
    shop.load("events", [*lines, " trace-of-theirs", "> bob"])
    assert counts(shop) == (2, 0, 0, 1)
    assert holding(shop.root / "var", "trace-of-theirs") == []


def test_no_file_keeps_a_name_that_holds_them(shop):
    def scan():
        with closing(Workspace(shop.root)) as workspace, workspace.raw_store() as store:
            project = workspace.project()
            context = workspace.runs(project).context
            return [each.name for each in load_arrivals(context, store, project.sources["events"])]

    shop.source(descriptor=MARKED, inbox="inbox/*")
    shop.write(f"inbox/{GONE}_1.log", [event("2024-03-01", "ann"), "bad"])
    shop.write("inbox/access.log.7", [event("2024-03-01", "bob"), "worse"])
    scan()
    shop.warehouse.erase(f"user={GONE}", "user=7")
    assert holding(shop.root / "var") == []
    rejects = [("[erased]_1.log", "bad"), ("access.log.7", "worse")]
    assert shop.rows("SELECT file, line FROM events_rejects ORDER BY line") == rejects

    later = shop.write(f"inbox/{GONE}_2.log", [event("2024-03-02", "cy"), "worst"])
    assert scan() == ["[erased]_2.log"]
    assert scan() == []
    assert holding(shop.root / "var") == []
    shop.cli("unload", "events", later)
    later.unlink()
    scan()
    assert len(shop.sql("SELECT path FROM hh_arrivals")) == 2
    assert counts(shop) == (2, 2, 0, 0)


def test_a_cursor_steps_back_from_an_erased_value(shop):
    ref = [{"name": "id", "type": "bigint", "person": "user"}]
    pulled = {"type": "database", "connection": "shop", "table": "users", "mode": "append", "ref": ref}
    shop.configure(connections={"shop": f"sqlite:///{shop.root}/shop.db"})
    shop.source(descriptor={"partition": "none", "sources": {"v1": pulled}})
    with closing(sqlite3.connect(shop.root / "shop.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE users (id int)")

        def pull(*ids):
            database.executemany("INSERT INTO users VALUES (?)", [(each,) for each in ids])
            return shop.warehouse.load("events")["rows"]

        pull(1, 2, 987654321)
        pull(987654322)
        shop.warehouse.erase("user=987654321", "user=987654322")
        assert pull() == 0
        assert holding(shop.root / "var", "98765432") == []
        assert pull(999999999) == 1
    assert shop.rows("SELECT id FROM events ORDER BY id") == [(1,), (2,), (999999999,)]
    assert counts(shop) == (3, 0, 0, 2)
