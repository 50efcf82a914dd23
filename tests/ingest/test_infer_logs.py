"""`infer` on logs: times however they are written, formats that change, and what a draft gives away."""

import json
from datetime import datetime

import pytest

from honeyhouse.engines import scratch_engine
from honeyhouse.infer import dates
from honeyhouse.infer.masks import masked
from tests.support.drafts import drafted

pytestmark = pytest.mark.slow

MORNING = datetime(2024, 3, 13, 9, 5, 7)
EVENING = datetime(2024, 3, 13, 21, 5, 7)


@pytest.fixture(scope="module")
def infer():
    with scratch_engine("UTC") as engine:
        yield lambda content: drafted(engine, content)


@pytest.mark.parametrize(
    ("text", "order", "pattern", "value"),
    [
        ("2024-03-13T09:05:07+01:00", "dmy", "iso", MORNING),
        ("2024-03-13-09.05.07.250000", "dmy", "yyyy-MM-dd-HH.mm.ss.SSS", MORNING),
        ("20240313T090507Z", "dmy", "yyyyMMdd'T'HHmmssX", MORNING),
        ("20240313090507", "dmy", "yyyyMMddHHmmss", MORNING),
        ("240313 090507", "dmy", "yyMMdd HHmmss", MORNING),
        ("24/03/13 09:05:07", "ymd", "yy/M/d HH:mm:ss", MORNING),
        ("3/13/24, 9:05:07 PM", "mdy", "M/d/yy, h:mm:ss a", EVENING),
        ("13.03.2024 09:05:07,250", "dmy", "d.M.yyyy HH:mm:ss,SSS", MORNING),
        ("13-Mar-2024 09:05:07.250", "dmy", "d-MMM-yyyy HH:mm:ss.SSS", MORNING),
        ("13/Mar/2024:09:05:07 +0100", "dmy", "d/MMM/yyyy:HH:mm:ss Z", MORNING),
        ("13 Mar 09:05:07", "dmy", "d MMM HH:mm:ss", MORNING.replace(year=2000)),
        ("13MAR24:09:05:07", "dmy", "dMMMyy:HH:mm:ss", MORNING),
        ("March 13, 2024 at 9:05:07 PM", "dmy", "MMMM d, yyyy 'at' h:mm:ss a", EVENING),
        ("Wed Mar 13 09:05:07 CET 2024", "dmy", "EEE MMM d HH:mm:ss z yyyy", MORNING),
        ("Wednesday, 13 March 2024 09:05:07 GMT", "dmy", "EEEE, d MMMM yyyy HH:mm:ss z", MORNING),
        ("2024年3月13日 09:05:07", "dmy", "yyyy'年'M'月'd'日' HH:mm:ss", MORNING),
        ("2024-073T09:05:07", "dmy", "yyyy-DDD'T'HH:mm:ss", MORNING),
        ("03-13 09:05:07.250", "mdy", "M-d HH:mm:ss.SSS", MORNING.replace(year=2000)),
    ],
)
def test_the_grammar_of_times(text, order, pattern, value):
    [found] = dates.times_in(f"web1 [{text}] up")
    assert (found.text, found.pattern(order), found.value(order)) == (text, pattern, value)
    assert dates.whole(found.example).value(order).timetuple()[1:3] == (1, 1)


@pytest.mark.parametrize(
    "text",
    ["10.251.73.220:50010", "v1.2.10 at 12:30", "00:1a:22:33:44:55", "13/13/2024 09:05:07", "1234567890123"],
)
def test_what_is_no_time(text):
    assert dates.times_in(text) == []


