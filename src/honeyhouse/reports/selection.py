"""The range of days and the filters that a URL asks for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from honeyhouse.errors import UsageError
from honeyhouse.periods import parse_period
from honeyhouse.reports.published import Published, with_input


@dataclass(frozen=True)
class ReportSelection:
    """What a page shows of its tables: the days from `start` to `end`, both included, and the filters.

    `extent` has the first and last days of data, if any table has days.
    """

    start: date
    end: date
    extent: tuple[date, date] | None = None
    filters: Mapping[str, str] = field(default_factory=dict)

    @property
    def days(self) -> int:
        """The length of the range."""
        return (self.end - self.start).days + 1


def select(
    tables: Iterable[Published], asked: Mapping[str, str], days: int, filters: Iterable[str]
) -> ReportSelection:
    """Read a URL's parameters. The default range has so many `days`, and ends on the last with input."""
    extent = _extent(tables)
    start = _day(asked.get("from"))
    end = _day(asked.get("to"))
    if start and end and end < start:
        raise UsageError(f"the range ends on {end}, before it starts on {start}")
    if end is None:
        end = max(extent[1] if extent else date.today(), start or date.min)
    if start is None:
        start = end - timedelta(days=days - 1)
        if extent:
            start = max(start, min(extent[0], end))
    return ReportSelection(start, end, extent, {name: asked[name] for name in filters if asked.get(name)})


def _day(text: str | None) -> date | None:
    return parse_period(text).start.date() if text else None


def _extent(tables: Iterable[Published]) -> tuple[date, date] | None:
    dated = [table.partitions for table in tables if table.is_dated and table.partitions]
    # If nothing has had input, the page shows the days that lacked it.
    spans = [each for each in map(with_input, dated) if each] or dated
    if not spans:
        return None
    return min(each[0].first for each in spans), max(each[-1].first for each in spans)
