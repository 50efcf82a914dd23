"""HiveQL over the table `edges`, for comparing with Hive: a fixed list, and seeded random ones."""

import random
import re

# A form, with <choices|of text> that multiply it. Every supported function appears in some form.
_EXPRESSIONS = r"""
<y|i|l|x|d|f|w|num> <+|-|*|/|%> <n|d|x|3|0.5>
<l|w> <+|*|/|%> <l|w>
<y|i|l> <DIV|&|^> nullif(<n|y>, 0)
i | n & 6 ^ 3 * 2
<~|-><y|i|l>
<abs|sign|negative|positive|floor|ceil|round|bround>(<y|l|f|x|d|w>)
<round|bround>(<i|x|d|f|w>, <2|-1|5>)
round(<x|i>, n)
trunc(<i|d|x % 1000>, <1|-1>)
pmod(<y|i|l|x|d>, <n|7>)
<ln|log10|log2|log|exp|sqrt|cbrt|sin|cos|tan|asin|acos|atan|sinh|cosh|tanh|degrees|radians>(x)
<log|power>(<n|x>, <x|n>)
e() * pi()
<abs|sign|floor|ceil|round|bround|sqrt|ln|log2|exp|sin|asin|atan|degrees|hash|negative>(z)
<power|log|pmod|greatest|least>(<z, x|x, z|n, z>)
<round|format_number>(z, 1)
z <+|*|/|%|=|LT|GT=> <x|z|0>
CAST(z AS <int|bigint|float|decimal(10,2)|string|boolean>)
<l|i|d> <=|LT> <d|x|f|num>
<v|c> <=|LT|LIKE> <'a'|'a '|t|v|c>
<v|c> IN (<'a', '12'|12, 1>)
<length|upper|trim|hash|reverse|md5|int>(<v|c>)
<concat|coalesce>(<v, v|v, c|c, c|c, t>)
<dt|ds|ts> IN (<'2024-02-29', '1970-01-01'|DATE '2024-02-29', DATE '2021-01-03'>)
<istrue|isnotfalse>(b)
CASE <n WHEN '1'|dt WHEN '2024-02-29'> THEN 1 ELSE 0.5 END
<d|n|x> <*|/> 100.0 / <l|nullif(n, 0)>
<round(d / n, 4)|round(n * 100 / 7, 2)|floor(d / 3)|CAST(d / 3 AS string)|concat(round(x * 100, 1), '%')>
factorial(n)
<shiftleft|shiftright|shiftrightunsigned>(<y|i|l>, <n|63>)
width_bucket(<n|x|d>, <0, 10|10, -2>, 4)
<bin|hex>(<i|l>)
conv(<num|l>, <10, 2|16, 10|10, -16|36, 16>)
CAST(<b|i|l|f|x|d|w|num> AS <tinyint|int|bigint|float|double|decimal(10,2)|decimal(3,3)|boolean|string|varchar(3)>)
CAST(<ds|dt|ts> AS <date|timestamp|string>)
CAST(<s|t> AS <char(4)|binary|varchar(2)>)
<length|upper|hash>(CAST(t AS <char(4)|varchar(4)>))
concat(CAST(t AS <char(4)|varchar(4)>), CAST(k AS <char(2)|string>))
CAST(t AS char(4)) = <CAST(k AS char(2))|k>
<i|x|f|d> <=|LT|LE=GT> <n|0.1|12>
num <=|LT|LE=GT> <n|12|x>
<i|x|f|num> <=|LT> <'7'|'0.1'|'abc'>
<dt|ts|ds> <=|LT> <ds|dt|'2024-02-29'|'2024-03-01 08:05:09'>
n <NE|LT=|!=> y
s <NE|LT=> t
b = <'true'|1|num>
<num|n|x> <IN|NOT IN> (<1, 12|'12', '007'|0, NULL>)
(k, n) IN (('a', 1), ('b', 0))
<n|num|x> <BETWEEN|NOT BETWEEN> <0 AND 7|n AND 12>
dt BETWEEN '2023-12-31' AND '2024-02-29'
b IS <TRUE|NOT TRUE|FALSE|NOT FALSE|NULL|NOT NULL>
b <AND|OR> n GT 1
<NOT|!> b
t IS DISTINCT FROM k
<coalesce|nvl|greatest|least>(<n|d|x>, <i|0.5|x>)
<coalesce|greatest>(<s, t|dt, ts|n, num>)
if(b, <n|x|d|dt>, <s|NULL>)
nullif(<n, 2|t, 'a'|n, x>)
CASE k WHEN 'a' THEN n WHEN 'b' THEN d END
<isnull|isnotnull>(arr)
assert_true(id GT -1) IS NULL
field(t, 'a', k, ',')
<length|char_length|octet_length|lower|upper|initcap|reverse|soundex|quote|trim|ltrim|rtrim|ascii|hex|md5|sha1|crc32>(s)
<trim|ltrim|rtrim>(s, <'a '|t>)
trim(<LEADING|BOTH> 'a' FROM s)
concat(<s|n|x|d|b|ts>, t)
s PIPES t PIPES n
concat_ws(<'-'|t>, <s, k|tags|tags, s, tags>)
substr(<s|i>, <n|0|2|-3><|, n|, 2>)
substr(CAST(s AS binary), n<|, 2>)
substring_index(s, <','|'b'|'bc'|t>, <n|1|-2>)
<instr|levenshtein|find_in_set>(<s, t|t, s>)
locate(t, s<|, n|, 2>)
repeat(t, n)
space(n)
<lpad|rpad>(<s|n|'😀x'>, abs(n), <t|'xy'>)
<replace|translate>(s, <t|'abca'>, <k|''|'xy'>)
chr(<i|n|x>)
elt(n, s, t, k)
format_number(<x|d|l|f>, <0|2|'#,###.##'|'0.0%'|'000.00'|'#.00'>)
printf(<'%s/%5d/%-6s/%05d/%x', s, n, t, i, i|'%.2f %,.1f %e %10.3f %s', x, d, x, f, x|'%b %+d%% %2$s', b, l>)
s <LIKE|NOT LIKE> <'a%'|'%b%'|'_'|'%\\%'|'x\\_1%'|'%\\\\%'|'a_b%'|t|concat('%', t, '%')>
s LIKE <ANY|ALL> ('a%', '%c')
s RLIKE <'^a'|'e$'|'\\bb'|'c\\b'|'(?i)hello'|'(?i)äö'|'^\\w+$'|'^.*$'|'\\s'|'[\\u4e00-\\u9fa5]'|'\\p{IsHan}'|'(a).*\\1'|'[a-z&&[^a-k]]'|'a(?!b)'|'(?m)^c'|'\\p{Punct}'|'\\Qa.b\\E'|'a++b'|'[\\w-.]{5}'|t>
regexp_extract(s, <'(\\w+)'|'(a)?(b)'|'(x)OR(b)'|'(\\w)$'|'(?LT=a)(.)'|'([^,]*)(,OR$)'|'(?LTxGT\\d+)'><|, 0>)
regexp_replace(s, <'\\s+'|'b*'|'^'|'$'|'.$'|'\\b'|'[^\\w]'|'.'|'(?=b)'|'\\W\\S'|''|t>, <'-'|'[$0]'>)
regexp_replace(s, '(\\w)(\\w)?', <'$2$1'|'$10'|'\\$\\\\'|k>)
split(s, <','|''|'\\s+'|'\\OR'|'OR'|'.'|'[,:]'|'b*'|'^a'|'(?LT=,)'|'\\d'|t>)
str_to_map(s<|, ',', ':'|, '\\s+', '[_b]'|, 'b'>)
get_json_object(j, <'$'|'$.a'|'$.b.c'|'$.b.c[1]'|'$.b.c[*]'|'$.a[2]'|'$[0].a'|'$[*].a'|'$.b[*].c'|'$.A'|'a'|'$.*'|'$.a.k'|concat('$.', t)>)
parse_url(u, <'HOST'|'PATH'|'QUERY'|'REF'|'PROTOCOL'|'FILE'|'AUTHORITY'|'USERINFO'|'host'|'QUERY', 'q'|'QUERY', 'x'|'QUERY', t|'PATH', 'q'>)
hash(<b|y|i|l|f|x|d|w|ts|s|dt|arr|m|s, n|tags|struct(n, s)|CAST(s AS binary)>)
sha2(s, <0|224|256|384|512|1>)
unhex(<num|hex(s)>)
unbase64(<s|num>)
base64(CAST(s AS binary))
encode(k, <'UTF-8'|'utf-16'|'UTF-16LE'|'GBK'>)
decode(encode(s, 'UTF-16'), 'UTF-16')
CAST(unhex(num) AS string)
length(uuid())
rand() LT 1
<mask|mask_hash|mask_first_n|mask_last_n|mask_show_first_n|mask_show_last_n>(s)
<mask(s,|mask_last_n(s, 2,> 'U', 'l', '#')
<to_date|last_day|year|quarter|month|day|dayofweek|weekofyear|hour|minute|second|unix_timestamp>(<ds|dt|ts>)
EXTRACT(<year|week|dayofweek|hour> FROM ts)
<date_add|date_sub|add_months>(<ds|dt|ts>, n)
add_months(<ds|ts>, n, 'YYYY-MM-dd HH:mm')
<day|hour|minute|second>(floor(ts TO second) - dt)
<year|month>(INTERVAL '1-3' YEAR TO MONTH)
<datediff|months_between>(<ds|dt|ts>, <ts|'2024-01-31'>)
next_day(<ds|dt>, <'MO'|'sunday'|'Fri'|t>)
trunc(<ds|ts>, <'MM'|'Q'|'YEAR'|'mm'|'DD'>)
floor(ts TO <year|quarter|month|week|day|hour|minute|second>)
date_format(<ds|ts>, <'yyyy-MM-dd HH:mm:ss.SSS'|'yy M d h:m a'|'EEE, MMM MMMM EEEE'|'YYYY-ww W D'|'u e k K Q S'|"yyyy'T'HH'h' Z XXX"|'yyyy年MM月 100%'>)
from_unixtime(<i|CAST(n AS bigint) * 86399><|, 'yyyyMMdd HH'|, 'w Z'|, if(b, 'yyyy', 'MM')>)
from_unixtime(1709280309999 + id)
unix_timestamp(ds, <'yyyy-MM-dd'|'yyyyMMdd'|'yyyy-M-d'|'yyyy/MM/dd'|'yyyy-MM-dd HH:mm:ss'|'yyyy-MM-dd hh:mm:ss'|'yyyy-MM-dd HH:mm'|"yyyy-MM-dd'T'HH:mm:ssX"|'dd/MMM/yyyy:HH:mm:ss Z'|'yyyy-MM-dd HH:mm:ssXXX'|'yyyy-MM-dd HH:mm:ss.S'|'yyyy-MM'>)
unix_timestamp(date_format(ts, 'EEE d MMMM yy h:mm a'), 'EEE d MMMM yy h:mm a')
<from_utc_timestamp|to_utc_timestamp>(<ts|ds>, <'Asia/Shanghai'|'America/New_York'|'PST'|'GMT+8'|'GMT-03:30'|if(b, 'UTC', 'Europe/Paris')>)
from_utc_timestamp(<i|d>, 'Asia/Tokyo')
<dt|ts> <+|-> <INTERVAL '1' DAY|INTERVAL 2 MONTHS|INTERVAL '1-2' YEAR TO MONTH|INTERVAL '1 2:03:04.5' DAY TO SECOND|INTERVAL (n) HOUR|3 days>
CAST(<floor(ts TO second) - dt|dt - DATE '2024-01-01'|INTERVAL '-1-2' YEAR TO MONTH> AS string)
ts - dt GT INTERVAL '30' DAY
datediff(current_date, to_date(current_timestamp)) + sign(unix_timestamp())
<size|sort_array|array_distinct|array_min|array_max>(<arr|tags>)
<size|map_keys|map_values>(m)
<array(s, t)[n]|arr[n]|tags[0]|m[t]|m['a']>
<array_contains|array_remove>(<arr, n|arr, 2|tags, t|tags, 'a'>)
<array_union|array_intersect|array_except>(<arr, array(1, 2, 9)|tags, split(s, ',')>)
array_slice(arr, <0, 2|1, 1|2, 5>)
array_join(<arr|tags>, '-'<|, '?'>)
array(<n, i|n, x|s, n|NULL|>)
map(<'a', n, 'b', i|nvl(k, 'a'), n, 'a', 0|id, s|>)
<struct(n, s)|named_struct('p', n, 'q', tags)|named_struct('p', n, 'q', s).q|array(struct(n, s), struct(i, t)).col2>
sort_array_by(array(struct(n, s), struct(2, t), struct(y + 0, k)), 'col1'<|, 'desc'|, 'col2'>)
"""

