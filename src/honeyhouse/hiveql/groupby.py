"""Binding of GROUP BY, with its grouping sets."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import grouping, tree
from honeyhouse.hiveql.expressions import Expressions
from honeyhouse.hiveql.functions import is_aggregate
from honeyhouse.hiveql.scope import Scope
from honeyhouse.hiveql.syntax import Syntax, line_of, only, refuse
from honeyhouse.hiveql.tree import Call, Expr, Ref, Select


def bind_group_by(select: Select, group: exp.Group, values: Expressions) -> Select:
    """Give a SELECT its keys, with any ROLLUP or CUBE written out as grouping sets.

    `ROLLUP (a, b)` has the keys a and b, and the sets (0, 1), (0,) and ().
    """
    only(group, "expressions", "grouping_sets", "rollup", "cube")
    keys: list[Expr] = []

    def position(node: Syntax) -> int:
        key = values.bind(node)
        if node.is_int and isinstance(key, tree.Literal) and 1 <= int(node.name) <= len(select.outputs):
            # Hive groups by the constant, and then refuses the column that the writer meant.
            meant = select.outputs[int(node.name) - 1].value
            key = key if grouping.has_aggregate(meant) else meant
        grouping.check_placement(key, "GROUP BY")
        if key not in keys:
            keys.append(key)
        return keys.index(key)

    items = [
        *group.expressions,
        *(each for key in ("grouping_sets", "rollup", "cube") for each in group.args.get(key) or ()),
    ]
    special = [item for item in items if isinstance(item, exp.GroupingSets | exp.Rollup | exp.Cube)]
    plain = [position(item) for item in items if not any(item is each for each in special)]
    sets: list[tuple[int, ...]] = []
    for item in special:
        if len(special) > 1 or (plain and item.expressions and not isinstance(item, exp.GroupingSets)):
            raise refuse(item, "mixing ROLLUP, CUBE, GROUPING SETS and plain keys")
        if isinstance(item, exp.GroupingSets):
            members = (
                each.expressions if isinstance(each, exp.Tuple) else [each] for each in item.expressions
            )
            sets = [tuple(map(position, member)) for member in members]
            continue
        chosen = plain or [position(each) for each in item.expressions]
        sizes = range(len(chosen), -1, -1)
        if isinstance(item, exp.Rollup):
            sets = [tuple(chosen[:size]) for size in sizes]
        elif len(chosen) > 12:
            raise refuse(item, "a CUBE of over 12 keys")
        else:
            sets = [each for size in sizes for each in itertools.combinations(chosen, size)]
    return replace(select, group_by=tuple(keys), grouping_sets=tuple(sets))


def having_binder(condition: Syntax, select: Select, values: Expressions) -> Expressions:
    """How HAVING binds: outside aggregates, an output's name hides a column that is no key."""
    scope = values.scope
    inside = {
        column.name.lower()
        for each in condition.find_all(exp.Anonymous)
        if is_aggregate(each.name)
        for column in each.find_all(exp.Column)
    }
    hidden = {
        output.name: output.value
        for output in select.outputs
        if output.name not in inside
        and not any(source.columns.get(output.name) in select.group_by for source in scope.sources)
        and not _is_part_of_key(condition, output.name, select, values)
    }
    return replace(values, scope=replace(scope, merged=scope.merged | hidden))


def _is_part_of_key(condition: Syntax, name: str, select: Select, values: Expressions) -> bool:
    """Whether the name is part of a key that the condition writes out, as in upper(name)."""
    for column in condition.find_all(exp.Column):
        node = column.parent if column.name.lower() == name and column is not condition else None
        while node is not None and node is not condition.parent:
            with suppress(SqlError):
                if values.bind(node) in select.group_by:
                    return True
            node = node.parent
    return False


def finish_grouping(select: Select, node: exp.Select, scope: Scope) -> Select:
    """Refuse a column that is not grouped, and give GROUPING__ID its keys."""
    used: list[tree.TreeNode] = [*select.outputs, *select.order_by, *filter(None, [select.having])]
    if not (select.group_by or select.having or any(map(grouping.has_aggregate, used))):
        return select
    own = {ref.source for source in scope.sources for ref in source.columns.values() if isinstance(ref, Ref)}
    for each in used:
        if loose := grouping.ungrouped(each, select.group_by, own):
            columns = (column for item in node.expressions for column in item.find_all(exp.Column))
            place = next((column for column in columns if column.name.lower() == loose.name), node)
            raise SqlError(
                f'column "{loose.name}" is neither in GROUP BY nor in an aggregate',
                line=line_of(place),
                remedy="Add it to GROUP BY, or wrap it in max().",
            )

    def fill(each: tree.TreeNode) -> tree.TreeNode:
        if not isinstance(each, Call) or each.name != "grouping":
            return each
        if not select.grouping_sets or any(arg not in select.group_by for arg in each.args):
            raise SqlError("grouping takes the keys of a ROLLUP, a CUBE or GROUPING SETS", line=each.line)
        return replace(each, args=each.args or select.group_by)

    own_part = replace(select, source=None, where=None)
    calls = (each for each in tree.walk(own_part, stop=tree.Subquery) if isinstance(each, Call))
    if not (found := {each: fill(each) for each in calls if each.name == "grouping"}):
        return select
    filled = tree.transform(own_part, lambda each: found.get(each, each) if isinstance(each, Call) else each)
    return replace(filled, source=select.source, where=select.where)
