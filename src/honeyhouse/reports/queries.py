"""A panel as a SELECT over its published table. Whatever a visitor types is a bound value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.errors import Forbidden, HoneyhouseError, ProjectError, suggest
from honeyhouse.hiveql import grouping, quoting, tree
from honeyhouse.hiveql.scope import withheld_column
from honeyhouse.hiveql.types import Type
from honeyhouse.metrics.model import label_of
from honeyhouse.metrics.values import filter_value
from honeyhouse.reports import formulas
from honeyhouse.reports.decimals import ExactDecimal
from honeyhouse.reports.formula_sql import Expression, as_number, column, to_sql
from honeyhouse.reports.model import Panel, PanelValue
from honeyhouse.reports.published import Published, PublishedPartition
from honeyhouse.reports.selection import ReportSelection

Row = Sequence[Any]
# A day outside these is a placeholder, such as 9999-12-31.
NAMEABLE_DAYS = ("19000101", "29991231")


class PanelColumn(NamedTuple):
    """A column of a panel, at position `at` of its rows. A value with bounds has them in the next two.

    `kind` is `day`, `time`, `number`, `boolean` or `text`. `value` is None for a column of `by`.
    """

    label: str
    kind: str
    at: int
    value: PanelValue | None = None

    @property
    def has_bounds(self) -> bool:
        """Whether a low and a high bound follow it in each row."""
        return bool(self.value and self.value.low)

    @property
    def format(self) -> str:
        """How its numbers are written."""
        return self.value.format if self.value else "number"


class SortOrder(NamedTuple):
    """The order of a panel's rows. `field` is a position in its `fields`."""

    field: int
    descending: bool = False


class PanelQuery:
    """The query behind a panel. Making one validates the panel against the table.

    `last` adds up the partitions in `latest` or, with None, every row. A query that `lists_rows` has
    the table's rows as they are stored, unless a value has an aggregate. Any other has one row for
    each point. Only one that `takes_text` may have values that are not numbers.

    Its methods give SQL for the database. The engine is asked by `by`, `bound`, `conditions` and `latest`.
    """

    def __init__(
        self,
        panel: Panel,
        source: Published,
        latest: Sequence[PublishedPartition] | None,
        *,
        lists_rows: bool,
        takes_text: bool,
        ranks: bool = False,
    ) -> None:
        self.panel = panel
        self.source = source
        self._lists_rows = lists_rows
        self._takes_text = takes_text
        table = source.table
        self.types = {
            each.name: each.type for each in (*table.partition_by, *table.columns) if not each.hidden
        }
        self.by = panel.by if panel.by or panel.values else tuple(self.types)
        # Where each period has its own point, each is the last of its point.
        self.latest = None if self.is_by_period else latest
        self._is_latest = sa.true() if self.latest is None else source.exactly(self.latest)

        self.fields: list[PanelColumn] = []
        self._outputs: list[Expression] = []
        for name in self.by:
            self._add_key(name)
        # Each formula of the panel's values, bound.
        self.bound = {
            formula: self._bind(formula) for value in panel.values.values() for formula in value.formulas
        }
        has_aggregate = any(map(grouping.has_aggregate, self.bound.values()))
        self.is_grouped = has_aggregate or not (lists_rows or self.is_by_period)
        for label, value in panel.values.items():
            self._add_value(label, value)
        with _naming("where"):
            self.conditions = [
                formulas.bind_condition(each, table, source.withheld) for each in panel.filters
            ]
            self._conditions = [to_sql(each, self._is_latest) for each in self.conditions]
        self._day = self._read_day(panel.time) if panel.time else None
        self.order = default_order(panel, self.by, self.fields, ranks=ranks)

    @property
    def is_by_period(self) -> bool:
        """Whether `by` keeps the table's periods apart, so that nothing is combined over days."""
        return set(self.source.period_columns) <= set(self.panel.by)

    @property
    def reads_last(self) -> bool:
        """Whether any value uses `last`."""
        return any(formulas.IS_LATEST in tree.walk(value) for value in self.bound.values())

    def extremes(self) -> sa.Select[Any]:
        """The first and last days in the column that the panel names as its `time`."""
        assert self._day is not None
        found = sa.select(sa.func.min(self._day), sa.func.max(self._day)).select_from(self.source.relation)
        return found.where(self._day.between(*NAMEABLE_DAYS))

    def select(self, partitions: Sequence[PublishedPartition], selection: ReportSelection) -> sa.Select[Any]:
        """The panel's rows from some partitions, in no order."""
        tests: list[Expression] = [
            self._stored(name) == filter_value(name, text, self.types[name])
            for name, text in selection.filters.items()
            if name in self.types
        ]
        if self._day is not None:
            tests.append(self._day.between(f"{selection.start:%Y%m%d}", f"{selection.end:%Y%m%d}"))
        # Labels of the report's own could hide the table's columns.
        outputs = (each.label(f"hh_{at}") for at, each in enumerate(self._outputs))
        statement: sa.Select[Any] = (
            sa.select(*outputs)
            .select_from(self.source.relation)
            .where(self.source.rows_of(partitions), *self._conditions, *tests)
        )
        if self.is_grouped:
            return statement.group_by(*self._outputs[: len(self.by)])
        return statement

    def sorted(self, statement: sa.Select[Any], order: SortOrder) -> sa.Select[Any]:
        """Order what `select` gave. Ties go by the columns of `by`, so that pages neither skip nor repeat."""
        field = self.fields[order.field]
        columns = [
            as_number(output) if isinstance(output.type, ExactDecimal) else label
            for output, label in zip(self._outputs, statement.selected_columns, strict=True)
        ]
        keys: list[Expression] = []
        # A value's NULLs come last. Both databases put NULL lowest, so only a rising order needs telling.
        if field.value and not order.descending:
            keys.append(self._outputs[field.at].is_(None))
        keys.append(columns[field.at].desc() if order.descending else columns[field.at])
        ties = columns[: len(self.by)] if self.is_grouped else columns
        keys += [each for at, each in enumerate(ties) if at != field.at]
        return statement.order_by(*keys)

    def _bind(self, formula: str) -> tree.Expr:
        with _naming(formula):
            return formulas.bind_value(formula, self.source.table, self.source.withheld)

    def _stored(self, name: str) -> Expression:
        type_ = self.types[name]
        return column(name, ExactDecimal(type_.scale) if type_.name == "decimal" else None)

    def _require_column(self, name: str) -> None:
        table = self.source.table.name
        if name in self.source.withheld:
            raise withheld_column(table, name)
        if name not in self.types:
            raise ProjectError(f'column "{name}" is not in {table}', remedy=suggest(name, self.types))

    def _add_key(self, name: str) -> None:
        table = self.source.table
        self._require_column(name)
        is_day = table.patterns[:1] == ("yyyy-MM-dd",) and name == table.partition_by[0].name
        kind = "day" if is_day else kind_of(self.types[name])
        self.fields.append(PanelColumn(label_of(name), kind, len(self._outputs)))
        if self._lists_rows:
            self._outputs.append(self._stored(name))
        else:
            self._outputs.append(to_sql(self._bind(quoting.name(name)), self._is_latest))

    def _add_value(self, label: str, value: PanelValue) -> None:
        own = self.bound[value.value]
        self.fields.append(PanelColumn(label, kind_of(own.type), len(self._outputs), value))
        outputs = []
        for formula in value.formulas:
            bound = self.bound[formula]
            with _naming(formula):
                if self.is_grouped:
                    formulas.require_combined(bound)
                outputs.append(to_sql(bound, self._is_latest))
                if not bound.type.is_numeric and (value.low or not self._takes_text):
                    raise ProjectError("this is not a number")
        if self._lists_rows and isinstance(own, tree.Ref) and own.type.name == "decimal":
            outputs[0] = self._stored(own.name)
        self._outputs += outputs

    def _read_day(self, name: str) -> Expression:
        """A column's day as `20240301`, whether it is a date, a timestamp or text."""
        table = self.source.table
        if self.source.is_dated:
            raise ProjectError(f"time: {table.name} has partitions by time, and the range goes by those")
        self._require_column(name)
        if not (self.types[name].is_temporal or self.types[name].is_text):
            raise ProjectError(f"time: {name} is not a date, a timestamp or a day as text")
        digits = sa.func.replace(sa.func.replace(column(name), "-", ""), "/", "")
        return sa.func.substr(digits, 1, 8, type_=sa.String)