_AGGREGATES = r"""
<count|sum|avg|min|max>(<n|l|x|d|f|num>)
<min|max|count>(<s|dt|ts|b|v|c>)
<sum|avg>(z)
<count|sum|avg>(DISTINCT n)
<var_pop|var_samp|stddev|stddev_samp|variance>(<n|d>)
<covar_pop|covar_samp|corr|regr_slope|regr_intercept|regr_r2|regr_sxx|regr_syy|regr_sxy|regr_count|regr_avgx|regr_avgy>(n, y)
<percentile|percentile_approx>(n, <0.5|0.01|array(0.25, 0.9)>)
sort_array(<collect_list|collect_set>(<n|t>))
percentile(n, <0|1>)
"""

_WINDOWS = r"""
<rank|dense_rank|percent_rank|cume_dist>() OVER (PARTITION BY b ORDER BY <k|n DESC|k DESC NULLS FIRST>)
<row_number()|ntile(5)> OVER (ORDER BY n, id)
<lag|lead>(n<|, 2|, 1, -9>) OVER (PARTITION BY b ORDER BY id)
<first_value|last_value>(n<|, true>) OVER (ORDER BY id<| ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING>)
<sum(n)|count(n)|avg(y)|sum(d)|max(t)|stddev(n)> OVER (<|PARTITION BY k|ORDER BY n|ORDER BY id ROWS 2 PRECEDING|ORDER BY n RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING|ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING|ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING>)
<collect_list|collect_set>(k) OVER (PARTITION BY b ORDER BY id)
sum(n) OVER (ORDER BY dt <|DESC> RANGE BETWEEN 30 PRECEDING AND CURRENT ROW)
count(DISTINCT t) OVER (PARTITION BY k)
"""

