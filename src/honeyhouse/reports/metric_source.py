"""The panels that name metrics."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Any

from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.hiveql.types import Type
from honeyhouse.metrics.asking import Asker
from honeyhouse.metrics.question import Filter, Question
from honeyhouse.metrics.spans import ALL_TIME, Span
from honeyhouse.metrics.values import filter_text
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.reports.decimals import tidier
from honeyhouse.reports.metric_requests import MetricPanel, MetricRequest
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import Paging
from honeyhouse.reports.queries import PanelColumn, Row
from honeyhouse.reports.selection import ReportSelection
from honeyhouse.reports.sources import MOST_CHOICES, Freshness, PanelSource, PanelState, Shown, ends_before


class MetricSource(PanelSource):
    """All its panels are answered from the same partitions."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._coverage = asker.coverage

    @property
    def has_data(self) -> bool:
        return bool(self._coverage.blocks)

    @cached_property
    def filter_types(self) -> Mapping[str, Type]:
        types = {}
        for name in self._asker.metrics.dimensions:
            # A panel that is by a faulty one tells of it.
            with suppress(ProjectError):
                types[name] = self._asker.bound.dimension(name).type
        return types

    def extent(self, panel: Panel) -> tuple[date, date] | None:
        extent = self._coverage.extent
        return (extent.start.date(), extent.last.date()) if extent else None

    def is_behind(self, day: date) -> bool:
        extent = self._coverage.extent
        return ends_before(extent.end, self._coverage.finest, day) if extent else not self.has_data

    def show(self, panel: Panel, selection: ReportSelection, paging: Paging) -> Shown:
        bound = self._asker.bound
        span = self._span(selection)
        shown = Shown(panel, PanelState.EMPTY, is_dated=span != ALL_TIME)
        shown.table = bound.metrics.table
        try:
            request = self._request(panel, selection, paging)
            if not self.has_data:
                shown.state = PanelState.UNPUBLISHED
                return shown
            shown.caveats = self.caveats(panel, selection)
            shown.explore = _explore_parameters(request.question)
            partitions = [each for listed in self._coverage.partitions(span).values() for each in listed]
            if partitions:
                shown.freshness = Freshness(max(each.built_at for each in partitions), None, 0)
                shown.problem = request.lack()
                if not shown.problem:
                    shown.fill(request)
            elif span.overlaps(self._coverage.extent or ALL_TIME):
                shown.state = PanelState.NO_INPUT
        except HoneyhouseError as error:
            shown.fail(error)
        return shown

    def caveats(self, panel: Panel, selection: ReportSelection) -> list[Caveat]:
        return self._asker.caveats(self._span(selection), compares=PANEL_TYPES[panel.type].compares)

    def download(
        self, panel: Panel, selection: ReportSelection, paging: Paging
    ) -> tuple[Sequence[PanelColumn], Generator[Row]]:
        request = self._request(panel, selection, paging)
        return request.fields, (row for row in download_rows(self._asker, request))

    def choices(self, column: str, text: str, selection: ReportSelection) -> list[Any]:
        first_measure = next(iter(self._asker.bound.offered.measures))
        question = Question(
            (first_measure,), (column,), span=self._span(selection), holding=text, limit=MOST_CHOICES
        )
        return [filter_text(row[0]) for row in self._asker.rows(question) if row[0] is not None]

    def _span(self, selection: ReportSelection) -> Span:
        return Span.of_days(selection.start, selection.end) if self._asker.bound.grains else ALL_TIME

    def _request(self, panel: Panel, selection: ReportSelection, paging: Paging) -> MetricRequest:
        dimensions = self._asker.metrics.dimensions
        filters = [Filter(name, text) for name, text in selection.filters.items() if name in dimensions]
        asked = MetricPanel(panel, self._asker.bound)
        return MetricRequest(asked, self._asker, self._span(selection), filters, paging)


def download_rows(asker: Asker, request: MetricRequest) -> list[Row]:
    """All of a request's rows, for a file."""
    # Over periods that all had no input, a count would give 0.
    if not any(asker.coverage.partitions(request.question.span).values()):
        return []
    tidiers = {
        field.at: tidier(asker.bound.measure(field.value.value.strip().lower()))
        for field in request.fields
        if field.value
    }
    return [
        [tidiers[at](value) if at in tidiers and value is not None else value for at, value in enumerate(row)]
        for row in request.all_rows(request.panel.limit)
    ]


def _explore_parameters(question: Question) -> list[tuple[str, str]]:
    """What makes Explore show a panel's range, filters and first measure."""
    parameters: list[tuple[str, str]] = []
    if question.span != ALL_TIME:
        parameters += zip(("from", "to"), question.span.keys, strict=True)
    parameters += [("where", str(each)) for each in question.filters]
    parameters.append(("measure", question.measures[0]))
    return parameters
