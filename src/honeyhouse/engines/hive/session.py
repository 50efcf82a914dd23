"""One session with the server: statements that are polled and can be cancelled, and reconnecting."""

from __future__ import annotations

import logging
import re
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from http.client import HTTPException
from itertools import islice
from typing import Any

from pyhive.exc import OperationalError
from TCLIService.ttypes import TCancelOperationReq, TCloseSessionReq
from TCLIService.ttypes import TOperationState as State
from thrift.Thrift import TException

from honeyhouse.engines.hive import local_mode, settings
from honeyhouse.engines.hive.address import Address
from honeyhouse.engines.hive.messages import connection_failure, message_of, root_cause
from honeyhouse.engines.hive.servers import Server, hive_of_version
from honeyhouse.errors import Cancelled, EngineError, HoneyhouseError, SqlError, TransientError
from honeyhouse.storage.webhdfs import HDFS_NOT_READY

log = logging.getLogger(__name__)
_BROKEN = (TException, OSError, EOFError, HTTPException)
# Over HTTP, any request can also find that the Kerberos ticket has expired.
_ANY_FAILURE = (OperationalError, HoneyhouseError, *_BROKEN)
_BUSY = (State.INITIALIZED_STATE, State.PENDING_STATE, State.RUNNING_STATE)
_FORGOTTEN = re.compile("Invalid (?:Session|Operation)Handle")
_FETCH_ROWS = 10_000
_CANCEL_SECONDS = 10
_TURN_POLL_SECONDS = 0.05


class StatementRefused(SqlError):
    """The server would not compile a statement."""


class NotFound(StatementRefused):
    """A statement names a table or a database that is not there."""


