"""Whether the sources that some steps read are complete, or have had their `grace`."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from honeyhouse.periods import Period, to_local, to_utc
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project.nodes import Project, Source
from honeyhouse.project.outside import Outside

_OUTSIDE_GRACE = timedelta(hours=6)


class Wait(NamedTuple):
    """What a run waits for. The wait for a source `ends` at a UTC time, whatever has come."""

    what: str
    ends: datetime | None = None


def source_waits(
    project: Project, readings: Iterable[StepInput], until: datetime, now: datetime
) -> list[Wait]:
    """Nothing is awaited beyond a step's own end, or the local time `until`."""
    needed: dict[Source | Outside, datetime] = {}
    for reading in readings:
        sources = {
            read.table.name: (source, index.complete_through)
            for read, index, _ in reading.parts
            if isinstance(source := project.writers.get(read.table.name), Source | Outside)
        }
        for name, periods in reading.awaited(project).items() if sources else ():
            source, through = sources.get(name, (None, None))
            # A source with no data at all has not begun.
            if source and through:
                limit = reading.period.end
                if limit > until:
                    limit = Period.holding(until, source.table.grain).start
                if (need := min(periods[-1].end, limit)) > through:
                    needed[source] = max(need, needed.get(source, need))
    waits = []
    for source, need in needed.items():
        grace = source.descriptor.grace if isinstance(source, Source) else _OUTSIDE_GRACE
        if now < (ends := to_utc(need, project.zone) + grace):
            what = (
                f"{source.name} to be complete through {need:%Y-%m-%d %H:%M}"
                f" (at most until {to_local(ends, project.zone):%Y-%m-%d %H:%M})"
            )
            waits.append(Wait(what, ends))
    return waits
