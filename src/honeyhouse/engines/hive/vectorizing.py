"""Which queries Hive may vectorize: compute a batch of rows at a time, which is much faster.

Vectorized, many functions give other answers than in row mode, as docs/hiveql.md shows. So a query is
vectorized only if all of it is known to agree, which the cluster's tests compare.
"""

from __future__ import annotations

from honeyhouse.engines.hive.calls import is_plain_pattern
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tree import Call, Query

_ANY_TYPE = {"isnull", "isnotnull", "count", "sum"}
# Vectorized, these do not take NaN for the greatest of numbers.
_COMPARING = {"=", "<>", "<", "<=", ">", ">=", "in", "between", "min", "max"}
# Vectorized, a narrower integer does not wrap around until it is stored.
_ARITHMETIC = {"+", "-", "*", "/"}
_UNLESS_DECIMAL = frozenset(
    """
    and or not case if coalesce avg concat lower upper length trim ltrim rtrim md5 rlike regexp_extract
    regexp_replace year month day hour minute to_date date_add date_sub datediff
    """.split()  # noqa: SIM905
)
_TYPES = (
    "void",
    "boolean",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "double",
    "decimal",
    "string",
    "date",
    "timestamp",
)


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
    given = {arg.type.name for arg in call.args}
    if call.name == "cast":
        return call.args[0].type.is_integer and call.type.name in ("bigint", "double", "string")
    if call.name == "like":
        return is_plain_pattern(call.args[1])
    if call.name in _COMPARING:
        return "double" not in given
    if call.name in _ARITHMETIC:
        return call.type.name in ("bigint", "double")
    return call.name in _ANY_TYPE or (call.name in _UNLESS_DECIMAL and "decimal" not in given)
