"""Someone who has a role drafts and previews, and cannot widen it."""

import itertools
import json

import pytest

from tests.access import NORTH, SECRET
from tests.support.editing import Editor

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("editing with a role")]
_NUMBERS = itertools.count()
DAY = "2024-03-02"
DAILY = "SELECT item, sum(amount) AS amount FROM orders WHERE ds = '{{ ds }}' GROUP BY item"


@pytest.fixture
def ann(site):
    return Editor(site, f"ann{next(_NUMBERS)}", "north")


def previewed(editor, path):
    document = editor.errand("preview", path, DAY)
    assert SECRET not in json.dumps(document)
    return sorted(document["tables"][0]["rows"])


def refusal(editor, path):
    job = editor.ended(editor.start("preview", path, DAY))
    assert SECRET not in job["error"]
    return job["error"]


def test_a_preview_has_the_role_s_rows_and_is_never_taken_over(site, ann):
    ann.save("sql/mine.sql", DAILY)
    ann.save(
        "sql/mine_too.sql", "SELECT sum(amount) AS n, max(price) AS p FROM mine, prices WHERE ds = '{{ ds }}'"
    )
    ann.save("metrics/mine.yaml", "table: mine\nmeasures: {amount: sum(amount)}")
    ann.save("jobs/mine.sql", "SELECT max(amount) FROM orders")
    assert ann.errors("sql/mine.sql") == []
    assert previewed(ann, "sql/mine.sql") == [["honey", "2", DAY], ["wax", "4", DAY]]
    assert previewed(ann, "sql/mine_too.sql") == [["6", "3", DAY]]
    assert previewed(ann, "metrics/mine.yaml") == [["6"]]
    assert previewed(ann, "jobs/mine.sql") == [["4"]]
    ann.apply(403)
    for kind in ("plan", "diff", "run"):
        ann.call("POST", "jobs", 403, json={"kind": kind, "path": "sql/mine.sql"})

    file = site.shop.write("sql/mine.sql", DAILY)
    assert [each.get("reused", False) for each in site.shop.json("run", "mine")] == [False] * 3
    assert site.shop.rows("SELECT sum(amount) FROM mine") == [(707,)]
    # The name is now that of a table which the role lacks, with or without its file.
    assert "your role may not open" in refusal(ann, "sql/mine_too.sql")
    file.unlink()
    assert 'the table "mine" is there already' in refusal(ann, "sql/mine_too.sql")


def test_a_draft_of_a_file_that_has_gone_out_of_reach_can_be_discarded(site, ann):
    ann.save("sql/taken.sql", DAILY)
    ann.save("sql/other.sql", DAILY)
    file = site.shop.write("sql/taken.sql", "SELECT 'secret' AS word")
    assert "discard it" in refusal(ann, "sql/other.sql")
    opened = ann.open("sql/taken.sql")
    assert (opened["text"], SECRET in json.dumps(opened)) == (DAILY, False)
    assert ann.call("DELETE", "file", params={"path": "sql/taken.sql"})["text"] is None
    ann.call("GET", "file", 403, params={"path": "sql/taken.sql"})
    assert len(previewed(ann, "sql/other.sql")) == 2
    file.unlink()


def test_only_the_role_s_files_are_in_reach(ann):
    listed = [each["path"] for each in ann.call("GET", "files")["files"]]
    assert listed == [
        "jobs/by_item.sql",
        "metrics/orders.yaml",
        "reports/brand_sales.yaml",
        "sql/tasks/prices.sql",
    ]
    for path in (
        "schemas/orders.json",
        "schemas/new.json",
        "sql/tasks/sales.sql",
        "sql/tasks/views.sql",
        "macros/brands.sql",
    ):
        ann.call("GET", "file", 403, params={"path": path})
        ann.call("PUT", "file", 403, json={"path": path, "text": "", "base": None, "seen": None, "tab": "a"})
        ann.call("POST", "check", 403, json={"path": path})
        ann.call("POST", "jobs", 403, json={"kind": "preview", "path": path})
    ann.call("POST", "rename", 403, json={"path": "sql/tasks/pay.sql", "to": "sql/mine.sql"})
    assert "email" not in ann.call("GET", "metrics", params={"table": "orders"})["text"]


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("SELECT * FROM pay", 'no table "pay"'),
        ("SELECT email FROM orders", '"email"'),
        ("SELECT everything_in('pay') AS it", 'no table "pay"'),
        ("CREATE VIEW v AS SELECT * FROM pay", 'no table "pay"'),
        ("CREATE TABLE pay (name string); CREATE TABLE copy AS SELECT * FROM pay", 'no table "pay"'),
        ("/* task\ndepends_on: secret_plan\n*/ SELECT 1 AS n", "your role has no table"),
        ("/* task\nrenamed_from: gone\n*/ SELECT 1 AS n", "history"),
        ("CREATE TABLE pay AS SELECT 1 AS n", "already writes the table"),
    ],
)
def test_a_draft_reaches_no_further(ann, sql, why):
    ann.save("sql/wider.sql", sql)
    [error] = ann.errors("sql/wider.sql")
    assert why in error
    assert why in ann.ended(ann.start("preview", "sql/wider.sql", DAY))["error"]


