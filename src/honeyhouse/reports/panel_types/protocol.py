"""What a type of panel supplies, and what it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from honeyhouse.errors import ProjectError
from honeyhouse.metrics.spans import Span
from honeyhouse.periods import Grain, Period
from honeyhouse.reports.figures import Figure
from honeyhouse.reports.model import Panel
from honeyhouse.reports.published import Published, PublishedPartition
from honeyhouse.reports.queries import PanelColumn, PanelQuery, Row, SortOrder


class Paging(NamedTuple):
    """What a URL asks of a panel's rows: their `order`, if not the panel's own, and a `page` from 1."""

    order: SortOrder | None = None
    page: int = 1
    page_rows: int = 10


@dataclass(frozen=True)
class TablePage:
    """The page numbered `page` of a table's rows. They begin at `offset`, among `total`.

    `picks` has, for each row that leads to Explore, the parameters that choose it there.
    """

    fields: Sequence[PanelColumn]
    rows: Sequence[Row]
    order: SortOrder
    page: int
    offset: int
    total: int
    picks: Sequence[Sequence[tuple[str, str]]] = ()


class PanelRequest(ABC):
    """A visitor's request for one panel, whether that reads a published table or metrics.

    A row has the columns of `by` and then the values, as `fields` describes them.
    """

    panel: Panel
    fields: Sequence[PanelColumn]
    order: SortOrder

    @abstractmethod
    def rows(self, limit: int) -> Sequence[Row]:
        """The first rows in order, one for each point."""

    @abstractmethod
    def page(self) -> TablePage | None:
        """The page that is asked for or, if that is past the end, the last. None if there are no rows."""

    @abstractmethod
    def figure(self) -> Figure | None:
        """The one value over the whole range."""

    @abstractmethod
    def grain_of(self, column: str) -> Grain | None:
        """The length of the periods that a column of `by` has the first days of, if it has."""

    @abstractmethod
    def without_input(self, column: str, found: Sequence[Any]) -> list[Any]:
        """If a column tells the period, its values where there was no input, in the type of those `found`."""

    def unpublished(self, days: Sequence[Any]) -> list[Any]:
        """Those of some days that the table does not have."""
        return []

    def part_shown(self, period: Period) -> Span:
        """How much of a period its figures are of."""
        return Span.of(period)

    def pick(self, column: str, value: Any) -> Mapping[str, str]:
        """The parameters with which Explore shows only one value of a column. Empty if it cannot."""
        return {}


class PanelType(ABC):
    """The rules of a type of panel, and how one reads what it shows. A chart builds on `ChartType`."""

    # The file in web/templates/panels/ that shows what `read` gives, as `content`.
    template: str
    # How many columns it takes in `by`.
    by_counts: tuple[int, ...] = (1, 2)
    # Small cards lie side by side, and ignore `width`.
    is_small = False
    # It also reads the days just before the range.
    compares = False
    # `PanelQuery` explains these two.
    lists_rows = False
    takes_text = False
    # Unless the panel says, its rows are in order of their first value, falling.
    ranks = False

    def check(self, panel: Panel) -> None:
        """Raise a ValueError, whose text is for the report's author, if the panel's keys do not fit."""
        if not self.lists_rows:
            if len(panel.by) not in self.by_counts:
                words = ("no column", "one column", "two columns")
                wanted = " or ".join(words[count] for count in self.by_counts)
                raise ValueError(f'a {panel.type} panel takes {wanted} in "by"')
            if not panel.values:
                raise ValueError(f'a {panel.type} panel needs "values"')
            if len(panel.values) > 1 and len(panel.by) != 1:
                raise ValueError(f'with {len(panel.by) or "no"} columns in "by", a panel has one value')
        if panel.limit and not self.takes_limit(panel):
            raise ValueError('"limit" is for a bar panel with one column in "by"')

    def takes_limit(self, panel: Panel) -> bool:
        """Whether the panel may keep only its first rows."""
        return False

    def query(
        self, panel: Panel, source: Published, latest: Sequence[PublishedPartition] | None = None
    ) -> PanelQuery:
        """The panel's query, in which `last` adds up the partitions in `latest`."""
        return PanelQuery(
            panel, source, latest, lists_rows=self.lists_rows, takes_text=self.takes_text, ranks=self.ranks
        )

    @abstractmethod
    def read(self, request: PanelRequest) -> object | None:
        """What the template shows, or None if there are no rows."""

    def in_words(self, content: Any) -> list[list[str]]:
        """What `read` gave, as a short table for a mail, headings first. With none, it is left out."""
        return []


def several_rows() -> ProjectError:
    """The error for a panel that has no aggregate, and needs one."""
    return ProjectError(
        "the table has several rows for one point",
        remedy="Say how they are combined, as with sum(...), or pick one with where.",
    )
