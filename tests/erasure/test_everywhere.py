"""After an erasure the value is in no byte that is kept, whatever state the tables were in."""

import itertools
import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from honeyhouse import Warehouse
from honeyhouse.errors import HoneyhouseError
from honeyhouse.planning.request import RunRequest
from honeyhouse.workspace import Workspace
from tests.support.erasing import GONE, MARKED, counts, holding, status_of
from tests.support.forked import is_killed_before
from tests.support.projects import Shop, event, run_sql
from tests.support.serving import Site

pytestmark = pytest.mark.slow

TODAY = "WHERE ds = '{{ ds }}'"
PEOPLE = f"SELECT who, sum(n) AS n FROM events {TODAY} GROUP BY who"
# The first day expires, and its file stays for the sake of the second.
OLD = [event("2001-01-01", GONE, 1), event("2001-01-01", "ann", 2), event("2001-01-01", f"{GONE[:3]}-x", 4)]
RECENT = [event("2024-03-01", GONE, 8), event("2024-03-01", "ann", 16), f"2024-03-01 09:00:00\tbob\t{GONE}"]
LATER = [event("2024-03-02", "bob", 32)]
SCRIPT = f"""
    CREATE TABLE IF NOT EXISTS by_person (n int) PARTITIONED BY (who string);
    CREATE TABLE IF NOT EXISTS visits (who string);
    INSERT INTO TABLE by_person PARTITION (who) SELECT n, who FROM events {TODAY};
    INSERT INTO TABLE visits SELECT who FROM events {TODAY};
"""


def begin(shop):
    shop.configure(retention={"events": "5000d"})
    shop.source(descriptor=MARKED)
    shop.task("people", PEOPLE, publish={"key": ["who"]})
    shop.task("daily", f"SELECT count(DISTINCT who) AS people, sum(n) AS n FROM events {TODAY}", publish=True)
    shop.load("events", OLD + RECENT)
    shop.load("events", LATER)


def freeze(shop):
    shop.run()
    shop.cli("expire")


def files_of(shop):
    paths = (
        each for part in ("raw", "tables") for each in (shop.root / "var" / part).rglob("*") if each.is_file()
    )
    return {str(each.relative_to(shop.root)): each.stat().st_mtime_ns for each in paths}


