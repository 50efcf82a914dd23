"""A descriptor, some lines, and what they must become. A string in place of a row is a reject's reason."""

import io
import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from honeyhouse.engines import scratch_engine
from honeyhouse.hiveql import plain
from honeyhouse.ingest.preview import preview
from honeyhouse.periods import parse_period
from honeyhouse.project.kinds.source import read_source
from tests.support import ROOT
from tests.support.projects import hit


def one(kind, *fields, top=None, **keys):
    ref = [{"name": each} if isinstance(each, str) else each for each in fields]
    return {"partition": "none", "sources": {"v": {"type": kind, "ref": ref, **keys}}} | (top or {})


def typed(kind, name="x", **keys):
    return {"name": name, "type": kind, **keys}


def time(original=None, **keys):
    return one("custom", typed("time", **({"original": original} if original else {}), **keys))


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    path = tmp_path_factory.mktemp("schemas") / "t.json"

    def parse(descriptor, line, zone="UTC"):
        path.write_text(descriptor if isinstance(descriptor, str) else json.dumps(descriptor))
        found = preview(
            engine,
            read_source(path, "t.json", zone),
            io.BytesIO(line.encode()),
            date=parse_period("2024-03-09"),
        )
        results = [
            dict(zip(found.rows.column_names, row, strict=True))
            for row in plain.rows(found.rows.to_batches())
        ]
        [result] = results + found.rejects["reason"].to_pylist()
        return result

    with scratch_engine("UTC") as engine:
        yield parse


def check(result, wanted):
    if isinstance(wanted, str):
        assert isinstance(result, str)
        assert wanted in result
    else:
        assert isinstance(result, dict), result
        assert {name: result[name] for name in wanted} == wanted


VALUES = {
    "int": {" 42 ": 42, "+7": 7, "3.0": 3, "-": None, "": None, "12.7": 'x: "12.7" is not an int', "1e3": "not an int", "2147483648": "not an int", "1_000": "not an int"},
    "bigint": {"9223372036854775807": 2**63 - 1, "0x10": "not a bigint"},
    "double": {"1e-3": 0.001, ".5": 0.5, "NaN": "not a double", "1,5": 1.5, "1,5,2": "not a double"},
    "decimal(5,2)": {"123.45": Decimal("123.45"), "1234.5": "not a decimal(5,2)"},
    "boolean": {"TRUE": True, "no": False, "0": False, "maybe": "not a boolean"},
    "date": {"2024-3-1": date(2024, 3, 1), "2024-02-30": "not a date"},
    "timestamp": {"2024-03-01T07:05:09.5": datetime(2024, 3, 1, 7, 5, 9, 500000), "2024-03-01 25:00:00": "not a timestamp"},
    "varchar(3)": {"abcd": "not a varchar(3)"},
    "array<int>": {"1,,3": [1, None, 3], "": None, "1,x": "not an array<int>"},
    "array<string>": {"a,b": ["a", "b"]},
    "map<string,int>": {"a:1,b=2": {"a": 1, "b": 2}, '{"a": 3}': {"a": 3}, "a:x": "not a map", "a": "not a map"},
    "struct<a:int,b:array<string>>": {'{"a": 1, "b": ["x"], "c": 0}': {"a": 1, "b": ["x"]}, '{"a": []}': "not a struct"},
}  # fmt: skip


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind in VALUES for text in VALUES[kind]])
def test_values(parse, kind, text):
    wanted = VALUES[kind][text]
    check(
        parse(one("custom", "id", typed(kind)), f"1\t{text}"),
        wanted if isinstance(wanted, str) else {"x": wanted},
    )


