"""Connecting to PostgreSQL, which can hold published tables. It needs the extra `postgresql`."""

from __future__ import annotations

import time
from collections.abc import Generator
from typing import Any

import psycopg
import sqlalchemy as sa

NAME = "PostgreSQL"
PORT = 5432
# A lost connection, a deadlock, too many connections, a lock that was not had, and a shutdown.
_TRANSIENT_STATES = ("08", "40", "53300", "55P03", "57P")
# libpq gives a failed login no SQLSTATE. These are in the messages of those that would fail again.
_REFUSALS = (
    "authentication failed",
    "does not exist",
    "pg_hba.conf",
    "password",
    "permission denied",
    "support SSL",
    "certificate",
    "invalid sslmode",
)


class _Connection(psycopg.Connection[Any]):
    """libpq has no limit on the wait for an answer, so with a frozen server it would wait for ever."""

    answer_seconds = 0

    def wait(self, gen: Any, *args: Any, **keywords: Any) -> Any:
        """Every exchange with the server goes through this."""
        return super().wait(self._within_limit(gen), *args, **keywords)

    def _within_limit(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """An exchange yields what it waits for, and is sent what is ready: after each pause, nothing."""
        heard = time.monotonic()
        ready = None
        while True:
            try:
                awaited = exchange.send(ready)
            except StopIteration as end:
                return end.value
            ready = yield awaited
            if ready:
                heard = time.monotonic()
            elif time.monotonic() - heard > self.answer_seconds:
                self.close()
                raise psycopg.errors.ConnectionFailure("the connection timed out")


def open_engine(url: sa.URL, login_seconds: int, **pool: Any) -> sa.Engine:
    """An engine for a URL, whose options are libpq's."""
    url = url.set(drivername="postgresql+psycopg").difference_update_query(["read_timeout"])
    # Prepared statements would not outlive a transaction behind PgBouncer.
    arguments = {"connect_timeout": login_seconds, "client_encoding": "utf8", "prepare_threshold": None}
    engine = sa.create_engine(url, connect_args=arguments, **pool)

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, args: list[Any], keywords: dict[str, Any]) -> _Connection:
        connection = _Connection.connect(*args, **keywords)
        set_timeout(connection, login_seconds)
        return connection

    return engine


def set_timeout(connection: Any, seconds: int) -> None:
    """Limit the wait for each answer."""
    connection.answer_seconds = seconds


def describe(error: BaseException) -> str:
    """What the server, or the driver, said, on one line."""
    if isinstance(error, psycopg.Error) and error.diag.message_primary:
        return error.diag.message_primary
    return str(error).partition("\n")[0]


def is_transient(error: BaseException) -> bool:
    """Whether another try may succeed."""
    if not isinstance(error, psycopg.OperationalError):
        return False
    if error.sqlstate:
        return error.sqlstate.startswith(_TRANSIENT_STATES)
    return not any(words in str(error) for words in _REFUSALS)
