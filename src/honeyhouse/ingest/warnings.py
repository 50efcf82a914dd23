"""Telling what is odd about files that were loaded all the same."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

from honeyhouse.errors import LoadError
from honeyhouse.ingest import containers
from honeyhouse.ingest.reader import RecordReader
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile

if TYPE_CHECKING:
    from honeyhouse.ingest.load import Delivery

_NEW_BYTES = 256 << 10
_OLD_BYTES = 4 << 20
log = logging.getLogger(__name__)


def repeats_warning(store: RawStore, source: Source, new: RawFile, old: RawFile) -> str | None:
    """The warning for a new file whose first records are mostly those of a loaded one."""
    try:
        records = _first_records(store, source, new, _NEW_BYTES)
        known = set(_first_records(store, source, old, _OLD_BYTES))
    except (LoadError, OSError):
        # The old copy is damaged. That is told when it is needed, and must not stop this load.
        return None
    if sum(each in known for each in records) < max(len(records) / 2, 1):
        return None
    return (
        "most of its records are in the table twice now, since a file of this name had them too."
        ' To have each delivery replace the last, set "mode": "snapshot" in the descriptor, and load it again'
    )


def _first_records(store: RawStore, source: Source, file: RawFile, length: int) -> list[str]:
    with store.open(file.stored_as) as stream:
        # A workbook or a Parquet file cannot be read in part.
        is_text = containers.binary_container(stream) is None
    with store.open(file.stored_as, length if is_text else None) as stream:
        batches = RecordReader(source.descriptor).read(stream)
        # A last line with no line end comes as a batch of its own.
        return [line for _, batch in itertools.islice(batches, 2) for line in batch["line"].to_pylist()]


def warn_once(deliveries: Iterable[Delivery]) -> None:
    """Log each of a load's warnings once, however many of its files have it."""
    paths: dict[str, list[str]] = {}
    for delivery in deliveries:
        if not delivery.error:
            for warning in delivery.warnings:
                paths.setdefault(warning, []).append(delivery.path)
    for warning, (first, *others) in paths.items():
        more = f" and {len(others):,} more" if others else ""
        log.warning("%s%s: %s.", first, more, warning)
