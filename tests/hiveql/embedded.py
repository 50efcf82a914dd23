"""The embedded engine over a small table of awkward values, and the comparing of answers."""

import math
from datetime import date, datetime
from decimal import Decimal
from itertools import cycle, islice

import pyarrow as pa
import pyarrow.parquet as pq

from honeyhouse.engines.duckdb.engine import DuckDBEngine
from honeyhouse.hiveql import arrow, plain, syntax
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.tables import Column, Table

ROWS = 24
# A column repeats its values to fill the rows. Their counts differ, so that pairs of columns vary.
# fmt: off
EDGES = {
    "id int": range(ROWS),
    "k string": ["a", "b", "a", None, "中", "a", "b"],
    "b boolean": [True, False, None, True, False],
    "y tinyint": [0, 1, -1, 127, -128, None, 7],
    "n int": [1, 0, 2, -1, 3, None, -3, 5, 12, -2, 4],
    "i int": [0, 1, -1, 7, 2**31 - 1, -(2**31), None, 255, -125, 65, 1000, 1709280309, 25],
    "l bigint": [2, 0, -1, None, 2**63 - 1, -(2**63), 1709280309, 2**31, -7, 1500],
    "f float": [0.5, None, 0.1, -2.5, 1e10, 0.0, 3.25],
    "x double": [0.0, 2.5, -2.5, 0.5, None, 1.005, 2.675, 1e7, 1e-4, -0.4, 123456.789, 1e20, 3.0, 1 / 3, -1e10, 0.125, 12.7],
    "z double": [math.nan, math.inf, -math.inf, -0.0, 1.0, -1.0, 1e308, 1e-300],
    "d decimal(10,2)": ["0.00", "1.50", "-2.55", None, "99999999.99", "0.05", "12.35", "-0.50", "3.00"],
    "w decimal(38,10)": ["1", None, "9999999999999999999999999999.9999999999", "-0.0000000001", "12345678901234.5678901234", "0", "-7.25"],
    "s string": ["Hello World", "", None, " a b  ", "北京市海淀区", "a,b,,c,", "abcabc", "a.b|c", "ÄÖß İi", "100%", "a\tb\nc", "x_1-y", "k:v,k2:v2,k:3,z", "it's \\ \"q\"", "手机abc 123", "line\n", "a", "AB-cd e_f", "12.5"],
    "t string": ["a", "b", "", ",", None, "京", "abc", " ", "c"],
    "v varchar(5)": ["a", "a ", None, "12", "", "北京", "abcab"],
    "c char(3)": ["a  ", "b  ", "12 ", None, "   "],
    "num string": ["12", "-3.9", " 7 ", "", None, "abc", "1e3", ".5", "+5", "2147483648", "1,200", "-", "007", "0", "12.", "1.5d", "9223372036854775808", "true", "FALSE", "-0.005", "1\t", "ff", "1e-2"],
    "ds string": ["2024-02-29", "2024-03-01 08:05:09", None, "", "2023-12-31 23:59:59.5", "2024-1-5", "20240301", "2023-02-30", "2024-03-01T08:05:09", "2024-03-01T08:05:09Z", "2024-03-10 02:30:00", " 2024-12-30 ", "2024/03/01", "1969-12-31 23:59:59", "2024-03-01 08:05", "2024-13-01", "2024-11-03 01:30:00", "01/Mar/2024:08:00:00 +0800", "2024-03-01 24:00:00", "2024-03-01 08:05:09+08:00", "2021-01-03", "-", "2024-01-31 1:2:3", "2024-03-011"],
    "dt date": [date(2024, 2, 29), date(2023, 12, 31), None, date(1970, 1, 1), date(2024, 1, 31), date(2021, 1, 3), date(2024, 12, 30), date(1969, 7, 20), date(2023, 2, 28)],
    "ts timestamp": [datetime(2024, 3, 1, 8, 5, 9), None, datetime(2024, 2, 29, 23, 59, 59, 123000), datetime(1970, 1, 1), datetime(2024, 11, 3, 1, 30), datetime(2024, 3, 10, 2, 30), datetime(1969, 12, 31, 12, 0, 0, 500000), datetime(2024, 12, 31, 0, 0, 1, 1)],
    "u string": ["https://www.example.com/a/b.html?x=1&q=华为#top", "http://example.com", None, "", "-", "www.example.com/a", "HTTP://Example.COM:8080/A?q=", "https://bob:pw@example.com:8443/a?x=1#f", "http://example.com/#/cart?q=2", "ftp://example.com/a b", " http://example.com/x?qq=1&q=2&q=3 ", "http://example.com:port/", "android-app://com.example/", "http://[::1]:80/p", "http://example.com?q=a|b", "file:///tmp/x", "/land?q=1", "http://a@b@example.com/", "mailto:a@example.com", "http:/x?", "http://例子.example/路径"],
    "j string": ['{"a":"x","b":{"c":[1,2,{"d":null}]}}', '{"a": 1.50, "b": {"c": true}}', None, "", '{"a":', '{"a":null}', '[{"a":1},{"a":[2,3]}]', '{"a":1,"a":2}', '{"a":1e10,"b":[{"c":1},{"c":"y"}]}', '{"a":"\\u624b\\u673a\\n"}', '{"a":[1, "b", 0.0001]}', '{"a":1} tail', '{"a":1,}', '{"a":NaN}', '{"a":12345678901234567890123}', '{"A":1,"b":{"c":"手"}}', "7", '{"a":"tab\there"}', '{"a":{"k": "v\\"/"}}', '{"a":-0}', "{'a':1}", '{"a":false}'],
    "arr array<int>": [[3, 1, 2], None, [5], [2, 2, None, 1], [0, -1, 7, 7]],
    "tags array<string>": [["b", "a", "B"], ["中", ""], None, ["a", None, "a"], ["c"], ["10", "9"]],
    "m map<string,int>": [{"a": 1, "b": 2}, None, {"c": None}, {"": 0}],
}
# fmt: on
COLUMNS = tuple(Column(key.split()[0], syntax.parse_type(key.split()[1])) for key in EDGES)


