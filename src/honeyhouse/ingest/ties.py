"""The rows at a cursor's last value: which were loaded already, and which came since.

Say the last pull ended with order 2, created at 10:00:05. Order 3 may be created in that same second,
just after the pull. So the next one asks for 10:00:05 again, gets orders 2 and 3, and finds order 2 in the
stored file.
"""

from __future__ import annotations

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from honeyhouse.ingest import blanks
from honeyhouse.ingest.store import RawStore
from honeyhouse.state.files import RawFile

Row = dict[str, str | None]


def loaded_ties(store: RawStore, files: Iterable[RawFile], cursor: str) -> Iterator[Row]:
    """The rows that some pulled files end with, which share their file's last value of the cursor."""
    # This is much faster than parsing every line. Within a value, the quotes would be escaped.
    value = re.compile(re.escape(json.dumps(cursor, ensure_ascii=False).encode()) + rb': ("(?:[^"\\]|\\.)*")')
    for file in files:
        last = None
        tail: list[bytes] = []
        with store.open_checked(file) as lines:
            for line in itertools.filterfalse(blanks.is_blank_utf8, lines):
                found = value.search(line)
                # MySQL compares text without regard to case.
                if found and found[1].lower() != last:
                    last = found[1].lower()
                    tail = []
                tail.append(line)
        yield from map(json.loads, tail)


def new_among(pulled: Sequence[Row], loaded: Sequence[Row], identity: str | None) -> list[Row]:
    """The pulled rows that are not loaded. Of two equal rows, one may be.

    A loaded row that is no longer there may have been updated. It then accounts for a pulled row that has its
    value in the column `identity`.
    """
    if not pulled:
        return []
    # The table may have gained or lost a column.
    columns = sorted(set(pulled[0]).intersection(*loaded))
    pulled, loaded = _unmatched(pulled, loaded, columns)
    return _unmatched(pulled, loaded, [identity])[0] if identity in columns else pulled


def _unmatched(
    first: Sequence[Row], second: Sequence[Row], columns: Sequence[str]
) -> tuple[list[Row], list[Row]]:
    """What is left of each list, once rows that are equal in some columns are paired off."""

    def values(row: Row) -> tuple[str | None, ...]:
        return tuple(row[name] for name in columns)

    def without(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
        unpaired = Counter(map(values, others))
        left = []
        for row in rows:
            unpaired[values(row)] -= 1
            if unpaired[values(row)] < 0:
                left.append(row)
        return left

    return without(first, second), without(second, first)
