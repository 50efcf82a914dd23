"""Parsing a file or a sample as a load would, and storing nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from honeyhouse.descriptors.records import REJECT_COLUMNS
from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.hiveql import arrow, tree
from honeyhouse.hiveql.tables import partition_values
from honeyhouse.ingest.compression import decompressed
from honeyhouse.ingest.parsing import Count, Parser, Span
from honeyhouse.periods import Period, utc_now
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile


@dataclass(frozen=True)
class Preview:
    """`rows` have their partition columns. `count` is of the whole file, whatever the limit."""

    rows: pa.Table
    rejects: pa.Table
    count: Count


def preview(
    engine: Engine, source: Source, stream: IO[bytes], *, date: Period | None = None, limit: int | None = None
) -> Preview:
    """The rows and the rejects of a stream, up to `limit` of each."""

    @contextmanager
    def opened(file: RawFile, length: int | None) -> Iterator[IO[bytes]]:
        with decompressed(stream) as content:
            yield content

    def first_rows(staged: Staged, wanted: int | None) -> pa.Table:
        select = tree.read(staged.table)
        return engine.query(tree.Query(tree.Select(select.outputs, select.source, limit=wanted))).read_all()

    file = RawFile(0, "", date.key if date else "", ("",), "", (), (), utc_now())
    try:
        parsed, counts = Parser(source, engine, opened).parse([Span(file)])
        rows = arrow.schema(source.table.all_columns).empty_table()
        for partition, staged in sorted(parsed.partitions.items()):
            if limit is None or len(rows) < limit:
                found = first_rows(staged, limit and limit - len(rows))
                for name, value in partition_values(partition).items():
                    found = found.append_column(name, pa.repeat(value, len(found)))
                rows = pa.concat_tables([rows, found])
        rejects = (
            first_rows(parsed.rejects, limit)
            if parsed.rejects
            else arrow.schema(REJECT_COLUMNS).empty_table()
        )
    finally:
        engine.discard()
    return Preview(rows, rejects.select(["line_no", "reason", "line"]), counts[file.id])