def test_a_draft_cannot_change_what_decides_its_rows(site, ann):
    """Here `priced` takes its brand from a table that the role has whole, and so may edit."""
    shop = site.shop
    owners = shop.task("owners", "SELECT 'wax' AS item, 'north' AS brand")
    priced = shop.task(
        "priced", "SELECT o.item, w.brand FROM orders o JOIN owners w USING (item) GROUP BY o.item, w.brand"
    )
    shop.run("priced")
    tables = NORTH["tables"] | {"owners": None, "priced": {"rows": "brand = 'north'"}}
    shop.configure(roles={"north": NORTH | {"tables": tables}})
    ann.save("sql/tasks/owners.sql", "SELECT concat('sec', 'ret-comb') AS item, 'north' AS brand")
    ann.save("sql/peek.sql", "SELECT item FROM priced")
    macro = "CREATE TEMPORARY MACRO is_brand(a string, b string) true;"
    ann.save(
        "sql/script.sql",
        f"{macro} CREATE TABLE script AS SELECT max(amount) AS n, everything_in('sales') AS s FROM orders",
    )
    assert previewed(ann, "sql/peek.sql") == [["wax"]]
    assert previewed(ann, "sql/script.sql")[0][0] == "4"
    shop.configure(roles={"north": NORTH})
    owners.unlink()
    priced.unlink()


def test_a_drafted_report_is_checked_under_the_role(ann):
    def errors(panel):
        ann.save(
            "reports/mine.yaml", f"title: Mine\nfilters: zzz\npanels: [{{title: A, type: table, {panel}}}]"
        )
        return " ".join(ann.errors("reports/mine.yaml"))

    for panel in ("table: pay, by: zzz", "table: secret_plans", "metrics: secret_pay, values: zzz"):
        [_, suggested] = errors(panel).split("your role has no ")
        assert not any(word in suggested for word in ("name", "amount", "sql/tasks"))
    assert errors("table: buyers, by: zzz").count("Choose from: ds, n.") == 2
    assert 'may not read the column "email"' in errors("table: buyers, by: email")


@pytest.mark.parametrize(
    ("table", "columns", "rows"),
    [
        ("sales", "brand, item, amount", [["north", "honey", "2", DAY], ["north", "wax", "4", DAY]]),
        ("buyers", "n", [["1", DAY]] * 3),
    ],
)
def test_a_table_like_another_has_its_partitions_and_the_role_s_columns(ann, table, columns, rows):
    ann.save(
        "sql/alike.sql",
        f"CREATE TABLE IF NOT EXISTS alike LIKE {table};"
        " INSERT OVERWRITE TABLE alike PARTITION (ds = '{{ ds }}')"
        f" SELECT {columns} FROM {table} WHERE ds = '{{{{ ds }}}}'",
    )
    assert previewed(ann, "sql/alike.sql") == rows


def test_a_preview_follows_a_macro_that_the_condition_calls(site, ann):
    ann.save("sql/following.sql", DAILY)
    assert len(previewed(ann, "sql/following.sql")) == 2
    macro = site.shop.root / "macros/brands.sql"
    before = macro.read_text()
    macro.write_text(before.replace("lower(a) = b", "upper(a) = b"))
    try:
        assert previewed(ann, "sql/following.sql") == []
    finally:
        macro.write_text(before)
