"""Erasing from raw files of every kind, and what is delivered afterwards."""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from honeyhouse.errors import HoneyhouseError, LoadError, UsageError
from honeyhouse.ingest.lines import MAX_LINE_CHARACTERS
from tests.support.erasing import GONE, MARKED, counts, holding
from tests.support.projects import event

pytestmark = pytest.mark.slow

LINES = [
    event("2024-03-01", "ann", 1),
    event("2024-03-01", GONE, 2),
    f"bad {GONE}",
    "bad too",
    f"# a note on {GONE}",
    event("2024-03-02", "bob", 4),
]
WHO = {"name": "who", "person": "user"}
NUMBER = {"name": "n", "type": "int"}


def erase(shop, *people):
    return shop.warehouse.erase(*(people or [f"user={GONE}"]))


def names(shop):
    return [who for (who,) in shop.rows("SELECT who FROM events ORDER BY who")]


def unpartitioned(shop, version, **keys):
    shop.source(
        descriptor={"partition": "none", "sources": {"v1": {"ref": [WHO, NUMBER], **version}}}, **keys
    )


def stored(shop):
    return sorted((shop.root / "var/raw/events").iterdir())


@pytest.fixture
def erased(shop):
    shop.source(descriptor=MARKED)
    shop.load("events", LINES, "a.log")
    erase(shop)
    return shop


def test_no_delivery_of_the_old_file_brings_anyone_back_or_counts_twice(erased):
    shop = erased
    text = "".join(f"{line}\n" for line in LINES)
    for content in (text, gzip.compress(text.encode()), LINES[:2], text[:45]):
        assert shop.load("events", content) == {"rows": 0, "rejects": 0, "skipped": 0}
    shop.load("events", text, replace=True)
    shop.run("events", force=True)
    assert (names(shop), counts(shop)) == (["ann", "bob"], (2, 1, 0, 3))
    assert shop.rows("SELECT line_no, line FROM events_rejects") == [(4, "bad too")]

    grown = [*LINES, event("2024-03-02", GONE, 8), event("2024-03-02", "cy", 16)]
    assert shop.load("events", grown) == {"rows": 1, "rejects": 0, "skipped": 0, "erased": 1}
    # It parts from the loaded file after the stage that both have.
    assert shop.load("events", [*LINES, event("2024-03-03", "di")])["rows"] == 1
    assert (names(shop), counts(shop)) == (["ann", "bob", "cy", "di"], (4, 1, 0, 4))
    shop.cli("unload", "events", shop.write("in/grown.log", grown))
    assert (names(shop), counts(shop)) == (["ann", "bob", "di"], (3, 1, 0, 3))
    assert holding(shop.root / "var") == []


def test_the_counts_that_status_prints_add_up(erased):
    header, _, row = erased.cli("status").stdout.rstrip().splitlines()[-3:]
    printed = dict(zip(header.split(), row.split(), strict=False))
    parts = {name: int(printed[name]) for name in ("rows", "rejects", "skipped", "expired", "erased")}
    assert (parts["erased"], sum(parts.values())) == (3, int(printed["records"]))


def test_records_dated_after_the_erasure_load_as_usual(erased):
    later = f"{datetime.now(UTC) + timedelta(minutes=1):%Y-%m-%d %H:%M:%S}"
    done = erased.cli(
        "load", "events", erased.write("in/b.log", [event(later, GONE), event("2024-03-05", GONE)])
    )
    assert "1 row, 0 rejects, 0 skipped, 1 erased" in done.stderr
    assert names(erased) == ["ann", "bob", GONE]
    erase(erased)
    assert holding(erased.root / "var") == []


def test_a_mark_rebuilds_nothing_and_its_removal_brings_nobody_back(erased):
    erased.source()
    assert erased.run() == []
    erased.load("events", [*LINES, event("2024-03-02", "cy")])
    assert names(erased) == ["ann", "bob", "cy"]
    stored(erased)[0].unlink()
    with pytest.raises(LoadError, match="would bring erased records back"):
        erased.load("events", [*LINES, event("2024-03-02", "cy")])
    assert holding(erased.root / "var") == []


def test_mending_applies_the_erasures_again(erased):
    [copy] = stored(erased)
    clean = copy.read_bytes()
    copy.write_text("damaged")
    erased.load("events", LINES)
    assert copy.read_bytes() == clean


