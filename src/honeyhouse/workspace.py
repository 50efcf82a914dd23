"""An open project: its files, engine, ledger and raw store, wired together for every face."""

from __future__ import annotations

import logging
import re
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from honeyhouse.background import keep_cancelling
from honeyhouse.environments.commands import refuse_in_environment
from honeyhouse.errors import TransientError, raise_all
from honeyhouse.periods import parse_period, utc_now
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
from honeyhouse.state.erasures import Erasures
from honeyhouse.state.ledger import Ledger

# The other parts are imported where they are used, so that a command starts with only what it needs.
if TYPE_CHECKING:
    import pyarrow as pa

    from honeyhouse.building.results import Built, RunResult
    from honeyhouse.building.run import OnProgress, OnStep
    from honeyhouse.building.scheduled import ScheduledResult
    from honeyhouse.building.step import RunContext
    from honeyhouse.engines.protocol import Engine
    from honeyhouse.hiveql.syntax import Syntax
    from honeyhouse.hiveql.tables import Table
    from honeyhouse.ingest.load import Delivery
    from honeyhouse.ingest.store import RawStore
    from honeyhouse.metrics.asking import Answer
    from honeyhouse.metrics.question import Words
    from honeyhouse.monitoring.caveats import Assessment
    from honeyhouse.monitoring.storage import Inspection
    from honeyhouse.planning.firing import Firing
    from honeyhouse.planning.request import RunRequest
    from honeyhouse.planning.steps import Plan
    from honeyhouse.project.graph import Project
    from honeyhouse.project.nodes import Task
    from honeyhouse.project.outline import Outline
    from honeyhouse.querying.query import OnTables, Queries
    from honeyhouse.roles import Role
    from honeyhouse.runs import Runs
    from honeyhouse.state.files import RawFile

log = logging.getLogger(__name__)


