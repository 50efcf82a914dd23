"""`type: number`: one figure, with its trend and its change from the days just before."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from honeyhouse.periods import Grain
from honeyhouse.reports import wording
from honeyhouse.reports.formula_sql import column
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType, several_rows
from honeyhouse.reports.published import PublishedPartition, first_days, with_input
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


class NumberPanel(PanelType):
    """Its value may be text too, which has neither trend nor change."""

    template = "number.html"
    by_counts = (0,)
    is_small = True
    compares = True
    takes_text = True

    def read(self, request: PanelRequest) -> Figure | None:
        """The figure over the whole range."""
        rows = request.connection.execute(request.select().limit(2)).all()
        if len(rows) > 1:
            raise several_rows()
        if not rows or rows[0][0] is None:
            return None
        [row] = rows
        [field] = request.query.fields
        if not request.query.source.is_dated or field.kind != "number":
            return Figure(row, field)
        return Figure(row, field, True, self._comparison(request, row[0]), _sparkline(self._trend(request)))

    def _comparison(self, request: PanelRequest, value: Any) -> Comparison | None:
        source = request.query.source
        [field] = request.query.fields
        earlier = source.before(request.selection.start, request.selection.end)
        own, earlier = _comparable(request.in_range, earlier)
        if not earlier:
            return None
        before = self._value(request, earlier)
        basis = f"from {wording.written(before, field)}"
        if len(own) < len(with_input(request.in_range)):
            value = self._value(request, own)
            basis += f" to {wording.written(value, field)}"
        if len(first_days(own)) < len(first_days(request.in_range)):
            unit = "day" if source.table.grain is Grain.HOUR else str(source.table.grain)
            periods = wording.counted(len(first_days(own)), unit)
            basis += f", over {periods} with input in both"
        if before is None or value is None:
            return None
        return _change(float(before), float(value), field, basis)

    def _value(self, request: PanelRequest, partitions: Sequence[PublishedPartition]) -> Any:
        query = self.query(request.query.panel, request.query.source, partitions[-1:])
        return request.connection.scalar(query.select(partitions, request.selection.filters))

    def _trend(self, request: PanelRequest) -> list[Any]:
        """The value on each day, which is None on a day that has none."""
        source = request.query.source
        if not source.day_column or (source.table.grain is Grain.HOUR and request.query.reads_last):
            return []
        day = column(source.day_column)
        # Day by day, each day is the last.
        daily = self.query(request.query.panel, source).select(
            with_input(request.in_range), request.selection.filters
        )
        values = {
            str(row[-1]): row[0] for row in request.connection.execute(daily.add_columns(day).group_by(day))
        }
        return [values.get(name) for name in dict.fromkeys(each.values[0] for each in request.in_range)]


def _comparable(
    own: Sequence[PublishedPartition], earlier: Sequence[PublishedPartition]
) -> tuple[list[PublishedPartition], list[PublishedPartition]]:
    """The partitions of two ranges that can be set against each other.

    The first day of one is paired with the first of the other, and so on. If either day of a pair
    had no input, both are left out: six days' total says nothing beside seven days'.
    """
    days_with_input = set(first_days(with_input([*earlier, *own])))
    kept: set[date] = set()
    for pair in zip(first_days(own), first_days(earlier), strict=False):
        if days_with_input.issuperset(pair):
            kept.update(pair)
    return (
        [each for each in with_input(own) if each.first in kept],
        [each for each in with_input(earlier) if each.first in kept],
    )


def _change(before: float, now: float, field: PanelColumn, basis: str) -> Comparison:
    """A share changes by points, and anything else by a share of what it was."""
    rise = now - before
    if not rise:
        return Comparison("No change", "level", basis)
    if field.format == "percent":
        size = f"{abs(rise) * 100:,.1f} pts"
    elif before:
        size = f"{abs(rise / before):,.1%}"
    else:
        size = wording.number(abs(rise), field.format)
    is_higher_better = field.value is None or field.value.better == "higher"
    arrow = "▲" if rise > 0 else "▼"
    tone = "good" if (rise > 0) == is_higher_better else "bad"
    return Comparison(f"{arrow} {size}", tone, basis)


def _sparkline(values: Sequence[Any]) -> list[list[tuple[float, float]]]:
    known = [float(value) for value in values if value is not None]
    if len(known) < 2:
        return []
    low = min(0, *known)
    height = max(0, *known) - low or 1
    runs = []
    for is_gap, run in groupby(enumerate(values), key=lambda pair: pair[1] is None):
        if not is_gap:
            points = [
                (100 * at / (len(values) - 1), 29 - 27 * (float(value) - low) / height) for at, value in run
            ]
            runs.append([(round(x, 1), round(y, 1)) for x, y in points])
    return runs
