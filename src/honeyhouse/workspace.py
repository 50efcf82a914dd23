"""What every way in does with an open project: loading, running, expiring and asking."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from honeyhouse.environments.commands import refuse_in_environment
from honeyhouse.errors import raise_all
from honeyhouse.opening import OpenProject
from honeyhouse.periods import parse_period, utc_now
from honeyhouse.settings import environment_home
from honeyhouse.state.erasures import Erasures

# The other parts are imported where they are used, so that a command starts with only what it needs.
if TYPE_CHECKING:
    import pyarrow as pa

    from honeyhouse.building.results import Built, RunResult
    from honeyhouse.building.run import OnProgress, OnStep
    from honeyhouse.building.scheduled import ScheduledResult
    from honeyhouse.hiveql.syntax import Syntax
    from honeyhouse.hiveql.windows import Read
    from honeyhouse.ingest.load import Delivery
    from honeyhouse.metrics.asking import Answer
    from honeyhouse.metrics.question import Words
    from honeyhouse.monitoring.caveats import Assessment, Caveat
    from honeyhouse.monitoring.storage import Inspection
    from honeyhouse.planning.firing import Firing
    from honeyhouse.planning.request import RunRequest
    from honeyhouse.planning.steps import Plan
    from honeyhouse.project.graph import Project
    from honeyhouse.project.nodes import Task
    from honeyhouse.querying.query import OnReads, Queries
    from honeyhouse.runs import Runs
    from honeyhouse.state.files import RawFile


class Workspace(OpenProject):
    """Wires the parts together for each kind of work."""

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

    def query(self, sql: str, on_read: OnReads = lambda _: None) -> pa.RecordBatchReader:
        """The rows of some HiveQL's last statement."""
        from honeyhouse.querying import inspecting

        if inspecting.is_inspection(sql) and inspecting.explained(sql) is None:
            from honeyhouse.lineage.meanings import meanings

            self._follow_outside({name.lower() for name in re.findall(r"[\w.]+", sql.replace("`", ""))})
            return inspecting.inspect(sql, self.project(), self.ledger, meanings)
        return self._queries().run_sql(sql, self.settings.vars, on_read)

    def query_with_caveats(self, sql: str) -> tuple[pa.RecordBatchReader, list[Caveat]]:
        """The same rows, and the reasons to doubt them."""
        from honeyhouse.building.step import RunContext
        from honeyhouse.monitoring.reading import assess_reads, caveats_of

        caveats: list[Caveat] = []

        def on_read(reads: Sequence[Read]) -> None:
            if reads:
                project = self.project()
                assessment = assess_reads(RunContext(project, self.engine, self.ledger), reads)
                caveats.extend(caveats_of(reads, assessment, self.ledger, project.zone))

        return self.query(sql, on_read), caveats

    def answer(
        self, query: Syntax, *, explain: bool = False, on_read: OnReads = lambda _: None
    ) -> pa.RecordBatchReader:
        """The rows of one query that has been parsed, and so has no variables to fill in."""
        from honeyhouse.scripts.statements import Ask

        return self._queries().run([Ask(line=1, query=query)], explain=explain, on_read=on_read)

    def _queries(self) -> Queries:
        from honeyhouse.querying.query import Queries

        is_restricted = self.role is not None
        return Queries(self.root, self.engine, self.ledger, self.project, self._follow_outside, is_restricted)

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
