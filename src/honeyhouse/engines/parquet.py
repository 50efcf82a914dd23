"""Arrow rows as Parquet files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from honeyhouse.hiveql import arrow
from honeyhouse.hiveql.tables import Column

_GATHERED_BYTES = 32 << 20


def write(
    batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...], file: str | IO[bytes], **options: Any
) -> int:
    """Write batches to one file, without holding them all in memory. Returns the number of rows."""
    rows = 0
    with pq.ParquetWriter(file, arrow.schema(columns), store_schema=False, **options) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    return rows


def write_apart(
    batches: Iterable[pa.RecordBatch],
    columns: tuple[Column, ...],
    key: str,
    files: Sequence[str | IO[bytes]],
    **options: Any,
) -> list[int]:
    """Write each row to the file that its `key` numbers. Returns how many each has got."""
    schema = arrow.schema(columns)
    counts = [0] * len(files)
    with ExitStack() as stack:
        writers = [
            stack.enter_context(pq.ParquetWriter(file, schema, store_schema=False, **options))
            for file in files
        ]
        for gathered in _gathered(batches):
            # The sort is stable, so each file's rows stay in their order.
            ordered = gathered.sort_by(key)
            start = 0
            for run in ordered[key].value_counts().to_pylist():
                writers[run["values"]].write_table(ordered.slice(start, run["counts"]).select(schema.names))
                counts[run["values"]] += run["counts"]
                start += run["counts"]
    return counts


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Batches joined together, since a file of many small row groups is slow to read."""
    pending = []
    size = 0
    for batch in batches:
        pending.append(batch)
        size += batch.nbytes
        if size > _GATHERED_BYTES:
            yield pa.Table.from_batches(pending)
            pending = []
            size = 0
    if pending:
        yield pa.Table.from_batches(pending)
