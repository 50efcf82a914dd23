"""A report's panels that name metrics."""

import html
import re
from collections import Counter

import pytest

from honeyhouse.reports.check import check_reports
from honeyhouse.web.offline import offline_report
from tests.metrics import REPORT, people
from tests.support.serving import chart_of, text_of

VISITS = "/reports/visits"


@pytest.fixture(autouse=True)
def _report(visited):
    visited.write("reports/visits.yaml", REPORT)


def test_a_number_is_exact_for_its_range_and_leads_to_explore(site):
    now, before = ({each.who for each in people(*days) if each.page == "/a"} for days in ((24, 30), (17, 23)))
    page = site.panel(f"{VISITS}/visitors", page="/a")
    assert re.search(f"Visitors {len(now)} .* from {len(before)} Partial input", text_of(page))
    link = html.unescape(re.search(r'href="([^"]+)">Explore', page)[1])
    assert link == "/explore/visits?from=2024-03-24&to=2024-03-30&measure=visitors&where=page%3D%2Fa"
    assert f"Visitors {len(now)} " in text_of(site.http.get(link).text)


def test_charts_tables_and_a_funnel(site):
    week = people(24, 30)
    assert chart_of(site.panel(f"{VISITS}/trend"))["series"][0]["y"] == [
        len(people(day, day)) for day in range(24, 31)
    ]
    errors = Counter(each.status for each in week if each.kind == "error")
    stacked = chart_of(site.panel(f"{VISITS}/errors"))["series"]
    assert {int(each["name"]): sum(filter(None, each["y"])) for each in stacked} == errors
    pages = Counter(each.page for each in week)
    rows = site.csv(f"{VISITS}/pages.csv")
    assert rows[0] == ["Page", "Hits", "Error rate"]
    assert [int(row[1]) for row in rows[1:]] == sorted(pages.values(), reverse=True)
    assert "11–20 of 2" in text_of(site.panel(f"{VISITS}/pairs", **{"page.pairs": "2"}))
    assert "21–2" in text_of(site.panel(f"{VISITS}/pairs", **{"page.pairs": "9" * 30}))
    share = len({each.who for each in week}) / len(week)
    assert f"Requests {len(week)} 100.0% ↓ {share:.1%} go on Visitors" in text_of(
        site.panel(f"{VISITS}/steps")
    )
    assert "cannot be shown" not in offline_report(site.service)


def test_a_visitor_s_filter_narrows_a_panel_s_own(site):
    assert "No row matches" in site.panel(f"{VISITS}/errors", kind="ok")
    assert site.csv(f"{VISITS}/errors.csv", kind="error") == site.csv(f"{VISITS}/errors.csv")
    assert site.http.get(f"{VISITS}/filters/page", params={"holding": "蜂"}).json() == ["/蜂"]


@pytest.mark.parametrize(
    ("panel", "said"),
    [
        ("type: number, metrics: visit, values: requests", 'Did you mean "visits"?'),
        ("type: number, metrics: visits, values: visitor", 'Did you mean "visitors"?'),
        ("type: bar, metrics: visits, by: pge, values: requests", 'Did you mean "page"?'),
        ("type: number, metrics: visits, where: status > 1, values: requests", "Write DIMENSION=VALUE"),
        ("type: number, metrics: visits, where: status=x, values: requests", "takes a value of type int"),
        ("type: number, metrics: visits, table: visits, values: requests", 'either a "table" or "metrics"'),
        ("type: funnel, metrics: visits, values: requests", "a value for each step"),
        ("type: number, table: vists, values: count(*)", 'Did you mean "visits"?'),
        ("type: number, table: visits, values: count(*)", "visits is not published"),
    ],
)
def test_check_and_the_page_say_the_same(site, panel, said):
    site.shop.write("reports/visits.yaml", f"title: One\npanels:\n  - {{title: It, {panel}}}\n")
    [fault] = map(str, check_reports(site.service.project()))
    assert fault.startswith("reports/visits.yaml:3: ")
    assert said in fault
    assert said in text_of(site.http.get(VISITS).text)
