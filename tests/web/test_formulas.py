"""Formulas, whose answers are the same from each kind of database."""

from contextlib import closing

import pytest
import yaml

from tests.support.projects import Shop
from tests.support.serving import Site

pytestmark = pytest.mark.xdist_group("formulas")
TABLE = """
SELECT n, CAST(n / 4 AS DECIMAL(30, 2)) AS wide, CAST(n / 2 AS FLOAT) AS half, n > 1 AS is_many, who,
  date_add('2024-03-01', n) AS seen, array(n) AS items
FROM (SELECT 1 AS n, 'ann' AS who UNION ALL SELECT 2, 'bo' UNION ALL SELECT 10, NULL) t
"""


@pytest.fixture(scope="module", params=["sqlite", "mariadb", "mysql"])
def site(request, tmp_path_factory, database_server):
    shop = Shop(tmp_path_factory.mktemp("formulas") / "shop")
    shop.use_database(None if request.param == "sqlite" else database_server(request.param).new_database())
    shop.task("t", TABLE, publish=True)
    shop.run()
    with closing(Site(shop)) as opened:
        yield opened


def answer(site, formula):
    panel = {"title": "It", "type": "number", "table": "t", "values": formula}
    site.shop.write("reports/one.yaml", yaml.safe_dump({"title": "One", "panels": [panel]}))
    return site.http.get("/reports/one/it.csv")


def test_answers(site):
    for formula, expected in {
        "sum(n) / count(*)": 13 / 3,
        "avg(n) - -1": 16 / 3,
        "sum(n * 0.5 + half)": 13,
        "max(wide) * 2": 5,
        "last(n)": 13,
        "coalesce(sum(n) / 0, NULL, 7)": 7,
        "count(DISTINCT is_many) + count(who)": 4,
        "sum(if(n IN (1, 2.0, NULL), n, 0))": 3,
        "sum(if(n NOT BETWEEN 2 AND 9 AND who IS NOT NULL OR NOT is_many = true, n, NULL))": 1,
        "sum(if(seen >= '2024-03-03', n, 0))": 12,
        "sum(if(n = '2', n, 0))": 2,
        "sum(if(is_many BETWEEN (n IN (1, 2.5)) AND true, n, 0))": 12,
        "count(items)": 3,
    }.items():
        assert float(answer(site, formula).text.split()[1]) == pytest.approx(expected), formula
    assert answer(site, "max(coalesce(who, 'cy'))").text.split()[1] == "cy"


def test_what_the_databases_would_answer_differently_is_refused(site):
    for formula, said in {
        "sum(if(who = 1, 1, 0))": "who is text, where a number is needed",
        "max(seen + 1)": "seen is text",
        "max(coalesce(n, who))": "n is a number, where text is needed",
        "sum(CAST(half AS INT))": "cannot compute CAST",
        "sum(int(half))": "no function",
        "sum(n % 2)": "cannot compute %",
        "sum(DISTINCT n)": "cannot compute",
        "sum(n) OVER ()": "a window function",
        "sum(max(n))": "is an aggregate",
        "sum(is_many)": "cannot take (boolean)",
        "last(n, n)": "does not take 2 arguments",
    }.items():
        refusal = answer(site, formula)
        assert (refusal.status_code, said in refusal.text) == (400, True), formula