def test_a_lost_file_s_rows_go_and_a_damaged_one_holds_the_erasure_up(shop):
    shop.source(descriptor=MARKED)
    shop.load("events", LINES)
    [lost] = stored(shop)
    other = [event("2024-03-01", GONE, 32), event("2024-03-01", "cy", 64)]
    shop.load("events", other)
    lost.write_bytes(lost.read_bytes() + b"damage")
    with pytest.raises(HoneyhouseError, match="damaged or missing"):
        erase(shop)
    assert "An erasure was not finished" in shop.cli("status", "--check", code=1).stderr
    lost.unlink()
    shop.run()
    assert names(shop) == ["ann", "bob", "cy"]
    assert counts(shop)[0] == 3
    assert holding(shop.root / "var") == []
    shop.load("events", LINES)
    assert (names(shop), counts(shop)) == (["ann", "bob", "cy"], (3, 1, 0, 4))
    assert holding(shop.root / "var") == []


def workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["who", "n"], ["ann", 1], [GONE, 2], ["bob", "x"], ["cy", 4]]):
            sheet.write_row(at + 1, 1, row)
        book.add_worksheet("notes").write_column(0, 0, [f"call {GONE}", "other"])
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    who = pa.array(["ann", GONE, "bob", "cy"]).dictionary_encode()
    pq.write_table(pa.table({"who": who, "n": ["1", "2", "x", "4"]}), content)
    return content.getvalue()


def docker(text):
    return json.dumps({"log": text, "stream": "stdout", "time": "2024-03-01T09:00:00Z"})


