"""Running queries, and keeping tables as Parquet files in Hive's layout."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from honeyhouse.descriptors.records import RECORDS
from honeyhouse.engines.duckdb.failures import translate_errors
from honeyhouse.engines.duckdb.fallbacks import Installer
from honeyhouse.engines.duckdb.renderer import DuckDBRenderer
from honeyhouse.engines.duckdb.sqltext import text
from honeyhouse.engines.protocol import Parsed, Staged
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.processes import make_scratch, sync

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 20_000


class DuckDBEngine:
    """The `Engine` for one machine. A partition is the file `tables/TABLE/PARTITION/data.parquet`."""

    def __init__(self, storage: Path, timezone: str) -> None:
        self._storage = storage
        self._timezone = timezone
        self._renderer = DuckDBRenderer(self._file, timezone)
        self._staged: list[Path] = []
        self._numbers = itertools.count()
        self._installers: dict[duckdb.DuckDBPyConnection, Installer] = {}
        self._cursors: set[duckdb.DuckDBPyConnection] = set()

    @cached_property
    def _scratch(self) -> Path:
        return make_scratch(self._storage / "staging")

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        database = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                # Partitions are replaced under the same name, and the cache grows without bound.
                "enable_external_file_cache": False,
                "temp_directory": str(self._scratch / "spill"),
            }
        )
        database.execute("SET GLOBAL TimeZone = 'UTC'")
        return database

    @cached_property
    def _empty(self) -> duckdb.DuckDBPyConnection:
        """A database that needs no folder, for trying queries that read no rows."""
        return duckdb.connect(config={"autoinstall_known_extensions": False})

    def _with_fallbacks(self, database: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
        self._installers.setdefault(database, Installer()).install(database, self._renderer.fallbacks)
        return database

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with translate_errors(), self._with_fallbacks(self._database).cursor() as cursor:
            self._cursors.add(cursor)
            try:
                cursor.execute("SET enable_progress_bar = false")
                yield cursor
            finally:
                self._cursors.discard(cursor)

    def _file(self, table: Table, partition: str) -> Path:
        return self._storage / "tables" / table.name / partition / "data.parquet"

    def _new_file(self) -> Path:
        self._staged.append(self._scratch / f"{next(self._numbers)}.parquet")
        return self._staged[-1]

    def validate(self, query: Query) -> None:
        """Have DuckDB plan the query in an empty database."""

        def without_records(node: tree.TreeNode) -> tree.TreeNode:
            is_records = isinstance(node, tree.Scan) and node.table == RECORDS
            return replace(node, table=replace(RECORDS, name="")) if is_records else node  # type: ignore[type-var]

        sql = self._renderer.query(tree.transform(query, without_records))
        with translate_errors():
            self._with_fallbacks(self._empty).execute(f"DESCRIBE {sql}").fetchall()

    def query(self, query: Query) -> pa.RecordBatchReader:
        """Stream the rows. The query starts when the first batch is asked for."""
        import pyarrow as pa

        from honeyhouse.hiveql import arrow

        schema = arrow.schema(query.columns)
        sql = self._renderer.query(query)

        def batches() -> Iterator[pa.RecordBatch]:
            with self._cursor() as cursor:
                for batch in cursor.sql(sql).to_arrow_reader(_BATCH_ROWS):
                    columns = (
                        column.cast(to) for column, to in zip(batch.columns, schema.types, strict=True)
                    )
                    yield pa.RecordBatch.from_arrays(list(columns), schema=schema)

        return pa.RecordBatchReader.from_batches(schema, batches())

    def stage(self, query: Query) -> Staged:
        """Write the rows to a Parquet file in the scratch folder."""
        sql = self._renderer.query(query)
        with self._cursor() as cursor:
            file = self._new_file()
            [(rows,)] = cursor.execute(f"COPY ({sql}) TO {text(str(file))} (FORMAT parquet)").fetchall()
        columns = query.stored_columns
        return Staged(Table("staged", columns, staged=str(file)), rows)

    def upload(self, batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...]) -> Staged:
        """Write rows from Python to a Parquet file in the scratch folder."""
        from honeyhouse.engines.parquet import write

        with translate_errors():
            file = self._new_file()
            return Staged(Table("staged", columns, staged=str(file)), write(batches, columns, str(file)))

    def parse(self, feeds: Iterable[tuple[Query, pa.RecordBatch]], table: Table) -> Parsed:
        """Stream raw records through their descriptor's query, into a staged file for each partition."""
        from honeyhouse.engines.duckdb.parsing import parse

        with translate_errors():
            return parse(feeds, table, self._renderer, self._cursor, self._new_file)

    def commit(self, table: Table, partition: str, staged: Staged) -> None:
        """Rename the staged file over the partition's."""
        # One file is replaced: a reader of a folder that is being swapped can miss rows.
        assert staged.table.staged
        file = self._file(table, partition)
        with translate_errors():
            file.parent.mkdir(parents=True, exist_ok=True)
            sync(Path(staged.table.staged))
            os.replace(staged.table.staged, file)
            sync(file.parent)

    def drop(self, table: Table, partition: str) -> None:
        """Delete the partition's file, and the folders that this leaves empty."""
        file = self._file(table, partition)
        with translate_errors():
            file.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in file.parents[: partition.count("=") + 1]:
                folder.rmdir()

    def missing(self, table: Table, rows: Mapping[str, int]) -> set[str]:
        """Even a partition with no rows has a file, which is never empty."""
        files = {partition: self._file(table, partition) for partition in rows}
        with translate_errors():
            return {partition for partition, file in files.items() if _size(file) == 0}

    def outside(self, name: str) -> None:
        """Nobody else fills tables here."""

    def discard(self) -> None:
        """Delete the staged files that were not committed."""
        while self._staged:
            self._staged.pop().unlink(missing_ok=True)

    def cancel(self) -> None:
        """Interrupt every running query. Safe from any thread."""
        for cursor in list(self._cursors):
            with suppress(duckdb.ConnectionException):
                cursor.interrupt()

    def close(self) -> None:
        """Close the databases, and delete the scratch folder."""
        self._installers.clear()
        for name in ("_database", "_empty"):
            if database := self.__dict__.pop(name, None):
                database.close()
        if scratch := self.__dict__.pop("_scratch", None):
            shutil.rmtree(scratch, ignore_errors=True)


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0
