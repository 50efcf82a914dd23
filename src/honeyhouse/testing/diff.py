"""What an edit of a task would change. The task is built aside, and nothing is committed."""

from __future__ import annotations

from dataclasses import dataclass

from honeyhouse.building.compute import Computation
from honeyhouse.building.live import LiveView
from honeyhouse.building.step import RunContext
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.periods import ALWAYS, Grain, Period, calendar
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import records_of
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Task
from honeyhouse.testing.table_diff import Before, TableDiff


@dataclass
class Diff:
    """How a task's tables would change, and the tasks that would be rebuilt after it."""

    tables: dict[str, TableDiff]
    downstream: list[str]


def task_named(project: Project, name: str) -> Task:
    """The one sound task that a name stands for."""
    node, *more = dict.fromkeys(project.named([name]))
    project.require_sound(node)
    if more or node.name not in project.tasks:
        raise UsageError(f'"{name}" is not one task')
    return project.tasks[node.name]


def diff(context: RunContext, target_engine: Engine, name: str, request: RunRequest) -> Diff:
    """Compare with the target's rows every period that the task has built, or those of a range.

    In an environment, the task reads that environment's tables.
    """
    project = context.project
    task = task_named(project, name)
    live = LiveView(project, context.ledger)
    tables: dict[str, TableDiff] = {}
    for period in _periods(context, task, request):
        inputs = live.inputs(task, period)
        computation = Computation(context.engine, project, task, inputs, context.ledger.table, enforce=False)
        try:
            for table, writes in computation.writes().items():
                if table in task.private_tables:
                    continue
                before = Before.of(task, table, context.ledger.target, target_engine)
                found = tables.setdefault(table.name, before.diff_of_shape(table))
                for write in writes:
                    new = write.staged.table if write.staged else None
                    before.compare(found, write.partition, context.engine, new)
        except HoneyhouseError as error:
            raise error.at(task.file) from None
        finally:
            context.engine.discard()
    return Diff(tables, [each.name for each in project.with_downstream([task]) if each is not task])


def _periods(context: RunContext, task: Task, request: RunRequest) -> list[Period]:
    if task.grain is Grain.NONE:
        return [ALWAYS]
    if request.first and request.last:
        return list(calendar(task.grain, request.first.start, request.last.end, context.project.zone))
    records = records_of(context.ledger, task)
    built = [period for period in sorted(records) if records[period].code and period.grain is task.grain]
    if not built:
        raise UsageError(f"{task.name} has no partitions to compare with", remedy="Give a day with --date.")
    return list(filter(request.includes, built))
