"""A panel's rows, read from its published table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from honeyhouse.periods import Grain
from honeyhouse.phrases import counted
from honeyhouse.reports import wording
from honeyhouse.reports.figures import Comparison, Figure, change, sparkline
from honeyhouse.reports.formula_sql import column
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.panel_types.protocol import Paging, PanelRequest, TablePage, several_rows
from honeyhouse.reports.published import PublishedPartition, first_days, with_input
from honeyhouse.reports.queries import PanelQuery, Row, chosen_order
from honeyhouse.reports.selection import ReportSelection


class TableRequest(PanelRequest):
    """It reads the table's partitions in the selected days, less those that had no input."""

    def __init__(
        self, query: PanelQuery, selection: ReportSelection, paging: Paging, connection: sa.Connection
    ) -> None:
        self.panel = query.panel
        self.fields = query.fields
        self.order = chosen_order(paging.order, query.fields, query.order)
        self._query = query
        self._source = query.source
        self._selection = selection
        self._paging = paging
        self._connection = connection
        # A column of days that cannot be read would otherwise pass for a range with no rows.
        self._extent = query.extent(connection)
        self._in_range = query.source.within(selection.start, selection.end)

    def rows(self, limit: int) -> Sequence[Row]:
        statement = self._query.sorted(self._select(), self.order).limit(limit)
        # A chart's values are as the driver gives them, and its own tuples are read much faster.
        with self._connection.execute(statement) as result:
            rows: Sequence[Row] = result.cursor.fetchall()
        keys = len(self.panel.by)
        if not self._query.is_grouped and len({row[:keys] for row in rows}) < len(rows):
            raise several_rows()
        return rows

    def page(self) -> TablePage | None:
        connection = self._connection
        _, page, page_rows = self._paging
        statement = self._select()
        first_page = self._query.sorted(statement, self.order).limit(page_rows)
        rows: Sequence[Row]
        if self._query.is_grouped and page == 1:
            # Grouping is most of the work, so the groups are counted in the same pass.
            counted = connection.execute(first_page.add_columns(sa.func.count().over())).all()
            total = counted[0][-1] if counted else 0
            skipped_pages = 0
            rows = [row[:-1] for row in counted]
        else:
            total = connection.execute(
                sa.select(sa.func.count()).select_from(statement.subquery())
            ).scalar_one()
            skipped_pages = min(page - 1, max(total - 1, 0) // page_rows)
            rows = connection.execute(first_page.offset(skipped_pages * page_rows)).all()
        if not rows:
            return None
        return TablePage(self.fields, rows, self.order, skipped_pages + 1, skipped_pages * page_rows, total)

    def figure(self) -> Figure | None:
        rows = self._connection.execute(self._select().limit(2)).all()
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

    def _select(self) -> sa.Select[Any]:
        return self._query.select(with_input(self._in_range), self._selection)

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
        before = self._connection.scalar(self._query.select(self._in_range, earlier))
        return change(before, value, field, f"from {wording.written(before, field)}")

    def _value(self, partitions: Sequence[PublishedPartition]) -> Any:
        query = PANEL_TYPES[self.panel.type].query(self.panel, self._source, partitions[-1:])
        return self._connection.scalar(query.select(partitions, self._selection))

    def _trend(self) -> list[Any]:
        """The value on each day, which is None on a day that has none."""
        source = self._source
        if not source.day_column or (source.table.grain is Grain.HOUR and self._query.reads_last):
            return []
        day = column(source.day_column)
        # Day by day, each day is the last.
        query = PANEL_TYPES[self.panel.type].query(self.panel, source)
        daily = query.select(with_input(self._in_range), self._selection).add_columns(day).group_by(day)
        values = {str(row[-1]): row[0] for row in self._connection.execute(daily)}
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
