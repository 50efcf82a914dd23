"""Erasing people from what the collector and the recommender have logged on this machine, and from the queue.

An hourly file is overwritten in place. So its writer goes on appending, and its followers keep their offsets.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC
from pathlib import Path

from honeyhouse.building.step import RunContext
from honeyhouse.erasure.report import Report
from honeyhouse.erasure.sources import unregistered
from honeyhouse.events import hourly
from honeyhouse.events.beacon import Event
from honeyhouse.events.queue import open_stream
from honeyhouse.ingest import identity
from honeyhouse.ingest.finding import erased_at, find
from honeyhouse.ingest.lookalikes import Lookalikes
from honeyhouse.ingest.scrubbing import scrubbed
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased
from honeyhouse.state.files import RawFile

_FILES_AT_ONCE = 50
_BLOCK_BYTES = 1 << 16


def erase_from_files(
    context: RunContext, store: RawStore, source: Source, erased: Erased, report: Report
) -> None:
    """If a source is one whose lines Honeyhouse itself logs, overwrite people's records there."""
    settings = context.project.settings
    if source.name not in (
        settings.collect.beacons,
        *settings.collect.tables,
        settings.recommend.impressions,
    ):
        return
    paths = hourly.logs_of(context.project.root, source.name)
    for start in range(0, len(paths), _FILES_AT_ONCE):
        some = paths[start : start + _FILES_AT_ONCE]
        if report.is_dry_run:
            _erase_from(context, store, source, erased, report, some)
            continue
        # No load is to read a file while only some of it is overwritten.
        with context.ledger.leases.hold(f"inbox:{source.name}"), context.ledger.leases.hold_step(source.name):
            _erase_from(context, store, source, erased, report, some)


def _erase_from(
    context: RunContext, store: RawStore, source: Source, erased: Erased, report: Report, paths: list[Path]
) -> None:
    ledger = context.ledger
    loaded = ledger.files.of(source.name)
    lookalikes = Lookalikes(store, loaded.values())
    copies = [unregistered(store, store.spool(source.name, str(path)), at) for at, path in enumerate(paths)]
    alike = [[loaded[id_] for id_ in lookalikes.of(copy.stored_as)] for copy in copies]
    present = store.kept(source.name)

    def is_known_to_be_clean(copy: RawFile) -> bool:
        same = (file for file in alike[copy.id] if copy.stages[-1] == file.stages[-1])
        return not report.is_dry_run and any(not file.stored and file.stored_as in present for file in same)

    unknown = [copy for copy in copies if not is_known_to_be_clean(copy)]
    for at, found in find(store, source, erased, unknown).items():
        report.add("collector's files", source.name, "removed", len(found.records), "records")
        if not report.is_dry_run:
            clean = scrubbed(store, source, erased, copies[at], found.records)
            known = list(_also_known(store, alike[at], copies[at].stored_as, clean.stored_as))
            with ledger.database.transaction() as connection:
                ledger.files.save(connection, source.name, known, ())
            _overwrite(store, paths[at], clean.stored_as)
            store.remove(clean.stored_as)
    for copy in copies:
        store.remove(copy.stored_as)


def _also_known(store: RawStore, loaded: list[RawFile], before: str, after: str) -> Iterator[RawFile]:
    """The files that were loaded from a log, each now known by the log's new bytes too."""
    old = identity.measure_against(store, before, loaded)
    for file in loaded:
        if file.wholes & old.prefixes:
            with store.open(after, file.length) as start:
                yield identity.also_known_as(file, identity.measure(start))


def _overwrite(store: RawStore, path: Path, key: str) -> None:
    with store.open(key) as clean, path.open("r+b") as log:
        while block := clean.read(_BLOCK_BYTES):
            if log.read(len(block)) != block:
                log.seek(-len(block), os.SEEK_CUR)
                log.write(block)
        log.flush()
        os.fsync(log.fileno())


def erase_from_queue(url: str, beacons: Source, erased: Erased, report: Report) -> None:
    """Take people's beacons out of the stream in Redis. Their fields have the columns' names."""

    def is_theirs(event: Event) -> bool:
        came_at = event.ts.astimezone(UTC).replace(tzinfo=None)
        moments = (
            erased_at(erased, mark, getattr(event, mark.column, None)) for mark in beacons.descriptor.marks
        )
        return any(moment and came_at <= moment for moment in moments)

    with closing(open_stream(url, beacons.name)) as stream:
        ids = list(stream.ids_of(is_theirs))
        if not report.is_dry_run:
            stream.delete(ids)
    report.add("queue", beacons.name, "removed", len(ids), "events")
