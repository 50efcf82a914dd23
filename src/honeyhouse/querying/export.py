"""Writing rows to a file, which appears whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from honeyhouse.errors import EngineError, UsageError
from honeyhouse.hiveql import plain

_ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".txt", ".libsvm")
# These have no header and no quoting.
_BARE = {".txt": "\t", ".libsvm": " "}


def export(reader: pa.RecordBatchReader, file: Path) -> int:
    """Returns the number of rows written."""
    ending = file.suffix.lower()
    names = reader.schema.names
    total = 0
    if ending not in _ENDINGS:
        raise UsageError(
            "its ending names no format", file=str(file), remedy=f"Use one of {', '.join(_ENDINGS)}."
        )

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal total
        for batch in reader:
            total += len(batch)
            yield batch

    with written_whole(file) as partial:
        if ending == ".parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(partial, reader.schema) as writer:
                for batch in batches():
                    writer.write_batch(batch)
        elif ending == ".xlsx":
            from honeyhouse.querying.workbook import write_workbook

            write_workbook(names, plain.rows(batches()), partial)
        else:
            with partial.open("w", encoding="utf-8", newline="") as out:
                rows = plain.rows(batches())
                if ending == ".jsonl":
                    out.writelines(plain.to_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)
                elif ending in _BARE:
                    out.writelines(_bare_line(row, _BARE[ending], file) for row in rows)
                elif ending == ".json":
                    plain.write_json(names, rows, out)
                else:
                    plain.write_csv(names, rows, out, "\t" if ending == ".tsv" else ",")
    return total


@contextmanager
def written_whole(file: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `file` if the block ends with no error."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(file)
    except OSError as error:
        raise EngineError(f"it cannot be written: {error.strerror}", file=str(file)) from None
    finally:
        partial.unlink(missing_ok=True)


def _bare_line(row: tuple[object, ...], separator: str, file: Path) -> str:
    texts = ["" if value is None else plain.to_text(value) for value in row]
    if any(mark in text for text in texts for mark in "\t\r\n"):
        raise UsageError("a value has a tab or a line break", file=str(file), remedy="Use .tsv or .csv.")
    return separator.join(texts) + "\n"
