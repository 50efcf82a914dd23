"""What the panels show, which is the same from each kind of database, and from the engine."""

import io
from contextlib import closing

import pytest
from python_calamine import CalamineWorkbook

from honeyhouse.reports.panel_types import chart
from tests.support.projects import event
from tests.support.serving import Site, chart_of, text_of
from tests.web import FORMULA, MARKUP, QUOTE, published_shop

pytestmark = pytest.mark.xdist_group("panels")
SALES = "/reports/sales"


@pytest.fixture(
    scope="module", params=["sqlite", "mariadb", "mysql", pytest.param("engine", marks=pytest.mark.slow)]
)
def site(request, tmp_path_factory, database_server):
    """The engine answers for a role that has a condition on rows, which here is true of them all."""
    url = None if request.param in ("sqlite", "engine") else database_server(request.param).new_database()
    shop = published_shop(tmp_path_factory.mktemp("panels") / "shop", url)
    with closing(Site(shop)) as opened:
        if request.param == "engine":
            names = ["daily", "by_who", "many", "cents", "dated", "added"]
            tables = {name: {"rows": "1 < 2"} for name in names}
            shop.configure(roles={"some": {"reports": ["sales", "exact", *names], "tables": tables}})
            opened.http = opened.client("ann", role="some").http
        yield opened


def test_a_chart_past_its_limit_says_so_and_its_csv_is_whole(site, monkeypatch):
    whole = site.csv(f"{SALES}/stack.csv")
    for spare, is_refused in ((0, False), (-1, True)):
        monkeypatch.setattr(chart, "MOST_POINTS", len(whole) - 1 + spare)
        assert ("the chart has over" in site.panel(f"{SALES}/stack")) == is_refused
    assert site.csv(f"{SALES}/stack.csv") == whole


def test_numbers_are_set_against_as_many_days_before(site):
    for panel, expected in {
        # The 3rd had no input, so the 7th is left out of the comparison with it.
        "total": "30 ▲ 160.0% from 10 to 26, over 3 days with input in both",
        "people": "6 ▲ 150.0% from 2 to 5",
        "latest": "2 ▲ 100.0% from 1 to 2",
        "mean": "3.33 ▲ 30.0% from 2.50 to 3.25",
    }.items():
        assert expected in text_of(site.panel(f"{SALES}/{panel}"))
    assert "37 No earlier period" in text_of(site.panel(f"{SALES}/total", **{"from": "2024-03-02"}))
    assert float(site.csv(f"{SALES}/mean.csv")[1][0]) == pytest.approx(30 / 9, rel=1e-12)


def test_a_panel_says_how_fresh_and_how_whole_it_is(site):
    whole, latest, beyond = (site.panel(f"{SALES}/total", to=f"2024-03-0{day}") for day in (7, 8, 9))
    assert "Updated" in whole
    assert 'href="/tables/by_who#definition"' in whole
    assert "data through 8 Mar 2024" in beyond
    assert ["Partial input" in each for each in (whole, latest)] == [False, True]
    assert ["1 day missing" in each for each in (latest, beyond)] == [False, True]
    assert ["Not filtered by date" in each for each in (whole, site.panel(f"{SALES}/many"))] == [False, True]
    assert "No data" in site.panel(f"{SALES}/total", to="2020-01-01")


@pytest.mark.parametrize(
    ("who", "total"), [("ann", "12"), ("Ann", "1"), (QUOTE, "4"), (MARKUP, "2"), ("' OR ''='", "")]
)
def test_a_filter_is_a_value(site, who, total):
    assert site.csv(f"{SALES}/total.csv", who=who)[1] == [total]


def test_a_filter_has_its_column_s_type_and_a_panel_without_it_says_so(site):
    assert site.csv(f"{SALES}/people.csv", total="1")[1] == ["3"]
    shown = text_of(site.http.get(SALES, params={"total": "one"}).text)
    assert 'takes a value of type bigint, and "one" is not one. It is not applied. Total 30' in shown
    assert site.http.get(f"{SALES}/total.csv", params={"total": "one"}).status_code == 400
    assert "Not filtered by Who" in site.panel(f"{SALES}/mean", who="ann")
    assert site.http.get(f"{SALES}/filters/who", params={"holding": "%"}).json() == [QUOTE]


def test_charts(site):
    trend = chart_of(site.panel(f"{SALES}/trend"))
    series, _ = trend["series"]
    assert trend["x"] == [f"2024-03-0{day}" for day in (5, 6, 7, 8)]
    assert [series[key] for key in ("y", "low", "high")] == [[8, 7, 4, 11], [7, 6, 3, 10], [10, 9, 6, 13]]
    leaders = chart_of(site.panel(f"{SALES}/leaders"))
    assert (leaders["x"], leaders["series"][0]["y"]) == (["ann", "bo", QUOTE], [12, 10, 4])
    for name in ("stack", "heat"):
        rows = {each["name"]: each["y"] for each in chart_of(site.panel(f"{SALES}/{name}"))["series"]}
        assert (len(rows), rows["ann"]) == (6, [5, 6, None, 1])