def test_it_is_in_no_byte_afterwards(shop):
    begin(shop)
    shop.configure(targets={"local": {"publish_to": "sqlite:///var/bi.db"}})
    shop.task("readers", f"SELECT concat('user:', who) AS reader, array(who) AS alone FROM events {TODAY}")
    shop.task("all_time", "SELECT who, sum(n) AS n FROM people GROUP BY who", publish=True)
    shop.task("ever", "SELECT who AS name, count(*) AS n FROM events GROUP BY who")
    shop.task("deleted", f"SELECT who AS name FROM events {TODAY}", publish=True)
    shop.task("broken", f"SELECT who FROM events {TODAY}", publish=True)
    shop.task("slimmed", f"SELECT who, n FROM events {TODAY}", publish=True)
    shop.write("sql/tasks/split.hql", SCRIPT)
    shop.write("metrics/people.yaml", "table: people\ndimensions: {who: who}\nmeasures: {total: sum(n)}\n")
    freeze(shop)
    shop.task("slimmed", f"SELECT n FROM events {TODAY}", publish=True)
    shop.run()
    trial = shop.task("trial", f"SELECT upper(ds) AS day, who FROM events {TODAY}")
    Warehouse(shop.root, env="dev").run()
    with pytest.raises(HoneyhouseError):
        shop.load("events", [f"2024-03-01 09:00:00\tbob\t{GONE}"], f"{GONE}.log")
    shop.load("events", LATER)
    shop.write("var/uploads/someone/sample.log", RECENT)
    shop.sql(f"INSERT INTO hh_drafts VALUES ('me', 'a.sql', 'SELECT ''{GONE}''', NULL, 'tab', '2024-01-01')")

    with closing(Site(shop)) as site, closing(sqlite3.connect(shop.root / "var/honeyhouse.db")) as other:
        other.execute("SELECT * FROM people").fetchall()
        with site.working():
            client = site.client("analyst")
            asked = ("who FROM people", f"count(*) FROM people WHERE who = '{GONE}'", "count(*) FROM people")
            jobs = [client.run(f"SELECT {each}")["id"] for each in asked]
        question = "/api/metrics/people?measure=total&by=who"
        assert GONE in client.http.get(question).text
        trial.unlink()
        (shop.root / "sql/tasks/deleted.sql").unlink()
        shop.task("broken", "SELECT nothing FROM events", publish=True)

        before = files_of(shop), list(other.iterdump())
        foreseen = shop.json("erase", f"user={GONE}", "--dry-run")
        assert (files_of(shop), list(other.iterdump())) == before
        done = shop.cli("erase", f"user={GONE}")

        assert holding(shop.root / "var") == []
        assert GONE not in done.stdout + done.stderr
        assert "Not reached: the originals" in done.stderr
        assert "Erased" in client.http.get("/health").text
        answer = client.http.get(question).text
        assert "ann" in answer
        assert GONE not in answer
    assert {
        "place": "source",
        "name": "events",
        "action": "removed",
        "count": 3,
        "unit": "records",
    } in foreseen
    assert {"people", "daily", "deleted", "trial", "local"} <= {row["name"] for row in foreseen}
    assert shop.sql("SELECT id FROM hh_jobs") == [(jobs[2],)]
    assert shop.sql("SELECT what FROM hh_audit WHERE action = 'erase'") == [("user: 1",)]

    # The frozen day keeps its totals, and the others are built again.
    daily = [("2001-01-01", 3, 7), ("2024-03-01", 1, 16), ("2024-03-02", 1, 32)]
    assert shop.sql("SELECT ds, people, n FROM daily ORDER BY ds") == daily
    totals = [("ann", 18), ("bob", 32), ("zeb-x", 4)]
    assert run_sql(f"sqlite:///{shop.root}/var/bi.db", "SELECT who, n FROM all_time ORDER BY who") == totals
    assert shop.rows("SELECT who, sum(n) FROM by_person GROUP BY who ORDER BY who") == totals
    for table in ("readers", "visits"):
        assert shop.rows(f"SELECT count(*) FROM {table}") == [(4,)]
    assert shop.sql("SELECT count(*) FROM deleted") == shop.sql("SELECT count(*) FROM broken") == [(4,)]
    assert shop.sql("SELECT who FROM slimmed WHERE ds = '2001-01-01' ORDER BY who") == [("ann",), ("zeb-x",)]
    states = {each.table: each.state for each in status_of(shop).tables}
    assert {table: state for table, state in states.items() if state != "fresh"} == {"broken": "broken"}
    untouched = {name: stamp for name, stamp in before[0].items() if "events/ds=2024-03-02" in name}
    assert len(untouched) == 1
    assert untouched.items() <= files_of(shop).items()
    assert counts(shop) == (2, 0, 0, 3)
    assert "all its environments" in shop.cli("--env", "dev", "erase", "user=ann", code=2).stderr


def test_a_number_that_only_counts_people_is_nobody(shop):
    shop.configure(retention={"events": "5000d"})
    fields = [
        {"name": "ts", "type": "time"},
        {"name": "id", "type": "int", "person": "user"},
        {"name": "who", "person": "name"},
    ]
    shop.source(descriptor={"sources": {"v1": {"type": "custom", "ref": fields}}})
    shop.task("daily", f"SELECT count(DISTINCT id) AS people, sum(id) - 1 AS n FROM events {TODAY}")
    shop.task("ids", f"SELECT CAST(id AS bigint) AS person FROM events {TODAY}")
    shop.task("tags", f"SELECT concat('user:', who) AS tag FROM events {TODAY}")
    shop.load("events", [event("2001-01-01", 1, "ann-marie"), event("2001-01-01", 2, "ann")])
    freeze(shop)
    shop.warehouse.erase("user=2", "name=ann")
    assert shop.rows("SELECT people, n FROM daily") == [(2, 2)]
    assert shop.rows("SELECT person FROM ids") == [(1,)]
    assert shop.rows("SELECT tag FROM tags") == [("user:ann-marie",)]


