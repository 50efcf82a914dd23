"""What came of a run, as plain values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import Period


class Built(NamedTuple):
    """A partition that was committed with so many `rows`, or with None, dropped.

    `seconds` is its share of the time, if it was built together with others.
    """

    table: str
    partition: str
    rows: int | None
    seconds: float | None
    # Its rows were taken over from an environment.
    reused: bool = False


@dataclass
class RunResult:
    """What came of a run."""

    built: list[Built] = field(default_factory=list)
    dropped: list[Built] = field(default_factory=list)
    errors: list[HoneyhouseError] = field(default_factory=list)
    # The tasks that had steps left out because something upstream failed.
    stopped: list[str] = field(default_factory=list)
    # The tasks that have no data yet, and why.
    waiting: dict[str, str] = field(default_factory=dict)
    # By task, the periods that stay as earlier code built them, because they are frozen.
    outdated: dict[str, Sequence[Period]] = field(default_factory=dict)
    # By task, the frozen periods that miss data which has come since they were built.
    left_behind: dict[str, Sequence[Period]] = field(default_factory=dict)

    def note(self, built: Built) -> None:
        """Add a partition that was committed or dropped."""
        if built.rows is None:
            self.dropped.append(built)
        else:
            self.built.append(built)

    @property
    def columns(self) -> tuple[str, ...]:
        """The fields of `built` that are shown. `reused` is among them only if anything was."""
        return Built._fields if any(each.reused for each in self.built) else Built._fields[:-1]
