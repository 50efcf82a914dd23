"""What a person asks of a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from honeyhouse.errors import UsageError
from honeyhouse.periods import Period, parse_period
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node


@dataclass(frozen=True)
class RunRequest:
    """The tasks or folders named, or else all, from the `first` period to the `last`, or for all time."""

    names: tuple[str, ...] = ()
    first: Period | None = None
    last: Period | None = None
    force: bool = False

    def includes(self, period: Period) -> bool:
        """Whether a period overlaps the range asked for."""
        start = self.first.start if self.first else datetime.min
        end = self.last.end if self.last else datetime.max
        return period.overlaps(start, end)

    def nodes(self, project: Project) -> list[Node]:
        """The nodes that are named and all that they read, in the order of building."""
        if not self.names:
            return list(project.nodes.values())
        return project.with_upstream(project.named(self.names))

    def forced_sources(self, project: Project) -> frozenset[str]:
        """The sources to parse again although they are up to date. Only one that is named is."""
        if not self.force:
            return frozenset()
        return frozenset(node.name for node in project.named(self.names) if node.name in project.sources)


def make_request(
    names: Sequence[str], date: str | None, start: str | None, end: str | None, force: bool
) -> RunRequest:
    """A request from the dates as people type them."""
    if date:
        if start or end:
            raise UsageError("a date and a range do not go together")
        start = end = date
    first = parse_period(start) if start else None
    last = parse_period(end) if end else None
    if first and last and last.end <= first.start:
        raise UsageError(f"the range ends on {end}, before it starts on {start}")
    return RunRequest(tuple(names), first, last, force)
