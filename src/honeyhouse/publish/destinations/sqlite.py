"""Publishing to SQLite."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa

from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tables import Column
from honeyhouse.publish.destinations.protocol import Destination

# SQLite keeps a number as a double, which holds this many decimal digits.
_EXACT_DIGITS = 15


class SqliteDestination(Destination):
    """A SQLite file."""

    placeholder = "?"

    def transaction(self, table: str) -> AbstractContextManager[sa.Connection]:
        """A file has one writer at a time, so a table needs no lock of its own."""
        return self.database.transaction()

    def column_type(self, column: Column, *, is_partition: bool) -> str:
        """Dates, nested values and wide decimals are stored as text."""
        type_ = column.type
        if type_.name == "decimal":
            return str(type_).upper() if type_.precision <= _EXACT_DIGITS else "TEXT"
        if type_.is_integer:
            return "INTEGER"
        if type_.is_float:
            return "REAL"
        return {"boolean": "BOOLEAN", "binary": "BLOB"}.get(type_.name, "TEXT")

    def adapt(self, column: Column, values: list[Any]) -> list[Any]:
        """The driver takes dates and decimals only as text."""
        if column.type.is_temporal:
            return [None if value is None else str(value) for value in values]
        if column.type.name == "decimal":
            return [None if value is None else f"{value:f}" for value in values]
        return values

    def quote(self, name: str) -> str:
        """In backticks, since SQLite takes an unknown name in double quotes for a string."""
        return quoting.name(name)

    def swap_in(self, connection: sa.Connection, new: str, name: str) -> None:
        """Without the pragma, a user's view of the dropped table would fail the rename."""
        self.execute(connection, "PRAGMA legacy_alter_table = ON")
        super().swap_in(connection, new, name)
