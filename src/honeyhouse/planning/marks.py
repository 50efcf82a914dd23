"""Whether a step's input is still to be completed, or is missing altogether. Its partitions are marked so."""

from __future__ import annotations

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.periods import Grain, Period, calendar
from honeyhouse.planning.inputs import StepInput, TableInput
from honeyhouse.project.graph import Project
from honeyhouse.state.records import Marks

# How far before a task's period to look for input that is awaited, once a source has gone quiet.
_LONGEST_WAIT = timedelta(days=400)


def marks_of(inputs: StepInput, project: Project) -> Marks:
    """The marks that a step's partitions should have."""
    return Marks(partial=_is_partial(inputs, project.zone), no_input=_has_no_input(inputs, project))


def awaited(inputs: StepInput, zone: ZoneInfo) -> dict[str, list[Period]]:
    """The periods, by table, that a step reads and that are not yet complete."""
    own = inputs.period
    found: dict[str, list[Period]] = {}
    for read, index, positions in inputs.dated_parts:
        if read.table.name in inputs.node.claimed:
            continue
        through = index.complete_through or datetime.min
        late = [index.periods[at] for at in positions if index.periods[at].end > through]
        if own.grain is not Grain.NONE and own.end > through:
            # These have no partition yet, so only the calendar can name them.
            start = max(through, own.start - _LONGEST_WAIT) if index.complete_through else own.start
            late += _on_calendar(read, own, start, zone)
        if late:
            found[read.table.name] = sorted({*found.get(read.table.name, ()), *late})
    return found


def _on_calendar(read: Read, own: Period, start: datetime, zone: ZoneInfo) -> list[Period]:
    """The periods from `start` to the end of a step's own that a read selects, with or without data."""
    periods = list(calendar(read.table.grain, start, own.end, zone))
    return [periods[at] for at in Window(read, periods).select(own)]


def _is_partial(inputs: StepInput, zone: ZoneInfo) -> bool:
    for _, index, positions in inputs.parts:
        if any(partition.partial for at in reversed(positions) for partition in index.partitions[at]):
            return True
    return bool(awaited(inputs, zone))


def _has_no_input(inputs: StepInput, project: Project) -> bool:
    """Whether none of the logs that a step comes from has anything for it.

    A step that reads its own period is judged by that period alone: a seven-day count on a day with no
    log is no figure for that day. One that reads only other periods, such as yesterday, is judged by those.
    """
    own = inputs.period
    parts = [part for part in inputs.dated_parts if _comes_from_a_log(part.read, inputs, project)]
    if own.grain is Grain.NONE or not parts:
        return False
    if any(_has_data(part, own.start, own.end) for part in parts):
        return False
    if any(_on_calendar(part.read, own, own.start, project.zone) for part in parts):
        return True
    return not any(_has_data(part, datetime.min, datetime.max) for part in parts)


def _comes_from_a_log(read: Read, inputs: StepInput, project: Project) -> bool:
    """A table such as a calendar has rows for every day, and they say nothing of the logs."""
    writer = project.writers.get(read.table.name)
    return writer is not None and writer is not inputs.node and bool(project.dated_roots(writer))


def _has_data(part: TableInput, start: datetime, end: datetime) -> bool:
    index = part.partition_index
    for at in reversed(part.positions):
        if index.periods[at].end <= start:
            break
        if index.periods[at].start < end and not all(each.no_input for each in index.partitions[at]):
            return True
    return False
