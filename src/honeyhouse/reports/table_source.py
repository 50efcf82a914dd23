"""The panels that read a published table."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import date
from typing import Any

from honeyhouse.errors import EngineError, ProjectError, UsageError
from honeyhouse.hiveql.types import Type
from honeyhouse.metrics.running import Busy
from honeyhouse.monitoring.caveats import Assessment, Caveat
from honeyhouse.periods import Grain
from honeyhouse.project.graph import Project
from honeyhouse.reports.badges import badges_of
from honeyhouse.reports.decimals import tidier
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import Paging
from honeyhouse.reports.published import Published, PublishedPartition, first_days, with_input
from honeyhouse.reports.queries import PanelColumn, PanelQuery, Row, chosen_order
from honeyhouse.reports.readers import Asked, TableReader
from honeyhouse.reports.selection import ReportSelection
from honeyhouse.reports.sources import Freshness, PanelSource, PanelState, Shown, ends_before
from honeyhouse.reports.sums import check_sums
from honeyhouse.reports.table_requests import TableRequest


class TableSource(PanelSource):
    """`project` tells which columns do not add up over days, and `assess` how far the table is trusted."""

    def __init__(
        self, published: Published, reader: TableReader, project: Project, assess: Callable[[], Assessment]
    ) -> None:
        self._published = published
        self._reader = reader
        self._project = project
        self._assess = assess

    @property
    def has_data(self) -> bool:
        return True

    @property
    def filter_types(self) -> Mapping[str, Type]:
        return {column.name: column.type for column in self._published.table.all_columns}

    def extent(self, panel: Panel) -> tuple[date, date] | None:
        source = self._published
        if source.is_dated and source.partitions:
            # If nothing has had input, the page shows the days that lacked it.
            partitions = with_input(source.partitions) or source.partitions
            return partitions[0].first, partitions[-1].first
        if panel.time:
            # The panel itself tells of a fault.
            with suppress(ProjectError, EngineError):
                return self._reader.extent(PANEL_TYPES[panel.type].query(panel, source))
        return None

    def is_behind(self, day: date) -> bool:
        if not self._published.is_dated:
            return False
        partitions = with_input(self._published.partitions)
        return not partitions or ends_before(partitions[-1].period.end, self._published.table.grain, day)

    def show(self, panel: Panel, selection: ReportSelection, paging: Paging) -> Shown:
        is_dated = self._published.is_dated or bool(panel.time)
        shown = Shown(panel, PanelState.EMPTY, is_dated=is_dated, caveats=self.caveats(panel, selection))
        shown.table = panel.table
        partitions = self._in_range(selection)
        try:
            query = self._query(panel, selection)
            if partitions:
                shown.freshness = self._freshness(selection)
                if with_input(partitions):
                    shown.fill(TableRequest(query, selection, paging, self._reader))
                else:
                    shown.state = PanelState.NO_INPUT
        except (ProjectError, EngineError, UsageError, Busy) as error:
            # The last two are the limits of a question, where the engine answers.
            shown.fail(error)
        return shown

    def caveats(self, panel: Panel, selection: ReportSelection) -> list[Caveat]:
        compares = PANEL_TYPES[panel.type].compares
        return badges_of(self._published, selection, self._assess(), compares=compares)

    def download(
        self, panel: Panel, selection: ReportSelection, paging: Paging
    ) -> tuple[Sequence[PanelColumn], Generator[Row]]:
        query = self._query(panel, selection)
        partitions = self._in_range(selection)
        # Over periods that all had no input, a count would give 0.
        limit = 0 if partitions and not with_input(partitions) else panel.limit
        order = chosen_order(paging.order, query.fields, query.order)
        conversions: dict[int, Callable[[Any], Any]] = {}
        for field in query.fields:
            if field.kind == "boolean":
                conversions[field.at] = bool
            elif field.value:
                for at, formula in enumerate(field.value.formulas, field.at):
                    conversions[at] = tidier(query.bound[formula])

        def rows() -> Generator[Row]:
            asked = Asked(query, with_input(partitions), selection)
            with closing(self._reader.stream(asked, order, limit)) as found:
                yield next(found)  # Taken below, so that the query runs before anything is sent.
                for row in found:
                    values = list(row)
                    for at, convert in conversions.items():
                        if values[at] is not None:
                            values[at] = convert(values[at])
                    yield values

        stream = rows()
        next(stream)
        return query.fields, stream

    def choices(self, column: str, text: str, selection: ReportSelection) -> list[Any]:
        return self._reader.choices(column, text, with_input(self._in_range(selection)))

    def _in_range(self, selection: ReportSelection) -> Sequence[PublishedPartition]:
        return self._published.within(selection.start, selection.end)

    def _query(self, panel: Panel, selection: ReportSelection) -> PanelQuery:
        latest = with_input(self._in_range(selection))[-1:]
        query = PANEL_TYPES[panel.type].query(panel, self._published, latest)
        check_sums(self._project, query)
        return query

    def _freshness(self, selection: ReportSelection) -> Freshness:
        partitions = self._in_range(selection)
        has_days = self._published.table.grain in (Grain.DAY, Grain.HOUR)
        return Freshness(
            max(each.published_at for each in partitions),
            partitions[-1].last if self._published.is_dated else None,
            selection.days - len(first_days(partitions)) if has_days else 0,
        )


class NoSource(PanelSource):
    """In place of a table that is not in the database, or of metrics that cannot be used.

    `fault` gives a panel's error, or None if the panel only waits for its first run.
    """

    def __init__(self, fault: Callable[[Panel], Exception | None]) -> None:
        self._fault = fault

    @property
    def has_data(self) -> bool:
        return False

    @property
    def filter_types(self) -> Mapping[str, Type]:
        return {}

    def extent(self, panel: Panel) -> None:
        return None

    def show(self, panel: Panel, selection: ReportSelection, paging: Paging) -> Shown:
        shown = Shown(panel, PanelState.UNPUBLISHED, table=panel.table)
        if error := self._fault(panel):
            shown.fail(error)
            shown.table = ""
        return shown

    def caveats(self, panel: Panel, selection: ReportSelection) -> list[Caveat]:
        return []

    def download(
        self, panel: Panel, selection: ReportSelection, paging: Paging
    ) -> tuple[Sequence[PanelColumn], Generator[Row]]:
        raise self._fault(panel) or UsageError(f"{panel.table} has not been published yet")

    def choices(self, column: str, text: str, selection: ReportSelection) -> list[Any]:
        return []
