"""The range of days and the filters that a URL asks for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from honeyhouse.errors import UsageError
from honeyhouse.periods import parse_period
from honeyhouse.reports.model import Report
from honeyhouse.reports.published import Published


@dataclass(frozen=True)
class ReportSelection:
    """Both days are included. `extent` has the first and last days of data, if any table has days."""

    start: date
    end: date
    extent: tuple[date, date] | None = None
    filters: Mapping[str, str] = field(default_factory=dict)

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1


def select(report: Report, tables: Iterable[Published], asked: Mapping[str, str]) -> ReportSelection:
    """By default, the report's `days` that end with the last one published."""
    dated = [table.parts for table in tables if table.is_dated and table.parts]
    extent = (min(each[0].first for each in dated), max(each[-1].first for each in dated)) if dated else None
    start, end = (parse_period(asked[key]).start.date() if asked.get(key) else None for key in ("from", "to"))
    if start and end and end < start:
        raise UsageError(f"the range ends on {end}, before it starts on {start}")
    end = end or max(extent[1] if extent else date.today(), start or date.min)
    start = start or max(end - timedelta(days=report.days - 1), min(extent[0], end) if extent else date.min)
    return ReportSelection(
        start, end, extent, {name: asked[name] for name in report.filters if asked.get(name)}
    )
