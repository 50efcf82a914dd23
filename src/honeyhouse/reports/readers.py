"""What answers the queries of a table's panels. As a rule that is the database, which has a copy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.errors import ProjectError, UsageError
from honeyhouse.periods import parse_period
from honeyhouse.reports import formula_sql
from honeyhouse.reports.published import Published, PublishedPartition
from honeyhouse.reports.queries import PanelQuery, Row, SortOrder
from honeyhouse.reports.selection import ReportSelection
from honeyhouse.reports.sources import MOST_CHOICES
from honeyhouse.state.database import Database


class Asked(NamedTuple):
    """A panel's query, over some partitions, and for a selection's days and filters."""

    query: PanelQuery
    partitions: Sequence[PublishedPartition]
    selection: ReportSelection


class TableReader(ABC):
    """Reads one published table."""

    @abstractmethod
    def rows(self, asked: Asked, order: SortOrder | None, limit: int, offset: int = 0) -> Sequence[Row]:
        """Some of a panel's rows. With no `order`, any."""

    def points(self, asked: Asked, order: SortOrder, limit: int) -> Sequence[Row]:
        """The same for a chart, which has many, and needs no decimal's every digit."""
        return self.rows(asked, order, limit)

    @abstractmethod
    def first_rows(self, asked: Asked, order: SortOrder, limit: int) -> tuple[Sequence[Row], int]:
        """The first rows, and how many there are in all."""

    @abstractmethod
    def stream(self, asked: Asked, order: SortOrder, limit: int | None) -> Generator[Row]:
        """An empty row once the query has begun, and then its own."""

    @abstractmethod
    def daily(self, asked: Asked) -> Sequence[Row]:
        """A panel of one figure for each day. A row ends with its value of the table's `day_column`."""

    @abstractmethod
    def extremes(self, query: PanelQuery) -> Row:
        """The first and last days in a panel's `time`, as `20240301`."""

    @abstractmethod
    def choices(self, column: str, text: str, partitions: Sequence[PublishedPartition]) -> list[Any]:
        """The commonest values of a column that hold a text."""

    def extent(self, query: PanelQuery) -> tuple[date, date] | None:
        """The first and last days in the column that a panel names as its `time`, if it names one."""
        if not query.panel.time:
            return None
        first, last = self.extremes(query)
        try:
            return (parse_period(first).start.date(), parse_period(last).start.date()) if first else None
        except UsageError:
            raise ProjectError(
                f"time: {query.panel.time} has days that are not written as 2024-03-01"
            ) from None


class DatabaseReader(TableReader):
    """Reads the copy in a database."""

    def __init__(self, source: Published, database: Database) -> None:
        self._source = source
        self._database = database

    def rows(self, asked: Asked, order: SortOrder | None, limit: int, offset: int = 0) -> Sequence[Row]:
        return self._database.rows(_statement(asked, order).limit(limit).offset(offset or None))

    def points(self, asked: Asked, order: SortOrder, limit: int) -> Sequence[Row]:
        statement = _statement(asked, order).limit(limit)
        # The driver's own tuples are read much faster.
        with self._database.connect() as connection, connection.execute(statement) as result:
            rows: Sequence[Row] = result.cursor.fetchall()
        return rows

    def first_rows(self, asked: Asked, order: SortOrder, limit: int) -> tuple[Sequence[Row], int]:
        if asked.query.is_grouped:
            # Grouping is most of the work, so the groups are counted in the same pass.
            counting = _statement(asked, order).limit(limit).add_columns(sa.func.count().over())
            counted = self._database.rows(counting)
            return [row[:-1] for row in counted], counted[0][-1] if counted else 0
        [(total,)] = self._database.rows(sa.select(sa.func.count()).select_from(_statement(asked).subquery()))
        return self.rows(asked, order, limit), total

    def stream(self, asked: Asked, order: SortOrder, limit: int | None) -> Generator[Row]:
        with self._database.connect() as connection:
            result = connection.execution_options(yield_per=2000).execute(
                _statement(asked, order).limit(limit)
            )
            yield ()
            yield from result

    def daily(self, asked: Asked) -> Sequence[Row]:
        assert self._source.day_column
        day = formula_sql.column(self._source.day_column)
        return self._database.rows(_statement(asked).add_columns(day).group_by(day))

    def extremes(self, query: PanelQuery) -> Row:
        row: Row = self._database.rows(query.extremes())[0]
        return row

    def choices(self, column: str, text: str, partitions: Sequence[PublishedPartition]) -> list[Any]:
        value = formula_sql.column(column)
        holds = sa.func.instr(sa.func.lower(value), sa.func.lower(text)) > 0
        found = (
            sa.select(value)
            .select_from(self._source.relation)
            .where(self._source.rows_of(partitions), holds if text else value.is_not(None))
            .group_by(value)
            .order_by(sa.func.count().desc(), value)
        )
        return [row[0] for row in self._database.rows(found.limit(MOST_CHOICES))]


def _statement(asked: Asked, order: SortOrder | None = None) -> sa.Select[Any]:
    statement = asked.query.select(asked.partitions, asked.selection)
    return asked.query.sorted(statement, order) if order else statement
