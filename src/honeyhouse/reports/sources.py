"""Where a panel's figures come from: a published table, or metrics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from typing import Any

from honeyhouse.errors import Forbidden
from honeyhouse.hiveql.types import Type
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.periods import Grain, Period
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import Paging, PanelRequest, PanelType
from honeyhouse.reports.queries import PanelColumn, Row
from honeyhouse.reports.selection import ReportSelection

MOST_CHOICES = 50


class PanelState(StrEnum):
    """Whether a panel has something to show, and if not, why."""

    READY = "ready"
    UNPUBLISHED = "unpublished"
    EMPTY = "empty"
    NO_INPUT = "no input"
    BROKEN = "broken"
    REFUSED = "refused"


@dataclass(frozen=True)
class Freshness:
    """How recent and how whole a panel's data is.

    `through` is None for a table without days. `missing` counts the range's days that are not published.
    """

    published_at: datetime
    through: date | None
    missing: int


@dataclass
class Shown:
    """A panel, ready for its template.

    One that is ready has the `content` that its type read, and one that is broken has a `problem`,
    as an empty one may.
    `unfiltered` are the filters whose columns its table lacks. `table` is where it is defined, and
    `explore` has the parameters that show its figures on Explore, if it has metrics.
    """

    panel: Panel
    state: PanelState
    content: object = None
    problem: str = ""
    is_dated: bool = False
    freshness: Freshness | None = None
    unfiltered: list[str] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)
    table: str = ""
    explore: Sequence[tuple[str, str]] = ()

    def fill(self, request: PanelRequest) -> None:
        """Have its type read its content."""
        self.content = self.type.read(request)
        if self.content is not None:
            self.state = PanelState.READY

    def fail(self, error: Exception) -> None:
        """Show a fault in place of its content, or that it is not for the reader's role."""
        self.state = PanelState.BROKEN
        self.problem = str(error)
        if isinstance(error, Forbidden):
            self.state = PanelState.REFUSED
            self.problem = f"{error.cause[:1].upper()}{error.cause[1:]}."

    @property
    def is_in_doubt(self) -> bool:
        """Whether its change must not be called good or bad."""
        return any(each.casts_doubt for each in self.caveats)

    @property
    def why_blank(self) -> str:
        """What a mail or a workbook says in place of its content."""
        words = {PanelState.UNPUBLISHED: "Not published yet.", PanelState.NO_INPUT: "No input."}
        return self.problem.strip() or words.get(self.state, "No data.")

    @property
    def type(self) -> PanelType:
        """The panel's entry in the table of types."""
        return PANEL_TYPES[self.panel.type]


def ends_before(end: datetime, grain: Grain, day: date) -> bool:
    """Whether input that goes up to `end` lacks a whole day, week or month that had ended with a day."""
    midnight = datetime.combine(day + timedelta(days=1), time.min)
    grain = Grain.DAY if grain is Grain.HOUR else grain
    return Period.holding(end - datetime.resolution, grain).end < Period.holding(midnight, grain).start


class PanelSource(ABC):
    """What the panels that name one table, or one file of metrics, read."""

    @property
    @abstractmethod
    def has_data(self) -> bool:
        """Whether its table has been built."""

    @property
    @abstractmethod
    def filter_types(self) -> Mapping[str, Type]:
        """What a report can filter it by."""

    @abstractmethod
    def extent(self, panel: Panel) -> tuple[date, date] | None:
        """The first and last days of a panel's data, if it has days."""

    def is_behind(self, day: date) -> bool:
        """Whether it has yet to get input for the last of its periods to have ended with a day."""
        return not self.has_data

    @abstractmethod
    def show(self, panel: Panel, selection: ReportSelection, paging: Paging) -> Shown:
        """Read a panel. A fault in it is in what comes back."""

    @abstractmethod
    def caveats(self, panel: Panel, selection: ReportSelection) -> list[Caveat]:
        """What a reader must be told of a panel's figures, the gravest first."""

    @abstractmethod
    def download(
        self, panel: Panel, selection: ReportSelection, paging: Paging
    ) -> tuple[Sequence[PanelColumn], Generator[Row]]:
        """A panel's columns and all its rows. The query has begun, so its failure comes first."""

    @abstractmethod
    def choices(self, column: str, text: str, selection: ReportSelection) -> list[Any]:
        """The commonest values that a filter could have in the range, and that hold a text."""
