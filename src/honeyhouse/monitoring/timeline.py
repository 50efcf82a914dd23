"""The history of runs as someone reads it who asks why a night was slow."""

from __future__ import annotations

import statistics
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from honeyhouse.state.history import Entry

# What is usual goes by so many of a node's latest batches, and by no fewer than the second number.
_REMEMBERED = 20
_FEWEST = 3
# A batch is slow if it took so many times the usual, and so many seconds more.
_SLOW_FACTOR = 3
_SLOW_SECONDS = 1
# These take time in no proportion to building.
_UNLIKE_BUILDING = {"taken over", "drop", "expired", "renamed", "touch up"}


class Batch(NamedTuple):
    """Steps that were taken together, and the seconds that so many `usually` take, if that is known."""

    steps: Sequence[Entry]
    usually: float | None

    @property
    def first(self) -> Entry:
        """Its earliest period's step, which has what they all share."""
        return self.steps[0]

    @property
    def seconds(self) -> float:
        """How long they took in all."""
        return sum(each.seconds for each in self.steps)

    @property
    def ended_at(self) -> datetime:
        """In UTC."""
        return self.first.started_at + timedelta(seconds=self.seconds)

    @property
    def error(self) -> str | None:
        """The first of their errors."""
        return next((each.error for each in self.steps if each.error), None)

    @property
    def is_slow(self) -> bool:
        """Whether it took much longer than usual."""
        if self.usually is None:
            return False
        return self.seconds > max(self.usually * _SLOW_FACTOR, self.usually + _SLOW_SECONDS)


class Run(NamedTuple):
    """The batches of one command, or of one run of a DAG, in the order in which they began."""

    name: str
    batches: Sequence[Batch]

    @property
    def started_at(self) -> datetime:
        """In UTC."""
        return self.batches[0].first.started_at

    @property
    def seconds(self) -> float:
        """From its first step's start to its last one's end, with any waiting between."""
        return (max(each.ended_at for each in self.batches) - self.started_at).total_seconds()


def batches_of(entries: Sequence[Entry]) -> Iterator[Batch]:
    """Some steps, which are in order of time, by their batches."""
    earlier: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    for (_, node), grouped in groupby(entries, lambda each: (each.started_at, each.node)):
        steps = list(grouped)
        if steps[0].reason in _UNLIKE_BUILDING:
            yield Batch(steps, None)
            continue
        known = earlier[node]
        batch = Batch(steps, statistics.median(known) * len(steps) if len(known) >= _FEWEST else None)
        yield batch
        if not batch.error:
            known.append(steps[0].seconds)


def runs_of(entries: Sequence[Entry]) -> list[Run]:
    """The same, by their runs. The latest comes first."""
    by_name: dict[str, list[Batch]] = {}
    for batch in batches_of(entries):
        by_name.setdefault(batch.first.run, []).append(batch)
    return [Run(name, batches) for name, batches in reversed(by_name.items())]
