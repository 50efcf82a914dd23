"""Finding the records of erased people in raw files.

A row is a person's if a marked field, as it is parsed, equals their value. A reject or a skipped line has no
fields, and is theirs if its text holds the value. The embedded engine parses, whatever the target's is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.descriptors.people import Mark, as_read
from honeyhouse.descriptors.records import Layout
from honeyhouse.engines import scratch_engine
from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.hiveql import plain, tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.ingest.parsing import Count, Parser, Span, blaming
from honeyhouse.ingest.reader import RecordReader
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import to_utc
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased
from honeyhouse.state.files import RawFile


@dataclass
class Found:
    """What is to go from one file. `records` are as in `blanks.Records`."""

    records: dict[int, Sequence[int]] = field(default_factory=dict)
    # The partitions that some of them are rows of.
    partitions: set[str] = field(default_factory=set)
    # What the whole file gives with them.
    count: Count = field(default_factory=Count)


def erased_at(erased: Erased, mark: Mark, value: Any) -> datetime | None:
    """When the person whose value a marked column holds was last erased. Any item of an array counts."""
    if isinstance(value, list):
        return max(filter(None, (erased_at(erased, mark, item) for item in value)), default=None)
    if isinstance(value, str):
        if not value.startswith(mark.prefix):
            return None
        value = value.removeprefix(mark.prefix)
    return None if value is None else erased.when(value, [mark.kind])


def find(
    store: RawStore,
    source: Source,
    erased: Erased,
    files: Sequence[RawFile],
    unparsed: Sequence[RawFile] = (),
) -> dict[int, Found]:
    """By id, what is to go from those of some files that have any. Of the `unparsed`, only skipped lines."""
    with scratch_engine(source.compiler.zone, store.spool_folder()) as engine:
        finder = _Finder(source, engine, store, erased)
        finder.search(files)
        for file in unparsed:
            with store.open_checked(file) as stream, blaming(file):
                for _ in finder.reader(Span(file)).read(stream):
                    pass
        return dict(finder.found)


class _Finder(Parser):
    """Parses only the marked fields, with each record's place and time."""

    def __init__(self, source: Source, engine: Engine, store: RawStore, erased: Erased) -> None:
        super().__init__(source, engine, store.open_checked, on_skipped=self._take_if_held)
        self.found: dict[int, Found] = defaultdict(Found)
        self._erased = erased
        self._readers: dict[int, RecordReader] = {}

    @property
    def table(self) -> Table:
        return self.source.compiler.people_table

    def query(self, layout: Layout) -> tree.Query:
        return self.source.compiler.people_query(layout)

    def reader(self, span: Span) -> RecordReader:
        reader = super().reader(span)
        self._readers[span.file.id] = reader
        return reader

    def search(self, files: Sequence[RawFile]) -> None:
        """Add the files' records to `found`."""
        parsed, counts = self.parse([Span(file) for file in files])
        by_id = {file.id: file for file in files}
        for staged in parsed.partitions.values():
            for batch in self._read(staged):
                for row, moment in self._of_erased(batch):
                    self._take_unless_later(by_id[row["hh_file_id"]], row, moment)
        for batch in self._read(parsed.rejects) if parsed.rejects else ():
            for file_id, number, text in plain.rows([batch.select(["file_id", "line_no", "line"])]):
                self._take_if_held(file_id, number, text)
        for file_id, found in self.found.items():
            found.count = counts[file_id]

    def _read(self, staged: Staged) -> pa.RecordBatchReader:
        return self.engine.query(tree.Query(tree.read(staged.table)))

    def _of_erased(self, batch: pa.RecordBatch) -> Iterator[tuple[dict[str, Any], datetime]]:
        """The rows that have an erased value, each with the time of its erasure."""
        for mark in self.source.descriptor.marks:
            for name in {mark.column, as_read(mark.column)}.intersection(batch.schema.names):
                rows = batch
                if not pa.types.is_nested(batch[name].type):
                    # Each value is hashed once, however many rows have it.
                    values = pc.unique(batch[name])
                    are_erased = [bool(erased_at(self._erased, mark, each)) for each in values.to_pylist()]
                    rows = batch.filter(
                        pc.is_in(batch[name], values.filter(pa.array(are_erased, pa.bool_())))
                    )
                for row in rows.to_pylist():
                    if moment := erased_at(self._erased, mark, row[name]):
                        yield row, moment

    def _take_unless_later(self, file: RawFile, row: dict[str, Any], moment: datetime) -> None:
        dated = row["hh_dated"]
        # What was loaded before the erasure goes, whatever a wrong clock has made of its date.
        if dated and to_utc(dated, self.zone) > moment and file.loaded_at > moment:
            return
        self._take(file.id, row["hh_line_no"], row["hh_more_lines"])
        self.found[file.id].partitions.add(row["hh_partition"])

    def _take_if_held(self, file_id: int, number: int, text: str) -> None:
        if self._erased.is_in(text):
            self._take(file_id, number, text.count("\n"))

    def _take(self, file_id: int, number: int, more_lines: int) -> None:
        lines = range(number, number + more_lines + 1)
        pieces = [piece for line in lines for piece in self._readers[file_id].pieces_of(line)]
        self.found[file_id].records[number] = [*lines[1:], *pieces]
