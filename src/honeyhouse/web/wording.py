"""Numbers, days and changes as a page writes them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from honeyhouse.hiveql import plain
from honeyhouse.periods import utc_now
from honeyhouse.reports.panels import Shown
from honeyhouse.reports.queries import PanelColumn

NOTHING = "–"
_LONGEST_CELL = 500


def number(value: Any, format: str = "number", places: int = 0) -> str:
    """With `places`, a plain number has so many decimals, as the others of its column do."""
    if value is None:
        return NOTHING
    if format == "percent":
        return f"{value * 100:,.{2 if 0 < abs(value) < 0.01 else 1}f}%"
    if format == "bytes":
        power = next((power for power in range(5) if abs(value) < 999.95 * 1000**power), 5)
        return f"{value / 1000**power:,.{min(power, 1)}f} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"
    if format == "seconds":
        minutes, seconds = divmod(round(abs(value)), 60)
        clock = f"{minutes // 60:,}h {minutes % 60:02}m" if minutes >= 60 else f"{minutes}m {seconds:02}s"
        return "-" * (value < 0) + clock if minutes else f"{float(value):.3g}s"
    if places:
        return f"{value:,.{places}f}"
    if value == int(value) and abs(value) < 1e19:
        return f"{int(value):,}"
    return f"{value:,.2f}" if 1 <= abs(value) < 1e19 else f"{float(value):.3g}"


def places_in(field: PanelColumn, rows: Sequence[Sequence[Any]]) -> int:
    """The decimals that line a column up. It is 0 if all is whole, or if that would round a value away."""
    column = (row[field.at] for row in rows)
    sizes = [abs(float(value)) for value in column if isinstance(value, float | Decimal) and value]
    if all(size == int(size) for size in sizes) or not 0.01 <= min(sizes) <= max(sizes) < 1e19:
        return 0
    return 2 if max(sizes) >= 1 else 3


def cell(row: Sequence[Any], field: PanelColumn, places: int = 0) -> str:
    """A double is rounded in any column. The CSV has all its digits."""
    if isinstance(value := row[field.at], float) and not field.value:
        return number(value, places=places)
    return written(value, field, places)


def written(value: Any, field: PanelColumn, places: int = 0) -> str:
    """A column of `by` is a name, such as a year or a status, even if it is a number."""
    if value is None:
        return NOTHING
    if field.kind == "number" and field.value and isinstance(value, int | float | Decimal):
        return number(value, field.value.format, places)
    text = value if type(value) is str else plain.to_text(bool(value) if field.kind == "boolean" else value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def bounds(row: Sequence[Any], field: PanelColumn) -> str:
    if not (field.value and field.has_bounds) or None in row[field.at + 1 : field.at + 3]:
        return ""
    return " to ".join(number(each, field.value.format) for each in row[field.at + 1 : field.at + 3])


class Trend(NamedTuple):
    """`tone` is `good`, `bad` or `level`."""

    text: str
    tone: str


def change(shown: Shown) -> Trend | None:
    """A share changes by points, and anything else by a share of what it was."""
    value = shown.fields[0].value
    if shown.previous is None or value is None:
        return None
    before = float(shown.previous)
    if not (rise := float(shown.rows[0][0]) - before):
        return Trend("No change", "level")
    if value.format == "percent":
        size = f"{abs(rise) * 100:,.1f} pts"
    else:
        size = f"{abs(rise / before):,.1%}" if before else number(abs(rise), value.format)
    tone = "good" if (rise > 0) == (value.better == "higher") else "bad"
    return Trend(f"{'▲' if rise > 0 else '▼'} {size}", tone)


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"


def ago(instant: datetime) -> str:
    seconds = (utc_now() - instant).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
