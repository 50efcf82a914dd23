"""`expire --orphans`: dropping what no task writes any more, but not history that cannot be rebuilt."""

from __future__ import annotations

import logging
from collections.abc import Collection

from honeyhouse.building.results import Built
from honeyhouse.building.step import RunContext
from honeyhouse.ingest.store import RawStore
from honeyhouse.ingest.unknown import note_if_accounted_for
from honeyhouse.periods import Period, describe_periods
from honeyhouse.planning.frozen import Gone
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.publish.publisher import republish, unpublish, withdraw_abandoned
from honeyhouse.retention.partitions import drop_partitions
from honeyhouse.state.environments import environment_of
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Partition, StoredTable

log = logging.getLogger(__name__)


def drop_orphans(context: RunContext, store: RawStore, *, force: bool, dry_run: bool) -> list[Built]:
    """The partitions that were dropped, or would be. With `force`, frozen ones go too."""
    ledger = context.ledger
    orphans = find_orphans(context.project, ledger)
    # All is decided first, since dropping one table takes away what the ledger knows of its expiry.
    frozen = {each.table.name: set() if force else _frozen_steps(ledger, each) for each in orphans}
    dropped = []
    for stored in orphans:
        name = stored.table.name
        going = [each for each in stored.partitions.values() if each.step not in frozen[name]]
        dropped += [Built(name, each.name, each.rows, None) for each in going]
        if frozen[name]:
            log.info(
                "Keeping %s, which cannot be rebuilt since input has expired. Add --force to drop that too.",
                f"{name} {describe_periods(frozen[name])}".strip(),
            )
        if not dry_run:
            _drop(context, stored, going, keeps_some=bool(frozen[name]))
    if not dry_run:
        for name in withdraw_abandoned(context.project, ledger):
            log.info("Dropped %s from the database, as no task publishes it any more.", name)
    if ledger.storage_had_data() and not note_if_accounted_for(store, ledger):
        log.warning("The storage has data that the ledger does not know, so no raw file is swept.")
        return dropped
    for source in ledger.files.loaded_sources():
        _remove_strays(ledger, store, source, dry_run=dry_run)
    return dropped


def find_orphans(project: Project, ledger: Ledger) -> list[StoredTable]:
    """The tables that no task writes any more. A source's raw files cannot be made again, so it stays."""
    sources = ledger.files.loaded_sources()
    # The next run carries these over to their new names.
    renamed = {was.table for was in project.library.former_names.values()}
    orphans = []
    for name in ledger.table_names():
        if environment_of(name):
            continue
        stored = ledger.table(name)
        if (
            name in project.writers
            or name in renamed
            or stored is None
            or stored.is_outside
            or stored.node in sources
        ):
            continue
        writer = project.nodes.get(stored.node)
        if not (writer and writer.has_unlisted_tables):
            orphans.append(stored)
    return orphans


def _frozen_steps(ledger: Ledger, stored: StoredTable) -> set[Period]:
    """The steps of a table that could not be built again, even if its task's file came back."""
    expired = ledger.expired()
    gone = Gone(expired)
    tables = set(ledger.table_names())
    records = ledger.steps(stored.node)
    frozen = set()
    for step in {each.step for each in stored.partitions.values()} & records.keys():
        record = records[step]
        # A table that it read has been dropped whole, and may itself have been past rebuilding.
        has_lost_a_table = not tables.issuperset(record.inputs)
        if gone.has_taken_input(step, record) or (
            has_lost_a_table and any(gone.has_expired(table, step) for table in expired)
        ):
            frozen.add(step)
    return frozen


def _drop(
    context: RunContext, stored: StoredTable, going: Collection[Partition], *, keeps_some: bool
) -> None:
    ledger = context.ledger
    name = stored.table.name
    node = context.project.nodes.get(stored.node) or Node(name=stored.node, file="")
    if keeps_some:
        drop_partitions(context, node, name, going)
        republish(context.engine, ledger, name)
        return
    unpublish(ledger, name)
    drop_partitions(context, node, name, going)
    if stored.node not in context.project.nodes and ledger.tables_of(stored.node) == [name]:
        periods = ledger.steps(stored.node)
        with ledger.database.transaction() as connection:
            for period in periods:
                ledger.forget_step(connection, stored.node, period)
    ledger.forget_table(name)


def _remove_strays(ledger: Ledger, store: RawStore, source: str, *, dry_run: bool) -> None:
    """Raw files that a killed load had not yet registered, or had just replaced.

    Only a person asks for this: after a restore of an older database, they may be the only copies.
    """
    with ledger.leases.hold_step(source) as lease, ledger.leases.fenced(lease):
        strays = store.kept(source) - {file.stored_as for file in ledger.files.of(source).values()}
        for key in sorted(strays):
            log.info("%s %s, which no table reads.", "Would delete" if dry_run else "Deleting", key)
            if not dry_run:
                store.remove(key)