def with_fields(*fields):
    return {"sources": {"v1": {"type": "custom", "ref": [*MARKED["sources"]["v1"]["ref"], *fields]}}}


def test_a_frozen_table_loses_what_an_expr_made_of_the_value(shop):
    shop.configure(retention={"events": "5000d"})
    tag = {"name": "tag", "expr": "concat('user:', who)"}
    address = {"name": "ip", "expr": "regexp_replace(client, ':[0-9]+$', '')", "person": "ip"}
    shop.source(descriptor=with_fields({"name": "client"}, tag, address))
    shop.task("tags", f"SELECT tag FROM events {TODAY}")
    shop.task("clients", f"SELECT client FROM events {TODAY}")
    shop.load("events", [event("2001-01-01", GONE) + "\t10.0.0.1:80", event("2001-01-01") + "\t10.0.0.12:80"])
    freeze(shop)
    shop.warehouse.erase(f"user={GONE}", "ip=10.0.0.1")
    assert shop.rows("SELECT tag FROM tags") == [("user:ann",)]
    assert shop.rows("SELECT client FROM clients") == [("10.0.0.12:80",)]


def test_an_environment_of_another_branch_loses_them_and_the_target_takes_over_nothing_short(shop):
    def branch():
        shop.source(descriptor=with_fields({"name": "tag", "expr": "concat('user:', who)"}))
        return shop.task("tags", f"SELECT tag AS label FROM events {TODAY}")

    shop.source(descriptor=MARKED)
    shop.load("events", [*RECENT, "bad"], f"{GONE}_export.log")
    shop.load("events", [event("2024-03-02", f"friend of {GONE}")])
    task = branch()
    Warehouse(shop.root, env="dev").run()
    task.unlink()
    shop.source(descriptor=MARKED)
    shop.warehouse.erase(f"user={GONE}")
    # Only the friend's own record is left.
    assert [name.split("/")[:2] for name in holding(shop.root / "var")] == [
        ["raw", "events"],
        ["tables", "events"],
    ]
    branch()
    shop.run()
    labels = [("user:ann",), (f"user:friend of {GONE}",)]
    assert shop.rows("SELECT label FROM tags ORDER BY label") == labels
    assert counts(shop) == (2, 1, 0, 2)


def test_the_pages_of_an_environment_forget_them_and_go_on(shop):
    shop.source(descriptor=MARKED)
    shop.load("events", RECENT)
    shop.task("people", PEOPLE, publish=True)
    shop.task("unchanged", "SELECT 'constant' AS word", publish=True)
    Warehouse(shop.root, env="dev").run()
    with closing(Site(shop, environment="dev")) as site:
        pages = ("/tables/people", "/tables/unchanged")
        visitor = site.visitor()
        assert GONE in "".join(visitor.get(page).text for page in pages)
        shop.warehouse.erase(f"user={GONE}")
        assert holding(shop.root / "var") == []
        people, unchanged = (visitor.get(page).text for page in pages)
        assert (">ann<" in people, GONE in people, ">constant<" in unchanged) == (True, False, True)
        assert run_sql(f"sqlite:///{shop.root}/var/environments/dev/pages.db", "SELECT word FROM unchanged")


def test_a_frozen_table_that_missed_late_data_still_says_so(shop):
    begin(shop)
    shop.task("ever", "SELECT who, count(*) AS n FROM events GROUP BY who")
    freeze(shop)
    shop.load("events", [event("2024-03-02", "cy")])
    shop.warehouse.erase(f"user={GONE}")
    assert [each.table for each in status_of(shop).tables if each.state != "fresh"] == ["ever"]


