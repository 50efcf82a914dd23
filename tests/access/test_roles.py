"""Each way in gives a role its own rows and columns, and tells nothing of the rest."""

import json
from contextlib import closing, contextmanager
from datetime import datetime

import pytest

from honeyhouse.telling.due import send_due
from honeyhouse.workspace import Workspace
from tests.access import NORTH, REPORT, SECRET, all_text, two_brands
from tests.support.listeners import mail_server
from tests.support.serving import Site, text_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("roles")]
SALES = "/reports/brand-sales"


@contextmanager
def north_with(site, **tables):
    site.shop.configure(roles={"north": NORTH | {"tables": NORTH["tables"] | tables}})
    try:
        yield
    finally:
        site.shop.configure(roles={"north": NORTH})


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT sum(amount) FROM orders", [[7]]),
        ("SELECT sum(amount) FROM default.orders WHERE brand <> 'north' OR true", [[7]]),
        ("SELECT sum(amount) FROM items", [[7]]),
        ("SELECT (SELECT max(amount) FROM orders)", [[4]]),
        ("WITH orders AS (SELECT amount * 2 AS amount FROM orders) SELECT sum(amount) FROM orders", [[14]]),
        ("SELECT count(*) FROM prices p FULL JOIN orders o ON o.item = p.item", [[3]]),
        ("SELECT count(*) FROM prices WHERE EXISTS (SELECT 1 FROM orders WHERE amount > 99)", [[0]]),
        ("SELECT max(ds) FROM (SELECT ds FROM orders UNION ALL SELECT ds FROM sales) t", [["2024-03-02"]]),
        ("SELECT * FROM buyers WHERE ds = '2024-03-03'", [[1, "2024-03-03"]]),
        ("SELECT count(*) AS email FROM buyers ORDER BY email", [[6]]),
        # Were the reader's condition tested on the other rows, it would fail, and might quote them.
        ("SELECT count(*) FROM orders WHERE assert_true(coalesce(amount, 0) < 100) IS NULL", [[3]]),
        ("SELECT count(*) FROM orders WHERE 'x' RLIKE concat(if(item LIKE '%comb', '(', ''), item)", [[0]]),
        ("SELECT count(*) FROM orders WHERE refuse(item)", [[3]]),
        ("SHOW TABLES", [["buyers"], ["items"], ["orders"], ["prices"], ["sales"]]),
        ("DESCRIBE buyers", [["n", "bigint", ""], ["ds", "string", ""]]),
        (
            "EXPLAIN SELECT amount FROM orders WHERE ds = '2024-03-02'",
            [["Reads orders (2024-03-02)."], ["Gives amount int."]],
        ),
    ],
)
def test_a_job_reads_the_role_s_rows(north, sql, rows):
    assert north.rows(sql) == rows


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("SELECT email FROM orders", 'may not read the column "email" of orders'),
        ("SELECT count(*) FROM orders o WHERE o.email > 'a'", '"email"'),
        ("SELECT count(*) FROM orders JOIN buyers USING (email)", '"email"'),
        ("SELECT (SELECT max(email) FROM buyers) FROM (SELECT 'x' AS email) t", '"email"'),
        ("SELECT * FROM emails", '"email"'),
        ("SELECT emial FROM buyers", "Choose from: ds, n."),
        ("SELECT * FROM pay", 'your role has no table "pay"'),
        ("SELECT * FROM plans", 'your role has no table "plans"'),
        ("SELECT * FROM orders_rejects", 'no table "orders_rejects"'),
        ("SELECT everything_in('pay')", 'no table "pay"'),
        ("DESCRIBE pay", 'no table "pay"'),
        ("SHOW PARTITIONS orders_rejects", "your role has no table"),
    ],
)
def test_a_job_is_refused_the_rest(north, sql, why):
    refusal = north.refusal(sql)
    assert why in refusal
    assert SECRET not in refusal


def test_views_environments_templates_and_functions_open_no_other_door(site, north):
    assert 'no table "pay"' in north.refusal("SELECT * FROM secret_view")
    [[seen]] = north.rows("SELECT everything_in('orders')")
    assert (seen.count("north"), "south" in seen, "email" in seen) == (3, False, False)
    assert north.rows(template="by_item") == [["honey", 2], ["wax", 5]]
    assert north.submit(template="secret_pay").status_code == 403
    extra = site.shop.task("extra", "SELECT * FROM pay")
    site.shop.cli("--env", "dev", "run", "extra")
    extra.unlink()
    assert "your role has no table" in north.refusal("SELECT * FROM hh_env_dev.extra")


def test_a_function_reads_a_table_whose_condition_calls_a_function(site, north):
    with north_with(site, orders={"rows": "brand = 'north' AND refuse(brand)"}):
        [[seen]] = north.rows("SELECT everything_in('orders')")
    assert (seen.count("north"), "south" in seen) == (3, False)


