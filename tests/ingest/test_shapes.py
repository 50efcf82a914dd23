"""Files in other shapes than lines of one format: dialects of CSV, JSON documents, wrapped logs."""

import gzip
import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from honeyhouse import LoadError
from honeyhouse.engines import scratch_engine
from honeyhouse.ingest import json_documents, lines
from tests.descriptors.test_rows import one, typed
from tests.support.drafts import Parsed, drafted
from tests.support.projects import hit


@pytest.fixture(scope="module")
def engine():
    with scratch_engine("UTC") as engine:
        yield engine


def parsed(engine, descriptor, content):
    return Parsed(engine, json.dumps(descriptor), content)


W3C = "#Fields: date time c-ip cs(User-Agent) sc-status"
ZEEK = [
    "#separator \\x09",
    "#set_separator\t,",
    "#fields\tts\tuid\tok\tto",
    "#types\ttime\tstring\tbool\tset[addr]",
]
# Lines, and the values of some columns.
DRAFTS = {
    "Spark's CSV": (["id,note", '1,"a 12\\" pan"', '2,"a\\\\b, \\"c\\""', "3,C:\\new"], {"note": ['a 12" pan', 'a\\b, "c"', "C:\\new"]}),
    "MySQL's CSV": (["1,a\\,b,\\N", "2,one\\", "two,7", "3,c\\\\d,8"], {"field_2": ["a,b", "one\ntwo", "c\\d"], "field_3": [None, 7, 8]}),
    "a path that ends in a backslash": (["id,dir", '1,"C:\\"', '2,"\\\\nas\\a"'], {"dir": ["C:\\", "\\\\nas\\a"]}),
    "W3C with quotes": ([W3C, '2024-03-01 08:00:01 192.0.2.1 "a (b; c)" 200', '2024-03-01 08:00:02 192.0.2.1 "d" 404'], {"cs_user_agent": ["a (b; c)", "d"], "sc_status": [200, 404]}),
    "W3C that is lined up": ([W3C, "2024-03-01   08:00:01   192.0.2.1   a   200"], {"ts": [datetime(2024, 3, 1, 8, 0, 1)]}),
    "Zeek": ([*ZEEK, "1709287201.5\t12\tT\ta,b", "1709287202.5\t-\tF\t(empty)", "#close\t2024-03-01-11-00-00"], {"uid": ["12", None], "ok": [True, False], "to": [["a", "b"], None], "ds": ["2024-03-01"] * 2}),
    "a header that changes": (["id,a,b", "1,x,y", "id,b,a,c", "2,y,x,5", "id,a", "3,x"], {"a": ["x"] * 3, "b": ["y", "y", None], "c": [None, 5, None]}),
    "Hive's NULL": (["1\x01\\N\x012024-03-01 10:00:00", "2\x01a\x01\\N"], {"field_2": [None, "a"], "field_3": [datetime(2024, 3, 1, 10), None]}),
    "NULL and NA": (["id,country,score", "1,NA,NA", "2,NULL,NULL", "3,DE,7"], {"country": ["NA", None, "DE"], "score": [None, None, 7]}),
    "JSON's strings": (['{"v": "1.10", "n": "12", "ok": "true", "x": 1.10}'], {"v": ["1.10"], "n": ["12"], "ok": ["true"], "x": [1.1]}),
    "versions": (["id,app,os_version,price", "1,1.9,14.2,1.5", "2,1.10,15.1,2.50"], {"app": ["1.9", "1.10"], "os_version": ["14.2", "15.1"], "price": [1.5, 2.5]}),
    "versions of three parts": (["id,app", "1,1.2.10", "2,1.3.11"], {"app": ["1.2.10", "1.3.11"]}),
    "codes": (["id,lot,p", "1,12E3,1e-07", "2,4711,1.5E10"], {"lot": ["12E3", "4711"], "p": [1e-7, 1.5e10]}),
    "Excel's dates": (["id;Order Date;amount", "1;45352;45352", "2;45352,75;45353"], {"order_date": [datetime(2024, 3, 1), datetime(2024, 3, 1, 18)], "amount": [45352, 45353]}),
    "a JSON array": (['[{"id": 1}, {"id": 2,', ' "a": "]"}]'], {"id": [1, 2], "a": [None, "]"]}),
    "indented objects": ([json.dumps({"id": n, "user": {"name": "a\nb"}}, indent=2) for n in (1, 2)], {"id": [1, 2], "user_name": ["a\nb"] * 2}),
    "a list in an object": ([json.dumps({"count": 2, "items": [{"id": 1}, {"id": 2}], "next": None}, indent=1)], {"id": [1, 2]}),
    "lines that have lists": (['{"items": [{"id": 1}]}', '{"items": [{"id": 2}]}'], {"items": [[{"id": 1}], [{"id": 2}]]}),
}  # fmt: skip


