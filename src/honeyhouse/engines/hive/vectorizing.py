"""Which queries Hive may vectorize: compute a batch of rows at a time, which is much faster.

Vectorized, many functions give other answers than in row mode, as docs/hiveql.md shows. So a query is
vectorized only if all of it is known to agree, which the cluster's tests compare.
"""

from __future__ import annotations

import re

from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tree import Call, Query

SAME = frozenset(
    """
    = <> < <= > >= and or not isnull isnotnull in between + - * / case if coalesce
    count sum avg min max concat lower upper length
    """.split()  # noqa: SIM905
)
# Vectorized, these do not take NaN for the greatest of numbers.
_COMPARING = ("=", "<>", "<", "<=", ">", ">=", "in", "between", "min", "max")
_TYPES = ("void", "boolean", "int", "bigint", "double", "string", "date", "timestamp")
# Those casts that lose nothing.
_CASTS = {("int", "bigint"), ("int", "double"), ("bigint", "double"), ("int", "string"), ("bigint", "string")}


def agrees_vectorized(query: Query) -> bool:
    """Whether Hive gives a query the same answer vectorized as in row mode."""
    return all(_agrees(node) for node in tree.walk(query))


def _agrees(node: tree.TreeNode) -> bool:
    if isinstance(node, tree.Over | tree.Lateral):
        return False
    if isinstance(node, tree.Select):
        return not node.grouping_sets
    if isinstance(node, tree.Ref | tree.Literal | Call) and node.type.name not in _TYPES:
        return False
    return not isinstance(node, Call) or _call_agrees(node)


def _call_agrees(call: Call) -> bool:
    if call.name == "cast":
        return (call.args[0].type.name, call.type.name) in _CASTS
    if call.name == "like":
        # Vectorized, LIKE ignores escapes, and has its own way with _ and a line's end.
        pattern = call.args[1]
        return isinstance(pattern, tree.Literal) and bool(re.fullmatch(r"%?[^%_\\]+%?", str(pattern.value)))
    if call.name in _COMPARING and any(arg.type.is_float for arg in call.args):
        return False
    return call.name in SAME
