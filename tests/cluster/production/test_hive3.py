"""Hive 3.1.3 gives the embedded engine's answers, or Honeyhouse refuses by name."""

import os
from contextlib import ExitStack
from datetime import datetime

import pytest

from honeyhouse.errors import SqlError
from honeyhouse.hiveql.tables import Table
from tests.cluster import servers, test_descriptors, test_outside
from tests.cluster.compare import differences as table_differences
from tests.cluster.probing import both_engines
from tests.cluster.test_reference import tables_of
from tests.descriptors.test_rows import VALUES
from tests.engines.contract import Contract, bound, columns, opened, rows, upload
from tests.hiveql import joins, probes
from tests.hiveql.comparing import GROUPS, ask, differences
from tests.support import shared

# The differences that docs/cluster.md lists.
KNOWN = {
    "from_unixtime(1709280309999 + id)",
    "unix_timestamp(ds, 'yyyy-M-d')",
    "unix_timestamp(ds, 'yyyy-MM-dd HH:mm:ss')",
    "unix_timestamp(date_format(ts, 'EEE d MMMM yy h:mm a'), 'EEE d MMMM yy h:mm a')",
    "SELECT upper(k), n % 2, sum(n), count(DISTINCT t, b) FROM edges GROUP BY upper(k), n % 2 WITH ROLLUP HAVING count(*) > 1",
}
PROBES = {
    **{name: group[:2] for name, group in GROUPS.items() if name != "zoned"},
    "random": (probes.random_expressions(1, 600), probes.over_rows),
}
SCALAR_VALUES = [({"type": kind}, texts) for kind, texts in VALUES.items() if "<" not in kind]


@pytest.fixture(scope="module")
def hive_port(hdfs, tmp_path_factory):
    if port := os.environ.get("HONEYHOUSE_TEST_HIVE3_PORT"):
        yield int(port)
        return
    with ExitStack() as stack:
        yield servers.start_hive(stack, tmp_path_factory.mktemp("hive3"), hdfs[0], product="hive3").port


@pytest.fixture
def target(hive_port, new_target):
    return new_target(hive_port)


class TestContract(Contract):
    batched_queries = 4


owner = test_outside.owner
test_outside_tables = test_outside.test_an_outside_table_is_read_by_its_own_partitions_and_followed


@pytest.mark.parametrize("group", PROBES)
def test_each_probe_gives_the_embedded_answer_or_is_refused(target, tmp_path, group):
    asked, statement = PROBES[group]
    with both_engines(target, tmp_path) as (embedded, cluster):
        kept = [each for each in asked if not cluster.refuses(statement([each]) if statement else each)]
        assert len(kept) > 0.9 * len(asked)
        kept = [each for each in kept if each not in KNOWN]
        assert differences(ask(embedded, kept, statement), ask(cluster, kept, statement)) == []


def test_chains_of_joins(target, tmp_path):
    compared = 0
    with both_engines(target, tmp_path) as (embedded, cluster):
        for chain in joins.chains(1, 12):
            statements = chain.with_views()
            try:
                found = joins.rows(cluster.engine, statements, cluster.catalog.tables)
            except SqlError as error:
                if "FULL JOIN" not in error.cause:
                    raise
                continue
            assert found == joins.rows(embedded.engine, statements, embedded.catalog.tables), statements
            compared += 1
    assert compared > 6


@pytest.mark.parametrize(
    "case", ["scalars", "times and urls", "zones and counts", "logfmt in a wrapper", "csv"]
)
def test_descriptors_give_the_embedded_rows(tmp_path, target, case):
    cases = test_descriptors.CASES | {"scalars": test_descriptors.one_at_a_time(SCALAR_VALUES)}
    test_descriptors.require_embedded_rows(tmp_path, target, *cases[case])


def test_a_descriptor_that_needs_json_read_is_refused(tmp_path, target):
    with pytest.raises(SqlError, match=r"array<struct<.* on Hive 3\.1"):
        test_descriptors.require_embedded_rows(tmp_path, target, *test_descriptors.CASES["json"])


def test_a_nested_value_may_be_null(target):
    with opened(target) as engine:
        t = upload(engine, columns(a="array<int>", s="struct<n:int>"), (None, None), ([], {"n": None})).table
        assert rows(engine, "SELECT size(coalesce(a, array(1, 2))) AS n FROM t WHERE a IS NULL", t=t) == [
            (2,)
        ]
        assert rows(engine, "SELECT count(a) AS n FROM t", t=t) == [(1,)]
        assert rows(engine, "SELECT size(a) AS n FROM t WHERE s IS NULL", t=t) == [(-1,)]


def test_a_table_with_nested_columns_may_have_no_partition_yet(target):
    table = Table("unbuilt", columns(a="array<string>", m="map<string,int>", s="struct<n:int>"))
    with opened(target) as engine:
        assert rows(engine, "SELECT * FROM t", t=table) == []


def test_timestamps_that_hive_wrote_in_its_own_zone_are_read_back(target):
    summer, winter = datetime(2024, 7, 1, 0, 30), datetime(2024, 1, 1, 0, 30)
    shape = columns(at="timestamp", many="array<timestamp>", named="map<string,timestamp>")
    given = [(summer, [winter, None], [("k", summer)]), (winter, None, None)]
    with opened(target) as engine:
        table = Table("moments", shape)
        engine.commit(
            table, "", engine.stage(bound("SELECT * FROM t", t=upload(engine, shape, *given).table))
        )
        assert rows(engine, "SELECT * FROM t ORDER BY at DESC", [""], t=table) == given
        assert rows(engine, "SELECT max(at) AS latest FROM t", [""], t=table) == [(summer,)]
        assert engine.same_rows(table, {"": upload(engine, shape, *given)}) == {""}


def test_the_traffic_tables_of_the_reference_project_are_equal(reference, target):
    reference.configure(timezone="America/Los_Angeles", targets={"hive": target})
    built = {}
    for name in ("local", "hive"):
        reference.cli("-t", name, "load", "access_log", shared("data/access.log"))
        reference.cli("-t", name, "run", "traffic", "--date", "2015-05-17")
        built[name] = tables_of(reference, name)
    assert len(built["local"]["traffic_daily"]) == 1
    found = {name: table_differences(built["hive"][name], rows) for name, rows in built["local"].items()}
    assert {name: wrong for name, wrong in found.items() if wrong} == {}
