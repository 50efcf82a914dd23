"""Where a column's values come from, back to the fields of the logs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from honeyhouse.descriptors.fields import Field
from honeyhouse.errors import UsageError, suggest
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tree import Body, Query
from honeyhouse.project.nodes import Node, Project, ScriptTask, SelectTask, Source
from honeyhouse.scripts.program import STORE

_Column = tuple[str, str]


class Origin(NamedTuple):
    """`source` is another column or, for a log's column, its field. A count of rows has neither."""

    column: str
    source: str | None
    file: str


def names_a_column(project: Project, name: str) -> bool:
    return name.lower() not in project.tables and name.lower().rpartition(".")[0] in project.tables


def trace(project: Project, name: str) -> Iterator[Origin]:
    """The columns that go into a column's values. Those that only filter, join or group do not."""
    table, _, column = name.lower().rpartition(".")
    known = [each.name for each in project.tables[table].all_columns]
    if column not in known:
        raise UsageError(f'column "{column}" is not in {table}', remedy=suggest(column, known))
    seen = [(table, column)]
    for table, column in seen:
        if (node := project.writers.get(table)) is None:
            continue
        if isinstance(node, Source):
            sources = list(_fields(node, column))
        else:
            inputs = sorted(_inputs(node, table, column))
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


def _inputs(node: Node, table: str, column: str) -> set[_Column]:
    if isinstance(node, SelectTask):
        return _of_query(node.query, column)
    if not isinstance(node, ScriptTask):
        return {
            each
            for query in node.queries
            for output in query.columns
            for each in _of_query(query, output.name)
        }
    seen = [(next(each.store for each in node.kept if each.table.name == table), column)]
    for store, name in seen:
        for put in node.program.puts if store.startswith(STORE) else ():
            seen += (
                each for each in _of_query(put.query, name) if put.store.name == store and each not in seen
            )
    return {each for each in seen if not each[0].startswith(STORE)}


def _of_query(query: Query, column: str) -> set[_Column]:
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
            yield from of_body(body, position) if each.name == name else ()

    def of_value(value: tree.TreeNode, select: tree.Select) -> Iterator[_Column]:
        for node in tree.walk(value, stop=tree.Subquery):
            if isinstance(node, tree.Subquery):
                yield from of_body(node.body, 0)
                yield from of_value(node.operand, select) if node.operand else ()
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
                    yield from of_value(relation.call, select)
                else:
                    yield from named(
                        ctes[relation.name] if isinstance(relation, tree.CteRef) else relation.body, node.name
                    )

    return set(named(query.body, column))