_QUERIES = r"""
SELECT k, b, count(*), grouping(k), GROUPING__ID FROM edges GROUP BY <k, b WITH CUBE|ROLLUP (k, b)|k, b GROUPING SETS (k, (k, b), ())>
SELECT upper(k), n % 2, sum(n), count(DISTINCT t, b) FROM edges GROUP BY upper(k), n % 2 WITH ROLLUP HAVING count(*) GT 1
SELECT count(*), sum(n), avg(d), collect_set(n), stddev(n), percentile(n, 0.5), percentile_approx(x, 0.5), corr(n, i) FROM edges WHERE n GT 99
SELECT id, e.* FROM edges LATERAL VIEW <explode(m)|OUTER explode(tags)|OUTER posexplode(arr)|inline(array(struct(n, s), struct(i, t)))|stack(2, n, s, i)> e
SELECT id, e.* FROM edges LATERAL VIEW <json_tuple(j, 'a', 'b', 'A')|parse_url_tuple(u, 'HOST', 'QUERY:q', 'REF', 'nope')> e
SELECT id, p, q FROM edges LATERAL VIEW posexplode(arr) e1 AS p, one LATERAL VIEW posexplode(tags) e2 AS q, other WHERE p = q
SELECT k, percentile_cont(0.3) WITHIN GROUP (ORDER BY n), percentile_disc(0.3) WITHIN GROUP (ORDER BY n) FROM edges GROUP BY k
SELECT <explode(arr)|posexplode(tags) AS (p, v)> FROM edges
SELECT id, k FROM edges QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC, id) = 1
FROM edges SELECT DISTINCT k, b WHERE n GT 0
SELECT n FROM edges <UNION|INTERSECT|EXCEPT|INTERSECT ALL|EXCEPT ALL> SELECT y FROM edges
SELECT a.id, c.id FROM edges a <JOIN|LEFT JOIN|FULL JOIN> edges c ON a.num = c.n AND c.id LT 12
SELECT a.id FROM edges a LEFT SEMI JOIN edges c ON a.t = c.k
SELECT id FROM edges a WHERE <n IN|n NOT IN|id NOT IN|n = ANY> (SELECT y FROM edges c WHERE c.k = a.k)
SELECT id, (SELECT max(n) FROM edges c WHERE c.k = a.k) FROM edges a WHERE n GT (SELECT avg(n) FROM edges)
SELECT id FROM edges ORDER BY <s|x DESC|k DESC NULLS FIRST>, id LIMIT 2, 9
SELECT id, -n AS n FROM edges ORDER BY n + 0, id LIMIT 9
SELECT upper(k) AS k, sum(n) AS n FROM edges GROUP BY <upper(k) HAVING k = 'A'|k HAVING k = 'a'|upper(k) HAVING upper(k) = 'A' AND n GT 0|k HAVING sum(n) GT 9>
"""

