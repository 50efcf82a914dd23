"""One figure, with its trend and its change from the days just before."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from honeyhouse.reports import wording
from honeyhouse.reports.queries import PanelColumn, Row


class Comparison(NamedTuple):
    """A figure's change, such as `▲ 4.2%`, and what it is measured from.

    `tone` is `good`, `bad` or `level`.
    """

    change: str
    tone: str
    basis: str


@dataclass(frozen=True)
class Figure:
    """What a number panel shows. A figure that `is_comparable` has a `comparison` if there are earlier days.

    `sparkline` has the points of a line for each unbroken run of days, in a box of 100 by 30.
    """

    row: Row
    field: PanelColumn
    is_comparable: bool = False
    comparison: Comparison | None = None
    sparkline: Sequence[Sequence[tuple[float, float]]] = ()


def change(
    before: Any, now: Any, field: PanelColumn, basis: str, *, as_share: bool = True
) -> Comparison | None:
    """A share changes by points, and anything else by a share of what it was, or else by its difference."""
    if not (wording.is_finite(before) and wording.is_finite(now)):
        return None
    rise = float(now) - float(before)
    if not rise:
        return Comparison("No change", "level", basis)
    if field.format == "percent":
        size = f"{abs(rise) * 100:,.1f} pts"
    elif before and as_share:
        size = f"{abs(rise / float(before)):,.1%}"
    else:
        size = wording.number(abs(rise), field.format)
    is_higher_better = field.value is None or field.value.better == "higher"
    arrow = "▲" if rise > 0 else "▼"
    tone = "good" if (rise > 0) == is_higher_better else "bad"
    if size in ("0.0 pts", "0.0%"):
        tone = "level"
    return Comparison(f"{arrow} {size}", tone, basis)


def sparkline(values: Sequence[Any]) -> list[list[tuple[float, float]]]:
    """Some values as `Figure` has them. None is a gap."""
    known = [float(value) for value in values if wording.is_finite(value)]
    if len(known) < 2:
        return []
    low = min(0, *known)
    height = max(0, *known) - low or 1
    runs = []
    for is_gap, run in groupby(enumerate(values), key=lambda pair: not wording.is_finite(pair[1])):
        if not is_gap:
            points = [
                (100 * at / (len(values) - 1), 29 - 27 * (float(value) - low) / height) for at, value in run
            ]
            runs.append([(round(x, 1), round(y, 1)) for x, y in points])
    return runs
