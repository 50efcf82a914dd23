"""Mailed reports and alerts on metrics, through a real mail server, and reports as files."""

import html
import re
from contextlib import closing
from datetime import date, datetime, timedelta

import pytest
from python_calamine import CalamineWorkbook

from honeyhouse import HoneyhouseError
from honeyhouse.telling.due import send_due
from honeyhouse.workspace import Workspace
from tests.metrics import REPORT, people
from tests.support import free_port
from tests.support.listeners import mail_server, webhook
from tests.support.projects import event
from tests.support.serving import text_of
from tests.web import MARKUP

pytestmark = pytest.mark.slow

METRICS = """\
table: events
dimensions: [who]
measures: {total: sum(n), mean: avg(n)}
"""
MAILED = """\
title: Sales
days: 2
send: {to: [ann@example.com, bo@example.com], schedule: "0 8 * * *"}
panels:
  - {title: Total, type: number, metrics: sales, values: total}
  - {title: Events, type: number, table: daily, values: sum(events)}
  - {title: Trend, type: line, table: daily, by: ds, values: events}
  - {title: People, type: table, metrics: sales, by: who, values: [total]}
"""


@pytest.fixture
def box(shop):
    with mail_server() as started:
        notify = {"smtp": f"smtp://127.0.0.1:{started.port}", "url": "https://bi.example/"}
        shop.configure(notify=notify)
        started.notify = notify
        shop.source()
        shop.write("metrics/sales.yaml", METRICS)
        yield started


def notify(shop, now):
    notices = []
    with closing(Workspace(shop.root)) as workspace:
        send_due(workspace, datetime.fromisoformat(now), notices.append)
    return [(each.kind, each.status) for each in notices]


def body(mail, kind="plain"):
    return mail.get_body([kind]).get_content().replace("\r\n", "\n")


def test_a_report_waits_for_its_input_and_goes_once(shop, box):
    shop.task("daily", "SELECT count(*) AS events FROM events WHERE ds = '{{ ds }}'", publish=True)
    shop.write("reports/sales.yaml", MAILED)
    shop.load("events", [event(f"2024-03-0{day}", MARKUP, day) for day in (1, 2, 3, 4)])
    shop.run()
    assert notify(shop, "2024-03-05T08:05") == [("report", "waiting")]
    shop.load("events", [event("2024-03-05 01:00:00", n=100)])
    shop.run()
    assert notify(shop, "2024-03-05T08:10") == [("report", "sent")]
    [mail] = box.received
    assert (mail["Subject"], mail["To"]) == ("[shop] Sales, 3–4 Mar 2024", "ann@example.com, bo@example.com")
    link = "https://bi.example/reports/sales?from=2024-03-03&to=2024-03-04"
    for part in ("Total: 7  ▲ 133.3% from 3", "Events: 2  No change", "2024-03-04      1", link):
        assert part in body(mail)
    page = body(mail, "html")
    assert "Total 7 ▲ 133.3% from 3" in text_of(page)
    assert f"{MARKUP} 7" in text_of(page)
    assert html.escape(link) in page
    assert not re.search("<script|<img|<link", page)

    # Late data repairs a day that was mailed.
    shop.load("events", [event("2024-03-04", "late")])
    shop.run()
    assert notify(shop, "2024-03-06T07:59") == []
    assert notify(shop, "2024-03-06T10:59") == [("report", "waiting")]
    assert notify(shop, "2024-03-06T11:00") == [("report", "sent")]
    assert box.received[1]["Subject"] == "[shop] Sales, 4–5 Mar 2024 (partial input)"
    assert "Input is not complete for 2024-03-05" in body(box.received[1])
    # Of many missed firings one is sent, and it says that the data has stopped.
    assert notify(shop, "2024-04-01T08:00") == [("report", "sent")]
    assert "Not all of its tables have data up to 31 Mar 2024" in body(box.received[2])


def test_a_mail_that_fails_is_sent_the_next_time(shop, box):
    shop.write("reports/sales.yaml", re.sub(".*table: daily.*\n", "", MAILED))
    shop.load("events", [event(str(date.today() - timedelta(20)))])
    shop.configure(notify={"smtp": f"smtp://127.0.0.1:{free_port()}"})
    assert "cannot be mailed through 127.0.0.1" in shop.cli("notify", code=1).stderr
    shop.configure(notify=box.notify)
    assert [(each["name"], each["status"]) for each in shop.json("notify")] == [("sales", "sent")]
    assert shop.json("notify") == []
    assert len(box.received) == 1
    shop.configure(notify={})
    with pytest.raises(HoneyhouseError, match="send needs a mail server"):
        notify(shop, "2024-03-01")


def five_weeks(last):
    """Up to Friday 29 March. On the Fridays before it, bo has 10, 20, 90 and 30."""
    fridays = {1: 10, 8: 20, 15: 90, 22: 30}
    lines = []
    for day in range(1, 29):
        lines += [
            event(f"2024-03-{day:02}", "ann", 50),
            event(f"2024-03-{day:02}", "bo", fridays.get(day, 40)),
        ]
    return [*lines, *(event("2024-03-29", *each) for each in last)]


