"""The first and last times of each block's rows. They are kept on disk, until the block changes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from honeyhouse.hiveql import plain
from honeyhouse.hiveql.tree import Query
from honeyhouse.metrics.binding import BoundMetrics
from honeyhouse.metrics.coverage import Block, Partitions
from honeyhouse.metrics.queries import extremes_query
from honeyhouse.metrics.spans import Span
from honeyhouse.periods import ALWAYS, Period

# A time outside these is a placeholder, such as 9999-12-31, and no range can name it.
_NAMEABLE = Span(datetime(1900, 1, 1), datetime(3000, 1, 1))
# Gives the rows of a query over some partitions.
Read = Callable[[Query, Partitions], Sequence[Sequence[Any]]]


def digest(*parts: object) -> str:
    """A short name for some values, which others do not have."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def versions(partitions: Partitions) -> str:
    """A name for the rows of some partitions. With the times of building, it outlasts a new ledger."""
    return digest(
        [
            (table, each.name, each.version, each.built_at.isoformat())
            for table, listed in partitions.items()
            for each in listed
        ]
    )


def with_times(bound: BoundMetrics, blocks: Sequence[Block], folder: Path, read: Read) -> list[Block]:
    """The blocks with their `times`. Only those that are new are read, in one query."""
    query = extremes_query(bound, _NAMEABLE)
    file = folder / f"{digest(query)}.json"
    kept: dict[str, list[Any]] = {}
    # A cache that cannot be read or written costs only time.
    with suppress(OSError, ValueError):
        kept = json.loads(file.read_text())
    names = [versions(block.partitions) for block in blocks]
    new = {name: block for name, block in zip(names, blocks, strict=True) if name not in kept}
    if new:
        partitions = {
            table: [each for block in new.values() for each in block.partitions[table]]
            for table in bound.tables
        }
        found = {_period(bound, row): row[-3:] for row in read(query, partitions)}
        for name, block in new.items():
            first, last, placeholders = found.get(block.period, (None, None, 0))
            kept[name] = [first and str(first), last and str(last), placeholders]
        draft = file.with_name(uuid4().hex)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps({name: kept[name] for name in names}))
            draft.replace(file)
    return [_timed(block, *kept[name]) for name, block in zip(names, blocks, strict=True)]


def _period(bound: BoundMetrics, row: Sequence[Any]) -> Period | None:
    if bound.table is None:
        return ALWAYS
    return bound.table.period_of(dict(zip(bound.period_columns, map(plain.to_text, row), strict=False)))


def _timed(block: Block, first: str | None, last: str | None, placeholders: int) -> Block:
    times = None
    if first and last:
        times = Span(datetime.fromisoformat(first), datetime.fromisoformat(last) + datetime.resolution)
    return block._replace(times=times, has_placeholders=placeholders > 0)
