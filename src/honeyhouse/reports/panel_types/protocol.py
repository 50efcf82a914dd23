"""What a type of panel supplies, and what it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import ProjectError
from honeyhouse.reports.model import Panel
from honeyhouse.reports.published import Published, PublishedPartition, with_input
from honeyhouse.reports.queries import PanelQuery, SortOrder
from honeyhouse.reports.selection import ReportSelection


@dataclass(frozen=True)
class PanelRequest:
    """A visitor's request for one panel.

    `in_range` has the table's partitions in the selected days, with input or without. `order` and
    `page`, which counts from 1, are what the URL asks for.
    """

    query: PanelQuery
    selection: ReportSelection
    in_range: Sequence[PublishedPartition]
    connection: sa.Connection
    order: SortOrder
    page: int
    page_rows: int

    def select(self) -> sa.Select[Any]:
        """The statement for the panel's rows, from the periods that had input."""
        return self.query.select(with_input(self.in_range), self.selection.filters)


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
        return PanelQuery(panel, source, latest, lists_rows=self.lists_rows, takes_text=self.takes_text)

    @abstractmethod
    def read(self, request: PanelRequest) -> object | None:
        """What the template shows, or None if there are no rows."""


def several_rows() -> ProjectError:
    """The error for a panel that has no aggregate, and needs one."""
    return ProjectError(
        "the table has several rows for one point",
        remedy="Say how they are combined, as with sum(...), or pick one with where.",
    )
