"""What each panel of a report shows, for the days and filters that a visitor has chosen."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import EngineError, ProjectError, UsageError
from honeyhouse.metrics.values import filter_value
from honeyhouse.monitoring.caveats import Assessment, Caveat
from honeyhouse.periods import Grain
from honeyhouse.project.graph import Project
from honeyhouse.reports import formula_sql
from honeyhouse.reports.badges import badges_of
from honeyhouse.reports.files import Report
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType
from honeyhouse.reports.published import Publications, Published, PublishedPartition, first_days, with_input
from honeyhouse.reports.queries import PanelQuery, Row, SortOrder
from honeyhouse.reports.selection import select
from honeyhouse.reports.sums import check_sums

_MOST_CHOICES = 50


class PanelState(StrEnum):
    """Whether a panel has something to show, and if not, why."""

    READY = "ready"
    UNPUBLISHED = "unpublished"
    EMPTY = "empty"
    NO_INPUT = "no input"
    BROKEN = "broken"


@dataclass(frozen=True)
class Freshness:
    """How recent and how whole a panel's data is.

    `through` is None for a table without days. `missing` counts the range's days that are not published.
    """

    published_at: datetime
    through: date | None
    missing: int


@dataclass
class Shown:
    """A panel, ready for its template.

    One that is ready has the `content` that its type read, and one that is broken has a `problem`.
    `unfiltered` are the filters whose columns its table lacks.
    """

    panel: Panel
    state: PanelState
    content: object = None
    problem: str = ""
    is_dated: bool = False
    freshness: Freshness | None = None
    unfiltered: list[str] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def is_in_doubt(self) -> bool:
        """Whether its change must not be called good or bad. Nearly every last period is partial."""
        return any(each.kind not in ("partial", "no-input") for each in self.caveats)

    @property
    def type(self) -> PanelType:
        """The panel's entry in the table of types."""
        return PANEL_TYPES[self.panel.type]