class Session:
    """A connection that opens when first needed, with the settings that make answers the same everywhere."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._connection: Any = None
        self._server = Server.HIVE_4
        self._may_vectorize = False
        self._is_vectorized = False
        self._takes_turns = False
        self._declared: set[str] = set()
        self._cancelled = threading.Event()

    @property
    def is_open(self) -> bool:
        """Whether there is a connection now. Asking does not open one."""
        return self._connection is not None

    @property
    def server(self) -> Server:
        """Which kind of server it is. Connects, to find out."""
        self._open()
        return self._server

    @property
    def is_spark(self) -> bool:
        """Whether the server is Spark and not Apache Hive."""
        return self.server is Server.SPARK

    def run(
        self, sql: str, temporary: Mapping[str, str] | None = None, *, vectorized: bool = False
    ) -> list[tuple[Any, ...]]:
        """Run a statement, and return all its rows."""
        return [row for rows in self.stream(sql, temporary, vectorized=vectorized) for row in rows]

    def stream(
        self, sql: str, temporary: Mapping[str, str] | None = None, *, vectorized: bool = False
    ) -> Iterator[list[tuple[Any, ...]]]:
        """A statement's rows. `temporary` has the DDL, by name, of the temporary tables that it needs.

        It runs in row mode, unless both `vectorized` and the server's own setting say otherwise.
        """
        self._cancelled.clear()
        was_open = self.is_open
        self._open()
        with self._turn():
            try:
                cursor = self._submit(sql, temporary or {}, vectorized)
            except TransientError:
                # A server ends idle sessions, and may have been restarted.
                if not was_open:
                    raise
                cursor = self._submit(sql, temporary or {}, vectorized)
            batches = self._result(cursor)
            # With its first rows the statement has ended, so a slow reader holds up nobody.
            first = list(islice(batches, 1))
        with closing(batches):
            yield from first
            yield from batches

    @contextmanager
    def configured(self, changes: Mapping[str, str]) -> Iterator[None]:
        """Settings for a while, other than those that the engine's URL has."""
        names = changes.keys() - self.address.settings.keys()
        try:
            for name in names:
                self.run(f"SET {name}={changes[name]}")
            yield
        finally:
            if self.is_open:
                for name in names:
                    self.run(f"RESET {name}")

    def forget(self, name: str) -> None:
        """Drop a temporary table, if this session has it."""
        if name in self._declared:
            self._declared.remove(name)
            with suppress(HoneyhouseError):
                self._execute(f"DROP {'VIEW' if self._server is Server.SPARK else 'TABLE'} IF EXISTS {name}")

    def cancel(self) -> None:
        """Have the running statement stop, from any thread."""
        # Thrift's client is not for two threads, so the one that polls does the cancelling.
        self._cancelled.set()

    def close(self) -> None:
        """Disconnect. The session's temporary tables go with it."""
        if connection := self._leave():
            with suppress(*_ANY_FAILURE):
                connection.close()

    def _turn(self) -> AbstractContextManager[None]:
        """Keeps other statements from running meanwhile, on a server that would mix them up."""

        def pause() -> None:
            self._cancelled.wait(_TURN_POLL_SECONDS)
            self._stop_if_cancelled()

        return local_mode.turn(self.address.port, pause) if self._takes_turns else nullcontext()

    def _leave(self) -> Any:
        """Give up the connection, with all that was known of its session. Returns it."""
        connection = self._connection
        self._connection = None
        self._declared = set()
        return connection

    def _open(self) -> None:
        if self.is_open:
            return
        self._cancelled.clear()
        try:
            self._connection = self.address.connect()
        except (OperationalError, *_BROKEN) as error:
            raise connection_failure(self.address, error) from error
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        # Spark gives a setting as a name and a value, and Hive as one text.
        if len(self._execute("SET spark.sql.ansi.enabled")[0]) > 1:
            self._server = Server.SPARK
        else:
            with self._translate_errors():
                self._server = hive_of_version(self._connection.version(), str(self.address))
        # Spark ignores PyHive's configuration= for some of these.
        for name, value in (self.address.settings | settings.FOR_SERVER[self._server]).items():
            self._set(name, value)
        is_hive = self._server is not Server.SPARK
        self._may_vectorize = is_hive and self._value_of(settings.VECTORIZED) == "true"
        self._is_vectorized = self._may_vectorize
        self._takes_turns = is_hive and local_mode.mixes_up_queries(self._value_of)
        if self._takes_turns:
            local_mode.warn_once(str(self.address), local_mode.threads_for_one_statement(self._value_of))
        # This older setting overrides each of hive.strict.checks.
        if is_hive and self._value_of("hive.mapred.mode") == "strict":
            self._set("hive.mapred.mode", "nonstrict")
        try:
            self._execute(f"USE `{self.address.database}`")
        except NotFound:
            self._execute(f"CREATE DATABASE IF NOT EXISTS `{self.address.database}`")
            self._execute(f"USE `{self.address.database}`")

    def _set(self, name: str, value: str) -> None:
        try:
            self._execute(f"SET {name}={value}")
        except EngineError as error:
            if "Cannot modify" not in error.cause:
                raise
            if self._value_of(name) != value.lower():
                raise EngineError(
                    f"Hive at {self.address} does not let a session set {name}",
                    remedy=(
                        "Have its administrator add it, and the others that docs/cluster.md points to,"
                        " to hive.security.authorization.sqlstd.confwhitelist.append."
                    ),
                ) from error

    def _value_of(self, name: str) -> str:
        """The session's value of a setting, in lower case. It is empty if Hive has none."""
        [[*_, line]] = self._execute(f"SET {name}")
        return str(line).partition("=")[2].lower()

    def _execute(self, sql: str) -> list[tuple[Any, ...]]:
        return [row for rows in self._result(self._start(sql)) for row in rows]

    def _submit(self, sql: str, temporary: Mapping[str, str], vectorized: bool) -> Any:
        self._open()
        if self._may_vectorize and vectorized != self._is_vectorized:
            self._set(settings.VECTORIZED, str(vectorized).lower())
            self._is_vectorized = vectorized
        for name, ddl in temporary.items():
            if name not in self._declared:
                self._execute(ddl)
                self._declared.add(name)
        return self._start(sql)

    def _start(self, sql: str) -> Any:
        log.debug("%s", sql)
        cursor = self._connection.cursor(arraysize=_FETCH_ROWS)
        with self._translate_errors():
            # With any parameters, even none in a dict, PyHive would take % for a placeholder.
            cursor.execute(sql, async_=True)
        return cursor

    def _result(self, cursor: Any) -> Generator[list[tuple[Any, ...]], None, None]:
        try:
            with self._translate_errors():
                self._wait(cursor)
                while cursor.description and (rows := cursor.fetchmany()):
                    self._stop_if_cancelled()
                    yield rows
        finally:
            if cursor._connection is self._connection:
                with suppress(*_ANY_FAILURE):
                    cursor.close()

    def _wait(self, cursor: Any) -> None:
        started = time.monotonic()
        try:
            while (status := cursor.poll(get_progress_update=False)).operationState in _BUSY:
                self._cancelled.wait(min(1.0, 0.005 + (time.monotonic() - started) / 100))
                self._stop_if_cancelled()
        except (EngineError, KeyboardInterrupt):
            self._abandon(cursor)
            raise
        if status.operationState != State.FINISHED_STATE:
            raise self._failure(status.errorMessage or "the statement was stopped on the server")

    def _abandon(self, cursor: Any) -> None:
        """Cancel a statement, and leave its session.

        That takes a new connection, since Ctrl-C may leave a reply half read on this one, and a
        thread, since Hive answers only once the statement's last task has stopped.
        """
        left = self._leave()

        def cancel() -> None:
            with suppress(*_ANY_FAILURE), self.address.connect() as other:
                other.client.CancelOperation(TCancelOperationReq(cursor._operationHandle))
                other.client.CloseSession(TCloseSessionReq(left.sessionHandle))
            left._transport.close()

        thread = threading.Thread(target=cancel, daemon=True)
        thread.start()
        thread.join(_CANCEL_SECONDS)

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled("the statement was cancelled")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OperationalError, *_BROKEN) as error:
            if isinstance(error, OperationalError) and not _FORGOTTEN.search(message_of(error)):
                raise self._failure(message_of(error)) from error
            # A server that has fallen silent would be as long over a goodbye.
            if lost := self._leave():
                lost._transport.close()
            raise TransientError(
                f"the connection to Hive at {self.address} was lost", remedy="Run again once it is back."
            ) from error

    def _failure(self, message: str) -> HoneyhouseError:
        log.debug("%s", message)
        server = "Spark" if self._server is Server.SPARK else "Hive"
        if HDFS_NOT_READY.search(message):
            return TransientError(
                f"{server} cannot use its storage now: {root_cause(message)}",
                remedy="Run again once that is back.",
            )
        if re.search(r"Table not found|Database does not exist|(TABLE_OR_VIEW|SCHEMA)_NOT_FOUND", message):
            return NotFound(f"{server} refused the statement: {root_cause(message)}")
        if "HiveAccessControlException" in message:
            return EngineError(
                f"{server} denied access: {root_cause(message)}", remedy="Have its administrator grant that."
            )
        if re.search("SemanticException|ParseException|AnalysisException", message):
            return StatementRefused(f"{server} refused the statement: {root_cause(message)}")
        return EngineError(f"{server} failed: {root_cause(message)}")