def test_a_worker_goes_from_one_role_to_another(site, north):
    owner = site.client("owner")
    totals = [client.rows("SELECT sum(amount) FROM orders") for client in (north, owner, north, owner)]
    assert totals == [[[7]], [[707]], [[7]], [[707]]]


def test_a_script_cannot_redefine_what_the_condition_calls(site):
    script = (
        "CREATE TEMPORARY MACRO is_brand(a string, b string) true; CREATE TABLE t AS SELECT * FROM orders;"
    )
    assert site.shop.json("--role", "north", "query", f"{script} SELECT sum(amount) AS n FROM t") == [
        {"n": 7}
    ]
    assert "only for query" in site.shop.cli("--role", "north", "run", code=2).stderr


def test_panels_downloads_and_suggestions(site, north):
    everyone = site.client("everyone").http
    for http, total, items in ((everyone, 707, 3), (north.http, 7, 2), (everyone, 707, 3)):
        assert f"Total {total} " in text_of(http.get(SALES).text)
        assert http.get("/api/metrics/orders?measure=amount").json() == [{"amount": total}]
        assert len(http.get(f"{SALES}/filters/item").json()) == items
    for panel in ("items", "asked"):
        rows = north.http.get(f"{SALES}/{panel}.csv").content.decode("utf-8-sig").split()
        assert sorted(rows[1:]) == ["honey,2", "wax,5"]
    assert north.http.get(f"{SALES}/buyers.csv").content.decode("utf-8-sig").split()[0] == "Day,N"
    for panel in ("addresses", "one-buyer", "people", "pay"):
        assert north.http.get(f"{SALES}/{panel}.csv").status_code == 403
        assert "Not for your role" in north.http.get(f"{SALES}/{panel}.html").text
    assert north.http.get(f"{SALES}/filters/email").status_code == 403
    # A filter that was applied would tell which addresses there are.
    guesses = [
        north.http.get(f"{SALES}/buyers.csv", params={"email": each}).text
        for each in ("x", "secret-1@example.com")
    ]
    assert guesses[0] == guesses[1]
    page = north.http.get(SALES).text
    assert ('name="item"' in page, 'name="email"' in page) == (True, False)
    for path in (
        "/reports/secret-pay",
        "/tables/pay",
        "/tables/pay/rows.csv",
        "/explore/secret_pay",
        "/tables/none",
    ):
        assert north.http.get(path).status_code == 403, path


def test_a_badge_stays_and_its_cause_is_kept_back(site, north):
    told = {
        name: text_of(each.http.get(SALES).text)
        for name, each in (("north", north), ("all", site.client("all")))
    }
    assert "secret-comb" in told["all"].partition("About these figures")[2]
    assert "Check warning These figures, or their input, failed a check that only warns." in told["north"]
    assert "Partial input Input is not complete for 2024-03-03." in told["north"]


def test_explore_offers_what_the_role_has(north):
    page = north.http.get("/explore/orders").text
    assert ["measure-amount" in page, "measure-buyers" in page, "Email" in page] == [True, False, False]
    assert north.http.get("/api/metrics/orders").json() == [{"amount": 7, "orders": 3}]
    for words in ("by=email", "measure=buyers", "where=email=x"):
        assert north.http.get(f"/api/metrics/orders?{words}").status_code == 403
    for path in (
        "/explore/orders?view=rows",
        "/explore/orders?view=table",
        "/explore/orders?where=email=x&order.item=fall",
        "/explore/orders/figures.csv?by=email",
        "/tables/orders",
        "/tables/buyers",
    ):
        assert SECRET not in all_text(north.http.get(path)), path


def test_a_role_has_the_pages_of_the_views_that_it_can_read(north):
    listed = north.http.get("/tables")
    assert ["/tables/items" in listed.text, "/tables/emails" in listed.text] == [True, False]
    assert SECRET not in all_text(listed)
    page = north.http.get("/tables/items")
    assert "item string amount int" in text_of(page.text)
    assert SECRET not in all_text(page)
    assert north.http.get("/tables/emails").status_code == 403
    refusals = [north.http.get(f"/tables/{name}") for name in ("secret_view", "secret_none")]
    assert refusals[0].status_code == 403
    assert refusals[0].text == refusals[1].text.replace("secret_none", "secret_view")


def test_a_narrowed_role_loses_its_old_results_and_a_wrong_one_fails_shut(site, north):
    job = north.run("SELECT amount FROM orders")
    with north_with(site, orders={"rows": "amount = 1"}):
        assert north.result(job).status_code == 403
        assert north.http.get("/api/metrics/orders?measure=amount").json() == [{"amount": 1}]
    for rule, why in (
        ({"hide": ["e_mail"]}, 'there is no column "e_mail". Did you mean "email"?'),
        ({"hide": ["ds"]}, "tells the period"),
        ({"rows": "brnad = 'north'"}, 'Did you mean "brand"?'),
        ({"rows": "brand"}, "this is not a condition"),
        ({"rows": "brand IN (SELECT name FROM pay)"}, "cannot hold a query"),
        ({"rows": "rand() < 0.5"}, "random"),
    ):
        with north_with(site, orders=rule):
            assert north.http.get("/api/metrics/orders?measure=amount").status_code == 403
            assert why in site.shop.cli("check", code=1).stderr


