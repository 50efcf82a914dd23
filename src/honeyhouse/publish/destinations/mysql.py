"""Publishing to MySQL and MariaDB."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import sqlalchemy as sa

from honeyhouse.errors import PublishError, TransientError
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tables import Column
from honeyhouse.publish.destinations.protocol import Destination
from honeyhouse.state.database import Database

_TYPES = {"float": "DOUBLE", "timestamp": "DATETIME(6)", "binary": "LONGBLOB"}
# Of the texts in one index: so many characters of each, and so many in all.
_KEY_CHARACTERS = 191
_INDEX_CHARACTERS = 700
# What a packet needs beside its longest value.
_PACKET_OVERHEAD = 4096
# Named locks are shared by all the databases of a server, and their names have up to 64 characters.
_LOCK = "LEFT(CONCAT('hh:', %s, ':', DATABASE()), 64)"
_LOCK_SECONDS = 600


class MySqlDestination(Destination):
    """A database of a MySQL or MariaDB server."""

    def __init__(self, database: Database) -> None:
        self._database = database
        [(version, packet)] = database.rows(sa.text("SELECT VERSION(), @@max_allowed_packet"))
        self.longest_value = packet - _PACKET_OVERHEAD
        # The default collations take a, A and "a " for one value. Neither server knows the other's.
        self._collation = "utf8mb4_nopad_bin" if "MariaDB" in version else "utf8mb4_0900_bin"

    def connect(self) -> AbstractContextManager[sa.Connection]:
        """A connection from the database's pool."""
        return self._database.connect()

    @contextmanager
    def transaction(self, table: str) -> Iterator[sa.Connection]:
        """The lock is a named one. MySQL commits at each DDL statement, which would free a row's lock."""
        lock = [_digest(table)]
        with self.connect() as connection:
            try:
                if not self.execute(connection, f"SELECT GET_LOCK({_LOCK}, {_LOCK_SECONDS})", lock).scalar():
                    raise TransientError(f"another process has been writing {table} for {_LOCK_SECONDS} s")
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
        return f"ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE={self._collation}"

    def index_keys(self, columns: Sequence[Column]) -> list[str]:
        """MySQL indexes only the start of a text. A key's uniqueness is therefore a task's check."""
        texts = [column for column in columns if column.type.is_text or column.type.name == "binary"]
        keys = []
        for column in columns:
            key = self.quote(column.name)
            if column in texts:
                key += f"({min(_KEY_CHARACTERS, _INDEX_CHARACTERS // len(texts))})"
            keys.append(key)
        return keys

    def swap_in(self, connection: sa.Connection, new: str, name: str) -> None:
        """DDL is no part of a transaction here, but one RENAME of two tables is atomic."""
        old = f"hh_old_{_digest(name)}"
        renames = f"{self.quote(new)} TO {self.quote(name)}"
        if sa.inspect(connection).has_table(name):
            renames = f"{self.quote(name)} TO {self.quote(old)}, {renames}"
        self.drop_table(connection, old)
        self.execute(connection, f"RENAME TABLE {renames}")
        self.drop_table(connection, old)


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
