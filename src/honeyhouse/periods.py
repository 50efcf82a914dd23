"""Hours, days, weeks and months on the warehouse's wall clock."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from honeyhouse.errors import UsageError

LONGEST_FILLED_GAP = timedelta(days=31)


class Grain(StrEnum):
    """How long a table's periods are. A table of grain NONE has one period, for all time."""

    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    NONE = "none"


@dataclass(frozen=True, order=True)
class Period:
    """A stretch of local time. An hour that daylight saving repeats is one period."""

    start: datetime
    grain: Grain

    @staticmethod
    def holding(moment: datetime, grain: Grain) -> Period:
        """The period of a grain in which a moment lies. Weeks begin on Monday."""
        if grain is Grain.NONE:
            return ALWAYS
        start = moment.replace(minute=0, second=0, microsecond=0)
        if grain is not Grain.HOUR:
            start = start.replace(hour=0)
        if grain is Grain.WEEK:
            start -= timedelta(days=start.weekday())
        if grain is Grain.MONTH:
            start = start.replace(day=1)
        return Period(start, grain)

    @cached_property
    def end(self) -> datetime:
        """The first moment after the period."""
        match self.grain:
            case Grain.HOUR:
                return self.start + timedelta(hours=1)
            case Grain.DAY:
                return self.start + timedelta(days=1)
            case Grain.WEEK:
                return self.start + timedelta(days=7)
            case Grain.MONTH:
                return (self.start + timedelta(days=31)).replace(day=1)
            case Grain.NONE:
                return datetime.max

    @cached_property
    def key(self) -> str:
        """The period's name in the ledger. Keys of one grain sort by time."""
        match self.grain:
            case Grain.NONE:
                return ""
            case Grain.HOUR:
                return self.start.isoformat(timespec="hours")
            case Grain.DAY:
                return self.start.date().isoformat()
            case Grain.WEEK | Grain.MONTH:
                return f"{self.start.date().isoformat()}/{self.grain}"

    def overlaps(self, start: datetime, end: datetime) -> bool:
        """Whether any of the period is at or after `start`, and before `end`."""
        return self.start < end and start < self.end


ALWAYS = Period(datetime.min, Grain.NONE)


@lru_cache(maxsize=65536)
def from_key(key: str) -> Period:
    """The inverse of `Period.key`."""
    if not key:
        return ALWAYS
    start, _, grain = key.partition("/")
    return Period(datetime.fromisoformat(start), Grain(grain or ("hour" if "T" in key else "day")))


def parse_period(text: str) -> Period:
    """A day or an hour as people type it: `2024-03-01`, `20240301`, `2024-03-01T07`."""
    found = re.fullmatch(
        r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[T ](\d\d?)(?::00){0,2})?", text.strip()
    )
    try:
        if found and 1900 <= int(found[1]) <= 2999:
            year, month, day, *hour = (int(part) for part in found.groups() if part)
            if hour:
                return Period(datetime(year, month, day, hour[0]), Grain.HOUR)
            return Period(datetime(year, month, day), Grain.DAY)
    except ValueError:
        pass
    raise UsageError(
        f'"{text}" is not a date', remedy="Write a day as 2024-03-01, or an hour as 2024-03-01T07."
    )


def parse_duration(text: str) -> timedelta:
    """A length of time such as `90s`, `30m`, `6h`, `400d`, `1h30m` or `6 hours`."""
    units = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
    part = r"(\d{1,6}(?:\.\d+)?)\s*(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?(?![a-z])\s*"
    plain = text.strip().lower()
    if not re.fullmatch(f"(?:{part})+", plain) or re.search(r"\d\s*ms", plain):
        raise ValueError(f'"{text}" is not a length of time, such as 30m, 6h or 400d')
    return timedelta(seconds=sum(float(n) * units[unit[0]] for n, unit in re.findall(part, plain)))


def to_local(instant: datetime, zone: ZoneInfo) -> datetime:
    """The wall-clock time of a UTC instant. Both are naive."""
    return instant.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None, fold=0)


def to_utc(moment: datetime, zone: ZoneInfo) -> datetime:
    """The UTC instant of a wall-clock time. Both are naive. Of a repeated hour, it is the first."""
    return moment.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)


def utc_now() -> datetime:
    """The time in UTC, naive, as the ledger stores times."""
    return datetime.now(UTC).replace(tzinfo=None)


def calendar(grain: Grain, start: datetime, end: datetime, zone: ZoneInfo) -> Iterator[Period]:
    """The periods that overlap [start, end), less any hour that daylight saving skips."""
    if grain is Grain.NONE:
        yield ALWAYS
        return
    period = Period.holding(start, grain)
    while period.start < end:
        last = period.end - timedelta(seconds=1)
        if grain is not Grain.HOUR or _exists(period.start, zone) or _exists(last, zone):
            yield period
        period = Period(period.end, grain)


def cover(periods: Iterable[Period], grain: Grain, zone: ZoneInfo) -> list[Period]:
    """The periods of `grain` that hold `periods` and the gaps of up to 31 days between them."""
    spans: list[list[datetime]] = []
    for period in sorted(periods):
        if spans and period.start - spans[-1][1] <= LONGEST_FILLED_GAP:
            spans[-1][1] = max(spans[-1][1], period.end)
        else:
            spans.append([period.start, period.end])
    return sorted({each for start, end in spans for each in calendar(grain, start, end, zone)})


def describe_periods(periods: Iterable[Period], most: int = 5) -> str:
    """Some periods for a message, with those that follow one another as a range.

    >>> describe_periods(map(from_key, ["2024-03-01", "2024-03-02", "2024-03-05"]))
    '2024-03-01 to 2024-03-02, 2024-03-05'
    """
    runs: list[list[Period]] = []
    for period in sorted(periods):
        if runs and runs[-1][-1].end == period.start:
            runs[-1].append(period)
        else:
            runs.append([period])
    text = ", ".join(run[0].key if len(run) == 1 else f"{run[0].key} to {run[-1].key}" for run in runs[:most])
    if len(runs) > most:
        text += f" and {sum(map(len, runs[most:])):,} more"
    return text


def _exists(moment: datetime, zone: ZoneInfo) -> bool:
    return to_local(to_utc(moment, zone), zone) == moment
