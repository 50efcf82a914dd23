"""Hive's rules on where aggregates, windows and table functions may stand."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.functions import kind_of
from honeyhouse.hiveql.tree import Call, Expr, Over, Ref, Subquery, TreeNode

_NAMES = {"aggregate": "an aggregate", "window": "a window function", "table": "a table function"}


def check_placement(node: TreeNode, clause: str, allowed: Collection[str] = ()) -> None:
    """Refuse the kinds of function that `clause` cannot hold."""
    if isinstance(node, Subquery):
        if node.operand:
            check_placement(node.operand, clause, allowed)
        return
    kind = "window" if isinstance(node, Over) else kind_of(node)
    if kind in _NAMES:
        function = node.call if isinstance(node, Over) else node
        assert isinstance(function, Call)
        if kind == "window" and function is node:
            raise SqlError(f'"{function.name}" needs OVER (...)', line=function.line)
        if kind not in allowed:
            raise SqlError(
                f'"{function.name}" is {_NAMES[kind]}, which {clause} cannot hold', line=function.line
            )
        # Within a window function's arguments there may be an aggregate. Nothing else nests.
        clause = f'"{function.name}"'
        allowed = {"aggregate"} if kind == "window" else ()
    for child in _operands(node):
        check_placement(child, clause, allowed)


def has_aggregate(node: TreeNode) -> bool:
    """Whether an expression aggregates this SELECT's rows. A call with OVER, or in a subquery, does not."""
    if kind_of(node) == "aggregate":
        return True
    return any(map(has_aggregate, _operands(node)))


def aggregates_in(node: TreeNode) -> list[Call]:
    """The calls for which `has_aggregate` holds of an expression."""
    if isinstance(node, Call) and kind_of(node) == "aggregate":
        return [node]
    return [call for operand in _operands(node) for call in aggregates_in(operand)]


def ungrouped(node: TreeNode, keys: Sequence[Expr], sources: Collection[str]) -> Ref | None:
    """A column of `sources` that the node uses outside both the keys and any aggregate."""
    if node in keys or kind_of(node) == "aggregate":
        return None
    if isinstance(node, Ref):
        return node if node.source in sources else None
    return next(filter(None, (ungrouped(child, keys, sources) for child in _operands(node))), None)


def _operands(node: TreeNode) -> list[TreeNode]:
    if isinstance(node, Subquery):
        return [node.operand] if node.operand else []
    if isinstance(node, Over):
        return [*node.call.args, *node.partition_by, *node.order_by]
    return list(tree.children(node))
