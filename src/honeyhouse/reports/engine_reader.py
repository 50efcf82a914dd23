"""The panels of a table of which a role has only some rows.

The role's condition is HiveQL, which would mean something else to the database. So the engine answers, from
the warehouse's own table, as it does a question about metrics.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import plain, restriction, tree, types
from honeyhouse.hiveql.expressions import NULL
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.tables import Column
from honeyhouse.hiveql.tree import Expr, Literal, Order, Output, Ref, Select
from honeyhouse.metrics.asking import Answers, rows_of
from honeyhouse.metrics.values import filter_literal, text_literal
from honeyhouse.project.graph import Project
from honeyhouse.reports.formulas import IS_LATEST, as_published
from honeyhouse.reports.published import Published, PublishedPartition
from honeyhouse.reports.queries import NAMEABLE_DAYS, PanelQuery, Row, SortOrder
from honeyhouse.reports.readers import Asked, TableReader
from honeyhouse.reports.sources import MOST_CHOICES

_STORED = "stored"
_PANEL = "panel"
_TAKE_ANY_TYPE = ("count", "isnull", "isnotnull")


class EngineReader(TableReader):
    """Reads the periods that are published, under the role of the `project`."""

    def __init__(self, source: Published, project: Project, answers: Answers) -> None:
        stored = answers.stored(source.table.name)
        if stored is None:
            raise ProjectError(f"{source.table.name} is no longer in the warehouse")
        self._source = source
        self._project = project
        self._answers = answers
        self._stored = stored
        self._reading = restriction.read(stored.table, _STORED, project.library.restriction)
        self._types = {each.name: each.type for each in self._reading.columns}

    def rows(self, asked: Asked, order: SortOrder | None, limit: int, offset: int = 0) -> Sequence[Row]:
        return self._run(replace(self._sorted(asked, order), limit=limit, offset=offset), asked.partitions)

    def first_rows(self, asked: Asked, order: SortOrder, limit: int) -> tuple[Sequence[Row], int]:
        select = self._sorted(asked, order)
        total = Output("hh_rows", tree.Over(call("count"), (), (), None))
        counted = self._run(replace(select, outputs=(*select.outputs, total), limit=limit), asked.partitions)
        return [row[:-1] for row in counted], counted[0][-1] if counted else 0

    def stream(self, asked: Asked, order: SortOrder, limit: int | None) -> Generator[Row]:
        rows = self._run(replace(self._sorted(asked, order), limit=limit), asked.partitions)
        yield ()
        yield from rows

    def daily(self, asked: Asked) -> Sequence[Row]:
        assert self._source.day_column
        day = self._column(self._source.day_column)
        select = self._select(asked)
        # A table that has a row for each period needs no aggregate.
        keys = (*select.group_by, day) if asked.query.is_grouped else ()
        outputs = (*select.outputs, Output("hh_day", day))
        return self._run(replace(select, outputs=outputs, group_by=keys), asked.partitions)

    def extremes(self, query: PanelQuery) -> Row:
        day = self._day(query)
        is_nameable = call("between", day, *map(text_literal, NAMEABLE_DAYS))
        outputs = tree.outputs_for([call("min", day), call("max", day)])
        return self._run(Select(outputs, self._reading.relation, is_nameable), self._source.partitions)[0]

    def choices(self, column: str, text: str, partitions: Sequence[PublishedPartition]) -> list[Any]:
        value = _comparable(self._column(column))
        position = call("instr", call("lower", cast(value, types.STRING)), call("lower", text_literal(text)))
        holds = call(">", position, Literal(0, types.INT)) if text else call("isnotnull", value)
        commonest = (
            Order(2, descending=True, nulls_first=False),
            Order(1, descending=False, nulls_first=True),
        )
        outputs = tree.outputs_for([value, call("count")])
        select = Select(
            outputs, self._reading.relation, holds, (value,), order_by=commonest, limit=MOST_CHOICES
        )
        return [row[0] for row in self._run(select, partitions)]

    def _run(self, select: Select, partitions: Sequence[PublishedPartition]) -> list[Row]:
        periods = {each.period for each in partitions}
        read = [each for each in self._stored.partitions.values() if each.period in periods]
        table = self._answers.runner.answer(
            self._project, tree.Query(select), {self._stored.table.name: read}
        )
        return [tuple(map(_as_in_database, row)) for row in rows_of(table)]

    def _sorted(self, asked: Asked, order: SortOrder | None) -> Select:
        """In the order of `PanelQuery.sorted`."""
        query = asked.query
        inner = self._select(asked)
        outputs = tree.outputs_of(_PANEL, inner.columns)
        keys = []
        if order:
            field = query.fields[order.field]
            nulls_first = not (field.value or order.descending)
            keys.append(Order(field.at + 1, order.descending, nulls_first))
            ties = range(len(query.by) if query.is_grouped else len(outputs))
            keys += [Order(at + 1, descending=False, nulls_first=True) for at in ties if at != field.at]
        return Select(outputs, tree.Derived(inner, _PANEL), order_by=tuple(keys))

    def _select(self, asked: Asked) -> Select:
        query = asked.query
        keys = [self._column(name) for name in query.by]
        formulas = (formula for value in query.panel.values.values() for formula in value.formulas)
        values = [self._over_stored(query.bound[formula], query) for formula in formulas]
        where = tree.all_of(list(self._conditions(asked)))
        group_by = tuple(dict.fromkeys(keys)) if query.is_grouped else ()
        return Select(tree.outputs_for([*keys, *values]), self._reading.relation, where, group_by)

    def _conditions(self, asked: Asked) -> Iterator[Expr]:
        query, _, selection = asked
        for condition in query.conditions:
            yield self._over_stored(condition, query)
        for name, text in selection.filters.items():
            if name in query.types:
                column = _comparable(self._stored_column(name))
                yield call("=", column, filter_literal(name, text, query.types[name]))
        if query.panel.time:
            days = (text_literal(f"{day:%Y%m%d}") for day in (selection.start, selection.end))
            yield call("between", self._day(query), *days)

    def _over_stored(self, formula: Expr, query: PanelQuery) -> Expr:
        """A formula about the published columns, as one about the warehouse's."""

        def replaced(node: tree.TreeNode) -> tree.TreeNode:
            if node == IS_LATEST:
                return self._is_in(query.latest)
            if isinstance(node, tree.Call) and node.name not in _TAKE_ANY_TYPE:
                for argument in node.args:
                    _comparable(argument)
            return self._column(node.name) if isinstance(node, Ref) else node

        return tree.transform(formula, replaced)

    def _is_in(self, partitions: Sequence[PublishedPartition] | None) -> Expr:
        """Whether a row is in one of some partitions or, with None, in any."""
        if partitions is None or not (partitions and self._source.is_dated):
            return Literal(partitions is None or bool(partitions), types.BOOLEAN)
        columns = list(map(self._stored_column, self._source.period_columns))
        choices = []
        for partition in partitions:
            pairs = zip(columns, partition.values, strict=True)
            tests = [call("=", column, cast(text_literal(text), column.type)) for column, text in pairs]
            choices.append(call("and", *tests) if len(tests) > 1 else tests[0])
        return call("or", *choices) if len(choices) > 1 else choices[0]

    def _day(self, query: PanelQuery) -> Expr:
        assert query.panel.time
        digits = call(
            "regexp_replace", self._column(query.panel.time), text_literal("[-/]"), text_literal("")
        )
        return call("substr", digits, Literal(1, types.INT), Literal(8, types.INT))

    def _stored_column(self, name: str) -> Expr:
        return Ref(_STORED, name, self._types[name]) if name in self._types else NULL

    def _column(self, name: str) -> Expr:
        """A column with the values and the type that its published copy has."""
        value = self._stored_column(name)
        if value.type.is_nested or value.type == types.BINARY:
            return value
        if value.type == types.FLOAT:
            # By way of text, 0.1 stays 0.1.
            value = cast(cast(value, types.STRING), types.DOUBLE)
        if value.type == types.DOUBLE:
            is_finite = call("<=", call("abs", value), Literal(sys.float_info.max, types.DOUBLE))
            return call("if", is_finite, value, NULL)
        return cast(value, as_published(Column(name, value.type)).type)


def _comparable(value: Expr) -> Expr:
    """To a formula these types are text. The engine would spell that otherwise than the database has it."""
    if isinstance(value, Ref) and (value.type.is_nested or value.type == types.BINARY):
        raise ProjectError(
            f"{value.name} is of type {value.type}, which a role with a condition on rows can list"
            " and count, and not compare",
            remedy="Make it a text column in the task.",
        )
    return value


def _as_in_database(value: Any) -> Any:
    return plain.to_json(value, finite=True) if isinstance(value, list | dict) else value
