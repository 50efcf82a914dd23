"""A file's draft descriptor, and what that makes of the file, with no project."""

import io

from honeyhouse.hiveql import plain
from honeyhouse.infer.draft import draft
from honeyhouse.ingest.preview import preview
from honeyhouse.periods import parse_period
from honeyhouse.project.kinds.source import source_from


def as_stream(content):
    if isinstance(content, list):
        content = "".join(f"{line}\n" for line in content)
    return io.BytesIO(content if isinstance(content, bytes) else content.encode())


class Parsed:
    """A descriptor's text, and the `rows`, the reasons of the `rejects` and the `warnings` of some content."""

    def __init__(self, engine, text, content, doubts=()):
        self._engine = engine
        self._source = source_from("t", text, "t.json", "UTC")
        self.text = text
        self.descriptor = self._source.descriptor
        self.doubts = " ".join(doubts)
        self.rows, self.rejects = self.parse(content)

    def parse(self, content):
        found = preview(self._engine, self._source, as_stream(content), date=parse_period("2024-03-09"))
        self.warnings = " ".join(found.count.warnings)
        rows = [
            dict(zip(found.rows.column_names, row, strict=True))
            for row in plain.rows(found.rows.to_batches())
        ]
        return rows, found.rejects["reason"].to_pylist()

    def column(self, name):
        return [row[name] for row in self.rows]


def drafted(engine, content, sheet=None):
    found = draft(engine, as_stream(content), "utf-8", [], sheet)
    return Parsed(engine, found.text, content, found.doubts)
