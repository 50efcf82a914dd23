"""`honeyhouse diff` with no task: build what has changed in an environment, and compare it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import uuid4

from honeyhouse.building.results import RunResult
from honeyhouse.errors import Cancelled, HoneyhouseError, TransientError
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.tables import Table
from honeyhouse.metrics.asking import rows_of
from honeyhouse.metrics.files import MetricsFile, read_metrics
from honeyhouse.metrics.question import Words
from honeyhouse.periods import Grain
from honeyhouse.planning.renames import awaits_rename
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.steps import Reason
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.review.readers import tables_behind
from honeyhouse.state.records import StoredTable
from honeyhouse.testing import rows
from honeyhouse.testing.table_diff import Before, TableDiff
from honeyhouse.workspace import Workspace


class Total(NamedTuple):
    """One measure over all the compared days. A side that cannot be asked, as of a new column, has None."""

    file: str
    measure: str
    before: Any
    after: Any
    # The target knows the table, or a column, by another name, and so has no total to compare with.
    is_renamed: bool = False

    @property
    def is_same(self) -> bool:
        """Doubles count as equal if they agree in nine digits."""
        return rows.key(self.before) == rows.key(self.after)

    @property
    def summary(self) -> str:
        """It in a sentence."""
        before, after = (
            "NULL" if each is None else plain.to_text(each) for each in (self.before, self.after)
        )
        if self.is_renamed:
            return f"{self.file}: {self.measure} comes to {after}. It cannot be compared across the rename."
        if self.is_same:
            return f"{self.file}: {self.measure} stays at {after}."
        return f"{self.file}: {self.measure} goes from {before} to {after}."


@dataclass(frozen=True)
class Comparison:
    """Each table that the environment holds, the totals of the metrics on them, and the run that it took."""

    tables: list[TableDiff]
    totals: list[Total]
    run: RunResult


def compare_all(
    workspace: Workspace, project: Project, request: RunRequest, run: Callable[[Workspace], RunResult]
) -> Comparison:
    """`run` builds the environment: the workspace's own or, if it has none, one that is dropped again."""
    with _trial(workspace) as trial, closing(workspace.in_environment(None)) as target:
        result = run(trial)
        borrowed = trial.runs(project, writes=False).borrowed
        # A table whose run failed would seem not to change.
        failed = {error.file for error in result.errors}
        unbuilt = project.with_downstream(node for node in project.nodes.values() if node.file in failed)
        held = [node for node in project.nodes.values() if node not in borrowed and node not in unbuilt]
        tables = [
            _compare(node, table, stored, trial, target, request)
            for node in held
            for table in node.tables
            if (stored := trial.ledger.table(table.name))
        ]
        totals: list[Total] = []
        for file in read_metrics(project.root):
            names = tables_behind(project, file)
            if behind := [each for each in tables if each.name in names]:
                found = _totals(project, file, trial, target, request)
                if any(awaits_rename(project.writers[each.name], target.ledger) for each in behind):
                    found = (_across_rename(total, project, behind) for total in found)
                totals += found
        return Comparison(tables, totals, result)


def stale_inputs(workspace: Workspace, project: Project, node: Node, request: RunRequest) -> list[str]:
    """The nodes upstream of one that a run would change first."""
    upstream = RunRequest((node.file,), request.first, request.last)
    planned = workspace.runs(project, writes=False).plan(upstream)
    stepping = [step.node.name for step in planned.steps if step.reason is not Reason.TOUCH_UP]
    # A change of types is refused, and so has no steps.
    refused = {error.file for error in planned.errors}
    stopped = [each.name for each in project.with_upstream([node]) if each.file in refused]
    names = dict.fromkeys([*planned.reparsed, *planned.renamed, *stepping, *stopped])
    return [name for name in names if name != node.name]


@contextmanager
def _trial(workspace: Workspace) -> Iterator[Workspace]:
    if workspace.environment:
        yield workspace
        return
    name = f"diff_{uuid4().hex[:8]}"
    try:
        with closing(workspace.in_environment(name)) as trial:
            yield trial
    finally:
        workspace.drop_environment(name)


def _compare(
    node: Node, table: Table, after: StoredTable, trial: Workspace, target: Workspace, request: RunRequest
) -> TableDiff:
    before = Before.of(node, table, target.ledger, target.engine)
    found = before.diff_of_shape(table)
    old = before.stored.partitions if before.stored else {}
    both = {**old, **after.partitions}
    for name, partition in sorted(both.items(), key=lambda pair: (pair[1].period.start, pair[0])):
        if not request.includes(partition.period) or after.has_expired(partition.period):
            continue
        if name in old and name in after.partitions and old[name].version == partition.version:
            found.compared += 1
        else:
            before.compare(found, name, trial.engine, table if name in after.partitions else None)
    return found


def _across_rename(total: Total, project: Project, behind: list[TableDiff]) -> Total:
    """The target was asked by names that it lacks. Its total is known only if nothing else changes."""
    for table in behind:
        has_new_columns = len(table.columns) < len(project.tables[table.name].columns)
        if table.partitions or has_new_columns:
            return total._replace(before=None, is_renamed=True)
    return total._replace(before=total.after)


def _totals(
    project: Project, file: MetricsFile, trial: Workspace, target: Workspace, request: RunRequest
) -> Iterator[Total]:
    tables = [project.tables[name] for name in tables_behind(project, file) if name in project.tables]
    has_days = file.sound().time or any(table.grain is not Grain.NONE for table in tables)
    first = request.first.key if request.first and has_days else None
    last = request.last.key if request.last and has_days else None

    def totals_in(workspace: Workspace, measures: list[str]) -> list[Any]:
        if not all(workspace.ledger.table(table.name) for table in tables):
            return [None] * len(measures)
        try:
            answer = workspace.ask(file.name, Words(measures, (), None, first, last, (), None))
        except (Cancelled, TransientError):
            raise
        except HoneyhouseError:
            # A measure of a column that one side lacks must not hide the others.
            if len(measures) == 1:
                return [None]
            return [totals_in(workspace, [each])[0] for each in measures]
        return list(rows_of(answer.rows)[0])

    measures = list(file.sound().measures)
    for measure, before, after in zip(
        measures, totals_in(target, measures), totals_in(trial, measures), strict=True
    ):
        yield Total(file.file, measure, before, after)
