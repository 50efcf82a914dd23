"""A panel's rows, read from its published table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from honeyhouse.periods import Grain
from honeyhouse.phrases import counted
from honeyhouse.reports import wording
from honeyhouse.reports.figures import Comparison, Figure, change, sparkline
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import Paging, PanelRequest, TablePage, several_rows
from honeyhouse.reports.published import PublishedPartition, first_days, with_input
from honeyhouse.reports.queries import PanelQuery, Row, chosen_order
from honeyhouse.reports.readers import Asked, TableReader
from honeyhouse.reports.selection import ReportSelection


class TableRequest(PanelRequest):
    """It reads the table's partitions in the selected days, less those that had no input."""

    def __init__(
        self, query: PanelQuery, selection: ReportSelection, paging: Paging, reader: TableReader
    ) -> None:
        self.panel = query.panel
        self.fields = query.fields
        self.order = chosen_order(paging.order, query.fields, query.order)
        self._query = query
        self._source = query.source
        self._selection = selection
        self._paging = paging
        self._reader = reader
        # A column of days that cannot be read would otherwise pass for a range with no rows.
        self._extent = reader.extent(query)
        self._in_range = query.source.within(selection.start, selection.end)
        self._asked = Asked(query, with_input(self._in_range), selection)

    def rows(self, limit: int) -> Sequence[Row]:
        rows = self._reader.points(self._asked, self.order, limit)
        keys = len(self.panel.by)
        if not self._query.is_grouped and len({row[:keys] for row in rows}) < len(rows):
            raise several_rows()
        return rows

    def page(self) -> TablePage | None:
        _, page, page_rows = self._paging
        rows, total = self._reader.first_rows(self._asked, self.order, page_rows)
        skipped_pages = min(page - 1, max(total - 1, 0) // page_rows)
        if skipped_pages:
            rows = self._reader.rows(self._asked, self.order, page_rows, skipped_pages * page_rows)
        if not rows:
            return None
        return TablePage(self.fields, rows, self.order, skipped_pages + 1, skipped_pages * page_rows, total)

    def figure(self) -> Figure | None:
        rows = self._reader.rows(self._asked, None, 2)
        if len(rows) > 1:
            raise several_rows()
        if not rows or rows[0][0] is None:
            return None
        [row] = rows
        [field] = self.fields
        if field.kind == "number" and self.panel.time:
            return Figure(row, field, True, self._comparison_by_time(row[0]))
        if field.kind == "number" and self._source.is_dated:
            return Figure(row, field, True, self._comparison(row[0]), sparkline(self._trend()))
        return Figure(row, field)

    def grain_of(self, column: str) -> Grain | None:
        if column != self._source.day_column:
            return None
        return Grain.DAY if self._source.table.grain is Grain.HOUR else self._source.table.grain

    def without_input(self, column: str, found: Sequence[Any]) -> list[Any]:
        if column != self._source.day_column or not found:
            return []
        days = {each.values[0] for each in self._in_range}
        days -= {each.values[0] for each in with_input(self._in_range)}
        convert = date.fromisoformat if isinstance(found[0], date) else type(found[0])
        return [convert(day) for day in sorted(days)]

    def unpublished(self, days: Sequence[Any]) -> list[Any]:
        published = {str(each.first) for each in self._in_range}
        return [day for day in days if str(day) not in published]

    def _comparison(self, value: Any) -> Comparison | None:
        [field] = self.fields
        earlier = self._source.before(self._selection.start, self._selection.end)
        own, earlier = _comparable(self._in_range, earlier)
        if not earlier:
            return None
        before = self._value(earlier)
        basis = f"from {wording.written(before, field)}"
        if len(own) < len(with_input(self._in_range)):
            value = self._value(own)
            basis += f" to {wording.written(value, field)}"
        if len(first_days(own)) < len(first_days(self._in_range)):
            grain = self._source.table.grain
            periods = counted(len(first_days(own)), "day" if grain is Grain.HOUR else str(grain))
            basis += f", over {periods} with input in both"
        return change(before, value, field, basis)

    def _comparison_by_time(self, value: Any) -> Comparison | None:
        """For a table with no partitions, whose panel names a column of days."""
        [field] = self.fields
        chosen = self._selection
        if self._extent is None or (chosen.start - self._extent[0]).days < chosen.days:
            return None
        earlier = replace(
            chosen, start=chosen.start - timedelta(chosen.days), end=chosen.start - timedelta(1)
        )
        before = self._only_value(Asked(self._query, self._in_range, earlier))
        return change(before, value, field, f"from {wording.written(before, field)}")

    def _value(self, partitions: Sequence[PublishedPartition]) -> Any:
        query = PANEL_TYPES[self.panel.type].query(self.panel, self._source, partitions[-1:])
        return self._only_value(Asked(query, partitions, self._selection))

    def _only_value(self, asked: Asked) -> Any:
        rows = self._reader.rows(asked, None, 1)
        return rows[0][0] if rows else None

    def _trend(self) -> list[Any]:
        """The value on each day, which is None on a day that has none."""
        source = self._source
        if not source.day_column or (source.table.grain is Grain.HOUR and self._query.reads_last):
            return []
        # Day by day, each day is the last.
        query = PANEL_TYPES[self.panel.type].query(self.panel, source)
        values = {str(row[-1]): row[0] for row in self._reader.daily(self._asked._replace(query=query))}
        return [values.get(name) for name in dict.fromkeys(each.values[0] for each in self._in_range)]


def _comparable(
    own: Sequence[PublishedPartition], earlier: Sequence[PublishedPartition]
) -> tuple[list[PublishedPartition], list[PublishedPartition]]:
    """The partitions of two ranges that can be set against each other.

    The first day of one is paired with the first of the other, and so on. If either day of a pair
    had no input, both are left out: six days' total says nothing beside seven days'.
    """
    days_with_input = set(first_days(with_input([*earlier, *own])))
    kept: set[date] = set()
    for pair in zip(first_days(own), first_days(earlier), strict=False):
        if days_with_input.issuperset(pair):
            kept.update(pair)
    return (
        [each for each in with_input(own) if each.first in kept],
        [each for each in with_input(earlier) if each.first in kept],
    )