# A line with {} for its seconds, and the first row's values.
LOGS = {
    "a short year first": ("24/03/13 09:05:0{} INFO Executor: up", {"ts": MORNING, "level": "INFO"}),
    "no separators": ("240313 09050{} 141 WARN dfs: up", {"ts": MORNING, "field_2": 141, "level": "WARN"}),
    "a level that touches it": ("I0313 09:05:0{}.000000  41 main.cc:2] up", {"ts": MORNING, "level": "I"}),
    "after a name with a time": ("a.log.2024-01-01_00:00:00 2024-03-13 09:05:0{} up and up", {"ts": MORNING}),
    "after a level": ("[WARN] [2024-03-13 09:05:0{}] up", {"ts": MORNING, "level": "WARN", "message": "up"}),
    "seconds": ("- 171032070{} node-1 went up again", {"ts": MORNING, "message": "node-1 went up again"}),
    "nanoseconds": ("171032070{}000000999 went up", {"ts": MORNING}),
    "nine decimals": ("13 Mar 2024 09:05:0{}.000000999 up", {"ts": MORNING}),
    "a zone's name": ("2024-03-13 02:05:0{}.000 PDT [7] LOG:  up", {"ts": MORNING, "message": "up"}),
    "a zone before the year": ("Wed Mar 13 10:05:0{} CET 2024 up", {"ts": MORNING, "message": "up"}),
    "an offset and a name": ("13/03/2024 17:05:0{} +0800 CST up", {"ts": MORNING, "message": "up"}),
    "a comma in the time": ("2024-03-13 09:05:0{},000:DEBUG:up", {"ts": MORNING, "level": "DEBUG"}),
    "a label": ("# Time: 2024-03-13T09:05:0{}Z\nSELECT 1;", {"ts": MORNING, "message": "SELECT 1;"}),
    "a spaced time in an access log": ('192.0.2.1 2024-03-13 10:05:0{} CET "GET / HTTP/1.1" 200 5', {"field_2": MORNING, "status": 200}),
    "microseconds as a string": ('{{"__REALTIME_TIMESTAMP": "171032070{}000000"}}', {"realtime_timestamp": MORNING}),
    "seconds with no name": ("ann\t171032070{}\t5", {"field_2": MORNING}),
    "logfmt": ('t=2024-03-13T09:05:0{}Z msg="a \\"b\\" n=1" n=2 e= ok', {"t": MORNING, "msg": 'a "b" n=1', "n": 2, "e": ""}),
}  # fmt: skip


@pytest.mark.parametrize("case", LOGS)
def test_a_time_is_found_wherever_it_stands(infer, case):
    line, wanted = LOGS[case]
    found = infer([line.format(second) for second in (7, 8, 9)])
    assert (len(found.rows), found.rejects) == (3, [])
    assert {name: found.rows[0][name] for name in [*wanted, "ds"]} == wanted | {"ds": "2024-03-13"}
    assert len(found.descriptor.samples) == 1


def test_milliseconds_after_a_colon_are_a_number(infer):
    found = infer(["20240313-9:5:7:7|step|up", "20240313-9:5:7:70|step|up", "20240313-9:5:7:700|step|up"])
    assert [row["field_1"].microsecond for row in found.rows] == [7000, 70000, 700000]
    assert "':([0-9])$', ':0$1'" in found.text


def test_what_cannot_be_known_is_said(infer):
    found = infer(["2024-03-13 09:05:07 CST up", "2024-03-13 09:05:08 CST up"])
    assert "Asia/Shanghai" in found.doubts
    assert (found.rows, len(found.rejects)) == ([], 2)
    assert "If NPT after it names a zone" in infer(["2024-03-13 09:05:07 NPT up"]).doubts
    assert "no time was found" in infer(["09:05:07 up", "09:05:08 down again"]).doubts
    assert "no time was found" in infer(["We met on 2 May 2024 at 10:00.", "It rained", "all day"]).doubts
    assert "the day or the year may come first" in infer(["24/03/01 10:00:01 up"]).doubts


OLD = "Mar 13 09:05:07 web1 cron[1]: old"
NEW = {
    "rsyslog": "2024-03-13T09:05:08+00:00 web1 cron[2]: new",
    "JSON": '{"time": "2024-03-13T09:05:08Z", "message": "new", "pid": 2}',
    "logfmt": "time=2024-03-13T09:05:08Z message=new",
    "a time further in": "web1 cron said at 13.03.2024 09:05:08 new",
}


@pytest.mark.parametrize("new", NEW)
def test_a_format_that_changes_gets_a_second_version(infer, new):
    found = infer([OLD, "  at Job.run", *[OLD] * 5, *[NEW[new]] * 3])
    assert [row["message"] for row in found.rows] == ["old\n  at Job.run", *["old"] * 5, *["new"] * 3]
    assert found.rows[-1]["ts"] == datetime(2024, 3, 13, 9, 5, 8)


@pytest.mark.parametrize("new", ["rsyslog", "JSON", "logfmt"])
def test_a_format_that_changes_later_is_rejected_and_never_joined(infer, new):
    rows, rejects = infer([OLD]).parse([OLD, NEW[new], NEW[new]])
    assert ([row["message"] for row in rows], len(rejects)) == (["old"], 2)


