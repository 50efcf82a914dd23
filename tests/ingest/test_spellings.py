"""Other spellings, encodings and compressions of the same content."""

import bz2
import io
import lzma
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from honeyhouse import LoadError
from honeyhouse.engines import scratch_engine
from honeyhouse.ingest.preview import preview
from honeyhouse.project.kinds.source import read_source
from tests.support import field_report

pytestmark = pytest.mark.slow

FIELDS = [
    {"name": "ts", "type": "time"},
    {"name": "day", "type": "date"},
    {"name": "amount", "type": "decimal(10,2)"},
    {"name": "n", "type": "int"},
]
ROWS = [
    (datetime(2024, 3, 1, 0, 15), date(2024, 3, 1), Decimal("1230.50"), 2000),
    (datetime(2024, 3, 13, 17, 40), date(2024, 3, 13), Decimal("-7.25"), 3),
]
SAME = {
    "American": ['3/1/2024 12:15 AM,3/1/2024,"1,230.50","2,000"', "3/13/2024 5:40 PM,3/13/2024,(7.25),3"],
    "British": ["01/03/2024 00:15,01/03/2024,1230.5,2000", "13/03/2024 17:40:00,13-03-2024,\u22127.25,3"],
    "German": ["01.03.2024 00:15;1.3.2024;1.230,50;2.000", "13.03.2024 17:40;13.03.2024;7,25-;3"],
    "French": ["2024/03/01 00:15;2024/3/1;1\u202f230,50;2 000", "2024.03.13 17:40;2024.03.13;-7,25;3"],
    "tabs": ["1.3.2024 0:15\t2024/3/1\t1230,5\t2000", "13.3.2024 17:40\t2024/3/13\t-7,25\t3"],
    "padded": ["2024-03-01 00:15\t2024-03-01\t1230.5\t2000\t", "2024-03-13 17:40\t2024-03-13\t-7.25\t3\t"],
    "quoted": [
        '"2024-03-01 00:15"\t"2024-03-01"\t"1230.5"\t"2000"',
        '"2024-03-13 17:40"\t"2024-03-13"\t"-7.25"\t"3"',
    ],
    "month names": ['1 Mar 2024 0:15,"March 1, 2024",1230.5,2000', "13-Mar-2024 17:40,13 MARCH 2024,-7.25,3"],
}


def source(shop, fields=FIELDS, top=None, **keys):
    shop.source(
        "t", {"partition": "none", "sources": {"v": {"type": "csv", "ref": fields, **keys}}} | (top or {})
    )


@pytest.mark.parametrize("kind", ["csv", "custom"])
@pytest.mark.parametrize("style", SAME)
def test_numbers_and_dates_as_spreadsheets_save_them(shop, style, kind):
    source(shop, type=kind)
    shop.load("t", SAME[style])
    assert shop.rows("SELECT ts, day, amount, n FROM t ORDER BY ts") == ROWS


@pytest.mark.parametrize(
    ("line", "key", "value", "row"),
    [
        ("2024-03-01;01/02/2024;1;1", "day_first", True, (date(2024, 2, 1), 1)),
        ("2024-03-01;2024-03-01;1.230;1", "decimal_mark", ",", (date(2024, 3, 1), 1230)),
        ("2024-03-01\t2024-03-01\t1,000\t1", "decimal_mark", ",", (date(2024, 3, 1), 1)),
    ],
)
def test_what_could_mean_two_things_names_the_key_that_settles_it(shop, line, key, value, row):
    source(shop)
    with pytest.raises(LoadError, match=f'is not clear: .* Set "{key}"'):
        shop.load("t", [line])
    source(shop, **{key: value})
    shop.load("t", [line])
    assert shop.rows("SELECT day, amount FROM t") == [row]


def test_a_file_that_grows_can_settle_its_earlier_lines(shop):
    source(shop)
    lines = ["2024-03-01,2024-03-01,1,1", "2024-03-01,01/02/2024,1,2"]
    shop.load("t", lines)
    shop.load("t", [*lines, "2024-03-01,13/02/2024,1,3"])
    assert shop.rows("SELECT day FROM t ORDER BY n") == [
        (date(2024, 3, 1),),
        (date(2024, 2, 1),),
        (date(2024, 2, 13),),
    ]
    assert shop.rows("SELECT * FROM t_rejects") == []


def test_a_file_that_grows_can_change_the_meaning_of_its_earlier_lines(shop):
    source(shop)
    lines = ["2024-03-01\t2024-03-01\t1.230\t1", "2024-03-01\t2024-03-01\t7,25\t2"]
    shop.load("t", lines[:1])
    shop.load("t", lines)
    assert shop.rows("SELECT amount FROM t ORDER BY n") == [(1230,), (7.25,)]


def test_the_shortcut_for_usual_spellings_gives_what_the_full_rules_do(shop):
    """A leading space sends a value the long way."""
    values = {
        "time": ["2024-03-31T02:30:00", "2024-10-27 02:30:00.25", "2024-03-01T09:00:00Z", "2024-03-01 00:10:00.123456-03:30", "2024-03-01T09:00:00+14:00", "2024-02-30 09:00:00", "2024-02-30T09:00:00Z", "2024-03-01 24:00:00"],
        "decimal(4,2)": ["1.005", "-1.005", "99.995", "007"],
        "float": ["0.1", "16777217", "9" * 50],
        "tinyint": ["127", "128", "-0", "1.5", "0x10", "1_0"],
        "date": ["2024-02-29", "2023-02-29"],
    }  # fmt: skip
    for kind, texts in values.items():
        field = {"name": "v", "type": kind} | ({"zone": "Europe/Berlin"} if kind == "time" else {})
        source(shop, [{"name": "way"}, {"name": "written"}, field], {"max_rejects": 1}, type="custom")
        lines = [
            f"{way}\t{each}\t{gap}{each}" for way, gap in (("short", ""), ("long", " ")) for each in texts
        ]
        found = preview_rows(shop, lines)
        short, long = ({r["written"]: r["v"] for r in found if r["way"] == way} for way in ("short", "long"))
        assert short == long != {}


