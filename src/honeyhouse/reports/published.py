"""The tables that are in the database now, and which of their partitions lie in a range of days."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.hiveql.restriction import Restriction
from honeyhouse.hiveql.tables import Table, partition_values
from honeyhouse.periods import Grain, Period
from honeyhouse.reports.formula_sql import Expression, column
from honeyhouse.state.database import Database
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable, table_from_json
from honeyhouse.state.schema import publications, published, tables

_OWN = published.c.target == publications.c.target
# A row of this changes whenever its table's partitions do, in the warehouse or in the database.
_STATE = sa.select(
    publications,
    tables.c.revision,
    sa.select(sa.func.count()).where(_OWN).scalar_subquery().label("partitions"),
    sa.select(sa.func.max(published.c.published_at)).where(_OWN).scalar_subquery().label("latest"),
).join(tables, tables.c.name == publications.c.table_name)


class PublishedPartition(NamedTuple):
    """A partition in the database: its first and last days, and its values of the period's columns."""

    period: Period
    first: date
    last: date
    values: tuple[str, ...]
    rows: int
    partial: bool
    no_input: bool
    published_at: datetime


@dataclass(frozen=True, eq=False)
class Published:
    """A table as the database has it. `name` is its name there, and `partitions` are in order of time.

    `withheld` are the columns that a role hides, which `table` then lacks.
    """

    name: str
    table: Table
    partitions: Sequence[PublishedPartition]
    withheld: frozenset[str] = frozenset()

    def under(self, restriction: Restriction | None) -> Published:
        """With the columns that a role has. Raises if it lacks the table."""
        if restriction is None:
            return self
        withheld = restriction.withheld(self.table)
        return replace(self, table=self.table.without(withheld), withheld=withheld)

    @property
    def relation(self) -> sa.TableClause:
        """What a query selects from."""
        return sa.table(sa.quoted_name(self.name, True))

    @property
    def is_dated(self) -> bool:
        """Whether it is partitioned by time."""
        return self.table.grain is not Grain.NONE

    @property
    def period_columns(self) -> list[str]:
        """The partition columns that tell the period, such as `ds` and `hr`."""
        return [each.name for each in self.table.partition_by[: len(self.table.patterns)]]

    @cached_property
    def day_column(self) -> str | None:
        """The column whose values sort as the days do. A table by year, month and day has none."""
        if not self.is_dated:
            return None
        for one, following in pairwise(self.partitions):
            if one.first == following.first:
                is_in_step = one.values[0] == following.values[0]
            else:
                is_in_step = one.values[0] < following.values[0]
            if not is_in_step:
                return None
        return self.period_columns[0]

    def within(self, start: date, end: date) -> Sequence[PublishedPartition]:
        """The partitions that have a day in the range."""
        if not self.is_dated:
            return self.partitions
        first = bisect_left(self.partitions, start, key=lambda each: each.last)
        return self.partitions[first : bisect_right(self.partitions, end, key=lambda each: each.first)]

    def before(self, start: date, end: date) -> Sequence[PublishedPartition]:
        """The partitions of as long a range just before, or none unless it has as many periods."""
        own = self.within(start, end)
        if not (self.is_dated and own):
            return ()
        if self.table.grain is Grain.MONTH:
            at = self.partitions.index(own[0])
            earlier = self.partitions[max(at - len(own), 0) : at]
            if any((following.first - one.last).days > 1 for one, following in pairwise([*earlier, own[0]])):
                return ()
        else:
            start = min(start, own[0].first)
            length = max(end, own[-1].last) - start + timedelta(days=1)
            earlier = self.within(start - length, start - timedelta(days=1))
        return earlier if len(first_days(earlier)) == len(first_days(own)) else ()

    def rows_of(self, partitions: Sequence[PublishedPartition]) -> Expression:
        """The condition that picks some partitions, in a form that the table's index serves."""
        if not (self.day_column and partitions):
            return self.exactly(partitions)
        between = column(self.day_column).between(partitions[0].values[0], partitions[-1].values[0])
        spanned = self.within(partitions[0].first, partitions[-1].last)
        if len(spanned) == len(partitions):
            return between
        picked = {each.values for each in partitions}
        left_out = [each for each in spanned if each.rows and each.values not in picked]
        if not left_out:
            return between
        # For NOT IN of several columns, SQLite would go through the whole list at each row.
        return sa.and_(between, sa.case((self.exactly(left_out), 1), else_=0) == 0)

    def exactly(self, partitions: Sequence[PublishedPartition]) -> Expression:
        """The condition that picks some partitions, by naming each."""
        if not partitions:
            return sa.false()
        if not self.is_dated:
            return sa.true()
        key = sa.tuple_(*(column(name, sa.String()) for name in self.period_columns))
        values = sorted({each.values for each in partitions})
        # Written into the statement, since years of hours are more than SQLite takes as parameters.
        return key.in_(sa.bindparam(None, values, key.type, expanding=True, literal_execute=True))


def first_days(partitions: Sequence[PublishedPartition]) -> list[date]:
    """The days on which some partitions' periods begin, each once. So hours count by their days."""
    return list(dict.fromkeys(each.first for each in partitions))


def with_input(partitions: Sequence[PublishedPartition]) -> list[PublishedPartition]:
    """The partitions that figures are made of. The zeros of a period with no input were never measured."""
    return [each for each in partitions if not each.no_input]


class Publications:
    """The published tables of a ledger. It reads one's partitions again only when they have changed."""

    def __init__(self, ledger: Ledger) -> None:
        self.database = ledger.database
        self._ledger = ledger
        self._known: dict[str, tuple[sa.Row[Any], Published]] = {}

    def of(self, names: Collection[str] | None = None) -> dict[str, Published]:
        """Some tables, or all, by the warehouse's name. One that has never been published is left out."""
        wanted = _STATE if names is None else _STATE.where(publications.c.table_name.in_(names))
        rows = (row for row in self.database.rows(wanted) if row.shape and row.partitions)
        # Just after a change of `publish: {table: ...}` there are two copies, and the newer wins.
        return {row.table_name: self._cached(row) for row in sorted(rows, key=lambda row: row.latest)}

    def database_of(self, table: str) -> Database:
        """Where the copy of a table is."""
        return self.database

    def _cached(self, state: sa.Row[Any]) -> Published:
        known = self._known.get(state.target)
        if known is None or known[0] != state:
            known = (state, self._read(state))
            self._known[state.target] = known
        return known[1]

    def _read(self, state: sa.Row[Any]) -> Published:
        table = table_from_json(state.table_name, state.shape)
        stored = self._ledger.table(state.table_name)
        if stored is None:
            return Published(state.target, table, ())
        copied = sa.select(published.c.part, published.c.published_at).filter_by(target=state.target)
        times = {row.part: row.published_at for row in self.database.rows(copied)}
        return published_copy(state.target, table, stored, times)


def published_copy(name: str, table: Table, stored: StoredTable, times: Mapping[str, datetime]) -> Published:
    """The copy of those of a table's partitions that have `times` at which they were published."""
    partitions = [
        PublishedPartition(
            period=each.period,
            first=each.period.start.date(),
            last=(each.period.end - timedelta(seconds=1)).date(),
            values=tuple(partition_values(each.name).values())[: len(table.patterns)],
            rows=each.rows,
            partial=each.partial,
            no_input=each.no_input,
            published_at=times[each.name],
        )
        for each in stored.partitions.values()
        if each.name in times
    ]
    return Published(name, table, partitions)