def test_a_table_is_sorted_and_paged_and_its_csv_is_whole(site):
    asked = {"sort.many": "-2", "page.many": "3"}
    assert "4 16 3 9 2 4 1 1 0 0 21–25 of 25" in text_of(site.panel(f"{SALES}/many", **asked))
    assert "21–25 of 25" in text_of(site.panel(f"{SALES}/many", **{"page.many": "9" * 30}))
    assert site.csv(f"{SALES}/many.csv", **asked)[1:] == [[str(i), str(i * i)] for i in range(24, -1, -1)]
    assert "ann 12 1 to 13" in text_of(site.panel(f"{SALES}/everyone"))
    head, *rows = site.csv(f"{SALES}/everyone.csv")
    assert head == ["Who", "Total", "Total (low)", "Total (high)"]
    assert [row[0] for row in rows] == ["ann", "bo", QUOTE, MARKUP, f"'{FORMULA}", "Ann"]


def test_a_table_has_every_digit_of_a_decimal_and_rounds_a_double_only_on_the_page(site):
    wide = "-120000000000000000000.01"
    rows = site.csv("/tables/many/rows.csv", **{"sort.rows": "5"})[1:]
    assert [row[0] for row in rows] == [str(i) for i in range(25)]
    assert (rows[0][3:], rows[1][2]) == (["0.00", wide], str(1 / 7))
    assert f"{wide} 1 1 0.14 0.25" in text_of(site.panel("/tables/many/rows"))
    panel = "{title: It, type: table, table: many, by: narrow, values: wide}"
    site.shop.write("reports/exact.yaml", f"title: Exact\nfilters: [narrow, wide]\npanels: [{panel}]")
    assert site.csv("/reports/exact/it.csv", wide=wide, narrow="0")[1:] == [["0.00", wide]]
    assert site.csv("/reports/exact/it.csv", wide=wide.replace(".01", ".02"))[1:] == []
    (site.shop.root / "reports/exact.yaml").unlink()


def test_a_download_is_for_excel_and_has_no_noise(site):
    cents = "SELECT CAST(i / 10 AS DECIMAL(5,2)) AS exact, i / 10 AS rough, '蜂' AS name FROM many WHERE i IN (1, 2)"
    site.shop.task("cents", cents, publish=True)
    site.shop.run()
    panel = "{title: It, type: table, table: cents, by: name, values: {A: sum(exact), B: sum(rough)}}"
    site.shop.write("reports/cents.yaml", f"title: Cents\npanels: [{panel}]")
    assert site.http.get("/reports/cents/it.csv").content == "Name,A,B\n蜂,0.30,0.3\n".encode("utf-8-sig")
    book = CalamineWorkbook.from_filelike(io.BytesIO(site.http.get("/reports/cents/it.xlsx").content))
    assert book.get_sheet_by_index(0).to_python() == [["Name", "A", "B"], ["蜂", 0.3, 0.3]]
    (site.shop.root / "reports/cents.yaml").unlink()


@pytest.mark.parametrize("column", ["day", "moment", "compact"])
def test_a_panel_names_the_days_of_a_table_with_no_partitions(site, column):
    days = "date_add('2024-03-01', i) AS day, CAST(concat(date_add('2024-03-01', i), ' 23:30:00') AS TIMESTAMP) AS moment"
    site.shop.task(
        "dated", f"SELECT i, {days}, CAST(20240301 + i AS STRING) AS compact FROM many", publish=True
    )
    site.shop.run()
    panels = f"""[{{title: It, type: number, table: dated, time: {column}, values: sum(i)}},
      {{title: Steps, type: funnel, table: dated, time: {column}, by: i, values: count(*) * max(i)}}]"""
    site.shop.write("reports/dated.yaml", f"title: Dated\ndays: 2\npanels: {panels}")
    shown = text_of(site.http.get("/reports/dated").text)
    assert "It 47 ▲ 9.3% from 43" in shown
    assert "Steps 24 24 100.0% ↓ 95.8% go on 23 23 95.8%" in shown
    assert site.csv("/reports/dated/it.csv", **{"from": "2024-03-02", "to": "2024-03-04"})[1] == ["6"]
    (site.shop.root / "reports/dated.yaml").unlink()


def test_pages_need_no_engine_and_follow_each_run(site):
    shop = site.shop
    shop.task("added", "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'", publish=True)
    assert "Not published yet" in site.http.get("/tables/added").text
    shop.load("events", [event("2024-03-02", n=40)])
    shop.run()
    if not site.service.settings.roles:
        (shop.root / "var/tables").rename(shop.root / "var/away")
    assert site.csv("/tables/added/rows.csv", to="2024-03-02")[1:] == [
        ["2024-03-02", "43"],
        ["2024-03-01", "3"],
    ]
    assert "30 ▼ 48.0% from 50 to 26" in text_of(site.http.get("/").text)
