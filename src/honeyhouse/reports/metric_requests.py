"""A panel's rows, as questions about its metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from honeyhouse.errors import ProjectError, UsageError
from honeyhouse.metrics.asking import Asker
from honeyhouse.metrics.binding import BoundMetrics
from honeyhouse.metrics.coverage import Pairing
from honeyhouse.metrics.model import PERIOD, label_of
from honeyhouse.metrics.queries import answer_query
from honeyhouse.metrics.question import Filter, Question, Sort, known, read_filters
from honeyhouse.metrics.spans import ALL_TIME, Span
from honeyhouse.metrics.values import filter_text
from honeyhouse.periods import Grain, Period, calendar, parse_period
from honeyhouse.phrases import counted
from honeyhouse.reports import wording
from honeyhouse.reports.figures import Comparison, Figure, change, sparkline
from honeyhouse.reports.model import Panel, PanelValue
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.chart import MOST_POINTS, too_many_points
from honeyhouse.reports.panel_types.protocol import Paging, PanelRequest, TablePage
from honeyhouse.reports.queries import PanelColumn, Row, chosen_order, default_order, kind_of

_MOST_TREND_POINTS = 1000


class MetricPanel:
    """What a panel asks, whatever the range. Making one validates the panel against its metrics."""

    def __init__(self, panel: Panel, bound: BoundMetrics) -> None:
        self.panel = panel
        metrics = bound.metrics
        panel_type = PANEL_TYPES[panel.type]
        try:
            by = [known("dimension", name, [*metrics.dimensions, PERIOD]) for name in panel.by]
            values = panel.values or {
                label_of(name): PanelValue(value=name) for name in bound.offered.measures
            }
            measures = [
                known("measure", name, metrics.measures)
                for value in values.values()
                for name in value.formulas
            ]
            grain = None
            if PERIOD in by:
                grain = Grain(panel.grain) if panel.grain else _usual_grain(bound)
            self.question = Question(
                measures=tuple(dict.fromkeys(measures)),
                by=tuple(name for name in dict.fromkeys(by) if name != PERIOD),
                grain=grain,
                filters=read_filters(metrics, panel.filters, in_file=True),
            )
            answer_query(bound, self.question)
        except UsageError as error:
            raise ProjectError(error.cause, remedy=error.remedy) from None
        # The answer's column for each position of the panel's rows.
        self.columns = [*by, *measures]
        self.fields = [key_field(bound, name, at, grain) for at, name in enumerate(by)]
        at = len(by)
        for label, value in values.items():
            if not panel_type.takes_text:
                bound.require_number(self.columns[at])
            self.fields.append(measure_field(bound, self.columns[at], at, label, value))
            at += len(value.formulas)
        is_top_list = bool(by) and grain is None and panel_type.lists_rows
        self.order = default_order(panel, by, self.fields, ranks=panel_type.ranks or is_top_list)


def _usual_grain(bound: BoundMetrics) -> Grain:
    return next((each for each in bound.grains if each is not Grain.HOUR), Grain.DAY)


def key_field(bound: BoundMetrics, name: str, at: int, grain: Grain | None = None) -> PanelColumn:
    """A dimension, or the period, as a column of a panel."""
    if name == PERIOD:
        return PanelColumn(label_of(str(grain)), "time" if grain is Grain.HOUR else "day", at)
    return PanelColumn(bound.metrics.label(name), kind_of(bound.dimension(name).type), at)


def measure_field(
    bound: BoundMetrics, name: str, at: int, label: str = "", value: PanelValue | None = None
) -> PanelColumn:
    """A measure as a column of a panel. It is written as its file says, unless the panel's `value` says."""
    measure = bound.metrics.measures[name]
    own = PanelValue(value=name, format=measure.format, better=measure.better)
    if label in ("", label_of(name)):
        label = bound.metrics.label(name)
    return PanelColumn(label, kind_of(bound.measure(name).type), at, value.over(own) if value else own)


