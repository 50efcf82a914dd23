"""Explore, and panels of metrics, in Chromium at a desktop's and a phone's width."""

import re

import pytest
from playwright.sync_api import expect

from tests.metrics import METRICS, REPORT, people
from tests.support.serving import downloaded, server, watched_page
from tests.web import MARKUP

pytestmark = pytest.mark.xdist_group("explore")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def url(visited):
    visited.write("reports/visits.yaml", REPORT)
    with server(visited, "--no-worker") as started:
        yield started.url
    assert "Traceback" not in started.log.read_text()


@pytest.fixture(params=[1280, 360])
def page(request, browser, url):
    with watched_page(browser, url) as opened:
        opened.set_viewport_size({"width": request.param, "height": 800})
        yield opened


def expect_requests(page, rows):
    expect(page.locator("[data-measure=requests] .value")).to_have_text(str(len(rows)))
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def row(page, dimension, label):
    return page.locator(f"[data-dimension={dimension}] li").filter(has=page.get_by_text(label, exact=True))


def click_on(page, marks, at):
    """A chart is drawn again when its size settles, so the pointer goes to the mark until that answers."""
    centre = """([marks, at]) => {
        const mark = document.querySelectorAll(marks)[at];
        mark?.scrollIntoView({block: "center"});
        const box = mark?.getBoundingClientRect();
        return box?.width && [box.x + box.width / 2, box.y + box.height / 2];
    }"""
    for _ in range(100):
        x, y = page.wait_for_function(centre, arg=[marks, at]).json_value()
        page.mouse.move(x + 2, y)
        page.mouse.move(x, y)
        page.wait_for_timeout(300)
        if page.locator(".hoverlayer > *").count():
            break
    page.mouse.down()
    page.mouse.up()


def test_clicks_filter_everything_and_back_undoes_them(page, url):
    week = people(24, 30)
    page.goto(f"{url}/explore/visits")
    expect_requests(page, week)
    assert "from=2024-03-24&to=2024-03-30" in page.url
    expect(page.locator(".chips .badge")).to_have_text("Partial input")

    row(page, "page", "/a").locator(".pick").click()
    expect_requests(page, [each for each in week if each.page == "/a"])
    page.get_by_label("Search Page").press_sequentially("ONERROR")
    expect(page.locator("[data-dimension=page] li")).to_have_count(1)
    expect(page.get_by_label("Search Page")).to_be_focused()
    row(page, "page", MARKUP).locator(".pick").click()
    chosen = [each for each in week if each.page in ("/a", MARKUP)]
    expect_requests(page, chosen)
    expect(page.locator("[data-chip=page] b")).to_have_text(["/a", MARKUP])
    assert page.locator("main img").count() == 0

    page.get_by_label("Exclude 404").click()
    expect_requests(page, [each for each in chosen if each.status != 404])
    page.locator("#verb-page").click()
    others = [each for each in week if each.page not in ("/a", MARKUP) and each.status != 404]
    expect_requests(page, others)
    page.reload()
    expect_requests(page, others)
    page.go_back()
    page.go_back()
    expect_requests(page, chosen)
    page.get_by_role("link", name="Clear all").click()
    expect_requests(page, week)

    page.get_by_role("link", name="Week", exact=True).click()
    click_on(page, ".chart .bars .point", 1)
    expect_requests(page, people(25, 30))

    page.get_by_role("link", name="Two-way table").click()
    page.get_by_label("Down").select_option("kind")
    expect(page.locator(".two-way tbody tr")).to_have_count(3)
    page.get_by_label("Across").select_option("page")
    expect(page.locator(".two-way thead a").first).to_have_text("/")
    page.locator(".two-way tbody tr", has_text="error").locator("td a").first.click()
    cell = [each for each in people(25, 30) if (each.kind, each.page) == ("error", "/")]
    expect_requests(page, cell)
    page.get_by_role("link", name="Rows", exact=True).click()
    expect(page.locator(".rows tbody tr")).to_have_count(len(cell))
    expect_requests(page, cell)
    assert (
        len(downloaded(page, page.locator(".rows").get_by_role("link", name="CSV")).splitlines())
        == len(cell) + 1
    )


def test_a_panel_leads_to_explore_and_a_heatmap_has_its_numbers(page, url):
    page.goto(f"{url}/reports/visits?from=2024-03-01&kind=ok")
    heat = page.locator("[data-panel=heat]")
    expect(heat.locator(".ytick")).to_have_count(30)
    expect(heat.locator(".heatmap-label").first).to_have_text(
        str(sum(each.kind == "ok" for each in people(1, 1)))
    )
    assert page.evaluate(
        "[...document.querySelectorAll('[data-panel=pairs] .scroll')].every((box) => box.scrollWidth <= box.clientWidth || innerWidth > 760)"
    )
    click_on(page, "[data-panel=leaders] .bars .point", 0)
    expect(page).to_have_url(re.compile("/explore/visits"))
    expect_requests(page, [each for each in people() if (each.kind, each.page) == ("ok", "/")])


def test_a_cell_and_a_row_lead_to_their_own_figure_and_whole_numbers_have_whole_ticks(page, url, visited):
    panel = "metrics: visits, where: [status=404, status=500], values: requests"
    visited.write("metrics/hours.yaml", METRICS.replace("  page: page", "  part: hour(ts) DIV 8"))
    visited.write(
        "reports/errors.yaml",
        f"""\
title: Errors
panels:
  - {{title: Heat, type: heatmap, by: [part, status], {panel.replace("visits", "hours")}}}
  - {{title: Codes, type: table, by: status, {panel}}}
""",
    )
    page.goto(f"{url}/reports/errors")
    heat = page.locator("[data-panel=heat]")
    expect(heat.locator(".xtick")).to_have_text(["0", "1", "2"])
    click_on(page, "[data-panel=heat] .heatmap-label", 0)
    expect_requests(page, [each for each in people() if each.status == 404 and each.ts.hour < 8])
    page.goto(f"{url}/reports/errors")
    page.get_by_role("link", name="500", exact=True).click()
    expect_requests(page, [each for each in people() if each.status == 500])
