"""Feeding stretches of raw files to the engine, and counting what came of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

from honeyhouse.descriptors.records import NO_DATE, RECORDS, Layout
from honeyhouse.engines.protocol import Engine, Parsed
from honeyhouse.errors import LoadError
from honeyhouse.hiveql import arrow, quoting
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.ingest.reader import RecordReader
from honeyhouse.periods import from_key, to_local
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile

_SCHEMA = arrow.schema(RECORDS.columns)
_SMALL_BATCH = 1 << 20
_REJECT_SUMMARY = f"""
SELECT file_id, line_no, reason, total, undated FROM (
  SELECT file_id, line_no, reason,
    row_number() OVER (PARTITION BY file_id ORDER BY line_no) AS n,
    count(*) OVER (PARTITION BY file_id) AS total,
    max(if(instr(reason, {quoting.text(NO_DATE)}) = 1, 1, 0)) OVER (PARTITION BY file_id) AS undated
  FROM rejects) numbered
WHERE n <= 3 ORDER BY file_id, line_no
"""

# From a file to its decompressed content or, given a length, to its first so many bytes.
Opener = Callable[[RawFile, int | None], AbstractContextManager[IO[bytes]]]


class UnreadableFile(LoadError):
    """A file whose records cannot be got at, such as a workbook that lacks the sheet."""

    file_id = 0


@contextmanager
def blaming(file: RawFile) -> Iterator[None]:
    """A block in which a refusal is raised as that file's."""
    try:
        yield
    except LoadError as error:
        fault = UnreadableFile(error.cause, file=file.name or None, line=error.line, remedy=error.remedy)
        fault.file_id = file.id
        raise fault from None


class Span(NamedTuple):
    """The records of a file that end after line `after`, and start by line `until`."""

    file: RawFile
    after: int = 0
    until: float = float("inf")


@dataclass
class Count:
    """What a span gave. `examples` are its first rejects, as line number and reason."""

    rows_in: dict[str, int] = field(default_factory=dict)
    rejects: int = 0
    skipped: int = 0
    erased: int = 0
    garbled: int = 0
    first: int | None = None
    earliest: datetime | None = None
    latest: datetime | None = None
    has_undated_rows: bool = False
    needs_date: bool = False
    examples: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Parser:
    """Has the engine parse a source's raw files.

    `on_bytes` hears of the progress through them, and `on_skipped` of a skipped line's file, number and text.
    """

    source: Source
    engine: Engine
    open: Opener
    on_bytes: Callable[[int], None] = lambda _: None
    on_skipped: Callable[[int, int, str], None] = lambda *_: None

    @property
    def zone(self) -> ZoneInfo:
        """The warehouse's time zone."""
        return ZoneInfo(self.source.compiler.zone)

    @property
    def table(self) -> Table:
        """The columns that it parses."""
        return self.source.table

    def query(self, layout: Layout) -> Query:
        """The SELECT that gives them."""
        return self.source.compiler.query(layout)

    def reader(self, span: Span) -> RecordReader:
        """A new reader of a span's records."""
        on_skipped = partial(self.on_skipped, span.file.id)
        return RecordReader(self.source.descriptor, span.after, span.until, on_skipped=on_skipped)

    def lines_in(self, file: RawFile, length: int) -> tuple[int, bool]:
        """How many whole lines a file's first bytes hold, and whether part of another follows."""
        if not length:
            return 0, False
        with self.open(file, length) as stream:
            return RecordReader(self.source.descriptor).count_lines(stream)

    def layout_of(self, file: RawFile) -> Layout:
        """How a file's records are arranged, as its first lines show."""
        with self.open(file, file.length) as stream, blaming(file):
            return RecordReader(self.source.descriptor).layout_of(stream)

    def whole(self, file: RawFile) -> Span:
        """All that a file gives."""
        return Span(file, self.lines_in(file, file.skip)[0])

    def parse(self, spans: Sequence[Span]) -> tuple[Parsed, dict[int, Count]]:
        """The staged rows and rejects of some spans, and their counts by the file's id."""
        counts = {span.file.id: Count() for span in spans}
        parsed = self.engine.parse(_joined(self._feeds(spans, counts)), self.table) if spans else Parsed()
        for tally in parsed.tallies:
            count = counts[tally.file_id]
            count.rows_in[tally.partition] = count.rows_in.get(tally.partition, 0) + tally.rows
            count.earliest = min(filter(None, [count.earliest, tally.earliest]), default=None)
            count.has_undated_rows |= tally.earliest is None
            count.latest = max(filter(None, [count.latest, tally.latest]), default=None)
        if parsed.rejects:
            summary = bind_sql(_REJECT_SUMMARY, SqlCatalog({"rejects": parsed.rejects.table}))
            for row in self.engine.query(summary).read_all().to_pylist():
                count = counts[row["file_id"]]
                count.rejects = row["total"]
                count.needs_date = bool(row["undated"])
                count.examples.append((row["line_no"], row["reason"]))
        return parsed, counts

    def _feeds(
        self, spans: Sequence[Span], counts: dict[int, Count]
    ) -> Iterator[tuple[Query, pa.RecordBatch]]:
        for span in spans:
            file = span.file
            reader = self.reader(span)
            done = 0
            constants = {
                "file_id": file.id,
                "file": file.name,
                "dated": from_key(file.date).start if file.date else None,
                "horizon": to_local(file.loaded_at, self.zone) + timedelta(days=1),
            }
            with self.open(file, None) as stream, blaming(file):
                for layout, frame in reader.read(stream):
                    columns = [
                        pa.repeat(pa.scalar(constants[each.name], each.type), len(frame))
                        if each.name in constants
                        else frame[each.name]
                        for each in _SCHEMA
                    ]
                    yield self.query(layout), pa.record_batch(columns, schema=_SCHEMA)
                    self.on_bytes(stream.tell() - done)
                    done = stream.tell()
            count = counts[file.id]
            count.skipped = reader.skipped
            count.erased = reader.erased
            count.garbled = reader.garbled
            count.first = reader.first
            count.warnings = reader.warnings


def _joined(feeds: Iterator[tuple[Query, pa.RecordBatch]]) -> Iterator[tuple[Query, pa.RecordBatch]]:
    """The same records, with those of small files together, since each batch costs a query plan."""
    pending: list[pa.RecordBatch] = []
    last = None
    size = 0
    for query, batch in feeds:
        if last and pending and (query is not last or size + batch.nbytes > _SMALL_BATCH):
            yield last, pa.concat_batches(pending) if len(pending) > 1 else pending[0]
            pending = []
            size = 0
        last = query
        size += batch.nbytes
        pending.append(batch)
    if last and pending:
        yield last, pa.concat_batches(pending)
