"""Numbers, days and cells as a page writes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from honeyhouse.hiveql import plain
from honeyhouse.metrics.question import NULL_TEXT, Filter
from honeyhouse.metrics.spans import Span
from honeyhouse.metrics.values import unescaped
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.periods import Grain, Period, utc_now
from honeyhouse.phrases import counted
from honeyhouse.reports.queries import PanelColumn, Row

NOTHING = "–"
_LONGEST_CELL = 500
_BYTE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")
# From here on, a number is written with an exponent.
_HUGE = 1e19


def is_finite(value: Any) -> bool:
    """Whether a value is a number that can be drawn: not NULL, NaN or infinite."""
    return value is not None and math.isfinite(value)


def number(value: Any, format: str = "number", places: int = 0) -> str:
    """A number in one of a value's formats. With `places`, a plain one has so many decimals.

    >>> number(1234.5), number(0.256, "percent"), number(1_500_000, "bytes"), number(95, "seconds")
    ('1,234.50', '25.6%', '1.5 MB', '1m 35s')
    """
    if value is None:
        return NOTHING
    if not math.isfinite(value):
        return plain.to_text(value)
    if format == "percent":
        places = 2 if 0 < abs(value) < 0.01 else 1
        return f"{value * 100:,.{places}f}%"
    if format == "bytes":
        return _size(value)
    if format == "seconds":
        return _duration(value)
    if places:
        return f"{value:,.{places}f}"
    if value == int(value) and abs(value) < _HUGE:
        return f"{int(value):,}"
    return f"{value:,.2f}" if 1 <= abs(value) < _HUGE else f"{float(value):.3g}"


def _size(value: Any) -> str:
    power = 0
    # From 999.95 on, one decimal would round to a thousand.
    while power < len(_BYTE_UNITS) - 1 and abs(value) >= 999.95 * 1000**power:
        power += 1
    return f"{value / 1000**power:,.{min(power, 1)}f} {_BYTE_UNITS[power]}"


def _duration(value: Any) -> str:
    minutes, seconds = divmod(round(abs(value)), 60)
    if not minutes:
        return f"{float(value):.3g}s"
    sign = "-" if value < 0 else ""
    if minutes < 60:
        return f"{sign}{minutes}m {seconds:02}s"
    return f"{sign}{minutes // 60:,}h {minutes % 60:02}m"


def places_in(field: PanelColumn, rows: Sequence[Row]) -> int:
    """The decimals that line a column up. It is 0 if all is whole, or if that would round a value away."""
    column = (row[field.at] for row in rows)
    sizes = [abs(float(value)) for value in column if isinstance(value, float | Decimal) and value]
    sizes = list(filter(math.isfinite, sizes))
    if all(size == int(size) for size in sizes) or min(sizes) < 0.01 or max(sizes) >= _HUGE:
        return 0
    return 2 if max(sizes) >= 1 else 3


def cell(row: Row, field: PanelColumn, places: int = 0) -> str:
    """A row's value in one column of a table. A double is rounded, and the CSV has all its digits."""
    value = row[field.at]
    if isinstance(value, float) and not field.value:
        return number(value, places=places)
    return written(value, field, places)


def written(value: Any, field: PanelColumn, places: int = 0) -> str:
    """A value as text. A column of `by` is a name, such as a year or a status, even if it is a number."""
    if value is None:
        return NOTHING
    if field.kind == "number" and field.value and isinstance(value, int | float | Decimal):
        return number(value, field.format, places)
    if field.kind == "boolean":
        value = bool(value)
    text = value if isinstance(value, str) else plain.to_text(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def bounds(row: Row, field: PanelColumn) -> str:
    """A value's interval, as `1 to 13`. It is empty if the value has none."""
    if not field.has_bounds:
        return ""
    low, high = row[field.at + 1 : field.at + 3]
    if low is None or high is None:
        return ""
    return f"{number(low, field.format)} to {number(high, field.format)}"


def day(value: date) -> str:
    """A date, as `8 Mar 2024`."""
    return f"{value.day} {value:%b %Y}"


def span(days: Span) -> str:
    """A stretch of time, with what its two ends have in common written once."""
    first = days.start.date()
    last = days.last.date()
    if not days.is_whole_days:
        end = f"{days.end:%H:%M}" if first == last else f"{day(days.end)}, {days.end:%H:%M}"
        return f"{day(first)}, {days.start:%H:%M}–{end}"
    if first == last:
        return day(first)
    if first.year != last.year:
        return f"{day(first)} – {day(last)}"
    if first.month != last.month:
        return f"{first.day} {first:%b} – {day(last)}"
    return f"{first.day}–{day(last)}"


def period(own: Period, shown: Span) -> str:
    """A period on an axis or in a heading, as `Mar 2024` or `8 Mar, 07:00`.

    A week has both its ends, and so has a period of which only a part is `shown`.
    """
    if shown != Span.of(own):
        return span(shown)
    if own.grain is Grain.MONTH:
        return f"{own.start:%b %Y}"
    if own.grain is Grain.HOUR:
        return f"{own.start.day} {own.start:%b, %H:%M}"
    return span(Span.of(own))


def filter_label(chosen: Filter) -> str:
    """A filter's value, with words for those that have no text."""
    text = {NULL_TEXT: "(none)", "": "(empty)"}.get(chosen.text, unescaped(chosen.text))
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def ago(instant: datetime) -> str:
    """How long ago a UTC time was, in its largest unit."""
    seconds = (utc_now() - instant).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def with_caveats(name: str, caveats: Sequence[Caveat]) -> str:
    """A download's name, with what its reader must know: `sales-total (stale, partial input)`."""
    labels = ", ".join(dict.fromkeys(each.label.lower() for each in caveats))
    return f"{name} ({labels})" if labels else name