# The signs that the notation takes for itself.
_SIGNS = {"LE=GT": "<=>", "LT": "<", "GT": ">", "NE": "<>", "PIPES": "||"}


def _expand(form):
    if not (choice := re.search(r"<([^<>]*)>", form)):
        spelt = re.sub(r"LE=GT|(?<![A-Z])(?:[LG]T|NE)(?![A-Z])|PIPES", lambda sign: _SIGNS[sign[0]], form)
        return [re.sub(r"(?<![A-Z ])OR(?![A-Z])", "|", spelt)]
    before, after = form[: choice.start()], form[choice.end() :]
    return [each for option in choice[1].split("|") for each in _expand(before + option + after)]


EXPRESSIONS, AGGREGATES, WINDOWS, QUERIES = (
    [each for form in forms.strip().splitlines() for each in _expand(form)]
    for forms in (_EXPRESSIONS, _AGGREGATES, _WINDOWS, _QUERIES)
)

# For each kind of value: its columns and constants, and then the forms that make one.
# Each part of a decimal has a column in it, as Hive retypes a part that it folds to a constant.
# fmt: off
_GRAMMAR = {
    "small": (["n", "(y + 0)", "2", "0", "-1"], ["length({text})", "instr({text}, {text})", "pmod(CAST({int} AS int), 7)", "size({list})", "month({day})", "hour({time})", "find_in_set({text}, {text})", "ascii({text})", "levenshtein({text}, {text})", "dayofweek({day})"]),
    "int": (["i", "l", "n", "7", "2147483647"], ["{small}", "({int} + {int})", "({int} - {int})", "({int} * {small})", "({int} % {int})", "({int} & {int})", "abs({int})", "hash({text})", "CAST({text} AS int)", "CAST({real} AS bigint)", "floor({real})", "datediff({day}, {day})", "unix_timestamp({time})", "coalesce({int}, {int})", "if({test}, {int}, {int})", "shiftleft({int}, {small})", "crc32({text})", "greatest({int}, {int})"]),
    "exact": (["d", "(d * 0.5)", "(n + 19.99)"], ["({exact} + {exact})", "({exact} * {exact})", "({exact} / {exact})", "({exact} - n)", "({exact} * l)", "round({exact}, 1)", "CAST(num AS decimal(12,3))", "nvl({exact}, n)", "abs({exact})"]),
    "real": (["x", "x", "1e-3"], ["({int} / {int})", "({real} + {real})", "({real} * {exact})", "({text} - {small})", "round({real}, 2)", "sqrt({real})", "CAST({exact} AS double)", "months_between({day}, {day})", "least({real}, {real})"]),
    "text": (["s", "t", "k", "num", "ds", "''", "'中a'"], ["concat({text}, {text})", "concat_ws({text}, {list})", "substr({text}, {small})", "substr({text}, {small}, {small})", "upper({text})", "trim({text})", "reverse({text})", "initcap({text})", "lpad({text}, 5, {text})", "replace({text}, {text}, {text})", "translate({text}, {text}, {text})", "regexp_replace({text}, {pattern}, '_')", "regexp_extract({text}, {pattern}, 0)", "CAST({int} AS string)", "CAST({exact} AS string)", "CAST({time} AS string)", "{list}[{small}]", "nvl({text}, {text})", "CASE WHEN {test} THEN {text} ELSE {text} END", "date_format({time}, 'yyyy/M/d H')", "add_months({day}, {small})", "trunc({day}, 'MM')", "hex({text})", "substring_index({text}, {text}, {small})", "get_json_object(j, '$.a')", "parse_url(u, 'PATH')"]),
    "pattern": ([r"'\\d+'", "'[a-c]'", r"'\\W'", "'a|b'", "'^.'", "'.$'", "','", "'b*'", "'(?<=a).'"], []),
    "list": (["tags"], ["split({text}, {pattern})", "array({text}, {text})", "sort_array({list})"]),
    "day": (["dt", "to_date(ds)", "DATE '2024-02-29'"], ["date_add({day}, {small})", "to_date({time})", "date_sub({day}, 31)"]),
    "time": (["ts", "CAST(ds AS timestamp)"], ["CAST({day} AS timestamp)", "from_utc_timestamp({time}, 'Asia/Shanghai')", "({time} + INTERVAL '90' MINUTE)"]),
    "test": (["b"], ["({int} < {int})", "({text} = {text})", "({text} >= {text})", "({real} > {small})", "({exact} <= {exact})", "({day} < {time})", "({text} RLIKE {pattern})", "({text} LIKE '%a_%')", "({text} IS NULL)", "({test} AND {test})", "({test} OR {test})", "(NOT {test})", "({small} IN (1, 2, 3))", "({int} <=> {int})"]),
}
# fmt: on


