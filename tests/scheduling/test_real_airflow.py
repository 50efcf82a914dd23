"""The real scheduler, DAG processor and API server. These tests share one Airflow, and run in order."""

import json
import os
import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from honeyhouse.periods import utc_now
from tests.support import shared
from tests.support.airflow import Airflow, until
from tests.support.listeners import mail_server, webhook
from tests.support.projects import Shop, hit
from tests.support.serving import chromium
from tests.support.sites import article, site, sitemap, web_source
from tests.test_main_job import expected_traffic

pytestmark = [pytest.mark.xdist_group("airflow"), pytest.mark.timeout(1200)]
TRAFFIC = "SELECT ds, requests, visitors, bytes FROM traffic_daily WHERE ds < '2016' ORDER BY ds"


@pytest.fixture(scope="module")
def hook():
    with webhook() as started:
        yield started


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, database_server, hook):
    shop = Shop(tmp_path_factory.mktemp("airflow") / "shop", empty=False)
    for path in [*(shop.root / "sql").rglob("*.*"), *(shop.root / "schemas").glob("*.json")]:
        if path.stem not in ("_defaults", "traffic_daily", "access_log"):
            path.unlink()
    # The editor applies nothing to a project that fails `check`.
    for folder in ("reports", "metrics", "jobs"):
        for path in (shop.root / folder).iterdir():
            path.unlink()
    panels = [
        "{title: Page views, type: number, table: traffic_daily, values: sum(pageviews)}",
        "{title: Trend, type: line, table: traffic_daily, by: ds, values: pageviews}",
    ]
    shop.write("reports/traffic.yaml", f"title: Traffic\norder: 1\npanels: [{', '.join(panels)}]")
    descriptor = shop.root / "schemas/access_log.json"
    descriptor.write_text(descriptor.read_text().replace('"inbox"', '"grace": "0s", "inbox"', 1))
    shop.write("inbox/access_log/access.log", shared("data/access.log").read_bytes())
    shop.configure(notify={"webhook": hook.url})
    # Only Airflow's connection says where the database is.
    shop.database = database_server("mysql").new_database()
    dags = shop.root / "dags/warehouse.py"
    dags.write_text(
        dags.read_text().replace("[1])", '[1], connections={"database": "bi"}, intake="0 0 29 2 *")')
    )
    plugin = shop.root / "plugins/honeyhouse_pages.py"
    plugin.write_text(plugin.read_text().replace("[1])", '[1], connections={"database": "pages"})'))
    started = Airflow(
        shop,
        AIRFLOW_CONN_BI=shop.database,
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="True",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS="admin:admin,vi:viewer",
    )
    try:
        started.log_in()
        yield started
    finally:
        started.stop()


def test_a_log_in_the_inbox_reaches_mysql(airflow):
    airflow.unpause("intake")
    assert set(airflow.finished(airflow.run_of("intake", "scheduled")).values()) == {"success"}
    run = airflow.trigger("traffic_daily", to="2015-05-20")
    assert airflow.finished(run) == {"traffic.traffic_daily": "success"}
    assert airflow.shop.sql(TRAFFIC) == expected_traffic("UTC")
    sql = airflow.api(f"{run}/taskInstances/traffic.traffic_daily")["rendered_fields"]["sql"]
    assert re.search(r"WHERE ds = '2015-05-\d\d'", sql)
    [asset] = [each for each in airflow.api("assets")["assets"] if each["name"] == "access_log"]
    assert [[each["task_id"] for each in asset[key]] for key in ("producing_tasks", "consuming_tasks")] == [
        ["load.access_log"],
        ["traffic.traffic_daily"],
    ]
    assert set(airflow.finished(airflow.run_of("traffic_daily", "scheduled")).values()) == {"success"}
    [(last, requests)] = airflow.shop.sql("SELECT ds, requests FROM traffic_daily ORDER BY ds DESC LIMIT 1")
    assert (str(last) >= str((utc_now() - timedelta(days=2)).date()), requests) == (True, 0)