def test_a_kill_at_any_stage(tmp_path):
    """Every third stage is tried, and in a longer search each one."""

    def state():
        said = status_of(shop)
        rows = sorted(shop.sql("SELECT ds, who, n FROM people"))
        return (
            rows,
            [(each.table, each.state, each.rows, each.erased) for each in said.tables],
            said.incidents,
        )

    shop = Shop(tmp_path / "shop")
    begin(shop)
    (shop.root / "sql/tasks/daily.sql").unlink()
    freeze(shop)
    shutil.copytree(shop.root, tmp_path / "copy")
    shop.warehouse.erase(f"user={GONE}")
    clean = state()
    finished_by_run = 0
    for stage in itertools.count(step=1 if os.environ.get("HONEYHOUSE_TEST_EXAMPLES") else 3):
        shutil.rmtree(shop.root)
        shutil.copytree(tmp_path / "copy", shop.root)
        if not is_killed_before(stage, shop, "erase", f"user={GONE}"):
            break
        if not shop.sql("SELECT id FROM hh_erasures"):
            continue
        assert "an erasure" in [each.subject for each in status_of(shop).incidents]
        with closing(Workspace(shop.root)) as workspace:
            project = workspace.project()
            result = workspace.repair(project) if stage % 2 else workspace.run(project, RunRequest())
        assert (result.errors, holding(shop.root / "var"), state()) == ([], [], clean), stage
        finished_by_run += 1
    assert finished_by_run > 3


def test_a_step_that_was_under_way_does_not_bring_them_back(shop):
    begin(shop)
    shop.run()
    shop.task("slow", f"SELECT who FROM events {TODAY}", start="2024-03-01")
    has_read = threading.Event()
    erasing = threading.Thread(target=lambda: has_read.wait(30) and shop.warehouse.erase(f"user={GONE}"))
    erasing.start()
    with closing(Workspace(shop.root)) as workspace:
        note_intents = workspace.ledger.note_intents

        def stalling(*args):
            note_intents(*args)
            has_read.set()

        fenced = workspace.ledger.leases.fenced

        def fenced_late(*leases):
            # The rows are staged. Their commit waits until the source has lost the person.
            while has_read.is_set() and holding(shop.root / "var/tables/events"):
                erasing.join(0.1)
            return fenced(*leases)

        workspace.ledger.note_intents = stalling
        workspace.ledger.leases.fenced = fenced_late
        assert not workspace.run(workspace.project(), RunRequest(("slow",))).errors
    erasing.join()
    assert shop.rows("SELECT who FROM slow ORDER BY who") == [("ann",), ("bob",)]
    assert holding(shop.root / "var") == []


def test_published_to_postgresql(shop, database_server):
    url = database_server("postgresql").new_database()
    begin(shop)
    shop.configure(targets={"local": {"publish_to": url}})
    freeze(shop)
    assert GONE in repr(run_sql(url, "SELECT * FROM people"))
    shop.warehouse.erase(f"user={GONE}")
    assert run_sql(url, "SELECT DISTINCT who FROM people ORDER BY who") == [("ann",), ("bob",), ("zeb-x",)]
    for (table,) in run_sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        assert GONE not in repr(run_sql(url, f"SELECT * FROM {table}")), table


def test_on_mysql(shop, database_server):
    shop.use_database(database_server("mariadb").new_database())
    begin(shop)
    freeze(shop)
    shop.warehouse.erase(f"user={GONE}")
    assert shop.load("events", OLD + RECENT)["rows"] == 0
    assert shop.sql("SELECT DISTINCT who FROM people ORDER BY who") == [("ann",), ("bob",), ("zeb-x",)]
    for (table,) in shop.sql("SHOW TABLES"):
        assert GONE not in repr(shop.sql(f"SELECT * FROM {table}")), table
