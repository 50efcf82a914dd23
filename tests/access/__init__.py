"""A project of two brands. All that the role `north` must not see has the word SECRET in it."""

import io
import zipfile

import pyarrow.parquet as pq

from tests.support.projects import Shop

SECRET = "secret"
# The time, brand, buyer's address, item and amount.
ORDERS = [
    ("2024-03-01 09:00:00", "north", "secret-1@example.com", "wax", 1),
    ("2024-03-01 10:00:00", "south", "secret-2@example.com", "secret-comb", 100),
    ("2024-03-02 09:00:00", "north", "secret-1@example.com", "honey", 2),
    ("2024-03-02 11:00:00", "north", "secret-3@example.com", "wax", 4),
    ("2024-03-02 12:00:00", "south", "secret-2@example.com", "wax", 200),
    ("2024-03-03 12:00:00", "south", "secret-2@example.com", "secret-comb", 400),
]
FIELDS = [{"name": "ts", "type": "time"}, {"name": "brand"}, {"name": "email"}, {"name": "item"}]
DESCRIPTOR = {
    "sources": {"v1": {"type": "custom", "ref": [*FIELDS, {"name": "amount", "type": "int"}]}},
    "samples": [{"line": "2024-03-01 09:00:00\tsouth\tsecret-sample\twax\t1", "row": {"amount": 1}}],
    "max_rejects": 0.5,
}
NORTH = {
    "reports": ["brand_sales"],
    "templates": ["by_item"],
    "tables": {
        "orders": {"rows": "is_brand(brand, 'north')", "hide": ["email"]},
        "sales": {"rows": "brand = 'north'"},
        "buyers": {"hide": ["email"]},
        "prices": None,
    },
}
METRICS = """\
table: orders
dimensions: [brand, item, email]
measures: {buyers: count(DISTINCT email), amount: sum(amount), orders: count(*)}
"""
REPORT = """\
title: Brand sales
filters: [item, email]
panels:
  - {title: Total, type: number, table: sales, values: sum(amount)}
  - {title: Items, type: table, table: sales, by: item, values: {Amount: sum(amount)}}
  - {title: Asked, type: table, metrics: orders, by: item, values: [amount]}
  - {title: Buyers, type: table, table: buyers}
  - {title: Addresses, type: table, table: buyers, by: email, values: count(*)}
  - {title: One buyer, type: number, table: buyers, values: count(*), where: "email > 'a'"}
  - {title: People, type: number, metrics: orders, values: buyers}
  - {title: Pay, type: number, table: pay, values: sum(amount)}
"""
FUNCTIONS = """\
from honeyhouse import function

@function(tables={"table": None})
def everything_in(table) -> str:
    return str(table.to_pylist())

@function
def refuse(text: str) -> bool:
    if "comb" in text:
        raise ValueError(text)
    return True
"""


def two_brands(root):
    shop = Shop(root)
    shop.source("orders", DESCRIPTOR)
    today = "FROM orders WHERE ds = '{{ ds }}'"
    # Its warning, like a failure, would quote what the role lacks.
    warn = {"assert": ["item <> 'secret-comb'"]}
    shop.task(
        "sales",
        f"SELECT brand, item, sum(amount) AS amount {today} GROUP BY brand, item",
        publish=True,
        warn=warn,
    )
    shop.task("buyers", f"SELECT email, count(*) AS n {today} GROUP BY email", publish=True)
    shop.task("prices", "SELECT 'wax' AS item, 3 AS price", publish=True)
    shop.task("pay", "SELECT 'secret-name' AS name, 7000 AS amount", publish=True)
    shop.task("secret_plans", "SELECT 'secret-plan' AS plan")
    views = {"items": "item, amount FROM orders", "emails": "email FROM orders", "secret_view": "* FROM pay"}
    shop.task("views", "".join(f"CREATE VIEW {name} AS SELECT {sql};" for name, sql in views.items()))
    shop.write("macros/brands.sql", "CREATE TEMPORARY MACRO is_brand(a string, b string) lower(a) = b;")
    shop.write("macros/functions.py", FUNCTIONS)
    shop.write("metrics/orders.yaml", METRICS)
    shop.write("metrics/secret_pay.yaml", "table: pay\ndimensions: [name]\nmeasures: {amount: sum(amount)}")
    shop.write("reports/brand_sales.yaml", REPORT)
    shop.write(
        "reports/secret_pay.yaml", "title: Secret pay\npanels: [{title: All, type: table, table: pay}]"
    )
    shop.write(
        "jobs/by_item.sql", "SELECT item, sum(amount) AS amount FROM orders GROUP BY item ORDER BY item"
    )
    shop.write("jobs/secret_pay.sql", "SELECT * FROM pay")
    lines = ["\t".join(map(str, row)) for row in ORDERS]
    shop.load("orders", [*lines, "2024-03-02 09:00:00\tsouth\tx\twax\tsecret-reject"], origin="secret-host")
    shop.run()
    shop.configure(roles={"north": NORTH})
    return shop


def all_text(answer):
    """Whatever can be read of an answer, in lower case."""
    content = answer.content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            content = b"".join(map(book.read, book.namelist()))
    elif content.startswith(b"PAR1"):
        content = str(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
    return f"{dict(answer.headers)} {content.decode(errors='replace')}".lower()
