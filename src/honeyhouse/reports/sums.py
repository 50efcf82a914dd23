"""Refusing to add up over days what does not add up, as told by the SQL that made it.

If a task has `count(DISTINCT ip) AS visitors`, then `sum(visitors)` over a week counts a person who
came on each day seven times.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import grouping, tree
from honeyhouse.project.graph import Project
from honeyhouse.reports.formulas import IS_LATEST
from honeyhouse.reports.queries import PanelQuery


def check_sums(project: Project, query: PanelQuery) -> None:
    """Raise if a panel adds up, over several periods, a distinct count or a ratio."""
    task = project.tasks.get(query.panel.table)
    select = task.producer.select if task else None
    if select is None or query.is_by_period:
        return
    for value in query.panel.values.values():
        if not value.adds_up:
            for column in _summed_columns(query.bound[value.value]):
                _check_adds_up(select, column)


def _summed_columns(value: tree.Expr) -> Iterator[str]:
    """A quotient of two aggregates is a weighted mean, which any column may be part of."""
    if not isinstance(value, tree.Call):
        return
    if value.name == "sum":
        if IS_LATEST not in tree.walk(value):
            yield from _terms(value.args[0])
    elif value.name != "/" or not grouping.has_aggregate(value.args[1]):
        for argument in value.args:
            yield from _summed_columns(argument)


def _terms(value: tree.Expr) -> Iterator[str]:
    """The columns whose values are added. A product of two is another quantity, such as rate * visits."""
    if isinstance(value, tree.Ref):
        yield value.name
    elif isinstance(value, tree.Call):
        if value.name in ("*", "/") and all(map(_has_column, value.args)):
            return
        arguments = value.args[1:] if value.name == "if" else value.args
        for argument in arguments:
            yield from _terms(argument)


def _has_column(value: tree.Expr) -> bool:
    return any(isinstance(node, tree.Ref) for node in tree.walk(value))


def _check_adds_up(query: tree.Query, column: str) -> None:
    value = _definition(query, column)
    if not isinstance(value, tree.Call):
        return
    if value.name == "count" and value.distinct:
        raise ProjectError(
            f"{column} is a distinct count, so its sum counts again whatever is there on several days",
            remedy=f"Use avg({column}), max({column}) or last({column}), or count the whole range in a task."
            " If nothing is counted on two days, give the value `adds_up: true`.",
        )
    if value.name == "avg" or (value.name == "/" and _varies(value.args[1])):
        raise ProjectError(
            f"{column} is a ratio, which does not add up over days",
            remedy="Divide the sums of its parts, as in sum(bounces) / sum(sessions).",
        )


def _varies(value: tree.Expr) -> bool:
    calls = (node for node in tree.walk(value) if isinstance(node, tree.Call))
    return _has_column(value) or any(call.name != "cast" for call in calls)


def _definition(query: tree.Query, column: str) -> tree.Expr | None:
    """What a column is computed as, followed back through the queries that only pass it on."""
    ctes = {cte.name: cte.body for cte in query.ctes}
    body: tree.Body | None = query.body
    seen = set()
    while isinstance(body, tree.Select) and id(body) not in seen:
        seen.add(id(body))
        value = next((output.value for output in body.outputs if output.name == column), None)
        while isinstance(value, tree.Call) and value.name in ("cast", "coalesce", "nvl", "round"):
            value = value.args[0]
        if not isinstance(value, tree.Ref):
            return value
        body = _source(body, value.source, ctes)
        column = value.name
    return None


def _source(select: tree.Select, alias: str, ctes: Mapping[str, tree.Body]) -> tree.Body | None:
    for node in tree.walk(select):
        if isinstance(node, tree.CteRef | tree.Derived) and node.alias == alias:
            return ctes[node.name] if isinstance(node, tree.CteRef) else node.body
    return None
