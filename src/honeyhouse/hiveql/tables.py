"""Tables as queries see them: columns, partitions, and the calendar that partitions follow."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.types import STRING, Type
from honeyhouse.periods import Grain, Period

# The start of the names that Honeyhouse keeps for itself.
INTERNAL = "hh_"


@dataclass(frozen=True, slots=True)
class Column:
    """A `hidden` column is stored, but `*` leaves it out."""

    name: str
    type: Type
    hidden: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """A table's shape.

    `patterns` are Java date patterns, one for each leading partition column, that spell a
    period of `grain`. `staged` is set on rows that an engine holds aside, and tells it where.
    """

    name: str
    columns: tuple[Column, ...]
    partition_by: tuple[Column, ...] = ()
    grain: Grain = Grain.NONE
    patterns: tuple[str, ...] = ()
    staged: str | None = None
    # In a script, the text that the table's row format takes for NULL.
    null_text: str | None = field(default=None, compare=False)

    @staticmethod
    def by_period(name: str, columns: tuple[Column, ...], grain: Grain) -> Table:
        """A table with Honeyhouse's own partition columns, `ds` and `hr`."""
        count = {Grain.NONE: 0, Grain.HOUR: 2}.get(grain, 1)
        partition_by = (Column("ds", STRING), Column("hr", STRING))[:count]
        return Table(name, columns, partition_by, grain, ("yyyy-MM-dd", "HH")[:count])

    @property
    def is_internal(self) -> bool:
        return self.name.startswith(INTERNAL)

    @property
    def all_columns(self) -> tuple[Column, ...]:
        return self.columns + self.partition_by

    def values_of(self, period: Period) -> dict[str, str]:
        """The partition columns' values in a period."""
        return {
            column.name: datepatterns.spell(period.start, pattern)
            for column, pattern in zip(self.partition_by, self.patterns, strict=False)
        }

    def partition_of(self, period: Period) -> str:
        return partition_name(self.values_of(period))


def partition_name(values: Mapping[str, str]) -> str:
    """A partition as Hive names it, `ds=2024-03-01/hr=07`; empty for an unpartitioned table."""
    return "/".join(f"{name}={quote(value, safe='')}" for name, value in values.items())


def partition_values(partition: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in partition.split("/") if part)
    return {name: unquote(value) for name, _, value in pairs}
