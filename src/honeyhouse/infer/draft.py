"""A working descriptor for a file: its format is guessed, tried on the file, and written down."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from honeyhouse.descriptors.formats import FORMATS
from honeyhouse.descriptors.records import WRAPPER_PARTS
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import UsageError
from honeyhouse.hiveql import plain
from honeyhouse.infer import sampling, scattered, spaced, stamped, tables
from honeyhouse.infer.formats import plain_text, recognise
from honeyhouse.infer.guesses import DetectedFormat, Guess, Names
from honeyhouse.infer.masks import masked_sample
from honeyhouse.infer.sampling import FileSample
from honeyhouse.infer.times import guess_time
from honeyhouse.infer.writing import DraftOutline
from honeyhouse.ingest import containers
from honeyhouse.ingest.compression import decompressed
from honeyhouse.ingest.containers import Container
from honeyhouse.ingest.parsing import Count
from honeyhouse.ingest.preview import Preview, preview
from honeyhouse.project.kinds.source import source_from

_MOST_VERSIONS = 4
_REJECTS_STUDIED = 2000
_SAMPLE_COLUMNS = 8
_NO_TIME = (
    "no time was found, so the table has no partitions."
    ' If the records have one, give its field the type "time" and its pattern as "original".'
)


@dataclass(frozen=True)
class DraftDescriptor:
    """`rows` and `rejects` are what the descriptor makes of the sample."""

    text: str
    doubts: list[str]
    rows: int
    rejects: int


def draft(
    engine: Engine, stream: IO[bytes], encoding: str, ready: Iterable[Path], sheet: str | None = None
) -> DraftDescriptor:
    """`ready` are descriptors to offer as they are, if one of a pattern fits. `sheet` is for a workbook."""
    with decompressed(stream) as content:
        container = containers.binary_container(content) or Container.LINES
        if sheet and container is not Container.WORKBOOK:
            raise UsageError("--sheet is for a workbook, and this file is none")
        if container is Container.PARQUET:
            return _of_parquet(engine, content)
        sample = sampling.sample_of(content, container, encoding, sheet)
    drafter = _Drafter(engine, sample, "utf-8" if sample.is_sheet else encoding)
    return drafter.among(ready) or drafter.anew()


def _of_parquet(engine: Engine, content: IO[bytes]) -> DraftDescriptor:
    from honeyhouse.infer import parquet

    with containers.seekable(content) as file:
        found, head = parquet.recognise(file)
    outline = DraftOutline([found])
    return _result(outline.text(), _doubts(outline), _tried(engine, outline.text(), head).count)


def _tried(engine: Engine, descriptor: str, content: bytes, limit: int = 1) -> Preview:
    source = source_from("draft", descriptor, "the draft", "UTC")
    return preview(engine, source, io.BytesIO(content), limit=limit)


def _result(text: str, doubts: list[str], count: Count) -> DraftDescriptor:
    if count.examples and not count.rows_in:
        doubts.append(f"no record fits yet: {count.examples[0][1]}.")
    return DraftDescriptor(text, doubts, sum(count.rows_in.values()), count.rejects)


def _doubts(outline: DraftOutline) -> list[str]:
    doubts = [
        f"{each.entry['name']}: {each.doubt}" for v in outline.versions for each in v.fields if each.doubt
    ]
    doubts += (each.doubt for each in outline.versions if each.doubt)
    if not any(each.time for each in outline.versions):
        doubts.append(_NO_TIME)
    return list(dict.fromkeys(doubts))


def _are_damaged_json(outline: DraftOutline, lines: list[str]) -> bool:
    """Whether lines that fit no version are broken records of a JSON log, and not another format."""
    reads_json = any(FORMATS[each.keys["type"]].is_json for each in outline.versions)
    return reads_json and sum(line.startswith("{") for line in lines) >= len(lines) / 2


@dataclass(frozen=True)
class _Drafter:
    """Tries descriptors on the start of one file."""

    engine: Engine
    sample: FileSample
    encoding: str

    def among(self, ready: Iterable[Path]) -> DraftDescriptor | None:
        """The first of some finished descriptors whose `log_format` most of the lines have."""
        head = self.sample.lines[:200]
        if (
            self.encoding != "utf-8"
            or self.sample.wrapper
            or self.sample.is_sheet
            or spaced.is_extended(head)
        ):
            return None
        for text in (path.read_text(encoding="utf-8") for path in ready):
            if '"log_format"' in text:
                count = self._tried(text, "\n".join(head)).count
                if count.rejects < sum(count.rows_in.values()):
                    return _result(text, [], self._tried(text, self.sample.text).count)
        return None

    def anew(self) -> DraftDescriptor:
        """A descriptor with a version for each format that the lines have."""
        lines = self.sample.lines
        keys = {"encoding": self.encoding} if self.encoding != "utf-8" else {}
        if self.sample.wrapper:
            keys["wrapper"] = self.sample.wrapper
        outline = DraftOutline([], keys)
        for found in self._first_formats():
            outline.versions.append(self._completed(found, outline.versions))
        tried = self._tried(outline.text(), self.sample.text, _REJECTS_STUDIED)
        while len(outline.versions) < _MOST_VERSIONS and (longer := self._with_next_version(outline, tried)):
            better = self._tried(longer.text(), self.sample.text, _REJECTS_STUDIED)
            if sum(better.count.rows_in.values()) <= sum(tried.count.rows_in.values()):
                break
            outline = longer
            tried = better
        scattered.ask_for_zone(outline.versions[0], lines)
        doubts = [*self.sample.doubts, *_doubts(outline)]
        return _result(outline.text(list(self._samples(outline))), doubts, tried.count)

    def _first_formats(self) -> list[DetectedFormat]:
        """The formats that the lines show before any descriptor has been tried on them."""
        lines = self.sample.lines
        if self.sample.is_sheet:
            return [tables.delimited(lines, is_sheet=True) or tables.of_words(lines)]
        found = recognise(lines)
        if found.header:
            return [found]
        return tables.by_width(lines, _MOST_VERSIONS) or [found]

    def _tried(self, descriptor: str, text: str, limit: int = 1) -> Preview:
        return _tried(self.engine, descriptor, text.encode(self.encoding, "replace"), limit)

    def _with_next_version(self, outline: DraftOutline, tried: Preview) -> DraftOutline | None:
        """The outline with the format of the records that it rejects or joins to others."""
        if any(FORMATS[each.keys["type"]].is_delimited for each in outline.versions):
            return None
        records = tried.rejects["line"].to_pylist()
        if self.sample.wrapper:
            records = [each.split("\t", len(WRAPPER_PARTS))[-1] for each in records]
        rejected = [line for each in records for line in each.split("\n") if line.strip()]
        if not (lines := self._joined_records(outline) or rejected):
            return None
        found = recognise(lines)
        if not FORMATS[found.keys["type"]].is_json and _are_damaged_json(outline, lines):
            return None
        if not found.time or FORMATS[found.keys["type"]].is_delimited:
            if not self.sample.wrapper:
                return None
            # A container writes what it likes, and the wrapper still says when.
            found = plain_text(lines)
        return replace(outline, versions=[*outline.versions, self._completed(found, outline.versions)])

    def _joined_records(self, outline: DraftOutline) -> list[str]:
        """Lines that would go into the message above them, though many such have a time of their own."""
        if not outline.record_start:
            return []
        is_start = re.compile(outline.record_start).match
        joined = [line for line in self.sample.lines if not (line[0].isspace() or is_start(line))]
        timed = [line for line in joined[:_REJECTS_STUDIED] if stamped.has_time(line[:200])]
        return timed if len(timed) >= max(3, min(len(self.sample.lines) / 50, 100)) else []

    def _completed(self, found: DetectedFormat, earlier: list[DetectedFormat]) -> DetectedFormat:
        """A format with the wrapper's fields, and with columns that agree with the earlier versions'."""
        if self.sample.wrapper:
            own = found.fields or [Guess({"name": "message"})]
            found = replace(found, fields=[*self._wrapper_fields(own), *own])
        types = {each.entry["name"]: each.entry.get("type") for version in earlier for each in version.fields}
        main_time = earlier[0].time if earlier else None
        for each in found.fields:
            name = each.entry["name"]
            if main_time and each is found.time and "expr" not in each.entry:
                name = main_time.entry["name"]
            elif types.get(name, each.entry.get("type")) != each.entry.get("type"):
                name = f"{name}_v{len(earlier) + 1}"
            if all(other.entry["name"] != name for other in found.fields):
                is_by_position = "pattern" in found.keys and "(?<" not in found.keys["pattern"]
                source = {} if is_by_position else {"from": each.entry["name"]}
                each.entry = {"name": name} | source | {k: v for k, v in each.entry.items() if k != "name"}
        return replace(found, keys=found.keys | self.sample.version_keys)

    def _wrapper_fields(self, own: list[Guess]) -> Iterator[Guess]:
        names = Names()
        for each in own:
            names.of(each.entry["name"])
        for part in WRAPPER_PARTS:
            if values := [value for each in self.sample.unwrapped if (value := getattr(each, part))]:
                name = names.of("logged_at" if part == "time" else part)
                time = guess_time(name, values[:: len(values) // 1000 + 1]) if part == "time" else None
                found = time or Guess({"name": name})
                found.entry["wrapper"] = part
                yield found

    def _samples(self, outline: DraftOutline) -> Iterator[tuple[str, dict[str, Any]]]:
        """For each version, a line that has lost its content, and the row that it gives."""
        for number, found in enumerate(outline.versions, 1):
            if found.sample:
                line = self._as_in_file("\n".join(filter(None, [found.header, masked_sample(found)])))
                # Only a line that is ended can show the reader how a file with a header is written.
                line += "\n" if found.header else ""
                rows = self._tried(outline.text(), line).rows
                if len(rows) and rows["log_version"][0].as_py() == f"v{number}":
                    yield line, _steady_values(rows)

    def _as_in_file(self, record: str) -> str:
        if key := self.sample.version_keys.get("records"):
            return sampling.wrapped_in_list(key, [record])
        if self.sample.wrapper:
            return sampling.wrapped(self.sample, record)
        return record


def _steady_values(rows: pa.Table) -> dict[str, Any]:
    """The first row's first values. Times are left out, since the project's zone is not known."""
    names = [name for name in rows.column_names[:_SAMPLE_COLUMNS] if name != "ds"]
    values = {
        name: plain.values(rows[name].combine_chunks())[0]
        for name in names
        if rows[name].type != "timestamp[us]"
    }
    return {name: json.loads(plain.to_json(value)) for name, value in values.items()}
