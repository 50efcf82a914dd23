"""Erasing people from the tasks' tables. What can be is rebuilt, and the rest loses their rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from honeyhouse.environments.tidying import hold_environment
from honeyhouse.erasure import rows
from honeyhouse.erasure.people import marked_sources
from honeyhouse.erasure.report import Report
from honeyhouse.erasure.tracing import Tracer
from honeyhouse.errors import TransientError
from honeyhouse.periods import Period
from honeyhouse.planning.plan import plan
from honeyhouse.planning.policy import Policy, after_erasure
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import take_snapshot
from honeyhouse.planning.steps import Plan, Reason
from honeyhouse.project.nodes import Task
from honeyhouse.publish.publisher import catch_copies_up
from honeyhouse.runs import Runs
from honeyhouse.state import upkeep
from honeyhouse.state.environments import environment_of, plain_name
from honeyhouse.state.erased import Erased
from honeyhouse.state.records import StepRecord, StoredTable

# Rebuilding and removing rows each make work for the other. Two rounds do, unless loads keep coming.
_MOST_ROUNDS = 5


def missing_late_data(planned: Plan) -> set[str]:
    """The frozen steps that miss late data, or will once the plan's steps are taken, as `NODE/PERIOD`."""
    both = (*planned.left_behind.items(), *planned.passed_over.items())
    return {f"{node}/{period.key}" for node, periods in both for period in periods}


def _cannot_run(task: Task, planned: Plan) -> bool:
    has_error = any(error.file == task.file for error in planned.errors)
    return has_error or task.name in planned.blocked or task.name in planned.waiting


class _Doubtful(NamedTuple):
    """The partitions of a table that may still hold someone. Only today's code has a lineage."""

    of_todays_code: list[str]
    of_other_code: list[str]