OBJECTS = [
    {"who": "ann", "n": 1},
    {"who": GONE, "n": 2, "x": "é"},
    {"who": "bob", "n": "x"},
    {"who": "cy", "n": 4},
]
CSV = f'who,n,note\r\nann,1,\r\n{GONE},2,"two\r\nlines, 蜜蜂"\r\nbob,x,\r\ncy,4,蜂'
CSV_TYPE = {"type": "csv", "extra_fields": "ignore"}
JSON_TYPE = {"type": "json", "extra_fields": "ignore"}
TRACES = {"type": "regex", "pattern": r"> (\w+) (\w+).*"}
FILES = {
    "quoted": (CSV.encode(), CSV_TYPE, {}),
    "gzip": (gzip.compress(CSV.encode()), CSV_TYPE, {}),
    "gbk": (CSV.encode("gbk"), CSV_TYPE, {"encoding": "gbk"}),
    "utf-16": (CSV.encode("utf-16"), CSV_TYPE, {"encoding": "utf-16"}),
    "holes": (f"ann,1\r\0\0bob,x{chr(0) * 20}{GONE},2\ncy,4\n".encode(), CSV_TYPE, {}),
    "escaped": ("\n".join(map(json.dumps, OBJECTS)).replace(GONE, r"\u007aebulon"), JSON_TYPE, {}),
    "array": (json.dumps(OBJECTS, indent=2, ensure_ascii=False), JSON_TYPE, {}),
    "keyed": (
        json.dumps({"by": [GONE, "é"], "all": OBJECTS, "for": GONE}),
        JSON_TYPE | {"records": "all"},
        {},
    ),
    "multi-line": (
        f"> ann 1\n at\n> {GONE} 2\n trace-of-theirs\n> bob x\n> cy 4\n",
        TRACES,
        {"record_start": ">"},
    ),
    "wrapped": (
        [
            docker("> ann 1\n"),
            docker(f"> {GONE} 2 {'x' * 16000}"),
            docker("end\n"),
            docker("> bob x\n"),
            docker("> cy 4\n"),
        ],
        TRACES,
        {"wrapper": "docker"},
    ),
    "workbook": (workbook(), CSV_TYPE, {}),
    "parquet": (parquet(), CSV_TYPE, {}),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file(shop, kind):
    content, version, keys = FILES[kind]
    unpartitioned(shop, version, **keys)
    shop.load("events", content)
    rejects = shop.rows("SELECT line_no, line FROM events_rejects")
    assert names(shop) == ["ann", "cy", GONE]
    erase(shop)
    assert shop.load("events", content)["rows"] == 0
    assert names(shop) == ["ann", "cy"]
    assert holding(shop.root / "var", GONE[1:]) == holding(shop.root / "var", "trace-of-theirs") == []
    erase(shop, "user=ann")
    assert shop.load("events", content, origin="other")["erased"] == 2
    assert names(shop) == ["cy", "cy"]
    assert shop.rows("SELECT line_no, line FROM events_rejects") == rejects * 2
    assert counts(shop)[3] == 4


def test_only_that_very_value_goes(shop):
    fields = [
        {"name": "ip", "from": "ip", "expr": "regexp_replace(ip, '[0-9]+$', '0')", "person": "ip"},
        {"name": "id", "type": "int", "person": "user"},
        {"name": "url", "type": "custom", "ref": {"v1": {"mail": {"person": "Email"}}}},
    ]
    unpartitioned(shop, {"type": "custom", "ref": fields}, max_rejects=1)
    kept = ["10.0.0.12\t70\tmail=x", "2001:db8::1:5\t17\tmail=aa%40b.c"]
    bad = ["110.0.0.1 10.0.0.1.5 2001:db8::1:5", "17 1.7 10.0.0.7 x7"]
    going = ["10.0.0.1\t1\t", "2001:db8:0::1\t2\t", "10.0.0.9\t007\t", "10.0.0.9\t3\tmail=a%40b.c"]
    shop.load("events", [*kept, *bad, *going, "from 10.0.0.1:80", "id=7", "?m=a%40b.c&", r'"\u0061@b.c"'])
    shop.cli("erase", " IP = 10.0.0.1 ", "--file", "-", stdin="ip=2001:DB8::1\r\n\nuser=007\nemail=a@b.c\n")
    assert shop.rows("SELECT id FROM events ORDER BY id") == [(17,), (70,)]
    assert [line for (line,) in shop.rows("SELECT line FROM events_rejects ORDER BY line_no")] == bad
    assert counts(shop) == (2, 2, 0, 8)


def test_it_says_so_if_only_their_record_showed_how_dates_are_written(shop):
    version = {"type": "csv", "ref": [WHO, {"name": "day", "type": "date"}]}
    unpartitioned(shop, version)
    shop.load("events", [f"{GONE},13/02/2024", "ann,01/02/2024"])
    assert 'Set "day_first"' in shop.cli("erase", f"user={GONE}").stderr
    unpartitioned(shop, version | {"day_first": True})
    shop.run()
    assert shop.rows("SELECT who, month(day) FROM events") == [("ann", 2)]


def test_it_says_so_if_a_line_is_too_long_to_search(shop):
    shop.source(descriptor=MARKED)
    shop.load("events", LINES)
    assert "too long" not in shop.cli("erase", "user=nobody").stderr
    shop.load("events", [event("2024-03-03", "cy"), f"{'x' * MAX_LINE_CHARACTERS} {GONE}"])
    assert "too long to load into events" in shop.cli("erase", f"user={GONE}").stderr


def test_a_database_is_pulled_without_them(shop):
    with closing(sqlite3.connect(shop.root / "shop.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE orders (n int, who text)")
        database.execute(f"INSERT INTO orders VALUES (1, 'ann'), (2, '{GONE}')")
        shop.configure(connections={"shop": f"sqlite:///{shop.root}/shop.db"})
        pulled = {"type": "database", "connection": "shop", "table": "orders", "mode": "append", "key": "n"}
        unpartitioned(shop, pulled | {"ref": [NUMBER, WHO]})
        shop.warehouse.load("events")
        erase(shop)
        shop.warehouse.load("events")
        assert counts(shop) == (1, 0, 0, 1)
        database.execute(f"INSERT INTO orders VALUES (3, '{GONE}'), (4, 'bob')")
        shop.warehouse.load("events")
    assert (names(shop), counts(shop)) == (["ann", "bob"], (2, 0, 0, 2))
    assert holding(shop.root / "var") == []


def test_a_list_of_people_as_a_spreadsheet_saves_it(shop):
    shop.source(descriptor=MARKED)
    people = ["ann", "Lee, Bo", "cy", 'd"i', "o'neil"]
    shop.load("events", [event("2024-03-01", who) for who in (*people, "stays")])
    listed = """\ufeff# To erase,\r\n,\r\nuser=ann,\r\n"user=Lee, Bo",\r\nuser='cy'\r\n"user=d""i"\r\nuser=o'neil"""
    shop.cli("erase", "--file", shop.write("people.csv", listed))
    assert names(shop) == ["stays"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ([f"usr={GONE}"], 'Did you mean "user"'),
        (["user=a", GONE], "person number 2 is not written as KIND=VALUE"),
        (["user= "], "is not written as KIND=VALUE"),
        ([f"user=ann, user={GONE}"], "looks like several"),
        ([], "there is nobody to erase"),
    ],
)
def test_a_wrong_request_is_refused_without_its_value(shop, typed, message):
    shop.source(descriptor=MARKED)
    with pytest.raises(UsageError, match=message) as raised:
        shop.warehouse.erase(*typed)
    assert GONE not in str(raised.value)
