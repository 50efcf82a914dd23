"""`type: bar`."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types.chart import Chart, ChartType, series_chart
from honeyhouse.reports.panel_types.protocol import PanelRequest
from honeyhouse.reports.queries import Row


class BarChart(ChartType):
    """Bars that stand along an axis, or a ranking whose bars lie flat."""

    def takes_limit(self, panel: Panel) -> bool:
        """With one column in `by`, each row is one bar."""
        return len(panel.by) == 1

    def draw(self, request: PanelRequest, rows: Sequence[Row]) -> Chart:
        """Bars by text, or with a `limit`, are a ranking. A number in `by` is a name, such as a status."""
        panel = request.panel
        kind = request.fields[0].kind
        if len(panel.by) == 1 and (kind == "text" or panel.limit):
            chart = series_chart(request, rows, axis="category", is_ranking=True)
            chart["drawing"] = "ranking"
        else:
            chart = series_chart(request, rows, axis="date" if kind in ("day", "time") else "category")
        for series in chart["series"]:
            series["trace"] = {"type": "bar"}
        mode = "relative" if chart.get("stacks") else "group"
        chart["layout"] = {"barmode": mode, "bargap": 0.3, "barcornerradius": 3}
        return chart
