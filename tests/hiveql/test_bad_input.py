"""Wrong or unsupported HiveQL is named, with its line and a remedy, in HiveQL's words."""

import json
import re

import pytest

from honeyhouse import HoneyhouseError
from honeyhouse.errors import SqlError
from honeyhouse.hiveql.bind import bind_sql
from tests.support.projects import EVENTS

FOREIGN = re.compile(
    r"(?i)duckdb|binder|catalog error|invalid input|varchar\b|hugeint|py_|<class|token|traceback"
)


@pytest.mark.parametrize(
    ("sql", "line", "words"),
    [
        ("SELECT id\nFORM edges", 2, 'near "FORM". Did you mean "FROM"?'),
        ("SELECT id FROM edges\nWHER n > 1", 2, 'Did you mean "WHERE"?'),
        ("SELECT id FROM edges\nGROPU BY id", 2, 'Did you mean "GROUP"?'),
        ("SELECT id,\nn,\nFROM edges", 3, "after the comma"),
        ("SELECT id\nFROM edges\nWHERE n >", 3, "is missing"),
        ("SELECT id,\n(n + 1\nFROM edges", 3, "Expected )"),
        ("SELECT id,\n'abc FROM edges", 2, "never closed"),
        ("SELECT id,\ntgs FROM edges", 2, 'Did you mean "tags"?'),
        ("SELECT id\nFROM egdes", 2, 'Did you mean "edges"?'),
        ("SELECT id,\nregexp_extrct(s, 'a') FROM edges", 2, 'Did you mean "regexp_extract"?'),
        ("SELECT id,\nifnull(s, 'a') FROM edges", 2, "nvl(a, b)"),
        ("SELECT id,\nreflect('a', 'b') FROM edges", 2, '"reflect" is not supported. It calls Java'),
        ("SELECT id,\nxpath_int(s, 'b') FROM edges", 2, '"xpath_int" is not supported'),
        ("SELECT\nds_hll_sketch(s) FROM edges", 2, '"ds_hll_sketch" is not supported'),
        ("SELECT id,\nrand(7) FROM edges", 2, '"rand" with a seed is not supported'),
        ("SELECT id,\nsubstr(s) FROM edges", 2, '"substr" cannot take (string). It takes'),
        ("SELECT id,\nCAST(ts AS bigint) FROM edges", 2, "unix_timestamp"),
        ("SELECT id,\ndt + 1 FROM edges", 2, "date_add"),
        ("SELECT ts - dt AS gap FROM edges", 1, '"gap" is an interval'),
        ("SELECT id,\nsplit(s, '*') FROM edges", 2, "two backslashes"),
        ("SELECT id FROM edges\nWHERE s RLIKE '(a'", 2, "a ( is never closed"),
        ("SELECT id FROM edges\nWHERE s RLIKE '[z-a]'", 2, "is not valid"),
        ("SELECT id,\nregexp_extract(s, 'a') FROM edges", 2, "has no group 1"),
        ("SELECT id,\nregexp_replace(s, 'a', '$') FROM edges", 2, "stands for no group"),
        ("SELECT id,\ndate_format(ts, 'yyyy-MM-ddTHH') FROM edges", 2, "single quotes"),
        ("SELECT id,\nunix_timestamp(s, 'yyyy[-MM]') FROM edges", 2, '"[" in the date pattern'),
        ("SELECT id,\nfrom_utc_timestamp(ts, 'Beijing') FROM edges", 2, "Asia/Shanghai"),
        ("SELECT id,\nencode(s, 'EBCDIC') FROM edges", 2, "UTF-8"),
        ("SELECT id,\nprintf('%tY', ts) FROM edges", 2, '"%t" in the format'),
        ("SELECT\npercentile(n, 95) FROM edges", 2, "from 0 to 1"),
        ("SELECT k,\ngrouping(k) FROM edges GROUP BY k", 2, "ROLLUP"),
        ("SELECT k,\nn FROM edges GROUP BY k", 2, "neither in GROUP BY"),
        ("SELECT id FROM edges\nWHERE n > ALL (SELECT y FROM edges)", 2, "max()"),
        ("SELECT 1 FROM edges a\nNATURAL JOIN edges c", 2, "NATURAL JOIN is not supported"),
        ("SELECT\ncount(DISTINCT *) FROM edges", 2, "Name the columns"),
        ("SELECT\nsum(n) OVER (ORDER BY ds RANGE 6 PRECEDING) FROM edges", 2, "to_date"),
        ("SELECT id\nFROM edges TABLESAMPLE (10 PERCENT)", 2, "TABLE SAMPLE is not supported"),
    ],
)
def test_refused_before_any_row_is_read(embedded, sql, line, words):
    with pytest.raises(SqlError) as caught:
        embedded.engine.validate(bind_sql(sql, embedded.catalog))
    assert (caught.value.line, words in str(caught.value)) == (line, True), str(caught.value)
    assert not FOREIGN.search(str(caught.value))


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("(SELECT n FROM edges)", "more than one row"),
        ("map(k, 1)", "a map's key is NULL"),
        ("assert_true(id < 5)", "assert_true failed"),
        ("s RLIKE concat('(', t)", "a ( is never closed"),
        ("from_utc_timestamp(ts, k)", 'the time zone "a" is not supported'),
        ("printf('%d', s)", "%d cannot format a value of type string"),
        ("decode(unhex('ff'), 'UTF-8')", '"decode" cannot take'),
        ("from_unixtime(l)", "from_unixtime takes seconds"),
        ("date_add('9999-12-31', 1)", "a date is out of range"),
        ("date_add(dt, i)", "a date is out of range"),
    ],
)
def test_a_failure_on_some_row(embedded, value, words):
    with pytest.raises(HoneyhouseError, match=re.escape(words)) as caught:
        embedded.rows(f"SELECT {value} FROM edges")
    assert not FOREIGN.search(str(caught.value))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("woh", 'Did you mean "who"?'),
        ("reflect(who)", '"reflect"'),
        ("split(who, '(')", "never closed"),
        ("who who who", "syntax error"),
    ],
)
def test_check_points_at_the_line_of_the_file_after_jinja(shop, mistake, words):
    shop.write("schemas/events.json", json.dumps(EVENTS))
    shop.write(
        "sql/daily/totals.sql",
        [
            "/* task\ndescription: Totals.\n*/",
            "SELECT",
            "{% for k in range(3) %}",
            "  n + {{ k }} AS n{{ k }},",
            "{% endfor %}",
            f"  {mistake} AS wrong",
            "FROM events WHERE ds = '{{ ds }}'",
        ],
    )
    done = shop.cli("check", code=1)
    assert "sql/daily/totals.sql:8: " in done.stderr
    assert words in done.stderr
