"""What publishing needs from a database."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from honeyhouse.errors import PublishError, TransientError
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.state.database import Database

# How long a writer waits for another on the same table.
LOCK_SECONDS = 600
# A change of shape waits for every open transaction that has read the table, and new readers queue behind
# it. So it waits only briefly, lets them through, and tries again.
ALTER_WAIT_SECONDS = 1
_ALTER_TRIES = 10


class TooNarrow(PublishError):
    """Some columns must first be widened, to so many characters each."""

    def __init__(self, lengths: Mapping[str, int]) -> None:
        super().__init__(f'column "{min(lengths)}" is too narrow for its values')
        self.lengths = lengths


class Destination(ABC):
    """A database that holds published tables. It knows nothing of the ledger, the leases or the engine.

    A subclass supplies the abstract methods. The others are standard SQL, to be overridden where a
    database differs. Methods raise `PublishError` for what the database cannot hold.
    """

    # How the driver marks a parameter.
    placeholder = "%s"
    # Whether a text may have the character NUL.
    holds_nul = True

    def __init__(self, database: Database, *, for_bi_tools: bool = False) -> None:
        """One `for_bi_tools` is a target's `publish_to`. Its types are those that such tools work with."""
        self.database = database
        self.for_bi_tools = for_bi_tools

    @property
    def longest_value(self) -> int:
        """The most bytes in one value."""
        return 1_000_000_000

    def connect(self) -> AbstractContextManager[sa.Connection]:
        """A connection for reading.

        The driver's errors leave the block as `TransientError` if another try may succeed, or else as
        `EngineError`.
        """
        return self.database.connect()

    @abstractmethod
    def transaction(self, table: str) -> AbstractContextManager[sa.Connection]:
        """A transaction that commits when the block ends, and that waits for any other on the same table.

        The lock must last to the end of the block, even where DDL commits by itself. Errors are as for
        `connect`.
        """

    @abstractmethod
    def column_type(self, column: Column, *, is_partition: bool) -> str:
        """The type in which the database stores a column."""

    def adapt(self, column: Column, values: list[Any]) -> list[Any]:
        """A column's Python values as the driver takes them. Nested ones are already JSON text."""
        return values

    def quote(self, name: str) -> str:
        """A name, as it is written in a statement that `execute` runs."""
        quoted = '"' + name.replace('"', '""') + '"'
        return quoted.replace("%", "%%")

    def table_options(self) -> str:
        """What follows the columns in CREATE TABLE."""
        return ""

    def index_bodies(self, columns: Sequence[Column]) -> list[str]:
        """What follows the table's name in each CREATE INDEX that serves some columns."""
        return [f"({', '.join(self.quote(column.name) for column in columns)})"]

    def execute(
        self, connection: sa.Connection, sql: str, values: Sequence[str] = ()
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        """Run one statement, which has a `placeholder` for each value."""
        return connection.exec_driver_sql(sql, tuple(values))

    def try_to_alter(self, connection: sa.Connection, sql: str) -> bool:
        """Run DDL on a table that may be in use. False if it was, for `ALTER_WAIT_SECONDS`."""
        self.execute(connection, sql)
        return True

    def alter(self, connection: sa.Connection, name: str, sql: str) -> None:
        """Run DDL on the table `name` without holding its readers up."""
        for _ in range(_ALTER_TRIES):
            if self.try_to_alter(connection, sql):
                return
            time.sleep(ALTER_WAIT_SECONDS)
        raise TransientError(
            f"{self.database.label}: {name} cannot be altered, as another session's transaction has it open",
            remedy="End that transaction, or have its client use autocommit. The next run tries again.",
        )

    def definitions(self, table: Table) -> list[str]:
        """What CREATE TABLE lists: the partition columns first."""
        columns = [self.definition(column, is_partition=True) for column in table.partition_by]
        return columns + [self.definition(column, is_partition=False) for column in table.columns]

    def definition(self, column: Column, *, is_partition: bool = False) -> str:
        """A column's name and type."""
        return f"{self.quote(column.name)} {self.column_type(column, is_partition=is_partition)}"

    def create_table(
        self, connection: sa.Connection, name: str, table: Table, indexes: Sequence[Sequence[Column]]
    ) -> None:
        """Make an empty table."""
        columns = ", ".join(self.definitions(table))
        self.execute(connection, f"CREATE TABLE {self.quote(name)} ({columns}) {self.table_options()}")
        for index in indexes:
            for body in self.index_bodies(index):
                self.create_index(connection, name, body)

    def create_index(self, connection: sa.Connection, name: str, body: str) -> None:
        """Make one of the indexes that `index_bodies` gave."""
        self.execute(connection, f"CREATE INDEX hh_{uuid4().hex} ON {self.quote(name)} {body}")

    def add_column(self, connection: sa.Connection, name: str, column: Column) -> None:
        """Give a table one more column, which is NULL in the rows that it has."""
        self.alter(connection, name, f"ALTER TABLE {self.quote(name)} ADD {self.definition(column)}")

    def widen(self, connection: sa.Connection, name: str, lengths: Mapping[str, int]) -> None:
        """Make room in some columns. Only a destination whose `insert` raises `TooNarrow` is asked to."""
        raise NotImplementedError

    def drop_table(self, connection: sa.Connection, name: str) -> None:
        """Remove a table, if it is there."""
        self.alter(connection, name, f"DROP TABLE IF EXISTS {self.quote(name)}")

    def swap_in(self, connection: sa.Connection, new: str, name: str) -> None:
        """Give the table `new` the place of the table `name`, so that no reader finds neither."""
        self.drop_table(connection, name)
        self.execute(connection, f"ALTER TABLE {self.quote(new)} RENAME TO {self.quote(name)}")

    def insert(
        self, connection: sa.Connection, name: str, columns: Sequence[Column], rows: list[tuple[Any, ...]]
    ) -> None:
        """Add one or more rows, whose values have been through `adapt`."""
        names = ", ".join(self.quote(column.name) for column in columns)
        placeholders = ", ".join(self.placeholder for _ in columns)
        connection.exec_driver_sql(f"INSERT INTO {self.quote(name)} ({names}) VALUES ({placeholders})", rows)

    def delete(self, connection: sa.Connection, name: str, partition: Mapping[str, str]) -> None:
        """Remove the rows of a partition, which is given by its columns' values."""
        self.execute(connection, f"DELETE {self._rows_of(name, partition)}", list(partition.values()))

    def count(self, connection: sa.Connection, name: str, partition: Mapping[str, str]) -> int:
        """How many rows a partition has."""
        sql = f"SELECT count(*) {self._rows_of(name, partition)}"
        return int(self.execute(connection, sql, list(partition.values())).scalar_one())

    def _rows_of(self, name: str, partition: Mapping[str, str]) -> str:
        sql = f"FROM {self.quote(name)}"
        if partition:
            tests = (f"{self.quote(column)} = {self.placeholder}" for column in partition)
            sql += f" WHERE {' AND '.join(tests)}"
        return sql
