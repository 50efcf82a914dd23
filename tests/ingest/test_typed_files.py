"""Workbooks, Parquet files and tables in memory, whose cells have types of their own."""

import gzip
import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from honeyhouse import LoadError, UsageError
from honeyhouse.querying import workbook
from honeyhouse.querying.export import export
from tests.descriptors.test_rows import one, typed
from tests.support.projects import EVENTS

NOON = datetime(2024, 3, 1, 12)
ORDERS = [
    ["Orders"],
    ["Exported", NOON],
    [],
    ["Order ID", "Placed", "Amount", "Zip", "Note"],
    [1, NOON, 1.234, "01234", 'two\n"lines"'],
    [],
    [2, date(2024, 3, 2), 1000, "10115", "#2"],
]


def xlsx(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "dd.mm.yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 1, row)
    return content.getvalue()


def parquet(table):
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


def test_a_workbook_from_infer_to_its_rows(shop):
    path = shop.write("a.xlsx", xlsx(Empty=[], Notes=[["Read me"]], Old=ORDERS[:5], Orders=ORDERS))
    assert 'only the sheet "Old" is read, and not Orders' in shop.cli("infer", path).stderr
    shop.write("schemas/t.json", shop.cli("infer", path, "--sheet", "orders").stdout)
    assert [shop.warehouse.load("t", path)["rows"] for _ in range(2)] == [2, 0]
    assert shop.rows("SELECT order_id, placed, amount, zip, note, ds FROM t ORDER BY 1") == [
        (1, NOON, 1.234, "01234", 'two\n"lines"', "2024-03-01"),
        (2, datetime(2024, 3, 2), 1000, "10115", "#2", "2024-03-02"),
    ]
    shop.cli("check")


def test_a_csv_descriptor_reads_a_workbook_whatever_it_says_of_text(shop):
    fields = [typed("time", "placed", original="dd.MM.yyyy"), typed("double", "amount")]
    keys = {
        "array_splitter": ";",
        "decimal_mark": ",",
        "extra_fields": "ignore",
        "top": {"encoding": "latin-1"},
    }
    shop.source("t", one("csv", *fields, sheet=2, **keys))
    shop.load("t", gzip.compress(xlsx(A=[["x"]], B=[*ORDERS, [3, "03.03.2024", 5]])))
    assert shop.rows("SELECT day(placed), amount FROM t ORDER BY 1") == [(1, 1.234), (2, 1000), (3, 5)]


def test_the_sheet_with_the_header_is_found_and_error_cells_are_told(shop, caplog):
    shop.source("t", one("csv", "order_id", "zip", extra_fields="ignore"))
    assert shop.load("t", xlsx(Prices=[["sku", "price"], ["wax", 1]], Orders=ORDERS))["rows"] == 2
    assert caplog.messages == []
    with xlsxwriter.Workbook(shop.root / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, 3)
        sheet.write_formula(0, 1, "=1/0", value="#DIV/0!")
        sheet.write_row(1, 0, [4, "10115"])
    assert shop.warehouse.load("t", shop.root / "a.xlsx")["rows"] == 2
    assert "cells with errors" in caplog.text


def test_a_workbook_that_cannot_be_read_stops_no_other(shop):
    shop.source("t", one("csv", "order_id", "zip", sheet="Orders", extra_fields="ignore"))
    with pytest.raises(LoadError, match=r'a\.xlsx: the workbook has no sheet "Orders". Did you mean "Order"'):
        shop.warehouse.load(
            "t", shop.write("a.xlsx", xlsx(Order=ORDERS)), shop.write("b.xlsx", xlsx(Orders=ORDERS))
        )
    assert shop.rows("SELECT count(*) FROM t") == [(2,)]
    with pytest.raises(LoadError, match="past the limit of 50,000,000 cells"):
        shop.load("t", xlsx(Orders=[[1], *[[]] * 9999, [*[None] * 9999, 1]]))
    with zipfile.ZipFile(shop.root / "a.zip", "w") as archive:
        archive.writestr("a.csv", "1,2")
    with pytest.raises(LoadError, match="it is a zip archive"):
        shop.warehouse.load("t", shop.root / "a.zip")


def test_an_exported_workbook_has_real_values_and_no_formulas(shop):
    sql = (
        "SELECT '=1+1' AS a, '007' AS b, 9007199254740993 AS c, 1.5 AS d, true AS e, CAST(NULL AS int) AS f,"
        " DATE '2024-03-01' AS g, TIMESTAMP '2024-03-01 12:00:00' AS h, DATE '1850-01-02' AS i, array(1) AS j"
    )
    assert export(shop.warehouse.query(sql).to_reader(), shop.root / "out.xlsx") == 1
    assert CalamineWorkbook.from_path(shop.root / "out.xlsx").get_sheet_by_index(0).to_python() == [
        list("abcdefghij"),
        ["=1+1", "007", "9007199254740993", 1.5, True, "", date(2024, 3, 1), NOON, "1850-01-02", "[1]"],
    ]


def test_what_a_sheet_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    for values, cause in (([1, 2, 3], "at most 2 rows"), (["x" * 32_768], "longer than a cell's")):
        with pytest.raises(UsageError, match=cause):
            export(pa.table({"a": values}).to_reader(), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


TABLE = pa.table(
    {
        "Seen At": pa.array([NOON.replace(tzinfo=UTC)] * 2, pa.timestamp("ns", "Asia/Tokyo")),
        "code": pa.array(["", None]).dictionary_encode(),
        "version": ["1.10", "1.1"],
        "price": [Decimal("12345678901234567.89"), None],
        "score": [0.1, float("nan")],
        "tags": [["a,b"], []],
        "user": [{"id": 7}, None],
        "counts": pa.array([{"a": 1}, {}], pa.map_(pa.string(), pa.int8())),
    }
)


def test_a_parquet_file_from_infer_to_its_rows(shop):
    path = shop.write("part-0.snappy.parquet", parquet(TABLE))
    shop.write("schemas/t.json", shop.cli("infer", path).stdout)
    shop.warehouse.load("t", path)
    assert shop.rows("SELECT seen_at, code, version, price, score, tags, user_id, counts, ds FROM t") == [
        (NOON, "", "1.10", Decimal("12345678901234567.89"), 0.1, ["a,b"], 7, {"a": 1}, "2024-03-01"),
        (NOON, None, "1.1", None, None, [], None, {}, "2024-03-01"),
    ]
    with pytest.raises(LoadError, match="damaged Parquet"):
        shop.load("t", parquet(TABLE.slice(1))[:-9])


@pytest.mark.parametrize("kind", ["custom", "csv", "json"])
def test_a_table_in_memory_goes_by_its_names(shop, kind):
    shop.source(sources={"v1": EVENTS["sources"]["v1"] | {"type": kind}})
    columns = {"n": [5.0, 1.5], "who": ["ann\tlee", "bo"], "ts": [NOON, NOON]}
    assert shop.warehouse.load("events", pa.table(columns)) == {"rows": 1, "rejects": 1, "skipped": 0}
    assert shop.warehouse.load("events", pa.table(columns))["rows"] == 0
    shop.warehouse.load("events", polars.DataFrame(columns).head(1).with_columns(n=6))
    shop.run("events", force=True)
    assert shop.rows("SELECT ts, who, n FROM events ORDER BY n") == [
        (NOON, "ann\tlee", 5),
        (NOON, "ann\tlee", 6),
    ]
    assert shop.rows("SELECT line_no, reason FROM events_rejects") == [(2, 'n: "1.5" is not an int')]


def test_a_table_that_does_not_fit_says_why(shop):
    shop.source()
    with pytest.raises(LoadError, match='no column for "n"; it has ts, who'):
        shop.warehouse.load("events", pa.table({"ts": [NOON], "who": ["ann"]}))
    with pytest.raises(UsageError, match="cannot be loaded"):
        shop.warehouse.load("events", 5)


@pytest.mark.parametrize("kind", [polars.Categorical, polars.Enum(["bo", "ann"])])
def test_categories_of_polars(shop, kind):
    ref = [
        {"name": "who"},
        {"name": "friends", "type": "array<string>"},
        {"name": "city", "from": "home.city"},
    ]
    shop.source("t", {"partition": "none", "sources": {"v1": {"type": "parquet", "ref": ref}}})
    frame = polars.DataFrame(
        {"who": ["ann", None], "friends": [["bo"], []], "home": [{"city": "bo"}, {"city": "ann"}]},
        schema={"who": kind, "friends": polars.List(kind), "home": polars.Struct({"city": kind})},
    )
    shop.warehouse.load("t", frame)
    assert shop.rows("SELECT who, friends, city FROM t ORDER BY city") == [
        (None, [], "ann"),
        ("ann", ["bo"], "bo"),
    ]


def test_a_list_of_numbers_is_the_same_however_it_is_spaced(shop):
    """Only a list with no extra spaces is read by the quick cast."""
    ref = [{"name": "id", "type": "int"}, {"name": "numbers", "type": "array<double>"}]
    shop.source("lists", {"partition": "none", "sources": {"v1": {"type": "json", "ref": ref}}})
    lists = ["[0.1,-2,3.5E+3,1e-05]", '"[ 0.1 , -2, 3.5E+3, 1e-05 ]"', '[0.1,"x"]']
    loaded = shop.load("lists", [f'{{"id": {at}, "numbers": {each}}}' for at, each in enumerate(lists)])
    assert loaded["rejects"] == 1
    assert shop.rows("SELECT numbers FROM lists") == [([0.1, -2, 3500, 1e-05],)] * 2