def test_an_alert_says_what_is_usual_and_who_changed(shop, box):
    alerts = """alerts:
  - {name: drop, measure: total, when: value < 0.7 * usual, by: who}
  - {name: calm, measure: total, when: value > 2 * previous}
  - {name: bo, measure: total, where: who=bo, when: value = 0}
"""
    shop.write("metrics/sales.yaml", METRICS + alerts)
    with webhook() as hook:
        shop.configure(notify=box.notify | {"email": "bi@example.com", "webhook": hook.url})
        shop.load("events", five_weeks([("ann", 49)]))
        # The 29th is partial, and the 28th is in order.
        assert notify(shop, "2024-03-30T01:00") == []
        shop.load("events", [event("2024-03-30")])
        hook.status = 500
        with pytest.raises(HoneyhouseError, match="answered 500"):
            notify(shop, "2024-03-30T10:00")
        hook.status = 200
        assert notify(shop, "2024-03-30T10:05") == [("metric", "sent")] * 2
        shop.load("events", [event("2024-03-29", "late", 1), event("2024-02-20")])
        assert notify(shop, "2024-03-30T10:10") == []
    assert [each["subject"] for each in hook.received] == ["sales.drop", "sales.bo"]
    assert [each["Subject"] for each in box.received] == [
        "[shop] Sales, drop: Total was 49 on 29 Mar 2024",
        "[shop] Sales, bo: Total was 0 on 29 Mar 2024",
    ]
    assert body(box.received[0]) == (
        "Total was 49 on 29 Mar 2024.\n"
        "Usual for a Friday: 75 (▼ 34.7%).\n"
        "The day before: 90 (▼ 45.6%).\n"
        "The alert's condition is: value < 0.7 * usual\n\n"
        "Most of the change, by who:\n"
        "- bo: 0, usually 25\n\n"
        "https://bi.example/explore/sales?from=2024-03-29&to=2024-03-29&measure=total\n"
    )


def test_a_mean_by_hour_is_explained_by_weight_and_a_stale_table_waits(shop, box):
    shop.source(partition="hour")
    shop.task("copy", "SELECT who, n FROM events WHERE ds = '{{ ds }}' AND hr = '{{ hr }}'")
    alert = "alerts: [{name: slow, measure: mean, grain: hour, when: value > 2 * previous, by: who}]"
    shop.write("metrics/sales.yaml", METRICS.replace("events", "copy") + alert)
    shop.configure(notify=box.notify | {"email": "bi@example.com"})
    for hour, many, few in ((7, 1, 1), (8, 10, 12)):
        lines = [event(f"2024-03-01 0{hour}:0{n}:00", "many", many) for n in range(9)]
        shop.load(
            "events",
            [*lines, event(f"2024-03-01 0{hour}:30:00", "few", few)],
            complete_through=f"2024-03-01T0{hour}",
        )
        if hour == 7:
            shop.run()
    assert notify(shop, "2024-03-01T09:05") == [("metric", "waiting")]
    shop.run()
    assert notify(shop, "2024-03-01T09:10") == [("metric", "sent")]
    assert "Usual for a Friday at 08:00: not known." in body(box.received[0])
    assert "by who:\n- many: 10, before 1\n\n" in body(box.received[0])


def test_a_report_as_a_file(visited, tmp_path):
    visited.write("reports/visits.yaml", REPORT)
    days = ("--from", "2024-03-10", "--to", "2024-03-13")
    visitors = len({each.who for each in people(10, 13)})
    assert (
        "There is no input for 2024-03-12"
        in visited.cli("report", "visits", tmp_path / "a.xlsx", *days).stderr
    )
    book = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    assert book.sheet_names == ["Summary", "Trend", "Errors", "Leaders", "Heat", "Pages", "Pairs", "Steps"]
    summary = book.get_sheet_by_name("Summary").to_python()
    assert [row[:2] for row in summary[1:]] == [
        ["From", date(2024, 3, 10)],
        ["To", date(2024, 3, 13)],
        ["Visitors", visitors],
        ["No input", ""],
    ]
    assert book.get_sheet_by_name("Trend").to_python()[1][:2] == [date(2024, 3, 10), len(people(10, 10))]
    visited.cli("report", "visits", tmp_path / "a.html", *days)
    assert f'<strong class="value">{visitors}</strong>' in (tmp_path / "a.html").read_text()
    assert "Use .html or .xlsx" in visited.cli("report", "visits", tmp_path / "a.pdf", code=2).stderr
    assert 'Did you mean "visits"?' in visited.cli("report", "visit", tmp_path / "b.html", code=2).stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.html", "a.xlsx"]


def test_check_reads_a_report_s_sending(shop, box):
    report = re.sub(".*table: daily.*\n", "", MAILED)
    shop.write("reports/a.yaml", report.replace("ann@", "ann at "))
    shop.write("reports/b.yaml", report.replace("0 8 * * *", "at eight"))
    said = shop.cli("check", code=1).stderr
    assert 'reports/a.yaml:3: send: "ann at example.com" is not an email address' in said
    assert 'reports/b.yaml:3: send.schedule: "at eight" is not a cron schedule' in said


def test_a_mailed_column_has_the_same_places_in_each_row(shop, box):
    shop.write("metrics/halves.yaml", "table: events\ndimensions: [who]\nmeasures: {half: sum(n) / 2}")
    shop.write(
        "reports/halves.yaml",
        "title: Halves\nsend: {to: ann@example.com, schedule: 0 8 * * *, wait: 0s}\n"
        "panels: [{title: People, type: table, metrics: halves, by: who}]",
    )
    shop.load("events", [event("2024-03-01", "ann", 4), event("2024-03-01", "bo", 3)])
    notify(shop, "2024-03-02T09:00")
    [mail] = box.received
    assert "ann 2.00 bo 1.50" in " ".join(body(mail).split())
