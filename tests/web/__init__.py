"""A small published project, whose numbers can be worked out by eye."""

from tests.support.projects import Shop, event

# Text that a page, a chart, a query or a spreadsheet might take for more than text.
MARKUP = '<img src=x onerror="document.title=1"><a href="/health">x</a></script>'
FORMULA, QUOTE = "=1+1", "o'hara 100%"
# By day of March 2024. The 3rd has no input, and the 8th is partial.
EVENTS = {
    1: [("ann", 1), ("bo", 2)],
    2: [("ann", 3)],
    4: [("ann", 4)],
    5: [("ann", 5), ("Ann", 1), (MARKUP, 2)],
    6: [("ann", 6), (FORMULA, 1)],
    7: [(QUOTE, 4)],
    8: [("ann", 1), ("bo", 5), ("bo", 5)],
}
REPORT = """\
title: Sales
days: 4
filters: [who, total]
panels:
  - {title: Total, type: number, table: by_who, values: sum(total)}
  - {title: People, type: number, table: by_who, values: count(DISTINCT who)}
  - {title: Latest, type: number, table: daily, values: last(people)}
  - {title: Mean, type: number, table: daily, values: sum(total) / sum(events)}
  - title: Trend
    type: line
    table: daily
    by: ds
    values: {Total: {value: total, low: total - 1, high: total + 2}, Each: {value: people / events, format: percent}}
  - {title: Leaders, type: bar, table: by_who, by: who, values: {Total: sum(total)}, sort: Total desc, limit: 3}
  - {title: Stack, type: area, table: by_who, by: [ds, who], values: total}
  - {title: Heat, type: heatmap, table: by_who, by: [ds, who], values: total}
  - title: Everyone
    type: table
    table: by_who
    by: who
    values: {Total: {value: sum(total), low: min(total), high: sum(total) + 1}}
    sort: Total desc
  - {title: Many, type: table, table: many, by: i, values: [square]}
"""


def published_shop(root, database=None):
    shop = Shop(root)
    shop.use_database(database)
    shop.source()
    today = "FROM events WHERE ds = '{{ ds }}'"
    daily = f"SELECT count(*) AS events, count(DISTINCT who) AS people, coalesce(sum(n), 0) AS total, avg(n) AS mean {today}"
    shop.task("daily", daily, publish=True, description="The day in one row.")
    shop.task("by_who", f"SELECT who, sum(n) AS total {today} GROUP BY who", publish=True)
    many = (
        "SELECT i, i * i AS square, i / 7 AS seventh, CAST(i / 4 AS DECIMAL(5,2)) AS narrow,"
        " CAST(concat(i - 12, '0000000000000000000.01') AS DECIMAL(30,2)) AS wide"
        " FROM (SELECT posexplode(split(space(24), ' ')) AS (i, blank)) t"
    )
    shop.task("many", many, publish=True)
    shop.task("private", "SELECT 1 AS n")
    shop.write("reports/sales.yaml", REPORT)
    lines = [event(f"2024-03-0{day}", *each) for day, rows in EVENTS.items() for each in rows]
    shop.load("events", [*lines, event("2024-03-01", "cy", "lots")])
    shop.run()
    return shop