def preview_rows(shop, lines):
    described = read_source(shop.root / "schemas/t.json", "t.json", "Asia/Shanghai")
    with scratch_engine("Asia/Shanghai") as engine:
        return preview(engine, described, io.BytesIO("\n".join(lines).encode())).rows.to_pylist()


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_declared_encoding(shop, encoding):
    source(shop, [{"name": "城市"}], {"encoding": encoding})
    shop.load("t", "城市\r\n北京\r\n".encode(encoding))
    shop.load("t", "城市\r\n北京\r\n上海\r\n".encode(encoding))
    assert shop.rows("SELECT `城市` FROM t ORDER BY 1") == [("上海",), ("北京",)]


@pytest.mark.parametrize("kind", ["bzip2", "xz", "zstd"])
def test_compressions(shop, kind):
    source(shop, [{"name": "n", "type": "int"}])
    text = "".join(f"{n}\n" for n in range(5000)).encode()
    packed = {
        "bzip2": bz2.compress,
        "xz": lzma.compress,
        "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    }[kind](text)
    with pytest.raises(LoadError, match=f"damaged {kind}"):
        shop.load("t", packed[:-20])
    assert [shop.load("t", content)["rows"] for content in (packed, text)] == [5000, 0]


def test_records_that_span_lines_even_across_two_loads(shop):
    version = {"type": "regex", "pattern": r"(\d\d:\d\d) (.*)", "ref": [{"name": "at"}, {"name": "message"}]}
    shop.source("t", {"partition": "none", "record_start": r"\d\d:\d\d ", "sources": {"v": version}})
    lines = ["left over", "09:00 fine", "", "09:01 failed", "  at one", "", "  at two", "09:02 fine"]
    shop.load("t", lines[:5])
    shop.load("t", lines)
    assert shop.rows("SELECT message FROM t ORDER BY at") == [
        ("fine",),
        ("failed\n  at one\n\n  at two",),
        ("fine",),
    ]
    assert shop.rows("SELECT line FROM t_rejects") == [("left over",)]


def test_the_date_in_a_files_name(shop):
    shop.source(
        "t", {"partition": "hour", "file_date": "app-yyyyMMdd.HH", "sources": {"v": {"type": "text"}}}
    )
    for name in ("app-20240301.07.log", "app-20240302.23.log"):
        shop.load("t", ["same"], name)
    assert shop.rows("SELECT ds, hr FROM t ORDER BY 1") == [("2024-03-01", "07"), ("2024-03-02", "23")]
    with pytest.raises(LoadError, match="--date"):
        shop.load("t", ["other"], "app.log")


def test_field_report_of_a_line_break_in_csv(shop):
    source(shop, [{"name": "id", "type": "int"}, {"name": "note"}, {"name": "score", "type": "int"}])
    shop.load("t", field_report("intake-csv-line-break")["input"])
    assert shop.rows("SELECT note, score FROM t ORDER BY id") == [
        ("plain", 5),
        ("came late,\nbut works", 4),
        ('marked "fine"', 3),
    ]


@pytest.mark.parametrize("header", [True, False])
def test_field_report_of_a_new_w3c_field(shop, header):
    lines = field_report("intake-cdn-new-field")["input"]
    five = [
        {"name": "date"},
        {"name": "time"},
        {"name": "c_ip"},
        {"name": "cs_uri_stem"},
        {"name": "sc_status", "type": "int"},
    ]
    ts = {"name": "ts", "type": "time", "expr": "concat(`date`, ' ', `time`)"}
    versions = {"five": {"type": "custom", "header": header, "ref": [*five, ts]}}
    shop.source("t", {"sources": versions})
    first = shop.load("t", lines[:3])
    with pytest.raises(LoadError, match="6 fields found, 5 expected"):
        shop.load("t", lines[3:])
    versions["six"] = versions["five"] | {"ref": [*five, {"name": "cs_protocol_version"}, ts]}
    shop.source("t", {"sources": versions})
    assert first == shop.load("t", lines[3:]) == {"rows": 1, "rejects": 0, "skipped": 2}
    assert shop.rows("SELECT ds, string(ts), cs_protocol_version FROM t ORDER BY 1") == [
        ("2024-03-01", "2024-03-01 23:59:58", None),
        ("2024-03-02", "2024-03-02 00:00:03", "HTTP/2.0"),
    ]


def test_field_report_of_hex_escapes_in_json(shop):
    source(
        shop,
        [{"name": "ip"}, {"name": "agent"}, {"name": "status", "type": "int"}],
        {"max_rejects": 0.6},
        type="json",
    )
    shop.load("t", field_report("intake-json-hex-escapes")["input"])
    assert shop.rows("SELECT agent FROM t ORDER BY ip") == [("Reader",), ("C:\\x64\\app",)]
    assert shop.rows("SELECT line_no FROM t_rejects WHERE reason LIKE 'invalid JSON%' ORDER BY 1") == [
        (2,),
        (3,),
    ]
