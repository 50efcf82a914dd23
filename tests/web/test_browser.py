"""`honeyhouse serve` and the offline report, in Chromium."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from honeyhouse.web.offline import offline_report
from tests.support.serving import Site, downloaded, new_token, server, type_code, watched_page
from tests.web import MARKUP, published_shop

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    made = published_shop(tmp_path_factory.mktemp("browser") / "shop")
    made.write(
        "jobs/over.sql",
        "/* job\nparams: {least: int}\n*/\nSELECT count(*) AS found FROM many WHERE i >= :least",
    )
    return made


@pytest.fixture(scope="module")
def url(shop):
    with server(shop) as started:
        yield started.url
    assert "Traceback" not in started.log.read_text()


@pytest.fixture
def page(browser, url):
    with watched_page(browser, url) as opened:
        yield opened


def panel(page, name):
    return page.locator(f"[data-panel={name}]")


def assert_drawn_with_text_as_text(page):
    expect(page.locator(".chart .cartesianlayer .ytick:first-child")).to_have_count(4)
    expect(panel(page, "trend").locator(".y2tick").first).to_have_text("0%")
    expect(panel(page, "stack").locator(".legendtext", has_text="<img src=x")).to_have_text(MARKUP)
    expect(panel(page, "everyone").get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("main img, .chart a, td a[href='/health']").count() == 0


def test_a_dashboard_is_drawn_filtered_sorted_and_downloaded(page, url):
    page.goto(url)
    assert_drawn_with_text_as_text(page)
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.querySelector('.chart svg').clientWidth < 340")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    legend = panel(page, "stack").locator(".legend").bounding_box()
    assert 0 <= legend["x"] <= legend["x"] + legend["width"] <= 360

    many = panel(page, "many")
    many.get_by_role("link", name="Square").click()
    expect(many.locator("td").first).to_have_text("24")
    many.get_by_role("link", name="Next").click()
    expect(many.locator("td").first).to_have_text("14")
    page.reload()
    expect(many.locator("td").first).to_have_text("14")

    many.get_by_role("link", name="I", exact=True).click()
    expect(many.locator("td").first).to_have_text("0")
    many.get_by_role("link", name="I", exact=True).click()
    expect(many.locator("td").first).to_have_text("24")
    assert "from=2024-03-05&to=2024-03-08" in page.url

    page.get_by_label("Who", exact=True).fill("an")
    expect(page.locator("#choices-who option")).to_have_count(2)
    page.get_by_label("Who", exact=True).fill("ann")
    page.get_by_label("From", exact=True).fill("2024-03-02")
    page.get_by_role("button", name="Apply").click()
    expect(panel(page, "total").locator(".value")).to_have_text("19")
    assert re.search(r"who=ann.*from=2024-03-02", page.url)
    expect(many.locator("td").first).to_have_text("24")
    assert downloaded(page, panel(page, "leaders").get_by_role("link", name="CSV")) == "Who,Total\nann,19\n"

    panel(page, "latest").get_by_role("link", name="Definition").click()
    expect(page.locator(".code")).to_contain_text("count(DISTINCT who) AS people")
    page.get_by_role("link", name="Tables").click()
    page.get_by_label("Find a table").fill("rejects")
    expect(page.locator("tbody tr:visible")).to_have_count(1)
    page.get_by_role("link", name="Health").click()
    expect(page.locator("main")).to_contain_text('"lots" is not an int')


def test_the_query_page(page, url, shop):
    page.goto(f"{url}/query")
    page.get_by_label("Token").fill(new_token(shop, "analyst"))
    page.get_by_role("button", name="Sign in").click()
    run, cells = page.get_by_role("button", name="Run"), page.locator("#result td")
    type_code(page, "SELECT wh FROM events")
    run.click()
    expect(page.get_by_role("alert")).to_contain_text('Did you mean "who"?')
    type_code(page, "SELECT who, 9007199254740993 AS big FROM events WHERE who LIKE '<%'")
    run.click()
    expect(cells).to_have_text([MARKUP, "9007199254740993"])
    expect(page.locator("#caveats .badge")).to_have_text(["No input", "Partial input"])
    assert downloaded(page, page.get_by_role("link", name="CSV")).endswith(",9007199254740993\n")

    page.get_by_label("What to run").select_option("over")
    page.get_by_label("least").fill("20")
    run.click()
    expect(cells).to_have_text(["5"])
    expect(page.locator("#caveats")).to_be_hidden()
    page.reload()
    expect(cells).to_have_text(["5"])
    expect(page.locator("#history tr")).to_have_count(3)
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{url}/query")
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_offline_report_needs_nothing_else(page, shop, tmp_path):
    with closing(Site(shop)) as site:
        (file := tmp_path / "report.html").write_text(offline_report(site.service))
    page.context.set_offline(True)
    page.goto(file.as_uri())
    assert_drawn_with_text_as_text(page)
    assert "\n'=1+1,1," in downloaded(page, panel(page, "everyone").get_by_role("link", name="CSV"))
    panel(page, "latest").get_by_role("link", name="Definition").click()
    expect(page.locator(".code:visible")).to_contain_text("count(DISTINCT who) AS people")
    page.get_by_role("link", name="Sales", exact=True).click()
    expect(panel(page, "total").locator(".value")).to_be_visible()
    panel(page, "total").get_by_role("link", name="Partial input").click()
    expect(page.get_by_text("Input is not complete for 2024-03-08")).to_be_in_viewport()
