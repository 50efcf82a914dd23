"""Mending the damaged copy of a raw file, from a new delivery of the same content."""

from __future__ import annotations

import logging
from dataclasses import replace

from honeyhouse.building.step import RunContext
from honeyhouse.errors import LoadError
from honeyhouse.ingest import identity, scrubbing
from honeyhouse.ingest.change import SourceChange
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.refresh import change_files
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erasures import Erasures
from honeyhouse.state.files import RawFile

log = logging.getLogger(__name__)


def has_content(store: RawStore, key: str, damaged: RawFile) -> bool:
    """Whether the delivery that is spooled under `key` begins with all that a damaged file had."""
    return bool(damaged.wholes & identity.measure_against(store, key, [damaged]).prefixes)


def mend(context: RunContext, store: RawStore, parser: Parser, damaged: RawFile, key: str, path: str) -> bool:
    """Store a file's copy anew from such a delivery, which came from `path`. Returns whether it is sound.

    The erasures are applied again. If that gives other bytes than were stored, those are parsed.
    """
    source = parser.source
    copy = _new_copy(context, store, source, damaged, key)

    def decide(before: dict[int, RawFile]) -> SourceChange | None:
        if damaged.id not in before or before[damaged.id].stored_as != damaged.stored_as:
            return None
        change = SourceChange(context, parser, before, before | {copy.id: copy})
        change.parse_new()
        if change.after[copy.id].erased < damaged.erased:
            raise LoadError(
                "it would bring erased records back, as their fields are no longer marked",
                file=path,
                remedy=f'Put "person" back in {source.file}.',
            )
        return change

    if copy.stored == (damaged.stored or damaged.stages[-1]):
        store.keep_as(copy.stored_as, damaged.stored_as)
        context.ledger.files.note_damage(source.name, damaged.stored_as, is_damaged=False)
        is_mended = store.is_intact(damaged)
    else:
        change_files(context, store, source, decide, takes_files_away=True)
        is_mended = True
    log.info("Mended the stored copy of %s from %s.", damaged.name, path)
    return is_mended


def _new_copy(context: RunContext, store: RawStore, source: Source, damaged: RawFile, key: str) -> RawFile:
    """As much of a delivery as the damaged file had, without the records of erased people."""
    start = store.spool_start(source.name, key, damaged.length)
    copy = replace(damaged, stored_as=start, stored=identity.measure_against(store, start, ()).whole)
    erased = Erasures(context.ledger.database).erased()
    if found := scrubbing.find_in_deliveries(store, source, erased, {copy.id: copy}, ()):
        return scrubbing.scrubbed(store, source, erased, copy, found[copy.id].records)
    return copy
