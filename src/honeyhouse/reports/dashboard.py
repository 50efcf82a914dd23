"""What each panel of a report shows, for the days and filters that a visitor has chosen."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from honeyhouse.errors import HoneyhouseError, ProjectError, UsageError
from honeyhouse.metrics.asking import Answers, Assess
from honeyhouse.metrics.files import metrics_named
from honeyhouse.metrics.values import filter_value
from honeyhouse.monitoring.caveats import Assessment, Caveat
from honeyhouse.project.graph import Project
from honeyhouse.reports.check import check_panel
from honeyhouse.reports.engine_reader import EngineReader
from honeyhouse.reports.files import Report
from honeyhouse.reports.metric_source import MetricSource
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types.protocol import Paging
from honeyhouse.reports.published import Publications
from honeyhouse.reports.queries import PanelColumn, Row, SortOrder
from honeyhouse.reports.readers import DatabaseReader, TableReader
from honeyhouse.reports.selection import select
from honeyhouse.reports.sources import PanelSource, PanelState, Shown
from honeyhouse.reports.table_source import NoSource, TableSource


class Dashboard:
    """A report, as a URL's parameters ask for it: `from`, `to`, filters, `sort.PANEL` and `page.PANEL`.

    What is wrong in the range or a filter is set aside, and is in the selection's `mistakes`.
    """

    def __init__(
        self,
        report: Report,
        publications: Publications,
        answers: Answers,
        project: Project,
        assess: Assess,
        asked: Mapping[str, str],
        page_rows: int = 10,
    ) -> None:
        self.report = report
        self._project = project
        self._assess = assess
        self._asked = asked
        self._page_rows = page_rows
        self._published = publications.of(list(filter(project.library.allows, report.tables)))
        self._tables = {name: self._open_table(publications, answers, name) for name in self._published}
        self._metrics = {name: self._open(answers, name) for name in report.metrics}
        extents = [extent for panel in report.panels if (extent := self._source(panel).extent(panel))]
        self.selection = select(extents, asked, report.days, report.filters, self._check_filter)

    @property
    def has_data(self) -> bool:
        """Whether any table that it reads has been built."""
        return any(source.has_data for source in self._sources)

    @property
    def filters(self) -> list[str]:
        """The filters that its page offers. A role gets none for a column that it lacks."""
        if self._project.role is None:
            return list(self.report.filters)
        return [
            name for name in self.report.filters if any(name in each.filter_types for each in self._sources)
        ]

    @cached_property
    def panels(self) -> list[Shown]:
        """Every panel, read."""
        return [self.show(panel) for panel in self.report.panels]

    @property
    def only_waits(self) -> bool:
        """Whether every panel is sound, and waits for its first run."""
        return not self.has_data and all(each.state is PanelState.UNPUBLISHED for each in self.panels)

    @property
    def all_caveats(self) -> list[Caveat]:
        """What a reader must be told of any panel, each once and the gravest first."""
        found = {caveat.message: caveat for shown in self.panels for caveat in shown.caveats}
        return sorted(found.values(), key=lambda each: each.rank)

    def is_behind(self, day: date) -> bool:
        """Whether any table that it reads has yet to get its input up to a day."""
        return any(self._source(panel).is_behind(day) for panel in self.report.panels)

    def show(self, panel: Panel) -> Shown:
        """Read one panel. A fault in it is shown in its place, and spares the others."""
        source = self._source(panel)
        shown = source.show(panel, self.selection, self._paging(panel))
        if source.has_data:
            shown.unfiltered = [name for name in self.selection.filters if name not in source.filter_types]
        return shown

    def caveats(self, panel: Panel) -> list[Caveat]:
        """What a reader must be told of a panel's figures, the gravest first."""
        return self._source(panel).caveats(panel, self.selection)

    def download(self, panel: Panel) -> tuple[Sequence[PanelColumn], Generator[Row]]:
        """A panel's columns and all its rows, streamed. The query has begun, so its failure comes first."""
        # A file has no place to say that it is not what was asked for.
        self.selection.require_sound()
        return self._source(panel).download(panel, self.selection, self._paging(panel))

    def choices(self, column: str, text: str) -> list[Any]:
        """The commonest values that a filter could have in the range, and that hold a text."""
        for source in self._sources:
            if column in source.filter_types:
                return source.choices(column, text, self.selection)
        return []

    @property
    def _sources(self) -> list[PanelSource]:
        return [*self._metrics.values(), *self._tables.values()]

    @cached_property
    def _assessment(self) -> Assessment:
        return self._assess(self._project, self._published.keys())

    def _source(self, panel: Panel) -> PanelSource:
        if panel.metrics:
            return self._metrics[panel.metrics]
        return self._tables.get(panel.table) or NoSource(self._fault)

    def _open_table(self, publications: Publications, answers: Answers, name: str) -> PanelSource:
        restriction = self._project.library.restriction
        try:
            published = self._published[name].under(restriction)
            reader: TableReader = DatabaseReader(published, publications.database_of(name))
            if restriction and restriction.require(name).rows:
                reader = EngineReader(published, self._project, answers)
        except HoneyhouseError as error:
            fault = error
            return NoSource(lambda _: fault)
        return TableSource(published, reader, self._project, lambda: self._assessment)

    def _open(self, answers: Answers, name: str) -> PanelSource:
        try:
            file = metrics_named(self._project, name)
            return MetricSource(answers.open(self._project, file, asks_everything=True))
        except HoneyhouseError as error:
            fault = error
            return NoSource(lambda _: fault)

    def _fault(self, panel: Panel) -> HoneyhouseError | None:
        """Why a panel's table is not in the database, unless it just has not been built."""
        try:
            check_panel(self._project, panel)
        except ProjectError as error:
            return error
        return next(iter(self._project.errors_behind([self._project.writers[panel.table]])), None)

    def _check_filter(self, name: str, text: str) -> None:
        for source in self._sources:
            if type_ := source.filter_types.get(name):
                filter_value(name, text, type_)

    def _paging(self, panel: Panel) -> Paging:
        """In a URL, 2 sorts by the second column, and -2 does so falling."""
        sort = self._whole_number(f"sort.{panel.id}")
        order = SortOrder(abs(sort) - 1, descending=sort < 0) if sort else None
        return Paging(order, max(self._whole_number(f"page.{panel.id}"), 1), self._page_rows)

    def _whole_number(self, key: str) -> int:
        try:
            return int(self._asked.get(key) or 0)
        except ValueError:
            raise UsageError(f"{key} takes a whole number") from None
