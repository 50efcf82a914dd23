"""Which times a table has rows for: the partitions that a range needs, and the caveats that hold for it.

A row's `time` need not lie in its partition's period: an order of 1 March may have been loaded on the 5th.
So the first and last times in each partition are looked up, and those choose partitions too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from honeyhouse.metrics.spans import ALL_TIME, Span, describe_spans, merged
from honeyhouse.monitoring.caveats import Assessment, Caveat, holding_between
from honeyhouse.periods import ALWAYS, Grain, Period, describe_periods, to_utc
from honeyhouse.state.records import Partition, StoredTable

# By table, some of its partitions.
Partitions = Mapping[str, Sequence[Partition]]


class Block(NamedTuple):
    """The partitions of one period. A view has one block, of all that lies beneath it.

    `times` holds its rows' own times, if they have any, but for placeholders: NULL, or such as 9999-12-31.
    """

    period: Period
    partitions: Partitions
    times: Span | None = None
    has_placeholders: bool = False

    @property
    def has_input(self) -> bool:
        """The zeros of a period with no input were never measured, so they are not read."""
        return self.period == ALWAYS or not all(
            each.no_input for partitions in self.partitions.values() for each in partitions
        )

    def is_in(self, span: Span) -> bool:
        """Whether a span needs it, or at least its marks."""
        if self.has_placeholders and (span.start == ALL_TIME.start or span.end == ALL_TIME.end):
            return True
        return self.period.overlaps(*span) or (self.times is not None and self.times.overlaps(span))


class Pairing(NamedTuple):
    """The span just before another, and the times that are left out of both, as either lacks input there."""

    earlier: Span
    left_out: tuple[Span, ...]


@dataclass(frozen=True)
class Coverage:
    """A table's `blocks`, in order of period. `finest` is the shortest grain that its times tell apart."""

    blocks: Sequence[Block]
    stored: Mapping[str, StoredTable | None]
    finest: Grain
    has_own_time: bool
    zone: ZoneInfo

    @cached_property
    def extent(self) -> Span | None:
        """From the first day that has data to the last. None if the rows have no time, or there are none."""
        if self.has_own_time:
            spans = [each.times for each in self.blocks if each.times and each.has_input]
        else:
            spans = self._with_input
        if not spans:
            return None
        return Span(min(each.start for each in spans), max(each.end for each in spans)).widened(Grain.DAY)

    @cached_property
    def reached(self) -> Span:
        """The extent, up to the last hour that has data."""
        assert self.extent
        if self.has_own_time:
            end = max(each.times.end for each in self.blocks if each.times and each.has_input)
        else:
            end = max(each.end for each in self._with_input)
        return Span(self.extent.start, end).widened(Grain.HOUR)

    @cached_property
    def _with_input(self) -> list[Span]:
        spans = []
        for block in self.blocks:
            if block.has_input and block.period != ALWAYS:
                spans.append(Span.of(block.period))
            if block.has_input and block.times:
                spans.append(
                    block.times.widened(Grain.HOUR if block.period.grain is Grain.HOUR else Grain.DAY)
                )
        return merged(spans)

    @cached_property
    def blocks_in(self) -> Callable[[Span], list[Block]]:
        """Gives the blocks that a span needs. A page asks about one span many times, so it remembers."""
        return lru_cache(maxsize=64)(lambda span: [each for each in self.blocks if each.is_in(span)])

    def partitions(self, *spans: Span) -> dict[str, list[Partition]]:
        """What a question about some spans reads."""
        found: dict[str, list[Partition]] = {name: [] for name in self.stored}
        blocks = {block.period: block for span in spans for block in self.blocks_in(span)}
        for block in blocks.values():
            if block.has_input:
                for name, partitions in block.partitions.items():
                    found[name] += partitions
        return found

    def lies_within(self, span: Span) -> bool:
        """Whether every row that is read for a span has its time in it, so that none need be tested."""
        for block in self.blocks_in(span):
            if block.has_input:
                is_inside = block.times is None or block.times.within(span) == block.times
                if block.has_placeholders or not is_inside:
                    return False
        return True

    def gaps(self, span: Span) -> list[Span]:
        """The parts of a span for which there is no input, or no longer any."""
        return [gap for gap in span.less(self._with_input) if not self._is_skipped(gap)]

    def pairing(self, span: Span) -> Pairing | None:
        """What a span is compared with. None if the data does not reach back so far."""
        if self.extent is None:
            return None
        span = span.widened(self.finest)
        if self.finest is Grain.MONTH:
            earlier = Span(_months_before(span), span.start)
        else:
            earlier = Span(span.start - min(span.length, span.start - datetime.min), span.start)
        if earlier.start < self.extent.start:
            return None
        shift = span.start - earlier.start
        gaps = [*self.gaps(span), *(each.shifted(shift) for each in self.gaps(earlier))]
        # Months differ in length, so their gaps cannot be paired.
        if not span.less(gaps) or (gaps and self.finest is Grain.MONTH):
            return None
        lacking = merged(gaps)
        return Pairing(earlier, (*(each.shifted(-shift) for each in lacking), *lacking))

    def caveats(self, span: Span, assessment: Assessment, earlier: Span) -> list[Caveat]:
        """What the reader of an answer about a span must be told, the gravest first.

        Faults count from the `earlier` span on, with which it is compared.
        """
        blocks = self.blocks_in(span)
        reach = self._reach(Span(earlier.start, span.end))
        found = [
            caveat for name in self.stored for caveat in holding_between(assessment.caveats[name], *reach)
        ]
        found += self._expired(span)
        found += self._lacking(span)
        for name in self.stored:
            if partial := self._partial(name, blocks, assessment):
                message = assessment.why_partial(name, partial)
                found.append(Caveat("partial", "", message, frozenset(partial)))
        return sorted(dict.fromkeys(found), key=lambda each: each.rank)

    def complete_through(self, assessment: Assessment) -> datetime | None:
        """The end of the last period that has input, or the start of the first of those that await more."""
        if self.extent is None:
            return None
        through = max(each.end for each in self._with_input)
        for name in self.stored:
            # What is older than a month is not going to be completed.
            partial = self._partial(name, self.blocks, assessment)
            awaited = [each.start for each in partial if each.end > through - timedelta(days=31)]
            lags = [lag.reached for lag in assessment.lags.get(name, ())]
            if ALWAYS in partial:
                through = min([through, *lags])
            elif awaited:
                through = min(through, *awaited)
        return through

    def _partial(self, table: str, blocks: Sequence[Block], assessment: Assessment) -> set[Period]:
        owed = assessment.owed(table)
        partitions = (each for block in blocks for each in block.partitions.get(table, ()))
        return {each.period for each in partitions if each.partial or each.period in owed}

    def _reach(self, span: Span) -> Span:
        """The periods whose faults matter to a span."""
        blocks = self.blocks_in(span)
        start = min([span.start, *(each.period.start for each in blocks)])
        end = max([span.end, *(each.period.end for each in blocks)])
        # Whoever looks at the latest figures must know that later ones are overdue.
        if self.extent is None or end >= self.extent.end:
            end = datetime.max
        return Span(start, end)

    def _expired(self, span: Span) -> Iterator[Caveat]:
        for name, stored in self.stored.items():
            if stored and (gone := {each for each in stored.expired if each.overlaps(*span)}):
                message = (
                    f"{describe_periods(gone)} has expired from {name}, and is in none of these figures."
                    " To ask about older days, summarise them in a task, which keeps its history."
                )
                yield Caveat("expired", "", message, frozenset(gone))

    def _lacking(self, span: Span) -> Iterator[Caveat]:
        if not any(each.has_input and any(each.partitions.values()) for each in self.blocks):
            yield Caveat("no-input", "", f"There is nothing in {', '.join(self.stored)} yet.")
            return
        if self.extent is None or any(each.period == ALWAYS for each in self.blocks):
            return
        start = self.extent.start if span.start == ALL_TIME.start else span.start
        end = self.extent.end if span.end == ALL_TIME.end else span.end
        # An open range that misses the data altogether is named by its one day.
        if start >= end and span.end == ALL_TIME.end:
            end = start + timedelta(days=1)
        elif start >= end:
            start = end - timedelta(days=1)
        expired = [Span.of(each) for stored in self.stored.values() if stored for each in stored.expired]
        parts = (part for gap in self.gaps(Span(start, end)) for part in gap.less(expired))
        if lacking := [part for part in parts if not self._is_skipped(part)]:
            message = (
                f"There is no input for {describe_spans(lacking)}."
                " That is a gap in charts, and is left out of totals, averages and comparisons."
            )
            yield Caveat("no-input", "", message)

    def _is_skipped(self, gap: Span) -> bool:
        """Whether it is the hour that daylight saving leaves out."""
        return gap.length == timedelta(hours=1) and to_utc(gap.start, self.zone) == to_utc(gap.end, self.zone)


def _months_before(span: Span) -> datetime:
    """The start of as many months as a span of whole months has, just before it."""
    first = span.start.year * 12 + span.start.month - 1
    following = span.end.year * 12 + span.end.month - 1
    year, month = divmod(max(2 * first - following, 12), 12)
    return datetime(year, month + 1, 1)
