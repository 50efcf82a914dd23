"""What the ledger knows of tables, partitions and steps, as plain values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.periods import Grain, Period

# In place of a step's code, when what it built is not known to be the work of any code in the project.
OTHER_CODE = "other"


class Marks(NamedTuple):
    """What a reader must be told of a partition's input. Both pass to the partitions that read it."""

    # More input is still awaited.
    partial: bool = False
    # The input has nothing for the period, so a zero here means "not known".
    no_input: bool = False


class Kept(NamedTuple):
    """What a partition keeps of another, or of its earlier self, whose rows it has."""

    # With none, it gets a new one.
    version: int | None = None
    # As in `Partition`.
    same_since: datetime | None = None
    has_old_columns: bool = False


class Written(NamedTuple):
    """A partition that a commit replaced with so many `rows`, or with None, dropped."""

    partition: str
    period: Period
    rows: int | None
    # The period of the step that wrote it.
    step: Period
    marks: Marks
    kept: Kept = Kept()


@dataclass(frozen=True)
class Partition:
    """A committed partition. It covers `period`, and was written by the step of the period `step`."""

    name: str
    period: Period
    step: Period
    # It changes when the rows or the columns do, and never stands for two sets of rows.
    version: int
    # That of the table when it was written. It rises with each change of a column's type.
    generation: int
    rows: int
    partial: bool
    built_at: datetime
    no_input: bool = False
    # If it has been built again and came out the same: when it was first built with these rows.
    same_since: datetime | None = None
    # That of the table when it was given its columns.
    revision: int = 0

    @property
    def changed_at(self) -> datetime:
        """When it got the rows that it has."""
        return self.same_since or self.built_at

    @property
    def marks(self) -> Marks:
        """`partial` and `no_input`, as one value."""
        return Marks(self.partial, self.no_input)


@dataclass(frozen=True)
class StoredTable:
    """A table as it was last committed, with its partitions in order of period.

    `expired` has the periods that `retention` took from it, and when. A table without periods has none.
    """

    table: Table
    node: str
    known_types: Mapping[str, str]
    generation: int
    revision: int
    partitions: Mapping[str, Partition]
    expired: Mapping[Period, datetime] = field(default_factory=dict)
    # Those of them that were read in place, and whose files are not loaded yet. A load brings them back.
    awaited: frozenset[Period] = frozenset()
    # Someone else fills it, and the ledger has only a list of its partitions.
    is_outside: bool = False
    # The revision at which its columns last changed.
    reshaped_at: int = 0
    # The names of the columns that it has lost since all its partitions last had the same ones.
    removed: tuple[str, ...] = ()

    def has_expired(self, period: Period) -> bool:
        """Whether a period has expired, or lies in one that did while the table had a coarser grain."""
        return bool(self.expired) and any(
            Period.holding(period.start, grain) in self.expired for grain in (period.grain, Grain.DAY)
        )

    def has_old_columns(self, partition: Partition) -> bool:
        """Whether a partition was written before the table's columns last changed."""
        return partition.revision < self.reshaped_at

    def removed_columns(self) -> tuple[Column, ...]:
        """The columns that the table no longer has, and that a partition which was not rebuilt still may."""
        names = [name for name in self.removed if name in self.known_types]
        if not (names and any(map(self.has_old_columns, self.partitions.values()))):
            return ()
        from honeyhouse.hiveql import syntax

        return tuple(Column(name, syntax.parse_type(self.known_types[name])) for name in names)

    def as_it_is(self, partition: Partition) -> Kept:
        """What a partition keeps if its rows are only moved."""
        return Kept(partition.version, partition.changed_at, self.has_old_columns(partition))

    @property
    def is_mixed(self) -> bool:
        """Whether a change of type has reached only some of the partitions."""
        return any(each.generation != self.generation for each in self.partitions.values())

    def conflict(self, table: Table) -> str | None:
        """Why partitions of this shape cannot lie beside those stored, if they cannot."""
        return conflict(self.table, self.known_types, table)


def conflict(stored: Table, known_types: Mapping[str, str], table: Table) -> str | None:
    """Why partitions of a table's new shape cannot lie beside those of its stored shape, if they cannot."""
    if stored.grain is not table.grain:
        return f"its partitions change from {stored.grain} to {table.grain}"
    if stored.partition_by != table.partition_by:
        return f"its partition columns change from ({_listed(stored)}) to ({_listed(table)})"
    for column in table.columns:
        if (old := known_types.get(column.name, str(column.type))) != str(column.type):
            return f'column "{column.name}" changes from {old} to {column.type}'
    return None


def _listed(table: Table) -> str:
    return ", ".join(f"{column.name} {column.type}" for column in table.partition_by)


@dataclass(frozen=True)
class Intent:
    """A commit that has begun: the code behind it, and the partitions that it may have touched."""

    code: str
    partitions: Mapping[str, list[str]]


@dataclass(frozen=True)
class StepRecord:
    """What the ledger knows of one period of one node. The default is a step that was never tried."""

    # The hash of the code that built it. None until it has succeeded.
    code: str | None = None
    # For each table, a digest of the versions that were read.
    inputs: Mapping[str, str] = field(default_factory=dict)
    # A person asked for it although a clean rebuild would not have it so, and therefore it is kept.
    pinned: bool = False
    built_at: datetime | None = None
    # The `warn` checks that it failed.
    warnings: tuple[str, ...] = ()
    # Set from the start of a commit to its end.
    intent: Intent | None = None
    # Why its last try failed.
    error: str | None = None
    failed_at: datetime | None = None
    # For each table partitioned by time, the earliest period that was read. Format 1 has None here.
    oldest_read: Mapping[str, Period] | None = None
    # The tables of which it should have read periods that had already expired.
    lacking: tuple[str, ...] = ()
    # Set from its commit until its partitions are in the database too.
    is_publishing: bool = False
    # The task's `logic`, by which a mere change of names is told from any other.
    logic: tuple[str, ...] = ()
    # How long it took. If this is None when it is committed, the commit measures it.
    seconds: float | None = None

    def with_tables_renamed(self, new_names: Mapping[str, str]) -> StepRecord:
        """The record, with some of the tables that it read under new names. These are by their old ones."""
        oldest_read = self.oldest_read
        if oldest_read is not None:
            oldest_read = {new_names.get(name, name): each for name, each in oldest_read.items()}
        return replace(
            self,
            inputs={new_names.get(name, name): digest for name, digest in self.inputs.items()},
            oldest_read=oldest_read,
            lacking=tuple(new_names.get(name, name) for name in self.lacking),
        )

    def is_behind(self, code: str) -> bool:
        """Whether the step was cut short, or was built by other code."""
        return self.intent is not None or self.code not in (None, code)


def table_to_json(table: Table) -> dict[str, Any]:
    """A table's shape, as the ledger keeps it."""
    return {
        "columns": [[column.name, str(column.type), column.hidden] for column in table.columns],
        "partition_by": [[column.name, str(column.type), column.hidden] for column in table.partition_by],
        "grain": str(table.grain),
        "patterns": list(table.patterns),
    }


def table_from_json(name: str, shape: Mapping[str, Any]) -> Table:
    """The inverse of `table_to_json`."""
    # sqlglot is slow to import, and a run that finds nothing changed reads no shape.
    from honeyhouse.hiveql import syntax

    def columns(key: str) -> tuple[Column, ...]:
        return tuple(Column(column, syntax.parse_type(kind), hidden) for column, kind, hidden in shape[key])

    return Table(
        name, columns("columns"), columns("partition_by"), Grain(shape["grain"]), tuple(shape["patterns"])
    )