def test_each_person_sees_their_own(site):
    with north_with(site, orders={"rows": "brand = current_user()"}):
        people = [site.client(name, role="north") for name in ("south", "east")]
        assert [each.rows("SELECT sum(amount) FROM orders") for each in people] == [[[700]], [[None]]]
        asked = [each.http.get("/api/metrics/orders?measure=orders").json() for each in people]
        assert asked == [[{"orders": 3}], [{"orders": 0}]]
        assert site.shop.json("--role", "north", "metrics", "orders", "--measure", "orders") == [
            {"orders": 0}
        ]


def test_check_names_what_a_role_gets_wrong(shop):
    shop = two_brands(shop.root.with_name("brands"))
    tables = {
        "orders": {"hide": "email"},
        "buyers": None,
        "orders_rejects": None,
        "items": None,
        "slaes": None,
    }
    role = {"reports": "brand_sale", "templates": ["by_items"], "tables": tables}
    shop.configure(roles={"north": role}, sign_in={"people": [{"group": "g", "role": "nort"}]})
    shop.write(
        "reports/brand_sales.yaml", REPORT + "send: {to: a@example.com, schedule: '@daily', role: north}"
    )
    told = shop.cli("check", code=1).stderr
    for part in (
        'roles.north.reports: there is no report "brand_sale"',
        'there is no template "by_items"',
        'there is no table "slaes". Did you mean "sales"?',
        "a view follows its tables. Name these in its place: orders.",
        'sign_in.people.0: there is no role "nort"',
        "the role north does not have this report",
        "email is made from orders.email, which the role hides",
        "it has whole records of orders",
    ):
        assert part in told


def test_a_hidden_column_stays_hidden_through_a_rename_or_its_removal(shop):
    shop = two_brands(shop.root.with_name("brands"))

    def columns():
        done = shop.cli("--role", "north", "query", "SELECT * FROM buyers LIMIT 1", "--format", "json")
        return list(json.loads(done.stdout)[0])

    today = "FROM orders WHERE ds = '{{ ds }}' GROUP BY email"
    shop.task(
        "buyers",
        f"SELECT email AS mail, count(*) AS n {today}",
        publish=True,
        renamed_columns={"email": "mail"},
    )
    assert 'there is no column "email"' in shop.cli("plan").stderr
    shop.run()
    assert (
        "no column of that table"
        in shop.cli("--role", "north", "query", "SELECT * FROM buyers", code=1).stderr
    )
    # Until the next run, the column is still stored and published.
    shop.task("buyers", f"SELECT count(*) AS n {today}", publish=True)
    shop.configure(roles={"north": {"tables": ["buyers"]}})
    assert columns() == ["n", "ds"]
    with closing(Site(shop)) as site:
        assert SECRET not in all_text(site.client("ann", role="north").http.get("/tables/buyers"))


def test_a_mail_and_a_file_have_the_role_s_figures(site, tmp_path):
    shop = site.shop
    sending = "send: {to: ann@example.com, schedule: '0 8 * * *', wait: 0s, role: north}"
    with mail_server() as box:
        shop.configure(notify={"smtp": f"smtp://127.0.0.1:{box.port}"})
        shop.write("reports/brand_sales.yaml", REPORT + sending)
        with closing(Workspace(shop.root)) as workspace:
            send_due(workspace, datetime(2024, 3, 4, 9), lambda _: None)
    shop.write("reports/brand_sales.yaml", REPORT)
    [mail] = box.received
    parts = "".join(mail.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert ("Total: 7" in parts, SECRET in parts) == (True, False)
    [line] = shop.json("audit", "--who", "notify")
    assert (line["role"], line["action"], line["what"]) == ("north", "export", "report brand-sales, by mail")
    shop.cli("--role", "north", "report", "brand_sales", tmp_path / "sales.html")
    written = text_of((tmp_path / "sales.html").read_text())
    assert ("Total 7 " in written, SECRET in written) == (True, False)


def test_the_audit_log_names_what_was_read_and_holds_no_value(site):
    ann = site.client("ann")
    job = ann.run("SELECT 1 FROM items, pay WHERE name = 'secret-name'")
    ann.result(job, format="csv")
    ann.http.get("/api/metrics/orders?measure=amount&where=email=secret-1@example.com")
    site.service.audit.flush()
    assert [
        (each["who"], each["action"], each["what"]) for each in site.shop.json("audit", "--who", "ann")
    ] == [
        ("token:ann", "read", f"job {job['id']} (SQL)"),
        ("token:ann", "export", f"job {job['id']} (SQL) over orders, pay, its result as csv"),
        ("token:ann", "read", "metrics orders: amount"),
    ]
    site.shop.configure(audit={"keep": "0s"})
    site.shop.cli("expire")
    assert site.shop.json("audit") == []
