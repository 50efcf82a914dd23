"""The kinds of run. Each brings its sources up to date, plans, and takes the plan's steps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from honeyhouse.building import scheduled
from honeyhouse.building.lost import find_lost
from honeyhouse.building.outside import follow_outside, with_outside
from honeyhouse.building.renames import follow_renames, note_logic
from honeyhouse.building.results import Built, RunResult
from honeyhouse.building.run import OnProgress, OnStep, run_plan, withdraw_unpublished
from honeyhouse.building.step import RunContext
from honeyhouse.errors import HoneyhouseError, raise_all
from honeyhouse.periods import ALWAYS, to_local, utc_now
from honeyhouse.planning.drops import named_drops
from honeyhouse.planning.firing import Firing
from honeyhouse.planning.plan import plan
from honeyhouse.planning.policy import Policy, explicit
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import sources_behind, take_snapshot
from honeyhouse.planning.steps import Plan
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Node, Task
from honeyhouse.publish import sending

# What loads files is imported where it is used. It brings in Arrow, which a run may not need.
if TYPE_CHECKING:
    from honeyhouse.ingest.store import RawStore


@dataclass(frozen=True)
class Runs:
    """Runs a project on one target, or in one of its environments. `raw_store` opens the target's files."""

    context: RunContext
    raw_store: Callable[[], AbstractContextManager[RawStore]]
    publish_to: str | None = None
    # As in `Policy`.
    borrowed: frozenset[Node] = frozenset()

    def plan(self, request: RunRequest, *, forced: Collection[Node] = ()) -> Plan:
        """What `run` would do, if it had --force for some tasks too. It changes nothing."""
        project = self.context.project
        ledger = self.context.ledger
        policy = self.policy(request)
        policy = replace(policy, forced=policy.forced.union(forced))
        lost = find_lost(policy.nodes, self.context.engine, ledger)
        reparsed = sources_behind(project, ledger, lost) | request.forced_sources(project)
        reparsed -= {node.name for node in self.borrowed}
        snapshot = take_snapshot(project, ledger, policy.nodes)
        snapshot = with_outside(snapshot, policy.nodes, self.context.engine)
        return plan(project, replace(snapshot, lost=lost, reparsed=reparsed), policy)

    def run(
        self, request: RunRequest, on_step: OnStep, jobs: int | None, on_progress: OnProgress
    ) -> RunResult:
        """Build what is missing or stale, `jobs` batches at once. Failures are in the result."""
        return self.follow(self.policy(request), on_step, jobs, on_progress)

    def follow(
        self,
        policy: Policy,
        on_step: OnStep = lambda *_: None,
        jobs: int | None = None,
        on_progress: OnProgress = lambda *_: None,
    ) -> RunResult:
        """As `run`, for whatever a policy allows."""
        context = self.context
        result = RunResult()
        lost = find_lost(policy.nodes, context.engine, context.ledger)
        failed = self._refresh_inputs(policy.request, lost, result)
        snapshot = take_snapshot(context.project, context.ledger, policy.nodes)
        planned = plan(context.project, replace(snapshot, lost=lost, failed=failed), policy)
        result.errors += planned.errors
        result.stopped += planned.blocked
        result.waiting.update(planned.waiting)
        result.outdated.update(planned.outdated)
        result.left_behind.update(planned.left_behind)
        jobs = jobs or context.engine.default_jobs
        run_plan(context, planned, result, on_step, jobs=jobs, on_progress=on_progress)
        if not context.ledger.environment:
            withdraw_unpublished(context, result)
            self._catch_hbase_up(policy.nodes, result)
            result.errors += self.send(policy.nodes)
        return result

    def scheduled(self, task: Task, firing: Firing, on_step: OnStep) -> scheduled.ScheduledResult:
        """Build a task for one firing of its schedule, unless it must wait."""
        refreshed = RunResult()
        self._refresh_inputs(RunRequest((task.file,)), {}, refreshed)
        raise_all(refreshed.errors)
        result = scheduled.run_scheduled(self.context, task, firing, utc_now(), on_step)
        if not result.waits:
            # A failure is an incident, which the next repair mends. It must not stop the task's readers.
            result.earlier.errors += self.send([task])
        return result

    def repair(self, on_step: OnStep) -> RunResult:
        """Rebuild what late data has changed, and what the storage has lost."""
        context = self.context
        refreshed = RunResult()
        lost = find_lost(context.project.nodes.values(), context.engine, context.ledger)
        failed = self._refresh_inputs(RunRequest(), lost, refreshed)
        result = scheduled.repair(context, utc_now(), on_step, failed, lost)
        result.errors += refreshed.errors + self.send()
        return result

    def drop(self, request: RunRequest, *, dry_run: bool) -> RunResult:
        """Drop some periods of the tasks named, from the database too, even if they are frozen."""
        project = self.context.project
        snapshot = take_snapshot(project, self.context.ledger, project.named(request.names))
        planned = named_drops(project, snapshot, request)
        result = RunResult()
        if not dry_run:
            run_plan(self.context, planned, result)
            result.errors += self.send(project.named(request.names))
            return result
        for step in planned.steps:
            for stored in snapshot.stored(step.node):
                if not stored.table.is_internal:
                    own = [each.name for each in stored.partitions.values() if each.step == step.period]
                    result.dropped += [Built(stored.table.name, name, None, None) for name in own]
        return result

    def send(self, nodes: Iterable[Node] | None = None) -> list[HoneyhouseError]:
        """Send some nodes' tables, or all, to the target's `publish_to`. Returns what failed."""
        tables = None if nodes is None else {table.name for node in nodes for table in node.outputs}
        return sending.send(self.context.engine, self.context.ledger, self.publish_to, tables)

    def policy(self, request: RunRequest) -> Policy:
        """What a run that a person asks for may do. Raises if the request is wrong."""
        project = self.context.project
        return replace(explicit(project, request, to_local(utc_now(), project.zone)), borrowed=self.borrowed)

    def _refresh_inputs(
        self, request: RunRequest, lost: Mapping[str, frozenset[str]], result: RunResult
    ) -> frozenset[str]:
        """Bring sources, outside tables and renamed history up to date. Returns the nodes that failed."""
        context = self.context
        project = context.project
        ledger = context.ledger
        nodes = request.nodes(project)
        own = [node for node in nodes if node not in self.borrowed]
        forced = request.forced_sources(project)
        due = forced | sources_behind(project, ledger, lost)
        failed = set()
        for node in own:
            try:
                if source := project.sources.get(node.name):
                    # A refresh with nothing to parse still clears the failure of an earlier load.
                    if source.name in due or ledger.step(source.name, ALWAYS).error:
                        self._refresh(source, source.name in forced, lost, result)
                elif node.name in project.tasks and (node.former_names or node.header.renamed_from):
                    follow_renames(context, project.tasks[node.name])
            except HoneyhouseError as error:
                result.errors.append(error.at(node.file))
                failed.add(node.name)
        follow_outside(context, own)
        # As any query does, an environment lets the target's ledger learn what their owners have written.
        follow_outside(replace(context, ledger=ledger.target), self.borrowed.intersection(nodes))
        if not ledger.environment:
            note_logic(context, project.tasks_among(nodes))
        return frozenset(failed)

    def _refresh(
        self, source: Source, force: bool, lost: Mapping[str, frozenset[str]], result: RunResult
    ) -> None:
        from honeyhouse.ingest.catching_up import follow_target
        from honeyhouse.ingest.refresh import refresh

        bring_up_to_date = follow_target if self.context.ledger.environment else refresh
        with self.raw_store() as store:
            bring_up_to_date(self.context, store, source, result.note, force=force, lost=lost)

    def _catch_hbase_up(self, nodes: Sequence[Node], result: RunResult) -> None:
        """Fill an HBase that is new to the target, or has lost its table, though no step was due."""
        profiles = self.context.project.settings.recommend.profiles
        if not result.errors and any(node.name == profiles for node in nodes):
            try:
                self.context.after_publish(profiles)
            except HoneyhouseError as error:
                result.errors.append(error)
