"""A working descriptor for a file, as JSON with comments."""

from __future__ import annotations

import io
import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import LoadError
from honeyhouse.hiveql import plain
from honeyhouse.infer import spaced
from honeyhouse.infer.fields import DetectedFormat, Guess
from honeyhouse.infer.formats import recognise
from honeyhouse.ingest import lines
from honeyhouse.ingest.compression import decompressed
from honeyhouse.ingest.preview import Preview, preview
from honeyhouse.periods import utc_now
from honeyhouse.project.kinds.source import source_from

# Types are guessed from this many blocks of the file, of 4 MiB each.
_BLOCKS = 2
_LONGEST_SPAN = timedelta(days=400)


@dataclass(frozen=True)
class DraftDescriptor:
    """`rows` and `rejects` are what the descriptor makes of the sample."""

    text: str
    doubts: list[str]
    rows: int
    rejects: int


def draft(engine: Engine, stream: IO[bytes], encoding: str, ready: Iterable[Path]) -> DraftDescriptor:
    """`ready` are descriptors to offer as they are, if one of a pattern fits."""
    with decompressed(stream) as content:
        blocks = list(itertools.islice(lines.blocks(content, encoding), _BLOCKS))
    sample = "\n".join(block.text for block in blocks if not block.overlong)
    if not (present := [line for line in sample.split("\n") if line.strip()]):
        raise LoadError("it is empty")
    if sample.count("\ufffd") + sample.count("\0") > len(present) / 10:
        raise LoadError(
            f"it is not {encoding} text",
            remedy="Name its encoding, as in --encoding gbk or --encoding utf-16.",
        )

    def tried(text: str, content: str, encoding: str = encoding) -> Preview:
        return preview(
            engine,
            source_from("draft", text, "the draft", "UTC"),
            io.BytesIO(content.encode(encoding, "replace")),
            limit=1,
        )

    def result(text: str, doubts: list[str]) -> DraftDescriptor:
        count = tried(text, sample).count
        return DraftDescriptor(text, doubts, sum(count.rows_in.values()), count.rejects)

    may_be_ready = encoding == "utf-8" and not spaced.is_extended(present[:200])
    for text in (path.read_text(encoding="utf-8") for path in ready if may_be_ready):
        if '"log_format"' in text and (count := tried(text, "\n".join(present[:200])).count).rejects < sum(
            count.rows_in.values()
        ):
            return result(text, [])
    found = recognise(present)
    first = tried(_written(found, encoding, None), found.sample).rows
    row = (
        {
            name: json.loads(plain.to_json(plain.values(first[name].combine_chunks())[0]))
            for name in first.column_names[:8]
        }
        if len(first)
        else None
    )
    # Times are left out, since the zone of the project that the draft is for is not known.
    steady = row and {
        name: value for name, value in row.items() if name != "ds" and first[name].type != "timestamp[us]"
    }
    return result(
        _written(found, encoding, steady),
        [f"{each.entry['name']}: {each.doubt}" for each in found.fields if each.doubt]
        + ([found.doubt] if found.doubt else []),
    )


def _partition(fields: list[Guess]) -> tuple[str, str]:
    first = next((each for each in fields if each.entry.get("type") == "time"), None)
    if first is None or not first.times:
        return "none", 'With "day", each load would need a --date.'
    earliest = min(first.times)
    latest = max(first.times)
    if (
        earliest < datetime(1990, 1, 1)
        or latest > utc_now() + timedelta(days=1)
        or latest - earliest > _LONGEST_SPAN
        or first.has_gaps
    ):
        return "none", f'With "day", each row would go to the day of its {first.entry["name"]}.'
    return "day", f'Each row goes to the day of its {first.entry["name"]}. There are also "hour" and "none".'


def _written(found: DetectedFormat, encoding: str, row: dict[str, Any] | None) -> str:
    def as_json(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    partition, why = _partition(found.fields)
    ref = ",\n".join(
        (f"        // {as_json(each.doubt)[1:-1]}\n".replace('\\"', '"') if each.doubt else "")
        + f"        {as_json(each.entry)}"
        for each in found.fields
    )
    version = [f"      {as_json(key)}: {as_json(value)}" for key, value in found.keys.items()]
    if ref:
        version.append(f'      "ref": [\n{ref}\n      ]')
    parts = [
        '  "$schema": "../descriptor.schema.json"',
        *([f'  "encoding": {as_json(encoding)}'] if encoding != "utf-8" else []),
        *([f'  "record_start": {as_json(found.record_start)}'] if found.record_start else []),
        f'  // {why}\n  "partition": "{partition}"',
        '  "sources":'
        f' {{\n    // {found.about} When the format changes, add a version beside this one.\n    "v1": {{\n'
        + ",\n".join(version)
        + "\n    }\n  }",
    ]
    if row is not None:
        parts.append(
            '  // `honeyhouse check` tries these.\n  "samples":'
            f' [\n    {{\n      "line": {as_json(found.sample)},\n      "row": {as_json(row)}\n    }}\n  ]'
        )
    return "{\n" + ",\n".join(parts) + "\n}\n"
