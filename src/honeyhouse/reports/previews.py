"""The published tables that an environment's reports read.

Its runs publish nothing. So when a page first asks for a table that the environment holds, or that only its
headers publish, that table is copied to a SQLite file of the environment's own. The others are the target's.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from contextlib import closing

from honeyhouse.engines.protocol import Engine
from honeyhouse.project.graph import Project
from honeyhouse.project.header import Publish
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.manifest import owners
from honeyhouse.publish.publisher import publish
from honeyhouse.reports.published import Publications, Published, published_copy
from honeyhouse.state.database import Database
from honeyhouse.state.overlay import EnvironmentLedger
from honeyhouse.state.records import StoredTable


class Previews(Publications):
    """`own` is the environment's database. `open_engine` gives a new engine of the target."""

    def __init__(
        self,
        ledger: EnvironmentLedger,
        own: Database,
        project: Callable[[], Project],
        open_engine: Callable[[], Engine],
    ) -> None:
        super().__init__(ledger.target)
        self._environment = ledger
        self._own = own
        self._project = project
        self._open_engine = open_engine
        self._copies: dict[str, tuple[StoredTable, Publish, Published]] = {}
        self._lock = threading.Lock()

    def of(self, names: Collection[str] | None = None) -> dict[str, Published]:
        """Copies that are behind are brought up to date first."""
        project = self._project()
        found = super().of(names)
        for name in project.tables if names is None else project.tables.keys() & set(names):
            options = project.writers[name].header.publish
            stored = self._environment.table(name)
            is_own = self._environment.holds(name) or name not in found
            with self._lock:
                if is_own and stored and options and not options.existing:
                    found[name] = self._copy(stored, options)
                else:
                    self._copies.pop(name, None)
        return found

    def database_of(self, table: str) -> Database:
        """It goes by the last look at the table."""
        return self._own if table in self._copies else self.database

    def _has_copy(self, table: str) -> bool:
        """An erasure drops them all."""
        with self._own.connect() as connection:
            return table in owners(connection).values()

    def _copy(self, stored: StoredTable, options: Publish) -> Published:
        name = stored.table.name
        known = self._copies.get(name)
        if known and known[0] is stored and known[1] == options and self._has_copy(name):
            return known[2]
        steps = {each.step for each in stored.partitions.values()}
        with closing(self._environment.over(self._open_engine())) as engine:
            publish(engine, self._environment, name, options, steps, destination_in(self._own))
        times = {each.name: each.built_at for each in stored.partitions.values()}
        copy = published_copy(options.name_of(name), stored.table, stored, times)
        self._copies[name] = (stored, options, copy)
        return copy
