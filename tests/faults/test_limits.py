"""Each limit of docs/limits.md, at its edge and just past it. Those of the services are tried with them."""

import gzip
import json

import pytest

from tests.support.forked import capped
from tests.support.projects import event

pytestmark = pytest.mark.slow

MIB = 1 << 20
NOTES = {
    "partition": "none",
    "sources": {
        "v": {"type": "csv", "header": True, "ref": [{"name": "note"}, {"name": "n", "type": "int"}]}
    },
}


def parsed(shop, descriptor, content):
    return (
        "parse",
        shop.source("t", {"partition": "none", **descriptor}),
        shop.write("a.log", content),
        "--format",
        "csv",
    )


def line(shop, characters):
    return parsed(
        shop,
        {"sources": {"v": {"type": "regex", "pattern": "(x)x*", "ref": [{"name": "x"}]}}},
        ["x", "x" * characters],
    )


def record_lines(shop, lines):
    version = {"type": "regex", "pattern": "(x).*", "ref": [{"name": "x"}]}
    return parsed(shop, {"record_start": "x", "sources": {"v": version}}, ["x", "x", *[" at"] * (lines - 1)])


def header_line(shop, number):
    return parsed(shop, NOTES, [*["Title"] * (number - 1), "n,note", "1,a"])


def json_depth(shop, levels):
    deep = '{"n": 1, "x": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"
    return parsed(shop, {"sources": {"v": {"type": "json", "ref": [{"name": "n"}]}}}, ['{"n": 1}', deep])


def file_size(shop, size):
    shop.write("warehouse.yaml", "timezone: UTC\n#".ljust(size))
    return ("check",)


def yaml_depth(shop, levels):
    shop.write("warehouse.yaml", "vars: {x: " + "[" * (levels - 2) + "]" * (levels - 2) + "}")
    return ("check",)


def sql_length(shop, characters):
    shop.task("t", f"SELECT 1 AS n --{{{{ 'x' * {characters - 16} }}}}")
    return ("check",)


def nested_calls(shop, levels):
    return "query", f"SELECT {'if(rand() > 2, 1, ' * (levels - 1)}abs(0){')' * (levels - 1)} AS n"


def nested_queries(shop, levels):
    return "query", f"{'SELECT n + 1 AS n FROM (' * levels}SELECT 1 AS n{') t' * levels}"


def dynamic_partitions(shop, partitions):
    shop.write(
        "sql/a/s.hql",
        "CREATE TABLE t (n int) PARTITIONED BY (k int);"
        " INSERT OVERWRITE TABLE t PARTITION (k)"
        f" SELECT pos, pos FROM (SELECT posexplode(split(space({partitions - 1}), ' '))) e",
    )
    return ("run",)


def table_name(shop, characters):
    shop.task("t" * characters, "SELECT 1 AS n")
    return ("check",)


def panels(shop, count):
    shop.task("t", "SELECT 1 AS n", publish=True)
    shop.write("reports/r.yaml", "title: R\npanels:\n" + "- {title: T, type: table, table: t}\n" * count)
    return ("check",)


def yaml_values(shop, count):
    """The keys are five of them."""
    thousands, rest = divmod(count - 5, 1000)
    lists = {
        "a": f"&a [{'x,' * 1000}]",
        "b": f"[{'*a,' * (thousands - 1)}]",
        "c": f"[{'x,' * rest}]",
        "d": "[]",
    }
    shop.write("warehouse.yaml", "vars:\n" + "".join(f"  {key}: {value}\n" for key, value in lists.items()))
    return ("check",)


def descriptor_depth(shop, levels):
    """The value of a sample is the deep part."""
    row = {"line": json.loads("[" * (levels - 4) + "]" * (levels - 4))}
    shop.source(
        "t",
        {"partition": "none", "sources": {"v": {"type": "text"}}, "samples": [{"line": "x", "row": row}]},
    )
    return "load", "t", shop.write("a.log", "x")


# Past these a record is rejected, and the rest of its file is read.
REJECTING = (line, record_lines, json_depth)
LIMITS = [
    (panels, 100, "100 panels"),
    (yaml_values, 1_000_000, "1,000,000 values"),
    (descriptor_depth, 40, "40 levels"),
    (line, 8 * MIB, "longer than the limit"),
    (record_lines, 10_000, "10,000 lines"),
    (header_line, 100, "first 100 lines"),
    (json_depth, 200, "200"),
    (file_size, 4 * MIB, "4 MiB"),
    (yaml_depth, 40, "40 levels"),
    (sql_length, 2_000_000, "2,000,000"),
    (nested_calls, 100, "100 levels"),
    (nested_queries, 100, "100 levels"),
    (dynamic_partitions, 1000, "limit of 1,000"),
    (table_name, 64, "64"),
]


@pytest.mark.parametrize(("prepare", "limit", "words"), LIMITS, ids=[each[0].__name__ for each in LIMITS])
def test_the_edge(shop, prepare, limit, words):
    code, output = capped(shop, *prepare(shop, limit))
    assert (code, words in output) == (0, False), output[:2000]
    code, output = capped(shop, *prepare(shop, limit + 1))
    assert (code, words in output, "Traceback" in output) == (prepare not in REJECTING, True, False), output[
        :2000
    ]


BOMBS = {
    "signs": ("sql/a/t.sql", "SELECT " + "- " * 50_000 + "1 AS n", "nested"),
    "a long sum": ("sql/a/t.sql", "SELECT " + "1 + " * 50_000 + "1 AS n", "nested"),
    "a Jinja loop": (
        "sql/a/t.sql",
        "{% for a in range(99999) %}{% for b in range(99999) %}SELECT 1;{% endfor %}{% endfor %}",
        "2,000,000",
    ),
    "a Jinja product": ("sql/a/t.sql", "SELECT '{{ 'x' * 10 ** 10 }}'", "2,000,000"),
    "macros that double": (
        "macros/m.sql",
        "CREATE TEMPORARY MACRO m0(x int) x + x;"
        + "".join(f"CREATE TEMPORARY MACRO m{n + 1}(x int) m{n}(m{n}(x));" for n in range(5)),
        "10,000 terms",
    ),
    "YAML aliases": (
        "warehouse.yaml",
        "vars:\n  a0: &a0 [x]\n"
        + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
        "1,000,000 values",
    ),
    "a deep descriptor": ("schemas/t.json", "[" * 100_000, "40 levels"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_would_take_all_memory_is_refused(shop, name):
    file, content, words = BOMBS[name]
    shop.task("u", "SELECT m5(1) AS n" if file == "macros/m.sql" else "SELECT 1 AS n")
    shop.write(file, content)
    code, output = capped(shop, "check")
    assert (code, words in output, "Traceback" in output) == (1, True, False), output[-2000:]


def test_a_line_larger_than_memory_costs_only_itself(shop):
    shop.source()
    content = gzip.compress(b"x" * 64 * MIB) * 18 + gzip.compress(f"\n{event('2024-03-01')}\n".encode())
    code, output = capped(shop, "load", "events", shop.write("a.log.gz", content))
    assert code == 0, output
    assert shop.rows("SELECT count(*) FROM events UNION ALL SELECT count(*) FROM events_rejects") == [
        (1,),
        (1,),
    ]
