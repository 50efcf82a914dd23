"""What Explore shows of one file's metrics: the totals, a chart, and top lists, a two-way table or rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from honeyhouse.errors import HoneyhouseError, ProjectError, UsageError
from honeyhouse.metrics.asking import Asker, rows_of
from honeyhouse.metrics.model import PERIOD
from honeyhouse.metrics.queries import answer_query
from honeyhouse.metrics.question import MOST_FILTERS, Filter, Question, known, read_filters, read_span
from honeyhouse.metrics.running import OverLimit
from honeyhouse.metrics.spans import ALL_TIME, Span
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.periods import Grain, Period
from honeyhouse.reports import wording
from honeyhouse.reports.breakdowns import TopList, TwoWayTable, top_list, two_way_table
from honeyhouse.reports.explore_state import ExploreState, Parameters
from honeyhouse.reports.figures import Comparison
from honeyhouse.reports.metric_requests import (
    MetricPanel,
    MetricRequest,
    compare,
    measure_field,
    paired_part,
    totals,
)
from honeyhouse.reports.metric_source import download_rows
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import Paging
from honeyhouse.reports.queries import PanelColumn, Row, kind_of
from honeyhouse.reports.selection import select

T = TypeVar("T")
VIEWS = {"lists": "Top lists", "table": "Two-way table", "rows": "Rows"}
ORDERS = {"top": "Top", "rise": "Rising", "fall": "Falling"}
ROWS_SHOWN = 100
ROWS_DOWNLOADED = 10_000
_LIST_ROWS = 8
_LONG_LIST_ROWS = 100
# A short query leaves cores idle as it begins and ends, so two lists are asked at once. Over more rows than
# this, two would only contend for memory.
_MOST_ROWS_IN_PAIRS = 5_000_000
# The most days that the chart shows by each grain, unless the visitor chooses.
_USUAL_DAYS = {Grain.HOUR: 2, Grain.DAY: 120, Grain.WEEK: 730}


class Total(NamedTuple):
    """A measure over the whole selection."""

    name: str
    label: str
    text: str
    comparison: Comparison | None


class Chip(NamedTuple):
    """The values of one dimension that are kept, or those that are left out."""

    dimension: str
    excludes: bool
    filters: Sequence[Filter]


class Part(NamedTuple):
    """What a part of the page shows, or else its `problem`."""

    content: Any = None
    problem: str = ""


class Explorer:
    """One view of Explore. A parameter that makes no sense is set aside, and is in `mistakes`."""

    def __init__(self, asker: Asker, parameters: Parameters) -> None:
        self.metrics = asker.bound.offered
        self.mistakes: list[UsageError] = []
        self._asker = asker
        self._bound = asker.bound
        self._asked = {name: text for name, text in parameters if text and name != "where"}
        self._values: dict[str, str] = {}
        self._stopped = ""
        self.measures = [name for name in self.metrics.measures if self._bound.measure(name).type.is_numeric]
        if not self.measures:
            raise ProjectError("Explore needs a measure that is a number", file=self._bound.file.file)
        self.span = self._read_span()
        self.measure = self._choice("measure", self.measures) or self.measures[0]
        self.grains = self._bound.grains
        grain = self._choice("grain", self.grains)
        self.grain = Grain(grain) if grain else self._usual_grain()
        self.view = self._choice("view", VIEWS) or "lists"
        dimensions = list(self.metrics.dimensions)
        self.down = self._choice("down", dimensions) or next(iter(dimensions), "")
        others = [name for name in dimensions if name != self.down]
        if self.grains:
            others.append(PERIOD)
        if self._asked.get("across") == self.down:
            del self._asked["across"]
        self.across = self._choice("across", others) or next(iter(others), "")
        self._choice("more", dimensions)
        for name in dimensions:
            self._choice(f"order.{name}", ORDERS)
            if text := self._asked.get(f"find.{name}"):
                self._values[f"find.{name}"] = text
        filters = self._read_filters([text for name, text in parameters if name == "where"])
        self.state = ExploreState(self._values, filters)
        self._question = Question((self.measure,), span=self.span, filters=filters)

    @property
    def has_data(self) -> bool:
        """Whether its table has been built."""
        return bool(self._asker.coverage.blocks)

    @property
    def has_input(self) -> bool:
        """Whether anything was loaded for the range."""
        return any(self._asker.coverage.partitions(self.span).values())

    @property
    def extent(self) -> tuple[date, date] | None:
        """The first and last days of data."""
        extent = self._asker.coverage.extent
        return (extent.start.date(), extent.last.date()) if extent else None

    @property
    def table(self) -> str:
        """The table or view whose page has the definitions."""
        return self._bound.metrics.table

    @cached_property
    def caveats(self) -> list[Caveat]:
        """What a reader must be told of the page's figures."""
        return self._asker.caveats(self.span, compares=True)

    @property
    def is_in_doubt(self) -> bool:
        """Whether a change must not be called good or bad."""
        return any(each.casts_doubt for each in self.caveats)

    @cached_property
    def compared_with(self) -> str:
        """The days that changes are measured from. It is empty if there are none."""
        pairing = self._asker.coverage.pairing(self.span)
        if pairing is None:
            return ""
        text = wording.span(pairing.earlier)
        return f"{text}, {paired_part(self.span, pairing)}" if pairing.left_out else text

    @property
    def chips(self) -> list[Chip]:
        """The filters, by dimension."""
        groups: dict[tuple[str, bool], list[Filter]] = {}
        for each in self.state.filters:
            groups.setdefault((each.dimension, each.excludes), []).append(each)
        return [Chip(*key, filters) for key, filters in groups.items()]

    def totals(self) -> Part:
        """Every measure, with its change."""
        return self._part(self._totals)

    def chart(self) -> Part:
        """The chosen measure over time."""
        return self._part(self._chart)

    def top_lists(self) -> dict[str, Part]:
        """By dimension, the chosen measure for its first values."""
        partitions = self._asker.coverage.partitions(self.span)
        rows = sum(each.rows for listed in partitions.values() for each in listed)
        names = self.metrics.dimensions
        with ThreadPoolExecutor(2 if rows <= _MOST_ROWS_IN_PAIRS else 1) as pool:
            parts = pool.map(self._part, [partial(self._top_list, name) for name in names])
            return dict(zip(names, parts, strict=True))

    def two_way_table(self) -> Part:
        """The chosen measure by two dimensions."""
        return self._part(self._two_way_table)

    def rows(self) -> Part:
        """The columns and the latest rows behind the figures."""
        return self._part(lambda: self._rows(ROWS_SHOWN))

    def download(self, by: Sequence[str] | None) -> tuple[Sequence[PanelColumn], Sequence[Row]]:
        """Every measure by some dimensions or the period. With None, the rows behind the figures."""
        if self.mistakes:
            raise UsageError(self.mistakes[0].cause)
        if by is None:
            return self._rows(ROWS_DOWNLOADED)
        measures = sorted(self.metrics.measures, key=lambda name: name != self.measure)
        request = self._request("table", by, measures)
        if len(by) == 1 and by[0] != PERIOD:
            request.question = replace(request.question, holding=self._values.get(f"find.{by[0]}", ""))
        return request.fields, download_rows(self._asker, request)

    def _part(self, read: Callable[[], T]) -> Part:
        """After one question has run into a limit, the others would only do the same."""
        if self._stopped:
            return Part(problem=self._stopped)
        try:
            return Part(read())
        except HoneyhouseError as error:
            if isinstance(error, OverLimit):
                self._stopped = str(error)
            return Part(problem=str(error))

    def _totals(self) -> list[Total]:
        question = self._all_measures(self._question)
        fields = [measure_field(self._bound, name, at) for at, name in enumerate(self.measures)]
        values = totals(self._asker, question)
        comparisons = compare(self._asker, question, fields)
        return [
            Total(name, field.label, wording.written(values[field.at], field), comparisons[field.at])
            for name, field in zip(self.measures, fields, strict=True)
        ]

    def _all_measures(self, question: Question) -> Question:
        return replace(question, measures=tuple(self.measures))

    def _chart(self) -> object | None:
        assert self.grain
        is_one_point = Period.holding(self.span.start, self.grain).end >= self.span.end
        kind = "bar" if is_one_point or self.grain in (Grain.WEEK, Grain.MONTH) else "line"
        return PANEL_TYPES[kind].read(self._request(kind, [PERIOD], [self.measure]))

    def _request(self, kind: str, by: Sequence[str], measures: Sequence[str]) -> MetricRequest:
        keys = {"title": "Explore", "type": kind, "metrics": self._bound.file.name}
        grain = self.grain if PERIOD in by else None
        panel = Panel.model_validate(keys | {"by": list(by), "values": list(measures), "grain": grain})
        return MetricRequest(
            MetricPanel(panel, self._bound), self._asker, self.span, self.state.filters, Paging()
        )

    def _top_list(self, dimension: str) -> TopList:
        # So that more of its values can be chosen, a list is not narrowed to those that are.
        filters = tuple(each for each in self.state.filters if each.dimension != dimension or each.excludes)
        question = replace(self._question, filters=filters)
        whole = None
        if self._bound.is_total(self.measure):
            whole = totals(self._asker, self._all_measures(question))[self.measures.index(self.measure)]
        question = replace(
            question,
            by=(dimension,),
            holding=self._values.get(f"find.{dimension}", ""),
            limit=_LONG_LIST_ROWS if self._values.get("more") == dimension else _LIST_ROWS,
        )
        return top_list(self._asker, question, self._values.get(f"order.{dimension}", "top"), whole)

    def _two_way_table(self) -> TwoWayTable:
        return two_way_table(self._asker, self._question, self.down, self.across, self.grain)

    def _rows(self, limit: int) -> tuple[list[PanelColumn], list[Row]]:
        columns, table = self._asker.rows_behind(replace(self._all_measures(self._question), limit=limit))
        fields = [
            PanelColumn(
                "When" if each.name == PERIOD else self.metrics.label(each.name), kind_of(each.type), at
            )
            for at, each in enumerate(columns)
        ]
        return fields, rows_of(table)

    def _read_span(self) -> Span:
        if not self._bound.grains:
            return ALL_TIME
        chosen = select([self.extent] if self.extent else [], self._asked, self.metrics.days)
        self.mistakes += chosen.mistakes
        span = Span.of_days(chosen.start, chosen.end)
        if Grain.HOUR in self._bound.grains:
            # The range may begin or end within a day.
            with suppress(UsageError):
                span = span.within(read_span(self._asked.get("from"), self._asked.get("to")))
        # A table by week or month is read in whole periods, and the page must name the days that it counts.
        span = span.widened(self._asker.coverage.finest)
        self._values["from"], self._values["to"] = span.keys
        return span

    def _usual_grain(self) -> Grain | None:
        shown = self.span
        if (extent := self._asker.coverage.extent) and extent.overlaps(shown):
            shown = shown.within(extent)
        fitting = (each for each in self.grains if shown.length.days <= _USUAL_DAYS.get(each, 0))
        return next(fitting, self.grains[-1] if self.grains else None)

    def _choice(self, parameter: str, choices: Collection[str]) -> str | None:
        if parameter in self._asked:
            with self._set_aside():
                self._values[parameter] = known(parameter, self._asked[parameter], choices)
        return self._values.get(parameter)

    def _read_filters(self, texts: Sequence[str]) -> tuple[Filter, ...]:
        if len(texts) > MOST_FILTERS:
            raise UsageError(f"the page is over the limit of {MOST_FILTERS:,} filters")
        filters: list[Filter] = []
        for text in texts:
            with self._set_aside():
                read = read_filters(self.metrics, [text])
                answer_query(self._bound, Question((self.measure,), filters=read))
                filters += read
        return tuple(dict.fromkeys(filters))

    @contextmanager
    def _set_aside(self) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self.mistakes.append(
                UsageError(error.cause, remedy=f"{error.remedy or ''} It is not applied.".strip())
            )
