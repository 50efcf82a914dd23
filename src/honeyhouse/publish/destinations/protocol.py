"""What publishing needs from a database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from honeyhouse.hiveql.tables import Column, Table


class Destination(ABC):
    """A database that holds published tables. It knows nothing of the ledger, the leases or the engine.

    A subclass supplies the abstract methods. The others are standard SQL, to be overridden where a
    database differs. Methods raise `PublishError` for what the database cannot hold.
    """

    # How the driver marks a parameter.
    placeholder = "%s"
    # The most bytes in one value.
    longest_value = 1_000_000_000

    @abstractmethod
    def connect(self) -> AbstractContextManager[sa.Connection]:
        """A connection for reading.

        The driver's errors leave the block as `TransientError` if another try may succeed, or else as
        `EngineError`.
        """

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

    def index_keys(self, columns: Sequence[Column]) -> list[str]:
        """What CREATE INDEX lists for some columns."""
        return [self.quote(column.name) for column in columns]

    def execute(
        self, connection: sa.Connection, sql: str, values: Sequence[str] = ()
    ) -> sa.CursorResult[Any]:
        """Run one statement, which has a `placeholder` for each value."""
        return connection.exec_driver_sql(sql, tuple(values))

    def create_table(
        self, connection: sa.Connection, name: str, table: Table, indexes: Sequence[Sequence[Column]]
    ) -> None:
        """Make an empty table, with the partition columns first."""
        columns = [self._definition(column, is_partition=True) for column in table.partition_by]
        columns += [self._definition(column, is_partition=False) for column in table.columns]
        self.execute(
            connection, f"CREATE TABLE {self.quote(name)} ({', '.join(columns)}) {self.table_options()}"
        )
        for index in indexes:
            keys = ", ".join(self.index_keys(index))
            self.execute(connection, f"CREATE INDEX hh_{uuid4().hex} ON {self.quote(name)} ({keys})")

    def add_column(self, connection: sa.Connection, name: str, column: Column) -> None:
        """Give a table one more column, which is NULL in the rows that it has."""
        definition = self._definition(column, is_partition=False)
        self.execute(connection, f"ALTER TABLE {self.quote(name)} ADD {definition}")

    def drop_table(self, connection: sa.Connection, name: str) -> None:
        """Remove a table, if it is there."""
        self.execute(connection, f"DROP TABLE IF EXISTS {self.quote(name)}")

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

    def _definition(self, column: Column, *, is_partition: bool) -> str:
        return f"{self.quote(column.name)} {self.column_type(column, is_partition=is_partition)}"

    def _rows_of(self, name: str, partition: Mapping[str, str]) -> str:
        sql = f"FROM {self.quote(name)}"
        if partition:
            tests = (f"{self.quote(column)} = {self.placeholder}" for column in partition)
            sql += f" WHERE {' AND '.join(tests)}"
        return sql
