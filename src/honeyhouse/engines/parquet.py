"""Arrow rows as a Parquet file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from honeyhouse.hiveql import arrow
from honeyhouse.hiveql.tables import Column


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