def test_the_intake_dag_pulls_a_site(airflow):
    with site() as web:
        web.pages = {"/sitemap.xml": sitemap("/wax"), "/wax": article("Wax")}
        airflow.shop.source("blog", web_source(f"{web.url}/sitemap.xml"))
        task = "/api/v2/dags/honeyhouse_intake/tasks/load.blog"
        until(lambda: airflow.http.get(task).is_success, "the task that pulls")
        assert airflow.finished(airflow.trigger("intake"))["load.blog"] == "success"
    # Only Airflow has been told where the database is.
    found = airflow.shop.cli("query", "SELECT title FROM blog", HONEYHOUSE_DATABASE=airflow.shop.database)
    assert "Wax" in found.stdout
    (airflow.shop.root / "schemas/blog.json").unlink()
    until(lambda: not airflow.http.get(task).is_success, "the end of that task")


def signed_in(browser, airflow, name, **options):
    page = browser.new_page(locale="en-US", **options)
    page.set_default_timeout(120_000)
    page.goto(airflow.url)
    page.locator("input[name=username]").fill(name)
    page.locator("input[name=password]").fill(json.loads(Path(airflow.password_file).read_text())[name])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Dags", exact=True).first.wait_for()
    return page


def test_pages_and_jobs_are_behind_airflow_s_login_and_roles(airflow):
    # Unlike the DAGs' connection, this one is in Airflow's own database.
    url, base = sa.make_url(airflow.shop.database), f"{airflow.url}/honeyhouse"
    place = {"host": url.host, "port": url.port, "login": url.username, "schema": url.database}
    airflow.api("connections", {"connection_id": "pages", "conn_type": "mysql", **place})
    airflow.unpause("jobs")
    with chromium() as browser:
        anonymous = browser.new_context().request
        for path in (
            "",
            "reports/traffic/page-views.csv",
            "tables",
            "health",
            "query",
            "api/jobs",
            "openapi.json",
        ):
            assert anonymous.get(f"{base}/{path}", timeout=120_000).status == 401, path
        assert anonymous.post(f"{base}/api/jobs", data={"sql": "SELECT 1"}).status == 401

        page = signed_in(browser, airflow, "vi")
        page.get_by_role("link", name="Honeyhouse", exact=True).click()
        frame = page.frame_locator("iframe")
        frame.get_by_label("From", exact=True).fill("2015-05-17")
        frame.get_by_label("To", exact=True).fill("2015-05-20")
        frame.get_by_role("button", name="Apply").click()
        [(views,)] = airflow.shop.sql("SELECT sum(pageviews) FROM traffic_daily")
        expect(frame.locator("[data-panel=page-views] .value")).to_have_text(f"{views:,}", timeout=120_000)
        frame.locator(".chart .scatterlayer .trace").first.wait_for()
        with page.expect_download() as download:
            frame.locator("[data-panel=page-views]").get_by_role("link", name="CSV").click()
        assert download.value.path().read_text("utf-8-sig") == f"Page views\n{views}\n"
        assert frame.get_by_role("link", name="Query").count() == 0
        for body in ({"sql": "SELECT 1"}, {"template": "audience"}):
            assert page.request.post(f"{base}/api/jobs", data=body).status == 403
        assert page.request.get(f"{base}/api/edit/files").status == 403

        # Airflow's role is the user's group. An entry gives no right that Airflow does not.
        settings = (airflow.shop.root / "warehouse.yaml").read_text()
        role = {"reports": "traffic", "tables": {"traffic_daily": {"hide": "bytes"}}}
        people = [{"group": "viewer", "role": "some", "scope": "edit"}]
        airflow.shop.configure(roles={"some": role}, sign_in={"people": people})
        heading = page.request.get(f"{base}/tables/traffic_daily/rows.csv").text().splitlines()[0]
        assert ("Requests" in heading, "Bytes" in heading) == (True, False)
        for path in ("tables/access_log", "health", "api/edit/files"):
            assert page.request.get(f"{base}/{path}").status == 403
        assert airflow.http.get("/honeyhouse/tables").status_code == 403
        airflow.shop.write("warehouse.yaml", settings)
        page.close()

        page = signed_in(browser, airflow, "admin")
        page.get_by_role("link", name="Honeyhouse", exact=True).click()
        frame = page.frame_locator("iframe")
        frame.get_by_role("link", name="Query").click()
        frame.locator("#sql .ace_content").click()
        page.keyboard.insert_text("SELECT count(*) FROM access_log")
        frame.get_by_role("button", name="Run").click()
        expect(frame.locator("#result td")).to_have_text("9999", timeout=300_000)
        frame.get_by_role("button", name="Save as a task").click()
        frame.get_by_label("Name").fill("new/added")
        frame.get_by_role("button", name="Create").click()
        expect(frame.locator("#path")).to_have_text("sql/new/added.sql", timeout=120_000)
        frame.locator("#text").click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text("SELECT count(*) AS n FROM access_log WHERE ds = '{{ ds }}'")
        frame.get_by_label("Publish").check()
        expect(frame.locator("#text")).to_contain_text("publish: true", timeout=120_000)
        frame.get_by_role("button", name="Apply…").click()
        frame.get_by_role("button", name="Apply", exact=True).click()
        expect(frame.locator("#output h2")).to_have_text("Applied", timeout=120_000)
    airflow.api("dags/honeyhouse_jobs", {"is_paused": True}, "PATCH")
    [job] = airflow.http.get("/honeyhouse/api/jobs").json()["jobs"]
    assert job["status"] == "succeeded"


