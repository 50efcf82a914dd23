"""`infer`, then `load` and `query`, with no editing."""

import gzip
import io
import shutil
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from honeyhouse import LoadError
from honeyhouse.engines import scratch_engine
from honeyhouse.infer.draft import draft
from honeyhouse.periods import utc_now
from tests.support import ROOT, shared
from tests.support.projects import hit

pytestmark = pytest.mark.slow


def adopt(shop, path, *options):
    done = shop.cli("infer", path, *options)
    shop.write("schemas/t.json", done.stdout)
    shop.warehouse.load("t", path)
    return done


def test_a_real_access_log(shop):
    adopt(shop, shared("data/access.log"))
    assert shop.rows("SELECT count(*), count(DISTINCT ds), max(status) FROM t") == [(9999, 4, 500)]


def test_a_real_csv_file(shop):
    adopt(shop, shared("data/movielens/movies.csv"))
    assert shop.rows("SELECT count(*), max(if(movie_id = 11, title, NULL)) FROM t") == [
        (9742, "American President, The (1995)")
    ]
    shop.cli("check")


CASES = {
    "a spreadsheet": (
        "Orders;;;\nWhen;Zip Code;Amount;Paid\n13.03.2024 17:40;01234;1.230,50;true\n14.03.2024 9:00;10115;7;false\n",
        "`when`, zip_code, amount, paid, ds",
        (datetime(2024, 3, 13, 17, 40), "01234", 1230.5, True, "2024-03-13"),
    ),
    "tabs with a URL and JSON": (
        '2024-03-01 09:00:00\t/t.gif?uid=u%201&n=2\t{"score": 5}\n2024-03-01 09:00:01\t/t.gif?uid=v\t{"score": 6}\n',
        "uid, n, score, ds",
        ("u 1", "2", 5, "2024-03-01"),
    ),
    "JSON lines": (
        '{"ts": 1709283600, "user": {"userId": 7}, "faces": [{"box": [0.5]}], "words": {"12": 1}}\n{"ts": 1709283601, "faces": []}\n',
        "ts, user_user_id, faces, words",
        (datetime(2024, 3, 1, 9), 7, [{"box": [0.5]}], {"12": 1}),
    ),
    "W3C": (
        "#Software: IIS\n#Fields: date time c-ip cs(User-Agent) sc-status\n2024-03-01 09:00:00 192.0.2.1 a+b 200\n",
        "ts, c_ip, cs_user_agent, sc_status",
        (datetime(2024, 3, 1, 9), "192.0.2.1", "a+b", 200),
    ),
    "signs and thousands": (
        'Sales,,Money,\n#,Paid?,2024,Total\n1,true,"2,000",(7.25)\n2,false,3,"1,230.50"\n',
        "paid, `2024`, total",
        (True, 2000, -7.25),
    ),
    "an access log of its own": (
        'shop:443 192.0.2.1 - [01/Mar/2024:09:00:00 +0100] "GET /a?b=1 HTTP/1.1" 200 5 "-" "Mozilla/5.0 (a, b)" 0.25\n'
        * 2,
        "ip, ts, path, status, bytes, agent, field_10",
        ("192.0.2.1", datetime(2024, 3, 1, 8), "/a", 200, 5, "Mozilla/5.0 (a, b)", 0.25),
    ),
    "an application's log": (
        "2024-03-01 09:00:00,250 [main] ERROR no stock\n  at Shop.buy\n2024-03-01 09:00:01,000 INFO  done\n",
        "ts, logger, level, message",
        (datetime(2024, 3, 1, 9, 0, 0, 250000), "[main]", "ERROR", "no stock\n  at Shop.buy"),
    ),
    "W3C that gains a field": (
        "#Fields: date time c-ip \n2024-03-01 09:00:00 192.0.2.1 \n#Fields: date time c-ip sc-status\n2024-03-01 09:00:01 192.0.2.1 200\n",
        "c_ip, sc_status",
        ("192.0.2.1", None),
    ),
    "a long separator and wide digits": (
        "3/13/24::12345678901234567.89::2024年3月1日\n3/14/24::0.1::2024年3月2日\n",
        "field_1, field_2, field_3",
        (datetime(2024, 3, 13), Decimal("12345678901234567.89"), datetime(2024, 3, 1)),
    ),
    "rsyslog": (
        "2024-03-01T09:00:00.25+01:00 web1 sshd[12]: error: no key, sorry\n2024-03-01T09:00:01+01:00 web1 kernel: up\n",
        "ts, host, program, pid, message",
        (datetime(2024, 3, 1, 8, 0, 0, 250000), "web1", "sshd", "12", "error: no key, sorry"),
    ),
    "a level where syslog has the host": ("2024-03-01T09:00:00Z info shop: up\n", "level", ("info",)),
    "RFC 5424": (
        '<165>1 2024-03-01T09:00:01Z web1 shop 12 ID47 [a@1 b="x\\]"][c@1] Sold\n<34>1 2024-03-01T09:00:02Z web1 su - - -\n',
        "priority, program, structured_data, message",
        (165, "shop", '[a@1 b="x\\]"][c@1]', "Sold"),
    ),
    "Apache's errors": (
        "[Fri Mar 01 09:00:00.250000 2024] [core:error] [pid 7] gone\n[Fri Mar 01 09:00:01 2024] [notice] up\n",
        "ts, logger, level, message",
        (datetime(2024, 3, 1, 9, 0, 0, 250000), "core", "error", "[pid 7] gone"),
    ),
    "columns that are lined up": (
        '1709283600.5      7 192.0.2.1 "a b" [c d]\n1709283601.5   1200 192.0.2.2 "e" [f]\n',
        "field_2, ip, field_4, field_5",
        (7, "192.0.2.1", "a b", "c d"),
    ),
    "dates with and without a time": (
        "id,seen,paid\n1,3/13/2024 9:15,01-Mar-24\n2,3/14/2024,02-Mar-24\n",
        "seen, paid",
        (datetime(2024, 3, 13, 9, 15), datetime(2024, 3, 1)),
    ),
    "a key that looks like a path": ('{"a.b": 3, "a": {"b": 9}}\n', "a_b, a.b", (3, 9)),
    "one column": ("Score\n5\n6\n", "score", (5,)),
    "a key with a dollar": ('{"$ref": "a"}\n', "ref", ("a",)),
    "prose": ("It was a dark night\nand, at last, morning\ncame\n", "line", ("It was a dark night",)),
}


