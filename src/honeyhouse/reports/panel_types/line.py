"""`type: line` and `type: area`."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.reports.panel_types.chart import Chart, ChartType, series_chart
from honeyhouse.reports.panel_types.protocol import PanelRequest
from honeyhouse.reports.queries import Row


class LineChart(ChartType):
    """A line for each series."""

    def draw(self, request: PanelRequest, rows: Sequence[Row]) -> Chart:
        """A line in another format than the first has an axis on the right."""
        return series_chart(request, rows) | {"drawing": "lines"}


class AreaChart(ChartType):
    """The series as bands, one on top of another."""

    def draw(self, request: PanelRequest, rows: Sequence[Row]) -> Chart:
        """The top edge is the total."""
        return series_chart(request, rows) | {"drawing": "areas"}
