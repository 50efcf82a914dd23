"""`type: funnel`: how many reach each of some steps."""

from __future__ import annotations

from typing import NamedTuple

from honeyhouse.errors import ProjectError
from honeyhouse.reports import wording
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType

MOST_STEPS = 20


class FunnelStep(NamedTuple):
    """A step's figure, and its shares of the first step, of the one before, and of the widest bar."""

    label: str
    text: str
    of_first: float | None
    of_previous: float | None
    width: float


class Funnel(PanelType):
    """The steps are its values, in the order written. Or they are the rows of `by`, the largest first."""

    template = "funnel.html"
    by_counts = (0, 1)
    ranks = True

    def check(self, panel: Panel) -> None:
        """Unlike any other type, it takes several values with nothing in `by`."""
        if len(panel.by) > 1 or (len(panel.values) != 1 if panel.by else len(panel.values) < 2):
            raise ValueError('a funnel has a value for each step, or one value and one column in "by"')
        if panel.limit and not panel.by:
            raise ValueError('"limit" is for a funnel with one column in "by"')

    def read(self, request: PanelRequest) -> list[FunnelStep] | None:
        """Nothing makes a step smaller than the one before: that is up to its formula."""
        rows = request.rows(request.panel.limit or MOST_STEPS + 1)
        if not rows:
            return None
        if request.panel.by:
            key, field = request.fields
            figures = [(wording.written(row[0], key), row[field.at], field) for row in rows]
        else:
            figures = [(field.label, rows[0][field.at], field) for field in request.fields]
        if len(figures) > MOST_STEPS:
            raise ProjectError(f"the funnel has over {MOST_STEPS} steps")
        sizes = [float(value or 0) for _, value, _ in figures]
        if not any(sizes):
            return None
        widest = max(map(abs, sizes))
        return [
            FunnelStep(
                label,
                wording.number(value or 0, field.format),
                _share(sizes[at], sizes[0]),
                _share(sizes[at], sizes[at - 1]) if at else None,
                max(sizes[at], 0) / widest,
            )
            for at, (label, value, field) in enumerate(figures)
        ]

    def in_words(self, content: list[FunnelStep]) -> list[list[str]]:
        """Each step, with its share of the first."""
        rows = [[step.label, step.text, wording.number(step.of_first, "percent")] for step in content]
        return [["Step", "Reached", "Of the first"], *rows]


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