@dataclass
class TableErasure:
    """Call `carry_out`, or for a dry run `foresee`, once the sources have been gone through."""

    runs: Runs
    erased: Erased
    report: Report

    def __post_init__(self) -> None:
        self._context = self.runs.context
        self._project = self._context.project
        self._ledger = self._context.ledger

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._project, self._ledger)

    @cached_property
    def _policy(self) -> Policy:
        return after_erasure(self._project, marked_sources(self._project))

    def foresee(self, changed: Mapping[str, Collection[str]]) -> None:
        """Report what would be done. `changed` has, by source, the partitions that would lose rows."""
        snapshot = take_snapshot(self._project, self._ledger, self._policy.nodes)
        tables = dict(snapshot.tables)
        for name in changed.keys() & tables.keys():
            partitions = dict(tables[name].partitions)
            for each in partitions.keys() & changed[name]:
                partitions[each] = replace(partitions[each], version=0)
            tables[name] = replace(tables[name], partitions=partitions)
        for step in plan(self._project, replace(snapshot, tables=tables), self._policy).steps:
            for table in step.node.tables if step.reason is not Reason.TOUCH_UP else ():
                self.report.add("table", table.name, "rebuilt", 1, "partitions")
        self._remove_rows(self.runs.plan(RunRequest()))

    def carry_out(self, left_behind: Collection[str]) -> None:
        """`left_behind` are the steps that `missing_late_data` gave before the erasure."""
        for _ in range(_MOST_ROUNDS):
            # A step that began before this may have read the people, and must be on record to be rebuilt.
            self._ledger.leases.wait_for_steps()
            has_built = self._rebuild()
            planned = self.runs.plan(RunRequest())
            if not (self._remove_rows(planned) or has_built):
                break
        self._clear_badges(planned, left_behind)
        with self.report.going_on():
            for name in catch_copies_up(self._context.engine, self._ledger):
                self.report.add("published", name, "replaced", 1, "tables")
            self._context.after_publish(self._project.settings.recommend.profiles)
        self.report.errors += self.runs.send()

    def _rebuild(self) -> bool:
        """Returns whether anything was built. The rows of a task that fails are searched instead."""
        result = self.runs.follow(self._policy)
        for table, count in Counter(each.table for each in (*result.built, *result.dropped)).items():
            self.report.add("table", table, "rebuilt", count, "partitions")
        for error in result.errors:
            if isinstance(error, TransientError):
                raise error
            self.report.note(
                f"A table was not rebuilt, and only loses rows: {self.erased.redacted(str(error))}"
            )
        return bool(result.built or result.dropped)

    def _remove_rows(self, planned: Plan) -> bool:
        """Go through what is not known to be built from today's input. Returns whether any rows went."""
        due = {(step.node.name, step.period) for step in planned.steps if step.reason is not Reason.TOUCH_UP}
        due.update((node, period) for node, periods in planned.frozen.items() for period in periods)
        sources = self._ledger.files.loaded_sources()
        has_removed = False
        for name in self._ledger.table_names():
            environment = environment_of(name)
            is_leased = environment and not self.report.is_dry_run
            with (
                self.report.going_on(),
                hold_environment(self._ledger, str(environment)) if is_leased else nullcontext(),
            ):
                stored = self._ledger.table(name)
                if stored and not stored.is_outside and (environment or stored.node not in sources):
                    has_removed |= self._remove_from(stored, planned, due)
        return has_removed

    def _remove_from(self, stored: StoredTable, planned: Plan, due: set[tuple[str, Period]]) -> bool:
        name = stored.table.name
        records = self._ledger.steps(stored.node)
        again = rows.cut_short(records, name)
        has_removed = False
        doubtful = self._doubtful(stored, records, planned, due)
        for is_todays_code, partitions in ((True, doubtful.of_todays_code), (False, doubtful.of_other_code)):
            traces = self._tracer.of(stored, is_todays_code=is_todays_code)
            search = rows.Search(self._context, self.erased, stored, traces)
            holding = search.holding(partitions) if traces else {}
            if environment := environment_of(name):
                self.report.add(
                    f"environment {environment}", plain_name(name), "removed", sum(holding.values()), "rows"
                )
            else:
                self.report.add("table", name, "removed", sum(holding.values()), "rows")
                if traces and partitions and not is_todays_code:
                    self.report.note(
                        f"Some of {name} has no lineage, as other code built it. Check what is left."
                    )
            rewritten = holding.keys() | again.intersection(partitions)
            if (rewritten or again - stored.partitions.keys()) and not self.report.is_dry_run:
                rows.remove_rows(search, rewritten)
                has_removed = True
        return has_removed

    def _doubtful(
        self,
        stored: StoredTable,
        records: Mapping[Period, StepRecord],
        planned: Plan,
        due: set[tuple[str, Period]],
    ) -> _Doubtful:
        """All of a table's partitions, but for those that today's code built from today's input."""
        every = list(stored.partitions)
        is_environments = bool(environment_of(stored.node))
        task = self._project.tasks.get(plain_name(stored.node) if is_environments else stored.node)
        # Its task was deleted, or has ceased to write it.
        if task is None or not (is_environments or stored.table.name in self._project.writers):
            return _Doubtful([], every)

        todays = {step for step, record in records.items() if record.code == task.code}
        fresh = {step for step in todays if (task.name, step) not in due and not records[step].intent}
        if task.periods_share_partitions and fresh != records.keys():
            # A partition is the sum of many periods, and its step is only the last of them.
            return _Doubtful(every, []) if todays == records.keys() else _Doubtful([], every)
        if is_environments or _cannot_run(task, planned):
            # The plan says nothing of its steps.
            fresh = set()

        doubtful = _Doubtful([], [])
        for name, partition in stored.partitions.items():
            if partition.step not in todays:
                doubtful.of_other_code.append(name)
            elif partition.step not in fresh:
                doubtful.of_todays_code.append(name)
        return doubtful

    def _clear_badges(self, planned: Plan, left_behind: Collection[str]) -> None:
        """A frozen step's input has changed, but no data has come that it would miss."""
        for node, periods in planned.left_behind.items():
            current = [period for period in periods if f"{node}/{period.key}" not in left_behind]
            upkeep.note_current(self._ledger.database, node, current)