def test_an_older_descriptor_that_joins_such_lines_warns(shop, caplog):
    shop.source("t", {"record_start": "Mar ", "partition": "none", "sources": {"v": {"type": "text"}}})
    shop.load("t", [OLD, "  at Job.run"])
    assert caplog.messages == []
    shop.load("t", [OLD, NEW["rsyslog"]])
    assert "were joined to the record above" in caplog.text


PRIVATE = ("maria", "Kowalski", "203.0.113.77", "48213377", "1987", "Zürich")
PEOPLE = {
    "csv": ["name,mail,ip,id,born,city", *(f"Kowalski,maria@example.com,203.0.113.77,{n},1987-06-05,Zürich" for n in (48213377, 1, 2, "maria"))],
    "json": [json.dumps({"who": {"name": "Kowalski", "id": 48213377}, "ip": "203.0.113.77", "city": "Zürich"})],
    "log": ["2024-03-13 09:05:07 INFO maria (Kowalski, 1987-06-05) from 203.0.113.77 id=48213377"],
    "access": ['x:443 203.0.113.77 maria [13/Mar/2024:09:05:07 +0000] "GET /Kowalski?id=48213377 HTTP/1.1" 200 5'],
    "docker": [json.dumps({"log": "maria from 203.0.113.77\n", "stream": "stdout", "time": "2024-03-13T09:05:07Z"})],
}  # fmt: skip


@pytest.mark.parametrize("case", PEOPLE)
def test_a_draft_has_a_sample_and_nobody_s_data(infer, case):
    found = infer(PEOPLE[case])
    assert [each for each in PRIVATE if each in found.text] == []
    [sample] = found.descriptor.samples
    [row], _ = found.parse([sample.line])
    assert {name: row[name] for name in sample.row} == sample.row


def test_a_mask_keeps_the_shape():
    line = '{"user": "Ann\\t\\u00e9", "ann": 1.5e-07, "ok": true, "at": "13 March 2024"} q=a%20b'
    assert masked(line, {"user", "ok", "at", "q"}) == (
        '{"user": "Xxx\\tx", "xxx": 1.1e-1, "ok": true, "at": "01 January 2001"} q=x%20x'
    )


# Each is 21:05:07 on 13 March 2024, in UTC.
SPELLINGS = [
    "2024-03-13 22:05:07 [CET]",
    "2024-03-13 14:05:07 (PDT)",
    "2024-03-13 17:05:07 America/New_York",
    "13.03.2024 22:05:07 [Europe/Berlin]",
    "2024-03-14 05:05:07 GMT+8",
    "2024-03-13 16:05:07 UTC-5",
    "14 Mar 2024 02:35:07 GMT+5:30",
    "2024-03-13T17:05:07-04:00[America/New_York]",
    "Wed Mar 13 2024 14:05:07 GMT-0700 (Pacific Daylight Time)",
    "2024-03-14T02:35:07,000000001+05:30",
    "2024-03-13t21:05:07z",
    "3/13/2024 9:05:07 p.m.",
    "March 13th, 2024 9:05:07 pm",
    "2024/3/13 下午 9:05:07",
    "13-MAR-24 09.05.07.000000000 PM",
    "21:05:07 13/03/2024",
]
PLACES = {"a log": "{} INFO up and away", "a column": 'id;when\n1;"{}"', "lined up": "{}  7  8"}


@pytest.mark.parametrize("place", ["a log", "a column"])
@pytest.mark.parametrize("text", SPELLINGS)
def test_no_part_of_a_time_is_dropped(infer, text, place):
    found = infer([PLACES[place].format(text)])
    [row] = found.rows
    assert [value for value in row.values() if isinstance(value, datetime)] == [EVENING]
    assert len(found.descriptor.samples) == 1


def test_a_time_among_columns_that_are_lined_up_is_rewritten_too(infer):
    found = infer([PLACES["lined up"].format("2024-03-14 05:05:07 GMT+8")] * 2)
    assert found.column("field_1") == [EVENING, EVENING]


def test_the_next_file_may_have_another_half_of_the_day_but_not_another_place(infer):
    rows, _ = infer(["Sept 13, 2023 9:05:07 a.m. up"]).parse(["Mar 13, 2024 9:05:07 p.m. up"])
    assert rows[0]["ts"] == EVENING
    rows, rejects = infer(["2024-03-13 09:05:07 Asia/Tokyo up"]).parse(["2024-03-13 09:05:07 Asia/Dubai up"])
    assert (rows, len(rejects)) == ([], 1)


