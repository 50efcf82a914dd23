"""Joins and lateral views apply in the order written, however their sources are written."""

import pytest

from honeyhouse.errors import SqlError
from tests.hiveql import joins

VIEWS = ["CREATE VIEW one AS SELECT 1 AS id", "CREATE VIEW two AS SELECT 2 AS id"]
A = "(SELECT 1 AS id) a"


@pytest.fixture
def rows(embedded):
    return lambda statements: joins.rows(embedded.engine, statements, embedded.catalog.tables)


@pytest.mark.parametrize("chain", joins.chains(seed=1, count=7), ids=range(7))
def test_a_view_a_cte_and_a_subquery_give_the_same_rows(rows, chain):
    expected = rows(chain.with_subqueries())
    assert rows(chain.with_ctes()) == expected
    assert rows(chain.with_views()) == expected
    assert rows(chain.with_views(padding=150)) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (f"SELECT a.id, c.id FROM {A} JOIN (SELECT 1 AS id) b ON b.id = a.id FULL JOIN two c ON c.id = a.id", [[1, None], [None, 2]]),
        (f"SELECT * FROM {A} LEFT JOIN (SELECT 3 AS id) b ON b.id > a.id LEFT JOIN two c ON c.id < b.id", [[1, 3, 2]]),
        (f"SELECT x, c.id FROM {A} LATERAL VIEW explode(array(a.id)) e AS x RIGHT JOIN two c ON c.id = x", [[None, 2]]),
        (f"SELECT x, y FROM {A} LATERAL VIEW explode(array(5)) e AS x CROSS JOIN two c LATERAL VIEW explode(array(c.id + x)) f AS y CROSS JOIN one", [[5, 7]]),
        (f"SELECT a.id, x FROM {A} LEFT JOIN two c LATERAL VIEW explode(array(c.id, 1)) e AS x ON x > 5", [[1, None]]),
        (f"SELECT x FROM {A} JOIN two c ON c.id = 2 LATERAL VIEW explode(array(c.id)) e AS x", [[2]]),
        ("FROM one a JOIN two b ON a.id = b.id SELECT count(*)", [[0]]),
        ("FROM one a LATERAL VIEW explode(array(2, 3)) e AS x JOIN two b ON x = b.id SELECT x", [[2]]),
        ("FROM (VALUES (1)) t(id) LATERAL VIEW explode(array(id)) e AS x SELECT x", [[1]]),
    ],
)  # fmt: skip
def test_written_order(rows, query, expected):
    assert rows([*VIEWS, query]) == expected


@pytest.mark.parametrize(
    "source",
    [
        "(one JOIN two ON false) x",
        "one TABLESAMPLE (1 PERCENT)",
        "one x(n)",
        "edges JOIN one JOIN two ON false ON true",
    ],
)
def test_what_is_refused_on_a_table_is_not_ignored_on_a_view(rows, source):
    with pytest.raises(SqlError, match="is not supported"):
        rows([*VIEWS, f"SELECT count(*) FROM {source}"])
