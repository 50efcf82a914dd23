"""The periods that one firing of a schedule is for."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from honeyhouse.periods import ALWAYS, Grain, Period, calendar, to_local


@dataclass(frozen=True)
class Firing:
    """A schedule fires `at` a time, and last did at `since`. Both are in UTC."""

    since: datetime
    at: datetime
    backfill: bool = False
    # It applies to the firing's own periods only.
    force: bool = False

    def periods(self, grain: Grain, zone: ZoneInfo) -> list[Period]:
        """The periods that ended between the two firings or, if none did, the last to have ended."""
        if grain is Grain.NONE:
            return [ALWAYS]
        since = to_local(self.since, zone)
        at = to_local(self.at, zone)
        ended = [period for period in calendar(grain, since, at, zone) if period.end <= at]
        return ended or [last_ended(grain, at, zone)]


def last_ended(grain: Grain, moment: datetime, zone: ZoneInfo) -> Period:
    """The last period to have ended by a local time."""
    end = Period.holding(moment, grain).start
    # Daylight saving may have skipped the hour just before.
    return list(calendar(grain, end - timedelta(hours=3), end, zone))[-1]
