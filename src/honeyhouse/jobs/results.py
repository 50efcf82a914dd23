"""A result as chunks for the database, and back again as JSON rows or Arrow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from honeyhouse.errors import EngineError, HoneyhouseError
from honeyhouse.hiveql import plain, syntax
from honeyhouse.hiveql.tables import Column
from honeyhouse.settings import JobLimits
from honeyhouse.state.jobs import Chunk, Job, Jobs

if TYPE_CHECKING:
    import pyarrow as pa

# A chunk goes to MySQL in one packet, twice over and escaped. MariaDB's packet is 16 MiB by default.
MOST_ROW_BYTES = 2 << 20
_CHUNK_BYTES = 1 << 19
_CHUNK_ROWS = 5000
_PAGE_BYTES = 16 << 20
_LESS = "Select less, or ask for it in parts."


class Expired(HoneyhouseError):
    """A job's result was asked for after it had been swept away."""

    def __init__(self) -> None:
        super().__init__("the result has expired", remedy="Submit the job again.")


def to_chunks(reader: pa.RecordBatchReader, limits: JobLimits) -> Iterator[Chunk]:
    """Cut a result into chunks for the database. One that is past a limit fails, and is never cut short."""
    total_rows = 0
    total_bytes = 0
    for batch in reader:
        if total_rows + len(batch) > limits.max_rows:
            raise EngineError(f"the result is over the limit of {limits.max_rows:,} rows", remedy=_LESS)
        lines = []
        chunk_bytes = 0
        for stop, row in enumerate(plain.rows([batch]), 1):
            line = plain.to_json(list(row))
            row_bytes = len(line.encode())
            if row_bytes > MOST_ROW_BYTES:
                raise EngineError(f"a row is over the limit of {MOST_ROW_BYTES >> 20} MiB", remedy=_LESS)
            total_bytes += row_bytes
            if total_bytes > limits.max_result_mb << 20:
                raise EngineError(
                    f"the result is over the limit of {limits.max_result_mb:,} MiB", remedy=_LESS
                )
            lines.append(line)
            chunk_bytes += row_bytes
            if chunk_bytes >= _CHUNK_BYTES or len(lines) == _CHUNK_ROWS or stop == len(batch):
                rows = batch.slice(stop - len(lines), len(lines))
                yield Chunk(total_rows, len(lines), "[" + ",\n".join(lines) + "]", _packed(rows))
                total_rows += len(lines)
                lines = []
                chunk_bytes = 0


def _packed(rows: pa.RecordBatch) -> bytes:
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_batch(rows)
    return bytes(sink.getvalue())


def json_rows(jobs: Jobs, job: Job, offset: int, limit: int) -> list[str]:
    """A page of a job's result, with each row as JSON. A page of large rows ends early."""
    rows: list[str] = []
    size = 0
    stop = min(offset + limit, job.row_count or 0)
    for first, text in jobs.chunks(job, "rows_json", offset, stop):
        rows += text[1:-1].split(",\n")[max(offset - first, 0) : stop - first]
        size += len(text)
        if size > _PAGE_BYTES:
            break
    if job.has_expired or (offset < stop and not rows):
        raise Expired
    return rows


def arrow_rows(jobs: Jobs, job: Job) -> pa.RecordBatchReader:
    """A job's whole result, with its exact types, for writing as a file."""
    import pyarrow as pa

    from honeyhouse.hiveql import arrow

    def batches() -> Iterator[pa.RecordBatch]:
        is_whole = not job.row_count
        for _, packed in jobs.chunks(job, "arrow", 0, job.row_count or 0):
            yield from pa.ipc.open_stream(packed)
            is_whole = True
        if not is_whole:
            raise Expired

    if job.has_expired:
        raise Expired
    columns = (Column(each["name"], syntax.parse_type(each["type"])) for each in job.result_columns or ())
    return pa.RecordBatchReader.from_batches(arrow.schema(columns), batches())
