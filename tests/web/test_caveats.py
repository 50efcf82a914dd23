"""Promise 6 on the pages: no figure is shown without the reasons to doubt it."""

import html
import re
import shutil
import threading
from contextlib import closing, suppress
from datetime import timedelta
from urllib.parse import unquote

import pytest

from honeyhouse import HoneyhouseError, watching
from honeyhouse.monitoring import caveats
from honeyhouse.periods import utc_now
from honeyhouse.state import arrivals
from honeyhouse.web.offline import offline_report
from honeyhouse.workspace import Workspace
from tests.support.projects import event
from tests.support.scheduling import fire
from tests.support.serving import Site, chart_of, text_of
from tests.support.trust import DAILY, expire_first_day

pytestmark = pytest.mark.slow

SHOWN = "SELECT sum(n) AS n FROM inner_task WHERE ds = '{{ ds }}'"
REPORT = """\
title: Sales
days: 1
panels:
  - {title: Total, type: number, table: shown, values: sum(n)}
  - {title: Mean, type: number, table: shown, values: "avg(coalesce(n, 0))"}
  - {title: Days, type: number, table: shown, values: count(*)}
  - {title: Trend, type: line, table: shown, by: ds, values: "coalesce(n, 0)"}
"""
TOTAL = "/reports/sales/total"


def days(first, last):
    return {"from": f"2024-03-{first:02}", "to": f"2024-03-{last:02}"}


@pytest.fixture
def site(shop):
    """`events` is complete for 1 to 4 March, with 1 to 4. `shown` has them by way of `inner_task`."""
    shop.source()
    shop.task("inner_task", DAILY)
    shop.task("shown", SHOWN, publish=True)
    shop.write("reports/sales.yaml", REPORT)
    lines = [event(f"2024-03-0{day}", n=day) for day in (1, 2, 3, 4)]
    shop.load("events", lines, "first.log", complete_through="2024-03-04")
    shop.run()
    with closing(Site(shop)) as opened:
        assert (badges(opened.panel(TOTAL)), "change good" in opened.panel(TOTAL)) == ({}, True)
        yield opened


def badges(panel):
    """Where each badge leads."""
    found = re.findall(r'<a class="badge \w+" href="([^"]+)"[^>]*>([^<]+)</a>', panel)
    return {html.unescape(label): link for link, label in found}


def cause(site, link):
    """What the Health page says at the place to which a badge leads."""
    path, _, anchor = link.partition("#")
    return text_of(re.search(rf'(?s)<li id="{unquote(anchor)}">.*?</li>', site.http.get(path).text)[0])


def run_and_fail(shop):
    with pytest.raises(HoneyhouseError):
        shop.run()


def fail_a_check(shop):
    shop.task("inner_task", DAILY, checks={"assert": ["n < 10"]})
    shop.load("events", [event("2024-03-04", n=50)])
    run_and_fail(shop)


def warn_of_a_check(shop):
    shop.task("inner_task", DAILY, warn={"assert": ["n < 10"]})
    shop.load("events", [event("2024-03-04", n=50)])
    shop.run()


def lose_a_file(shop):
    [*_, file] = sorted((shop.root / "var/tables/inner_task").rglob("*.parquet"))
    file.unlink()


def refuse_a_file(shop):
    with suppress(HoneyhouseError):
        shop.load("events", ["not a record"] * 50, "wrong.log")


def read_too_little(shop):
    expire_first_day(shop)
    shop.task("inner_task", DAILY.replace("ds =", "ds <="))
    shop.load("events", [event("2024-03-05")], complete_through="2024-03-05")
    shop.run()


@pytest.mark.parametrize(
    ("mishap", "label", "told"),
    [
        (fail_a_check, "Failed: inner_task", "n < 10"),
        (warn_of_a_check, "Check warning: inner_task", "n < 10"),
        (lambda shop: shop.task("shown", "SELECT m FROM events", publish=True), "Broken", '"m"'),
        (lambda shop: shop.task("inner_task", "SELEC"), "Broken: inner_task", "inner_task.sql"),
        (lambda shop: shop.write("schemas/events.json", "{"), "Broken: events", "events.json"),
        (lambda shop: (shop.root / "sql/tasks/shown.sql").unlink(), "Task deleted", "expire --orphans"),
        (lambda shop: shop.task("inner_task", DAILY + " AND n > 0"), "Stale", "input changed"),
        (lambda shop: shop.load("events", [event("2024-03-04", "bo")]), "Stale", "shown 2024-03-04"),
        (lambda shop: shop.load("events", [event("2024-03-05")]), "Stale", "2024-03-05 has yet to be built"),
        (lose_a_file, "Damaged: inner_task", "lost its files for ds=2024-03-04"),
        (refuse_a_file, "File refused: events", "wrong.log"),
        (read_too_little, "Too little input: inner_task", "had expired from events"),
    ],
)
def test_a_panel_links_to_what_is_wrong_and_is_not_green(site, mishap, label, told):
    mishap(site.shop)
    assert "All clear" not in site.http.get("/health").text
    panel = site.panel(TOTAL)
    assert told in cause(site, badges(panel)[label])
    assert ("change level" in panel, "change good" in panel) == (True, False)
    assert told in text_of(offline_report(site.service))