def test_a_late_file_is_repaired_with_nobody_clearing(airflow):
    airflow.shop.write("inbox/access_log/late.log", [hit("19/May/2015")])
    assert set(airflow.finished(airflow.trigger("intake")).values()) == {"success"}
    late = [requests + (ds == "2015-05-19") for ds, requests, *_ in expected_traffic("UTC")]
    assert [row[1] for row in airflow.shop.sql(TRAFFIC)] == late


def test_a_new_file_is_triggered_from_the_ui_and_a_broken_one_stops_only_its_readers(airflow, hook):
    shop = airflow.shop
    shop.task("wrong", "SELECT pth FROM access_log", folder="new")
    shop.task("reader", "SELECT * FROM wrong", folder="new")
    # The editor has applied `added`.
    until(
        lambda: airflow.http.get("/api/v2/dags/honeyhouse_new_daily/tasks/new.reader").is_success,
        "the new task",
    )
    assert 'Did you mean "path"?' in airflow.api("dags/honeyhouse_new_daily/tasks/new.wrong")["doc_md"]
    with chromium() as browser:
        page = signed_in(browser, airflow, "admin")
        page.goto(f"{airflow.url}/dags/honeyhouse_new_daily")
        expect(page.get_by_text("broken", exact=True).first).to_be_visible(timeout=120_000)
        page.get_by_role("button", name="Trigger").first.click()
        dialog = page.get_by_role("dialog")
        dialog.locator("input[name=element_date]").fill("2015-05-18")
        dialog.locator("input[name=element_date]").blur()
        dialog.get_by_role("button", name="Trigger", exact=True).click()
        run = airflow.run_of("new_daily", "manual")
    # The page unpauses the DAG too, but does not try again if the scheduler has SQLite's lock.
    airflow.unpause("new_daily")
    assert airflow.api(run)["conf"]["date"] == "2015-05-18"
    assert airflow.finished(run) == {
        "new.added": "success",
        "new.wrong": "failed",
        "new.reader": "upstream_failed",
    }
    assert "sql/new/wrong.sql:1" in airflow.log(run, "new.wrong")
    assert airflow.api(f"{run}/taskInstances/new.wrong")["try_number"] == 1
    assert shop.sql("SELECT n FROM added WHERE ds = '2015-05-18'") == [(expected_traffic("UTC")[1][1],)]
    airflow.finished(airflow.run_of("new_daily", "scheduled"))
    assert [(each["status"], each["subject"]) for each in hook.received] == [("firing", "wrong")]


