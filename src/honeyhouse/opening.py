"""An open project: its settings, files, engine, ledger and raw store, each opened when it is first used."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakSet

from honeyhouse.background import keep_cancelling
from honeyhouse.errors import TransientError
from honeyhouse.settings import (
    Neighbours,
    Target,
    choose_hbase,
    choose_target,
    environment_home,
    read_settings,
)
from honeyhouse.state.database import Database
from honeyhouse.state.environments import environment_name
from honeyhouse.state.ledger import Ledger

# The other parts are imported where they are used, so that a command starts with only what it needs.
if TYPE_CHECKING:
    from honeyhouse.building.step import RunContext
    from honeyhouse.engines.protocol import Engine
    from honeyhouse.hiveql.tables import Table
    from honeyhouse.ingest.store import RawStore
    from honeyhouse.project.graph import Project
    from honeyhouse.project.outline import Outline
    from honeyhouse.roles import Role

log = logging.getLogger(__name__)


class OpenProject:
    """A project on one target, or in an `environment` of it. `Workspace` has what is done with it."""

    def __init__(self, root: Path, target: str | None = None, environment: str | None = None) -> None:
        self.root = root.resolve()
        self.settings = read_settings(self.root)
        self.environment = None if environment is None else environment_name(environment)
        # What the history calls its runs. Without this, each gets a name of its own.
        self.run_name: str | None = None
        # Whose view of the project its queries, metrics and reports get.
        self.role: Role | None = None
        self._target_name = target
        self._closed = threading.Event()
        self._derived: WeakSet[OpenProject] = WeakSet()

    def reopened(self) -> Self:
        """The same project, target and environment, with the settings as they are now."""
        return type(self)(self.root, self._target_name, self.environment)

    def in_environment(self, environment: str | None, files: Path | None = None) -> Self:
        """The same target and settings, in another environment or in none. The caller closes it.

        With `files`, the project is the one in that folder.
        """
        other = type(self)(files or self.root, self._target_name, environment)
        other.settings = self.settings
        other.target = self.target
        other.role = self.role
        self._derived.add(other)
        return other

    def require_environment(self) -> None:
        """Raise if its environment has never been run. A misspelt name would show the target's own rows."""
        if self.environment:
            self.ledger.environments.require(self.environment)

    @cached_property
    def target(self) -> Target:
        """Where the tables are kept and published."""
        return choose_target(self.root, self.settings, self._target_name)

    @cached_property
    def target_engine(self) -> Engine:
        """The target's engine, through no environment."""
        from honeyhouse.engines import open_engine

        return open_engine(self.target, self.settings.timezone)

    @cached_property
    def engine(self) -> Engine:
        """The engine that has the tables of `ledger`."""
        return self.ledger.over(self.target_engine) if self.environment else self.target_engine

    def plain_engine(self) -> Engine:
        """Another engine, to which every name means the server's table of that name. The caller closes it."""
        from honeyhouse.engines import open_engine

        return open_engine(replace(self.target, neighbours=Neighbours()), self.settings.timezone)

    @cached_property
    def ledger(self) -> Ledger:
        """The target's ledger, as the environment sees it."""
        ledger = Ledger(Database(self.target.database))
        if not self.environment:
            return ledger
        from honeyhouse.state.overlay import EnvironmentLedger

        return EnvironmentLedger(ledger, self.environment)

    @property
    def pages_database(self) -> str:
        """The URL of the database with the job queue. An environment has its own, on this machine."""
        if not self.environment:
            return self.target.database
        return f"sqlite:///{environment_home(self.root, self.target.name, self.environment) / 'pages.db'}"

    def project(self, variables: Mapping[str, Any] | None = None, *, tasks: bool = True) -> Project:
        """The project's files as they are now."""
        from honeyhouse.project.loader import cached_project, load_project

        author = self.role if self.role and self.role.draft else None
        if tasks and not (variables or author):
            return cached_project(self.root, self.settings, self.describe, self._in_place).under(self.role)
        return load_project(
            self.root,
            self.settings,
            variables,
            tasks=tasks,
            describe=self.describe,
            read_in_place=self._in_place,
            author=author,
        ).under(self.role)

    @cached_property
    def watched_project(self) -> Callable[[], Project]:
        """Gives the project under no role, and asks no server: outside tables are as they were last seen.

        It stays the same object until a file, or such a table's columns, have changed.
        """
        from honeyhouse.project.cache import remembered
        from honeyhouse.project.loader import cached_project
        from honeyhouse.project.modules import data_stamp

        def stamp() -> str:
            outside = [self._last_seen(name.lower()) for name in self.settings.tables]
            return data_stamp(self.root) + repr(outside)

        return remembered(
            self.root,
            lambda: cached_project(self.root, self.settings, self._last_seen, self._in_place),
            stamp,
        )

    @property
    def _in_place(self) -> frozenset[str]:
        # Without the setting, a project can be read although its target's passwords are not set.
        return self.target.neighbours.read_in_place if self.settings.read_in_place else frozenset()

    def project_for(self, node: str, outline: Outline) -> Project:
        """As much of the project as one node needs, which is far less to parse."""
        from honeyhouse.project.loader import load_project

        needed = outline.with_upstream(node)
        files = {entry.file for entry in needed}
        part = load_project(
            self.root, self.settings, only=files, describe=self.describe, read_in_place=self._in_place
        )
        # A view or a declaration in some other file may be needed too, and then the code differs.
        codes = {name: each.code for name, each in part.nodes.items()}
        if all(not entry.error and codes.get(entry.name) == entry.code for entry in needed):
            return part
        return self.project()

    def describe(self, name: str) -> Table | None:
        """An outside table's columns. While its server is down, they are as last seen."""
        try:
            found = self.engine.outside(name)
        except TransientError:
            if table := self._last_seen(name):
                return table
            raise
        return found.table if found else None

    def _last_seen(self, name: str) -> Table | None:
        stored = self.ledger.table(name)
        return stored.table if stored else None

    def run_context(self, project: Project, kind: str = "run") -> RunContext:
        """What the steps of a `kind` of run need. The ledger first notes whether the storage had data."""
        from honeyhouse.building.step import RunContext
        from honeyhouse.state.history import Journal

        if self.ledger.storage_had_data() is None:
            from honeyhouse.ingest.unknown import unknown_data

            with self.raw_store() as store:
                unknown = unknown_data(store, self.ledger)
            self.ledger.note_storage(had_data=bool(unknown), only_first=True)
            if self.ledger.storage_had_data():
                log.warning("The storage has data that the ledger does not know. See `honeyhouse status`.")
        journal = Journal(self.ledger.database, kind, self.settings.history.keep, self.environment)
        journal.run = self.run_name or journal.run
        return RunContext(project, self.engine, self.ledger, self._copy_profiles, journal=journal)

    def _copy_profiles(self, published: str) -> None:
        """If a published table is the recommender's, copy it to the target's HBase, if there is one."""
        if published != self.settings.recommend.profiles:
            return
        if url := choose_hbase(self.settings, self._target_name):
            from honeyhouse.profiles.hbase import copy_to_hbase
            from honeyhouse.profiles.hbase_table import HBaseTable

            copy_to_hbase(self.ledger, published, HBaseTable(url, self.target.name))

    @contextmanager
    def raw_store(self) -> Iterator[RawStore]:
        """The target's raw files, with a local folder in which to spool new ones."""
        from honeyhouse.ingest.store import RawStore

        storage = self.target.storage
        local = self.root / "var" if "://" in storage else Path(storage)
        with closing(RawStore(storage, local / "staging")) as store:
            yield store

    def cancel(self) -> None:
        """Stop the running statement, and each later one until this is closed. It returns at once."""

        def cancel() -> None:
            if engine := vars(self).get("target_engine"):
                engine.cancel()

        keep_cancelling(cancel, self._closed)
        for other in list(self._derived):
            other.cancel()

    def close(self) -> None:
        """Close whatever was opened."""
        self._closed.set()
        self.__dict__.pop("engine", None)
        if engine := self.__dict__.pop("target_engine", None):
            engine.close()
        if ledger := self.__dict__.pop("ledger", None):
            ledger.database.close()
