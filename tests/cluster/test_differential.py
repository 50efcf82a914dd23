"""The same HiveQL text on Apache Hive and on the embedded engine: values and types must be equal.

HONEYHOUSE_TEST_SEED picks other random expressions and joins, and HONEYHOUSE_TEST_CHAINS more joins.
HONEYHOUSE_TEST_RECORD=1 stores Hive's answers
to the fixed probes, for the tests that need no server.
"""

import os
from contextlib import closing, contextmanager

import pyarrow.parquet as pq
import pytest

from tests.cluster.live import LiveHive
from tests.engines.contract import columns, opened
from tests.hiveql import joins, probes
from tests.hiveql.comparing import GROUPS, ask, differences, record
from tests.hiveql.embedded import Embedded

SEED = int(os.environ.get("HONEYHOUSE_TEST_SEED", "1"))


@pytest.fixture
def engines(hive_port, tmp_path):
    from pyhive import hive

    @contextmanager
    def both(zone="UTC"):
        embedded = Embedded(tmp_path, zone)
        # A session of its own, as it changes settings.
        with (
            closing(hive.connect("127.0.0.1", hive_port, username="test")) as connection,
            closing(LiveHive(connection.cursor(), embedded.file, zone)) as live,
            closing(embedded.engine),
        ):
            yield embedded, live

    return both


@pytest.mark.parametrize("group", GROUPS)
def test_fixed_probes(engines, group):
    asked, statement, zone = GROUPS[group]
    with engines(zone) as (embedded, live):
        hives = ask(live, asked, statement)
        if os.environ.get("HONEYHOUSE_TEST_RECORD"):
            record(group, hives)
        assert differences(ask(embedded, asked, statement), hives) == []


@pytest.mark.parametrize(
    ("generate", "count", "statement"),
    [(probes.random_expressions, 600, probes.over_rows), (probes.random_queries, 8, None)],
    ids=["expressions", "queries"],
)
def test_random_probes(engines, generate, count, statement):
    asked = generate(SEED, count)
    with engines() as (embedded, live):
        assert differences(ask(embedded, asked, statement), ask(live, asked, statement)) == []


CHAINS = joins.chains(SEED, int(os.environ.get("HONEYHOUSE_TEST_CHAINS", len(joins.KINDS))), for_hive=True)


def test_random_chains_of_joins(engines):
    """Hive is given the text itself, with its own views and macros, or with CTEs."""
    with engines() as (embedded, live):
        for macro in joins.MACROS:
            live.cursor.execute(macro)
        for number, chain in enumerate(CHAINS):
            statements = chain.with_ctes() if number % 3 == 2 else chain.with_views()
            for view in statements[:-1]:
                live.cursor.execute(view)
            hives = sorted(live.answer(statements[-1])[1], key=repr)
            assert joins.rows(embedded.engine, statements, embedded.catalog.tables) == hives, statements


def test_chains_of_joins_as_honeyhouse_sends_them(target, tmp_path):
    """These have lateral views between the joins, which each server is given in another shape."""
    embedded = Embedded(tmp_path)
    edges = pq.read_table(embedded.file, columns=["id", "n", "y", "arr"])
    with opened(target) as cluster, closing(embedded.engine):
        table = cluster.upload(
            edges.to_batches(), columns(id="int", n="int", y="tinyint", arr="array<int>")
        ).table
        for chain in joins.chains(SEED, len(CHAINS) // 3):
            statements = chain.with_views()
            expected = joins.rows(embedded.engine, statements, embedded.catalog.tables)
            assert joins.rows(cluster, statements, {"edges": table}) == expected, statements
