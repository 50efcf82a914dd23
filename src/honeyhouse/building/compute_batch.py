"""Producing and checking many periods of a task with the statements that one would take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from honeyhouse.building import checks
from honeyhouse.building.batches import scan_alias
from honeyhouse.building.compute import Computed
from honeyhouse.building.step import RunContext
from honeyhouse.engines.protocol import Staged
from honeyhouse.engines.writes import Write
from honeyhouse.errors import CheckError
from honeyhouse.hiveql import batching, plain, tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.periods import ALWAYS, Period
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project.nodes import Check, Task
from honeyhouse.querying.python_functions import FunctionRunner, join_back
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.library import PYTHON


class BatchComputation:
    """Runs a task's SELECT over the input of several steps. `batches.why_not_batched` must allow that."""

    def __init__(self, context: RunContext, task: Task, inputs: Sequence[StepInput]) -> None:
        engine = context.engine
        self._engine = engine
        self._project = context.project
        self._task = task
        self._inputs = inputs
        self._periods = [each.period for each in inputs]
        self._reads = {
            alias: [each.shown(read.alias) for each in inputs]
            for read in task.reads
            if (alias := scan_alias(read))
        }
        functions = FunctionRunner(engine, lambda: context.project, self._whole_table, context.in_main_thread)
        self._interpreter = Interpreter(
            engine, ALWAYS, self._shown, lambda query: join_back(query, functions, engine)
        )

    def results(self) -> dict[Period, Computed | CheckError]:
        """For each period, its checked partition, or the check that it failed."""
        select = self._task.producer.select
        assert select
        [table] = self._task.tables
        whole = self._engine.stage(self._prepared(select))
        counts = {id(check): self._counts(check.query, whole) for check in self._task.checks if check.query}
        parts = self._engine.split(whole, table.columns, batching.PERIOD, len(self._periods))

        def counts_in(number: int) -> Callable[[Check], Sequence[int | None]]:
            return lambda check: counts[id(check)][number]

        found: dict[Period, Computed | CheckError] = {}
        for number, (period, staged) in enumerate(zip(self._periods, parts, strict=True)):
            try:
                warnings = checks.judge(self._task, period, staged.rows, counts_in(number))
            except CheckError as error:
                found[period] = error
            else:
                found[period] = Computed(
                    {table: [Write(table.partition_of(period), period, staged)]}, warnings
                )
        return found

    def _counts(self, query: tree.Query, whole: Staged) -> dict[int, Sequence[int | None]]:
        """A check's counts, by the period's number."""
        rows = plain.rows(self._engine.query(self._prepared(checks.over(query, whole.table))))
        return {row[-1]: row[:-1] for row in rows}

    def _prepared(self, query: tree.Query) -> tree.Query:
        reads = self._reads if query is self._task.producer.select else {}
        return self._interpreter.prepare(batching.for_periods(query, self._periods, reads, self._upload), "")

    def _upload(self, columns: tuple[Column, ...], rows: list[tuple[int | str, ...]]) -> Table:
        import pyarrow as pa

        from honeyhouse.hiveql import arrow

        values = [[row[at] for row in rows] for at in range(len(columns))]
        return self._engine.upload([pa.record_batch(values, schema=arrow.schema(columns))], columns).table

    def _shown(self, query_key: str, scan: tree.Scan) -> tree.Scan:
        if scan.table.staged:
            return scan
        if scan.alias in self._reads:
            return replace(scan, partitions=tuple(sorted(set().union(*self._reads[scan.alias]))))
        # Every period sees the same of a table that has none.
        return replace(scan, partitions=self._inputs[0].shown(f"{query_key}:{scan.alias}"))

    def _whole_table(self, name: str) -> tree.Query:
        project = self._project
        return project.library.whole_table(project.tables[name], self._inputs[0].shown(PYTHON + name))
