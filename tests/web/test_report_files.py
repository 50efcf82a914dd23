"""What `check` and the page say of a report's file."""

from contextlib import closing

import pytest

from honeyhouse.reports.check import check_reports
from tests.support.serving import Site, text_of
from tests.web import REPORT, published_shop

pytestmark = pytest.mark.xdist_group("report files")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(published_shop(tmp_path_factory.mktemp("files") / "shop"))) as opened:
        yield opened


def faults(site, panel):
    site.shop.write("reports/one.yaml", f"title: One\npanels:\n  - {{title: It, {panel}}}\n")
    return [str(each) for each in check_reports(site.service.project())]


@pytest.mark.parametrize(
    ("panel", "said"),
    [
        ("type: number, table: dialy, values: sum(total)", 'Did you mean "daily"?'),
        ("type: number, table: daily, values: sum(totl)", 'Did you mean "total"?'),
        ("type: number, table: daily, vaules: sum(total)", 'Did you mean "values"?'),
        ("type: piechart, table: daily, values: sum(total)", "Choose from: number, line"),
        (
            "type: number, table: private, values: sum(n)",
            "Put `publish: true` in the header of sql/tasks/private.sql",
        ),
        ("type: number, table: daily, values: total", 'say how "total" is combined'),
        ("type: number, table: by_who, values: sum(who)", "where a number is needed"),
        ("type: number, table: daily, values: sleep(1)", 'no function "sleep"'),
        ("type: number, table: daily, values: (SELECT 1)", "cannot compute"),
        ("type: heatmap, table: daily, by: ds, values: total", "takes two columns"),
        ("type: line, table: daily, by: ds, values: {value: total, low: total}", "low and high go together"),
        ("type: table, table: daily, where: total IN (1, 2)", "put quotes around"),
        ("type: line, table: daily, by: ds, values: {A: if(total > 1, 1, 0)}", "put quotes around"),
        ("type: number, table: daily, values: avg(total), format: percent", "belongs to a value"),
        ("type: number, table: daily, values: sum(total) AS views", "{views: FORMULA}"),
        ("type: table, table: daily, where: \"ds = '{{ ds }}'\"", "no Jinja"),
        ("type: table, table: daily, sort: best", 'no column "best"'),
        ("type: table, table: daily, where: sum(total) > 1", "cannot hold an aggregate"),
        (f"type: number, table: daily, values: '{'(' * 500}1{')' * 500}'", "nested"),
    ],
    ids=lambda value: value[:60],
)
def test_a_fault_is_named_with_its_line(site, panel, said):
    [fault] = faults(site, panel)
    assert fault.startswith("reports/one.yaml:3: ")
    assert said in fault


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("sum(people)", "distinct count"),
        ("SUM(People) / 1000", "distinct count"),
        ("sum(total) + sum(2 * people)", "distinct count"),
        ("coalesce(sum(if(total > 1, people, 0)), 0)", "distinct count"),
        ("sum(mean)", "ratio"),
    ],
)
def test_what_does_not_add_up_is_never_summed_over_days(site, formula, said):
    [fault] = faults(site, f"type: number, table: daily, values: '{formula}'")
    assert said in fault
    assert said in site.panel("/reports/one/it")
    assert site.http.get("/reports/one/it.csv").status_code == 400


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("avg(people)", 12 / 7),
        ("sum(total) / sum(people)", 40 / 12),
        ("sum(mean * events)", 40),
        ("'sum(if(people > 1, 1, 0))'", 4),
        ("{value: sum(people), adds_up: true}", 12),
    ],
)
def test_what_is_sound_is_allowed(site, values, expected):
    assert faults(site, f"type: number, table: daily, values: {values}") == []
    assert float(site.csv("/reports/one/it.csv")[1][0]) == pytest.approx(expected)


def test_a_saved_file_shows_at_once_and_a_fault_spares_the_rest(site):
    site.shop.write("reports/edited.yaml", "title: A\npanels: a: b\n")
    assert "reports/edited.yaml:2: this is not valid YAML" in site.http.get("/reports/edited").text
    site.shop.write("reports/edited.yaml", REPORT.replace("last(people)", "last(peple)"))
    shown = text_of(site.http.get("/reports/edited").text)
    assert ('Did you mean "people"?' in shown, "30 ▲ 160.0%" in shown) == (True, True)
    assert "reports/edited.yaml:7" in site.shop.cli("check", code=1).stderr
    (site.shop.root / "reports/edited.yaml").unlink()
    assert site.http.get("/reports/edited").status_code == 404


def test_a_chart_does_not_pick_one_of_several_rows(site):
    assert faults(site, "type: line, table: by_who, by: ds, values: total") == []
    assert "several rows for one point" in site.panel("/reports/one/it")


def test_a_report_as_people_write_it(site):
    site.shop.write(
        "reports/typed.yaml",
        """\
title: Typed
filters: who, total
panels:
  - {title: Total, type: bar, table: by_who, by: who, values: sum(total), limit: 2}
  - {title: Total, type: table, table: by_who, by: who, values: sum(total), sort: SUM(total) desc}
  - title: Total
    type: table
    table: by_who
    by: ds, who
    values:
      - Once: total
      - Twice: 2 * total
""",
    )
    assert site.csv("/reports/typed/total.csv")[1:] == [["ann", "20"], ["bo", "12"]]
    assert site.csv("/reports/typed/total_2.csv")[1] == ["ann", "20"]
    assert site.csv("/reports/typed/total_3.csv", who="bo", total="2") == [
        ["Day", "Who", "Once", "Twice"],
        ["2024-03-01", "bo", "2", "4"],
    ]
    (site.shop.root / "reports/typed.yaml").unlink()


def test_a_file_as_people_save_it(site):
    typed = (
        REPORT.replace("type: number", "type: Number")
        .replace("table: by_who", "table: BY_WHO")
        .replace("sum(", "SUM(")
    )
    site.shop.write(
        "reports/Sales Copy.YML",
        b"\xef\xbb\xbf---\r\ndescription:\r\n" + typed.replace("\n", " \r\n").encode(),
    )
    assert site.csv("/reports/sales-copy/everyone.csv") == site.csv("/reports/sales/everyone.csv")
    (site.shop.root / "reports/Sales Copy.YML").unlink()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (REPORT.replace("  ", "\t"), "not with tabs"),
        (REPORT.replace("title: Sales", "title:\xa0Sales"), "no-break space"),
        (f"```yaml\n{REPORT}```", "``` lines"),
    ],
    ids=["tabs", "no-break space", "fence"],
)
def test_what_an_editor_hides_is_named(site, text, said):
    site.shop.write("reports/one.yaml", text)
    assert said in text_of(site.http.get("/reports/one").text)
