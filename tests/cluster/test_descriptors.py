"""Descriptors give the embedded engine's rows and reasons on each server. A statement is slow, so each has many lines."""

import io
import json
from contextlib import closing

import pyarrow as pa
import pytest

from honeyhouse.engines import open_engine, scratch_engine
from honeyhouse.ingest.preview import preview
from honeyhouse.periods import parse_period
from honeyhouse.project.kinds.source import read_source
from honeyhouse.settings import Target
from tests.cluster.compare import differences
from tests.descriptors.test_clients import ENDS, SHIPPED, check_clients
from tests.descriptors.test_rows import NESTED, URL, VALUES, one, typed
from tests.ingest.test_typed_files import parquet

ZONE = "America/New_York"


def one_at_a_time(fields):
    """A descriptor with all the fields, and for each of their texts a line that has only that."""
    lines = [(at, text) for at, (_, texts) in enumerate(fields) for text in texts]
    descriptor = one(
        "custom",
        "id",
        *(field | {"name": field.get("name", f"f{at}")} for at, (field, _) in enumerate(fields)),
    )
    return descriptor, [
        "\t".join([str(n), *(text if each == at else "" for each in range(len(fields)))])
        for n, (at, text) in enumerate(lines)
    ]


def time(original, *texts, **keys):
    return {"type": "time", "original": original, **keys}, texts


