"""Steps whose input has expired. To build one would replace its rows with those of less data."""

from __future__ import annotations

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from honeyhouse.periods import ALWAYS, Grain, Period, calendar
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.state.records import StepRecord


def is_frozen(reading: StepInput, record: StepRecord) -> bool:
    """A built step is frozen if input has expired since. A missing one is, if that of its own time has."""
    for read, index, _ in reading.parts:
        if not (index.stored and index.stored.expired) or read.table.grain is Grain.NONE:
            continue
        gone, expired_at = _expired(index)
        positions = gone.select(read, reading.period, is_own=read.table in reading.node.outputs)
        periods = (gone.periods[at] for at in reversed(positions))
        if record.built_at:
            if any(expired_at[period] > record.built_at for period in periods):
                return True
        elif reading.period != ALWAYS and any(period.end > reading.period.start for period in periods):
            return True
    return False


@lru_cache(maxsize=64)
def _expired(index: PartitionIndex) -> tuple[PartitionIndex, dict[Period, datetime]]:
    """A table's expired periods, in the grain that it has now, and when each went."""
    assert index.stored
    when = {
        each: moment
        for period, moment in index.stored.expired.items()
        for each in calendar(index.table.grain, period.start, period.end, ZoneInfo("UTC"))
    }
    return PartitionIndex(index.table, None, None, when), when
