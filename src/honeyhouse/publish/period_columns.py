"""The partition columns that spell a period, as the dates and numbers that BI tools filter by.

>>> from honeyhouse.periods import Grain
>>> hourly = Table.by_period("hits", (), Grain.HOUR)
>>> [str(column.type) for column in typed(hourly).partition_by]
['date', 'int']
>>> value(hourly, "hr", "07"), value(replace(hourly, patterns=("yyyyMMdd", "HH")), "ds", "20240301")
('7', '2024-03-01')
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from honeyhouse.errors import PublishError
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.types import DATE, INT, STRING, TIMESTAMP, Type
from honeyhouse.periods import Grain


def typed(table: Table) -> Table:
    """A table whose period's columns have those types."""
    patterns = _patterns(table)
    columns = (
        Column(column.name, _type_of(patterns.get(column.name, "")) or column.type)
        for column in table.partition_by
    )
    return replace(table, partition_by=tuple(columns))


def value(table: Table, name: str, text: str) -> str:
    """A value of a partition column, as the text from which a database reads that type."""
    pattern = _patterns(table).get(name, "")
    type_ = _type_of(pattern)
    if type_ is None:
        return text
    if type_ == INT and text.isdecimal():
        return str(int(text))
    alone = Table(table.name, (), (Column(name, STRING),), Grain.HOUR, (pattern,))
    if type_ != INT and (period := alone.period_of({name: text})):
        return str(period.start.date() if type_ == DATE else period.start)
    raise PublishError(f'column "{name}" has the value "{text}", which is not written as {pattern}')


def values(table: Table, name: str, stored: list[Any]) -> list[str]:
    """The same, for many rows, which have few values between them."""
    texts = {each: value(table, name, str(each)) for each in set(stored)}
    return [texts[each] for each in stored]


def _patterns(table: Table) -> dict[str, str]:
    return {column.name: pattern for column, pattern in zip(table.partition_by, table.patterns, strict=False)}


def _type_of(pattern: str) -> Type | None:
    """None for a column that stays as it is, such as one of `MM-dd`."""
    pieces = list(datepatterns.pieces(pattern))
    letters = {text[0] for text, is_field in pieces if is_field}
    if {"y", "M"} <= letters:
        return TIMESTAMP if "H" in letters else DATE
    if letters and len(pieces) == 1:
        return INT
    return None
