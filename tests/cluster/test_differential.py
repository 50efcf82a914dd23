"""The same HiveQL text on Apache Hive and on the embedded engine: values and types must be equal.

HONEYHOUSE_TEST_SEED picks other random expressions. HONEYHOUSE_TEST_RECORD=1 stores Hive's answers
to the fixed probes, for the tests that need no server.
"""

import os
from contextlib import closing, contextmanager

import pytest

from tests.cluster.live import LiveHive
from tests.hiveql import probes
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