def test_a_badge_is_on_table_pages_and_downloads_and_goes_with_its_cause(site):
    fail_a_check(site.shop)
    assert list(badges(site.http.get("/tables/shown").text)) == ["Failed: inner_task"]
    plain = site.http.get(f"{TOTAL}.csv")
    assert plain.headers["Honeyhouse-Caveats"] == "failed"
    assert plain.headers["Content-Disposition"].endswith("sales-total.csv")
    linked = site.http.get(re.search(r'href="([^"]+)" download', site.panel(TOTAL))[1])
    assert unquote(linked.headers["Content-Disposition"]).endswith("sales-total (failed).csv")
    assert linked.text == plain.text
    site.shop.task("inner_task", DAILY)
    site.shop.run()
    assert (badges(site.panel(TOTAL)), "change good" in site.panel(TOTAL)) == ({}, True)


def test_a_fault_elsewhere_or_on_other_days_leaves_a_panel_alone(site):
    site.shop.task("unrelated", "SELEC")
    site.shop.load("events", [event("2024-03-01", "bo"), event(str(utc_now().date()))])
    assert badges(site.panel(TOTAL, **days(3, 3))) == {}
    # The 2nd is compared with the 1st, which a chart of the 2nd is not.
    assert list(badges(site.panel(TOTAL, **days(2, 2)))) == ["Stale"]
    assert badges(site.panel("/reports/sales/trend", **days(2, 2))) == {}
    # Today is not over, so it is not overdue.
    assert badges(site.panel(TOTAL)) == {}


def test_old_code_upstream_reaches_only_the_days_that_read_it(site):
    two_days = SHOWN.replace("= '{{ ds }}'", "BETWEEN date_sub('{{ ds }}', 1) AND '{{ ds }}'")
    site.shop.task("shown", two_days, publish=True)
    site.shop.run()
    expire_first_day(site.shop)
    site.shop.task("inner_task", DAILY + " AND n > 0")
    site.shop.run()
    found = [badges(site.panel("/reports/sales/trend", **days(day, day))) for day in (1, 2, 3)]
    assert list(map(list, found)) == [["Old code: inner_task"], ["Old code: inner_task"], []]
    assert "inner_task 2024-03-01 is frozen" in cause(site, found[1]["Old code: inner_task"])


def test_a_table_over_all_time_says_that_it_is_frozen(site):
    site.shop.task("ever", "SELECT sum(n) AS n FROM events", publish=True)
    site.shop.run()
    expire_first_day(site.shop)
    assert "run ever --force" in cause(site, badges(site.http.get("/tables/ever").text)["Frozen"])


def test_a_deadline_that_passes_shows_with_no_change_of_the_ledger(site, monkeypatch):
    site.shop.source(quiet_after="1h")
    assert badges(site.panel(TOTAL)) == {}
    monkeypatch.setattr(caveats, "utc_now", lambda: utc_now() + timedelta(hours=2))
    monkeypatch.setattr(watching, "_STATUS_SECONDS", 0)
    assert list(badges(site.panel(TOTAL))) == ["Source quiet: events"]


def test_pages_plan_once_for_as_long_as_nothing_changes(site, monkeypatch):
    planned = []
    status = caveats.status
    monkeypatch.setattr(
        caveats, "status", lambda *given: planned.append(list(given[0].nodes)) or status(*given)
    )
    monkeypatch.setattr(watching, "_STATUS_SECONDS", 0)
    site.shop.task("unrelated", DAILY)
    for path in ("/reports/sales", "/reports/sales?to=2024-03-02", f"{TOTAL}.csv", "/tables/shown"):
        site.http.get(path)
    assert planned == [["events", "inner_task", "shown"]]


def test_a_day_with_no_input_is_a_gap_and_counts_in_nothing(site):
    site.shop.load("events", [event("2024-03-06", n=5)], complete_through="2024-03-06")
    site.shop.run()
    chart = chart_of(site.panel("/reports/sales/trend", **days(4, 6)))
    assert (chart["series"][0]["y"], chart["gaps"]) == ([4, None, 5], ["2024-03-05"])
    assert site.csv("/reports/sales/mean.csv", **days(4, 6))[1:] == [["4.5"]]
    assert "9 ▲ 125.0% from 4, over 2 days with input in both" in text_of(site.panel(TOTAL, **days(4, 6)))
    assert "5 No earlier period" in text_of(site.panel(TOTAL))
    assert text_of(site.panel("/reports/sales/days", **days(5, 5))).startswith("Days No input")
    assert site.csv("/reports/sales/days.csv", **days(5, 5)) == [["Days"]]
    link = badges(site.panel(TOTAL, **days(4, 6)))["No input: 1 day"]
    assert "No input for 2024-03-05: inner_task, shown" in cause(site, link)
    assert "All clear" not in site.http.get("/health").text


