"""Which of a table's caveats hold for the days that a panel shows."""

from __future__ import annotations

from datetime import datetime, time

from honeyhouse.monitoring.caveats import Assessment, Caveat, holding_between
from honeyhouse.periods import describe_periods
from honeyhouse.reports.published import Published
from honeyhouse.reports.selection import ReportSelection


def badges_of(
    source: Published, selection: ReportSelection, assessment: Assessment, *, compares: bool
) -> list[Caveat]:
    """A panel's caveats, the gravest first. One that `compares` also shows the days before the range."""
    name = source.table.name
    start, end = _span(source, selection, compares=compares)
    found = holding_between(assessment.caveats[name], start, end)
    partitions = source.within(selection.start, selection.end)
    if lacking := {each.period for each in partitions if each.no_input}:
        message = (
            f"Nothing was loaded for {describe_periods(lacking)}."
            " That is a gap in charts, and is left out of totals, averages, comparisons and downloads."
        )
        found.append(Caveat("no-input", "", message, frozenset(lacking)))
    if partial := {each.period for each in partitions if each.partial}:
        found.append(Caveat("partial", "", assessment.why_partial(name, partial)))
    return found


def _span(source: Published, selection: ReportSelection, *, compares: bool) -> tuple[datetime, datetime]:
    """The local times between which a caveat matters."""
    if not (source.is_dated and source.partitions):
        return datetime.min, datetime.max
    first = selection.start
    if compares and (earlier := source.before(selection.start, selection.end)):
        first = earlier[0].first
    start = datetime.combine(first, time.min)
    # Whoever looks at the latest figures must know that later ones are overdue.
    last_with_input = next((each for each in reversed(source.partitions) if not each.no_input), None)
    if last_with_input is None or selection.end >= last_with_input.first:
        return start, datetime.max
    return start, datetime.combine(selection.end, time.max)
