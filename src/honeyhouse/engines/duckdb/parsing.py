"""Parsing raw records a block at a time, into one Parquet file per partition.

DuckDB's own PARTITION_BY holds gigabytes of rows in memory. This holds a few blocks.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from honeyhouse.descriptors import records
from honeyhouse.engines.duckdb.renderer import DuckDBRenderer
from honeyhouse.engines.protocol import Parsed, Staged, Tally
from honeyhouse.hiveql import arrow
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query

_SLICE_ROWS = 65536
_RESULT_ROWS = 32768
# A query reads each row group in one thread.
_GROUP_ROWS = 32768
_BUFFERED_BYTES = 32 << 20
_OPEN_FILES = 64
_MOST_RUNS = 32
_SAMPLE_ROWS = 4096
_REJECTS = "rejects"

_Cursors = Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]]


def parse(
    feeds: Iterable[tuple[Query, pa.RecordBatch]],
    table: Table,
    renderer: DuckDBRenderer,
    cursors: _Cursors,
    new_file: Callable[[], Path],
) -> Parsed:
    """`Engine.parse` for DuckDB: route each parsed row to its partition's file, or to the rejects."""
    parsed = Parsed()
    files = _PartitionFiles(new_file)
    row_schema = arrow.schema(table.columns)
    reject_schema = arrow.schema(records.REJECT_COLUMNS)
    try:
        for result in _results(feeds, renderer, cursors):
            if result["_reason"].null_count < len(result):
                rejects = result.filter(pc.is_valid(result["_reason"]))
                names = [f"_{name}" for name in reject_schema.names]
                files.add(_REJECTS, pa.table(rejects.select(names).columns, schema=reject_schema))
            for file_id, partition, rows in _runs(result):
                latest = pc.max(rows["_time"]).as_py()
                earliest = pc.min(rows["_time"], skip_nulls=False).as_py()
                parsed.tallies.append(Tally(file_id, partition, len(rows), latest, earliest))
                files.add(partition, pa.table(rows.select(row_schema.names).columns, schema=row_schema))
        for key in list(files.rows):
            if key == _REJECTS:
                parsed.rejects = files.finish(key, records.REJECT_COLUMNS)
            else:
                parsed.partitions[key] = files.finish(key, table.columns)
    finally:
        files.close()
    return parsed


def _results(
    feeds: Iterable[tuple[Query, pa.RecordBatch]], renderer: DuckDBRenderer, cursors: _Cursors
) -> Iterator[pa.Table]:
    """The rows, in order. A plan costs as much as 50,000 records, so all stream through one query."""
    failures: list[BaseException] = []

    def batches(run: Iterable[tuple[Query, pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
        # DuckDB calls this from its own threads, and would keep only the text of an exception.
        try:
            for _, batch in run:
                yield from (batch.slice(start, _SLICE_ROWS) for start in range(0, len(batch), _SLICE_ROWS))
        except BaseException as error:
            failures.append(error)

    for _, run in itertools.groupby(feeds, lambda feed: id(feed[0])):
        rest = iter(run)
        query, first = next(rest)
        sql = renderer.query(query)
        every = batches(itertools.chain([(query, first)], rest))
        stream = pa.RecordBatchReader.from_batches(first.schema, every)
        with cursors() as cursor:
            # Given as a bare stream, the records are not read ahead into memory.
            cursor.register(records.RECORDS.name, stream.__arrow_c_stream__())
            for batch in cursor.sql(sql).to_arrow_reader(_RESULT_ROWS):
                yield pa.Table.from_batches([batch])
        if failures:
            raise failures[0]


def _runs(result: pa.Table) -> Iterator[tuple[int, str, pa.Table]]:
    """The good rows of a block, by file and partition."""
    for file_id, rows in _slices(result, "_file_id"):
        # A log is mostly in order of time, and then slices do, with no copy.
        if len(_encoded(rows, "_partition").values) > _MOST_RUNS:
            rows = rows.take(pc.sort_indices(rows["_partition"]))
        for partition, run in _slices(rows, "_partition"):
            if partition is not None:
                yield file_id, partition, run


def _slices(rows: pa.Table, column: str) -> Iterator[tuple[Any, pa.Table]]:
    """Each stretch of rows that have one value in a column, with that value."""
    runs = _encoded(rows, column)
    bounds = itertools.pairwise([0, *runs.run_ends.to_pylist()])
    for value, (start, end) in zip(runs.values.to_pylist(), bounds, strict=True):
        yield value, rows.slice(start, end - start)


def _encoded(rows: pa.Table, column: str) -> pa.RunEndEncodedArray:
    return pc.run_end_encode(rows[column].combine_chunks())


class _PartitionFiles:
    """Parquet files being written, with bounds on the rows buffered and the files open."""

    def __init__(self, new_file: Callable[[], Path]) -> None:
        self.rows: dict[str, int] = {}
        self._new_file = new_file
        self._parts: dict[str, list[Path]] = {}
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._buffers: dict[str, list[pa.Table]] = {}
        self._buffered = 0

    def add(self, key: str, rows: pa.Table) -> None:
        self.rows[key] = self.rows.get(key, 0) + len(rows)
        self._buffers.setdefault(key, []).append(rows)
        self._buffered += rows.nbytes
        # All are flushed together: a slice that stayed would keep its whole block alive.
        if self._buffered > _BUFFERED_BYTES:
            for each in list(self._buffers):
                self._flush(each)
            self._buffered = 0

    def _flush(self, key: str) -> None:
        rows = pa.concat_tables(self._buffers.pop(key))
        if (writer := self._writers.pop(key, None)) is None:
            if len(self._writers) >= _OPEN_FILES:
                self._writers.pop(next(iter(self._writers))).close()
            self._parts.setdefault(key, []).append(self._new_file())
            writer = _writer(self._parts[key][-1], rows)
        self._writers[key] = writer
        writer.write_table(rows, _GROUP_ROWS)

    def finish(self, key: str, columns: tuple[Column, ...]) -> Staged:
        if key in self._buffers:
            self._flush(key)
        if key in self._writers:
            self._writers.pop(key).close()
        parts = self._parts[key]
        file = parts[0]
        if len(parts) > 1:
            file = self._new_file()
            schema = arrow.schema(columns)
            with pq.ParquetFile(parts[0]) as source:
                sample = next(source.iter_batches(_SAMPLE_ROWS)).cast(schema)
            with _writer(file, sample) as writer:
                for part in parts:
                    with pq.ParquetFile(part) as source:
                        for batch in source.iter_batches(_GROUP_ROWS):
                            writer.write_batch(batch.cast(schema))
                    part.unlink()
        return Staged(Table("staged", columns, staged=str(file)), self.rows[key])

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()


def _writer(file: Path, rows: pa.Table | pa.RecordBatch) -> pq.ParquetWriter:
    schema = rows.schema
    sample = rows.slice(0, _SAMPLE_ROWS)
    # A dictionary of values that seldom repeat doubles the time, and makes the file larger.
    flat = (field.name for field in schema if not pa.types.is_nested(field.type))
    repeating = [name for name in flat if len(pc.unique(sample[name])) <= len(sample) * 0.7]
    # Minima and maxima of long text cost a fifth of the write, and prune nothing.
    ranged = [field.name for field in schema if pa.types.is_primitive(field.type)]
    return pq.ParquetWriter(
        file, schema, use_dictionary=repeating, write_statistics=ranged, store_schema=False
    )
