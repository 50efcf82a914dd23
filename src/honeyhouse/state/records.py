"""What the ledger knows of tables, partitions and steps, as plain values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from honeyhouse.hiveql import syntax
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.periods import Grain, Period


@dataclass(frozen=True)
class Partition:
    """`version` rises with each commit to the table, and is never used twice."""

    name: str
    period: Period
    step: Period
    version: int
    generation: int
    rows: int
    partial: bool
    built_at: datetime


@dataclass(frozen=True)
class StoredTable:
    """A table as it was last committed, with its partitions in order of period.

    `expired` has the periods that `retention` took from it, and when.
    """

    table: Table
    node: str
    known_types: Mapping[str, str]
    generation: int
    revision: int
    partitions: Mapping[str, Partition]
    expired: Mapping[Period, datetime] = field(default_factory=dict)

    def has_expired(self, period: Period) -> bool:
        """Whether a period has expired, or lies in one that did while the table had a coarser grain."""
        return bool(self.expired) and any(
            Period.holding(period.start, grain) in self.expired for grain in (period.grain, Grain.DAY)
        )

    @property
    def is_mixed(self) -> bool:
        """Whether a change of type has reached only some of the partitions."""
        return any(each.generation != self.generation for each in self.partitions.values())

    def conflict(self, table: Table) -> str | None:
        """Why partitions of this shape cannot lie beside those stored, if they cannot."""
        return conflict(self.table, self.known_types, table)


def conflict(stored: Table, known_types: Mapping[str, str], table: Table) -> str | None:
    if (stored.grain, stored.partition_by) != (table.grain, table.partition_by):
        return f"its partitions change from {stored.grain} to {table.grain}"
    for column in table.columns:
        if (old := known_types.get(column.name, str(column.type))) != str(column.type):
            return f'column "{column.name}" changes from {old} to {column.type}'
    return None


@dataclass(frozen=True)
class Intent:
    """A commit that has begun: the code behind it, and the partitions that it may have touched."""

    code: str
    partitions: Mapping[str, list[str]]


@dataclass(frozen=True)
class StepRecord:
    """`inputs` has a digest, for each table, of the versions that were read.

    A `pinned` step was asked for outside the range that its sources' data gives, and so it is
    kept although a clean rebuild would not have it.
    """

    code: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    pinned: bool = False
    built_at: datetime | None = None
    warnings: tuple[str, ...] = ()
    intent: Intent | None = None
    error: str | None = None
    failed_at: datetime | None = None

    def is_behind(self, code: str) -> bool:
        """Whether the step was cut short, or was built by other code."""
        return self.intent is not None or self.code not in (None, code)


def table_to_json(table: Table) -> dict[str, Any]:
    return {
        "columns": [[column.name, str(column.type), column.hidden] for column in table.columns],
        "partition_by": [[column.name, str(column.type), column.hidden] for column in table.partition_by],
        "grain": str(table.grain),
        "patterns": list(table.patterns),
    }


def table_from_json(name: str, shape: Mapping[str, Any]) -> Table:
    columns, partition_by = (
        tuple(Column(column, syntax.parse_type(kind), hidden) for column, kind, hidden in shape[key])
        for key in ("columns", "partition_by")
    )
    return Table(name, columns, partition_by, Grain(shape["grain"]), tuple(shape["patterns"]))
