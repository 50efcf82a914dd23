"""`type: heatmap`."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.reports.panel_types.chart import Chart, ChartType, escaped, series_chart
from honeyhouse.reports.panel_types.protocol import PanelRequest
from honeyhouse.reports.queries import Row


class Heatmap(ChartType):
    """A grid of coloured cells. The first column of `by` goes across, and the second down."""

    by_counts = (2,)

    def draw(self, request: PanelRequest, rows: Sequence[Row]) -> Chart:
        """Each series is one row of cells."""
        chart = series_chart(request, rows, every_series=True)
        return chart | {"drawing": "heatmap", "down": escaped(request.fields[1].label)}

    def in_words(self, content: Chart) -> list[list[str]]:
        """It has too many cells for a mail."""
        return []