@pytest.mark.parametrize(
    ("lines", "word"),
    [
        (["PDT 2024-03-13 21:05:07 INFO up"], "PDT"),
        (["2024-03-13 21:05:07 ET INFO up"], "ET"),
        (["2024-03-13 21:05:07 Pacific Standard Time INFO up"], "Pacific Standard Time"),
        (["at,zone", "2024-03-13 21:05:07,Europe/Paris"], "Europe/Paris"),
        (['date=2024-03-13 time=21:05:07 tz="-0700"'], "tz"),
    ],
)
def test_a_zone_that_stands_apart_is_asked_for(infer, lines, word):
    assert f"If {word} in the lines is its zone" in infer(lines).doubts


def test_a_time_with_an_offset_needs_no_zone(infer):
    assert infer(["at,zone", "2024-03-13T21:05:07Z,Europe/Paris"]).doubts == ""


@pytest.mark.parametrize(
    "lines",
    [
        ["Date,Time,n", "13.03.2024,21:05:07,1"],
        ["9:05:07 PM\t2024-03-13\t1"],
        ["date=2024-03-13 time=21:05:07 n=1"],
        ['{"created": "/Date(1710363907000)/"}'],
        ["type=SYSCALL msg=audit(1710363907.000:24): n=1"],
    ],
)
def test_a_time_in_two_columns_or_inside_a_value(infer, lines):
    found = infer(lines)
    assert (found.column("ts"), found.column("ds")) == ([EVENING], ["2024-03-13"])


def test_a_length_of_time_beside_a_date_is_not_its_clock(infer):
    assert infer(["day,duration", "2024-03-13,01:30:00"]).column("day") == [datetime(2024, 3, 13)]


def test_lines_that_change_to_a_count_of_seconds_are_never_joined(infer):
    new = "1710363907 went on"
    assert infer([OLD] * 5 + [new] * 3).column("ts")[-4:] == [MORNING, EVENING, EVENING, EVENING]
    rows, rejects = infer([OLD]).parse([OLD, new])
    assert (len(rows), len(rejects)) == (1, 1)


def test_joining_lines_that_have_a_time_further_in_warns(infer):
    found = infer([OLD])
    found.parse([OLD, "Caused by: timeout at 09:05:07", "  at Job.run"])
    assert found.warnings == ""
    found.parse([OLD, *[NEW["a time further in"]] * 3])
    assert "were joined to the record above" in found.warnings


def test_damaged_json_is_a_reject_and_no_format_of_its_own(infer):
    found = infer([NEW["JSON"], NEW["JSON"].replace("2}", "3}"), NEW["JSON"][:-5]])
    assert (len(found.rows), len(found.rejects)) == (2, 1)


@pytest.mark.parametrize(
    "lines",
    [
        ['{"id":1}{"id":2}'],
        ['{"id":1},', '{"id":2}'],
        ['{"ok": true, "tags": ["a"], "orders": [{"id": 1}, {"id": 2}]}'],
        [json.dumps({"count": 2, "events": [{"id": 1}, {"id": 2}]}, indent=2)],
        ["# made by numpy", "# id,name", "1,ann", "2,bo"],
    ],
)
def test_other_ways_of_listing_records(infer, lines):
    found = infer(lines)
    assert (found.column("id"), found.rejects) == ([1, 2], [])


def test_more_markers_and_codes(infer):
    found = infer(["sent,n,offset", "0000-00-00 00:00:00,(null),-0700", "2024-03-13 21:05:07,5,-0400"])
    assert [(row["sent"], row["n"], row["offset"]) for row in found.rows] == [
        (None, None, "-0700"),
        (EVENING, 5, "-0400"),
    ]


def test_a_log_that_gains_a_field_gets_a_second_version(infer):
    found = infer(["2024-03-13 09:05:07\tann\t1"] * 3 + ["2024-03-13 21:05:07\tbo\t2\tnew"] * 3)
    assert (found.column("field_3"), found.column("field_4")) == ([1] * 3 + [2] * 3, [None] * 3 + ["new"] * 3)


def test_a_line_in_colour_is_never_joined(infer):
    rows, rejects = infer([OLD]).parse([OLD, f"\x1b[31m{OLD}\x1b[0m"])
    assert ([row["message"] for row in rows], len(rejects)) == (["old"], 1)
