"""`honeyhouse plan`: what the target's next run would change, table by table. Nothing is built."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from honeyhouse.building.takeover import environments_of
from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import ALWAYS, Grain, Period, describe_periods
from honeyhouse.phrases import counted
from honeyhouse.planning.renames import after_renames, outdated_key
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import records_of
from honeyhouse.planning.steps import Plan, Reason, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node, Task
from honeyhouse.retention.orphans import find_orphans
from honeyhouse.review.likely_renames import likely_renames
from honeyhouse.review.publishing import publishing_changes
from honeyhouse.review.readers import broken_readers, readers_by_table
from honeyhouse.state.ledger import Ledger
from honeyhouse.testing.table_diff import Before
from honeyhouse.workspace import Workspace


class TableChange(NamedTuple):
    """One row of `honeyhouse plan`. `seconds` is None if nothing like it has ever been run."""

    table: str
    reason: str
    partitions: int
    columns_added: list[str]
    columns_removed: list[str]
    columns_retyped: list[str]
    used_by: list[str]
    seconds: float | None


@dataclass(frozen=True)
class Outlook:
    """What a run would do, and what its reviewer should know besides."""

    changes: Sequence[TableChange]
    # Why some tasks cannot run.
    errors: Sequence[HoneyhouseError]
    # The faults of reports, metrics and templates.
    breaks: Sequence[HoneyhouseError]
    # A sentence for each task with history that will not follow its new code.
    frozen: Sequence[str]
    notes: Sequence[str]

    @property
    def summary(self) -> str:
        """How much would be built, and how long that would take."""
        if not self.changes:
            return "A run would build nothing."
        partitions = sum(each.partitions for each in self.changes)
        known = [each.seconds for each in self.changes if each.seconds is not None]
        text = f"A run would change {counted(len(self.changes), 'table')}"
        if not partitions:
            return f"{text}, and build nothing."
        text += f", and build up to {counted(partitions, 'partition')}."
        if known:
            how_long = "about" if len(known) == len(self.changes) else "at least"
            text += f" By earlier runs, that takes {how_long} {_duration(sum(known))}."
        return text


def outlook(workspace: Workspace, project: Project, request: RunRequest) -> Outlook:
    """The `workspace` is the target's own."""
    ledger = workspace.ledger
    tasks = project.tasks_among(request.nodes(project))
    retyped = [task for task in tasks if _changes_types(task, ledger)]
    planned = workspace.runs(project, writes=False).plan(request, forced=retyped)
    steps: dict[str, list[Step]] = {}
    for step in planned.steps:
        if step.reason is not Reason.TOUCH_UP:
            steps.setdefault(step.node.name, []).append(step)
    readers = readers_by_table(project)
    changes = []
    notes = []
    for node in project.nodes.values():
        own = steps.get(node.name, [])
        if not (own or node.name in planned.reparsed or node.name in planned.renamed):
            continue
        periods = [step.period for step in own if step.reason is not Reason.DROP]
        if node.name in planned.reparsed:
            periods = [ALWAYS]
        seconds, offered = _estimate(node, periods, ledger)
        notes += [
            f"{name} has built {counted(count, 'step')} of {node.name}, which the run takes over if their"
            " input is the same."
            for name, count in offered.items()
        ]
        # A source's rejects go with its own row.
        tables = node.tables[:1] if node.brings_data else node.tables
        for table in tables:
            before = Before.of(node, table, ledger, workspace.engine)
            columns = before.column_changes(table)
            count = len(own)
            if node.brings_data or (table.grain is Grain.NONE and own):
                count = max(len(before.stored.partitions) if before.stored else 0, 1)
            changes.append(
                TableChange(
                    table=table.name,
                    reason=", ".join(_reasons(node, before, planned, own, is_retyped=node in retyped)),
                    partitions=count,
                    columns_added=[name for name, _ in columns.added],
                    columns_removed=[name for name, _ in columns.removed],
                    columns_retyped=[name for name, _, _ in columns.retyped],
                    used_by=readers.get(table.name, []),
                    seconds=None if seconds is None else round(seconds / len(tables), 2),
                )
            )
    notes += [
        f"The types of {task.name} change, so it must be rebuilt whole: `honeyhouse run {task.name} --force`."
        for task in retyped
        if task.name in steps
    ]
    notes += [
        f"{project.nodes[name].file} has changed. It fills no table, but any view in it changes at once."
        for name, own in steps.items()
        if not project.nodes[name].outputs
        and not project.nodes[name].has_unlisted_tables
        and any(step.reason is Reason.CODE for step in own)
    ]
    notes += publishing_changes(tasks, ledger, planned.waiting)
    notes += likely_renames(project, ledger, workspace.engine)
    if orphans := [each.table.name for each in find_orphans(project, ledger) if not each.table.is_internal]:
        notes.append(f"No task writes {', '.join(orphans)} any more. It stays until `expire --orphans`.")
    if planned.blocked:
        notes.append(f"Not run, because something upstream is wrong: {', '.join(planned.blocked)}.")
    edited = [
        name for name in planned.outdated if _is_edited(project.nodes[name], steps.get(name, []), ledger)
    ]
    outdated_keys = (
        outdated_key(task, ledger, records_of(ledger, task)) for task in tasks if task.header.renamed_columns
    )
    errors = [*planned.errors, *filter(None, outdated_keys)]
    return Outlook(changes, errors, broken_readers(project), list(_frozen(planned, edited)), notes)


