"""Hive vectorizes the queries that get the same answers that way, and no others."""

import os

import pytest

from honeyhouse.engines.hive.vectorizing import agrees_vectorized
from honeyhouse.hiveql.bind import bind_sql
from tests.cluster.probing import both_engines
from tests.hiveql import probes
from tests.hiveql.comparing import ask, differences

SEED = int(os.environ.get("HONEYHOUSE_TEST_SEED", "1"))


@pytest.fixture
def target(hive_port, new_target):
    target = new_target(hive_port)
    # Otherwise HiveServer2 answers a simple query itself, and always in row mode.
    return target | {"engine": f"{target['engine']}?hive.fetch.task.conversion=none"}


def was_vectorized(cluster, sql):
    """Whether Hive vectorizes a query, in the session as the last query has left it."""
    engine = cluster.engine
    query = bind_sql(sql, cluster.catalog)
    plan = engine._session._execute(f"EXPLAIN VECTORIZATION {engine._renderer().query(query)}")
    return any("vectorized: true" in line for (line,) in plan)


@pytest.mark.parametrize(
    ("asked", "statement"),
    [
        (probes.EXPRESSIONS, probes.over_rows),
        (probes.AGGREGATES, probes.over_groups),
        (probes.random_expressions(SEED, 2000), probes.over_rows),
    ],
    ids=["expressions", "aggregates", "random"],
)
def test_what_is_vectorized_gives_the_embedded_answer(target, tmp_path, asked, statement):
    with both_engines(target, tmp_path) as (embedded, cluster):
        chosen = [each for each in asked if agrees_vectorized(bind_sql(statement([each]), cluster.catalog))]
        assert len(chosen) > 30
        for start in range(0, len(chosen), 60):
            some = chosen[start : start + 60]
            assert differences(ask(embedded, some, statement), ask(cluster, some, statement)) == []
            assert was_vectorized(cluster, statement(some))


def test_a_session_goes_to_row_mode_and_back(target, tmp_path):
    plain = "SELECT id FROM edges WHERE s LIKE '100%'"
    escaped = r"SELECT id FROM edges WHERE s LIKE '%\\%'"
    with both_engines(target, tmp_path) as (_, cluster):
        for sql in (plain, escaped, plain):
            assert cluster.rows(sql) == [[9]]
            assert was_vectorized(cluster, sql) == (sql == plain)


def test_vectorization_that_the_url_has_turned_off_stays_off(target, tmp_path):
    target["engine"] += "&hive.vectorized.execution.enabled=false"
    with both_engines(target, tmp_path) as (_, cluster):
        assert cluster.rows("SELECT max(id) FROM edges") == [[23]]
        assert not was_vectorized(cluster, "SELECT max(id) FROM edges")
