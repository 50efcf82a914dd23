"""What every engine must do. A subclass gives the fixture `target`: the settings of an empty one."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pytest

from honeyhouse.engines import open_engine
from honeyhouse.errors import EngineError
from honeyhouse.hiveql import arrow, syntax, tree
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.periods import Grain
from honeyhouse.settings import Target
from honeyhouse.storage import open_volume
from tests.support import field_report, shared
from tests.support.batches import require_batches_to_agree

ZONE = "Asia/Shanghai"
SCALARS = {
    "boolean": [True, False],
    "tinyint": [-128, 127],
    "int": [-(2**31), 0],
    "bigint": [2**63 - 1, -(2**63)],
    "float": [0.1, -2.5],
    "double": [1e-300, float("inf")],
    "decimal(38,10)": [Decimal("1234567890123456789012345678.0123456789"), Decimal("-0.5")],
    "decimal(5,2)": [Decimal("1.5"), Decimal(0)],
    "string": ["", "\\N\t\n\r\x01'\"%s ${x}; 蜂🐝"],
    "binary": [b"\x00\xff", b"a"],
    "date": [date(1500, 3, 1), date(9999, 12, 31)],
    "timestamp": [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 10, 2, 30)],
}
NESTED = {
    "array<string>": [[], ['a"b', None, "c,d"]],
    "map<string,array<int>>": [[], [("k:", [1, None])]],
    "array<struct<day:date,price:decimal(5,2)>>": [
        [{"day": date(2024, 2, 29), "price": Decimal("1.10")}],
        [],
    ],
    "struct<at:timestamp,ok:boolean>": [
        {"at": datetime(2024, 3, 1, 7), "ok": None},
        {"at": None, "ok": True},
    ],
}
# Calls of the functions that Hive lacks: the name, its arguments, and the result.
EXTENSION_CALLS = [
    ("url_decode", "'/%E4%B8%AD%e6%96%87%20%F0%9F%90%9D'", "/中文 🐝"),
    ("url_decode", "'/c++/中%2B'", "/c++/中+"),
    ("url_decode", "'100%'", "100%"),
    ("url_decode", "'%%41%zz%4%u4e2d'", "%A%zz%4%u4e2d"),
    ("url_decode", "'%E4%B8%AD%E6%96'", "中%E6%96"),
    ("url_decode", "'%d6%d0%20%ED%A0%80%C0%80%F4%90%80%80'", "%d6%d0 %ED%A0%80%C0%80%F4%90%80%80"),
    ("url_decode", "'%2541%24%31%5C%0A%00'", "%41$1\\\n\0"),
    ("url_decode", "concat(repeat('a%20', 20000), '%FF')", "a " * 20000 + "%FF"),
    ("url_decode", "''", ""),
    ("url_decode", "NULL", None),
    ("url_decode", "max('%41')", "A"),
]
MANY = 1_000_000


def columns(**kinds):
    return tuple(Column(name, syntax.parse_type(kind)) for name, kind in kinds.items())


def upload(engine, shape, *rows):
    batch = pa.RecordBatch.from_pylist(
        [dict(zip((c.name for c in shape), row, strict=True)) for row in rows], arrow.schema(shape)
    )
    return engine.upload([batch], shape)


def many(engine):
    return engine.upload([pa.record_batch({"n": list(map(str, range(MANY)))})], columns(n="string")).table


def bound(sql, shown=(), **tables):
    return tree.showing(bind_sql(sql, SqlCatalog(tables)), tuple(shown))


def rows(engine, sql, shown=(), **tables):
    return [tuple(row.values()) for row in engine.query(bound(sql, shown, **tables)).read_all().to_pylist()]


def opened(target):
    return closing(open_engine(Target("", target["engine"], target["storage"], ""), ZONE))


class Contract:
    batched_queries = 25
    # So many copies of each of `MANY` texts take minutes to hash.
    slow_copies = 10_000

    @pytest.fixture
    def engine(self, target):
        with opened(target) as engine:
            yield engine

    @pytest.fixture
    def project(self, shop, target):
        shop.configure(targets={"local": target})
        return shop

    @pytest.mark.parametrize("values", [SCALARS, SCALARS | NESTED], ids=["scalars", "nested"])
    def test_every_type_comes_back_as_it_went_in(self, engine, values):
        shape = columns(id="int", **{f"c{n}": kind for n, kind in enumerate(values)})
        given = [(n, *(each[n] for each in values.values())) for n in (0, 1)] + [(2, *[None] * len(values))]
        expected = pa.Table.from_pylist(
            [dict(zip((c.name for c in shape), row, strict=True)) for row in given], arrow.schema(shape)
        )
        uploaded, table = upload(engine, shape, *given), Table("every_type", shape)
        staged = engine.stage(bound("SELECT * FROM t", t=uploaded.table))
        assert (uploaded.rows, staged.rows) == (3, 3)
        engine.commit(table, "", staged)
        found = engine.query(bound("SELECT * FROM t ORDER BY id", [""], t=table)).read_all()
        assert found.schema == expected.schema
        assert found.to_pylist() == expected.to_pylist()

    def test_a_partition_changes_only_at_its_commit_and_a_scan_sees_only_what_it_is_shown(
        self, engine, target
    ):
        table = Table.by_period("hits", columns(n="int"), Grain.HOUR)
        names = ["ds=2024-03-01/hr=07", "ds=2024-03-01/hr=08", "ds=2024-03-02/hr=08"]
        for n, name in enumerate(names):
            engine.commit(table, name, upload(engine, table.columns, (n,)))
        staged = upload(engine, table.columns, (5,), (6,))
        with opened(target) as other:
            assert sorted(rows(other, "SELECT n, hr FROM t", names[::2], t=table)) == [(0, "07"), (2, "08")]
            engine.commit(table, names[0], staged)
            engine.discard()
            assert sorted(rows(other, "SELECT n FROM t", names, t=table)) == [(1,), (2,), (5,), (6,)]
        engine.drop(table, names[1])
        engine.drop(table, names[1])
        engine.commit(table, names[0], engine.stage(bound("SELECT n FROM t", t=table)))
        assert rows(engine, "SELECT * FROM t", names[::2], t=table) == [(2, "2024-03-02", "08")]

    def test_a_subquery_may_sort_by_a_name_that_both_sides_of_its_join_have(self, engine):
        table = upload(engine, columns(k="int", n="int"), (1, 5), (2, 5), (3, 6)).table
        pairs = "SELECT a.k, count(*) AS c FROM t a JOIN t b ON a.n = b.n GROUP BY a.k"
        both = f"SELECT * FROM ({pairs} CLUSTER BY k) x UNION ALL SELECT * FROM ({pairs} ORDER BY k DESC LIMIT 1) y"
        assert sorted(rows(engine, both, t=table)) == [(1, 2), (2, 2), (3, 1), (3, 1)]

    def test_a_table_may_be_in_another_database_and_have_any_partition_columns(self, engine, target):
        database = "other_" + os.path.basename(open_volume(target["storage"]).root).lower()
        table = Table(
            f"{database}.orders",
            columns(select="string", 城市="string"),
            columns(shop="string", n="int"),
        )
        name = "shop=a%2Fb%20%27c%27%25/n=7"
        engine.commit(table, name, upload(engine, table.columns, ("x", "y")))
        assert rows(engine, "SELECT * FROM t WHERE n > 6", [name], t=table) == [("x", "y", "a/b 'c'%", 7)]
        engine.drop(table, name)

    def test_columns_go_by_name_and_may_change(self, engine):
        first, second = "ds=2024-03-01", "ds=2024-03-02"
        old, new, retyped = (
            Table.by_period("changing", shape, Grain.DAY)
            for shape in (columns(a="int", b="int"), columns(c="int", b="int"), columns(b="string"))
        )
        engine.commit(old, first, upload(engine, old.columns, (1, 2)))
        assert rows(engine, "SELECT c, b FROM t", [first], t=new) == [(None, 2)]
        engine.commit(new, second, upload(engine, new.columns, (3, 4)))
        assert set(rows(engine, "SELECT c, b FROM t", [first, second], t=new)) == {(None, 2), (3, 4)}
        engine.commit(retyped, first, upload(engine, retyped.columns, ("x",)))
        assert rows(engine, "SELECT b FROM t", [first], t=retyped) == [("x",)]

    def test_an_unpartitioned_table_is_replaced_dropped_and_made_again(self, engine):
        table = Table("whole", columns(n="int"))
        engine.drop(table, "")
        one = upload(engine, table.columns, (1,)).table
        both = engine.stage(bound("SELECT n FROM t UNION ALL SELECT CAST(count(*) + 1 AS int) FROM t", t=one))
        assert both.rows == 2
        engine.commit(table, "", upload(engine, table.columns, (9,)))
        assert rows(engine, "SELECT n FROM t", [""], t=table) == [(9,)]
        engine.commit(table, "", both)
        assert sorted(rows(engine, "SELECT n FROM t", [""], t=table)) == [(1,), (2,)]
        engine.drop(table, "")
        engine.commit(table, "", upload(engine, table.columns))
        assert rows(engine, "SELECT n FROM t", [""], t=table) == []

    def test_a_partition_whose_files_have_gone_is_missing(self, engine):
        table = Table("losing", columns(n="int"), columns(ds="string"))
        counts = {"ds=full": 1, "ds=empty": 0, "ds=gone": 1, "ds=a%2Fb": 1}
        for partition, count in counts.items():
            engine.commit(table, partition, upload(engine, table.columns, *[(7,)] * count))
        assert engine.missing(table, counts) == set()
        engine.drop(table, "ds=gone")
        assert engine.missing(table, counts) == {"ds=gone"}

    def test_appending_leaves_the_partition_as_it_is(self, engine):
        table = Table("appended", columns(n="int"), columns(ds="string"))
        engine.commit(table, "ds=1", upload(engine, table.columns, (1,), (2,)))
        both = engine.append(table, "ds=1", upload(engine, table.columns, (3,)))
        assert both.rows == 3
        assert sorted(rows(engine, "SELECT * FROM t", t=both.table)) == [(1,), (2,), (3,)]
        assert len(rows(engine, "SELECT n FROM t", ["ds=1"], t=table)) == 2

    def test_restaged_rows_outlive_their_table(self, engine):
        old, new = (Table(name, columns(n="int"), columns(ds="string")) for name in ("before", "after"))
        engine.commit_all(
            old, {"ds=1": upload(engine, old.columns, (1,), (2,)), "ds=2": upload(engine, old.columns)}
        )
        engine.commit_all(new, engine.restage(old, {"ds=1": 2, "ds=2": 0}))
        engine.drop_table(old)
        engine.drop_table(old)
        assert engine.missing(old, {"ds=1": 2}) == {"ds=1"}
        assert engine.outside("before") is None
        assert sorted(rows(engine, "SELECT n FROM t", ["ds=1", "ds=2"], t=new)) == [(1,), (2,)]

    def test_splitting_keeps_the_order_and_makes_empty_parts(self, engine):
        whole = upload(
            engine, columns(n="int", extra="string", part="int"), (3, "", 2), (9, "", 0), (1, "", 2)
        )
        parts = engine.split(whole, columns(n="int"), *columns(part="int"), 3)
        assert [part.rows for part in parts] == [1, 0, 2]
        table = Table("parts", columns(n="int"), columns(ds="string"))
        for _ in range(2):
            names = ["ds=0", "ds=1", "ds=2"]
            engine.commit_all(table, dict(zip(names, parts, strict=True)))
            assert [rows(engine, "SELECT n FROM t", [name], t=table) for name in names] == [
                [(9,)],
                [],
                [(3,), (1,)],
            ]
            parts = engine.split(whole, columns(n="int"), *columns(part="int"), 3)

    def test_rows_are_the_same_only_if_every_value_is(self, engine):
        kinds = columns(a="string", b="string", d="decimal(38,2)", x="double", items="array<string>")
        table = Table("alike", kinds, columns(ds="string"))
        one = ("a, b", "c", Decimal("0.00"), 0.0, ["x", "y"])
        two = (None, "", None, None, [])
        others = {
            "reordered": [two, one, one],
            "repeated": [two, two, one],
            "comma": [("a", "b, c", *one[2:]), one, two],
            "null": [one, one, ("NULL", *two[1:])],
            "cent": [(*one[:2], Decimal("-0.01"), *one[3:]), one, two],
            "bit": [(*one[:3], 5e-324, one[4]), one, two],
            "items": [(*one[:4], ["x, y"]), one, two],
        }
        engine.commit_all(table, {f"ds={name}": upload(engine, kinds, one, one, two) for name in others})
        staged = {f"ds={name}": upload(engine, kinds, *found) for name, found in others.items()}
        assert engine.same_rows(table, staged) == {"ds=reordered"}
        engine.drop(table, "ds=reordered")
        assert engine.same_rows(table, staged) == set()

    def test_a_batch_gives_what_each_period_gives_alone(self, project):
        require_batches_to_agree(project, seed=1, count=self.batched_queries)

    def test_joins_lateral_views_and_grouping_sets_go_together(self, engine):
        t = upload(engine, columns(n="int", s="string"), (1, "a,b"), (2, "c"), (3, None)).table
        sql = """
            WITH words AS (SELECT n, w FROM t LATERAL VIEW OUTER explode(split(s, ',')) x AS w
                           LEFT SEMI JOIN (SELECT n AS m FROM t WHERE n <> 2) u ON m = n)
            SELECT n, count(w) AS c FROM words GROUP BY n WITH ROLLUP ORDER BY n"""
        assert rows(engine, sql, t=t) == [(None, 2), (1, 2), (3, 0)]

    def test_unix_times_are_in_the_warehouse_zone(self, engine):
        sql = """SELECT from_unixtime(1709222400) AS a, unix_timestamp('2024-03-01', 'yyyy-MM-dd') AS b,
            unix_timestamp(CAST('2024-03-01 00:00:00' AS timestamp)) AS c,
            unix_timestamp('2024-03-01 00:00 +0000', 'yyyy-MM-dd HH:mm Z') AS d"""
        assert rows(engine, sql) == [("2024-03-01 00:00:00", 1709222400, 1709222400, 1709251200)]

    def test_a_statement_can_be_cancelled_and_the_engine_goes_on(self, engine):
        t = many(engine)
        assert rows(engine, "SELECT n FROM t WHERE n = '7'", t=t) == [("7",)]
        timer = threading.Timer(3, engine.cancel)
        timer.start()
        with pytest.raises(EngineError, match="cancelled"):
            engine.stage(bound(f"SELECT max(md5(repeat(n, {self.slow_copies}))) AS m FROM t", t=t))
        assert rows(engine, "SELECT count(*) AS c FROM t", t=t) == [(MANY,)]

    def test_what_a_crash_left_staged_is_removed(self, engine, target):
        crash = (
            "import os, sys, json; from tests.engines.contract import *\n"
            "with opened(json.loads(sys.argv[1])) as engine:\n"
            "    upload(engine, columns(n='int'), (1,)); os.kill(os.getpid(), 9)"
        )
        assert subprocess.run([sys.executable, "-c", crash, json.dumps(target)]).returncode == -signal.SIGKILL
        volume = open_volume(target["storage"])
        assert volume.files.find(f"{volume.root}/staging")
        upload(engine, columns(n="int"), (1,))
        engine.discard()
        assert volume.files.find(f"{volume.root}/staging") == []

    def test_the_legacy_descriptor_gives_its_rows(self, project):
        case = shared("cases/descriptor")
        project.write("schemas/track.json", (case / "legacy_track.json").read_bytes())
        project.warehouse.load("track", case / "legacy_track.log", date="2024-03-02")
        expected = [json.loads(line) for line in (case / "legacy_track.rows.jsonl").read_text().splitlines()]
        found = project.rows(f"SELECT {', '.join(expected[0])} FROM track")
        assert sorted(map(list, found), key=str) == sorted(
            [list(row.values()) for row in expected] * 10, key=str
        )
        assert [tuple(row) for row in project.rows("SELECT line_no FROM track_rejects")] == [(41,)]

    def test_a_union_takes_columns_of_one_name_by_position(self, project):
        both = "SELECT DISTINCT a.x, b.x FROM (SELECT 1 AS x) a JOIN (SELECT 2 AS x) b"
        assert sorted(project.rows(f"{both} UNION ALL SELECT 10.5D, 20.5D")) == [(1, 2), (10.5, 20.5)]

    def test_a_python_function_sees_the_sample_that_is_returned(self, project):
        project.write(
            "macros/f.py",
            "from honeyhouse import function\n@function\ndef twice(n: int) -> int:\n  return 2 * n",
        )
        numbers = "(SELECT posexplode(split(space(199), ' ')) AS (n, blank)) numbers"
        found = project.rows(
            f"WITH drawn AS (SELECT n, NULL AS nothing FROM {numbers} ORDER BY rand() LIMIT 20)"
            f" SELECT n, twice(n) FROM drawn UNION ALL SELECT n, twice(n) FROM {numbers} WHERE rand() < 0.5"
        )
        assert len(found) > 20
        assert [doubled for _, doubled in found] == [2 * n for n, _ in found]

    def test_a_column_added_in_the_middle(self, project):
        # The field report hive-column-added-in-middle.
        project.task("t", "SELECT 10 AS requests, 3 AS visitors WHERE '{{ ds }}' <> ''", publish=True)
        project.run(start="2024-03-01", end="2024-03-02")
        project.task(
            "t", "SELECT 10 AS requests, 1 AS errors, 3 AS visitors WHERE '{{ ds }}' <> ''", publish=True
        )
        project.run(date="2024-03-02")
        sql = "SELECT requests, errors, visitors FROM t ORDER BY ds"
        assert list(map(tuple, project.rows(sql))) == project.sql(sql) == [(10, None, 3), (10, 1, 3)]

    def test_a_newline_in_a_value(self, project):
        sql = field_report("hive-newline-in-value")["input"]
        project.task("t", sql)
        project.run()
        for each in (sql, "SELECT * FROM t"):
            assert sorted(map(tuple, project.rows(each))) == [(1, "top\nbottom\tright", 7), (2, "plain", 8)]

    def test_percent_signs_stay_as_typed(self, project):
        found = project.rows(field_report("hive-percent-in-sql")["input"])
        assert list(map(tuple, found)) == [(1, "5%s or 5%%", 2)]

    def test_an_anti_join_drops_its_matches_before_the_next_join(self, engine):
        t = upload(engine, columns(k="int"), (1,), (2,), (3,), (None,)).table
        anti = "t a LEFT ANTI JOIN t b ON b.k = a.k + 2 LEFT ANTI JOIN t c ON c.k = a.k AND c.k > 2"
        found = rows(
            engine, f"SELECT a.k AS x, d.k AS y FROM {anti} FULL JOIN t d ON d.k = a.k WHERE d.k > 0", t=t
        )
        assert sorted(found, key=lambda row: row[1]) == [(None, 1), (2, 2), (None, 3)]
        assert rows(engine, f"SELECT a.k FROM {anti} ORDER BY k", t=t) == [(None,), (2,)]

    def test_extensions(self, engine):
        calls = ", ".join(f"{name}({arguments})" for name, arguments, _ in EXTENSION_CALLS)
        assert rows(engine, f"SELECT {calls}") == [tuple(result for *_, result in EXTENSION_CALLS)]

    def test_url_decode_on_any_mixture_of_escapes(self, engine):
        pieces = [
            "%",
            "%4",
            "1",
            "%25",
            "+",
            "\n",
            "中",
            "🐝",
            "%E4",
            "%b8",
            "%AD",
            "%C3",
            "%F0%9F",
            "%90",
            "%FF",
        ]
        chance = random.Random(1)
        urls = ["".join(chance.choices(pieces, k=6)) for _ in range(2000)]
        table = upload(engine, columns(url="string"), *zip(urls)).table
        found = rows(engine, "SELECT url, url_decode(url) AS plain FROM t", t=table)
        assert len(found) == len(urls)
        for url, plain in found:
            # Python marks each byte that it cannot decode with a surrogate.
            marked = unquote(url, errors="surrogateescape")
            expected = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", marked)
            assert plain == expected.replace("%B8", "%b8"), url

    def test_a_script_and_a_python_task(self, project):
        project.task(
            "old",
            """CREATE TEMPORARY TABLE pairs AS SELECT stack(2, 'a', 1, 'b/c', 2) AS (shop, n);
            CREATE TABLE IF NOT EXISTS by_shop (n int) PARTITIONED BY (shop string);
            INSERT OVERWRITE TABLE by_shop PARTITION (shop) SELECT n, shop FROM pairs;""",
        )
        project.write(
            "sql/tasks/copied.py",
            [
                "from honeyhouse import task",
                "@task(inputs={'rows': 'SELECT shop, n FROM by_shop'}, columns={'shop': 'string', 'n': 'int'})",
                "def copied(rows): return rows",
            ],
        )
        project.run()
        assert sorted(map(tuple, project.rows("SELECT shop, n FROM copied"))) == [("a", 1), ("b/c", 2)]
