"""A job that is past a limit, or is cancelled, ends. The next one runs."""

from contextlib import closing

import pytest

from tests.support import wait_for
from tests.support.serving import Site

NUMBERS = "WITH t AS (SELECT posexplode(split(space(3000), ' ')) AS (i, blank))"
ENDLESS = f"{NUMBERS} SELECT max(hash(a.i, b.i, c.i, d.i)) FROM t a, t b, t c, t d"


def test_time(shop):
    shop.configure(jobs={"timeout": "1s"})
    with closing(Site(shop)) as site, site.working():
        assert "time limit of 1 s" in site.client("a").refusal(ENDLESS)


@pytest.mark.slow
def test_memory_and_cancelling(shop):
    shop.configure(jobs={"max_memory_mb": 400})
    with closing(Site(shop)) as site, site.working():
        client = site.client("a")
        greedy = f"{NUMBERS} SELECT size(collect_list(concat(space(9000), a.i, b.i))) FROM t a, t b"
        assert "400 MiB of memory" in client.refusal(greedy)
        job = client.submit(ENDLESS).json()
        wait_for(lambda: client.state(job)["status"] == "running")
        assert client.result(job).status_code == 409
        assert client.http.delete(f"api/jobs/{job['id']}").json()["status"] == "cancelled"
        assert client.rows("SELECT 1") == [[1]]
        assert client.state(job)["status"] == "cancelled"


def test_the_queue_is_limited_for_each_token(shop):
    shop.configure(jobs={"max_queue": 2})
    with closing(Site(shop)) as site:
        client = site.client("a")
        first, _, refused = (client.submit("SELECT 1") for _ in range(3))
        assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
        assert site.client("b").submit("SELECT 1").status_code == 202
        assert client.state(first.json(), wait=0.1)["status"] == "pending"
        client.http.delete(first.headers["Location"])
        assert client.submit("SELECT 1").status_code == 202
        assert "Ran 3 jobs." in shop.cli("worker", "--once").stderr


def test_a_worker_that_is_stopped_gives_its_job_back(shop):
    with closing(Site(shop)) as site:
        client = site.client("a")
        job = client.submit(ENDLESS).json()
        with site.working():
            wait_for(lambda: client.state(job)["status"] == "running")
        assert client.state(job)["status"] == "pending"


def test_the_server_and_its_worker_outlast_an_outage_of_the_database(shop, database_server):
    database = database_server("mariadb")
    shop.use_database(database.new_database())
    with closing(Site(shop)) as site, site.working():
        client = site.client("a")
        database.process.terminate()
        database.process.wait()
        try:
            answers = [client.submit("SELECT 1"), site.http.get("/"), site.http.get("/healthz")]
        finally:
            database.start()
        assert {(each.status_code, str(database.port) in each.text) for each in answers} == {(503, False)}
        assert client.rows("SELECT 1") == [[1]]
