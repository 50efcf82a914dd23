"""Publishing to MySQL and MariaDB."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import PublishError, TransientError
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.publish.destinations.protocol import ALTER_WAIT_SECONDS, LOCK_SECONDS, Destination, TooNarrow

_TYPES = {"float": "DOUBLE", "timestamp": "DATETIME(6)", "binary": "LONGBLOB"}
# Of the texts in one index: so many characters of each, and so many in all.
_KEY_CHARACTERS = 191
_INDEX_CHARACTERS = 700
# What a packet needs beside its longest value.
_PACKET_OVERHEAD = 4096
# Named locks are shared by all the databases of a server, and their names have up to 64 characters.
_LOCK = "LEFT(CONCAT('hh:', %s, ':', DATABASE()), 64)"
_LOCK_WAIT_TIMEOUT = 1205
# A server that demands a primary key gets this one, which `SELECT *` does not show.
ROW_ID = "hh_row"
_ROW_ID_DEFINITION = f"{ROW_ID} BIGINT NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY"
_SETTINGS = """
    SHOW VARIABLES WHERE Variable_name
    IN ('version', 'max_allowed_packet', 'sql_require_primary_key', 'innodb_force_primary_key')
"""
# BI tools may take LONGTEXT for a document, so theirs is a VARCHAR of the first of these lengths that fits.
_LENGTHS = (255, 1024, 4096)
# A row's VARCHARs share 65,535 bytes, at four for a character, with its other columns.
_ROW_CHARACTERS = 14_000
_VARCHARS = """
    SELECT column_name, character_maximum_length FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = %s AND data_type = 'varchar'
