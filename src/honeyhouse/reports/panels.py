"""What each panel of a report shows for a selection."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import EngineError, ProjectError, UsageError
from honeyhouse.periods import Grain
from honeyhouse.project.nodes import Project
from honeyhouse.reports.model import Panel, Report
from honeyhouse.reports.published import Part, Publications, Published, count_periods
from honeyhouse.reports.queries import PanelColumn, PanelQuery, SortOrder, typed
from honeyhouse.reports.selection import ReportSelection, select
from honeyhouse.reports.sums import check_sums

MOST_POINTS = 50_000
_CHOICES = 50
Row = Sequence[Any]


@dataclass(frozen=True)
class Freshness:
    """`through` is None for a table without days. `missing` counts the range's days that have no data."""

    published_at: datetime
    through: date | None
    partial: bool
    partial_days: list[date]
    missing: int


@dataclass
class Shown:
    """`state` is `ready`, `unpublished`, `empty` or `broken`; the last has a `problem`.

    A table has one page of `rows`, from `offset` of `total`. A number has one row, and may have the
    `previous` range's value and a `trend` of values by day.
    """

    panel: Panel
    state: str = "ready"
    problem: str = ""
    grain: Grain = Grain.NONE
    freshness: Freshness | None = None
    unfiltered: list[str] = field(default_factory=list)
    fields: list[PanelColumn] = field(default_factory=list)
    rows: Sequence[Row] = ()
    order: SortOrder = SortOrder(0)  # noqa: RUF009
    offset: int = 0
    total: int = 0
    previous: Any = None
    trend: list[Any] = field(default_factory=list)


