"""What was found out about a file, written as a descriptor with comments."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from honeyhouse.descriptors.times import LEADING_TIME
from honeyhouse.infer.guesses import DetectedFormat, Guess
from honeyhouse.infer.masks import masked
from honeyhouse.periods import utc_now

_LONGEST_SPAN = timedelta(days=400)
_LEADING_EPOCH = r"\[?1\d{9}(?:\d{3}){0,3}(?:\.\d+)?[\]\s|,]"
# Lines that are records whatever the format is today: any with a time first, and JSON or logfmt with one.
_ANY_RECORD = rf'{LEADING_TIME}|{_LEADING_EPOCH}|\{{.*"@?(?:time|timestamp|ts)" *:|(?:time|ts)='


@dataclass
class DraftOutline:
    """A descriptor that is yet to be written. `keys` are those of its top level, such as `encoding`."""

    versions: list[DetectedFormat]
    keys: dict[str, Any] = field(default_factory=dict)

    @property
    def record_start(self) -> str | None:
        """How records begin, if they may span lines. A line in a new format then starts a reject."""
        if not any(each.record_start for each in self.versions):
            return None
        starts = [each.record_start or each.line_start for each in self.versions]
        return "|".join(dict.fromkeys([*filter(None, starts), _ANY_RECORD]))

    @property
    def partition(self) -> tuple[str, str]:
        """The value of `partition`, and the comment that explains it."""
        times = [each.time for each in self.versions]
        if not all(each and each.times for each in times):
            return "none", 'With "day", each load would need a --date.'
        known = [each for each in times if each]
        name = known[0].entry["name"]
        if not all(map(_suits_partitions, known)):
            return "none", f'With "day", each row would go to the day of its {name}.'
        return "day", f'Each row goes to the day of its {name}. There are also "hour" and "none".'

    def text(self, samples: Sequence[tuple[str, dict[str, Any]]] = ()) -> str:
        """The descriptor. Each sample is a line, and the values that it gives."""
        partition, why = self.partition
        parts = ['  "$schema": "../descriptor.schema.json"']
        parts += (f"  {_json(key)}: {_json(value)}" for key, value in self.keys.items())
        if self.record_start:
            comment = "  // A line that matches none of these belongs to the record above it."
            parts.append(f'{comment}\n  "record_start": {_json(self.record_start)}')
        parts.append(f'  // {why}\n  "partition": "{partition}"')
        versions = ",\n".join(_version(number, each) for number, each in enumerate(self.versions, 1))
        parts.append(f'  // When the format changes, add a version.\n  "sources": {{\n{versions}\n  }}')
        if samples:
            entries = ",\n".join(
                f'    {{\n      "line": {_json(line)},\n      "row": {_json(row)}\n    }}'
                for line, row in samples
            )
            comment = "  // `honeyhouse check` tries these. They have your lines' shape, and no content."
            parts.append(f'{comment}\n  "samples": [\n{entries}\n  ]')
        return "{\n" + ",\n".join(parts) + "\n}\n"


def _suits_partitions(time: Guess) -> bool:
    earliest = min(time.times)
    latest = max(time.times)
    is_past = earliest >= datetime(1990, 1, 1) and latest <= utc_now() + timedelta(days=1)
    return is_past and latest - earliest <= _LONGEST_SPAN and not time.has_gaps


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _version(number: int, found: DetectedFormat) -> str:
    keys = [f"      {_json(key)}: {_json(value)}" for key, value in found.keys.items()]
    if found.fields:
        ref = ",\n".join(map(_field, found.fields))
        keys.append(f'      "ref": [\n{ref}\n      ]')
    return f'    // {found.about}\n    "v{number}": {{\n' + ",\n".join(keys) + "\n    }"


def _field(found: Guess) -> str:
    entry = f"        {_json(found.entry)}"
    if not found.doubt:
        return entry
    doubt = (
        found.doubt.replace(f'"{found.quoted}"', f'"{masked(found.quoted)}"') if found.quoted else found.doubt
    )
    # A value's line break would end the comment.
    return f"        // {' '.join(doubt.splitlines())}\n{entry}"
