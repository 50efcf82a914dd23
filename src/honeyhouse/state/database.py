"""The connection to SQLite or MySQL, its transactions, and its failures as Honeyhouse's."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import EngineError, HoneyhouseError, ProjectError, TransientError

_SQLITE_WAIT_SECONDS = 600
# Cannot connect, connection lost or killed, too many connections, shutdown, lock wait, deadlock.
_MYSQL_TRANSIENT = {0, 1040, 1053, 1205, 1213, 1927, 2002, 2003, 2006, 2013, 4031}


class Database:
    """A SQLite or MySQL database, whose failures are raised as Honeyhouse's errors."""

    def __init__(self, url: str, *, is_ours: bool = True) -> None:
        """A SQLite file that is not ours is only read: it is neither made, nor put in WAL mode."""
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            parsed = sa.make_url("unknown://")
        self.is_sqlite = parsed.drivername == "sqlite"
        if self.is_sqlite:
            self.label = url.removeprefix("sqlite:///")
            self._engine = (_sqlite if is_ours else _read_only_sqlite)(Path(self.label))
        elif parsed.get_backend_name() in ("mysql", "mariadb") and parsed.database:
            self.label = f"MySQL at {parsed.host}:{parsed.port or 3306}/{parsed.database}"
            self._engine = _mysql(parsed)
        else:
            raise ProjectError(
                "the database setting is not understood",
                remedy="Write mysql://USER:PASSWORD@HOST/NAME, or sqlite:///PATH.",
            )

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """A connection for reading."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._translate(error) from error

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """One that is not `durable` spares a wait for the disk, and a power cut may undo it."""
        with self.connect() as connection, connection.begin():
            if self.is_sqlite:
                if connection.info.get("durable") != durable:
                    connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                    connection.info["durable"] = durable
                # A deferred transaction fails at once, without waiting, when two writers meet.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def rows(self, statement: sa.Executable, parameters: dict[str, Any] | None = None) -> Sequence[Any]:
        """All the rows of one statement."""
        with self.connect() as connection:
            return connection.execute(statement, parameters).all()

    def close(self) -> None:
        """Close its connections."""
        self._engine.dispose()

    def _translate(self, error: sa.exc.DBAPIError) -> HoneyhouseError:
        args = error.orig.args if error.orig else ()
        message = f"{self.label}: {args[-1] if args and args[-1] else 'the connection was lost'}"
        if (
            error.connection_invalidated
            or "database is locked" in message
            or (args and args[0] in _MYSQL_TRANSIENT)
        ):
            return TransientError(message, remedy="Check that the database is up, and try again.")
        # SQLite says no more than this when it has no room for its index of the log.
        return EngineError(
            message, remedy="Check whether the disk is full." if "disk I/O" in message else None
        )


def _sqlite(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, _SQLITE_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        # The switch to WAL does not wait for a lock, as other statements do.
        for tries_left in reversed(range(100)):
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if not tries_left or "locked" not in str(error):
                    raise
                time.sleep(0.05)
        return connection

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EngineError(f"{path.parent}: {error.strerror}") from error
    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, pool_size=0)


def _read_only_sqlite(path: Path) -> sa.Engine:
    uri = f"{path.absolute().as_uri()}?mode=ro"
    return sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(uri, _SQLITE_WAIT_SECONDS, uri=True))


def _mysql(url: sa.URL) -> sa.Engine:
    return sa.create_engine(
        url.set(drivername="mysql+pymysql"),
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        # A connection past the pool's size is closed after each use, and opening one costs a TLS handshake.
        pool_size=15,
        max_overflow=0,
        hide_parameters=True,
        # Unless it is strict, the server stores what does not fit as something else.
        connect_args={
            "charset": "utf8mb4",
            "sql_mode": "STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION",
            "connect_timeout": 10,
        },
    )


def put(connection: sa.Connection, table: sa.Table, **row: Any) -> None:
    """Set some columns of a row, which is created if its primary key is new."""
    key = {f"key_{column.name}": row[column.name] for column in table.primary_key}
    if not connection.execute(_update(table), row | key).rowcount:
        connection.execute(_upsert(table, connection.dialect.name, tuple(row)), row)


def put_all(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """As `put`, in one statement, for rows that all have the same columns."""
    if rows:
        connection.execute(_upsert(table, connection.dialect.name, tuple(rows[0])), list(rows))


def ensure(connection: sa.Connection, table: sa.Table, **row: Any) -> None:
    """Create a row that this transaction has found missing, unless another just has. It is then locked."""
    key = tuple(column.name for column in table.primary_key)
    connection.execute(_upsert(table, connection.dialect.name, key), row)


# Building a statement takes longer than running it.
@cache
def _update(table: sa.Table) -> sa.Update:
    return sa.update(table).where(*(each == sa.bindparam(f"key_{each.name}") for each in table.primary_key))


@cache
def _upsert(table: sa.Table, dialect: str, changed: tuple[str, ...]) -> sa.Insert:
    """In MySQL a row that is missing cannot be locked, so another process may be creating it too."""
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        row = sqlite.insert(table)
        return row.on_conflict_do_update(
            list(table.primary_key), set_={name: row.excluded[name] for name in changed}
        )
    from sqlalchemy.dialects.mysql import insert

    new = insert(table)
    return new.on_duplicate_key_update({name: new.inserted[name] for name in changed})