def default_order(
    panel: Panel, by: Sequence[str], fields: Sequence[PanelColumn], *, ranks: bool
) -> SortOrder:
    """The order that a panel's file asks for. One that `ranks` has its largest values first by default."""
    sort = (panel.sort or "").strip().lower()
    if not sort:
        is_ranking = (panel.limit or ranks) and 0 < len(by) < len(fields)
        return SortOrder(len(by), descending=True) if is_ranking else SortOrder(0)
    written = (*by, *(each.value.value.lower() for each in fields if each.value))
    positions = {name: at for at, name in enumerate(written)}
    positions |= {field.label.lower(): at for at, field in enumerate(fields)}
    descending = sort.endswith(" desc")
    name = sort.removesuffix(" desc" if descending else " asc").strip()
    if name not in positions:
        labels = [field.label for field in fields]
        raise ProjectError(f'sort: the panel has no column "{name}"', remedy=suggest(name, labels))
    return SortOrder(positions[name], descending)


def chosen_order(asked: SortOrder | None, fields: Sequence[PanelColumn], default: SortOrder) -> SortOrder:
    """The order that a visitor asks for, if the panel has such a column."""
    return asked if asked and asked.field < len(fields) else default


def labels_of(fields: Sequence[PanelColumn]) -> list[str]:
    """A heading for each position of a row."""
    labels = []
    for field in fields:
        labels.append(field.label)
        if field.has_bounds:
            labels += [f"{field.label} (low)", f"{field.label} (high)"]
    return labels


def kind_of(type_: Type) -> str:
    """A type as one of `PanelColumn`'s kinds."""
    if type_.is_numeric:
        return "number"
    return {"date": "day", "timestamp": "time", "boolean": "boolean"}.get(type_.name, "text")


@contextmanager
def _naming(formula: str) -> Iterator[None]:
    """Put the formula before any error that is found in it."""
    try:
        yield
    except Forbidden:
        raise
    except HoneyhouseError as error:
        raise ProjectError(f"{formula[:120]}: {error.cause}", remedy=error.remedy) from None