def _is_edited(node: Node, steps: Sequence[Step], ledger: Ledger) -> bool:
    """Whether the target has yet to run a node's code, for some periods or for all."""
    if any(step.reason is Reason.CODE for step in steps):
        return True
    return all(record.code != node.code for record in records_of(ledger, node).values())


def _changes_types(task: Task, ledger: Ledger) -> bool:
    stored = ((table, after_renames(task, table, ledger)) for table in task.outputs)
    return any(each and each.table.partition_by and each.conflict(table) for table, each in stored)


def _reasons(
    node: Node, before: Before, planned: Plan, steps: Sequence[Step], *, is_retyped: bool
) -> list[str]:
    reasons = []
    if node.name in planned.renamed:
        if before.stored and before.stored.node != node.name:
            reasons.append(f"renamed from {before.stored.node}")
        reasons += [f"{old} renamed to {new}" for new, old in before.old_names.items()]
        reasons = reasons or ["renamed"]
    if node.name in planned.reparsed:
        reasons.append("parse again")
    if is_retyped:
        return [*reasons, "types changed"]
    if steps and before.stored is None:
        return [*reasons, "new"]
    return [*reasons, *dict.fromkeys(str(step.reason) for step in steps)]


def _estimate(node: Node, periods: Sequence[Period], ledger: Ledger) -> tuple[float | None, dict[str, int]]:
    """The seconds that some steps would take, and by environment, how many of them it has built already."""
    due = set(periods)
    offered = {}
    earlier = {period: each.seconds for period, each in records_of(ledger, node).items() if each.seconds}
    may_vary = isinstance(node, Task) and node.may_vary
    for environment in environments_of(ledger):
        built = {
            period: each
            for period, each in environment.own_steps(node.name).items()
            if each.code == node.code
        }
        earlier.update({period: each.seconds for period, each in built.items() if each.seconds})
        if due & built.keys() and not may_vary:
            offered[f"The environment {environment.environment}"] = len(due & built.keys())
            due -= built.keys()
    if not due:
        return 0, offered
    if not earlier:
        return None, offered
    usual = statistics.median(earlier.values())
    return sum(earlier.get(period, usual) for period in due), offered


def _frozen(planned: Plan, edited: Sequence[str]) -> Iterator[str]:
    """What is frozen although its task is `edited`, or although this run changes what it reads."""
    outdated = {name: planned.outdated[name] for name in edited}
    for name, periods in outdated.items():
        what = f"{name} {describe_periods(periods)}".strip()
        yield f"{what} is frozen, as its input has expired. It stays as earlier code built it."
    for name, periods in planned.passed_over.items():
        if others := set(periods).difference(outdated.get(name, ())):
            what = f"{name} {describe_periods(others)}".strip()
            yield f"{what} is frozen, as some of its input has expired. It will not follow the rest."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return counted(max(round(seconds), 1), "second")
    if seconds < 7200:
        return counted(round(seconds / 60), "minute")
    return counted(round(seconds / 3600), "hour")