class Dashboard:
    """A report, as a URL's parameters ask for it: `from`, `to`, filters, `sort.PANEL` and `page.PANEL`.

    `project` tells which columns do not add up over days.
    """

    def __init__(
        self,
        report: Report,
        publications: Publications,
        project: Project | None,
        asked: Mapping[str, str],
        page_rows: int = 10,
    ) -> None:
        self.report, self.page_rows, self._project, self._asked = report, page_rows, project, asked
        self._database = publications.database
        self.tables = publications.of(report.tables)
        self.selection = select(report, self.tables.values(), asked)
        for table in self.tables.values():
            for column in table.table.all_columns:
                if text := self.selection.filters.get(column.name):
                    typed(column.name, text, column.type)

    def show(self, panel: Panel) -> Shown:
        """A fault of one panel is shown in its place, and spares the others."""
        if (source := self.tables.get(panel.table)) is None:
            return Shown(panel, "unpublished")
        shown, parts = Shown(panel, grain=source.table.grain), self._parts(source)
        try:
            query = self._checked(panel, source, parts)
            shown.fields, shown.unfiltered = query.fields, query.ignores(self.selection.filters)
            if parts:
                shown.freshness = _freshness(source, parts, self.selection)
                fill = {"number": self._number, "table": self._table}.get(panel.type, self._chart)
                with self._database.connect() as connection:
                    fill(shown, query, query.select(parts, self.selection.filters), connection)
        except (ProjectError, EngineError) as error:
            shown.state, shown.problem = "broken", str(error)
        else:
            shown.state = "ready" if shown.rows else "empty"
        return shown

    def download(self, panel: Panel) -> tuple[list[str], Generator[Row]]:
        """The labels and all the rows, streamed. The query has begun, so its failure comes first."""
        if (source := self.tables.get(panel.table)) is None:
            raise UsageError(f"{panel.table} has not been published yet")
        query = self._checked(panel, source, parts := self._parts(source))
        statement = query.sorted(query.select(parts, self.selection.filters), self._order(query))
        truths = {field.at for field in query.fields if field.kind == "boolean"}

        def rows() -> Generator[Row]:
            with self._database.connect() as connection:
                result = connection.execution_options(yield_per=2000).execute(statement.limit(panel.limit))
                yield ()
                for row in result:
                    yield [bool(v) if at in truths and v is not None else v for at, v in enumerate(row)]

        next(stream := rows())
        return query.labels, stream

    def choices(self, column: str, text: str) -> list[Any]:
        """Values that a filter could have in the range, and that hold a text."""
        for source in self.tables.values():
            if any(each.name == column for each in source.table.all_columns):
                value: Any = sa.column(sa.quoted_name(column, True))
                holds = sa.func.instr(sa.func.lower(value), sa.func.lower(text)) > 0
                found = (
                    sa.select(value)
                    .select_from(sa.table(sa.quoted_name(source.target, True)))
                    .where(source.rows_of(self._parts(source)), holds if text else value.is_not(None))
                    .group_by(value)
                    .order_by(sa.func.count().desc(), value)
                )
                return [row[0] for row in self._database.rows(found.limit(_CHOICES))]
        return []

    def _checked(self, panel: Panel, source: Published, parts: Sequence[Part]) -> PanelQuery:
        query = PanelQuery(panel, source, parts[-1:])
        if self._project:
            check_sums(self._project, panel)
        return query

    def _parts(self, source: Published) -> Sequence[Part]:
        return source.within(self.selection.start, self.selection.end)

    def _order(self, query: PanelQuery) -> SortOrder:
        asked = self._whole(f"sort.{query.panel.id}")
        return SortOrder(abs(asked) - 1, asked < 0) if 0 < abs(asked) <= len(query.fields) else query.order

    def _whole(self, key: str) -> int:
        try:
            return int(self._asked.get(key) or 0)
        except ValueError:
            raise UsageError(f"{key} takes a whole number") from None

    def _number(self, shown: Shown, query: PanelQuery, found: sa.Select[Any], on: sa.Connection) -> None:
        rows = on.execute(found.limit(2)).all()
        if len(rows) > 1:
            raise _several_rows()
        shown.rows = [row for row in rows if row[0] is not None]
        source, selection = query.source, self.selection
        if not (shown.rows and source.is_dated and shown.fields[0].kind == "number"):
            return
        if earlier := source.before(selection.start, selection.end):
            shown.previous = on.scalar(
                PanelQuery(shown.panel, source, earlier[-1:]).select(earlier, selection.filters)
            )
        if source.day_column:
            # Day by day, each day is the last.
            parts = self._parts(source)
            daily = PanelQuery(shown.panel, source, None).select(parts, selection.filters)
            day: Any = sa.column(sa.quoted_name(source.day_column, True))
            if source.table.grain is not Grain.HOUR or not query.reads_last:
                shown.trend = list(on.scalars(daily.group_by(day).order_by(day)))

    def _table(self, shown: Shown, query: PanelQuery, found: sa.Select[Any], on: sa.Connection) -> None:
        shown.order = self._order(query)
        page = query.sorted(found, shown.order).limit(self.page_rows)
        wanted = max(self._whole(f"page.{shown.panel.id}") - 1, 0)
        if query.is_grouped and not wanted:
            # Grouping is most of the work, so the groups are counted in the same pass.
            rows = on.execute(page.add_columns(sa.func.count().over())).all()
            shown.rows, shown.total = [row[:-1] for row in rows], rows[0][-1] if rows else 0
            return
        shown.total = on.execute(sa.select(sa.func.count()).select_from(found.subquery())).scalar_one()
        shown.offset = min(wanted, max(shown.total - 1, 0) // self.page_rows) * self.page_rows
        shown.rows = on.execute(page.offset(shown.offset)).all()

    def _chart(self, shown: Shown, query: PanelQuery, found: sa.Select[Any], on: sa.Connection) -> None:
        statement = query.sorted(found, query.order).limit(shown.panel.limit or MOST_POINTS + 1)
        # A chart's values are as the driver gives them, and its own tuples are read much faster.
        with on.execute(statement) as result:
            rows = result.cursor.fetchall()
        if len(rows) > MOST_POINTS:
            raise ProjectError(
                f"the chart has over {MOST_POINTS:,} points", remedy="Choose fewer days, or download its CSV."
            )
        point = itemgetter(*range(len(shown.panel.by)))
        if not query.is_grouped and len(set(map(point, rows))) < len(rows):
            raise _several_rows()
        shown.rows = rows


def _several_rows() -> ProjectError:
    return ProjectError(
        "the table has several rows for one point",
        remedy="Say how they are combined, as with sum(...), or pick one with where.",
    )


def _freshness(source: Published, parts: Sequence[Part], selection: ReportSelection) -> Freshness:
    partial = [part.first for part in parts if part.partial]
    has_days = source.table.grain in (Grain.DAY, Grain.HOUR)
    return Freshness(
        max(part.published_at for part in parts),
        parts[-1].last if source.is_dated else None,
        bool(partial),
        sorted(set(partial)) if source.is_dated else [],
        selection.days - count_periods(parts) if has_days else 0,
    )
