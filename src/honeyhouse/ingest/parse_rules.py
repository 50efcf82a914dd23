"""What a parse of raw files must keep to, whether they are new or are parsed by a new descriptor."""

from __future__ import annotations

from honeyhouse.errors import LoadError, ProjectError
from honeyhouse.ingest.change import Files, SourceChange, period_of
from honeyhouse.ingest.parsing import Count
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile
from honeyhouse.state.records import StoredTable

TOLERATED_REJECTS = 10


def too_many_rejects(source: Source, file: RawFile) -> bool:
    """Whether a file is over its descriptor's `max_rejects`, or gives nothing but rejects."""
    share = file.rejects / max(file.rows + file.rejects + file.erased, 1)
    return share == 1 or (file.rejects > TOLERATED_REJECTS and share > source.descriptor.tolerated_rejects)


def refusal(source: Source, file: RawFile, count: Count, path: str) -> LoadError | None:
    """Why a file that is delivered from a path cannot be loaded. `count` is of what it would add."""
    if count.needs_date:
        return LoadError(
            "it has rows with no date of their own", file=path, remedy="Give their day with --date."
        )
    if not (count.rejects and too_many_rejects(source, file)):
        return None
    total = file.rows + file.rejects
    how_many = (
        f"{file.rejects:,} of its {total:,} records do not fit" if file.rows else "none of its records fits"
    )
    line, reason = count.examples[0]
    remedy = f"Nothing of it was loaded. `honeyhouse parse {source.file} {path}` shows the reasons."
    if count.garbled:
        remedy += f' It is not {source.descriptor.encoding} text: set "encoding".'
    over = f" (max_rejects is {source.descriptor.max_rejects:g})" if file.rows else ""
    return LoadError(f"{reason}; {how_many} {source.file}{over}", file=path, line=line, remedy=remedy)


def require_few_rejects(source: Source, change: SourceChange, before: Files) -> None:
    """Hold a new parse to `max_rejects`, as a load is. A file that is no worse than it was passes."""
    for id_, count in change.counts.items():
        file = change.after[id_]
        if too_many_rejects(source, file) and file.rejects > before[id_].rejects:
            line, reason = count.examples[0]
            raise ProjectError(
                f"it would now reject {file.rejects:,} of the {file.rows + file.rejects:,} records of"
                f" {file.name} (max_rejects is {source.descriptor.max_rejects:g}). Line {line}: {reason}",
                file=source.file,
                remedy=(
                    "The tables stay as they were. If the format has changed, keep the old one as a version"
                    f" beside the new. To give the file up, run `honeyhouse unload {source.name} '#{id_}'`."
                ),
            )


def require_expired_rows_stay(source: Source, stored: StoredTable, before: Files, after: Files) -> None:
    """Refuse a parse, as in another time zone, that moves rows between expired periods and the others.

    What was built from the expired periods is frozen. It would count such a row a second time, or never.
    """

    def expired_rows(file: RawFile) -> int:
        return sum(rows for name, rows in file.rows_in.items() if stored.has_expired(period_of(name)))

    for id_, file in after.items():
        expired_gain = expired_rows(file) - expired_rows(before[id_])
        other_gain = file.rows - before[id_].rows - expired_gain
        if min(expired_gain, other_gain) < 0 < max(expired_gain, other_gain):
            raise ProjectError(
                f"rows of {file.name} would move between periods that have expired and those that have not,"
                " and so be counted twice or not at all",
                file=source.file,
                remedy=(
                    "The tables stay as they were. Undo the change of time zone or of the time's field,"
                    f" or accept that with `honeyhouse run {source.name} --force`."
                ),
            )
