"""What every engine does. It speaks typed HiveQL trees, Hive types and Arrow rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Staged:
    """Rows that an engine holds aside, unseen by others. A `Scan` of `table` reads them."""

    table: Table
    rows: int


class Tally(NamedTuple):
    """What one file gave to one partition.

    `latest` is the last time that a row itself bore. `earliest` is the first, or None if any row bore none.
    """

    file_id: int
    partition: str
    rows: int
    latest: datetime | None
    earliest: datetime | None


@dataclass
class Parsed:
    """The rows of raw records, by partition, and their rejects."""

    partitions: dict[str, Staged] = field(default_factory=dict)
    tallies: list[Tally] = field(default_factory=list)
    rejects: Staged | None = None


class Found(NamedTuple):
    """A table that someone else fills. A partition's `stamp` changes when it is rewritten."""

    table: Table
    partitions: Callable[[], list[str]]
    stamp: Callable[[str], str]


class Engine(Protocol):
    """Runs queries and stores tables, whether in this process or on a cluster.

    Methods raise `SqlError` for what the engine refuses, `TransientError` where another try
    may succeed, and `EngineError` otherwise. One thread uses an engine; any may `cancel`.
    """

    # The most input rows for which it pays to build several periods in one statement.
    batch_rows: int
    # How many steps to take side by side, unless a person says.
    default_jobs: int

    def sibling(self) -> Engine:
        """An engine for another thread. It shares any limit on memory, and is closed before this one."""

    def validate(self, query: Query) -> None:
        """Refuse a query to which this engine cannot give Hive's answer. Needs no server."""

    def query(self, query: Query) -> pa.RecordBatchReader:
        """Stream a query's rows, in the schema of `hiveql.arrow.schema(query.columns)`."""

    def stage(self, query: Query) -> Staged:
        """Store a query's rows aside."""

    def upload(self, batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...]) -> Staged:
        """Store rows aside, in flat memory. Each batch has the schema of `hiveql.arrow.schema(columns)`."""

    def append(self, table: Table, partition: str, staged: Staged) -> Staged:
        """Store aside a partition's rows followed by some staged ones, in flat memory."""

    def restage(self, table: Table, rows: Mapping[str, int]) -> dict[str, Staged]:
        """Store aside the rows of some committed partitions, with no query. `rows` says how many each has."""

    def split(self, staged: Staged, columns: tuple[Column, ...], key: Column, count: int) -> list[Staged]:
        """Some columns of staged rows, in `count` parts by their `key`, from 0. Rows keep their order."""

    def parse(self, feeds: Iterable[tuple[Query, pa.RecordBatch]], table: Table) -> Parsed:
        """Stage a source's rows and rejects, in flat memory.

        Each batch is rows of `descriptors.records.RECORDS`, and comes with the compiled SELECT
        over that table which parses it. `descriptors.records` describes the SELECT's columns.
        """

    def commit(self, table: Table, partition: str, staged: Staged) -> None:
        """Make staged rows the whole of a partition, in one atomic act.

        The table is created, or given the shape of `table`, as needed. Columns go by name, and
        one that an older partition lacks reads there as NULL.
        """

    def commit_all(self, table: Table, staged: Mapping[str, Staged]) -> None:
        """As `commit`, for several partitions. Each is replaced in an atomic act of its own."""

    def same_rows(self, table: Table, staged: Mapping[str, Staged]) -> set[str]:
        """Those of some partitions that are known to hold just the staged rows, in any order, already."""

    def drop(self, table: Table, partition: str) -> None:
        """Remove a partition, if it is there."""

    def drop_table(self, table: Table) -> None:
        """Remove a table with all its partitions, if it is there."""

    def missing(self, table: Table, rows: Mapping[str, int]) -> set[str]:
        """Those of some committed partitions whose files have gone. `rows` says how many each should have.

        It needs only the storage, and reads no file's content.
        """

    def outside(self, name: str) -> Found | None:
        """A table as the engine's own catalog has it, if it has. Its `grain` is not known."""

    def discard(self) -> None:
        """Remove all that this engine has staged and not committed."""

    def purge(self) -> None:
        """Delete at once the files of replaced and dropped partitions, and what dead processes had staged."""

    def cancel(self) -> None:
        """Stop the running statement, which then raises `EngineError`."""

    def close(self) -> None:
        """Release connections and scratch files."""
