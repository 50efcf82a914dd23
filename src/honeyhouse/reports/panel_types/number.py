"""`type: number`: one figure, with its trend and its change from the days just before."""

from __future__ import annotations

from honeyhouse.reports import wording
from honeyhouse.reports.figures import Figure
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType


class NumberPanel(PanelType):
    """Its value may be text too, which has neither trend nor change."""

    template = "number.html"
    by_counts = (0,)
    is_small = True
    compares = True
    takes_text = True

    def read(self, request: PanelRequest) -> Figure | None:
        """The figure over the whole range."""
        return request.figure()

    def in_words(self, content: Figure) -> list[list[str]]:
        """One row with no headings: the figure, and its change."""
        comparison = content.comparison
        change = f"{comparison.change} {comparison.basis}" if comparison else ""
        return [[wording.cell(content.row, content.field), change]]
