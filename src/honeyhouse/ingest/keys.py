"""With a `key`, a row that is pulled again takes the place of its old self.

The old row is taken out of its raw file. So the raw files stay the whole truth, and parsing them again gives
the same table.
"""

from __future__ import annotations

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from honeyhouse.ingest import identity
from honeyhouse.ingest.store import RawStore
from honeyhouse.state.files import RawFile


def without_old_rows(
    store: RawStore, source: str, files: Mapping[int, RawFile], key: Sequence[str]
) -> dict[int, RawFile]:
    """The files with only the last row of each key. One that loses rows is spooled anew, under its own id."""
    # For each key, the file and the line of its latest row so far.
    latest: dict[tuple[str, ...], tuple[int, int]] = {}
    outdated: dict[int, set[int]] = defaultdict(set)
    for file in files.values():
        with store.open_checked(file) as lines:
            for number, line in enumerate(lines):
                if (values := _key_of(line, key)) is not None:
                    if values in latest:
                        outdated[latest[values][0]].add(latest[values][1])
                    latest[values] = (file.id, number)
    return {
        **files,
        **{id_: _without(store, source, files[id_], numbers) for id_, numbers in outdated.items()},
    }


def _key_of(line: bytes, key: Sequence[str]) -> tuple[str, ...] | None:
    """A row's key, or None if part of it is NULL. As in SQL, that equals no other."""
    try:
        row = json.loads(line)
        values = tuple(row.get(name) for name in key)
    except (ValueError, AttributeError):
        # A file that was loaded by hand may have rejects.
        return None
    return None if None in values else tuple(map(str, values))


def _without(store: RawStore, source: str, file: RawFile, numbers: set[int]) -> RawFile:
    with store.open_checked(file) as lines, tempfile.NamedTemporaryFile() as copy:
        copy.writelines(line for number, line in enumerate(lines) if number not in numbers)
        copy.flush()
        stored_as = store.spool(source, copy.name)
    content = identity.measure_against(store, stored_as, ())
    return replace(
        file,
        stored_as=stored_as,
        stages=(content.whole,),
        marks=content.marks,
        skip=0,
        stored=None,
        other_marks=(),
    )