MORE_VALUES = {
    "array<double>": ["1.5,-,2e3", "1,NaN"],
    "array<boolean>": ["yes,0", "x"],
    "array<date>": ["2024-02-29,2024-3-1", "2023-02-29"],
    "array<tinyint>": ["127,-128,+07,3.0", "128"],
    "map<int,string>": ['{"1": "a", "2": {"b": ["\\""]}, "3": 1.5, "4": null}', '{"x": "a"}', "{}"],
    "array<struct<n:bigint,at:timestamp,price:decimal(4,2),tags:array<string>>>": [
        '[{"n": 9223372036854775807, "z": {"n": "x", "y": ["]"]}, "at": "2024-03-01T07:05:09.5"}, null, {"price": "1.5", "tags": ["a,b", 1, true]}]',
        '[{"N": 1, "n": " ", "at": "2024-03-01",}, {}]', "[]", "null", '[{"n": 1.5}]', '[{"price": 100}]', "[1]", "{}", '[{"n": 1}] x', '[{"tags": "a"}]',
    ],
}  # fmt: skip
JSON_LINES = [
    {"user": {"id": 7}, "x": "1.5", "o": [1, {"a.b": 2}], "ts": 1709283900.25},
    {"a.b": '天\n"', "城市": "北京", "x": 1e-7, "ts": 1709283900, "o": {"big": 12345678.5}},
    {"uid": "u", "x": float("nan")},
    {"uid": "long" * 20_000, "faces": [{"id": 1, "other": 2}] * 2_000, "o": None},
    {"other": 1},
]
CASES = {
    "values": one_at_a_time([({"type": kind}, texts) for kind, texts in (VALUES | MORE_VALUES).items()]),
    "times and urls": one_at_a_time(
        [
            time("iso", "2024-03-01 09:05", "2024-03-01T17:05:00.123+08:00", "2024/3/1", "2024-02-30 00:00:00", "2024-03-01 24:00:00", "2024-03-10 02:30"),
            time("epoch", "1709283900.25", "-1.5", "1709283900000"),
            time("dd.MM.yy HH:mm", "27.10.24 02:30", "31.03.24 02:30", "1.3.70 1:05", zone="Europe/Berlin"),
            time("EEE, d MMMM yyyy h:mm a XXX", "Fri, 1 March 2024 12:05 AM -03:30", "Fri, 1 march 2024 1:05 pm Z", "Fri, 1 March 2024 13:05 PM Z", target="yyyyMMdd HH:mm"),
            time("MMM d HH:mm:ss", "Mar  1 09:05:00", "Dec 31 23:59:59", "Feb 30 00:00:00"),
            time("HH:mm:ss", "09:05:00", "9:60:00"),
            (URL, ["/s?xq=0&q=%E5%A4%a9+%26&n=3#n=4", "GET /s?query=a+b HTTP/1.1", "q=%CC%EC%C6%F8+", "/?q=100%", "/?q=%2541%zz%F0%9F%90%9D天", "/?q=%E5%A4", "/?n=x", "q=/a?b=1"]),
            (NESTED | {"name": "event"}, ["/?e=%7B%22user%22:%7B%22id%22:5%7D%7D", "/?e=%7B"]),
        ]
    ),
    "json": (
        one("json", {"name": "id", "from": ["uid", "user.id"]}, typed("double"), "o", {"name": "a", "from": "a.b"}, "城市", typed("time", "ts", original="epoch"),
            typed("custom", "faces", data_type="json_array", ref={"v": {"id": {"type": "int"}}})),
        [*map(json.dumps, JSON_LINES), '{"城市": "上海", "x": 2,}', '{"x": 1', "[1]", '{"x": 1} x', '{"x": 1}{"x": 2}', "{'x': 1}", '{"o": "\\q"}'],
    ),
    "zones and counts": one_at_a_time(
        [
            time(["excel", "epoch_ns"], "45352,4166666667", "1709283600000001999", "9999999999999999999", "x"),
            time("iso", "2024-07-01 01:30:01.5 CEST", "2024-03-01 17:00:00 +0800 CST", "2024-03-01 17:00:00 CST", "2024-03-01 17:00 XYZT"),
            time("EEE MMM d HH:mm:ss.SSSSSSSSS z yyyy", "Fri Mar  1 09:00:00.123456789 PST 2024", "Fri Mar 1 09:00:00.5 CST 2024", zone="Asia/Shanghai"),
            ({"type": "int", "null": ["\\N", "NA"]}, ["\\N", " NA", "5"]),
        ]
    ),
    "logfmt in a wrapper": (
        one("logfmt", "a", typed("int", "b"), typed("time", "at", wrapper="time"), top={"wrapper": "kubernetes"}),
        [f"2024-03-01T09:00:00Z stdout F {line}" for line in ('a="b=2 \\"c\\"\\n" b=1', 'ab=1 a=x=y\tb="2" ', 'a="C:\\dir" flag', 'a="" b=', f'a="{"long " * 20_000}"', 'b=1 a="cut', "what a day")],
    ),
    "parquet": (
        one("csv", "a", typed("int"), typed("array<string>", "tags")),
        parquet(pa.table({"a": ["", None, "b", "c"], "x": [1, None, 1.5, 2.5], "tags": [["a,b"], None, [], []]})),
    ),
    "csv": (one("csv", "a", typed("int"), "b"), ["b,x,a", "1,2,3", '"q,""r""\ns",4,', '"",5,""', "6,seven,8", "9,10", "1,1,1,,"]),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_rows_and_rejects_are_those_of_the_embedded_engine(tmp_path, target, case):
    require_embedded_rows(tmp_path, target, *CASES[case])


def require_embedded_rows(tmp_path, target, descriptor, lines):
    (tmp_path / "t.json").write_text(json.dumps(descriptor))
    source = read_source(tmp_path / "t.json", "t.json", ZONE)
    content = lines if isinstance(lines, bytes) else "\n".join(lines).encode()
    with (
        scratch_engine(ZONE) as embedded,
        closing(open_engine(Target("", **target, database=""), ZONE)) as engine,
    ):
        expected, found = (
            preview(each, source, io.BytesIO(content), date=parse_period("2024-03-09"))
            for each in (embedded, engine)
        )
    assert len(expected.rows) > 1
    assert len(expected.rejects) > 1
    reasons = [{row["line_no"]: row for row in each.rejects.to_pylist()} for each in (found, expected)]
    assert reasons[0] == reasons[1]
    assert differences(found.rows, expected.rows) == []


def test_the_client_is_found_as_on_the_embedded_engine(target):
    with closing(open_engine(Target("", **target, database=""), ZONE)) as engine:
        check_clients(engine, SHIPPED, ENDS["combined"])
