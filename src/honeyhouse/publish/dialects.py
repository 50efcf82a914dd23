"""How SQLite and MySQL spell a published table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

import sqlalchemy as sa

from honeyhouse.errors import PublishError
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.types import Type

# SQLite keeps a number as a double, which holds this many decimal digits.
SQLITE_DIGITS = 15
_MYSQL_TYPES = {"float": "DOUBLE", "timestamp": "DATETIME(6)", "binary": "LONGBLOB", "string": "LONGTEXT"}
_MYSQL_INDEX_CHARACTERS = 700


def quote(name: str) -> str:
    """Both databases take backticks."""
    return "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Dialect:
    """SQLite's, unless it has the `collation` of a MySQL or MariaDB server."""

    collation: str = ""
    longest_value: int = 1_000_000_000

    @staticmethod
    def of(connection: sa.Connection) -> Dialect:
        if connection.dialect.name == "sqlite":
            return Dialect()
        version, packet = connection.exec_driver_sql("SELECT VERSION(), @@max_allowed_packet").one()
        # The default collations take a, A and "a " for one value. Neither server knows the other's.
        return Dialect("utf8mb4_nopad_bin" if "MariaDB" in version else "utf8mb4_0900_bin", packet - 4096)

    @property
    def is_sqlite(self) -> bool:
        return not self.collation

    def statement(self, sql: str) -> str:
        """SQL whose parameters are NUL characters, as the driver wants it."""
        return sql.replace("\0", "?") if self.is_sqlite else sql.replace("%", "%%").replace("\0", "%s")

    def definition(self, column: Column) -> str:
        if self.is_sqlite:
            return f"{quote(column.name)} {_sqlite_type(column.type)}"
        if len(column.name) > 64 or column.type.scale > 30:
            raise PublishError(
                f'MySQL cannot hold column "{column.name}":'
                " its limits are 64 characters in a name, and 30 decimal places"
            )
        name = "string" if column.type.is_text else column.type.name
        kind = "JSON" if column.type.is_nested else _MYSQL_TYPES.get(name, str(column.type).upper())
        return f"{quote(column.name)} {kind}"

    def create(self, name: str, table: Table, indexes: Sequence[Sequence[str]]) -> list[str]:
        keys = [
            f"{quote(c.name)} VARCHAR(191)" if c.type.is_text else self.definition(c)
            for c in table.partition_by
        ]
        columns = ", ".join([*keys, *map(self.definition, table.columns)])
        options = self.collation and f" ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE={self.collation}"
        return [
            f"CREATE TABLE {quote(name)} ({columns}){options}",
            *(
                f"CREATE INDEX hh_{uuid4().hex} ON {quote(name)} ({self._index(table, index)})"
                for index in indexes
            ),
        ]

    def _index(self, table: Table, names: Sequence[str]) -> str:
        """MySQL indexes only the start of a text. A key's uniqueness is therefore a task's check."""
        kinds = {column.name: column.type for column in table.all_columns}
        if nested := [name for name in names if kinds[name].is_nested]:
            raise PublishError(f'column "{nested[0]}" is published as JSON, which cannot be indexed')
        long = (
            []
            if self.is_sqlite
            else [name for name in names if kinds[name].is_text or kinds[name].name == "binary"]
        )
        prefix = min(191, _MYSQL_INDEX_CHARACTERS // max(len(long), 1))
        return ", ".join(quote(name) + (f"({prefix})" if name in long else "") for name in names)

    def swap(self, new: str, target: str, old: str, *, exists: bool) -> list[str]:
        """Statements that put one table in another's place, with no moment between."""
        if self.is_sqlite:
            return [
                "PRAGMA legacy_alter_table = ON",
                f"DROP TABLE IF EXISTS {quote(target)}",
                f"ALTER TABLE {quote(new)} RENAME TO {quote(target)}",
            ]
        aside = f"{quote(target)} TO {quote(old)}, " if exists else ""
        drop = f"DROP TABLE IF EXISTS {quote(old)}"
        return [drop, f"RENAME TABLE {aside}{quote(new)} TO {quote(target)}", drop]


def _sqlite_type(type_: Type) -> str:
    if type_.name == "decimal":
        return str(type_).upper() if type_.precision <= SQLITE_DIGITS else "TEXT"
    if type_.is_numeric:
        return "INTEGER" if type_.is_integer else "REAL"
    return {"boolean": "BOOLEAN", "binary": "BLOB"}.get(type_.name, "TEXT")
