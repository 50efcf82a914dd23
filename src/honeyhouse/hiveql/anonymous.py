"""A query with all the names left out that do not decide its rows.

Aliases, CTEs and the columns of subqueries go by their positions. Stored tables and their columns keep
their names, or are given the ones that they had before a rename. So a query that only follows a rename comes
out the same as it did:

>>> from honeyhouse.hiveql import types
>>> from honeyhouse.hiveql.bind import bind_sql
>>> from honeyhouse.hiveql.expressions import SqlCatalog
>>> from honeyhouse.hiveql.tables import Column, Table
>>> def over(table, column, sql):
...     return bind_sql(sql, SqlCatalog({table: Table(table, (Column(column, types.INT),))}))
>>> before = over("log", "hits", "SELECT max(hits) AS most FROM (SELECT hits FROM log) t")
>>> after = over("web", "n", "SELECT max(w.n) AS top FROM (SELECT n FROM web) w")
>>> anonymous(after, {}) == anonymous(before, {})
False
>>> anonymous(after, {"web": FormerNames("log", {"n": "hits"})}) == anonymous(before, {})
True
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import FormerNames

# The fields that hold a name which was chosen freely, and the one that only serves error messages.
_LEFT_OUT = {
    tree.Call: {"line"},
    tree.Output: {"name"},
    tree.Cte: {"name"},
    tree.Derived: {"alias"},
    tree.Lateral: {"alias", "names"},
}


def anonymous(
    query: tree.Query,
    former: Mapping[str, FormerNames],
    is_by_position: Callable[[str], bool] = lambda _: False,
) -> list[object]:
    """Plain values for each node. If a table `is_by_position`, the names of its columns are left out too."""
    nodes = list(tree.walk(query))
    ctes = {cte.name: (number, cte.body) for number, cte in enumerate(query.ctes)}
    # By alias: the relation's number, and what stands for each of its columns' names.
    relations: dict[str, tuple[int, Mapping[str, int | str]]] = {}
    for node in nodes:
        columns: Mapping[str, int | str]
        if isinstance(node, tree.Scan):
            names = [column.name for column in node.table.all_columns]
            was = former.get(node.table.name) or FormerNames(node.table.name, {})
            columns = _positions(names) if is_by_position(node.table.name) else was.columns
        elif isinstance(node, tree.Derived):
            columns = _positions([column.name for column in node.body.columns])
        elif isinstance(node, tree.CteRef):
            columns = _positions([column.name for column in ctes[node.name][1].columns])
        elif isinstance(node, tree.Lateral):
            columns = _positions(node.names)
        else:
            continue
        relations.setdefault(node.alias, (len(relations), columns))

    def values(node: tree.TreeNode) -> object:
        if isinstance(node, tree.Ref) and node.source in relations:
            number, columns = relations[node.source]
            return (number, columns.get(node.name, node.name), str(node.type))
        if isinstance(node, tree.Scan):
            name = node.table.name
            return (former[name].table if name in former else name, node.table.null_text)
        if isinstance(node, tree.CteRef):
            return ctes[node.name][0]
        left_out = _LEFT_OUT.get(type(node), set())
        return [_without_nodes(getattr(node, name)) for name in node.__slots__ if name not in left_out]

    return [(type(node).__name__, values(node)) for node in nodes]


def _positions(names: Sequence[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def _without_nodes(value: object) -> object:
    """A field's value, with a mark in the place of each node. Those have their own turn."""
    if isinstance(value, tree.TreeNode):
        return "node"
    if isinstance(value, tuple):
        return [_without_nodes(each) for each in value]
    return repr(value)