def write_edges(folder):
    columns = []
    for column, values in zip(COLUMNS, EDGES.values(), strict=True):
        exact = [Decimal(v) if v and column.type.name == "decimal" else v for v in values]
        columns.append(list(islice(cycle(exact), ROWS)))
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, schema=arrow.schema(COLUMNS)), folder / "edges.parquet")
    return folder / "edges.parquet"


class Embedded:
    def __init__(self, folder, zone="UTC"):
        self.file = write_edges(folder / "edges")
        self.catalog = SqlCatalog({"edges": Table("edges", COLUMNS, staged=str(self.file))})
        self.engine = DuckDBEngine(folder, zone)

    def answer(self, sql):
        """The types of the columns, and the rows as plain JSON values."""
        query = bind_sql(sql, self.catalog)
        rows = [as_json(list(row)) for row in plain.rows(self.engine.query(query))]
        return [str(column.type) for column in query.columns], rows

    def rows(self, sql):
        return self.answer(sql)[1]


def as_json(value):
    match value:
        case list():
            return [as_json(item) for item in value]
        case dict():
            return {plain.to_text(key): as_json(item) for key, item in value.items()}
        case bytes():
            return value.hex()
        case date():
            return plain.to_text(value)
        case float() if not math.isfinite(value):
            return plain.to_text(value)
    return value


def same(ours, theirs):
    """Whether two values are equal: doubles to 1e-9, and all else exactly."""
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in ours)
    kinds = {type(ours), type(theirs)}
    if float in kinds and kinds <= {float, int, Decimal}:
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12)
    return ours == theirs and (bool in kinds) == (kinds == {bool})


def same_rows(ours, theirs, ordered):
    if ordered:
        return same(ours, theirs)
    left = list(theirs)
    for row in ours:
        if (at := next((n for n, other in enumerate(left) if same(row, other)), None)) is None:
            return False
        del left[at]
    return not left
