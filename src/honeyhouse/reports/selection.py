"""The range of days and the filters that a URL asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from honeyhouse.errors import UsageError
from honeyhouse.periods import parse_period


@dataclass(frozen=True)
class ReportSelection:
    """What a page shows of its tables: the days from `start` to `end`, both included, and the filters.

    `extent` has the first and last days of data, if any table has days. Each of the `mistakes` is about a
    parameter that was not taken as given, and its remedy says what is shown in its place.
    """

    start: date
    end: date
    extent: tuple[date, date] | None = None
    filters: Mapping[str, str] = field(default_factory=dict)
    mistakes: Sequence[UsageError] = ()

    @property
    def days(self) -> int:
        """The length of the range."""
        return (self.end - self.start).days + 1

    @property
    def parameters(self) -> dict[str, str]:
        """What asks for the same days and filters, on any later day."""
        days = {"from": str(self.start), "to": str(self.end)} if self.extent else {}
        return {**self.filters, **days}

    def require_sound(self) -> None:
        """Raise the first of the mistakes."""
        if self.mistakes:
            raise UsageError(self.mistakes[0].cause)


def select(
    extents: Sequence[tuple[date, date]],
    asked: Mapping[str, str],
    days: int,
    filters: Iterable[str] = (),
    check_filter: Callable[[str, str], None] = lambda name, text: None,
) -> ReportSelection:
    """Read a URL's parameters. The default range has so many `days`, and ends on the last with input."""
    mistakes: list[UsageError] = []
    extent = (min(each[0] for each in extents), max(each[1] for each in extents)) if extents else None
    start = _day(asked.get("from"), mistakes)
    end = _day(asked.get("to"), mistakes)
    if start and end and end < start:
        cause = f"the range ends on {end}, before it starts on {start}"
        mistakes.append(UsageError(cause, remedy="It is shown the other way round."))
        start, end = end, start
    if end is None:
        end = max(extent[1] if extent else date.today(), start or date.min)
    if start is None:
        start = end - timedelta(days=days - 1)
        if extent:
            start = max(start, min(extent[0], end))
    kept = {}
    for name in filter(asked.get, filters):
        try:
            check_filter(name, asked[name])
            kept[name] = asked[name]
        except UsageError as error:
            mistakes.append(UsageError(error.cause, remedy="It is not applied."))
    return ReportSelection(start, end, extent, kept, mistakes)


def _day(text: str | None, mistakes: list[UsageError]) -> date | None:
    try:
        return parse_period(text).start.date() if text else None
    except UsageError as error:
        mistakes.append(UsageError(error.cause, remedy="The usual range is shown."))
        return None
