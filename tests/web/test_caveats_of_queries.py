"""Promise 6 for SQL: a query's result comes with the reasons to doubt the periods that it reads."""

import io
from contextlib import closing

import pytest
from python_calamine import CalamineWorkbook

from honeyhouse import HoneyhouseError
from honeyhouse.hiveql.windows import Read
from honeyhouse.monitoring.reading import assess_reads
from honeyhouse.workspace import Workspace
from tests.support.erasing import GONE, MARKED
from tests.support.projects import event
from tests.support.serving import Site
from tests.support.trust import DAILY

pytestmark = pytest.mark.slow
PICKY = """\
from honeyhouse import function

@function
def picky(who: str) -> int:
    return {"ann": 1}[who]
"""


@pytest.fixture
def shop(shop):
    """`events` and `daily` have 1, 2 and 4 March, which are complete."""
    shop.source(descriptor=MARKED)
    shop.task("daily", DAILY)
    shop.task("views", "CREATE VIEW same AS SELECT * FROM daily")
    lines = [event(f"2024-03-0{day}", n=day) for day in (1, 2, 4)]
    shop.load("events", lines, complete_through="2024-03-04")
    shop.run()
    return shop


def kinds(shop, table, days):
    rows = shop.warehouse.query(f"SELECT * FROM {table} WHERE ds {days}", caveats=True)
    return rows.schema.metadata[b"caveats"].decode()


def test_only_the_periods_that_are_read_count(shop):
    for table in ("events", "daily", "same"):
        assert [kinds(shop, table, days) for days in ("< '2024-03-03'", "> '2024-03-01'")] == ["", "no-input"]
    shop.load("events", [event("2024-03-02", n=8), event("2024-03-05", n=16)])
    assert [kinds(shop, "same", f"= '2024-03-0{day}'") for day in (1, 2, 5)] == ["", "stale", "stale"]
    shop.run()
    for table in ("events", "daily"):
        assert [kinds(shop, table, f"= '2024-03-0{day}'") for day in (2, 5)] == ["", "partial"]


def test_a_gap_that_has_no_partition_and_a_source_with_nothing(shop):
    shop.task(
        "split",
        "CREATE TABLE IF NOT EXISTS split (n INT) PARTITIONED BY (ds STRING, who STRING);"
        "INSERT OVERWRITE TABLE split PARTITION (ds = '{{ ds }}', who) SELECT n, who FROM events WHERE ds = '{{ ds }}'",
    )
    shop.source("unloaded")
    shop.run()
    assert [kinds(shop, "split", f"= '2024-03-0{day}'") for day in (2, 3)] == ["", "no-input"]
    assert kinds(shop, "unloaded", "= '2024-03-02'") == "no-input"


def test_a_fault_upstream_an_expiry_and_a_deleted_task(shop):
    shop.task("total", "SELECT sum(n) AS n FROM daily")
    shop.load("events", [event("2001-01-01")])
    shop.run()
    shop.configure(retention={"events": "5000d"})
    shop.cli("expire")
    assert [kinds(shop, table, "< '2002'") for table in ("events", "daily")] == ["expired", ""]
    path = shop.task("daily", "SELECT nothing FROM events")
    assert "Broken: " in shop.cli("query", "SELECT n FROM total").stderr
    path.unlink()
    assert kinds(shop, "daily", "= '2024-03-01'") == "deleted"


def test_the_storage_is_asked_only_for_what_is_read(shop):
    (shop.root / "var/tables/daily/ds=2024-03-01/data.parquet").unlink()
    assert kinds(shop, "daily", "= '2024-03-02'") == ""
    # Hive would take the partition for empty, where DuckDB fails.
    with closing(Workspace(shop.root)) as workspace:
        project = workspace.project()
        reads = [Read(project.tables["daily"], "all")]
        found = assess_reads(workspace.run_context(project), reads)
    assert "damaged" in [each.kind for each in found.caveats["daily"]]


def test_the_commands_leave_standard_output_to_the_rows(shop):
    sql = "SELECT n FROM daily WHERE ds = '2024-03-02'"
    assert shop.cli("query", sql).stderr == ""
    shop.load("events", [event("2024-03-02", n=8)])
    shop.write("macros/noisy.py", "print('hello')")
    done = shop.cli("query", sql, "--format", "csv")
    assert done.stdout.split() == ["n", "2"]
    assert "Stale: daily 2024-03-02 is out of date" in done.stderr
    assert "Stale: daily 2024-03-02" in shop.cli("export", "daily", shop.root / "daily.csv").stderr


def test_a_job_keeps_what_held_when_it_ran(shop):
    sql = "SELECT n FROM daily WHERE ds = '2024-03-02'"
    shop.configure(roles={"reader": {"tables": ["daily"]}})
    with closing(Site(shop)) as site, site.working():
        client = site.client("all")
        assert client.run(sql)["caveats"] == []
        shop.load("events", [event("2024-03-02", n=8)])
        job = client.run(sql)
        [brief] = site.client("reader", role="reader").run(sql)["caveats"]
        shop.run()
        assert client.run(sql)["caveats"] == []

        [caveat] = client.state(job)["caveats"]
        assert (caveat["kind"], caveat["label"], caveat["is_fault"]) == ("stale", "Stale", False)
        assert "daily 2024-03-02 is out of date" in caveat["message"]
        assert brief["message"] == "These figures are out of date."
        results = {each: client.result(job, format=each) for each in ("json", "csv", "parquet", "xlsx")}
        assert {each.headers["Honeyhouse-Caveats"] for each in results.values()} == {"stale"}
        book = CalamineWorkbook.from_filelike(io.BytesIO(results["xlsx"].content))
        assert book.get_sheet_by_name("About these figures").to_python()[1] == ["Stale", caveat["message"]]


def test_an_erasure_takes_a_job_whose_caveat_quotes_the_person(shop):
    shop.write("macros/picky.py", PICKY)
    shop.task("daily", "SELECT sum(picky(who)) AS n FROM events WHERE ds = '{{ ds }}'")
    shop.run(force=True)
    shop.load("events", [event("2024-03-02", GONE, 8)])
    with pytest.raises(HoneyhouseError):
        shop.run()
    with closing(Site(shop)) as site, site.working():
        client = site.client("all")
        assert GONE in str(client.run("SELECT n FROM daily")["caveats"])
    shop.warehouse.erase(f"user={GONE}")
    assert shop.sql("SELECT id FROM hh_jobs") == []
