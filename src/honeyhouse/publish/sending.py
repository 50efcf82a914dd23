"""Keeping a target's `publish_to`, the database for BI tools, in step with what is published in its own.

This is done once the steps have been taken, and not by each. So while that database is down, tables are
still built and the dashboards are still current. What is behind is found from the manifest there, which
is how a new database gets everything, and how a copy that was cut short is finished.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, ProjectError, PublishError, TransientError
from honeyhouse.project.header import EXISTING
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.destinations.protocol import Destination
from honeyhouse.publish.manifest import Manifest, create_manifest, owners
from honeyhouse.publish.publisher import publish, withdraw
from honeyhouse.publish.table import PublishedTable
from honeyhouse.settings import expand
from honeyhouse.state.database import Database
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.migrations import VERSION_TABLE
from honeyhouse.state.sent import forget_sent, note_sent, sent_tables


def send(
    engine: Engine, ledger: Ledger, url: str | None, tables: Collection[str] | None
) -> list[HoneyhouseError]:
    """Send some tables, or with None all, and take out those that are no longer published.

    Returns the failures, each of which is an incident until its table has been sent.
    """
    try:
        if url:
            return _Sender(engine, ledger).send(url, tables)
        # If the setting has been removed, so is any incident.
        for name in sent_tables(ledger.database):
            forget_sent(ledger.database, name)
    except HoneyhouseError as error:
        return [error]
    return []


@contextmanager
def opened(url: str) -> Iterator[Destination]:
    """A `publish_to` setting's database. Nothing is written."""
    with closing(Database(expand(url), setting="publish_to")) as database:
        with database.connect() as connection:
            if sa.inspect(connection).has_table(VERSION_TABLE):
                raise ProjectError(
                    f"publish_to: {database.label} holds a ledger", remedy="Give it a database of its own."
                )
        yield destination_in(database, for_bi_tools=True)


class _Sender:
    """One pass over the published tables, which go by their names in the database."""

    def __init__(self, engine: Engine, ledger: Ledger) -> None:
        self._engine = engine
        self._ledger = ledger
        self._sent = sent_tables(ledger.database)
        with ledger.database.connect() as connection:
            every = owners(connection)
        self._owners = {name: table for name, table in every.items() if not name.startswith(EXISTING)}
        self._errors: dict[str, HoneyhouseError] = {}

    def send(self, url: str, tables: Collection[str] | None) -> list[HoneyhouseError]:
        wanted = [name for name, table in self._owners.items() if tables is None or table in tables]
        waiting = [*sorted(wanted), *sorted(self._sent.keys() - self._owners.keys())]
        if not waiting:
            return []
        try:
            with opened(url) as destination:
                with destination.transaction("hh_manifest") as connection:
                    create_manifest(connection)
                while waiting:
                    self._try(destination, waiting[0])
                    del waiting[0]
        except HoneyhouseError as error:
            for name in waiting:
                self._note(name, error)
        return list(self._errors.values())

    def _try(self, destination: Destination, name: str) -> None:
        """Raises only if the server has gone, for which each other table would wait too."""
        try:
            if name in self._owners:
                self._copy(destination, name)
            else:
                self._take_out(destination, name)
        except HoneyhouseError as error:
            if isinstance(error, TransientError):
                destination.database.rows(sa.select(1))
            self._note(name, error)

    def _copy(self, destination: Destination, name: str) -> None:
        with self._ledger.database.connect() as connection:
            own = Manifest(connection, name).read(())
        stored = self._ledger.table(self._owners[name])
        if stored is None or own is None or own.shape is None:
            return
        options = own.options(name)
        if PublishedTable(stored, options).added_columns(own) is None:
            # It has a new shape, which is yet to be published in the target's own database.
            return
        if name not in self._sent:
            self._note(name, None)
        with destination.connect() as connection:
            theirs = Manifest(connection, name).read()
        wanted = PublishedTable(stored, options, for_bi_tools=True)
        is_in_shape = wanted.added_columns(theirs) == []
        steps = wanted.steps_behind(theirs)
        try:
            if steps or not is_in_shape:
                publish(self._engine, self._ledger, own.table, options, steps, destination)
        except PublishError:
            if is_in_shape and len(steps) > 1:
                # One value that the database cannot hold must stop only its own period.
                for step in sorted(steps):
                    with suppress(PublishError):
                        publish(self._engine, self._ledger, own.table, options, [step], destination)
            raise
        if self._sent[name]:
            self._note(name, None)

    def _take_out(self, destination: Destination, name: str) -> None:
        with destination.connect() as connection:
            table = owners(connection).get(name)
        # Readers keep a table under its old name until it is there under the new one.
        for new_name, owner in self._owners.items():
            if owner == table and (new_name not in self._sent or self._sent[new_name]):
                return
        if table:
            withdraw(self._ledger, destination, name, table)
        forget_sent(self._ledger.database, name)

    def _note(self, name: str, error: HoneyhouseError | None) -> None:
        self._sent[name] = None if error is None else str(error)
        note_sent(self._ledger.database, name, self._sent[name])
        if error is not None:
            self._errors[str(error)] = error
