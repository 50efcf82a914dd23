"""An erasure from its start to its end, and finishing one that was cut short."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from honeyhouse.environments.commands import refuse_in_environment
from honeyhouse.erasure import collected, databases, leftovers, readers
from honeyhouse.erasure.people import described, hashes_of, marked_sources, read_people
from honeyhouse.erasure.rebuilding import TableErasure, missing_late_data
from honeyhouse.erasure.report import Report
from honeyhouse.erasure.sources import SourceErasure
from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import utc_now
from honeyhouse.planning.request import RunRequest
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.project.graph import Project
from honeyhouse.settings import choose_hbase, choose_redis, expand, home_of
from honeyhouse.state import audit
from honeyhouse.state.database import Database
from honeyhouse.state.erased import Erased
from honeyhouse.state.erasures import LEASE, Erasures
from honeyhouse.state.migrations import migrate
from honeyhouse.state.overlay import EnvironmentLedger

if TYPE_CHECKING:
    from honeyhouse.workspace import Workspace


def erase(workspace: Workspace, typed: Iterable[str], *, dry_run: bool = False) -> Report:
    """Erase people, each given as `KIND=VALUE`, and those of any erasure that is unfinished."""
    refuse_in_environment("erase", workspace.environment)
    project = workspace.project()
    people = read_people(project, typed)
    ledger = workspace.ledger
    report = Report(dry_run)
    if dry_run:
        key = secrets.token_bytes(32)
        erased = Erased(key)
        for each in hashes_of(people, key):
            erased.add(each, utc_now())
        _Stages(workspace, project, erased, report).take(())
    else:
        log = Erasures(ledger.database)
        with ledger.leases.hold(LEASE):
            left_behind = set()
            if ledger.expired():
                left_behind = missing_late_data(workspace.plan(project, RunRequest()))
            # The audit log comes first, so that no kill leaves an erasure out of it.
            audit.record(ledger.database, audit.Action.ERASE, described(people))
            log.begin(hashes_of(people, log.key()), left_behind)
            _finish(workspace, project, report)
    report.note(leftovers.out_of_reach(workspace, project))
    return report


def finish_erasures(workspace: Workspace) -> Sequence[HoneyhouseError]:
    """Finish those that were cut short, or wait for the one that is under way. Returns what failed."""
    report = Report()
    with workspace.ledger.leases.hold(LEASE), report.going_on():
        _finish(workspace, workspace.project(), report)
    return report.errors


def _finish(workspace: Workspace, project: Project, report: Report) -> None:
    log = Erasures(workspace.ledger.database)
    unfinished = log.unfinished()
    if not unfinished:
        return
    erased = log.erased(unfinished)
    # A later one has seen what the first did, and would take that for late data.
    open_stores = _Stages(workspace, project, erased, report).take(unfinished[0].left_behind)
    for error in report.errors:
        error.cause = erased.redacted(error.cause, spares_short_numbers=True)
    if report.errors:
        report.errors.append(
            HoneyhouseError(
                "The erasure is not finished", remedy="Once that is mended, the next run finishes it."
            )
        )
        return
    log.finish(unfinished)
    for folder in open_stores:
        readers.await_recommender(folder, unfinished[-1].id, report)


class _Stages:
    """Takes some people out of each place, upstream first. A failure in one place stops no other."""

    def __init__(self, workspace: Workspace, project: Project, erased: Erased, report: Report) -> None:
        self._workspace = workspace
        self._project = project
        self._erased = erased
        self._report = report
        self._runs = workspace.runs(project, "erase", writes=not report.is_dry_run)
        self._home = home_of(workspace.root, workspace.target.name)

    def take(self, left_behind: Sequence[str]) -> list[Path]:
        """Returns the stores that running recommenders have open."""
        report = self._report
        changed = self._sources()
        tables = TableErasure(self._runs, self._erased, report)
        with report.going_on():
            if report.is_dry_run:
                tables.foresee(changed)
            else:
                tables.carry_out(left_behind)
        with report.going_on():
            leftovers.delete_copies(self._workspace, report)
        open_stores = list(self._recommenders())
        with report.going_on():
            self._databases()
        return open_stores

    def _sources(self) -> dict[str, set[str]]:
        """Returns, by source, the partitions that lost rows."""
        context = self._runs.context
        changed = {}
        for source in marked_sources(self._project):
            with self._workspace.raw_store() as store:
                erasure = SourceErasure(context, store, source, self._erased, self._report)
                changed[source.name] = erasure.changed
                with self._report.going_on():
                    erasure.carry_out()
                with self._report.going_on():
                    collected.erase_from_files(context, store, source, self._erased, self._report)
        return changed

    def _recommenders(self) -> Iterator[Path]:
        settings = self._workspace.settings
        target = self._workspace.target.name
        report = self._report
        with report.going_on():
            if redis := choose_redis(settings, target):
                if beacons := self._project.sources.get(settings.collect.beacons):
                    collected.erase_from_queue(redis, beacons, self._erased, report)
                readers.erase_from_redis(redis, self._erased, report)
        with report.going_on():
            if hbase := choose_hbase(settings, target):
                readers.erase_from_hbase(HBaseTable(hbase, target), self._erased, report)
        with report.going_on():
            yield from readers.erase_from_stores(self._home, self._erased, report)

    def _databases(self) -> None:
        """This stage is the last, since every other writes to the ledger."""
        report = self._report
        ledger = self._workspace.ledger
        for path in sorted(self._home.glob("environments/*/pages.db")):
            environment = path.parent.name
            with closing(Database(f"sqlite:///{path}")) as pages:
                migrate(pages)
                databases.drop_previews(pages, EnvironmentLedger(ledger, environment), report)
                self._clear(pages, f"environment {environment}")
        self._clear(ledger.database, self._workspace.target.name)
        publish_to = self._workspace.target.publish_to
        if publish_to and not report.is_dry_run:
            with closing(Database(expand(publish_to), setting="publish_to")) as database:
                databases.compact(database)

    def _clear(self, database: Database, name: str) -> None:
        databases.remove_jobs(database, self._erased, self._report, name)
        databases.redact(database, self._erased, self._report)
        if not self._report.is_dry_run:
            databases.compact(database)
