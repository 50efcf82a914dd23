"""The types of panel, one module for each."""

from __future__ import annotations

from honeyhouse.reports.panel_types.bar import BarChart
from honeyhouse.reports.panel_types.funnel import Funnel
from honeyhouse.reports.panel_types.heatmap import Heatmap
from honeyhouse.reports.panel_types.line import AreaChart, LineChart
from honeyhouse.reports.panel_types.number import NumberPanel
from honeyhouse.reports.panel_types.protocol import PanelType
from honeyhouse.reports.panel_types.table import TablePanel

# By the word that a report writes after `type:`.
PANEL_TYPES: dict[str, PanelType] = {
    "number": NumberPanel(),
    "line": LineChart(),
    "bar": BarChart(),
    "area": AreaChart(),
    "heatmap": Heatmap(),
    "funnel": Funnel(),
    "table": TablePanel(),
}