"""
# With more columns than this, a table's widest possible row may not fit in half a page.
_MANY_COLUMNS = 150


class MySqlDestination(Destination):
    """A database of a MySQL or MariaDB server."""

    @cached_property
    def _settings(self) -> dict[str, str]:
        return dict(map(tuple, self.database.rows(sa.text(_SETTINGS))))

    @property
    def longest_value(self) -> int:
        """What fits in one packet."""
        return int(self._settings["max_allowed_packet"]) - _PACKET_OVERHEAD

    @property
    def _needs_primary_key(self) -> bool:
        return any(value == "ON" for name, value in self._settings.items() if name.endswith("primary_key"))

    @contextmanager
    def transaction(self, table: str) -> Iterator[sa.Connection]:
        """The lock is a named one. MySQL commits at each DDL statement, which would free a row's lock."""
        lock = [_digest(table)]
        with self.database.connect(is_bulk=True) as connection:
            try:
                if not self.execute(connection, f"SELECT GET_LOCK({_LOCK}, {LOCK_SECONDS})", lock).scalar():
                    raise TransientError(f"another process has been writing {table} for {LOCK_SECONDS} s")
                yield connection
                connection.commit()
            finally:
                # The server itself frees the lock of a connection that is lost.
                if not connection.invalidated:
                    connection.rollback()
                    self.execute(connection, f"SELECT RELEASE_LOCK({_LOCK})", lock)

    def column_type(self, column: Column, *, is_partition: bool) -> str:
        """Most of Hive's types are MySQL's too."""
        type_ = column.type
        if len(column.name) > 64 or type_.scale > 30:
            raise PublishError(
                f'MySQL cannot hold column "{column.name}":'
                " its limits are 64 characters in a name, and 30 decimal places"
            )
        if type_.is_text:
            return f"VARCHAR({_KEY_CHARACTERS})" if is_partition else "LONGTEXT"
        if type_.is_nested:
            return "JSON"
        return _TYPES.get(type_.name, str(type_).upper())

    def quote(self, name: str) -> str:
        """In backticks, and with any % doubled for the driver."""
        return quoting.name(name).replace("%", "%%")

    def table_options(self) -> str:
        """A table with transactions, whose text is compared exactly."""
        # The default collations take a, A and "a " for one value. Neither server knows the other's.
        collation = "utf8mb4_nopad_bin" if "MariaDB" in self._settings["version"] else "utf8mb4_0900_bin"
        return f"ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE={collation}"

    def index_bodies(self, columns: Sequence[Column]) -> list[str]:
        """MySQL indexes only the start of a text. A key's uniqueness is therefore a task's check."""
        texts = [column for column in columns if column.type.is_text or column.type.name == "binary"]
        keys = []
        for column in columns:
            key = self.quote(column.name)
            if column in texts:
                key += f"({min(_KEY_CHARACTERS, _INDEX_CHARACTERS // len(texts))})"
            keys.append(key)
        return [f"({', '.join(keys)})"]

    def try_to_alter(self, connection: sa.Connection, sql: str) -> bool:
        """The server's own wait for a table is a day in MariaDB, and a year in MySQL."""
        self.execute(connection, f"SET SESSION lock_wait_timeout = {ALTER_WAIT_SECONDS}")
        try:
            self.execute(connection, sql)
        except sa.exc.OperationalError as error:
            if error.orig and error.orig.args[0] == _LOCK_WAIT_TIMEOUT:
                return False
            raise
        finally:
            if not connection.invalidated:
                self.execute(connection, "SET SESSION lock_wait_timeout = DEFAULT")
        return True

    def definitions(self, table: Table) -> list[str]:
        """The columns, and a primary key if the server demands one."""
        definitions = [self.definition(column, is_partition=True) for column in table.partition_by]
        taken = _KEY_CHARACTERS * len(table.partition_by)
        for column in table.columns:
            definitions.append(self._definition_beside(column, taken))
            if column.type.is_text:
                taken += _LENGTHS[0]
        if self._needs_primary_key:
            definitions.append(_ROW_ID_DEFINITION)
        return definitions

    def create_table(
        self, connection: sa.Connection, name: str, table: Table, indexes: Sequence[Sequence[Column]]
    ) -> None:
        """A wide table is made even if its widest possible row would not fit, as its real rows may."""
        if len(table.columns) > _MANY_COLUMNS:
            self._allow_wide_tables(connection)
        super().create_table(connection, name, table, indexes)

    def add_column(self, connection: sa.Connection, name: str, column: Column) -> None:
        """The column is as `create_table` would have made it."""
        if len(sa.inspect(connection).get_columns(name)) > _MANY_COLUMNS:
            self._allow_wide_tables(connection)
        taken = sum(self._varchars(connection, name).values())
        self._change(connection, name, f"ADD {self._definition_beside(column, taken)}")

    def insert(
        self, connection: sa.Connection, name: str, columns: Sequence[Column], rows: list[tuple[Any, ...]]
    ) -> None:
        """Raises `TooNarrow` if a VARCHAR must first be widened."""
        if self.for_bi_tools:
            widths = self._varchars(connection, name)
            lengths = {
                column.name: max(len(row[at] or "") for row in rows)
                for at, column in enumerate(columns)
                if column.name in widths
            }
            if too_long := {column: length for column, length in lengths.items() if length > widths[column]}:
                raise TooNarrow(too_long)
        super().insert(connection, name, columns, rows)

    def widen(self, connection: sa.Connection, name: str, lengths: Mapping[str, int]) -> None:
        """A longer VARCHAR changes no row. Only LONGTEXT makes the server copy the table."""
        for column, length in lengths.items():
            taken = sum(width for each, width in self._varchars(connection, name).items() if each != column)
            self._change(connection, name, f"MODIFY {self.quote(column)} {_text_type(length, taken)}")

    def swap_in(self, connection: sa.Connection, new: str, name: str) -> None:
        """DDL is no part of a transaction here, but one RENAME of two tables is atomic."""
        old = f"hh_old_{_digest(name)}"
        renames = f"{self.quote(new)} TO {self.quote(name)}"
        if sa.inspect(connection).has_table(name):
            renames = f"{self.quote(name)} TO {self.quote(old)}, {renames}"
        self.drop_table(connection, old)
        self.alter(connection, name, f"RENAME TABLE {renames}")
        self.drop_table(connection, old)

    def _definition_beside(self, column: Column, taken: int) -> str:
        """A new column, in a table whose VARCHARs have `taken` so many characters."""
        definition = self.definition(column)
        if self.for_bi_tools and column.type.is_text:
            return f"{self.quote(column.name)} {_text_type(0, taken)}"
        return definition

    def _change(self, connection: sa.Connection, name: str, change: str) -> None:
        """Alter a table. The server may have come to demand a primary key since that was made."""
        if self._needs_primary_key:
            primary_key = sa.inspect(connection).get_pk_constraint(name)
            if not primary_key["constrained_columns"]:
                change += f", ADD {_ROW_ID_DEFINITION}"
        self.alter(connection, name, f"ALTER TABLE {self.quote(name)} {change}")

    def _varchars(self, connection: sa.Connection, name: str) -> dict[str, int]:
        return {row[0]: row[1] for row in self.execute(connection, _VARCHARS, [name])}

    def _allow_wide_tables(self, connection: sa.Connection) -> None:
        # MySQL lets only an administrator do this. Without it, the table is refused as too wide.
        with suppress(sa.exc.OperationalError):
            self.execute(connection, "SET SESSION innodb_strict_mode = OFF")


def _text_type(length: int, taken: int) -> str:
    """The narrowest type for texts of a length, in a table whose other VARCHARs have `taken` so much."""
    for width in _LENGTHS:
        if length <= width <= _ROW_CHARACTERS - taken:
            return f"VARCHAR({width})"
    return "LONGTEXT"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
