"""The embedded engine against answers recorded from Apache Hive 4.0.1."""

import pytest

from honeyhouse.engines.duckdb.rewrites import REWRITES
from honeyhouse.hiveql import functions, tree
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.functions.extensions import EXTENSIONS
from tests.hiveql.comparing import GROUPS, ask, differences, recorded
from tests.hiveql.embedded import Embedded


@pytest.mark.parametrize("group", GROUPS)
def test_answers_are_hives(group, tmp_path):
    asked, statement, zone = GROUPS[group]
    ours = ask(Embedded(tmp_path, zone), asked, statement)
    assert differences(ours, recorded()[group]) == []


def test_every_function_has_a_rewrite_and_a_probe(embedded):
    known = {*functions.FUNCTIONS, *functions.OPERATORS}
    assert known | {"cast", "_lower_to_search", *functions.INTRINSICS} == REWRITES.keys()
    statements = [sql for asked, wrap, _ in GROUPS.values() for sql in ([wrap(asked)] if wrap else asked)]
    nodes = (node for sql in statements for node in tree.walk(bind_sql(sql, embedded.catalog)))
    probed = {node.name for node in nodes if isinstance(node, tree.Call)}
    # Hive has no answer for an extension. The engines' contract tries those.
    assert known - probed - EXTENSIONS.keys() == set()