def test_a_scheduled_run_over_an_old_log_does_not_open_the_report_on_zeros(site):
    for task in ("inner_task", "shown"):
        fire(site.shop, task, "2024-06-02 00:00", now="2024-06-03 00:00")
    assert site.shop.sql("SELECT max(ds) FROM shown") == [("2024-06-01",)]
    assert "Total 4 ▲ 33.3% from 3" in text_of(site.http.get("/").text)


def test_partial_input_names_the_days_the_origin_and_a_remedy_that_works(site):
    shop = site.shop
    shop.load("events", [event("2024-03-05 10:00:00")], origin="web 2")
    shop.load("events", [event("2024-03-06"), event("2024-03-07")], "first.log")
    shop.run()
    page = site.http.get("/reports/sales", params=days(1, 6)).text
    told = text_of(page).partition("About these figures")[2]
    assert "not complete for 2024-03-05 to 2024-03-06. Origin web 2 of events is loaded only up to" in told
    assert "2024-03-05 10:00. Load the later files" in told
    assert "honeyhouse load events --origin 'web 2' --complete-through 2024-03-06" in told
    assert "2024-03-05 to 2024-03-07. Origin web 2" in cause(site, badges(page)["Partial input"])
    shop.cli("load", "events", "--origin", "web 2", "--complete-through", "2024-03-06")
    assert "No origin lags now" in site.panel(TOTAL, **days(1, 6))
    shop.run()
    assert badges(site.panel(TOTAL, **days(1, 6))) == {}


def test_health_links_only_to_tables_that_have_a_page(site):
    site.shop.task("only_a_view", "CREATE VIEW recent AS SELECT who FROM events")
    page = site.http.get("/health").text
    assert "only_a_view" in page
    links = set(re.findall(r'href="(/tables/[^"]+)"', page))
    assert {site.http.get(link).status_code for link in links} == {200}


def test_health_keeps_refusals_and_shows_each_day(site):
    refuse_a_file(site.shop)
    site.shop.load("events", [event("2024-03-04", "bo"), *[event("2024-03-06")] * 200, "?"])
    shown = text_of(site.http.get("/health").text)
    assert "6 Mar 2024 Partial 1 1 200 5 Mar 2024 No input – – – 4 Mar 2024 2 0 2 3 Mar 2024 1 0 1" in shown
    assert re.search(r"Refused files .* events wrong\.log .* Not under this name", shown)
    assert "File refused" not in shown
    site.shop.load("events", [event("2024-03-05")], "wrong.log")
    shown = text_of(site.http.get("/health").text)
    assert ("wrong.log" in shown, "Not under this name" in shown) == (True, False)


def test_only_a_source_s_latest_refusals_are_kept(shop, any_database, monkeypatch):
    shop.use_database(any_database)
    with closing(Workspace(shop.root)) as workspace:
        kept = workspace.ledger.arrivals
        kept.note_refusals("other", {"old.log": "wrong"})
        for n in range(arrivals.REFUSALS_KEPT + 2):
            monkeypatch.setattr(arrivals, "utc_now", lambda n=n: utc_now() + timedelta(minutes=n + 1))
            kept.note_refusals("events", {f"{n}.log": "wrong"})
        expected = [f"{n}.log" for n in range(arrivals.REFUSALS_KEPT + 1, 1, -1)]
        assert [each.path for each in kept.refusals()] == [*expected, "old.log"]


@pytest.mark.parametrize("storage", ["not mounted", "out of reach", "silent"])
def test_a_server_that_cannot_see_the_storage_says_so_and_claims_no_damage(site, monkeypatch, storage):
    shop = site.shop
    answered = threading.Event()
    if storage == "not mounted":
        for folder in ("raw", "tables"):
            shutil.rmtree(shop.root / "var" / folder)
    elif storage == "out of reach":
        shop.configure(targets={"local": {"storage": "unknown://place"}})
    else:
        monkeypatch.setattr(Workspace, "inspect_storage", lambda *_: answered.wait())
        monkeypatch.setattr(watching, "_LONG_WAIT_SECONDS", 0.1)
    with closing(Site(shop)) as blind:
        shown = text_of(blind.http.get("/health").text)
        assert "has not checked the storage" in shown
        assert ("Damaged" in shown, "All clear" in shown) == (False, False)
        assert "4 ▲ 33.3% from 3" in text_of(blind.panel(TOTAL))
    answered.set()