@pytest.mark.parametrize("case", DRAFTS)
def test_a_draft_reads_its_file(engine, case):
    content, wanted = DRAFTS[case]
    found = drafted(engine, content)
    assert found.rejects == []
    assert {name: found.column(name) for name in wanted} == wanted
    assert found.descriptor.samples


def test_a_total_row_is_told_and_rejected(engine):
    found = drafted(engine, ["id,amount", "1,2", "2,3", "Total,5"])
    assert (found.column("amount"), len(found.rejects)) == ([2, 3], 1)
    assert "looks like a total" in found.doubts


def test_a_token_is_no_query_string(engine):
    found = drafted(engine, ["id,token", "1,YWJjZA==", "2,ZWZnaGk="])
    assert found.rows[0] == {"id": 1, "token": "YWJjZA==", "log_version": "v1"}


def test_a_descriptor_need_not_name_the_dialect(engine):
    notes = one("csv", "id", "note")
    assert parsed(engine, notes, DRAFTS["Spark's CSV"][0]).column("note")[0] == 'a 12" pan'
    [reason] = parsed(engine, notes, [*["1,a"] * 100, '2,"a \\" b"']).rejects
    assert 'set "escape"' in reason
    w3c = one("custom", "date", "time", "c_ip", "cs_user_agent", "sc_status", header=True, array_splitter=" ")
    assert parsed(engine, w3c, DRAFTS["W3C with quotes"][0]).column("cs_user_agent") == ["a (b; c)", "d"]
    assert parsed(engine, one("csv", "id", typed("date")), ["1,45352"]).column("x") == [date(2024, 3, 1)]


def test_null_markers_go_from_the_field_outwards(engine):
    fields = ["a", typed("int", "b", null="?", default=0), typed("string", "c", null=[])]
    for descriptor in (one("csv", *fields, null="\\N"), one("csv", *fields, top={"null": ["\\N"]})):
        [row] = parsed(engine, descriptor, ["\\N,?,\\N"]).rows
        assert (row["a"], row["b"], row["c"]) == (None, 0, "\\N")


def test_a_new_column_is_loaded_with_one_warning(shop, caplog):
    shop.source("t", one("csv", "id", "name"))
    with pytest.raises(LoadError, match='set "extra_fields" to "warn"'):
        shop.load("t", ["id,city,name", "1,Oslo,ann"])
    shop.source("t", one("csv", "id", "name", extra_fields="warn"))
    files = [shop.write(f"{n}.csv", ["id,city,name", f"{n},Oslo,ann", "3,Oslo, Norway,bo"]) for n in (1, 2)]
    assert shop.warehouse.load("t", *files) == {"rows": 2, "rejects": 2, "skipped": 2}
    assert shop.rows("SELECT DISTINCT name FROM t") == [("ann",)]
    [warning] = caplog.messages
    assert "1.csv and 1 more: these columns are left out" in warning
    assert warning.endswith("city.")


def test_a_version_that_warns_gives_way_to_one_with_the_column(engine):
    both = one("csv", "id", "name", extra_fields="warn")
    both["sources"]["new"] = one("csv", "id", "name", "city")["sources"]["v"]
    for content in (["id,name,city", "1,ann,Oslo"], ["1,ann,Oslo"]):
        found = parsed(engine, both, content)
        assert (found.column("city"), found.warnings) == (["Oslo"], "")
    found = parsed(engine, both, ["1,ann,Oslo,5"])
    assert found.column("name") == ["ann"]
    assert found.warnings.endswith("number 3, number 4")


