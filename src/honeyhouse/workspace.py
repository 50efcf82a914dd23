"""An open project: its files, engine, ledger and raw store, wired together for every face."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honeyhouse.background import keep_cancelling
from honeyhouse.building.outside import look_outside
from honeyhouse.building.run import RunResult, run_plan
from honeyhouse.building.step import Built, RunContext
from honeyhouse.engines import open_engine
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, TransientError, UsageError
from honeyhouse.hiveql.syntax import Syntax, table_name, tables_in
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, parse_period, to_utc, utc_now
from honeyhouse.planning.plan import Plan, RunRequest, Step, make_plan, selected
from honeyhouse.project.loader import cached_project, load_project
from honeyhouse.project.nodes import Project, Source
from honeyhouse.querying.query import run_query, run_statements
from honeyhouse.scripts.statements import Ask
from honeyhouse.settings import Target, choose_hbase, choose_target, read_settings
from honeyhouse.state.database import Database
from honeyhouse.state.files import ALL_ORIGINS
from honeyhouse.state.ledger import Ledger

if TYPE_CHECKING:
    import pyarrow as pa

    from honeyhouse.ingest.load import Delivery
    from honeyhouse.ingest.store import RawStore
    from honeyhouse.state.files import RawFile


def make_request(
    names: Sequence[str], date: str | None, start: str | None, end: str | None, force: bool
) -> RunRequest:
    if date and (start or end):
        raise UsageError("a date and a range do not go together")
    first, last = (parse_period(each) if each else None for each in (date or start, date or end))
    if first and last and last.end <= first.start:
        raise UsageError(f"the range ends on {end}, before it starts on {start}")
    return RunRequest(tuple(names), first.start if first else None, last.end if last else None, force)


class Workspace:
    """Parts are opened when first used, so that a command pays only for what it needs."""

    def __init__(self, root: Path, target: str | None = None) -> None:
        self.root = root.resolve()
        self.settings = read_settings(self.root)
        self._target_name, self._closed = target, threading.Event()

    def reopened(self) -> Workspace:
        """The same project and target, with the settings as they are now."""
        return Workspace(self.root, self._target_name)

    @cached_property
    def target(self) -> Target:
        return choose_target(self.root, self.settings, self._target_name)

    @cached_property
    def engine(self) -> Engine:
        return open_engine(self.target, self.settings.timezone)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(Database(self.target.database))

    def project(
        self,
        variables: Mapping[str, Any] | None = None,
        *,
        tasks: bool = True,
        only: Collection[str] | None = None,
    ) -> Project:
        """The project's files as they are now."""
        if tasks and not variables and only is None:
            return cached_project(self.root, self.settings, self._describe)
        return load_project(
            self.root, self.settings, variables, tasks=tasks, only=only, describe=self._describe
        )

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
        return RunContext(project, self.engine, self.ledger, self._copy_profiles)

    def _copy_profiles(self, published: str) -> None:
        """If a published table is the recommender's, copy it to the target's HBase, if there is one."""
        if published != self.settings.recommend.profiles:
            return
        if url := choose_hbase(self.settings, self._target_name):
            from honeyhouse.profiles.hbase import copy_to_hbase
            from honeyhouse.profiles.hbase_table import HBaseTable

            copy_to_hbase(self.ledger, published, HBaseTable(url, self.target.name))

    def _catch_hbase_up(self, project: Project, request: RunRequest, outcome: RunResult) -> None:
        """Fill an HBase that is new to the target, or has lost its table, though no step was due."""
        profiles = self.settings.recommend.profiles
        if not outcome.errors and any(node.name == profiles for node in selected(project, request)):
            try:
                self._copy_profiles(profiles)
            except HoneyhouseError as error:
                outcome.errors.append(error)

    @contextmanager
    def raw_store(self) -> Iterator[RawStore]:
        from honeyhouse.ingest.store import RawStore

        storage = self.target.storage
        with closing(
            RawStore(storage, (self.root / "var" if "://" in storage else Path(storage)) / "staging")
        ) as store:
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
        from honeyhouse.ingest.load import Options, load, load_database

        project = self.project(tasks=False)
        source, options = (
            project.source(table),
            Options(parse_period(date) if date else None, origin or "", replace),
        )
        if not (paths or complete_through or source.database):
            raise UsageError(
                "there is no file to load", remedy="Name files or folders, or - for standard input."
            )
        through = _instant(complete_through, project) if complete_through else None
        with self.raw_store() as store:
            deliveries = (
                load(self.run_context(project), store, source, list(paths), options, on_progress)
                if paths
                else []
            )
            if source.database and not (paths or complete_through):
                deliveries = load_database(self.run_context(project), store, source, options, on_progress)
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
        """Load what has come for a source: into its inbox, or into its database."""
        from honeyhouse.ingest.inbox import poll, scan

        source = project.source(table)
        with self.raw_store() as store:
            return (poll if source.database else scan)(self.run_context(project), store, source)

    def expire(self, *, orphans: bool = False, dry_run: bool = False) -> list[Built]:
        """Drop what is past its retention or, with `orphans`, the tables of deleted tasks."""
        from honeyhouse.retention.expire import expire

        with self.raw_store() as store:
            return expire(
                self.run_context(self.project()), store, utc_now(), orphans=orphans, dry_run=dry_run
            )

    def sources_to_parse(self, project: Project, request: RunRequest) -> dict[Source, bool]:
        """The sources that a run must bring up to date first, and whether it forces each."""
        forced = project.named(request.names) if request.force else []
        sources = {
            node: self.ledger.step(node.name, ALWAYS)
            for node in selected(project, request)
            if isinstance(node, Source)
        }
        return {
            node: node in forced
            for node, record in sources.items()
            if node in forced or record.error or record.is_behind(node.code)
        }

    def plan(self, project: Project, request: RunRequest) -> Plan:
        look_outside(selected(project, request), self.engine, self.ledger)
        reparsed = [source.name for source in self.sources_to_parse(project, request)]
        return make_plan(project, self.ledger, request, reparsed=reparsed)

    def run(
        self,
        project: Project,
        request: RunRequest,
        on_step: Callable[[Step, int, int], None] = lambda *_: None,
    ) -> RunResult:
        """Build what is missing or stale. Failures are in the outcome, and not raised."""
        context, outcome = self.run_context(project), RunResult()
        failed = self.refresh_sources(project, request, outcome)
        plan = make_plan(project, self.ledger, request, failed=failed)
        outcome.errors += plan.errors
        outcome.stopped, outcome.waiting = list(plan.blocked), plan.waiting
        run_plan(context, plan, outcome, on_step)
        self._catch_hbase_up(project, request, outcome)
        return outcome

    def refresh_sources(self, project: Project, request: RunRequest, outcome: RunResult) -> list[str]:
        """Bring up to date the sources and outside tables that a run reads. Returns the failed sources."""
        failed = []
        for source, force in self.sources_to_parse(project, request).items():
            from honeyhouse.ingest.refresh import refresh

            try:
                with self.raw_store() as store:
                    refresh(self.run_context(project), store, source, outcome.note, force=force)
            except HoneyhouseError as error:
                outcome.errors.append(error.at(source.file))
                failed.append(source.name)
        look_outside(selected(project, request), self.engine, self.ledger)
        return failed

    def query(self, sql: str) -> pa.RecordBatchReader:
        self._look_for_outside_tables(f"{sql} {self.settings.vars}")
        return run_query(sql, self.settings.vars, self.engine, self.ledger, self.project)

    def answer(self, query: Syntax) -> pa.RecordBatchReader:
        """The rows of one query that has been parsed, and so has no variables to fill in."""
        self._look_for_outside_tables(" ".join(map(table_name, tables_in(query))))
        return run_statements([Ask(line=1, query=query)], self.engine, self.ledger, self.project)

    def _look_for_outside_tables(self, text: str) -> None:
        words = set(re.findall(r"\w+", text.lower()))
        if named := [name for name in map(str.lower, self.settings.tables) if words >= set(name.split("."))]:
            project = self.project()
            look_outside(
                (project.nodes[name] for name in named if name in project.nodes), self.engine, self.ledger
            )

    def cancel(self) -> None:
        """Stop the running statement, and each later one until this is closed. It returns at once."""

        def cancel() -> None:
            if engine := vars(self).get("engine"):
                engine.cancel()

        keep_cancelling(cancel, self._closed)

    def close(self) -> None:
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
