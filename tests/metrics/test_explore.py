"""Explore's page and downloads, against counts made in Python."""

import html
import io
import re
from collections import Counter
from contextlib import closing

from python_calamine import CalamineWorkbook

from tests.metrics import GAP, people
from tests.support.projects import event
from tests.support.serving import Site, chart_of, text_of

WEEK = {"from": "2024-03-22", "to": "2024-03-28"}


def explore(site, name="visits", **asked):
    answer = site.http.get(f"/explore/{name}", params=asked)
    assert answer.status_code == 200, answer.text
    return answer.text


def listed(page, dimension):
    """A top list's rows, each as its label and its figures."""
    section = re.search(rf'(?s)data-dimension="{dimension}".*?</section>', page)[0]
    rows = re.findall(r'(?s)<span class="label">(.*?)</span>(.*?)</a>', section)
    return [(html.unescape(label), text_of(figures)) for label, figures in rows]


def label(page):
    return {None: "(none)", "": "(empty)"}.get(page, page)


def test_measures_are_set_against_the_days_before(site):
    now, before = (len({each.who for each in people(*days)}) for days in ((27, 28), (25, 26)))
    shown = text_of(explore(site, **{"from": "2024-03-27", "to": "2024-03-28"}))
    assert f"Visitors {now} {'▲' if now > before else '▼'} {abs(now / before - 1):.1%}" in shown
    assert "Changes are from 25–26 Mar 2024." in shown
    assert "No earlier period" in explore(site, **{"from": "2024-03-02", "to": "2024-03-09"})


def test_a_day_with_no_input_is_a_gap_and_is_left_out_of_both_sides(site):
    page = explore(
        site, **{"from": f"2024-03-{GAP - 1}", "to": f"2024-03-{GAP + 1}", "where": "page=/nowhere"}
    )
    assert "No row matches" in page
    page = explore(site, **{"from": f"2024-03-{GAP - 1}", "to": f"2024-03-{GAP + 1}"})
    first, last = len(people(GAP - 1, GAP - 1)), len(people(GAP + 1, GAP + 1))
    chart = chart_of(page)
    assert (chart["series"][0]["y"], chart["gaps"]) == ([first, None, last], [f"2024-03-{GAP}"])
    before = len(people(GAP - 4, GAP - 4) + people(GAP - 2, GAP - 2))
    assert f"from {before} to {first + last}, over 2 days with input in both" in page
    assert 'href="#caveats" title="There is no input for 2024-03-12' in page


def test_an_hour_with_no_row_is_zero_and_a_cut_week_is_named_by_its_days(site):
    chart = chart_of(explore(site, **{"from": "2024-03-02", "to": "2024-03-02"}))
    by_hour = Counter(each.ts.hour for each in people(2, 2))
    assert chart["series"][0]["y"] == [by_hour[hour] for hour in range(24)]
    assert chart["picks"][7] == {"from": "2024-03-02T07", "to": "2024-03-02T07"}
    chart = chart_of(explore(site, grain="week", **WEEK))
    assert (chart["x"], chart["picks"][1]) == (
        ["22–24 Mar 2024", "25–28 Mar 2024"],
        {"from": "2024-03-25", "to": "2024-03-28"},
    )


def test_a_list_is_searched_and_sorted_by_change_over_all_its_values(site):
    now, before = (Counter(label(each.page) for each in people(*days)) for days in ((28, 28), (27, 27)))
    day = {"from": "2024-03-28", "to": "2024-03-28", "more": "page"}
    for order, sign in (("rise", -1), ("fall", 1)):
        rows = listed(explore(site, **day, **{"order.page": order}), "page")
        assert {name: int(figures.split()[0]) for name, figures in rows} == {
            name: now[name] for name in now | before
        }
        differences = [sign * (now[name] - before[name]) for name, _ in rows]
        assert differences == sorted(differences)
    count = sum(each.page == "o'hara 100%" for each in people(22, 28))
    share = count / len(people(22, 28))
    assert listed(explore(site, **WEEK, **{"find.page": "HARA 100%"}), "page") == [
        ("o'hara 100%", f"{count} {share:.1%}")
    ]


def test_a_list_is_narrowed_by_other_filters_and_not_by_its_own(site):
    page = explore(site, where=["kind=error", "page=/a"], **WEEK)
    kinds = Counter(each.kind for each in people(22, 28) if each.page == "/a")
    assert {name: int(figures.split()[0]) for name, figures in listed(page, "kind")} == kinds
    assert {name for name, _ in listed(page, "status")} == {"404", "500"}


def test_the_two_way_table_counts_each_total_by_itself(site):
    def visitors(**wanted):
        rows = (
            each
            for each in people(22, 28)
            if all(getattr(each, key) == value for key, value in wanted.items())
        )
        return len({each.who for each in rows})

    shown = text_of(explore(site, view="table", measure="visitors", down="status", across="kind", **WEEK))
    assert f"All ok error All {visitors()} {visitors(kind='ok')} {visitors(kind='error')}" in shown
    assert f" 404 {visitors(status=404)} {visitors(status=404)} " in shown
    days = " ".join(str(len(people(day, day))) for day in range(22, 29))
    assert f"All {len(people(22, 28))} {days}" in text_of(
        explore(site, view="table", across="period", **WEEK)
    )


