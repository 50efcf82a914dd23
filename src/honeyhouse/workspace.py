"""An open project: its files, engine, ledger and raw store, wired together for every face."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honeyhouse.background import keep_cancelling
from honeyhouse.building import scheduled
from honeyhouse.building.lost import find_lost
from honeyhouse.building.outside import follow_outside, with_outside
from honeyhouse.building.run import OnProgress, OnStep, RunResult, run_plan, withdraw_unpublished
from honeyhouse.building.step import Built, RunContext
from honeyhouse.engines import open_engine
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, TransientError, UsageError, raise_all
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, parse_period, to_local, to_utc, utc_now
from honeyhouse.planning.drops import named_drops
from honeyhouse.planning.firing import Firing
from honeyhouse.planning.plan import plan
from honeyhouse.planning.policy import explicit
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import sources_behind, take_snapshot
from honeyhouse.planning.steps import Plan
from honeyhouse.project.graph import Project
from honeyhouse.project.loader import cached_project, load_project
from honeyhouse.project.nodes import Node, Task
from honeyhouse.project.outline import Outline
from honeyhouse.scripts.statements import Ask, Statement
from honeyhouse.settings import Neighbours, Target, choose_hbase, choose_target, read_settings
from honeyhouse.state.database import Database
from honeyhouse.state.files import ALL_ORIGINS
from honeyhouse.state.ledger import Ledger

# What loads files is imported where it is used. It brings in Arrow, which a run may not need.
if TYPE_CHECKING:
    import pyarrow as pa

    from honeyhouse.ingest.load import Delivery
    from honeyhouse.ingest.store import RawStore
    from honeyhouse.metrics.asking import Answer
    from honeyhouse.metrics.question import Words
    from honeyhouse.monitoring.caveats import Assessment
    from honeyhouse.monitoring.storage import Inspection
    from honeyhouse.state.files import RawFile

log = logging.getLogger(__name__)


class Workspace:
    """A project on one target. Parts are opened when first used, so a command pays only for what it needs."""

    def __init__(self, root: Path, target: str | None = None) -> None:
        self.root = root.resolve()
        self.settings = read_settings(self.root)
        self._target_name = target
        self._closed = threading.Event()

    def reopened(self) -> Workspace:
        """The same project and target, with the settings as they are now."""
        return Workspace(self.root, self._target_name)

    @cached_property
    def target(self) -> Target:
        """Where the tables are kept and published."""
        return choose_target(self.root, self.settings, self._target_name)

    @cached_property
    def engine(self) -> Engine:
        """The target's engine."""
        return open_engine(self.target, self.settings.timezone)

    def plain_engine(self) -> Engine:
        """Another engine, to which every name means the server's table of that name. The caller closes it."""
        return open_engine(replace(self.target, neighbours=Neighbours()), self.settings.timezone)

    @cached_property
    def ledger(self) -> Ledger:
        """The target's ledger."""
        return Ledger(Database(self.target.database))

    def project(self, variables: Mapping[str, Any] | None = None, *, tasks: bool = True) -> Project:
        """The project's files as they are now."""
        if tasks and not variables:
            return cached_project(self.root, self.settings, self._describe, self._in_place)
        return load_project(
            self.root,
            self.settings,
            variables,
            tasks=tasks,
            describe=self._describe,
            read_in_place=self._in_place,
        )

    @property
    def _in_place(self) -> frozenset[str]:
        # Without the setting, a project can be read although its target's passwords are not set.
        return self.target.neighbours.read_in_place if self.settings.read_in_place else frozenset()

    def project_for(self, node: str, outline: Outline) -> Project:
        """As much of the project as one node needs, which is far less to parse."""
        needed = outline.with_upstream(node)
        files = {entry.file for entry in needed}
        part = load_project(
            self.root, self.settings, only=files, describe=self._describe, read_in_place=self._in_place
        )
        # A view or a declaration in some other file may be needed too, and then the code differs.
        codes = {name: each.code for name, each in part.nodes.items()}
        if all(not entry.error and codes.get(entry.name) == entry.code for entry in needed):
            return part
        return self.project()

    def _describe(self, name: str) -> Table | None:
        """An outside table's columns. While its server is down, they are as last seen."""
        try:
            found = self.engine.outside(name)
        except TransientError:
            if stored := self.ledger.table(name):
                return stored.table
            raise
        return found.table if found else None

    def run_context(self, project: Project) -> RunContext:
        """What a step needs. Before the first, the ledger notes whether the storage had data already."""
        if self.ledger.storage_had_data() is None:
            from honeyhouse.ingest.unknown import unknown_data

            with self.raw_store() as store:
                unknown = unknown_data(store, self.ledger)
            self.ledger.note_storage(had_data=bool(unknown), only_first=True)
            if self.ledger.storage_had_data():
                log.warning("The storage has data that the ledger does not know. See `honeyhouse status`.")
        return RunContext(project, self.engine, self.ledger, self._copy_profiles)

    def _copy_profiles(self, published: str) -> None:
        """If a published table is the recommender's, copy it to the target's HBase, if there is one."""
        if published != self.settings.recommend.profiles:
            return
        if url := choose_hbase(self.settings, self._target_name):
            from honeyhouse.profiles.hbase import copy_to_hbase
            from honeyhouse.profiles.hbase_table import HBaseTable

            copy_to_hbase(self.ledger, published, HBaseTable(url, self.target.name))

    def _catch_hbase_up(self, nodes: Sequence[Node], result: RunResult) -> None:
        """Fill an HBase that is new to the target, or has lost its table, though no step was due."""
        profiles = self.settings.recommend.profiles
        if not result.errors and any(node.name == profiles for node in nodes):
            try:
                self._copy_profiles(profiles)
            except HoneyhouseError as error:
                result.errors.append(error)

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
        from honeyhouse.ingest.load import Options, load
        from honeyhouse.ingest.pulling import load_database
        from honeyhouse.ingest.web import load_web

        project = self.project(tasks=False)
        source = project.source(table)
        options = Options(parse_period(date) if date else None, origin or "", replace)
        if not (paths or complete_through or source.database or source.web):
            raise UsageError(
                "there is no file to load", remedy="Name files or folders, or - for standard input."
            )
        through = _instant(complete_through, project) if complete_through else None
        context = self.run_context(project)
        deliveries = []
        with self.raw_store() as store:
            if paths:
                deliveries = load(context, store, source, list(paths), options, on_progress)
            elif source.web and not complete_through:
                deliveries = load_web(context, store, source, options)
            elif not complete_through:
                deliveries = load_database(context, store, source, options, on_progress)
        self.ledger.arrivals.note_refusals(
            source.name, {each.path: str(each.error) for each in deliveries if each.error}
        )
        if through and not any(each.error for each in deliveries):
            self.ledger.files.declare_complete(source.name, origin or ALL_ORIGINS, through)
        return deliveries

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

        project = self.project(tasks=False)
        with self.raw_store() as store:
            day = parse_period(date) if date else None
            return unload(
                self.run_context(project),
                store,
                project.source(table),
                path,
                origin=origin,
                date=day,
                dry_run=dry_run,
            )

    def scan_inbox(self, project: Project, table: str) -> list[Delivery]:
        """Load what has come for a source: into its inbox, into its database, or onto its site."""
        from honeyhouse.ingest.inbox import scan
        from honeyhouse.ingest.pulling import poll
        from honeyhouse.ingest.web import poll_web

        if table in self._in_place:
            return []
        source = project.source(table)
        with self.raw_store() as store:
            if source.web:
                return poll_web(self.run_context(project), store, source)
            return (poll if source.database else scan)(self.run_context(project), store, source)

    def expire(self, *, orphans: bool = False, force: bool = False, dry_run: bool = False) -> list[Built]:
        """Drop what is past its retention or, with `orphans`, the tables of deleted tasks."""
        from honeyhouse.retention.expire import expire
        from honeyhouse.retention.orphans import drop_orphans

        context = self.run_context(self.project())
        with self.raw_store() as store:
            if orphans:
                return drop_orphans(context, store, force=force, dry_run=dry_run)
            return expire(context, store, utc_now(), dry_run=dry_run)

    def inspect_storage(self, project: Project) -> Inspection:
        """Look for damage in the storage. It changes nothing."""
        from honeyhouse.monitoring.storage import inspect_storage

        with self.raw_store() as store:
            return inspect_storage(RunContext(project, self.engine, self.ledger), store)

    def plan(self, project: Project, request: RunRequest) -> Plan:
        """What `run` would do. It changes nothing."""
        policy = explicit(project, request, to_local(utc_now(), project.zone))
        lost = find_lost(policy.nodes, self.engine, self.ledger)
        reparsed = sources_behind(project, self.ledger, lost) | request.forced_sources(project)
        snapshot = with_outside(take_snapshot(project, self.ledger, policy.nodes), policy.nodes, self.engine)
        return plan(project, replace(snapshot, lost=lost, reparsed=reparsed), policy)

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
        policy = explicit(project, request, to_local(utc_now(), project.zone))
        context = self.run_context(project)
        result = RunResult()
        lost = find_lost(policy.nodes, self.engine, self.ledger)
        failed = self._refresh_inputs(context, request, lost, result)
        snapshot = replace(take_snapshot(project, self.ledger, policy.nodes), lost=lost, failed=failed)
        planned = plan(project, snapshot, policy)
        result.errors += planned.errors
        result.stopped += planned.blocked
        result.waiting.update(planned.waiting)
        result.outdated.update(planned.outdated)
        result.left_behind.update(planned.left_behind)
        jobs = jobs or self.engine.default_jobs
        run_plan(context, planned, result, on_step, jobs=jobs, on_progress=on_progress)
        withdraw_unpublished(context, result)
        self._catch_hbase_up(policy.nodes, result)
        return result

    def run_scheduled(
        self, project: Project, task: Task, firing: Firing, on_step: OnStep
    ) -> scheduled.ScheduledResult:
        """Build a task for one firing of its schedule, unless it must wait."""
        context = self.run_context(project)
        refreshed = RunResult()
        self._refresh_inputs(context, RunRequest((task.file,)), {}, refreshed)
        raise_all(refreshed.errors)
        return scheduled.run_scheduled(context, task, firing, utc_now(), on_step)

    def repair(self, project: Project, on_step: OnStep = lambda *_: None) -> RunResult:
        """Rebuild what late data has changed, and what the storage has lost."""
        context = self.run_context(project)
        refreshed = RunResult()
        lost = find_lost(project.nodes.values(), self.engine, self.ledger)
        failed = self._refresh_inputs(context, RunRequest(), lost, refreshed)
        result = scheduled.repair(context, utc_now(), on_step, failed, lost)
        result.errors += refreshed.errors
        return result

    def _refresh_inputs(
        self, context: RunContext, request: RunRequest, lost: Mapping[str, frozenset[str]], result: RunResult
    ) -> frozenset[str]:
        """Bring up to date the sources and outside tables that a run reads. Returns the failed sources."""
        project = context.project
        nodes = request.nodes(project)
        forced = request.forced_sources(project)
        due = forced | sources_behind(project, self.ledger, lost)
        failed = set()
        for source in project.sources.values():
            # A refresh with nothing to parse still clears the failure of an earlier load.
            if source in nodes and (source.name in due or self.ledger.step(source.name, ALWAYS).error):
                from honeyhouse.ingest.refresh import refresh

                try:
                    with self.raw_store() as store:
                        refresh(context, store, source, result.note, force=source.name in forced, lost=lost)
                except HoneyhouseError as error:
                    result.errors.append(error.at(source.file))
                    failed.add(source.name)
        follow_outside(context, nodes)
        return frozenset(failed)

    def drop(self, project: Project, request: RunRequest, *, dry_run: bool = False) -> RunResult:
        """Drop some periods of the tasks named, from the database too, even if they are frozen."""
        snapshot = take_snapshot(project, self.ledger, project.named(request.names))
        planned = named_drops(project, snapshot, request)
        result = RunResult()
        if not dry_run:
            run_plan(self.run_context(project), planned, result)
            return result
        for step in planned.steps:
            for stored in snapshot.stored(step.node):
                if not stored.table.is_internal:
                    own = [each.name for each in stored.partitions.values() if each.step == step.period]
                    result.dropped += [Built(stored.table.name, name, None, None) for name in own]
        return result

    def query(self, sql: str) -> pa.RecordBatchReader:
        """The rows of some HiveQL's last statement."""
        from honeyhouse.querying.query import run_query

        return run_query(
            sql, self.settings.vars, self.engine, self.ledger, self.project, self._follow_outside
        )

    def answer(self, query: Syntax) -> pa.RecordBatchReader:
        """The rows of one query that has been parsed, and so has no variables to fill in."""
        from honeyhouse.querying.query import run_statements

        statements: list[Statement] = [Ask(line=1, query=query)]
        return run_statements(statements, self.engine, self.ledger, self.project, self._follow_outside)

    def ask(self, name: str, words: Words) -> Answer:
        """The answer to a question about the metrics of a name."""
        from honeyhouse.metrics.asking import Answers
        from honeyhouse.metrics.files import metrics_named
        from honeyhouse.monitoring.caveats import assess, part_behind

        def assess_tables(project: Project, tables: Collection[str]) -> Assessment:
            part = part_behind(project, self.ledger, tables)
            return assess(part, self.ledger, tables, self.inspect_storage(part))

        self._follow_outside({metrics_named(self.root, name).sound().table})
        with closing(Answers(self.root, self.target, self.settings, self.ledger, assess_tables)) as answers:
            return answers.ask(self.project(), name, words)

    def _follow_outside(self, tables: set[str]) -> None:
        if outside := tables & {*map(str.lower, self.settings.tables), *self._in_place}:
            project = self.project()
            nodes = [project.nodes[name] for name in sorted(outside) if name in project.nodes]
            follow_outside(self.run_context(project), nodes)

    def cancel(self) -> None:
        """Stop the running statement, and each later one until this is closed. It returns at once."""

        def cancel() -> None:
            if engine := vars(self).get("engine"):
                engine.cancel()

        keep_cancelling(cancel, self._closed)

    def close(self) -> None:
        """Close whatever was opened."""
        self._closed.set()
        if engine := self.__dict__.pop("engine", None):
            engine.close()
        if ledger := self.__dict__.pop("ledger", None):
            ledger.database.close()


def _instant(text: str, project: Project) -> datetime:
    """The UTC time that --complete-through means: the end of a day or an hour, or a time itself."""
    try:
        moment = datetime.fromisoformat(text) if ":" in text else parse_period(text).end
    except ValueError:
        raise UsageError(
            f'"{text}" is not a time', remedy="Write 2024-03-01, 2024-03-01T07 or 2024-03-01T07:30."
        ) from None
    offset = moment.utcoffset()
    return to_utc(moment, project.zone) if offset is None else moment.replace(tzinfo=None) - offset
