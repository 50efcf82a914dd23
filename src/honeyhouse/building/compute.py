"""Producing and checking one period of a task. Nothing is committed here."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from honeyhouse.building import checks
from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.engines.writes import Writes
from honeyhouse.hiveql import tree
from honeyhouse.periods import Period
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import BuildContext, Check, Task
from honeyhouse.querying.python_functions import FunctionRunner, InThread, join_back
from honeyhouse.scripts import slices
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.library import PYTHON
from honeyhouse.state.records import StoredTable

# From a table's name to that table as it was last committed.
StoredTables = Callable[[str], StoredTable | None]


class Computed(NamedTuple):
    """One period's checked partitions, and the checks that only warn which they failed."""

    writes: Writes
    warnings: tuple[str, ...]


class Computation:
    """Runs a task's producer over the input of one step.

    Without `enforce`, every check only warns. Afterwards, `warnings` has the checks that did.
    """

    def __init__(
        self,
        engine: Engine,
        project: Project,
        task: Task,
        inputs: StepInput,
        stored: StoredTables,
        *,
        enforce: bool = True,
        in_thread: InThread = operator.call,
    ) -> None:
        self.warnings: tuple[str, ...] = ()
        self._project = project
        self._task = task
        self._inputs = inputs
        self._stored = stored
        self._enforce = enforce
        functions = FunctionRunner(engine, lambda: project, self._whole_table, in_thread)
        self._interpreter = Interpreter(
            engine, inputs.period, self._shown, lambda query: join_back(query, functions, engine)
        )
        self._build = BuildContext(
            project.root,
            self._interpreter,
            inputs.partitions_of,
            partial(_written_by, stored),
            partial(_built_periods, stored),
            self._check,
        )

    def own_writes(self) -> Writes:
        """The period's new partitions, checked, and the drops of those that it no longer makes.

        Partitions that it shares with other periods are left to `combined`.
        """
        return self._task.producer.produce(self._build)

    def writes(self) -> Writes:
        """All that the period writes, when it is built alone."""
        return self._combined_alone(self.own_writes())

    def checked_again(self, writes: Writes) -> Writes | None:
        """Writes from an environment, if they need checking here too."""
        return self._task.producer.checked_again(self._build, writes)

    def undoing(self) -> Writes | None:
        """The writes that take the period back, if that takes more than dropping what it wrote."""
        own = self._task.producer.undo(self._build)
        return None if own is None else self._combined_alone(own)

    def _combined_alone(self, own: Writes) -> Writes:
        period = self._inputs.period
        return combined(self._interpreter.engine, self._task, {period: own}, self._stored)[period]

    def _shown(self, query_key: str, scan: tree.Scan) -> tree.Scan:
        alias = f"{query_key}:{scan.alias}"
        for part in self._inputs.parts:
            if part.read.alias == alias:
                return slices.scan_of(part.read, scan, self._inputs.shown(alias))
        return replace(scan, partitions=())

    def _whole_table(self, name: str) -> tree.Query:
        project = self._project
        return project.library.whole_table(project.tables[name], self._inputs.shown(PYTHON + name))

    def _check(self, staged: Staged) -> None:
        def counts_of(check: Check) -> list[int | None]:
            assert check.query
            query = self._interpreter.prepare(checks.over(check.query, staged.table), "check")
            return [column[0].as_py() for column in self._interpreter.engine.query(query).read_all().columns]

        self.warnings += checks.judge(
            self._task, self._inputs.period, staged.rows, counts_of, enforce=self._enforce
        )


def combined(
    engine: Engine, task: Task, own: Mapping[Period, Writes], stored: StoredTables
) -> Mapping[Period, Writes]:
    """Some periods' own writes, with those of the partitions that they share."""
    return task.producer.combine(own, engine, partial(_written_by, stored))


def _built_periods(stored: StoredTables, name: str) -> list[Period]:
    table = stored(name)
    return [*table.expired, *(each.step for each in table.partitions.values())] if table else []


def _written_by(stored: StoredTables, table: str) -> Mapping[str, Period]:
    found = stored(table)
    return {name: each.step for name, each in found.partitions.items()} if found else {}