def test_rows_and_downloads(site):
    chosen = [each for each in people(24, 30) if each.page == "/蜂"]
    assert str(chosen[-1].ts) in explore(site, view="rows", where="page=/蜂")
    rows = site.csv("/explore/visits/rows.csv", where="page=/蜂")
    assert rows[0] == ["When", "Page", "Status", "Kind", "Who", "Paid"]
    assert rows[1:] == [
        [str(each.ts), "/蜂", str(each.status), each.kind, each.who, each.paid] for each in reversed(chosen)
    ]
    answer = site.http.get("/explore/visits/figures.xlsx", params={"by": "page", "where": "page=/蜂"})
    assert answer.headers["Content-Disposition"].endswith("visits-page%20%28partial%20input%29.xlsx")
    book = CalamineWorkbook.from_filelike(io.BytesIO(answer.content))
    assert book.get_sheet_by_index(0).to_python()[1][:2] == ["/蜂", len(chosen)]
    assert book.get_sheet_by_name("About these figures").to_python()[1][0] == "Partial input"


def test_a_mistake_in_the_url_is_told_and_the_page_stays(site):
    asked = {
        "from": "2024-03-28",
        "to": "2024-03-22",
        "where": ["status=high", "pge=/"],
        "measure": "x",
        "grain": "year",
    }
    shown = text_of(explore(site, **asked))
    for part in (
        "the other way round",
        'type int, and "high"',
        'Did you mean "page"?',
        f"Requests {len(people(22, 28))}",
    ):
        assert part in shown
    assert site.http.get("/explore/visits/figures.csv", params=asked).status_code == 400
    assert site.http.get("/explore/visit").status_code == 404
    assert site.visitor(Host="bi.example").get("/explore/visits").status_code == 401
    for days in (
        {"from": "1900-01-01", "to": "2999-12-31", "grain": "hour"},
        {"to": "1900-01-01"},
        {"from": "2999-12-31"},
    ):
        assert "cannot be shown" not in explore(site, **days)


def test_tables_of_every_kind_and_a_file_with_a_fault(shop):
    shop.source()
    shop.task("everyone", "SELECT who, sum(n) AS n FROM events GROUP BY who")
    shop.task(
        "monthly",
        "SELECT sum(n) AS n FROM events WHERE ds BETWEEN '{{ ds }}' AND '{{ ds_end }}'",
        every="month",
    )
    shop.write(
        "metrics/everyone.yaml",
        "table: everyone\ndimensions: {who: who, bad: whom}\nmeasures: {n: sum(n), odd: sum(n) / 0}",
    )
    shop.write("metrics/monthly.yaml", "table: monthly\nmeasures: {n: sum(n)}")
    shop.write("metrics/typo.yaml", "table: event\nmeasures: {n: count(*)}")
    with closing(Site(shop)) as site:
        assert "Nothing is here yet" in explore(site, "monthly")
        assert 'Did you mean "events"?' in text_of(explore(site, "typo"))
        shop.load("events", [event("2024-02-29", n=2), event("2024-03-02", "bo", 3)])
        shop.run()
        assert site.http.get("/").headers["Location"] == "/explore/everyone"
        page = explore(site, "everyone")
        assert listed(page, "who") == [("bo", "3 60.0%"), ("ann", "2 40.0%")]
        assert 'Did you mean "who"?' in text_of(page)
        assert "2 rows" in text_of(explore(site, "monthly", view="rows", **{"from": "2024-02-01"}))
        page = explore(site, "monthly", **{"from": "2024-03-10", "to": "2024-03-11"})
        assert "N 3 ▲ 50.0%" in text_of(page)
        assert chart_of(page)["x"] == ["Mar 2024"]
        assert "1–31 Mar 2024. Changes are from 1–29 Feb 2024." in text_of(page)


def test_each_odd_value_s_link_picks_its_own_rows(shop):
    shop.source()
    people = ["nobody", "\\N", "\\\\N", "'ann'", " ann", "ann"]
    shop.load("events", [event("2024-03-01", who, n) for n, who in enumerate(people, 1)])
    shop.write(
        "metrics/odd.yaml",
        """\
table: events
dimensions:
  who: nullif(who, 'nobody')
  far: CASE n WHEN 1 THEN CAST('NaN' AS DOUBLE) ELSE (n - 4) * 1e308 END
measures: {n: sum(n)}
""",
    )
    with closing(Site(shop)) as site:
        page = explore(site, "odd")
        assert [name for name, _ in listed(page, "who")] == [*people[:0:-1], "(none)"]
        assert {"NaN", "Infinity", "-Infinity"} < {name for name, _ in listed(page, "far")}
        links = re.findall(r'(?s)class="pick" href="(.*?)".*?class="num">(\d+)<', page)
        assert len(links) == 12
        for link, figure in links:
            assert site.http.get(f"/api/metrics/odd{html.unescape(link)}").json() == [{"n": int(figure)}]
        assert "cannot be shown" not in explore(site, "odd", view="table")


def test_a_long_list_of_distinct_counts_is_exact_whether_or_not_the_busiest_values_lead(shop):
    shop.source()
    # The lower a value of n, the more people it has. On the second day one robot makes 30 others the busiest.
    rows = [(day, f"p{who}", n) for day in (1, 2) for n in range(100) for who in range(max(1, 12 - n))]
    rows += [(2, "robot", n) for n in range(50, 80) for _ in range(13)]
    shop.load("events", [event(f"2024-03-0{day}", who, n) for day, who, n in rows])
    shop.write(
        "metrics/long.yaml",
        "table: events\ndimensions: {n: 'nullif(n, 0)'}\nmeasures: {people: count(DISTINCT who)}",
    )
    with closing(Site(shop)) as site:
        for day in ("2024-03-01", "2024-03-02"):
            page = explore(site, "long", where="n!=1", **{"from": day, "to": day})
            found = [(name, int(figures.split()[0])) for name, figures in listed(page, "n")]
            assert found == [("(none)", 12), *((str(n), 12 - n) for n in range(2, 9))]
            assert "99 values" in page
