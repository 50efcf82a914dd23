"""Applying `retention`, which for a source also frees the raw files that have no rows left."""

from __future__ import annotations

import logging
from dataclasses import replace
from datetime import datetime

from honeyhouse.building.step import Built, Product, RunContext
from honeyhouse.errors import raise_all
from honeyhouse.ingest.change import Files, SourceChange
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.refresh import change_files
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.nodes import Source
from honeyhouse.retention.partitions import (
    drop_orphan,
    drop_partitions,
    find_orphans,
    mark_expired,
    overdue,
    retention_errors,
)
from honeyhouse.state.files import RawFile
from honeyhouse.state.records import Partition

log = logging.getLogger(__name__)


def expire(
    context: RunContext, store: RawStore, now: datetime, *, orphans: bool, dry_run: bool
) -> list[Built]:
    """The partitions that were dropped, or would be. The table of a broken node is left alone."""
    if orphans:
        tables = find_orphans(context.project, context.ledger)
        going = {each.table.name: list(each.partitions.values()) for each in tables}
        for stored in () if dry_run else tables:
            drop_orphan(context, stored)
        for source in context.ledger.files.loaded_sources():
            _remove_strays(context, store, source, dry_run=dry_run)
    else:
        raise_all(list(retention_errors(context.project)))
        going = overdue(context.project, context.ledger, now)
        for table, partitions in () if dry_run else going.items():
            _expire(context, store, table, partitions)
    return [Built(table, each.name, each.rows, None) for table in going for each in going[table]]


def _remove_strays(context: RunContext, store: RawStore, source: str, *, dry_run: bool) -> None:
    """Raw files that a killed load had not yet registered, or had just replaced.

    Only a person asks for this: after a restore of an older database, they may be the only copies.
    """
    with context.ledger.leases.hold_step(source) as lease, context.ledger.leases.fenced(lease):
        strays = store.kept(source) - {file.stored_as for file in context.ledger.files.of(source).values()}
        for key in sorted(strays):
            log.info("%s %s, which no table reads.", "Would delete" if dry_run else "Deleting", key)
            if not dry_run:
                store.remove(key)


def _expire(context: RunContext, store: RawStore, table: str, partitions: list[Partition]) -> None:
    node = context.project.writers[table]
    if partitions:
        mark_expired(context.ledger, table, partitions)
    if isinstance(node, Source):
        change_files(context, store, node, lambda before: _decide(context, store, node, before))
    else:
        drop_partitions(context, node, table, partitions)


def _decide(
    context: RunContext, store: RawStore, source: Source, before: dict[int, RawFile]
) -> SourceChange | None:
    if not (stored := context.ledger.table(source.name)):
        return None
    going = {name for name, each in stored.partitions.items() if stored.has_expired(each.period)}
    live = stored.partitions.keys() - going
    after = {id_: file for id_, file in before.items() if not file.rows or live & file.rows_in.keys()}
    if not going and after == before:
        return None
    return _Freeing(context, Parser(source, context.engine, store.open), before, after, going)


class _Freeing(SourceChange):
    """The files that go keep their entries, by which they are known if they are delivered again."""

    def product(self, registered: Files) -> Product:
        hollow = [
            replace(file, stored_as="", rows_in={}, rejects=0, skipped=0)
            for id_, file in registered.items()
            if id_ not in self.after
        ]
        files, name = self.context.ledger.files, self.parser.source.name
        return replace(
            super().product(registered),
            with_intent=lambda connection: files.save(connection, name, hollow, ()),
        )