def compare(asker: Asker, question: Question, fields: Sequence[PanelColumn]) -> list[Comparison | None]:
    """The change of each of a question's measures from the span just before. `fields` describe them."""
    pairing = asker.coverage.pairing(question.span)
    if pairing is None:
        return [None] * len(fields)
    paired = replace(question, left_out=pairing.left_out)
    now = totals(asker, paired)
    before = totals(asker, replace(paired, span=pairing.earlier))
    comparisons = []
    for at, field in enumerate(fields):
        basis = f"from {wording.written(before[at], field)}"
        if pairing.left_out:
            basis += f" to {wording.written(now[at], field)}, {paired_part(question.span, pairing)}"
        comparisons.append(change(before[at], now[at], field, basis))
    return comparisons


def totals(asker: Asker, question: Question) -> list[Any]:
    """A question's measures over all its rows. A sum of no rows is 0."""
    [row] = asker.rows(question)
    return [
        0 if value is None and asker.bound.is_total(name) else value
        for name, value in zip(question.measures, row, strict=True)
    ]


def paired_part(span: Span, pairing: Pairing) -> str:
    """How much of a span is compared, as `over 6 days with input in both`."""
    parts = span.less(pairing.left_out)
    hours = round(sum(each.length.total_seconds() for each in parts) / 3600)
    is_days = all(each.is_whole_days for each in parts)
    length = counted(hours // 24, "day") if is_days else counted(hours, "hour")
    return f"over {length} with input in both"


class MetricRequest(PanelRequest):
    """A panel's question, asked about a `span` and with some more `filters`."""

    def __init__(
        self, asked: MetricPanel, asker: Asker, span: Span, filters: Sequence[Filter], paging: Paging
    ) -> None:
        self.panel = asked.panel
        self.fields = asked.fields
        self.order = chosen_order(paging.order, asked.fields, asked.order)
        self._asker = asker
        self._columns = asked.columns
        self._paging = paging
        sort = Sort(asked.columns[self.fields[self.order.field].at], self.order.descending)
        self.question = replace(
            asked.question, span=span, filters=narrowed(asked.question.filters, filters), sort=sort
        )

    def all_rows(self, limit: int | None) -> list[Row]:
        """The rows as they are answered, with none added for a chart's sake."""
        return self._arranged(self._asker.rows(replace(self.question, limit=limit)))

    def rows(self, limit: int) -> Sequence[Row]:
        rows = self.all_rows(limit)
        if not rows or self.question.keys != (PERIOD,) or self.panel.limit:
            return self._with_times(rows)
        # A period that had input and no row that matches has counts of 0. It is no gap.
        zeros = [0 if self._asker.bound.is_total(name) else None for name in self._columns[1:]]
        found = {row[0] for row in rows}
        quiet = [key for key, has_input in self._periods().items() if has_input and key not in found]
        rows = [row for row in rows if row[0] is not None] + [(key, *zeros) for key in quiet]
        if self.order.field == 0:
            rows.sort(key=lambda row: str(row[0]), reverse=self.order.descending)
        return self._with_times(rows)

    def page(self) -> TablePage | None:
        _, page, page_rows = self._paging
        counted = replace(self.question, limit=page_rows, is_counted=True)
        rows = self._asker.rows(counted)
        if not rows:
            return None
        total = rows[0][-1]
        page = min(page, (total - 1) // page_rows + 1)
        offset = (page - 1) * page_rows
        if offset:
            rows = self._asker.rows(replace(counted, offset=offset))
        rows = self._arranged(rows)
        picks = [
            [pair for at, name in enumerate(self.panel.by) for pair in self.pick(name, row[at]).items()]
            for row in rows
        ]
        return TablePage(self.fields, self._with_times(rows), self.order, page, offset, total, picks)

    def figure(self) -> Figure | None:
        question = replace(self.question, sort=None)
        [row] = self._arranged([totals(self._asker, question)])
        [field] = self.fields
        if row[0] is None:
            return None
        if field.kind != "number" or question.span == ALL_TIME:
            return Figure(row, field)
        own = replace(question, measures=(self._columns[0],))
        [comparison] = compare(self._asker, own, [field])
        return Figure(row, field, True, comparison, sparkline(self._trend(own)))

    def lack(self) -> str:
        """What its first dimension says if no row has a value, when none has."""
        dimensions = self._asker.metrics.dimensions
        for name in self.question.by[:1]:
            if dimensions[name].if_empty:
                first = Question(self.question.measures[:1], (name,), span=self.question.span, limit=2)
                if [row[0] for row in self._asker.rows(first)] == [None]:
                    return dimensions[name].if_empty
        return ""

    def grain_of(self, column: str) -> Grain | None:
        return self.question.grain if column == PERIOD else None

    def without_input(self, column: str, found: Sequence[Any]) -> list[Any]:
        if column != PERIOD:
            return []
        return [_as_time(key) for key, has_input in self._periods().items() if not has_input]

    def part_shown(self, period: Period) -> Span:
        whole = Span.of(period)
        # Where a row's time is its partition's, a partition is read whole.
        asked = self.question.span.widened(self._asker.coverage.finest)
        return whole.within(asked) if whole.overlaps(asked) else whole

    def pick(self, column: str, value: Any) -> Mapping[str, str]:
        if column != PERIOD:
            return {"where": str(Filter(column, filter_text(value)))}
        if value is None or self.question.grain is None:
            return {}
        try:
            period = Period.holding(parse_period(value).start, self.question.grain)
        except UsageError:
            return {}  # A placeholder, such as 9999-12-31.
        first, last = self.part_shown(period).keys
        return {"from": first, "to": last}

    def _arranged(self, rows: Sequence[Row]) -> list[Row]:
        names = [*self.question.keys, *self.question.measures]
        positions = [names.index(name) for name in self._columns]
        return [tuple(row[at] for at in positions) for row in rows]

    def _with_times(self, rows: list[Row]) -> list[Row]:
        if self.question.grain is not Grain.HOUR:
            return rows
        at = self._columns.index(PERIOD)
        return [(*row[:at], row[at] and _as_time(row[at]), *row[at + 1 :]) for row in rows]

    def _periods(self, grain: Grain | None = None) -> dict[str, bool]:
        """The periods of the range that lie within the data, and whether each had any input."""
        coverage = self._asker.coverage
        grain = grain or self.question.grain
        span = self.question.span
        if grain is None or coverage.extent is None or not span.overlaps(coverage.reached):
            return {}
        span = span.within(coverage.reached)
        periods = list(islice(calendar(grain, span.start, span.end, coverage.zone), MOST_POINTS + 1))
        if len(periods) > MOST_POINTS:
            raise too_many_points()
        lacking: set[Period] = set()
        for gap in coverage.gaps(span):
            touched = calendar(grain, gap.start, gap.end, coverage.zone)
            lacking.update(each for each in touched if not Span.of(each).within(span).less([gap]))
        return {each.key.partition("/")[0]: each not in lacking for each in periods}

    def _trend(self, question: Question) -> list[Any]:
        """The value in each day, week or month. It is None in one that has none."""
        bound = self._asker.bound
        grain = _usual_grain(bound)
        if question.span.length.days > _MOST_TREND_POINTS and Grain.MONTH in bound.grains:
            grain = Grain.MONTH
        values = {row[0]: row[1] for row in self._asker.rows(replace(question, grain=grain))}
        quiet = 0 if bound.is_total(question.measures[0]) else None
        return [
            values.get(key, quiet if has_input else None) for key, has_input in self._periods(grain).items()
        ]


def narrowed(own: Sequence[Filter], more: Sequence[Filter]) -> tuple[Filter, ...]:
    """Filters that keep only what both a panel's own and a visitor's keep.

    Two values of one dimension would mean either. So a visitor's value takes the place of the panel's if
    it is among them, and otherwise is also left out, which keeps nothing.
    """
    filters = list(own)
    for each in more:
        allowed = [one for one in own if one.dimension == each.dimension and not one.excludes]
        if allowed and not each.excludes:
            filters = [one for one in filters if one not in allowed]
            if each not in allowed:
                filters.append(each._replace(excludes=True))
        filters.append(each)
    return tuple(filters)


def _as_time(key: str) -> str:
    """An hour as a page and a chart write it, `2024-03-01 07:00`. A day stays as it is."""
    return f"{key.replace('T', ' ')}:00" if "T" in key else key
