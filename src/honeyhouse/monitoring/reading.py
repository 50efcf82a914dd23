"""What the reader of a query's result must be told: the caveats of just the periods that it reads."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from honeyhouse.building.step import RunContext
from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.monitoring.caveats import Assessment, Caveat, assess, part_behind, without_implied
from honeyhouse.monitoring.storage import inspect_partitions
from honeyhouse.periods import ALWAYS, Grain, Period, cover, describe_periods
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable


def assess_reads(context: RunContext, reads: Sequence[Read]) -> Assessment:
    """The assessment of a query's tables. Of the storage, it looks at only what the query reads."""
    ledger = context.ledger
    partitions: dict[str, set[str]] = {read.table.name: set() for read in reads}
    for read in reads:
        if stored := ledger.table(read.table.name):
            every = stored.partitions.values()
            periods = _selected([read], {each.period for each in every})
            partitions[read.table.name].update(each.name for each in every if each.period in periods)
    part = part_behind(context.project, ledger, partitions)
    return assess(part, ledger, partitions, inspect_partitions(replace(context, project=part), partitions))


def caveats_of(reads: Sequence[Read], assessment: Assessment, ledger: Ledger, zone: ZoneInfo) -> list[Caveat]:
    """The gravest first. `assessment` is of the tables of `reads`."""
    found: list[Caveat] = []
    for name in dict.fromkeys(read.table.name for read in reads):
        own = [read for read in reads if read.table.name == name]
        holding = [
            each for each in assessment.caveats[name] if not each.periods or _selected(own, each.periods)
        ]
        found += without_implied(holding)
        if stored := ledger.table(name):
            found += _input_caveats(own, stored, assessment, zone)
        else:
            found.append(Caveat("no-input", "", f"There is nothing in {name} yet."))
    return sorted(dict.fromkeys(found), key=lambda each: each.rank)


def _selected(reads: Sequence[Read], periods: Collection[Period]) -> frozenset[Period]:
    """Those of some periods that any of a table's reads selects, or might."""
    grain = reads[0].table.grain
    if grain is Grain.NONE:
        return frozenset(periods)
    ordered = sorted(each for each in periods if each.grain is grain)
    selected = {ordered[at] for read in reads for at in Window(read, ordered).select(ALWAYS)}
    return frozenset(selected | {each for each in periods if each.grain is not grain})


def _input_caveats(
    reads: Sequence[Read], stored: StoredTable, assessment: Assessment, zone: ZoneInfo
) -> Iterator[Caveat]:
    """The periods read that have expired, have no input, or await more."""
    name = stored.table.name
    partitions = stored.partitions.values()
    if stored.table.grain is not Grain.NONE:
        if expired := _selected(reads, stored.expired):
            yield Caveat("expired", "", f"{describe_periods(expired)} has expired from {name}.", expired)
        if lacking := _selected(reads, _without_input(stored, zone)):
            yield Caveat("no-input", "", f"{name} has no input for {describe_periods(lacking)}.", lacking)
    owed = assessment.owed(name)
    incomplete = {each.period for each in partitions if each.partial or each.period in owed}
    if partial := _selected(reads, incomplete):
        yield Caveat("partial", "", assessment.why_partial(name, partial), partial)


def _without_input(stored: StoredTable, zone: ZoneInfo) -> set[Period]:
    """A partition may be marked so. A source has none for such a period, nor need a script."""
    partitions = stored.partitions.values()
    marked = {each.period for each in partitions if each.no_input}
    present = {each.period for each in partitions}
    gaps = set(cover(present, stored.table.grain, zone)) - present
    return marked | {each for each in gaps if not stored.has_expired(each)}
