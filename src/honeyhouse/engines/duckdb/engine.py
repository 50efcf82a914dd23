"""Running queries, and keeping tables as Parquet files in Hive's layout."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from honeyhouse.descriptors.records import RECORDS
from honeyhouse.engines.digests import digest_sql
from honeyhouse.engines.duckdb.databases import Databases
from honeyhouse.engines.duckdb.failures import translate_errors
from honeyhouse.engines.duckdb.sqltext import text
from honeyhouse.engines.protocol import Parsed, Staged
from honeyhouse.errors import Cancelled, EngineError, TransientError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.processes import clear_scratch, sync

if TYPE_CHECKING:
    import pyarrow as pa

    from honeyhouse.engines.duckdb.renderer import DuckDBRenderer

_BATCH_ROWS = 20_000
_SYNCS_AT_ONCE = 16


class DuckDBEngine:
    """The `Engine` for one machine. A partition is the file `tables/TABLE/PARTITION/data.parquet`."""

    batch_rows = 3_000_000
    default_jobs = min(os.cpu_count() or 1, 4)

    def __init__(
        self, storage: Path, timezone: str, memory: int | None = None, shared: Databases | None = None
    ) -> None:
        self._storage = storage
        self._timezone = timezone
        self._databases = shared or Databases(storage / "staging", memory)
        self._owns_databases = shared is None
        self._staged: list[Path] = []
        self._cursors: set[duckdb.DuckDBPyConnection] = set()

    def sibling(self) -> DuckDBEngine:
        """It uses the same database, and so the same threads and memory."""
        return DuckDBEngine(self._storage, self._timezone, shared=self._databases)

    @cached_property
    def _renderer(self) -> DuckDBRenderer:
        """It is thirty modules, which a run with nothing to do can go without."""
        from honeyhouse.engines.duckdb.renderer import DuckDBRenderer

        return DuckDBRenderer(self._file, self._timezone)

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with translate_errors(), self._databases.cursor(self._renderer.fallbacks) as cursor:
            self._cursors.add(cursor)
            try:
                cursor.execute("SET enable_progress_bar = false")
                yield cursor
            finally:
                self._cursors.discard(cursor)

    def _file(self, table: Table, partition: str) -> Path:
        return Path(self._storage, "tables", table.name, partition, "data.parquet")

    def _new_file(self) -> Path:
        self._staged.append(self._databases.new_file())
        return self._staged[-1]

    def validate(self, query: Query) -> None:
        """Have DuckDB plan the query in an empty database."""

        def without_records(node: tree.TreeNode) -> tree.TreeNode:
            is_records = isinstance(node, tree.Scan) and node.table == RECORDS
            return replace(node, table=replace(RECORDS, name="")) if is_records else node  # type: ignore[type-var]

        sql = self._renderer.query(tree.transform(query, without_records))
        with translate_errors():
            self._databases.empty(self._renderer.fallbacks).execute(f"DESCRIBE {sql}").fetchall()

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

        def write() -> Staged:
            with self._cursor() as cursor:
                file = self._new_file()
                [(rows,)] = cursor.execute(f"COPY ({sql}) TO {text(str(file))} (FORMAT parquet)").fetchall()
            return Staged(Table("staged", query.stored_columns, staged=str(file)), rows)

        return self._databases.with_room(write)

    def upload(self, batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...]) -> Staged:
        """Write rows from Python to a Parquet file in the scratch folder."""
        from honeyhouse.engines.parquet import write

        with translate_errors():
            file = self._new_file()
            return Staged(Table("staged", columns, staged=str(file)), write(batches, columns, str(file)))

    def append(self, table: Table, partition: str, staged: Staged) -> Staged:
        """The rows are streamed, since DuckDB's COPY holds hundreds of megabytes to keep their order."""
        both = Query(tree.SetOp("UNION ALL", (tree.read(table, (partition,)), tree.read(staged.table))))
        return self.upload(self.query(both), both.stored_columns)

    def restage(self, table: Table, rows: Mapping[str, int]) -> dict[str, Staged]:
        """A partition's file is only ever replaced, and never changed, so a second link to it will do."""
        staged = {}
        with translate_errors():
            for partition, count in rows.items():
                file = self._new_file()
                try:
                    os.link(self._file(table, partition), file)
                except OSError:
                    # Not every file system has links.
                    shutil.copyfile(self._file(table, partition), file)
                staged[partition] = Staged(Table("staged", table.columns, staged=str(file)), count)
        return staged

    def split(self, staged: Staged, columns: tuple[Column, ...], key: Column, count: int) -> list[Staged]:
        """DuckDB's own PARTITION_BY keeps no order, and writes nothing for a part with no rows."""
        from honeyhouse.engines.parquet import write_apart

        with translate_errors():
            files = [str(self._new_file()) for _ in range(count)]
            rows = self.query(Query(tree.read(staged.table, columns=(*columns, key))))
            counts = write_apart(rows, columns, key.name, files)
        return [
            Staged(Table("staged", columns, staged=file), n) for file, n in zip(files, counts, strict=True)
        ]

    def parse(self, feeds: Iterable[tuple[Query, pa.RecordBatch]], table: Table) -> Parsed:
        """Stream raw records through their descriptor's query, into a staged file for each partition."""
        from honeyhouse.engines.duckdb.parsing import parse

        with translate_errors():
            return parse(feeds, table, self._renderer, self._cursor, self._new_file)

    def commit(self, table: Table, partition: str, staged: Staged) -> None:
        """Rename the staged file over the partition's."""
        self.commit_all(table, {partition: staged})

    def commit_all(self, table: Table, staged: Mapping[str, Staged]) -> None:
        """Each partition is one file, since a reader of a folder that is being swapped can miss rows."""
        moves = {
            Path(str(each.table.staged)): self._file(table, partition) for partition, each in staged.items()
        }
        with translate_errors():
            _sync_all(list(moves))
            for source, file in moves.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                os.replace(source, file)
            _sync_all([file.parent for file in moves.values()])

    def same_rows(self, table: Table, staged: Mapping[str, Staged]) -> set[str]:
        """One statement takes the digests of all the files."""
        pairs = {
            name: (str(self._file(table, name)), str(each.table.staged)) for name, each in staged.items()
        }
        files = ", ".join(text(glob.escape(file)) for pair in pairs.values() for file in pair)
        options = "filename = 'hh_file', hive_partitioning = false, union_by_name = true"
        sql = (
            f"SELECT hh_file, {digest_sql(table.columns)} FROM read_parquet([{files}], {options}) GROUP BY 1"
        )
        try:
            with self._cursor() as cursor:
                digests = dict(cursor.execute(sql).fetchall())
        except Cancelled:
            raise
        except (EngineError, TransientError):
            return set()  # A stored file is lost or damaged.
        # A file with no rows has no digest.
        return {
            name
            for name, (old, new) in pairs.items()
            if digests.get(old) == digests.get(new) and (new in digests or not staged[name].rows)
        }

    def drop(self, table: Table, partition: str) -> None:
        """Delete the partition's file, and the folders that this leaves empty."""
        file = self._file(table, partition)
        with translate_errors():
            file.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in file.parents[: partition.count("=") + 1]:
                folder.rmdir()

    def drop_table(self, table: Table) -> None:
        """Delete the table's folder."""
        with translate_errors(), suppress(FileNotFoundError):
            shutil.rmtree(self._file(table, "").parent)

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

    def purge(self) -> None:
        """A commit here leaves no old version."""
        clear_scratch(self._storage / "staging")

    def cancel(self) -> None:
        """Interrupt every running query. Safe from any thread."""
        for cursor in list(self._cursors):
            with suppress(duckdb.ConnectionException):
                cursor.interrupt()

    def close(self) -> None:
        """Delete what is staged and, unless they are another engine's, close the databases."""
        self.discard()
        if self._owns_databases:
            self._databases.close()


def _sync_all(paths: list[Path]) -> None:
    """A disk takes many waits at once in little more time than one."""
    if len(paths) == 1:
        sync(paths[0])
        return
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
        list(pool.map(sync, paths))


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0
