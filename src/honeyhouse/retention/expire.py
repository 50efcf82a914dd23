"""Applying `retention`, which for a source also frees the raw files that have no rows left."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from honeyhouse.building.commit import Product
from honeyhouse.building.results import Built
from honeyhouse.building.step import RunContext
from honeyhouse.errors import raise_all
from honeyhouse.ingest.change import Files, SourceChange
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.refresh import change_files
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.kinds.source import Source
from honeyhouse.retention.partitions import drop_partitions, mark_expired, overdue, retention_errors
from honeyhouse.retention.states import forget_states, overdue_states
from honeyhouse.state.files import RawFile
from honeyhouse.state.records import Partition


def expire(context: RunContext, store: RawStore, now: datetime, *, dry_run: bool) -> list[Built]:
    """The partitions that were dropped, or would be. The table of a broken node is left alone."""
    raise_all(list(retention_errors(context.project)))
    going = overdue(context.project, context.ledger, now)
    states = list(overdue_states(context.project, context.ledger, now))
    if not dry_run:
        for table, partitions in going.items():
            _expire(context, store, table, partitions)
        for each_table in states:
            forget_states(context, each_table)
    going |= {each_table.slices_table: each_table.slices for each_table in states}
    return [Built(table, each.name, each.rows, None) for table in going for each in going[table]]


def _expire(context: RunContext, store: RawStore, table: str, partitions: list[Partition]) -> None:
    node = context.project.writers[table]
    if partitions:
        mark_expired(context.ledger, table, [each.period for each in partitions])
    if source := context.project.sources.get(node.name):
        change_files(context, store, source, lambda before: _decide(context, store, source, before))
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
    return _Freeing(context, Parser(source, context.engine, store.open_checked), before, after, going)


class _Freeing(SourceChange):
    """The files that go keep their entries, by which they are known if they are delivered again."""

    def product(self, registered: Files) -> Product:
        """The drops of the expired partitions, and the emptied entries."""
        emptied = [
            replace(file, stored_as="", rows_in={}, rejects=0, skipped=0, erased=0, stored=None)
            for id_, file in registered.items()
            if id_ not in self.after
        ]
        files = self.context.ledger.files
        name = self.parser.source.name
        return replace(
            super().product(registered),
            with_intent=lambda connection: files.save(connection, name, emptied, ()),
        )
