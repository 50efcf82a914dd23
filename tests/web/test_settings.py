"""A running server, and its worker, follow warehouse.yaml."""

from contextlib import closing

from honeyhouse.state.jobs import Jobs
from honeyhouse.workers.worker import Worker
from tests.support.serving import Site, text_of

EPOCH = "SELECT from_unixtime(0) AS moment"


def test_pages_and_jobs_take_up_changed_settings(shop):
    shop.configure(timezone="UTC")
    with closing(Site(shop)) as site, site.working():
        client = site.client("a")
        assert client.rows(EPOCH) == [["1970-01-01 00:00:00"]]
        shop.configure(timezone="Asia/Shanghai", jobs={"max_rows": 1})
        assert "Times are in Asia/Shanghai" in site.http.get("/health").text
        assert client.rows(EPOCH) == [["1970-01-01 08:00:00"]]
        assert "limit of 1 rows" in client.refusal("SELECT 1 UNION ALL SELECT 2")

        shop.use_database("sqlite:///var/other.db")
        assert client.submit(EPOCH).status_code == 401
        assert site.client("b").rows("SELECT 7") == [[7]]


def test_a_job_that_comes_as_the_worker_looks_for_one_has_the_new_settings(shop, monkeypatch):
    shop.configure(timezone="UTC")
    claim = Jobs.claim
    submitted = []

    def overtaken(jobs, **options):
        monkeypatch.setattr(Jobs, "claim", claim)
        shop.configure(timezone="Asia/Shanghai")
        submitted.append(client.submit(EPOCH).json())
        return claim(jobs, **options)

    with (
        closing(Site(shop)) as site,
        closing(Worker(site.workspace, None, site.workspace.reopened)) as worker,
    ):
        client = site.client("a")
        monkeypatch.setattr(Jobs, "claim", overtaken)
        assert worker.drain() == 1
        assert client.result(submitted[0]).json()["rows"] == [["1970-01-01 08:00:00"]]


def test_settings_that_cannot_be_used_leave_the_earlier_ones_and_say_so(shop, caplog):
    shop.configure(timezone="Europe/Paris")
    with closing(Site(shop)) as site:
        shop.configure(timezone="Europe/Pariss")
        shown = text_of(site.http.get("/health").text)
        assert "Times are in Europe/Paris." in shown
        assert "warehouse.yaml has changed and cannot be used" in shown
        assert "Pariss" in caplog.text
        shop.configure(timezone="Europe/Rome")
        assert "cannot be used" not in site.http.get("/health").text