def test_a_backfill_waits_for_another_dag_and_a_clear_restates(airflow):
    shop, sql = airflow.shop, "SELECT n + {} AS n FROM upper WHERE ds = '{{{{ ds }}}}'"
    shop.task("upper", "SELECT 7 AS n", folder="up", every="day")
    shop.task("lower", sql.format(0), folder="down", publish=True)
    run = airflow.backfill("down_daily", "2015-05-17")
    airflow.reaches(run, "down.lower", "up_for_reschedule")
    shop.cli("run", "upper", "--date", "2015-05-17", HONEYHOUSE_DATABASE=shop.database)
    assert airflow.finished(run) == {"down.lower": "success"}
    first = "SELECT n FROM `lower` WHERE ds = '2015-05-17'"
    assert shop.sql(first) == [(7,)]
    shop.task("lower", sql.format(1), folder="down", publish=True)
    airflow.api(f"{run}/clear", {"dry_run": False})
    until(lambda: shop.sql(first) == [(8,)], "the restated day")
    airflow.api("dags/honeyhouse_down_daily", {"is_paused": True}, "PATCH")


def backfill_from_the_form(airflow, page, *, override):
    """Pick 17 to 19 May and Force. Returns the log of each run, by the day that it built."""
    dag = "honeyhouse_zone_daily"
    page.goto(f"{airflow.url}/dags/{dag}")
    page.get_by_role("button", name="Trigger").first.click()
    page.get_by_text("Backfill", exact=True).click()
    expect(page.get_by_text("first set Airflow's time zone to UTC")).to_be_visible()
    expect(page.get_by_text("A backfill ignores this unless you tick")).to_be_visible()
    for day in ("2015/05/17", "2015/05/19"):
        page.get_by_text("Select date and time").first.click()
        page.get_by_placeholder("YYYY/MM/DD").fill(day)
        page.get_by_text("Date Range", exact=True).click()
        expect(page.get_by_placeholder("YYYY/MM/DD")).to_have_count(0)
    page.get_by_text("All Runs", exact=True).click()
    page.locator("label:has(input[name=element_force])").click()
    if override:
        page.get_by_text("Override parameters on existing runs").first.click()

    earlier = [each["id"] for each in airflow.api(f"backfills?dag_id={dag}")["backfills"]]
    submit = page.get_by_role("button", name="Run Backfill")

    def submitted():
        # While its scheduler holds SQLite's lock, Airflow answers 503. The page tries again only a few times.
        if submit.count():
            submit.evaluate_all("buttons => buttons.forEach(button => button.click())")
            return None
        return [
            each for each in airflow.api(f"backfills?dag_id={dag}")["backfills"] if each["id"] not in earlier
        ]

    [backfill] = until(submitted, "the backfill")
    until(lambda: airflow.api(f"backfills/{backfill['id']}")["completed_at"], "the end of the backfill")
    logs = {}
    for run in airflow.api(f"dags/{dag}/dagRuns?run_type=backfill")["dag_runs"]:
        path = f"dags/{dag}/dagRuns/{quote(run['dag_run_id'])}"
        if run["start_date"] >= backfill["created_at"]:
            attempt = airflow.api(f"{path}/taskInstances/zone.stamp")["try_number"]
            logs[run["logical_date"][:10]] = airflow.log(path, "zone.stamp", attempt)
    return logs


def test_a_backfill_from_new_york_says_which_days_it_builds(airflow):
    shop = airflow.shop
    built = "SELECT ds FROM stamp WHERE ds < '2016' ORDER BY ds"
    shop.task("stamp", "SELECT 1 AS n", folder="zone", every="day", publish=True)
    until(lambda: airflow.http.get("/api/v2/dags/honeyhouse_zone_daily/tasks").is_success, "the DAG")
    with chromium() as browser:
        page = signed_in(browser, airflow, "admin", timezone_id="America/New_York")
        logs = backfill_from_the_form(airflow, page, override=False)
        assert sorted(logs) == ["2015-05-18", "2015-05-19", "2015-05-20"]
        assert [str(day) for (day,) in shop.sql(built)] == sorted(logs)
        for day, log in logs.items():
            assert f"This backfill run is for {day}, in UTC." in log
            assert "Force is off." in log

        # As the form advises.
        page.get_by_role("button", name=re.compile("^-0[45]:00$")).click()
        page.get_by_role("dialog").get_by_role("combobox").fill("UTC")
        page.get_by_role("option", name=re.compile("^UTC")).first.click()
        logs = backfill_from_the_form(airflow, page, override=True)
    assert sorted(logs) == ["2015-05-17", "2015-05-18", "2015-05-19"]
    for day, log in logs.items():
        assert "Force is on." in log
        assert f"Built stamp ds={day}" in log
    airflow.api("dags/honeyhouse_zone_daily", {"is_paused": True}, "PATCH")


