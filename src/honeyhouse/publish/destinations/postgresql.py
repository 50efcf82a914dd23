"""Publishing to PostgreSQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import PublishError
from honeyhouse.hiveql.tables import Column
from honeyhouse.publish.destinations.protocol import ALTER_WAIT_SECONDS, LOCK_SECONDS, Destination

_TYPES = {"tinyint": "SMALLINT", "float": "DOUBLE PRECISION", "double": "DOUBLE PRECISION", "binary": "BYTEA"}
# It cuts a longer name short, with only a notice.
_NAME_BYTES = 63
_LOCK_NOT_AVAILABLE = "55P03"
_HAS_DEPENDENTS = "2BP01"
_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = quote_ident(%s)::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_INDEXES = """
    SELECT relname, pg_get_indexdef(indexrelid) FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    WHERE indrelid = quote_ident(%s)::regclass AND starts_with(relname, 'hh_')
"""


class PostgreSqlDestination(Destination):
    """The first schema on the user's `search_path`, in a database of a PostgreSQL server."""

    holds_nul = False

    @contextmanager
    def transaction(self, table: str) -> Iterator[sa.Connection]:
        """The lock is an advisory one, since the table may not be there yet."""
        with self.database.transaction(is_bulk=True) as connection:
            self._limit_waits(connection, LOCK_SECONDS)
            self.execute(connection, "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"hh:{table}"])
            yield connection

    def column_type(self, column: Column, *, is_partition: bool) -> str:
        """JSONB, unlike JSON, can be compared and grouped by."""
        if column.type.is_text:
            return "TEXT"
        if column.type.is_nested:
            return "JSONB"
        return _TYPES.get(column.type.name, str(column.type).upper())

    def quote(self, name: str) -> str:
        """A name that is too long is refused."""
        if len(name.encode()) > _NAME_BYTES:
            raise PublishError(f'PostgreSQL cannot hold the name "{name}": its limit is {_NAME_BYTES} bytes')
        return super().quote(name)

    def index_bodies(self, columns: Sequence[Column]) -> list[str]:
        """A B-tree refuses a row whose key is over 2,700 bytes. So each text gets a radix tree of its own."""
        short = [column for column in columns if not (column.type.is_text or column.type.name == "binary")]
        bodies = super().index_bodies(short) if short else []
        return bodies + [f"USING spgist ({self.quote(each.name)})" for each in columns if each.type.is_text]

    def try_to_alter(self, connection: sa.Connection, sql: str) -> bool:
        """A savepoint keeps the transaction usable after a wait that was given up."""
        try:
            with connection.begin_nested():
                self._limit_waits(connection, ALTER_WAIT_SECONDS)
                self.execute(connection, sql)
                self._limit_waits(connection, LOCK_SECONDS)
        except sa.exc.DBAPIError as error:
            cause: Any = error.orig
            if cause.sqlstate == _LOCK_NOT_AVAILABLE:
                return False
            if cause.sqlstate == _HAS_DEPENDENTS:
                raise PublishError(
                    f"{self.database.label}: {cause.diag.message_primary}: {cause.diag.message_detail}",
                    remedy="Change or drop the view.",
                ) from None
            raise
        return True

    def swap_in(self, connection: sa.Connection, new: str, name: str) -> None:
        """The table is refilled in place, as its grants, policies and views would not pass to another."""
        if not sa.inspect(connection).has_table(name):
            super().swap_in(connection, new, name)
            return
        table = self.quote(name)
        self.alter(connection, name, f"TRUNCATE {table}")
        for index, _ in self.execute(connection, _INDEXES, [name]).all():
            self.execute(connection, f"DROP INDEX {self.quote(index)}")
        present = self._columns(connection, name)
        wanted = self._columns(connection, new)
        for column, type_ in present.items():
            if wanted.get(column) != type_:
                self.alter(connection, name, f"ALTER TABLE {table} DROP {self.quote(column)}")
        for column, type_ in wanted.items():
            if present.get(column) != type_:
                self.execute(connection, f"ALTER TABLE {table} ADD {self.quote(column)} {type_}")
        names = ", ".join(map(self.quote, wanted))
        self.execute(connection, f"INSERT INTO {table} ({names}) SELECT {names} FROM {self.quote(new)}")
        for _, definition in self.execute(connection, _INDEXES, [new]).all():
            body = re.sub(r"^.*? (?=USING )", "", definition, count=1)
            self.create_index(connection, name, body.replace("%", "%%"))
        self.drop_table(connection, new)

    def insert(
        self, connection: sa.Connection, name: str, columns: Sequence[Column], rows: list[tuple[Any, ...]]
    ) -> None:
        """By COPY, which SQLAlchemy does not have."""
        names = ", ".join(self.quote(column.name) for column in columns)
        driver: Any = connection.connection.driver_connection
        # With no parameters, the driver does not undo the doubling of % in a name.
        sql = f"COPY {self.quote(name)} ({names}) FROM STDIN".replace("%%", "%")
        try:
            with driver.cursor().copy(sql) as copy:
                for row in rows:
                    copy.write_row(row)
        except driver.Error as error:
            if driver.closed:
                connection.invalidate()
            raise sa.exc.DBAPIError(None, None, error) from error

    def _columns(self, connection: sa.Connection, name: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.execute(connection, _COLUMNS, [name])}

    def _limit_waits(self, connection: sa.Connection, seconds: int) -> None:
        self.execute(connection, f"SET LOCAL lock_timeout = '{seconds}s'")
