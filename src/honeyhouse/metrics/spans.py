"""Stretches of local time, which need not be whole periods."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from honeyhouse.periods import Grain, Period


class Span(NamedTuple):
    """From `start` up to `end`, which is not included."""

    start: datetime
    end: datetime

    @staticmethod
    def of(period: Period) -> Span:
        """A period's own stretch."""
        return Span(period.start, period.end)

    @staticmethod
    def of_days(first: date, last: date) -> Span:
        """From one day to another, both included."""
        return Span(datetime.combine(first, time.min), datetime.combine(last, time.min) + timedelta(days=1))

    @property
    def length(self) -> timedelta:
        """On the wall clock."""
        return self.end - self.start

    @property
    def last(self) -> datetime:
        """Its last moment."""
        return self.end - datetime.resolution

    @property
    def is_whole_days(self) -> bool:
        """Whether neither end lies within a day."""
        return all(each == datetime.max or each.time() == time.min for each in self)

    @property
    def keys(self) -> tuple[str, str]:
        """Its first and last days or hours, as `--from` and `--to` take them."""
        grain = Grain.DAY if self.is_whole_days else Grain.HOUR
        return Period.holding(self.start, grain).key, Period.holding(self.last, grain).key

    def overlaps(self, other: Span) -> bool:
        """Whether the two have a moment in common."""
        return self.start < other.end and other.start < self.end

    def within(self, other: Span) -> Span:
        """The part of it that lies in another, which it overlaps."""
        return Span(max(self.start, other.start), min(self.end, other.end))

    def shifted(self, by: timedelta) -> Span:
        """As long a stretch, so much later."""
        return Span(self.start + by, self.end + by)

    def widened(self, grain: Grain) -> Span:
        """The whole periods that it touches."""
        return Span(Period.holding(self.start, grain).start, Period.holding(self.last, grain).end)

    def less(self, others: Iterable[Span]) -> list[Span]:
        """The parts of it that none of some others cover, in order.

        >>> march = Span.of_days(date(2024, 3, 1), date(2024, 3, 31))
        >>> [each.keys for each in march.less([Span.of_days(date(2024, 3, 2), date(2024, 3, 29))])]
        [('2024-03-01', '2024-03-01'), ('2024-03-30', '2024-03-31')]
        """
        parts = []
        reached = self.start
        for other in sorted(each for each in others if each.overlaps(self)):
            if other.start > reached:
                parts.append(Span(reached, other.start))
            reached = max(reached, other.end)
        if reached < self.end:
            parts.append(Span(reached, self.end))
        return parts


ALL_TIME = Span(datetime.min, datetime.max)


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same times in as few spans as they take, in order."""
    return ALL_TIME.less(ALL_TIME.less(spans))


def describe_spans(spans: list[Span], most: int = 5) -> str:
    """Some spans for a message, as `2024-03-01 to 2024-03-02, 2024-03-05`."""
    text = ", ".join(" to ".join(dict.fromkeys(each.keys)) for each in spans[:most])
    return f"{text} and {len(spans) - most:,} more" if len(spans) > most else text