def test_a_trigger_takes_variables_and_force(airflow):
    shop, built = airflow.shop, "SELECT built_at FROM hh_steps WHERE node = 'dial'"
    shop.task("dial", "SELECT {{ var.n }} AS n", folder="form", vars={"n": 1}, publish=True)
    airflow.unpause("form_daily")
    airflow.finished(airflow.run_of("form_daily", "scheduled"))
    before = shop.sql(built)
    airflow.finished(airflow.trigger("form_daily", force=True))
    assert (shop.sql(built) > before, shop.sql("SELECT n FROM dial")) == (True, [(1,)])
    airflow.finished(airflow.trigger("form_daily", vars={"n": 2}))
    assert shop.sql("SELECT n FROM dial") == [(2,)]

    # What an environment has built is taken over, under the version that it has there.
    shop.task("dial", "SELECT 3 AS n", folder="form", publish=True)
    shop.cli("--env", "dev", "run", "dial", HONEYHOUSE_DATABASE=shop.database)
    assert shop.sql("SELECT n FROM dial") == [(2,)]
    airflow.finished(airflow.trigger("form_daily"))
    assert shop.sql("SELECT n FROM dial") == [(3,)]
    versions = "SELECT count(*), count(DISTINCT version) FROM hh_partitions WHERE table_name LIKE '%dial'"
    assert shop.sql(versions) == [(2, 1)]


def test_the_alerts_dag_mails_a_report_once(airflow, hook):
    shop = airflow.shop
    shop.write("metrics/hits.yaml", "table: access_log\nmeasures: {requests: count(*)}")
    shop.write(
        "reports/hits.yaml",
        "title: Hits\nsend: {to: ann@example.com, schedule: '0 0 1 1 *', wait: 0s}\n"
        "panels: [{title: Requests, type: number, metrics: hits, values: requests}]",
    )
    [(requests,)] = shop.sql("SELECT sum(requests) FROM traffic_daily")
    with mail_server() as box:
        shop.configure(notify={"webhook": hook.url, "smtp": f"smtp://127.0.0.1:{box.port}"})
        airflow.unpause("alerts")
        for _ in range(2):
            assert airflow.finished(airflow.trigger("alerts")) == {"alerts": "success"}
        airflow.api("dags/honeyhouse_alerts", {"is_paused": True}, "PATCH")
    [mail] = box.received
    assert mail["To"] == "ann@example.com"
    assert f"Requests: {requests:,}" in mail.get_body(["plain"]).get_content()


def test_a_kill_cancels_the_statement(airflow):
    shop = airflow.shop
    shop.task(
        "slow",
        "SELECT sum(length(concat(a.ip, b.ip, c.ip))) AS n FROM access_log a, access_log b, access_log c",
        folder="slow",
    )
    airflow.unpause("slow_daily")
    run = airflow.run_of("slow_daily", "scheduled")
    held = "SELECT 1 FROM hh_leases WHERE name = 'slow/' AND holder IS NOT NULL"
    until(lambda: shop.sql(held), "the statement's start")
    airflow.api(f"{run}/taskInstances/slow.slow", {"new_state": "failed"}, "PATCH")
    # A process that was only killed would neither record this nor give its lease back.
    until(lambda: not shop.sql(held), "the statement's end")
    assert "cancelled" in shop.sql("SELECT error FROM hh_steps WHERE node = 'slow'")[0][0]


def test_it_is_private_and_stops_cleanly(airflow):
    assert os.stat(airflow.password_file).st_mode & 0o777 == 0o600
    assert "already running" in airflow.shop.cli("airflow", "--port", airflow.port, code=1).stderr
    family = psutil.Process(airflow.process.pid).children(recursive=True)
    pids = {each.pid for each in family}
    listening = {
        each.laddr.ip for each in psutil.net_connections() if each.pid in pids and each.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    assert airflow.stop() == 0
    assert [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
