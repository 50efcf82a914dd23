"""What the charts share: a panel's rows as series over an axis, which web/static/charts.js draws."""

from __future__ import annotations

import html
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from heapq import nlargest
from operator import itemgetter
from typing import Any

from honeyhouse.errors import ProjectError
from honeyhouse.periods import Grain
from honeyhouse.reports import wording
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType, several_rows
from honeyhouse.reports.published import with_input
from honeyhouse.reports.queries import PanelColumn, Row

MOST_POINTS = 50_000
MOST_SERIES = 10
Chart = dict[str, Any]


class ChartType(PanelType):
    """A type of panel that Plotly draws. A subclass supplies only `draw`."""

    template = "chart.html"

    @abstractmethod
    def draw(self, request: PanelRequest, rows: Sequence[Row]) -> Chart:
        """The chart of some rows: what `series_chart` gives, with any of these added.

        - `layout`: attributes of Plotly's layout.
        - `trace`, in each of the series: attributes of its Plotly trace.
        - `drawing`: one of `DRAWINGS` in charts.js, for what depends on the page's size or colours.
        """

    def read(self, request: PanelRequest) -> Chart | None:
        """The chart, as JSON for the page."""
        query = request.query
        statement = query.sorted(request.select(), query.order).limit(query.panel.limit or MOST_POINTS + 1)
        # A chart's values are as the driver gives them, and its own tuples are read much faster.
        with request.connection.execute(statement) as result:
            rows = result.cursor.fetchall()
        if not rows:
            return None
        if len(rows) > MOST_POINTS:
            raise ProjectError(
                f"the chart has over {MOST_POINTS:,} points", remedy="Choose fewer days, or download its CSV."
            )
        point = itemgetter(*range(len(query.panel.by)))
        if not query.is_grouped and len(set(map(point, rows))) < len(rows):
            raise several_rows()
        return self.draw(request, rows)


def axis_for(field: PanelColumn) -> str:
    """The type of Plotly axis that suits a column."""
    return {"day": "date", "time": "date", "number": "linear"}.get(field.kind, "category")


def series_chart(
    request: PanelRequest,
    rows: Sequence[Row],
    *,
    axis: str | None = None,
    is_ranking: bool = False,
    every_series: bool = False,
) -> Chart:
    """Rows as `x`, the points along the first column of `by`, and `series`, each with a `name` and `y`.

    There is a series for each value or, if `by` has a second column, for each of the largest groups
    in it. `every_series` keeps all the groups, in order of name. A ranking has only its rows' points.
    Any other chart by day also has a point for each period with no input, and lists those in `gaps`.
    `unpublished` lists the days between that the table does not have.
    """
    query = request.query
    across = query.fields[0]
    values = query.fields[len(query.panel.by) :]
    axis = axis or axis_for(across)
    if axis != "category":
        rows = [row for row in rows if row[0] is not None]
    points = list(dict.fromkeys(row[0] for row in rows))
    gaps = [] if is_ranking else _without_input(request, query.panel.by[0], points)
    points += gaps
    if axis != "category":
        points.sort()
    elif gaps and query.order.field == 0:
        points.sort(reverse=query.order.descending)
    unpublished = []
    if axis == "date" and across.label == "Day" and query.source.table.grain in (Grain.DAY, Grain.HOUR):
        points = _every_day(points)
        published = {str(each.first) for each in request.in_range}
        unpublished = [day for day in points if str(day) not in published]

    def place(point: Any) -> Any:
        return float(point) if axis == "linear" else _name(point, across)

    chart: Chart = {
        "axis": axis,
        "across": escaped(across.label),
        "x": [place(point) for point in points],
        "gaps": [place(point) for point in gaps],
        "unpublished": [place(point) for point in unpublished],
        "format": values[0].format,
    }
    if len(query.panel.by) == 1:
        chart["series"] = [_series(escaped(field.label), rows, points, field) for field in values]
        return chart
    groups = defaultdict[Any, list[Row]](list)
    for row in rows:
        groups[row[1]].append(row)
    if every_series:
        names = [*groups, *_without_input(request, query.panel.by[1], list(groups))]
        names.sort(key=lambda name: (name is None, name))
    else:
        at = values[0].at
        names = nlargest(MOST_SERIES, groups, key=lambda name: sum(abs(row[at] or 0) for row in groups[name]))
        chart["stacks"] = chart["format"] != "percent"
        if len(groups) > len(names):
            chart["note"] = f"The {len(names)} largest of {len(groups):,}. The CSV has all."
    down = query.fields[1]
    chart["series"] = [_series(_name(name, down), groups[name], points, values[0]) for name in names]
    return chart


def escaped(text: str) -> str:
    """Text for a chart. Plotly reads tags, links among them, in any label."""
    return html.escape(text, quote=False)


def _without_input(request: PanelRequest, column: str, found: Sequence[Any]) -> list[Any]:
    """If a column is the table's day, its values on the days with no input, in the type of those `found`."""
    if column != request.query.source.day_column or not found:
        return []
    days = {each.values[0] for each in request.in_range}
    days -= {each.values[0] for each in with_input(request.in_range)}
    convert = date.fromisoformat if isinstance(found[0], date) else type(found[0])
    return [convert(day) for day in sorted(days)]


def _every_day(days: list[Any]) -> list[Any]:
    """A day that is missing is a gap in the line, which must not be drawn across."""
    if not days or not all(isinstance(each, str) and len(each) == 10 for each in days):
        return days
    first = date.fromisoformat(days[0])
    last = date.fromisoformat(days[-1])
    return [str(first + timedelta(days=n)) for n in range((last - first).days + 1)]


def _series(name: str, rows: Sequence[Row], points: list[Any], field: PanelColumn) -> dict[str, Any]:
    def column(at: int) -> list[float | None]:
        by_point = {row[0]: row[at] for row in rows}
        values = list(map(by_point.get, points))
        if Decimal in map(type, values):
            return [None if each is None else float(each) for each in values]
        return values

    series = {"name": name, "y": column(field.at), "format": field.format}
    if field.has_bounds:
        series["low"] = column(field.at + 1)
        series["high"] = column(field.at + 2)
    return series


def _name(value: Any, field: PanelColumn) -> str:
    return escaped(wording.written(value, field)) or "(empty)"
