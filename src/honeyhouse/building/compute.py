"""Producing and checking one period of a task, of any kind. Nothing is committed here."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from typing import Any

from honeyhouse import authoring
from honeyhouse.building import script_writes
from honeyhouse.building.script_writes import Stored, Writes
from honeyhouse.building.step import Write
from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.errors import CheckError, EngineError
from honeyhouse.hiveql import template, tree
from honeyhouse.hiveql.tree import Query
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project import modules
from honeyhouse.project.drafts import located
from honeyhouse.project.nodes import Project, PythonTask, ScriptTask, SelectTask, Task
from honeyhouse.querying import python_functions
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.library import PYTHON

log = logging.getLogger(__name__)


@dataclass
class Computation:
    """`stored` gives a table as it was last committed. Without `enforce`, every check only warns.
    Afterwards, `warnings` has those that did.
    """

    engine: Engine
    project: Project
    reading: StepInput
    stored: Stored
    enforce: bool = True
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.period = self.reading.period
        lookup = python_functions.Runner(self.engine, lambda: self.project, self._whole_table)
        self.run = Interpreter(
            self.engine,
            self.period,
            self._shown,
            lambda query: python_functions.join_back(query, lookup, self.engine),
        )

    def _shown(self, key: str, scan: tree.Scan) -> tree.Scan:
        alias = f"{key}:{scan.alias}"
        partitions = self.reading.shown(alias)
        if read := next(
            (each for each in self.reading.node.reads if each.alias == alias and each.stands_for), None
        ):
            live = (name for names in script_writes.replay(partitions).values() for name in names)
            return tree.Scan(read.table, scan.alias, tuple(live))
        return replace(scan, partitions=partitions)

    def _whole_table(self, name: str) -> Query:
        table = self.project.tables[name]
        return Query(tree.read(table, self.reading.shown(PYTHON + name), table.all_columns))

    def writes(self) -> Writes:
        node = self.reading.node
        if isinstance(node, ScriptTask):
            return self._script(node)
        if isinstance(node, PythonTask):
            staged = self._python(node)
        else:
            assert isinstance(node, SelectTask)
            with located(node.file, node.rendered):
                staged = self.engine.stage(self.run.prepare(node.query, ""))
        [table] = node.outputs
        self._check(node, staged)
        return {
            table: [
                Write(table.partition_of(self.period), self.period, self.run.merged([staged], table.columns))
            ]
        }

    def undoing(self, node: ScriptTask) -> Writes:
        """The writes that take back all that a script did in this period."""
        return self._script_writes(node, has_run=False)

    def _script(self, node: ScriptTask) -> Writes:
        for output in node.kept:
            if output.began_in:
                self.run.stores[output.began_in] = script_writes.inherit(
                    output, self.reading.partitions_of(output.history)
                )
        with located(node.file, node.rendered):
            self.run.run(node.program)
        writes = self._script_writes(node, has_run=True)
        if node.checked and node.checks:
            table = node.checked.at(self.period, node.rendered.slots)
            written = [write.staged for write in writes[table] if write.staged]
            for staged in written or [self.run.merged([], table.columns)]:
                self._check(node, staged)
        return writes

    def _script_writes(self, node: ScriptTask, *, has_run: bool) -> Writes:
        writes: Writes = {}
        for output in node.kept:
            table = output.at(self.period, node.rendered.slots)
            writes |= script_writes.writes_of(output, table, self.run, self.stored, has_run=has_run)
        return writes

    def _python(self, node: PythonTask) -> Staged:
        import pyarrow as pa

        from honeyhouse.hiveql import arrow

        given: dict[str, Any] = {
            key: self.engine.query(self.run.prepare(query, key)).read_all()
            for key, query in node.given.items()
        }
        extras = {
            "ds": f"{self.period.start:%Y-%m-%d}",
            "hr": f"{self.period.start:%H}",
            "var": template.values_at(node.variables, self.period),
        }
        [body] = modules.declared_in(self.project.root, node.file, authoring.TASK).values()
        columns = node.outputs[0].columns
        with modules.blamed(self.project.root / node.file, node.file, EngineError):
            result = pa.table(body(**given, **{name: extras[name] for name in node.extras}))
        result, schema = (
            result.rename_columns([name.lower() for name in result.column_names]),
            arrow.schema(columns),
        )
        if sorted(result.column_names) != sorted(schema.names):
            raise EngineError(
                f"the function returns the columns {', '.join(result.column_names)},"
                f" not {', '.join(schema.names)}"
            )
        arrays = []
        for column, to in zip(columns, schema.types, strict=True):
            try:
                arrays.append(result[column.name].cast(to))
            except pa.ArrowException as error:
                raise EngineError(f'column "{column.name}" is not of type {column.type}: {error}') from None
        return self.engine.upload(pa.table(arrays, schema=schema).to_batches(50_000), columns)

    def _check(self, node: Task, staged: Staged) -> None:
        def over_staged(each: tree.TreeNode) -> tree.TreeNode:
            return replace(each, table=staged.table) if isinstance(each, tree.Scan) else each

        failures: dict[bool, list[str]] = {True: [], False: []}
        for check in node.checks:
            failed = failures[check.fatal and self.enforce]
            if check.query is None:
                if staged.rows < check.min_rows:
                    failed.append(f"{check.labels[0]} (it has {staged.rows:,})")
                continue
            query = self.run.prepare(tree.transform(check.query, over_staged), "check")
            for label, column in zip(check.labels, self.engine.query(query).read_all().columns, strict=True):
                if count := column[0].as_py():
                    failed.append(f"{label} ({count:,} of {staged.rows:,} rows)")
        where = f"{node.name} {self.period.key}".strip()
        if failures[True]:
            raise CheckError(
                f"{where} fails the check {'; '.join(failures[True])}",
                remedy="What was there before is kept.",
            )
        for failure in failures[False]:
            log.warning("%s: %s fails the warning %s.", node.file, where, failure)
        self.warnings += tuple(failures[False])
