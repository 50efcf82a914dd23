"""Leases, fencing and expiry in each kind of database, and many jobs under workers that die."""

import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from honeyhouse.state.jobs import MOST_ATTEMPTS, Chunk, JobRequest, Jobs
from honeyhouse.state.schema import job_results, jobs
from tests.support import ROOT, wait_for
from tests.support.projects import Shop, event
from tests.support.serving import Site

COLUMNS, NOW = [{"name": "n", "type": "int"}], timedelta(0)
MANUAL = ROOT / "docs/jobs.md"


@pytest.fixture(scope="module", params=["sqlite", "mariadb", "mysql"])
def shared_site(request, tmp_path_factory, database_server):
    shop = Shop(tmp_path_factory.mktemp("queue") / "shop")
    shop.use_database(None if request.param == "sqlite" else database_server(request.param).new_database())
    with closing(Site(shop)) as opened:
        yield opened


@pytest.fixture
def site(shared_site):
    for table in ("hh_job_results", "hh_jobs", "hh_tokens"):
        shared_site.shop.sql(f"DELETE FROM {table}")
    return shared_site


def chunk(n):
    return [Chunk(0, 1, f"[[{n}]]", b"")]


def test_a_worker_that_was_taken_over_can_write_nothing(site):
    client, healthy = site.client("a"), site.service.jobs
    stalled = Jobs(site.service.ledger.database, timedelta(days=1), term=NOW)
    job = client.submit("SELECT 1").json()
    old, new = stalled.claim(), healthy.claim()
    assert (old.id, new.id, healthy.claim()) == (job["id"], job["id"], None)
    assert not any(
        [
            stalled.renew(old),
            stalled.release(old),
            stalled.fail(old, "late"),
            stalled.succeed(old, COLUMNS, chunk(1)),
        ]
    )
    assert healthy.succeed(new, COLUMNS, chunk(2))
    assert client.result(job).json()["rows"] == [[2]]

    job = client.submit("SELECT 1").json()
    held = healthy.claim()
    healthy.cancel(held.id)
    assert not healthy.succeed(held, COLUMNS, chunk(3))

    job = client.submit("SELECT 1").json()
    assert [bool(stalled.claim()) for _ in range(MOST_ATTEMPTS + 1)] == [True] * MOST_ATTEMPTS + [False]
    assert client.state(job)["error"] == "its worker was lost 5 times."


def test_a_result_expires_and_is_swept(site):
    client, brief = site.client("a"), Jobs(site.service.ledger.database, keep=NOW)
    gone, kept = (client.submit("SELECT 1").json() for _ in range(2))
    for queue in (brief, site.service.jobs):
        queue.succeed(queue.claim(), COLUMNS, chunk(1))
    assert {client.result(gone, format=each).status_code for each in ("json", "csv", "parquet")} == {410}
    brief.sweep()
    assert site.shop.sql("SELECT job_id FROM hh_job_results") == [(kept["id"],)]
    assert client.state(gone)["status"] == "succeeded"


def test_one_key_on_several_servers_makes_one_job(site):
    def submit(_):
        return Jobs(site.service.ledger.database, NOW).submit("a", JobRequest("SELECT '🐝'"), "k", 9).id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(submit, range(16)))) == 1


def test_the_manual_has_every_column():
    documented = set(re.findall(r"`(\w+)`", MANUAL.read_text()))
    assert {column.name for table in (jobs, job_results) for column in table.columns} <= documented


@pytest.mark.timeout(900)
def test_a_thousand_jobs_each_end_once_although_workers_are_killed(shop, database_server):
    shop.use_database(database_server("mysql").new_database())
    shop.source()
    shop.load("events", [event("2024-03-01", n=n) for n in (1, 2, 3)])
    shop.write("jobs/times.sql", "/* job\nparams: {n: int}\n*/\nSELECT sum(n) * :n FROM events")
    # The database itself notes each time that a job is given an end.
    shop.sql("CREATE TABLE endings (id VARCHAR(36))")
    shop.sql(
        "CREATE TRIGGER ending AFTER UPDATE ON hh_jobs FOR EACH ROW"
        " INSERT INTO endings SELECT NEW.id FROM DUAL WHERE NEW.finished_at IS NOT NULL"
    )
    # It also notes the worker, each time that one loses a job.
    shop.sql("CREATE TABLE losses (worker VARCHAR(300))")
    shop.sql(
        "CREATE TRIGGER loss AFTER UPDATE ON hh_jobs FOR EACH ROW"
        " INSERT INTO losses SELECT OLD.worker FROM DUAL WHERE NEW.status = 'pending'"
    )
    with (
        closing(Site(shop)) as site,
        site.visitor(Authorization=f"Bearer {site.service.tokens.create('a', 'sql')}") as http,
    ):
        bodies = (
            {"template": "times", "params": {"n": n}} if n % 10 == 0 else {"sql": f"SELECT 6 * {n}"}
            for n in range(1000)
        )
        ids = [http.post("/api/jobs", json=body).json()["id"] for body in bodies]
        insert, read = re.findall(r"(?s)```sql\n((?:INSERT|SELECT).*?);\n```", MANUAL.read_text())[-2:]
        shop.sql(insert)

        def ended():
            return shop.sql("SELECT count(*) FROM endings")[0][0]

        def holds_a_job(worker):
            """If so, it is left frozen."""
            worker.send_signal(signal.SIGSTOP)
            own = f"SELECT 1 FROM hh_jobs WHERE status = 'running' AND worker LIKE '{worker.pid}@%' FOR UPDATE SKIP LOCKED"
            return shop.sql(own) or worker.send_signal(signal.SIGCONT)

        workers = [subprocess.Popen(shop.command("worker"), stderr=subprocess.DEVNULL) for _ in range(4)]
        try:
            for worker, after in zip(workers, (100, 300), strict=False):
                wait_for(lambda after=after: ended() > after, 400)
                wait_for(lambda worker=worker: holds_a_job(worker))
                worker.kill()
            wait_for(lambda: ended() >= 1001, 400)
        finally:
            for worker in workers:
                worker.terminate()
                worker.wait()
        assert shop.sql("SELECT count(*), count(DISTINCT id) FROM endings") == [(1001, 1001)]
        # A worker whose jobs are slow takes more beside them, so a killed one may lose several.
        losers = [int(name.partition("@")[0]) for (name,) in shop.sql("SELECT worker FROM losses")]
        assert set(losers) == {worker.pid for worker in workers[:2]}
        assert shop.sql("SELECT status, count(*), sum(attempts) FROM hh_jobs GROUP BY status") == [
            ("succeeded", 1001, 1001 + len(losers))
        ]
        stored = dict(shop.sql("SELECT job_id, rows_json FROM hh_job_results"))
        assert [json.loads(stored[each]) for each in ids] == [[[6 * n]] for n in range(1000)]
        assert http.get(f"/api/jobs/{ids[-1]}/result").json()["rows"] == [[5994]]
        assert shop.sql(read) == [("succeeded", None, "[[2]]")]
