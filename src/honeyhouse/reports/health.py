"""What the Health page shows: each cause of a badge, each source's days, and the files that were refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from honeyhouse.monitoring.caveats import Assessment, Caveat
from honeyhouse.monitoring.lag import explain_partial, lags_of
from honeyhouse.monitoring.status import TableStatus
from honeyhouse.periods import Grain, from_key, to_local
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.arrivals import Refusal
from honeyhouse.state.files import RawFile, RejectReason
from honeyhouse.state.ledger import Ledger

DAYS_SHOWN = 60


class SourceDay(NamedTuple):
    """One day of a source. `files` counts those that gave it a row or a reject."""

    day: date
    files: int
    rows: int
    rejects: int
    is_partial: bool


class RefusedFile(NamedTuple):
    """A refusal, and when a file of the same name was next loaded, if one was."""

    refusal: Refusal
    loaded_at: datetime | None


@dataclass(frozen=True)
class Health:
    """The `faults` need a person, and the `notes` only explain. Keys are sources' names."""

    tables: Sequence[TableStatus]
    faults: Sequence[Caveat]
    notes: Sequence[Caveat]
    reasons: Mapping[str, Sequence[RejectReason]]
    days: Mapping[str, Sequence[SourceDay]]
    refused: Sequence[RefusedFile]

    @property
    def is_clear(self) -> bool:
        """Whether there is nothing to tell. A source's last period is nearly always partial."""
        return not self.faults and all(note.kind == "partial" for note in self.notes)


def health_of(project: Project, ledger: Ledger, assessment: Assessment) -> Health:
    """Gather the page, from an assessment of the whole project."""
    causes = [*assessment.causes, *_partial(project, ledger, assessment)]
    files = {name: list(ledger.files.of(name).values()) for name in project.sources}
    tables = assessment.status.tables
    return Health(
        tables,
        faults=[each for each in causes if each.is_fault],
        notes=[each for each in causes if not each.is_fault],
        reasons={each.table: ledger.files.reasons(each.table)[:10] for each in tables if each.rejects},
        days={
            name: _by_day(project, ledger, source, files[name])
            for name, source in project.sources.items()
            if files[name]
        },
        refused=[
            RefusedFile(each, _loaded_since(each, files.get(each.source, ())))
            for each in ledger.arrivals.refusals()
        ],
    )


def _partial(project: Project, ledger: Ledger, assessment: Assessment) -> list[Caveat]:
    """One note, with a line for each source that is awaited or, if none is, for the tables left partial."""
    lines = []
    for source in project.sources.values():
        lags = lags_of(project, ledger, [source])
        if lags and lags[0].owed:
            lines.append(explain_partial(lags[0].owed, lags))
    if not lines and (tables := [each.table for each in assessment.status.tables if each.partial]):
        lines.append(f"Built before their input was complete: {', '.join(tables)}. No origin lags now.")
    return [Caveat("partial", "", "\n".join(lines))] if lines else []


def _by_day(project: Project, ledger: Ledger, source: Source, loaded: Sequence[RawFile]) -> list[SourceDay]:
    """The last days of a source, the latest first. The files of one with no days go by when they came."""
    stored = ledger.table(source.name)
    partitions = stored.partitions if stored else {}
    is_dated = source.table.grain is not Grain.NONE
    files = Counter[date]()
    rows = Counter[date]()
    rejects = Counter[date]()
    for file in loaded:
        came = to_local(file.loaded_at, project.zone).date()
        own = Counter[date]()
        for name, count in file.rows_in.items():
            if name in partitions:
                own[partitions[name].period.start.date() if is_dated else came] += count
        if file.rows and not own:
            continue  # Its rows have expired.
        # A rejected record has no time, so it counts on the day that has most of its file's rows.
        if not own:
            own[from_key(file.date).start.date() if file.date and is_dated else came] = 0
        rejects[own.most_common(1)[0][0]] += file.rejects
        rows.update(own)
        files.update(own.keys())
    if not files:
        return []
    if source.table.grain in (Grain.DAY, Grain.HOUR):
        length = min((max(files) - min(files)).days + 1, DAYS_SHOWN)
        days = [max(files) - timedelta(days=n) for n in range(length)]
    else:
        days = sorted(files, reverse=True)[:DAYS_SHOWN]
    lags = lags_of(project, ledger, [source])
    partial = {period.start.date() for lag in lags for period in lag.owed}
    return [SourceDay(day, files[day], rows[day], rejects[day], day in partial) for day in days]


def _loaded_since(refusal: Refusal, files: Sequence[RawFile]) -> datetime | None:
    later = [file for file in files if file.loaded_at >= refusal.refused_at]
    return min((file.loaded_at for file in later if refusal.name in file.names), default=None)
