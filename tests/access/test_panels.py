"""A role's panels, which the engine answers, beside those of a database that has only the role's rows."""

from contextlib import closing

import pytest
import yaml

from tests.support.projects import Shop, event
from tests.support.serving import Site, text_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("a role's panels")]
TODAY = "FROM events WHERE ds = '{{ ds }}'"
TASKS = {
    "kinds": f"SELECT who, n, cast(who AS binary) AS bytes, array(who) AS tags {TODAY}",
    "parts": "CREATE TABLE IF NOT EXISTS parts (n int) PARTITIONED BY (ds string, who string);"
    f" INSERT OVERWRITE TABLE parts PARTITION (ds = '{{{{ ds }}}}', who) SELECT n, who {TODAY}",
    "ints": "CREATE TABLE IF NOT EXISTS ints (who string, n int) PARTITIONED BY (dt int);"
    f" INSERT OVERWRITE TABLE ints PARTITION (dt = {{{{ ds_nodash }}}}) SELECT who, n {TODAY}",
}
SUMS = {"values": {"Sum": "sum(n)", "Last": "last(n)"}}
PANELS = {
    "parts": {"table": "parts", "by": "who", **SUMS},
    "ints": {"table": "ints", "by": "who", **SUMS},
    "bytes": {"table": "kinds", "values": {"Bytes": "count(DISTINCT bytes)", "Tags": "count(DISTINCT tags)"}},
    "listed": {"table": "kinds"},
    "compared": {"table": "kinds", "values": "count(*)", "where": """tags = '["ann"]'"""},
}


def shop_of(root, people):
    shop = Shop(root)
    shop.source()
    for name, sql in TASKS.items():
        shop.task(name, sql, publish=True)
    panels = [{"title": title, "type": "table", **panel} for title, panel in PANELS.items()]
    shop.write("reports/all.yaml", yaml.safe_dump({"title": "All", "filters": "who", "panels": panels}))
    shop.load("events", [event(f"2024-03-0{day}", who, day) for day in (1, 2) for who in people])
    shop.run()
    return shop


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    root = tmp_path_factory.mktemp("panels")
    whole = shop_of(root / "whole", ["ann", "bob", "eve"])
    tables = {name: {"rows": "who <> 'eve'"} for name in TASKS}
    whole.configure(roles={"some": {"reports": "all", "tables": tables}})
    with (
        closing(Site(whole)) as by_role,
        closing(Site(shop_of(root / "part", ["ann", "bob"]))) as by_database,
    ):
        by_role.http = by_role.client("ann", role="some").http
        yield by_role, by_database


@pytest.mark.parametrize(
    ("panel", "asked"), [("parts", {}), ("ints", {}), ("bytes", {}), ("listed", {"who": "bob"})]
)
def test_both_give_the_same_rows(sites, panel, asked):
    by_role, by_database = (each.csv(f"/reports/all/{panel}.csv", **asked) for each in sites)
    assert by_role == by_database
    assert len(by_role) > 1


def test_what_the_engine_would_get_wrong_is_refused(sites):
    by_role, by_database = sites
    assert by_database.csv("/reports/all/compared.csv")[1:] == [["2"]]
    assert "tags is of type array<string>" in text_of(by_role.panel("/reports/all/compared"))


def test_a_panel_that_is_over_a_limit_spares_the_others(sites):
    by_role, _ = sites
    by_role.shop.configure(metrics={"max_rows": 2})
    page = text_of(by_role.http.get("/reports/all").text)
    by_role.shop.configure(metrics={})
    assert ("over the limit of 2 rows" in page, "Bytes Tags 2 2" in page) == (True, True)