class Workspace:
    """A project on one target, or in an `environment` of it.

    Parts are opened when first used, so a command pays only for what it needs.
    """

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
        self._derived: WeakSet[Workspace] = WeakSet()

    def reopened(self) -> Workspace:
        """The same project, target and environment, with the settings as they are now."""
        return Workspace(self.root, self._target_name, self.environment)

    def in_environment(self, environment: str | None, files: Path | None = None) -> Workspace:
        """The same target and settings, in another environment or in none. The caller closes it.

        With `files`, the project is the one in that folder.
        """
        other = Workspace(files or self.root, self._target_name, environment)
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
            if stored := self.ledger.table(name):
                return stored.table
            raise
        return found.table if found else None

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

    def load(
        self,
        table: str,
        paths: Sequence[str],
        *,
        date: str | None = None,
        origin: str | None = None,
        replace: bool = False,
        complete_through: str | None = None,
        on_progress: Callable[[int, int], None] = lambda *_: None,
    ) -> list[Delivery]:
        """What came of each file. One that was refused has an `error`, and stops no other."""
        from honeyhouse.ingest.intake import load_by_hand
        from honeyhouse.ingest.load import Options

        refuse_in_environment("load", self.environment)
        project = self.project(tasks=False)
        source = project.source(table)
        options = Options(parse_period(date) if date else None, origin or "", replace)
        context = self.run_context(project, "load")
        with self.raw_store() as store:
            return load_by_hand(context, store, source, paths, options, complete_through, on_progress)

    def unload(
        self,
        table: str,
        path: str,
        *,
        origin: str | None = None,
        date: str | None = None,
        dry_run: bool = False,
    ) -> RawFile:
        """Take a file's rows out of a source, and return its entry."""
        from honeyhouse.ingest.unload import unload

        refuse_in_environment("unload", self.environment)
        project = self.project(tasks=False)
        with self.raw_store() as store:
            day = parse_period(date) if date else None
            return unload(
                self.run_context(project, "unload"),
                store,
                project.source(table),
                path,
                origin=origin,
                date=day,
                dry_run=dry_run,
            )

    def scan_inbox(self, project: Project, table: str) -> list[Delivery]:
        """Load what has come for a source: into its inbox, into its database, or onto its site."""
        from honeyhouse.ingest.intake import load_arrivals

        if table in self._in_place:
            return []
        source = project.source(table)
        with self.raw_store() as store:
            return load_arrivals(self.run_context(project, "load"), store, source)

    def expire(self, *, orphans: bool = False, force: bool = False, dry_run: bool = False) -> list[Built]:
        """Drop what is past its retention, and idle environments. With `orphans`, deleted tasks' tables."""
        from honeyhouse.environments.tidying import tidy
        from honeyhouse.retention.expire import expire
        from honeyhouse.retention.orphans import drop_orphans
        from honeyhouse.state import audit

        refuse_in_environment("expire", self.environment)
        runs = self.runs(self.project(), "expire")
        with self.raw_store() as store:
            if orphans:
                dropped = drop_orphans(runs.context, store, force=force, dry_run=dry_run)
            else:
                dropped = expire(runs.context, store, utc_now(), dry_run=dry_run)
                tidy(runs.context, utc_now(), self.drop_environment, dry_run=dry_run)
        if not dry_run:
            audit.prune(self.ledger.database, self.settings.audit.keep)
            raise_all(runs.send())
        return dropped

    def inspect_storage(self, project: Project) -> Inspection:
        """Look for damage in the storage. It changes nothing."""
        from honeyhouse.building.step import RunContext
        from honeyhouse.monitoring.storage import inspect_storage

        with self.raw_store() as store:
            return inspect_storage(RunContext(project, self.engine, self.ledger), store)

    def runs(self, project: Project, kind: str = "run", *, writes: bool = True) -> Runs:
        """The kinds of run. In an environment, they leave to the target what does not differ from it."""
        from honeyhouse.building.step import RunContext
        from honeyhouse.environments.holding import borrowed_nodes
        from honeyhouse.runs import Runs

        context = self.run_context(project, kind) if writes else RunContext(project, self.engine, self.ledger)
        publish_to = None if self.environment else self.target.publish_to
        return Runs(context, self.raw_store, publish_to, borrowed_nodes(project, self.ledger))

    def plan(self, project: Project, request: RunRequest) -> Plan:
        """What `run` would do. It changes nothing."""
        return self.runs(project, writes=False).plan(request)

    def run(
        self,
        project: Project,
        request: RunRequest,
        on_step: OnStep = lambda *_: None,
        *,
        jobs: int | None = None,
        on_progress: OnProgress = lambda *_: None,
    ) -> RunResult:
        """Build what is missing or stale, `jobs` batches at once. Failures are in the result."""
        from honeyhouse.environments.holding import keep_only
        from honeyhouse.environments.tidying import hold_environment

        if not self.environment:
            return self._after_erasures(lambda: self.runs(project).run(request, on_step, jobs, on_progress))
        with hold_environment(self.ledger, self.environment):
            runs = self.runs(project)
            runs.policy(request)  # A wrong name or date makes no environment.
            self.ledger.environments.note_run(self.environment)
            keep_only(project, runs.borrowed, self.target_engine, self.ledger)
            return runs.run(request, on_step, jobs, on_progress)

    def run_scheduled(self, project: Project, task: Task, firing: Firing, on_step: OnStep) -> ScheduledResult:
        """Build a task for one firing of its schedule, unless it must wait."""
        return self.runs(project, "schedule").scheduled(task, firing, on_step)

    def repair(self, project: Project, on_step: OnStep = lambda *_: None) -> RunResult:
        """Rebuild what late data has changed, and what the storage has lost."""
        return self._after_erasures(lambda: self.runs(project, "repair").repair(on_step))

    def _after_erasures(self, run: Callable[[], RunResult]) -> RunResult:
        """Finish any erasure that was cut short, and then run."""
        if not Erasures(self.ledger.database).unfinished():
            return run()
        from honeyhouse.erasure.erasing import finish_erasures

        errors = finish_erasures(self)
        result = run()
        result.errors += errors
        return result

    def drop(self, project: Project, request: RunRequest, *, dry_run: bool = False) -> RunResult:
        """Drop some periods of the tasks named, from the database too, even if they are frozen."""
        refuse_in_environment("drop", self.environment)
        return self.runs(project, "drop", writes=not dry_run).drop(request, dry_run=dry_run)

    def drop_environment(self, name: str) -> None:
        """Remove one of the target's environments, with what `serve` has kept of it on this machine."""
        from honeyhouse.environments.tidying import drop_environment

        drop_environment(self.target_engine, self.ledger.target, name)
        shutil.rmtree(environment_home(self.root, self.target.name, name), ignore_errors=True)

    def query(self, sql: str) -> pa.RecordBatchReader:
        """The rows of some HiveQL's last statement."""
        from honeyhouse.querying import inspecting

        if inspecting.is_inspection(sql) and inspecting.explained(sql) is None:
            from honeyhouse.lineage.meanings import meanings

            self._follow_outside({name.lower() for name in re.findall(r"[\w.]+", sql.replace("`", ""))})
            return inspecting.inspect(sql, self.project(), self.ledger, meanings)
        return self._queries().run_sql(sql, self.settings.vars)

    def answer(
        self, query: Syntax, *, explain: bool = False, on_read: OnTables = lambda _: None
    ) -> pa.RecordBatchReader:
        """The rows of one query that has been parsed, and so has no variables to fill in."""
        from honeyhouse.scripts.statements import Ask

        return self._queries().run([Ask(line=1, query=query)], explain=explain, on_read=on_read)

    def _queries(self) -> Queries:
        from honeyhouse.querying.query import Queries

        return Queries(self.engine, self.ledger, self.project, self._follow_outside, self.role is not None)

    def ask(self, name: str, words: Words) -> Answer:
        """The answer to a question about the metrics of a name."""
        from honeyhouse.metrics.asking import Answers
        from honeyhouse.metrics.files import metrics_named

        project = self.project()
        self._follow_outside({metrics_named(project, name).sound().table})
        with closing(Answers(self.root, self.target, self.settings, self.ledger, self.assess)) as answers:
            return answers.ask(project, name, words)

    def assess(self, project: Project, tables: Collection[str]) -> Assessment:
        """How far the figures of some tables can be trusted."""
        from honeyhouse.monitoring.caveats import assess, part_behind

        part = part_behind(project, self.ledger, tables)
        return assess(part, self.ledger, tables, self.inspect_storage(part))

    def _follow_outside(self, tables: set[str]) -> None:
        if outside := tables & {*map(str.lower, self.settings.tables), *self._in_place}:
            from honeyhouse.building.outside import follow_outside

            project = self.project()
            nodes = [project.nodes[name] for name in sorted(outside) if name in project.nodes]
            if self.environment:
                nodes = list(self.runs(project).borrowed.intersection(nodes))
            follow_outside(replace(self.run_context(project, "query"), ledger=self.ledger.target), nodes)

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
