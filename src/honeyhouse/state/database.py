"""The connection to a database, its transactions, and its failures as Honeyhouse's."""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa

from honeyhouse.errors import EngineError, HoneyhouseError, ProjectError, TransientError, install
from honeyhouse.state import mysql
from honeyhouse.urls import ENCODE_PASSWORD

_SQLITE_WAIT_SECONDS = 600
# How long a server may be silent: at a login or a ping, after a statement, and after one on a whole table.
_LOGIN_SECONDS = 10
_STATEMENT_SECONDS = 120
_BULK_SECONDS = 3600


class _Driver(Protocol):
    """The module for one kind of server. `mysql.py` explains its members."""

    NAME: str
    PORT: int

    def open_engine(self, url: sa.URL, login_seconds: int, **pool: Any) -> sa.Engine: ...
    def set_timeout(self, connection: Any, seconds: int) -> None: ...
    def describe(self, error: BaseException) -> str: ...
    def is_transient(self, error: BaseException) -> bool: ...


class Database:
    """A SQLite, MySQL or PostgreSQL database, whose failures are raised as Honeyhouse's errors."""

    def __init__(self, url: str, *, is_ours: bool = True, setting: str = "database") -> None:
        """A SQLite file that is not ours is only read: it is neither made, nor put in WAL mode."""
        parsed = _parse(url)
        self.is_sqlite = parsed.drivername == "sqlite"
        self.is_postgresql = parsed.get_backend_name() in ("postgresql", "postgres")
        self._driver: _Driver | None = None
        self._read_timeout: int | None = None
        if self.is_sqlite:
            self.label = url.removeprefix("sqlite:///")
            self._engine = (_sqlite if is_ours else _read_only_sqlite)(Path(self.label))
        elif parsed.database and self.is_postgresql:
            self._open_server(parsed, _postgresql())
        elif parsed.database and parsed.get_backend_name() in ("mysql", "mariadb"):
            self._open_server(parsed, mysql)
        else:
            remedy = "Write mysql://USER:PASSWORD@HOST/NAME, or sqlite:///PATH."
            if url.count("@") > 1:
                remedy = ENCODE_PASSWORD
            elif self.is_postgresql:
                remedy = "Write postgresql://USER:PASSWORD@HOST/NAME."
            raise ProjectError(f"the {setting} setting is not understood", remedy=remedy)

    def _open_server(self, url: sa.URL, driver: _Driver) -> None:
        self._driver = driver
        self.label = f"{driver.NAME} at {url.host or 'localhost'}:{url.port or driver.PORT}/{url.database}"
        self._read_timeout = _seconds(url, "read_timeout")
        login_seconds = _seconds(url, "connect_timeout") or _LOGIN_SECONDS
        self._engine = driver.open_engine(
            url,
            login_seconds,
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            # A connection past the pool's size is closed after each use, and opening one costs a handshake.
            pool_size=15,
            max_overflow=0,
            hide_parameters=True,
        )

        @sa.event.listens_for(self._engine, "checkin")
        def limit_the_next_ping(connection: Any, _record: Any) -> None:
            if connection is not None:
                driver.set_timeout(connection, login_seconds)

    @contextmanager
    def connect(self, *, is_bulk: bool = False) -> Iterator[sa.Connection]:
        """A connection for reading. One that `is_bulk` may work on whole tables, and so waits longer."""
        try:
            with self._checked_out() as connection:
                if self._driver:
                    seconds = self._read_timeout or (_BULK_SECONDS if is_bulk else _STATEMENT_SECONDS)
                    self._driver.set_timeout(connection.connection.dbapi_connection, seconds)
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._translate(error) from error

    def _checked_out(self) -> sa.Connection:
        try:
            return self._engine.connect()
        except sa.exc.TimeoutError:
            raise TransientError(f"{self.label}: every connection has been busy for too long") from None
        except OSError as error:
            raise EngineError(f"{self.label}: a file that its URL names cannot be read: {error}") from None

    @contextmanager
    def transaction(self, *, durable: bool = True, is_bulk: bool = False) -> Iterator[sa.Connection]:
        """One that is not `durable` spares a wait for the disk, and a power cut may undo it."""
        with self.connect(is_bulk=is_bulk) as connection, connection.begin():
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
        cause = error.orig or error
        said = self._driver.describe(cause) if self._driver else str(cause)
        message = f"{self.label}: {said or 'the connection was lost'}"
        for words, remedy in _REMEDIES.items():
            if words in said:
                return EngineError(message, remedy=remedy)
        if "timed out" in said or "timeout expired" in said:
            message = f"{self.label} did not answer in time"
        if (
            error.connection_invalidated
            or "database is locked" in said
            or (self._driver and self._driver.is_transient(cause))
        ):
            return TransientError(message, remedy="Check that the database is up, and try again.")
        return EngineError(message)


# Failures that no other try would cure, by words in their messages.
_REMEDIES = {
    # SQLite says no more than this when it has no room for its index of the log.
    "disk I/O": "Check whether the disk is full.",
    "certificate verify failed": "Check the URL's host, and the certificate authority that it names.",
    "insecure transport": "Write ?ssl-mode=REQUIRED in the URL.",
    "SSL is required but": "Turn TLS on in the server, or take ssl-mode out of the URL.",
    "a row is too wide": "Publish fewer columns, or gather some of them in a map or a struct.",
}


def _parse(url: str) -> sa.URL:
    """A URL that cannot be read, or whose password has run into its host, is of no known kind."""
    # SQLAlchemy would end a password at its first @.
    if login := re.match(r"([\w+]+://[^:/]*:)([^/?]*)(@.*)", url):
        url = login[1] + login[2].replace("@", "%40") + login[3]
    unknown = sa.make_url("unknown://")
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        return unknown
    if parsed.host and ("@" in parsed.host or re.search("@.*/", parsed.database or "")):
        return unknown
    return parsed


def _postgresql() -> _Driver:
    try:
        from honeyhouse.state import postgresql
    except ImportError:
        raise ProjectError("PostgreSQL needs the package psycopg", remedy=install("postgresql")) from None
    return postgresql


def _seconds(url: sa.URL, option: str) -> int | None:
    if option not in url.query:
        return None
    given = url.normalized_query[option][-1]
    if not given.isdecimal() or not int(given):
        raise ProjectError(f'{option}: "{given}" is not a number of seconds, such as 60')
    return int(given)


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
