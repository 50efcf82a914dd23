"""Each function that Spark is given has Hive's answer there, on awkward values."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from honeyhouse.engines import scratch_engine
from honeyhouse.engines.hive import spark_calls
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Table
from tests.cluster.compare import same
from tests.engines.contract import EXTENSION_CALLS, ZONE, bound, columns, opened, rows, upload

SHAPE = columns(
    id="int",
    i="int",
    x="double",
    m="decimal(12,3)",
    s="string",
    u="string",
    w="string",
    d="date",
    ts="timestamp",
    a="array<int>",
)
ROWS = [
    (1, 2, 2.675, Decimal("2.5"), " ab,Cd é ", "http://u@a.example:80/p q?k=1&j=%20#r", "2024-02-30", date(2024, 2, 29), datetime(2024, 3, 10, 2, 30, 5, 120000), [3, None, 1]),
    (2, -7, -0.5, Decimal("-0.125"), "12.7", "HTTPS://b.example", "2024-03-01T07:05:09Z", date(2023, 12, 31), datetime(1969, 12, 31, 23, 59, 59), []),
    (3, 0, 0.0, Decimal(0), "", "/only/a/path?k=2", " 2024-3-1 7:05:09.5 ", date(2021, 1, 3), datetime(2024, 11, 3, 1, 30), [2, 2]),
    (4, 20, 1e10, Decimal("999999999.999"), "inf", '{"k": [1, {"j": "v"}], "j": 1.50}', "2024-03-01 07:05:09+08:00", date(2024, 1, 31), datetime(2024, 1, 31), [1]),
    (5, 3, 0.25, Decimal("1.005"), "no", "-", "2024", date(2024, 4, 30), datetime(2024, 2, 29, 12), None),
    (6, *[None] * 9),
]  # fmt: skip
SCALARS = """
i + 2147483647; i - id; m * m; m / i; x / i; i % -3; m % 2; id DIV i; -i; i & 6; i | 6; i ^ 6; ~i; i <=> NULL
i = 2 OR i <> 3 AND NOT i < 1; i <= 2; i > 2; i >= 2; i IN (2, NULL); i BETWEEN 0 AND 3; s IS NULL; s IS NOT NULL
s LIKE '%b_C%'; s RLIKE '^[0-9]'; CASE WHEN i > 0 THEN s END; if(i > 0, x, m); coalesce(s, 'none'); nullif(i, 2)
greatest(i, id); least(s, u); CAST(s AS int); CAST(s AS double); CAST(s AS boolean); CAST(s AS decimal(3,0))
CAST(x AS int); CAST(x AS string); CAST(m AS string); CAST(m AS smallint); CAST(i > 0 AS string); CAST(ts AS string)
CAST(w AS date); CAST(w AS timestamp); CAST(s AS varchar(3)); CAST(x AS decimal(5,2))
abs(i); positive(x); sign(x); sign(m); round(x, 2); round(m, 2); round(i, -1); bround(m); bround(x, 2); floor(x); ceil(m)
ln(x); log10(x); log2(x); log(2, x); exp(i); sqrt(x); cbrt(x); power(x, i); e(); pi(); pmod(i, -3); pmod(x, 2)
sin(i); cos(i); tan(i); asin(x); acos(x); atan(x); sinh(i); cosh(i); tanh(x); degrees(x); radians(x); factorial(i)
shiftleft(id, i); shiftright(i, 1); shiftrightunsigned(i, 1); bin(i); conv(CAST(id AS string), 10, 2)
rand() < 1; length(uuid()); year(current_date) > 2000; year(current_timestamp) > 2000; unix_timestamp() > 0
length(s); octet_length(s); lower(s); upper(s); reverse(s); initcap(s); md5(s); sha1(s); sha2(s, 256); crc32(s); hex(s); hex(i)
trim(s); ltrim(s); rtrim(s, ' é'); concat(s, u); concat_ws('-', s, NULL, u); instr(s, 'é'); instr(s, ''); find_in_set('Cd é ', s)
locate('b', s); locate('', s); locate('b', s, i); ascii(s); translate(s, 'ab', 'x'); elt(i, s, u); str_to_map(u, '&', '=')['j']
levenshtein(s, 'ab'); repeat(s, i); space(i); replace(s, '', '$1'); replace(s, 'b', ''); substring_index(u, '/', i)
substr(s, i); substr(s, i, 3); substr(s, 0, i); lpad(s, id, 'xy'); rpad(s, id, 'x'); split(s, '[ ,]')
regexp_replace(s, '([a-z])', '<$1>'); regexp_extract(s, '([0-9]+)'); regexp_extract(s, '(z)|(a?)n', 1); regexp_extract(s, '(z)|(a?)n', 2)
parse_url(u, 'HOST'); parse_url(u, 'PATH'); parse_url(u, 'QUERY'); parse_url(u, 'QUERY', 'j'); parse_url(u, 'PROTOCOL')
parse_url(u, 'REF'); parse_url(u, 'FILE'); parse_url(u, 'AUTHORITY'); parse_url(u, 'USERINFO')
get_json_object(u, '$.k[1].j'); get_json_object(u, '$.k'); get_json_object(u, '$.j')
to_date(ts); last_day(d); next_day(d, 'MO'); year(d); quarter(d); month(d); day(d); dayofweek(d); weekofyear(d)
hour(ts); minute(ts); second(ts); date_add(d, i); date_sub(d, i); datediff(d, ts); add_months(d, id); months_between(ts, d)
trunc(d, 'MM'); trunc(d, 'Q'); trunc(d, 'WEEK'); date_format(ts, 'EEE, d MMM yy h:mm:ss.SSS a'); from_unixtime(i, 'yyyyMMdd HH')
unix_timestamp(ts); unix_timestamp(w); unix_timestamp(w, 'yyyy-MM-dd'); from_utc_timestamp(ts, 'Europe/Berlin')
to_utc_timestamp(ts, 'America/New_York'); ts + INTERVAL '90' MINUTE; d - INTERVAL '1' MONTH; ts + INTERVAL (id) DAY
floor_year(ts); floor_quarter(ts); floor_month(ts); floor_week(ts); floor_day(ts); floor_hour(ts); floor_minute(ts); floor_second(ts)
size(a); a[i]; sort_array(a); array_min(a); array_max(a); array_contains(a, 2); array(i, id); map('k', i)['k']
map_keys(map('k', i)); map_values(map('k', i)); named_struct('f', i).f; struct(i, s)
row_number() OVER (ORDER BY i); rank() OVER (ORDER BY size(a)); dense_rank() OVER (ORDER BY size(a) DESC); ntile(4) OVER (ORDER BY i)
percent_rank() OVER (ORDER BY i); cume_dist() OVER (ORDER BY i); lag(s, 2, 'none') OVER (ORDER BY i); lead(s) OVER (ORDER BY i)
first_value(s, true) OVER (ORDER BY i); last_value(s) OVER (ORDER BY i)
"""
AGGREGATES = """
count(*); count(DISTINCT s, i); sum(i); sum(m); avg(m); avg(x); min(s); max(d); sort_array(collect_list(i)); sort_array(collect_set(s))
percentile(i, 0.3); var_pop(i); var_samp(i); stddev_pop(i); stddev_samp(i); covar_pop(i, id); covar_samp(i, id); corr(i, id)
"""
# For each kind: the expressions, and the query that they go in.
QUERIES = {
    "scalars": (SCALARS, "SELECT {} FROM t ORDER BY id"),
    "aggregates": (
        AGGREGATES + "id > 4; grouping(id > 4)",
        "SELECT {} FROM t GROUP BY id > 4 WITH ROLLUP ORDER BY e0",
    ),
    "tables": (
        "id; e; p; v; f; k; host; q; one",
        """SELECT {} FROM t LATERAL VIEW OUTER explode(a) t1 AS e LATERAL VIEW OUTER posexplode(a) t2 AS p, v
        LATERAL VIEW inline(array(named_struct('f', i))) t3 AS f LATERAL VIEW json_tuple(u, 'k') t4 AS k
        LATERAL VIEW parse_url_tuple(u, 'HOST', 'QUERY:k') t5 AS host, q LATERAL VIEW stack(1, s) t6 AS one ORDER BY e0, e1, e2""",
    ),
}


def query_of(kind):
    written, frame = QUERIES[kind]
    expressions = [each.strip() for each in written.strip().replace("\n", ";").split(";")]
    return expressions, frame.format(", ".join(f"{each} AS e{n}" for n, each in enumerate(expressions)))


@pytest.mark.parametrize("kind", QUERIES)
def test_each_server_gives_the_embedded_answer(target, kind):
    expressions, sql = query_of(kind)
    with opened(target) as cluster, scratch_engine(ZONE) as embedded:
        found, expected = (
            list(zip(*rows(each, sql, t=upload(each, SHAPE, *ROWS).table), strict=True))
            for each in (cluster, embedded)
        )
    wrong = [
        f"{each}: {one} is not {other}"
        for each, one, other in zip(expressions, found, expected, strict=True)
        if not same(one, other)
    ]
    assert not wrong, "\n".join(wrong)


def test_every_function_that_spark_is_given_is_compared():
    queries = (bound(query_of(kind)[1], t=Table("t", SHAPE)) for kind in QUERIES)
    used = {node.name for query in queries for node in tree.walk(query) if isinstance(node, tree.Call)}
    used |= {name for name, *_ in EXTENSION_CALLS}
    assert {name for name in spark_calls.SAME | spark_calls.REWRITES.keys() if name[0] != "_"} - used == set()


def test_spark_refuses_by_name_what_would_differ(spark_port, new_target):
    with (
        opened(new_target(spark_port)) as engine,
        pytest.raises(SqlError, match='"hash" is not supported on Spark'),
    ):
        rows(engine, "SELECT hash('a') AS h")