def generate(chance: random.Random, kind: str, depth: int):
    leaves, forms = _GRAMMAR[kind]
    if not forms or depth == 0 or (depth < 3 and chance.random() < 0.3):
        return chance.choice(leaves)
    return re.sub(r"\{(\w+)\}", lambda slot: generate(chance, slot[1], depth - 1), chance.choice(forms))


def random_expressions(seed, count):
    chance, found = random.Random(seed), {}
    while len(found) < count:
        found[
            generate(chance, chance.choice(["int", "exact", "real", "text", "text", "test", "list"]), 3)
        ] = None
    return list(found)


def random_queries(seed, count):
    chance = random.Random(seed)
    forms = [
        "SELECT key, count(*), sum(v), max(w) FROM (SELECT {text} AS key, {small} AS v, {text} AS w FROM edges WHERE {test} OR id < 9) e GROUP BY key",
        "SELECT id, rank() OVER (PARTITION BY p ORDER BY o DESC), sum(o) OVER (ORDER BY p, o) FROM (SELECT id, {test} AS p, {small} + n AS o FROM edges) e",
        "SELECT a.id, c.id FROM (SELECT id, {small} + n AS v FROM edges) a LEFT JOIN (SELECT id, {small} + y AS v FROM edges) c ON a.v = c.v",
        "SELECT item, count(DISTINCT id) FROM edges LATERAL VIEW OUTER explode({list}) e AS item GROUP BY item",
    ]
    return [
        re.sub(r"\{(\w+)\}", lambda slot: generate(chance, slot[1], 2), forms[n % len(forms)])
        for n in range(count)
    ]


def over_rows(expressions):
    return f"SELECT id, {', '.join(expressions)} FROM edges"


def over_groups(aggregates):
    """Groups of many rows, of one row, and with no key."""
    key = "CASE WHEN id IN (0, 4) THEN id WHEN id < 12 THEN 1 ELSE 2 END"
    return f"SELECT {key}, {', '.join(aggregates)} FROM edges GROUP BY {key}"
