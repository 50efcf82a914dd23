"""What the charts share: a panel's rows as series over an axis, which web/static/charts.js draws."""

from __future__ import annotations

import html
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from heapq import nlargest
from typing import Any

from honeyhouse.errors import ProjectError
from honeyhouse.periods import Grain, Period
from honeyhouse.reports import wording
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType
from honeyhouse.reports.queries import PanelColumn, Row

MOST_POINTS = 50_000
MOST_SERIES = 10
_SERIES_IN_WORDS = 5
_POINTS_IN_WORDS = 14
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
        rows = request.rows(request.panel.limit or MOST_POINTS + 1)
        if len(rows) > MOST_POINTS:
            raise too_many_points()
        return self.draw(request, rows) if rows else None

    def in_words(self, content: Chart) -> list[list[str]]:
        """The first series, at the last points of a time or the first of anything else."""
        series = content["series"][:_SERIES_IN_WORDS]
        points = list(enumerate(content["x"]))
        is_time = content["axis"] == "date" or content["grain"]
        rows = [[html.unescape(content["across"]), *(html.unescape(each["name"]) for each in series)]]
        for at, x in points[-_POINTS_IN_WORDS:] if is_time else points[:_POINTS_IN_WORDS]:
            name = f"{x:g}" if isinstance(x, float) else html.unescape(x)
            rows.append([name, *(wording.number(each["y"][at], each["format"]) for each in series)])
        return rows


def too_many_points() -> ProjectError:
    """The error for a chart that a browser could not draw."""
    return ProjectError(
        f"the chart has over {MOST_POINTS:,} points", remedy="Choose fewer days, or download its CSV."
    )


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
    `unpublished` lists the days between that the table does not have. `picks` says where a click on
    each point leads, and a group's `pick` narrows that to the group.
    """
    by = request.panel.by
    across = request.fields[0]
    values = request.fields[len(by) :]
    axis = axis or axis_for(across)
    if axis != "category":
        rows = [row for row in rows if row[0] is not None]
    points = list(dict.fromkeys(row[0] for row in rows))
    gaps = [] if is_ranking else request.without_input(by[0], points)
    points += gaps
    if axis != "category":
        points.sort()
    elif gaps and request.order.field == 0:
        points.sort(reverse=request.order.descending)
    grain = request.grain_of(by[0]) if axis == "date" else None
    unpublished = []
    if grain and grain is not Grain.HOUR:
        points = _every_period(points, grain)
        unpublished = request.unpublished(points)
    # On an axis of days, a week's or a month's bar would be centred on its first day.
    if grain in (Grain.WEEK, Grain.MONTH):
        axis = "category"

    def place(point: Any) -> Any:
        if grain and axis == "category":
            period = Period(datetime.fromisoformat(str(point)), grain)
            return wording.period(period, request.part_shown(period))
        return float(point) if axis == "linear" else _name(point, across)

    chart: Chart = {
        "axis": axis,
        "across": escaped(across.label),
        "grain": grain,
        "x": [place(point) for point in points],
        "gaps": [place(point) for point in gaps],
        "unpublished": [place(point) for point in unpublished],
        "format": values[0].format,
    }
    if any(picks := [request.pick(by[0], point) for point in points]):
        chart["picks"] = picks
    if len(by) == 1:
        chart["series"] = [_series(escaped(field.label), rows, points, field) for field in values]
        return chart
    groups = defaultdict[Any, list[Row]](list)
    for row in rows:
        groups[row[1]].append(row)
    if every_series:
        names = [*groups, *request.without_input(by[1], list(groups))]
        names.sort(key=lambda name: (name is None, name))
    else:
        at = values[0].at
        names = nlargest(MOST_SERIES, groups, key=lambda name: sum(abs(row[at] or 0) for row in groups[name]))
        chart["stacks"] = chart["format"] != "percent"
        if len(groups) > len(names):
            chart["note"] = f"The {len(names)} largest of {len(groups):,}. The CSV has all."
    down = request.fields[1]
    chart["series"] = [_series(_name(name, down), groups[name], points, values[0]) for name in names]
    for name, series in zip(names, chart["series"], strict=True):
        if pick := request.pick(by[1], name):
            series["pick"] = pick
    return chart


def escaped(text: str) -> str:
    """Text for a chart. Plotly reads tags, links among them, in any label."""
    return html.escape(text, quote=False)


def _every_period(days: list[Any], grain: Grain) -> list[Any]:
    """A period that is missing is a gap in the line, which must not be drawn across."""
    if not days or not all(isinstance(each, str) and len(each) == 10 for each in days):
        return days
    period = Period(datetime.fromisoformat(days[0]), grain)
    found = [days[0]]
    while found[-1] < days[-1]:
        period = Period(period.end, grain)
        found.append(str(period.start.date()))
    return found


def _series(name: str, rows: Sequence[Row], points: list[Any], field: PanelColumn) -> dict[str, Any]:
    def column(at: int) -> list[float | None]:
        by_point = {row[0]: row[at] for row in rows}
        values: list[Any] = list(map(by_point.get, points))
        # JSON has no decimals, and no NaN.
        if not {Decimal, float}.isdisjoint(map(type, values)):
            return [float(each) if wording.is_finite(each) else None for each in values]
        return values

    series = {"name": name, "y": column(field.at), "format": field.format}
    if field.has_bounds:
        series["low"] = column(field.at + 1)
        series["high"] = column(field.at + 2)
    return series


def _name(value: Any, field: PanelColumn) -> str:
    return escaped(wording.written(value, field)) or "(empty)"