MORNING = datetime(2024, 3, 1, 9, 5)
URL = typed(
    "custom", "url", ref={"v0": {"q": {}, "n": {"type": "int", "default": 1}}, "v1": {"query": {"name": "q"}}}
)
NESTED = typed(
    "custom",
    "url",
    ref={
        "v": {
            "e": {"type": "custom", "data_type": "json", "ref": {"v": {"user.id": typed("int", "user_id")}}}
        }
    },
)
TWO = {
    "partition": "none",
    "sources": {
        "click": {"type": "custom", "when": {"kind": "c"}, "ref": [{"name": "kind"}, typed("int", "x")]},
        "view": {"type": "custom", "when": {"kind": "v"}, "ref": [{"name": "kind"}, {"name": "page"}]},
    },
}
CASES = {
    "iso": (time(), "2024-03-01 09:05", {"x": MORNING}),
    "iso with an offset": (time("iso"), "2024-03-01T17:05:00+08:00", {"x": MORNING}),
    "iso in UTC": (time("iso", zone="Asia/Tokyo"), "2024-03-01T09:05:00.000Z", {"x": MORNING}),
    "iso, a day alone": (time(), "2024/3/1", {"x": datetime(2024, 3, 1)}),
    "iso, no such day": (time(), "2024-02-30 00:00:00", "is not a time in the form iso"),
    "epoch": (time("epoch"), "1709283900.25", {"x": MORNING.replace(microsecond=250000)}),
    "epoch in ms": (time("epoch_ms"), "1709283900000", {"x": MORNING}),
    "ms taken for seconds": (time("epoch"), "1709283900000", "is not a time"),
    "a zone of its own": (time("dd.MM.yyyy HH:mm", zone="Europe/Berlin"), "01.03.2024 10:05", {"x": MORNING}),
    "a repeated hour is its first": (time(zone="America/New_York"), "2024-11-03 01:30", {"x": datetime(2024, 11, 3, 5, 30)}),
    "a 12-hour clock": (time("M/d/yyyy h:mm a"), "3/1/2024 9:05 AM", {"x": MORNING}),
    "the second pattern": (time(["epoch", "yyyyMMdd HH:mm"]), "20240301 09:05", {"x": MORNING}),
    "a target": (time("iso", target="yyyyMMddHH"), "2024-03-01 09:05", {"x": "2024030109"}),
    "a time of day": (time("HH:mm:ss"), "09:05:00", {"x": datetime(2024, 3, 9, 9, 5)}),
    "a word for a time": (time("yyyy-MM-dd"), "epoch", "is not a time"),
    "too early": (time() | {"partition": "day"}, "1970-01-01", "x: 1970-01-01 00:00:00 is before 1990-01-01"),
    "an earlier start": (time() | {"partition": "hour", "earliest": 1970}, "1970-01-01 07:00", {"ds": "1970-01-01", "hr": "07"}),
    "too late": (time() | {"partition": "day"}, "2999-01-01", "is in the future"),
    "no time": (one("custom", "a", top={"partition": "day"}), "x", {"ds": "2024-03-09"}),
    "too few fields": (one("custom", "a", "b", "c"), "1\t2", "2 fields found, 3 expected, so c is missing"),
    "too many fields": (one("custom", "a"), "1\t2", "2 fields found, 1 expected"),
    "extra fields ignored": (one("custom", "a", extra_fields="ignore"), "1\t2", {"a": "1"}),
    "a long splitter": (one("custom", "a", "b", array_splitter="|.|"), "1|x|.|2", {"a": "1|x", "b": "2"}),
    "a character code": (one("custom", "a", "b", top={"array_splitter": "001", "array_splitter_type": "char"}), "1\x012", {"b": "2"}),
    "NUL between items": (one("custom", typed("array<string>"), top={"second_array_splitter": "\\u0000"}), "a\0b", {"x": ["a", "b"]}),
    "start and default": (one("custom", {"name": "a", "start": 3}, typed("int", default=0)), "id=7\t-", {"a": "7", "x": 0}),
    "a dash in a string stays": (one("custom", "a", "b"), "-\t", {"a": "-", "b": ""}),
    "expr": (one("custom", "day", "clock", typed("time", expr="concat(day, ' ', `clock`)")), "2024-03-01\t09:05", {"x": MORNING}),
    "when": (TWO, "v\t7", {"log_version": "view", "page": "7", "x": None}),
    "when, and a bad value": (TWO, "c\tseven", 'x: "seven" is not an int'),
    "when nothing fits": (TWO, "z\t7", "kind: no version is for its value"),
    "regex by position": (one("regex", "a", typed("int"), pattern=r"(\w+)(?: is|=) ?(\d+)"), "n is 5", {"a": "n", "x": 5}),
    "regex by name": (one("regex", "the_b", pattern=r"[(](?<a>\w)(?P<the_b>\w)"), "(xy", {"the_b": "y"}),
    "regex, no match": (one("regex", "a", pattern=r"(\d+)"), "12a", "does not match"),
    "text": (one("text"), "# a, \"b\"\tc", {"line": '# a, "b"\tc'}),
    "json": (one("json", {"name": "id", "from": ["uid", "user.id"]}, typed("double"), "o"), '{"user": {"id": 7}, "x": "1.5", "o": [1, 2]}', {"id": "7", "x": 1.5, "o": "[1,2]"}),
    "json, a dotted key": (one("json", {"name": "a", "from": "a.b"}), '{"a.b": "\\u5929"}', {"a": "天"}),
    "json, cut off": (one("json", "a"), '{"a": 1', "invalid JSON"),
    "json, not an object": (one("json", "a"), "[1]", "invalid JSON"),
    "json, other keys": (one("json", "a"), '{"b": 1}', "none of the keys a"),
    "json, at the nesting limit": (one("json", "a"), '{"a": 1, "b": ' + "[" * 199 + "]" * 199 + "}", {"a": "1"}),
    "json, past the nesting limit": (one("json", "a"), '{"a": ' + "[" * 100_000, "deeper than the limit of 200"),
    "json, brackets in a string": (one("json", "a"), json.dumps({"a": "[" * 300}), {"a": "[" * 300}),
    "url": (one("custom", URL), "/s?xq=0&q=%E5%A4%A9+%26&n=3#n=4", {"q": "天 &", "n": 3}),
    "url, a later version's key": (one("custom", URL), "GET /s?query=a HTTP/1.1", {"q": "a", "n": 1}),
    "url, not UTF-8": (one("custom", URL), "q=%CC%EC%C6%F8", {"q": "%CC%EC%C6%F8"}),
    "url, a stray percent": (one("custom", URL), "/?q=100%", {"q": "100%", "url": "/?q=100%"}),
    "url, a bad value": (one("custom", URL), "/?n=x", 'n: "x" is not an int'),
    "json within a url": (one("custom", NESTED), "/?e=%7B%22user%22:%7B%22id%22:5%7D%7D", {"user_id": 5}),
    "broken json within a url": (one("custom", NESTED), "/?e=%7B", 'e: "{" is not a JSON object'),
    "json_array": (one("json", typed("custom", data_type="json_array", ref={"v": {"id": {"type": "int"}}})), '{"x": [{"id": 1}, {}]}', {"x": [{"id": 1}, {"id": None}]}),
    "nginx with no fields listed": (one("nginx", log_format="combined"), hit(path="/a?b"), {"uri": "/a", "status": 200, "time_local": datetime(2024, 3, 1, 9)}),
    "nginx as in its file": (one("nginx", "a", "b", log_format="'$upstream_addr | ' '${host}';"), "10.0.0.1:80, 10.0.0.2:80 | h", {"a": "10.0.0.1:80, 10.0.0.2:80", "b": "h"}),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_descriptors(parse, case):
    descriptor, line, wanted = CASES[case]
    check(parse(descriptor, line), wanted)


ACCESS = {
    hit(agent='a \\"quoted\\" agent\\\\'): {"agent": 'a \\"quoted\\" agent\\\\', "log_version": "combined"},
    hit().replace("- - ", '- "" '): {"ip": "192.0.2.1", "status": 200},
    hit().replace("- - ", "- Ann Lee "): {"ip": "192.0.2.1", "status": 200},
    hit(path="/天气?a=1?b"): {"path": "/天气", "query": "a=1?b"},
    hit().replace("GET / HTTP/1.1", "\\x16\\x03\\x01"): {"method": None, "path": None, "status": 200},
    hit().replace(" HTTP/1.1", ""): {"method": "GET", "path": "/"},
    hit().replace("HTTP/1.1", "HTTP/2"): {"path": "/"},
    hit().rpartition(' "-"')[0]: {"bytes": 100, "agent": None, "log_version": "common"},
    hit().rpartition(' "Mo')[0]: "agent: missing",
    hit()[:30]: "ts: missing",
    hit(status="OK"): 'status: "OK" is not an int',
    hit("31/Feb/2024"): 'ts: "31/Feb/2024:09:00:00 +0000" is not a time',
}


@pytest.mark.parametrize("line", ACCESS)
def test_access_log(parse, line):
    check(parse((ROOT / "schemas/access_log.json").read_text(), line), ACCESS[line])


def test_times_are_in_the_warehouse_zone(parse):
    descriptor = time() | {"partition": "hour"}
    check(
        parse(descriptor, "2024-03-01T17:30:00Z", "Asia/Shanghai"),
        {"x": datetime(2024, 3, 2, 1, 30), "ds": "2024-03-02", "hr": "01"},
    )
    check(parse(descriptor, "2024-03-01 17:30:00", "Asia/Shanghai"), {"ds": "2024-03-01", "hr": "17"})


def several(**versions):
    return {"partition": "none", "sources": {name: each["sources"]["v"] for name, each in versions.items()}}


GROWN = several(
    old=one("custom", "a", typed("int", "b")),
    ids=one("custom", typed("int", "id"), "p", "q", "r", "s"),
    new=one("custom", "a", typed("int", "b"), "c", typed("int", "d"), "e"),
    text=one(
        "regex", "level", "pid", "message", pattern=r"\[([A-Z]+)\] (?:pid=(\d+) )?((?:ok|failed) \(.*\))"
    ),
    json=one("json", "a"),
)
NEAR_MISSES = {
    "x\ty": 'b: "y" is not an int (the closest version is old)',
    "x\t1\tc\ty\te": 'd: "y" is not an int (the closest version is new)',
    "x\t1\tc\t2": "4 fields found, 5 expected, so s is missing (the closest version is ids)",
    "[INFO] pid=7 done": "message: the line does not match the pattern here (the closest version is text)",
    '{"a": 1': "invalid JSON: the line is not one JSON object (the closest version is json)",
}


@pytest.mark.parametrize("line", NEAR_MISSES)
def test_a_reject_names_the_closest_version_and_its_field(parse, line):
    assert parse(GROWN, line) == NEAR_MISSES[line]


def test_the_version_that_a_record_is_meant_for_is_the_closest(parse):
    both = several(
        click=one("custom", "kind", "x", when={"kind": "c"}),
        view=one("custom", "kind", "x", "y", "z", when={"kind": "v"}),
    )
    assert parse(both, "v\t1") == "2 fields found, 4 expected, so y is missing (the closest version is view)"
    assert parse(both, "w\t1").startswith("kind: no version is for its value")


@pytest.mark.parametrize(
    ("pattern", "line", "reason"),
    [
        (r"(\d+) (\w+)", "12x y", "a: the line"),
        (r"(\d+) (\w+)", "12", "b: the line"),
        (r"(?i)([(|]x){1,2}[)](y)", "(X)z", "b: the line"),
        (r"(\d+)|x(\w+)", "?", "the line does not match the pattern"),
    ],
)
def test_where_a_pattern_fails(parse, pattern, line, reason):
    assert parse(one("regex", "a", "b", pattern=pattern), line).startswith(reason)


@pytest.mark.parametrize("url", ["q=/a?b=1&n=2", "/from=1/s?q=/a?b=1&n=2", "s;id=1?q=/a?b=1&n=2"])
def test_a_question_mark_in_a_parameter(parse, url):
    check(
        parse(one("custom", typed("custom", ref={"v": {"q": {}, "n": {}}})), url), {"q": "/a?b=1", "n": "2"}
    )


NINE = datetime(2024, 3, 1, 9)


@pytest.mark.parametrize(
    ("descriptor", "line", "wanted"),
    [
        (time("epoch_us"), "1709283600000001", NINE.replace(microsecond=1)),
        (
            time(["epoch", "epoch_ms", "epoch_us", "epoch_ns"]),
            "1709283600000001999",
            NINE.replace(microsecond=1),
        ),
        (time("excel", zone="Europe/Berlin"), "45352.4166666667", NINE),
        (time(), "2024-03-01 11:00:00 CEST", NINE),
        (time(zone="Asia/Tokyo"), "2024-03-01 01:00:00 PST", NINE),
        (time(zone="Asia/Manila"), "2024-03-01 17:00:00 PST", NINE),
        (time(), "2024-03-01 17:00:00 +0800 CST", NINE),
        (time(), "2024-03-01 17:00:00 CST", 'several zones have that name. Set "zone"'),
        (time(zone="Asia/Shanghai"), "2024-03-01 17:00:00 CST", NINE),
        (time("d MMM yyyy H:mm z", zone="America/Chicago"), "1 MAR 2024 3:00 CST", NINE),
        (time("d MMM yyyy H:mm z", zone="Asia/Dubai"), "1 Mar 2024 13:00 GST", NINE),
        (time("d MMM yyyy H:mm z"), "1 Mar 2024 14:30 IST", "several zones"),
        (time(), "2024-03-01 09:00:00 XYZT", "is not a time"),
    ],
)
def test_zone_names_and_counts(parse, descriptor, line, wanted):
    check(parse(descriptor, line), wanted if isinstance(wanted, str) else {"x": wanted})


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ('a="b=2 \\"c\\"\\n" b=1', {"a": 'b=2 "c"\n', "b": 1}),
        ('ab=1 a=x=y\tb="2" ', {"a": "x=y", "b": 2}),
        ('a="C:\\dir" flag', {"a": "C:\\dir", "b": None}),
        ('a="" b=', {"a": "", "b": None}),
        ('b=1 a="cut off', "a quote is out of place"),
        ("what a day", "none of the keys a, b"),
    ],
)
def test_logfmt(parse, line, wanted):
    check(parse(one("logfmt", "a", typed("int", "b")), line), wanted)
