"""The editor and the query page, in Chromium."""

import re
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.editing import git, keep_in_git
from tests.support.environments import DAILY, EDITED, OWN_DAY, start
from tests.support.projects import Shop
from tests.support.serving import ENDLESS, Site, new_token, server, type_code, watched_page

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("editor")]
expect.set_options(timeout=60_000)
OPTIONS = """/* job
params:
  who: {type: string, default: ann}
  days: {type: array<string>, default: null}
*/
SELECT concat('[', :who, ']') AS who, :days IS NULL AS has_no_days"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    made = start(Shop(tmp_path_factory.mktemp("editor") / "shop"))
    made.write("jobs/options.sql", OPTIONS)
    keep_in_git(made)
    return made


@pytest.fixture(scope="module")
def served(shop):
    with server(shop) as started:
        yield started
    assert "Traceback" not in started.log.read_text()


@pytest.fixture
def person(browser, served, shop):
    @contextmanager
    def signed_in(name, path, scope="edit"):
        with watched_page(browser, served.url) as page:
            page.goto(served.url + path)
            page.get_by_label("Token").fill(new_token(shop, name, scope))
            press(page, "Sign in")
            yield page

    return signed_in


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def text_in(page):
    return page.evaluate("ace.edit(document.querySelector('.ace_editor')).getValue()")


def write(page, text):
    type_code(page, text)
    expect(page.locator("#saved")).to_have_text("Saved in your draft")


def apply(page, why=""):
    press(page, "Apply…")
    page.get_by_label("Why").fill(why)
    press(page, "Apply")


def test_a_query_becomes_a_task_that_is_tried_scheduled_applied_and_run(person, shop, served):
    with person("ann", "/query") as page:
        type_code(page, "SELECT who FROM events")
        press(page, "Save as a task")
        page.get_by_label("Name").fill("ads/by_who")
        press(page, "Create")
        expect(page.locator("#path")).to_have_text("sql/ads/by_who.sql")
        assert text_in(page) == "SELECT who FROM events"

        write(page, "/* task\n# For the sales team.\ndescription: Sums\n*/\nSELECT wh\nFROM events")
        expect(page.locator("#problems")).to_contain_text(re.compile(r'by_who.sql:5.*"who"', re.S))
        expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("5")
        page.keyboard.insert_text(" WHERE ")
        expect(page.locator(".ace_autocomplete")).to_be_hidden()
        page.keyboard.type("wh")
        expect(page.locator(".ace_autocomplete .ace_line").first).to_contain_text("who string, in events")
        page.keyboard.press("Tab")
        assert text_in(page).endswith("WHERE who")

        body = f"SELECT ds AS day, sum(n) AS total\nFROM events {OWN_DAY}\nGROUP BY ds"
        write(page, f"/* task\n# For the sales team.\ndescription: Sums\n*/\n{body}")
        expect(page.locator("#problems")).to_have_text("No errors")
        expect(page.locator("#reads")).to_contain_text(re.compile("events.*2024-03-03"))
        page.get_by_label("Daily at").fill("02:30")
        page.get_by_label("Publish").check()
        page.get_by_label("Never NULL").fill("day, total")
        page.get_by_label("From", exact=True).fill("2024-03-01")
        expect(page.locator("#text")).to_contain_text("not_null")
        press(page, "Preview")
        expect(page.locator("#answer td:nth-child(2)")).to_have_text(["1", "2", "3"])
        press(page, "Chart")
        expect(page.locator("#answer .scatterlayer .point")).to_have_count(3)
        assert not (shop.root / "sql/ads/by_who.sql").exists()

        page.reload()
        expect(page.get_by_label("Schedule")).to_have_value("30 2 * * *")
        press(page, "Plan")
        expect(page.locator("#answer td").first).to_have_text("by_who")
        apply(page, "Add the sums")
        expect(page.locator("#answer")).to_contain_text("Applied sql/ads/by_who.sql, in the commit")
        assert git(shop, "log", "-1", "--format=%an: %s") == "ann: Add the sums"
        assert (shop.root / "sql/ads/by_who.sql").read_text() == (
            "/* task\n# For the sales team.\ndescription: Sums\nschedule: 30 2 * * *\npublish: true\n"
            f"checks:\n  not_null: [day, total]\n*/\n{body}"
        )

        press(page, "Run…")
        page.get_by_label("First day").fill("2024-03-02")
        press(page, "Run")
        expect(page.locator("#answer")).to_contain_text("Built 2 partitions.")
        assert shop.sql("SELECT ds, total FROM by_who") == [("2024-03-02", 2), ("2024-03-03", 3)]
        page.get_by_role("link", name="Runs").click()
        page.locator("#runs tr", has_text="ann in the editor").get_by_role("link").click()
        expect(page.locator("#steps tbody")).to_contain_text("by_who")
        page.get_by_role("link", name="Graph").click()
        page.locator(".graph a", has_text="twice").hover()
        expect(page.locator(".graph a:not(.dim) span")).to_have_text(["events", "daily", "twice"])
        expect(page.locator(".graph a.warn")).to_contain_text("by_who")


def test_two_people_change_one_file_and_an_earlier_version_is_put_back(person, shop):
    file = shop.root / "sql/tasks/daily.sql"
    first = file.read_text()
    opened = "/edit?file=sql/tasks/daily.sql"
    with person("bob", opened) as bob, person("cy", opened) as cy:
        write(bob, first.replace(DAILY, EDITED))
        write(cy, f"{first} -- <b>Cy's</b>")
        press(bob, "Diff")
        expect(bob.locator("#answer section", has_text="twice").locator("td:last-child")).to_have_text(
            ["6", "60"]
        )
        apply(bob)
        expect(bob.locator("#output h2")).to_have_text("Applied")

        apply(cy)
        expect(cy.get_by_label("Yours")).to_have_value(f"{first} -- <b>Cy's</b>")
        expect(cy.locator("dialog mark")).to_have_text(EDITED)
        assert "Cy" not in file.read_text()
        cy.get_by_label("Yours").fill(f"{file.read_text()} -- Cy's")
        press(cy, "Keep mine")
        expect(cy.locator("#saved")).to_have_text("Saved in your draft")
        apply(cy)
        expect(cy.locator("#output h2")).to_have_text("Applied")
        assert file.read_text().endswith(f"{EDITED} -- Cy's")

        press(bob, "Versions")
        bob.locator("dialog summary", has_text="bob").click()
        bob.locator("dialog details").last.get_by_role("button", name="Put this back").first.click()
        expect(bob.locator("#saved")).to_have_text("Saved in your draft")
        apply(bob)
        expect(bob.locator("#draft")).to_have_text("Your draft is empty")
        assert file.read_text() == first


def test_nothing_typed_is_lost_to_a_cut_network_or_to_another_tab(person, shop):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    with person("di", "/edit?file=sql/tasks/people.sql") as page:
        page.on("dialog", lambda dialog: dialog.accept())
        # A route that is added while signing in still navigates may not take effect.
        expect(page.locator("#saved")).to_have_text("As in the project")
        page.route("**/api/edit/file", lose_the_answer)
        type_code(page, "SELECT 1 AS n")
        expect(page.locator("#saved")).to_contain_text("Not saved yet")
        page.context.set_offline(True)
        page.unroute_all(behavior="wait")
        page.keyboard.insert_text(", 2 AS m")
        address = page.url
        page.goto("about:blank")
        page.context.set_offline(False)
        page.goto(address)
        expect(page.locator("#saved")).to_have_text("Saved in your draft")
        assert text_in(page) == "SELECT 1 AS n, 2 AS m"

        page.context.set_offline(True)
        type_code(page, "SELECT 3 AS n")
        expect(page.locator("#saved")).to_contain_text("Not saved yet")
        page.context.set_offline(False)
        expect(page.locator("#saved")).to_have_text("Saved in your draft")

        other = page.context.new_page()
        other.goto(address)
        expect(other.locator("#text")).to_contain_text("SELECT 3 AS n")
        write(other, "SELECT 4 AS n")
        type_code(page, "SELECT 5 AS n")
        expect(page.locator("dialog mark")).to_have_text("SELECT 4 AS n")
        press(page, "Keep mine")
        expect(page.locator("#saved")).to_have_text("Saved in your draft")
        press(page, "Discard")
        expect(page.locator("#saved")).to_have_text("As in the project")
        page.locator("#text").click()
        page.keyboard.press("Control+z")
        assert text_in(page) == "SELECT 5 AS n"


def test_a_file_becomes_a_dashboard_for_one_who_follows_the_printed_link(browser, served, tmp_path):
    lines = [f"2024-03-0{1 + n % 3} 10:00:00;{['Oslo', 'Köln'][n % 2]};{n}" for n in range(100)]
    (sample := tmp_path / "Orders March.csv").write_text("\n".join(["Time;City;Amount", *lines, "a;b"]))
    with watched_page(browser, served.url) as page:
        page.goto(re.search(r"http\S+sign-in\S+", served.log.read_text())[0])
        page.get_by_role("link", name="Edit", exact=True).click()
        press(page, "New…")
        page.get_by_label("Kind").select_option("descriptor")
        page.locator("input[type=file]").set_input_files(sample)
        press(page, "Create")
        expect(page.locator("#answer")).to_contain_text("gives 100 rows, 1 reject")
        expect(page.locator("#answer section", has_text="Rejects")).to_contain_text("a;b")
        write(page, text_in(page).replace('"city"', '"town"'))
        apply(page)
        expect(page.locator("#output h2")).to_have_text("Applied")
        press(page, "Load it")
        page.get_by_role("link", name="Open the table orders").click()
        page.get_by_role("link", name="Draft a first dashboard").click()
        expect(page.locator("#problems")).to_have_text("No errors")
        apply(page)
        page.get_by_role("link", name="Open orders").click()
        expect(page.locator(".measures .value")).to_have_text(["100", "4,950"])
        expect(page.locator(".list", has_text="Town")).to_contain_text("Köln")


def test_the_query_page_keeps_one_job_and_outlasts_the_network(person, shop):
    with person("eve", "/query", "sql") as page:
        cells, state = page.locator("#result td"), page.locator("#state")
        type_code(page, ENDLESS)
        page.get_by_role("button", name="Run").dblclick()
        expect(state).to_have_text("Running")
        type_code(page, "SELECT ds, n, repeat('long ', 99) AS words FROM daily ORDER BY ds")
        dropped = []

        def drop_the_first_two(route):
            answer = route.fetch()
            dropped.append(route.request.url)
            if len(dropped) == 1:
                route.abort()
            elif len(dropped) == 2:
                route.fulfill(status=502, body="<h1>Bad Gateway</h1>")
            else:
                route.fulfill(response=answer)

        page.route("**/api/jobs", drop_the_first_two)
        press(page, "Run")
        expect(cells).to_have_count(9)
        assert len(dropped) == 3
        expect(page.locator("#history .badge")).to_have_text(["succeeded", "cancelled"])
        expect(page.locator("#failure")).to_be_hidden()
        cells.nth(2).get_by_role("button").click()
        expect(page.locator("dialog pre")).to_have_text("long " * 99)
        press(page, "Close")
        press(page, "Chart")
        expect(page.locator("#chart .point")).to_have_count(3)
        page.locator("#names summary", has_text="daily").click()
        link = page.url

        type_code(page, "SELEC 1")
        press(page, "Run")
        expect(page.locator("#problem")).to_contain_text("SELECT")
        page.reload()
        expect(page.locator("#sql")).to_contain_text("SELEC 1")
        type_code(page, "SELECT n FROM daily WHERE ds = 2024-03-01")
        press(page, "Run")
        expect(page.locator("#hint")).to_contain_text("'2024-03-01'")

        page.get_by_label("What to run").select_option("options")
        page.locator("[data-param=who]").fill("")
        press(page, "Run")
        expect(cells).to_have_text(["[]", "true"])

        secret = page.context.cookies()[0]["value"]
        for _ in range(10):
            page.request.post(link.replace("query", "api/jobs"), data={"sql": "SELECT 1", "wait": 60})
        press(page, "Sign out")
        page.goto(link)
        page.get_by_label("Token").fill(secret)
        press(page, "Sign in")
        expect(cells).to_have_count(9)
        press(page, "Older")
        expect(page.locator("#history .badge").last).to_have_text("cancelled")

        with closing(Site(shop)) as site:
            site.service.tokens.revoke("eve")
        press(page, "Run")
        page.get_by_role("link", name="Sign in again").click()
        expect(page.get_by_label("Token")).to_be_visible()