class Dashboard:
    """A report, as a URL's parameters ask for it: `from`, `to`, filters, `sort.PANEL` and `page.PANEL`.

    `project` tells which columns do not add up over days, and `assess` how far tables can be trusted.
    """

    def __init__(
        self,
        report: Report,
        publications: Publications,
        project: Project,
        assess: Callable[[Project, Collection[str]], Assessment],
        asked: Mapping[str, str],
        page_rows: int = 10,
    ) -> None:
        self.report = report
        self.tables = publications.of(report.tables)
        self.selection = select(self.tables.values(), asked, report.days, report.filters)
        self._database = publications.database
        self._project = project
        self._assess = assess
        self._asked = asked
        self._page_rows = page_rows
        self._check_filters()

    def show_all(self) -> list[Shown]:
        """Read every panel."""
        return [self.show(panel) for panel in self.report.panels]

    def show(self, panel: Panel) -> Shown:
        """Read one panel. A fault in it is shown in its place, and spares the others."""
        source = self.tables.get(panel.table)
        if source is None:
            return Shown(panel, PanelState.UNPUBLISHED)
        shown = Shown(panel, PanelState.EMPTY, is_dated=source.is_dated, caveats=self.caveats(panel))
        partitions = self._in_range(source)
        try:
            query = self._query(panel, source)
            shown.unfiltered = query.ignores(self.selection.filters)
            if partitions:
                shown.freshness = self._freshness(source, partitions)
                if with_input(partitions):
                    shown.content = self._read(query, partitions)
                else:
                    shown.state = PanelState.NO_INPUT
        except (ProjectError, EngineError) as error:
            shown.state = PanelState.BROKEN
            shown.problem = str(error)
        if shown.content is not None:
            shown.state = PanelState.READY
        return shown

    def caveats(self, panel: Panel) -> list[Caveat]:
        """What a reader must be told of a panel's figures, the gravest first."""
        if (source := self.tables.get(panel.table)) is None:
            return []
        return badges_of(source, self.selection, self._assessment, compares=PANEL_TYPES[panel.type].compares)

    @cached_property
    def _assessment(self) -> Assessment:
        return self._assess(self._project, self.tables.keys())

    def download(self, panel: Panel) -> tuple[list[str], Generator[Row]]:
        """A panel's labels and all its rows, streamed. The query has begun, so its failure comes first."""
        source = self.tables.get(panel.table)
        if source is None:
            raise UsageError(f"{panel.table} has not been published yet")
        query = self._query(panel, source)
        partitions = self._in_range(source)
        unsorted = query.select(with_input(partitions), self.selection.filters)
        # Over periods that all had no input, a count would give 0.
        limit = 0 if partitions and not with_input(partitions) else panel.limit
        statement = query.sorted(unsorted, self._order(query)).limit(limit)
        booleans = [field.at for field in query.fields if field.kind == "boolean"]

        def rows() -> Generator[Row]:
            with self._database.connect() as connection:
                result = connection.execution_options(yield_per=2000).execute(statement)
                yield ()  # Taken below, so that the query runs before anything is sent.
                for row in result:
                    values = list(row)
                    for at in booleans:
                        if values[at] is not None:
                            values[at] = bool(values[at])
                    yield values

        stream = rows()
        next(stream)
        return query.labels, stream

    def choices(self, column: str, text: str) -> list[Any]:
        """The commonest values that a filter could have in the range, and that hold a text."""
        for source in self.tables.values():
            if any(each.name == column for each in source.table.all_columns):
                value = formula_sql.column(column)
                holds = sa.func.instr(sa.func.lower(value), sa.func.lower(text)) > 0
                in_range = source.rows_of(with_input(self._in_range(source)))
                found = (
                    sa.select(value)
                    .select_from(source.relation)
                    .where(in_range, holds if text else value.is_not(None))
                    .group_by(value)
                    .order_by(sa.func.count().desc(), value)
                )
                return [row[0] for row in self._database.rows(found.limit(_MOST_CHOICES))]
        return []

    def _check_filters(self) -> None:
        for source in self.tables.values():
            for column in source.table.all_columns:
                if text := self.selection.filters.get(column.name):
                    filter_value(column.name, text, column.type)

    def _in_range(self, source: Published) -> Sequence[PublishedPartition]:
        return source.within(self.selection.start, self.selection.end)

    def _query(self, panel: Panel, source: Published) -> PanelQuery:
        latest = with_input(self._in_range(source))[-1:]
        query = PANEL_TYPES[panel.type].query(panel, source, latest)
        check_sums(self._project, query)
        return query

    def _read(self, query: PanelQuery, partitions: Sequence[PublishedPartition]) -> object | None:
        order = self._order(query)
        page = max(self._whole_number(f"page.{query.panel.id}"), 1)
        with self._database.connect() as connection:
            request = PanelRequest(
                query, self.selection, partitions, connection, order, page, self._page_rows
            )
            return PANEL_TYPES[query.panel.type].read(request)

    def _order(self, query: PanelQuery) -> SortOrder:
        """In a URL, 2 sorts by the second column, and -2 does so falling."""
        asked = self._whole_number(f"sort.{query.panel.id}")
        if 0 < abs(asked) <= len(query.fields):
            return SortOrder(abs(asked) - 1, descending=asked < 0)
        return query.order

    def _whole_number(self, key: str) -> int:
        try:
            return int(self._asked.get(key) or 0)
        except ValueError:
            raise UsageError(f"{key} takes a whole number") from None

    def _freshness(self, source: Published, partitions: Sequence[PublishedPartition]) -> Freshness:
        has_days = source.table.grain in (Grain.DAY, Grain.HOUR)
        return Freshness(
            max(each.published_at for each in partitions),
            partitions[-1].last if source.is_dated else None,
            self.selection.days - len(first_days(partitions)) if has_days else 0,
        )
