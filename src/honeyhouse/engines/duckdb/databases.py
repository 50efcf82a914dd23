"""The in-memory DuckDB that a process's engines share, and its scratch folder."""

from __future__ import annotations

import itertools
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import duckdb

from honeyhouse.errors import OutOfMemory
from honeyhouse.processes import make_scratch

if TYPE_CHECKING:
    from honeyhouse.engines.duckdb.fallbacks import Installer

T = TypeVar("T")


class Databases:
    """Opens each part when it is first used, from any thread.

    Past `memory` bytes, or else 80% of the machine's, sorts, joins and groups spill to the scratch folder.
    """

    def __init__(self, staging: Path, memory: int | None) -> None:
        self._staging = staging
        self._memory = memory
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._folder: Path | None = None
        self._main: duckdb.DuckDBPyConnection | None = None
        self._empty: duckdb.DuckDBPyConnection | None = None
        self._installers: dict[duckdb.DuckDBPyConnection, Installer] = {}
        self._turns = threading.Condition()
        self._working = 0
        self._begun = 0
        self._waiting_to_be_alone = 0

    def new_file(self) -> Path:
        """A name in the scratch folder that nothing has."""
        return self._scratch() / f"{next(self._numbers)}.parquet"

    def cursor(self, fallbacks: set[str]) -> duckdb.DuckDBPyConnection:
        """A new connection, which has the Python functions named."""
        with self._lock:
            self._main = self._main or self._connect()
            return self._with(fallbacks, self._main).cursor()

    def empty(self, fallbacks: set[str]) -> duckdb.DuckDBPyConnection:
        """A database that needs no folder, for trying queries that read no rows."""
        with self._lock:
            self._empty = self._empty or duckdb.connect(config={"autoinstall_known_extensions": False})
            return self._with(fallbacks, self._empty)

    def with_room(self, work: Callable[[], T]) -> T:
        """Do some heavy work beside any other. If they run out of memory together, do it again alone."""
        with self._turns:
            self._turns.wait_for(lambda: not self._waiting_to_be_alone)
            had_company = self._working > 0
            self._working += 1
            self._begun += 1
            number = self._begun
        try:
            return work()
        except OutOfMemory:
            if not had_company and number == self._begun:
                raise
        finally:
            with self._turns:
                self._working -= 1
                self._turns.notify_all()
        with self._turns:
            self._waiting_to_be_alone += 1
            try:
                self._turns.wait_for(lambda: not self._working)
                # The lock is held meanwhile, so no other work begins.
                return work()
            finally:
                self._waiting_to_be_alone -= 1
                self._turns.notify_all()

    def close(self) -> None:
        """Close the databases, and delete the scratch folder."""
        for database in self._installers:
            database.close()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._installers = {}
        self._main = None
        self._empty = None
        self._folder = None

    def _scratch(self) -> Path:
        with self._lock:
            self._folder = self._folder or make_scratch(self._staging)
            return self._folder

    def _connect(self) -> duckdb.DuckDBPyConnection:
        database = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                # Partitions are replaced under the same name, and the cache grows without bound.
                "enable_external_file_cache": False,
                "temp_directory": str(self._scratch() / "spill"),
            }
        )
        database.execute("SET GLOBAL TimeZone = 'UTC'")
        if self._memory:
            database.execute(f"SET GLOBAL memory_limit = '{self._memory} bytes'")
        return database

    def _with(self, fallbacks: set[str], database: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
        from honeyhouse.engines.duckdb.fallbacks import Installer

        self._installers.setdefault(database, Installer()).install(database, fallbacks)
        return database