def test_a_json_document_across_blocks(engine, monkeypatch):
    monkeypatch.setattr(json_documents, "BLOCK_CHARACTERS", 3)
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 50)
    wide = "12345678901234567890.1234567891"
    items = ",\r\n".join(
        f'{{"x": "{wide}", "s": "\\u00e9\\"}}", "t": [true, null, -1.5e3]}}' for _ in range(9)
    )
    descriptor = one("json", typed("decimal(30,10)"), "s", records="data")
    found = parsed(engine, descriptor, gzip.compress(f'\ufeff{{"n": 12345.5e1, "data": [{items}]}}'.encode()))
    assert (found.column("x"), found.column("s")) == ([Decimal(wide)] * 9, ['é"}'] * 9)


def test_a_json_array_that_is_damaged_or_still_being_written(shop, caplog):
    shop.source("t", one("json", typed("int")))
    whole = json.dumps([{"x": n} for n in (1, 22, 3)], indent=2)
    assert shop.load("t", whole[: whole.index("22") + 1]) == {"rows": 1, "rejects": 1, "skipped": 0}
    assert "ends in the middle" in caplog.text
    files = [shop.write("bad.json", whole.replace("22", "2 2")), shop.write("whole.json", whole)]
    with pytest.raises(LoadError, match=r"bad\.json:6: it is not valid JSON"):
        shop.warehouse.load("t", *files)
    assert shop.rows("SELECT x FROM t ORDER BY x") == [(1,), (3,), (22,)]
    assert shop.rows("SELECT * FROM t_rejects") == []


TIME = "2024-03-01T23:30:00.123456789Z"
WRAP = {
    "docker": lambda line: json.dumps({"log": f"{line}\n", "stream": "stdout", "time": TIME}),
    "kubernetes": lambda line: f"{TIME} stdout F {line}",
    "compose": lambda line: f"\x1b[36mweb-1  |\x1b[0m {TIME} {line}",
}
INSIDE = {
    "an access log": ([hit(status=404)], "status", [404]),
    "JSON": (['{"n": 5}'], "n", [5]),
    "a stack trace": (["09/30/2023 10:00:00 ERROR no", "  at a.b", "09/30/2023 10:00:01 INFO up"], "message", ["no\n  at a.b", "up"]),
    "words": (["starting", "all is well"], "message", ["starting", "all is well"]),
}  # fmt: skip


@pytest.mark.parametrize(
    ("wrapper", "inside"),
    [*(("docker", each) for each in INSIDE), ("kubernetes", "JSON"), ("compose", "a stack trace")],
)
def test_a_wrapped_log(engine, wrapper, inside):
    content, column, values = INSIDE[inside]
    found = drafted(engine, [WRAP[wrapper](line) for line in content])
    assert (found.descriptor.wrapper, found.column(column), found.rejects) == (wrapper, values, [])
    assert (found.rows[0]["logged_at"], found.rows[0]["ds"]) == (
        datetime(2024, 3, 1, 23, 30, 0, 123456),
        "2024-03-01",
    )


def test_a_long_line_s_pieces_are_joined_and_containers_are_kept_apart(engine, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 60)
    fields = ["line", {"name": "stream", "wrapper": "stream"}, {"name": "container", "wrapper": "container"}]
    pieces = [f"{TIME} stdout P ab", f"{TIME} stderr F oh", f"{TIME} stdout F c", f"{TIME} stdout P d"]
    found = parsed(engine, one("text", *fields, top={"wrapper": "kubernetes"}), pieces)
    assert (found.column("line"), found.column("stream")) == (["oh", "abc"], ["stderr", "stdout"])
    assert "a piece of a long line" in found.warnings
    descriptor = one("text", *fields, top={"wrapper": "compose", "record_start": "E"})
    found = parsed(engine, descriptor, ["a-1  | E1", "a-1  | more", "b-1  | hello", "a-1  | E2"])
    assert (found.column("line"), found.column("container")) == (
        ["E1\nmore", "hello", "E2"],
        ["a-1", "b-1", "a-1"],
    )


def test_columns_between_bars_are_no_compose_log(engine):
    found = drafted(engine, ["city  | n", "Oslo  | 1", "Oslo  | 2", "Bern  | 3"])
    assert (found.descriptor.wrapper, found.column("n")) == (None, [1, 2, 3])
