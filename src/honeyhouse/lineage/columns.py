"""Where a column's values come from, back to the fields of the logs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from honeyhouse.descriptors.fields import Field
from honeyhouse.errors import UsageError, suggest
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import STORE, Column
from honeyhouse.hiveql.tree import Body, Query
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Producer

_Column = tuple[str, str]
# Stands for any value that is computed, where that is told apart from a copy.
_COMPUTED = ("", "")
# From a value to the references and subqueries in it that are followed. None stands for `_COMPUTED`.
_Parts = Callable[[tree.TreeNode], Iterator[tree.TreeNode | None]]
# The functions whose result is their first argument's value or an item of it, or has that as an item.
_PASSING_FIRST = frozenset(
    [
        *("cast", "min", "max", "min_by", "max_by", "first_value", "last_value", "lag", "lead", "nullif"),
        *("index", "field", "explode", "posexplode", "collect_list", "collect_set", "sort_array"),
    ]
)
# The same, of any of their arguments.
_PASSING_ANY = frozenset(["coalesce", "if", "case", "least", "greatest", "array", "inline", "stack"])


class Origin(NamedTuple):
    """One thing that a column comes from.

    `source` is another column or, for a log's column, its field. A count of rows has neither.
    """

    column: str
    source: str | None
    file: str


def names_a_column(project: Project, name: str) -> bool:
    """Whether a name such as `shop.orders` means a column of a table, and not a table of a database."""
    name = name.lower()
    return not project.has_table_or_view(name) and project.has_table_or_view(name.rpartition(".")[0])


def trace(project: Project, name: str) -> Iterator[Origin]:
    """The columns that go into a column's values. Those that only filter, join or group do not."""
    table, _, column = name.lower().rpartition(".")
    known = [each.name for each in project.table_or_view(table).all_columns]
    if column not in known:
        raise UsageError(f'column "{column}" is not in {table}', remedy=suggest(column, known))
    seen = [(table, column)]
    for table, column in seen:
        if (node := project.makers.get(table)) is None:
            continue
        sources = []
        if node.name in project.sources:
            sources = list(_fields(project.sources[node.name], column))
        elif node.name in project.tasks:
            inputs = sorted(_behind(project, table, column, _used))
            seen += (each for each in inputs if each not in seen)
            sources = [".".join(each) for each in inputs]
        yield from (Origin(f"{table}.{column}", source, node.file) for source in sources)
        if not sources:
            yield Origin(f"{table}.{column}", None, node.file)


def _fields(source: Source, column: str) -> Iterator[str]:
    def within(field: Field, key: str) -> Iterator[str]:
        if (field.name or key).lower() == column:
            yield field.expr or " or ".join(field.aliases) or key
        for member_key, member in field.members:
            yield from (f"{found} in {field.name or key}" for found in within(member, member_key))

    for name, version in source.descriptor.sources.items():
        for field in version.ref:
            yield from (f"field {found} of version {name}" for found in within(field, str(field.name)))


def originals(project: Project, table: str, column: str) -> set[_Column]:
    """The columns of which a task's or a view's is a plain copy. There are none if any value is computed."""
    if project.tasks[project.makers[table].name].producer.queries_filling(table) is None:
        return set()
    found = _behind(project, table, column, _copied)
    return set() if _COMPUTED in found else found


def carriers(producer: Producer, table: str, column: Column) -> tuple[set[_Column], bool]:
    """The columns whose very values may be found in one of a task's, and whether as part of other text.

    A count, a sum or a condition carries no value. `max(id)` and `concat('user:', name)` do.
    """
    if producer.queries_filling(table) is None:
        # Python may put any text anywhere. A number is taken for the one of the same name that it reads.
        queries = producer.queries
        if column.type.is_text or column.type.is_nested:
            read = (_of_query(query, each.name, _carried) for query in queries for each in query.columns)
        else:
            read = (_of_query(query, column.name, _carried) for query in queries)
        found = {_COMPUTED}.union(*read)
    else:
        found = _inputs(producer, table, column.name, _carried)
    return found - {_COMPUTED}, _COMPUTED in found


def _used(value: tree.TreeNode) -> Iterator[tree.TreeNode | None]:
    return tree.walk(value, stop=tree.Subquery)


def _copied(value: tree.TreeNode) -> Iterator[tree.TreeNode | None]:
    yield value if isinstance(value, tree.Ref) else None


def _carried(value: tree.TreeNode) -> Iterator[tree.TreeNode | None]:
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, tree.Over):
            pending.append(node.call)
        elif isinstance(node, tree.Ref) or (isinstance(node, tree.Subquery) and node.kind == "scalar"):
            yield node
        elif isinstance(node, tree.Call):
            if node.name in _PASSING_FIRST:
                pending.append(node.args[0])
            elif node.name in _PASSING_ANY:
                pending += node.args
            elif node.type.is_text or node.type.is_nested:
                yield None
                pending += node.args


def _behind(project: Project, table: str, column: str, parts: _Parts) -> set[_Column]:
    """The columns of other tables that go into one of a task's table, or of a view."""
    if table in project.view_makers:
        return _of_query(project.library.view_query(table), column, parts)
    return _inputs(project.tasks[project.writers[table].name].producer, table, column, parts)


def _inputs(producer: Producer, table: str, column: str, parts: _Parts) -> set[_Column]:
    """The columns of other tables that go into one of a task's."""
    if producer.queries_filling(table) is None:
        # Python may make any column from anything that it reads.
        return {
            each
            for query in producer.queries
            for output in query.columns
            for each in _of_query(query, output.name)
        }
    found: set[_Column] = set()
    pending = [(table, column)]
    while pending:
        filled, name = pending.pop()
        for query in producer.queries_filling(filled) or ():
            new = _of_query(query, name, parts) - found
            found |= new
            # A script's working tables are followed back, and not shown.
            pending += [each for each in new if each[0].startswith(STORE)]
    return {each for each in found if not each[0].startswith(STORE)}


def _of_query(query: Query, column: str, parts: _Parts = _used) -> set[_Column]:
    ctes = {cte.name: cte.body for cte in query.ctes}
    kinds = (tree.Scan, tree.CteRef, tree.Derived, tree.Lateral)
    relations = {node.alias: node for node in tree.walk(query) if isinstance(node, kinds)}

    def of_body(body: Body, position: int) -> Iterator[_Column]:
        if isinstance(body, tree.SetOp):
            for part in body.parts:
                yield from of_body(part, position)
        else:
            yield from of_value(body.outputs[position].value, body)

    def named(body: Body, name: str) -> Iterator[_Column]:
        for position, each in enumerate(body.columns):
            if each.name == name:
                yield from of_body(body, position)

    def of_value(value: tree.TreeNode, select: tree.Select) -> Iterator[_Column]:
        for node in parts(value):
            if node is None:
                yield _COMPUTED
            elif isinstance(node, tree.Subquery):
                yield from of_body(node.body, 0)
                if node.operand:
                    yield from of_value(node.operand, select)
            elif isinstance(node, tree.Ref):
                source = select.source
                relation = (
                    source
                    if isinstance(source, kinds) and source.alias == node.source
                    else relations[node.source]
                )
                if isinstance(relation, tree.Scan):
                    yield relation.table.name, node.name
                elif isinstance(relation, tree.Lateral):
                    is_position = relation.call.name == "posexplode" and node.name == relation.names[0]
                    if not (is_position and parts is _carried):
                        yield from of_value(relation.call, select)
                else:
                    yield from named(
                        ctes[relation.name] if isinstance(relation, tree.CteRef) else relation.body, node.name
                    )

    return set(named(query.body, column))