@pytest.mark.parametrize("case", CASES)
def test_formats(shop, case):
    text, columns, first = CASES[case]
    packed = gzip.compress(text.encode())
    with scratch_engine("UTC") as engine:
        found = draft(engine, io.BytesIO(packed), "utf-8", [ROOT / "schemas/access_log.json"])
    shop.write("schemas/t.json", found.text)
    shop.load("t", packed)
    assert shop.rows(f"SELECT {columns} FROM t")[0] == first
    assert shop.rows("SELECT * FROM t_rejects") == []


def test_parse_and_an_unpartitioned_load_agree_on_a_missing_year(shop):
    ref = [{"name": "ts", "type": "time", "original": "MMM d HH:mm:ss"}]
    shop.source("t", {"partition": "none", "sources": {"v": {"type": "custom", "ref": ref}}})
    shop.load("t", ["Mar 5 10:00:00"], date="2020-03-06")
    assert shop.rows("SELECT ts FROM t") == [(datetime(2020, 3, 5, 10),)]
    # Two days, of which one is not 29 February.
    days = [utc_now() - timedelta(days=ago) for ago in (300, 301)]
    day = next(each for each in days if (each.month, each.day) != (2, 29))
    [row] = shop.json("parse", "t", shop.write("old.log", f"{day:%b} {day.day} 10:00:00"))
    assert row["ts"].startswith(f"{day:%Y-%m-%d}")


def test_a_fresh_log_from_the_east_is_partitioned():
    line = hit(*f"{utc_now() + timedelta(hours=7):%d/%b/%Y %H:%M:%S}".split()).replace("+0000", "+0800")
    with scratch_engine("UTC") as engine:
        assert '"partition": "day"' in draft(engine, io.BytesIO(line.encode()), "utf-8", []).text


def test_syslog_takes_its_year_from_the_load(shop):
    def line(when):
        return f"{when} web1 postfix/smtpd[9]: connect, from x"

    lines = [line("Dec 31 23:59:59"), line("Jan  1 00:00:01"), "Feb 29 09:00:00 web1 last message repeated"]
    with scratch_engine("UTC") as engine:
        found = draft(engine, io.BytesIO("\n".join(lines).encode()), "utf-8", [])
    assert "no year" in found.doubts[0]
    shop.write("schemas/t.json", found.text)
    shop.load("t", lines, date="2024-01-02")
    assert shop.rows("SELECT ds, program, message FROM t ORDER BY ts") == [
        ("2023-12-31", "postfix/smtpd", "connect, from x"),
        ("2024-01-01", "postfix/smtpd", "connect, from x"),
        ("2024-02-29", "", "last message repeated"),
    ]
    days = [datetime.now() - timedelta(days=back) for back in (360, 1)]
    shop.load("t", [line(f"{day:%b %e} 09:00:00") for day in days], replace=True)
    assert shop.rows("SELECT ds FROM t ORDER BY ts") == [(f"{day:%F}",) for day in days]


def test_doubts_are_said(shop):
    done = adopt(shop, shop.write("a.csv", "日期,n\n01/02/2024,1\n".encode("gbk")), "--encoding", "gbk")
    assert "the day or the month may come first" in done.stderr
    assert '"M/d/yyyy"' in done.stdout
    assert "--encoding" in shop.cli("infer", "a.csv", code=1).stderr


def test_a_stray_value_and_a_damaged_quote(shop):
    done = adopt(shop, shop.write("a.csv", ["id,score", *(f"{n},5" for n in range(30)), "30,tbd", '31,"7']))
    assert 'score: Most values are numbers, but not "tbd"' in done.stderr
    assert shop.rows("SELECT max(id) FROM t") == [(30,)]


def test_what_is_unsure_in_a_header_is_said():
    def doubts(text):
        with scratch_engine("UTC") as engine:
            return " ".join(draft(engine, io.BytesIO(text.encode()), "utf-8", []).doubts)

    assert "taken for a header" in doubts("ann,london\nbob,paris\n")
    assert 'are times, but not "soon' in doubts("id,d\n1,2024-03-01\n2,soon\n3,2024-03-02\n")
    assert "column 1 has no name" in doubts(",a,b\n0,1,x\n1,2,y\n")
    with pytest.raises(LoadError, match='two columns named "name"'):
        doubts("id,Name,name\n1,a,b\n")


def test_the_ready_descriptors_give_their_samples_rows(reference):
    ready = list((reference.root / "schemas/_ready").glob("*.json"))
    assert len(ready) == 4
    for path in ready:
        shutil.copy(path, reference.root / "schemas")
    assert "No errors" in reference.cli("check").stderr
