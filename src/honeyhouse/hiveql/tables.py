"""Tables as queries see them: columns, partitions, and the calendar that partitions follow."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import quote, unquote

from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.types import STRING, Type
from honeyhouse.periods import ALWAYS, Grain, Period

# The start of the names that Honeyhouse keeps for itself.
INTERNAL = "hh_"
# The start of the names of environments' own tables: `hh_env_dev.daily`.
ENVIRONMENT = f"{INTERNAL}env_"
# The start of the names of a script's working tables, which no SQL can spell.
STORE = "~"


@dataclass(frozen=True, slots=True)
class Column:
    """A name and a Hive type. A `hidden` column is stored, but `*` leaves it out."""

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
        """Whether this is a table that Honeyhouse keeps for its own use."""
        return self.name.startswith(INTERNAL)

    @property
    def all_columns(self) -> tuple[Column, ...]:
        """The stored columns and then the partition columns, in the order that `*` gives them."""
        return self.columns + self.partition_by

    def without(self, names: Collection[str]) -> Table:
        """The table less some columns, of which none may tell the period."""
        columns = tuple(each for each in self.columns if each.name not in names)
        partition_by = tuple(each for each in self.partition_by if each.name not in names)
        return replace(self, columns=columns, partition_by=partition_by)

    def values_of(self, period: Period) -> dict[str, str]:
        """The partition columns' values in a period."""
        return {
            column.name: datepatterns.spell(period.start, pattern)
            for column, pattern in zip(self.partition_by, self.patterns, strict=False)
        }

    def period_of(self, values: Mapping[str, str]) -> Period | None:
        """The inverse of `values_of`. None if the values are no date in the table's patterns."""
        if self.grain is Grain.NONE:
            return ALWAYS
        written = {column.name: values[column.name] for column in self.partition_by[: len(self.patterns)]}
        shape = ""
        letters = []
        for text, is_field in datepatterns.pieces("/".join(self.patterns)):
            if is_field:
                shape += r"(\d{1,4})" if text in ("y", "yyyy") else r"(\d{1,2})"
                letters.append(text[0])
            else:
                shape += re.escape(text)
        if not (match := re.fullmatch(shape, "/".join(written.values()))):
            return None
        parts = dict(zip(letters, map(int, match.groups()), strict=True))
        year = parts["y"] + 2000 if parts["y"] < 100 else parts["y"]
        try:
            moment = datetime(year, parts["M"], parts.get("d", 1), parts.get("H", 0))
        except ValueError:
            return None
        return Period.holding(moment, self.grain) if 1900 <= moment.year <= 2999 else None

    def partition_of(self, period: Period) -> str:
        """The name of a period's partition, such as `ds=2024-03-01`."""
        return partition_name(self.values_of(period))


@dataclass(frozen=True)
class FormerNames:
    """What a table was called before a rename, and by their new names, what some of its columns were."""

    table: str
    columns: Mapping[str, str]

    def column(self, name: str) -> str:
        """The former name of a column, which may be the one that it has."""
        return self.columns.get(name, name)


def partition_name(values: Mapping[str, str]) -> str:
    """A partition as Hive names it, `ds=2024-03-01/hr=07`; empty for an unpartitioned table."""
    return "/".join(f"{name}={quote(value, safe='')}" for name, value in values.items())


def partition_values(partition: str) -> dict[str, str]:
    """The inverse of `partition_name`: each partition column's value."""
    pairs = (part.partition("=") for part in partition.split("/") if part)
    return {name: unquote(value) for name, _, value in pairs}
