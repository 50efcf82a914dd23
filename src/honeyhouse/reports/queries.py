"""A panel as a SELECT over its published table. Whatever a visitor types is a bound value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Context, Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.errors import HoneyhouseError, ProjectError, UsageError, suggest
from honeyhouse.hiveql.types import Type
from honeyhouse.reports import formulas
from honeyhouse.reports.formulas import NUMBER, Expression, Formulas
from honeyhouse.reports.model import Panel, PanelValue, label_of
from honeyhouse.reports.published import Part, Published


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
        return bool(self.value and self.value.low)


class SortOrder(NamedTuple):
    field: int
    descending: bool = False


class _Digits(sa.TypeDecorator[Decimal]):
    """A decimal column with every digit. SQLite has a wide one as text, and a narrow one as a double."""

    impl = sa.types.NullType
    cache_ok = True

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> Any:
        return f"{value:f}" if dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else _scaled(str(value), self.scale)


def _scaled(text: str, scale: int) -> Decimal:
    return Decimal(text).quantize(Decimal(1).scaleb(-scale), context=Context(prec=38))


class PanelQuery:
    """Making one validates the panel against the table. `last` reads `latest` or, with None, every row."""

    def __init__(self, panel: Panel, source: Published, latest: Sequence[Part] | None = None) -> None:
        self.panel, self.source = panel, source
        table = source.table
        self._types = {
            each.name: each.type for each in (*table.partition_by, *table.columns) if not each.hidden
        }
        # Where each period has its own point, each is the last of its point.
        is_each = latest is None or set(source.period_columns) <= set(panel.by)
        self._formulas = Formulas(
            table.name, self._types, sa.true() if is_each else source.exactly(latest or ())
        )
        self._by = panel.by if panel.by or panel.values else tuple(self._types)
        self.fields: list[PanelColumn] = []
        self._outputs: list[Expression] = []
        for name in self._by:
            self._add(label_of(name), self._kind(name), None, [self._listed(name)])
        self.is_grouped = self._is_grouped()
        for label, value in panel.values.items():
            self._add_value(label, value)
        with _about("where"):
            self._where = [self._formulas.condition(panel.where)] if panel.where else []
        self.order = self._order()

    @property
    def labels(self) -> list[str]:
        """One for each position of a row."""
        return [
            field.label + end
            for field in self.fields
            for end in (("", " (low)", " (high)") if field.has_bounds else ("",))
        ]

    @property
    def reads_last(self) -> bool:
        return any("last" in formulas.aggregates_in(value.value) for value in self.panel.values.values())

    def ignores(self, filters: Mapping[str, str]) -> list[str]:
        return [name for name in filters if name not in self._types]

    def select(self, parts: Sequence[Part], filters: Mapping[str, str]) -> sa.Select[Any]:
        tests = [
            self._stored(name) == typed(name, text, self._types[name])
            for name, text in filters.items()
            if name in self._types
        ]
        # Labels of the report's own could hide the table's columns.
        outputs = (each.label(f"hh_{at}") for at, each in enumerate(self._outputs))
        statement: sa.Select[Any] = (
            sa.select(*outputs)
            .select_from(sa.table(sa.quoted_name(self.source.target, True)))
            .where(self.source.rows_of(parts), *self._where, *tests)
        )
        return statement.group_by(*self._outputs[: len(self._by)]) if self.is_grouped else statement

    def sorted(self, statement: sa.Select[Any], order: SortOrder) -> sa.Select[Any]:
        """NULLs come last. Ties go by the columns of `by`, so that pages neither skip nor repeat."""
        at = self.fields[order.field].at
        columns = [
            formulas.as_number(output) if isinstance(output.type, _Digits) else label
            for output, label in zip(self._outputs, statement.selected_columns, strict=True)
        ]
        ties = columns[: len(self._by)] if self.is_grouped else columns
        # Both databases put NULL lowest, so only a rising order of values needs telling.
        nulls = (
            [self._outputs[at].is_(None)] if self.fields[order.field].value and not order.descending else []
        )
        first = columns[at].desc() if order.descending else columns[at]
        return statement.order_by(*nulls, first, *(each for n, each in enumerate(ties) if n != at))

    def _stored(self, name: str) -> Expression:
        type_ = self._types[name]
        return sa.column(
            sa.quoted_name(name, True), _Digits(type_.scale) if type_.name == "decimal" else None
        )

    def _listed(self, name: str) -> Expression:
        """A table has a column as it is stored, and a chart as a formula reads it."""
        return self._stored(name) if self.panel.type == "table" else self._formulas.column(name).sql

    def _add(self, label: str, kind: str, value: PanelValue | None, outputs: list[Expression]) -> None:
        self.fields.append(PanelColumn(label, kind, len(self._outputs), value))
        self._outputs += outputs

    def _add_value(self, label: str, value: PanelValue) -> None:
        terms = []
        for formula in value.formulas:
            with _about(formula):
                terms.append(term := self._formulas.value(formula, grouped=self.is_grouped))
                if term.kind != NUMBER and (self.panel.type not in ("table", "number") or value.low):
                    raise ProjectError("this is not a number")
        kind = {NUMBER: "number", formulas.CONDITION: "boolean"}.get(terms[0].kind or "", "text")
        outputs = [term.sql for term in terms]
        if (name := value.value.lower()) in self._types and self._types[name].name == "decimal":
            outputs[0] = self._listed(name)
        self._add(label, kind, value, outputs)

    def _is_grouped(self) -> bool:
        """A chart's rows are combined if it says how, or if it has several periods at each point."""
        for formula in (each for value in self.panel.values.values() for each in value.formulas):
            with _about(formula):
                if formulas.aggregates_in(formula):
                    return True
        return self.panel.type != "table" and not set(self.source.period_columns) <= set(self._by)

    def _kind(self, name: str) -> str:
        self._formulas.column(name)
        type_, table = self._types[name], self.source.table
        if type_.name == "date" or (
            table.patterns[:1] == ("yyyy-MM-dd",) and name == table.partition_by[0].name
        ):
            return "day"
        return (
            "number"
            if type_.is_numeric
            else {"timestamp": "time", "boolean": "boolean"}.get(type_.name, "text")
        )

    def _order(self) -> SortOrder:
        if not (sort := (self.panel.sort or "").strip().lower()):
            return SortOrder(1, descending=True) if self.panel.limit else SortOrder(0)
        written = (*self._by, *(each.value.lower() for each in self.panel.values.values()))
        names = {name: at for at, name in enumerate(written)}
        names |= {field.label.lower(): at for at, field in enumerate(self.fields)}
        name, _, way = sort.rpartition(" ") if sort.endswith((" asc", " desc")) else (sort, "", "")
        if name.strip() not in names:
            raise ProjectError(
                f'sort: the panel has no column "{name}"',
                remedy=suggest(name, (f.label for f in self.fields)),
            )
        return SortOrder(names[name.strip()], way == "desc")


@contextmanager
def _about(formula: str) -> Iterator[None]:
    try:
        yield
    except HoneyhouseError as error:
        raise ProjectError(f"{formula[:120]}: {error.cause}", remedy=error.remedy) from None


def typed(column: str, text: str, type_: Type) -> Any:
    """A filter's text as its column's type. MySQL would take any word for the number 0."""
    if not (type_.is_numeric or type_.is_temporal or type_.name == "boolean"):
        return text
    with suppress(ValueError, KeyError, ArithmeticError):
        if type_.name == "boolean":
            return {"true": 1, "1": 1, "false": 0, "0": 0}[text.strip().lower()]
        if type_.is_temporal:
            moment = datetime.fromisoformat(text.strip())
            return str(moment.date() if type_.name == "date" else moment)
        if type_.is_integer and abs(int(text)) < 2**63:
            return int(text)
        if type_.name == "decimal" and (exact := _scaled(text, type_.scale)) == Decimal(text):
            return exact
        if type_.is_float and math.isfinite(float(text)):
            return float(text)
    raise UsageError(f'the filter {column} takes a value of type {type_}, and "{text}" is not one')
