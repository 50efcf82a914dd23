"""A panel's rows as series, which static/charts.js draws."""

from __future__ import annotations

import html
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from heapq import nlargest
from typing import Any

from honeyhouse.periods import Grain
from honeyhouse.reports.panels import Row, Shown
from honeyhouse.reports.queries import PanelColumn
from honeyhouse.web import wording

MOST_SERIES = 10


def chart(shown: Shown) -> dict[str, Any]:
    panel, across = shown.panel, shown.fields[0]
    values = shown.fields[len(panel.by) :]
    is_ranked = panel.type == "bar" and len(panel.by) == 1 and (across.kind == "text" or bool(panel.limit))
    is_scale = across.kind in ("day", "time") or (across.kind == "number" and panel.type != "bar")
    axis = "category" if is_ranked or not is_scale else "linear" if across.kind == "number" else "date"
    rows = shown.rows if axis == "category" else [row for row in shown.rows if row[0] is not None]
    places = list(dict.fromkeys(row[0] for row in rows))
    if axis != "category":
        places.sort()
        places = _every_day(places) if across.label == "Day" and shown.grain in _DAILY else places
    found: dict[str, Any] = {
        "type": "ranking" if is_ranked else panel.type,
        "axis": axis,
        "across": _text(across.label),
        "x": [float(each) if axis == "linear" else _name(each, across) for each in places],
        "format": values[0].value.format if values[0].value else "number",
    }
    if len(panel.by) == 1:
        return found | {"series": [_series(_text(each.label), rows, places, each) for each in values]}
    down, groups = shown.fields[1], defaultdict[Any, list[Row]](list)
    for row in rows:
        groups[row[1]].append(row)
    if panel.type == "heatmap":
        names = sorted(groups, key=lambda name: (name is None, name))
        found["down"] = _text(down.label)
    else:
        found["stacks"] = found["format"] != "percent"
        at = values[0].at
        names = nlargest(MOST_SERIES, groups, key=lambda name: sum(abs(row[at] or 0) for row in groups[name]))
        if len(groups) > len(names):
            found["note"] = f"The {len(names)} largest of {len(groups):,}. The CSV has all."
    return found | {"series": [_series(_name(name, down), groups[name], places, values[0]) for name in names]}


_DAILY = (Grain.DAY, Grain.HOUR)


def _every_day(days: list[Any]) -> list[Any]:
    """A day that is missing is a gap in the line, which must not be drawn across."""
    if not days or not all(isinstance(each, str) and len(each) == 10 for each in days):
        return days
    first, last = date.fromisoformat(days[0]), date.fromisoformat(days[-1])
    return [str(first + timedelta(days=n)) for n in range((last - first).days + 1)]


def _series(name: str, rows: Sequence[Row], places: list[Any], field: PanelColumn) -> dict[str, Any]:
    def column(at: int) -> list[float | None]:
        found = list(map({row[0]: row[at] for row in rows}.get, places))
        return (
            [None if each is None else float(each) for each in found]
            if Decimal in map(type, found)
            else found
        )

    series = {"name": name, "y": column(field.at), "format": field.value and field.value.format}
    return series | ({"low": column(field.at + 1), "high": column(field.at + 2)} if field.has_bounds else {})


def _name(value: Any, field: PanelColumn) -> str:
    return _text(wording.written(value, field)) or "(empty)"


def _text(text: str) -> str:
    # Plotly reads tags, links among them, in any label.
    return html.escape(text, quote=False)


def sparkline(values: Sequence[Any]) -> str:
    """The points of a polyline in a box of 100 by 30, whose floor is zero."""
    known = [(at, float(value)) for at, value in enumerate(values) if value is not None]
    if len(known) < 2:
        return ""
    low, high = min(0, *(value for _, value in known)), max(0, *(value for _, value in known))
    return " ".join(
        f"{100 * at / (len(values) - 1):.1f},{29 - 27 * (value - low) / (high - low or 1):.1f}"
        for at, value in known
    )
