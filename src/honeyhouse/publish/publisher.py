"""Publishing a task's table, and withdrawing one that is no longer wanted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import EngineError, PublishError
from honeyhouse.periods import Period
from honeyhouse.project.graph import Project
from honeyhouse.project.header import EXISTING, Publish
from honeyhouse.publish import manifest
from honeyhouse.publish.copying import TableCopier, staging_name
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.destinations.protocol import Destination
from honeyhouse.publish.fencing import FencedTable
from honeyhouse.publish.keyed import KeyedCopier
from honeyhouse.publish.table import PublishedTable
from honeyhouse.settings import expand
from honeyhouse.state.database import Database
from honeyhouse.state.ledger import Ledger


def publish(
    engine: Engine,
    ledger: Ledger,
    table: str,
    options: Publish,
    steps: Collection[Period],
    destination: Destination | None = None,
) -> None:
    """Publish what some steps wrote, and take out what has left the warehouse.

    Here and below, the destination is by default the ledger's own database.
    """
    name = options.name_of(table)
    destination = destination or destination_in(ledger.database)
    with _leased(ledger, destination, name) as fenced:
        # Read under the lease, so that a published version never goes back.
        stored = ledger.table(table)
        if stored is None or stored.is_mixed:
            return
        try:
            wanted = PublishedTable(stored, options, destination.for_bi_tools)
            TableCopier(engine, fenced, wanted).bring_up_to_date(set(steps))
        except EngineError as error:
            raise PublishError(f"publishing {name} failed: {error.cause}", remedy=error.remedy) from error


def publish_into_existing(
    engine: Engine,
    ledger: Ledger,
    table: str,
    options: Publish,
    steps: Collection[Period],
    connections: Mapping[str, str],
) -> None:
    """Write what some steps wrote into a table that someone else made, by its key."""
    with ExitStack() as stack:
        database = ledger.database
        if options.connection:
            database = stack.enter_context(closing(Database(expand(connections[options.connection]))))
        fenced = stack.enter_context(
            _leased(ledger, destination_in(ledger.database), options.recorded_as(table))
        )
        stored = ledger.table(table)
        if stored is None or stored.is_mixed:
            return
        try:
            copier = KeyedCopier(engine, fenced, PublishedTable(stored, options), database)
            copier.bring_up_to_date(set(steps))
        except EngineError as error:
            name = options.name_of(table)
            raise PublishError(
                f"publishing into {name} failed: {error.cause}", remedy=error.remedy
            ) from error


def unpublish(ledger: Ledger, table: str, destination: Destination | None = None) -> None:
    """Drop every published copy of a warehouse table."""
    destination = destination or destination_in(ledger.database)
    for name, owner in _owners(destination).items():
        if owner == table:
            withdraw(ledger, destination, name, table)


def republish(engine: Engine, ledger: Ledger, table: str, destination: Destination | None = None) -> None:
    """Take out of a table's copies what has left the warehouse, when no header says how it is published."""
    destination = destination or destination_in(ledger.database)
    for name, owner in _owners(destination).items():
        if owner == table and not name.startswith(EXISTING):
            publish(engine, ledger, table, Publish(table=name), (), destination)


def catch_copies_up(engine: Engine, ledger: Ledger) -> list[str]:
    """Publish what any copy lacks, even if its task is broken or deleted. Returns the copies' names."""
    destination = destination_in(ledger.database)
    behind = []
    for name, table in sorted(_owners(destination).items()):
        with destination.connect() as connection:
            publication = manifest.Manifest(connection, name).read()
        stored = ledger.table(table)
        if name.startswith(EXISTING) or not (stored and publication):
            continue
        options = publication.options(name)
        if steps := PublishedTable(stored, options).steps_behind(publication):
            publish(engine, ledger, table, options, steps)
            behind.append(name)
    return behind


def withdraw_abandoned(project: Project, ledger: Ledger, destination: Destination | None = None) -> list[str]:
    """Drop the copies that a sound task has stopped publishing, or now publishes under another name.

    Returns their names. The copies of a task that is broken, deleted or not loaded are left alone.
    """
    destination = destination or destination_in(ledger.database)
    withdrawn = []
    for name, table in sorted(_owners(destination).items()):
        if _is_abandoned(project, ledger, destination, name, table):
            is_withdrawn = withdraw(ledger, destination, name, table)
            if is_withdrawn and not name.startswith(EXISTING):
                withdrawn.append(name)
    return withdrawn


def _is_abandoned(project: Project, ledger: Ledger, destination: Destination, name: str, table: str) -> bool:
    # A renamed table's copy goes as any other does whose name has changed.
    for new_name, was in project.library.former_names.items():
        if was.table == table and ledger.table(table) is None:
            table = new_name
    writer = project.writers.get(table)
    if writer is None:
        # Its history has gone to another name, and no header says so any more.
        return project.is_whole and ledger.table(table) is None
    if writer.name not in project.tasks:
        return False
    options = writer.header.publish
    if options is None:
        return True
    new_name = options.recorded_as(table)
    if new_name == name:
        return False
    if options.existing and options.name_of(table).lower() == name.lower() and not options.connection:
        # The header now says that this table, which Honeyhouse made, is to be kept as it is.
        return False
    stored = ledger.table(table)
    if stored is None:
        return True
    # Readers keep the old table until the new one has everything.
    with destination.connect() as connection:
        publication = manifest.Manifest(connection, new_name).read()
    return not PublishedTable(stored, options).steps_behind(publication)


def withdraw(ledger: Ledger, destination: Destination, name: str, table: str) -> bool:
    """Drop a copy of a table. False if another table has taken its name meanwhile."""
    with _leased(ledger, destination, name) as fenced, fenced.transaction() as connection:
        if manifest.owners(connection).get(name) != table:
            return False
        if not name.startswith(EXISTING):
            destination.drop_table(connection, staging_name(name))
            destination.drop_table(connection, name)
        manifest.Manifest(connection, name).forget()
        return True


def _owners(destination: Destination) -> dict[str, str]:
    with destination.connect() as connection:
        return manifest.owners(connection)


@contextmanager
def _leased(ledger: Ledger, destination: Destination, name: str) -> Iterator[FencedTable]:
    # A slow database for BI tools must not hold up the copy that the dashboards read.
    kind = "publish_to" if destination.for_bi_tools else "publish"
    with ledger.leases.hold(f"{kind}:{name}") as lease:
        yield FencedTable(destination, name, partial(ledger.leases.require_held, lease))
