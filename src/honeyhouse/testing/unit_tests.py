"""Unit tests of tasks: `NAME.test.yaml` beside a task gives rows for its inputs, and expects rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pydantic

from honeyhouse import config
from honeyhouse.building.compute import Computation
from honeyhouse.config import Model
from honeyhouse.descriptors.scalars import BOOLEANS
from honeyhouse.engines import scratch_engine
from honeyhouse.engines.protocol import Engine
from honeyhouse.engines.writes import Write
from honeyhouse.errors import HoneyhouseError, ProjectError, suggest
from honeyhouse.hiveql import arrow, plain, tree
from honeyhouse.hiveql.tables import Table, partition_name, partition_values
from honeyhouse.hiveql.types import Type
from honeyhouse.periods import Grain, Period, parse_period, utc_now
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.project.files import files_in, task_name
from honeyhouse.project.graph import Project
from honeyhouse.scripts.slices import without_slices
from honeyhouse.state.records import Partition, StoredTable
from honeyhouse.testing.rows import Difference, compare

ENDINGS = (".test.yaml", ".test.yml")
_Rows = list[dict[str, Any]]
_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: BOOLEANS[text.lower()],
    "float": float,
    "double": float,
    "decimal": Decimal,
    "binary": str.encode,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
}


class Case(Model):
    """One test: the rows that a task is given for a date, and the rows that it must make."""

    name: str = ""
    date: str | None = None
    vars: dict[str, Any] = pydantic.Field(default_factory=dict)
    inputs: dict[str, _Rows] = pydantic.Field(default_factory=dict, alias="given")
    expect: _Rows | dict[str, _Rows]


@dataclass
class UnitTestResult:
    """What came of a case. For each table that differs, it has the columns compared and the rows."""

    file: str
    case: str = ""
    error: HoneyhouseError | None = None
    differences: dict[str, tuple[list[str], Difference]] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """Whether the task ran, and gave the rows expected."""
        return not (self.error or self.differences)


def run_tests(
    project_with: Callable[[Mapping[str, Any]], Project], names: list[str]
) -> Iterator[UnitTestResult]:
    """Run the tests of the tasks or folders named, or all. `project_with` takes variables."""
    project = project_with({})
    chosen = {node.name for node in project.named(names)}
    for path in files_in(project.root / "sql", ".yaml", ".yml"):
        name = task_name(Path(path.stem).stem)
        file = path.relative_to(project.root).as_posix()
        if not path.name.lower().endswith(ENDINGS) or (names and name not in chosen):
            continue
        try:
            text = config.read_text(path, file)
            data = config.parse_yaml(text, file, as_text=True)
            is_list = isinstance(data, list)
            cases = (
                [config.validate(Case, each, text, file, [at]) for at, each in enumerate(data)]
                if is_list
                else [config.validate(Case, data, text, file)]
            )
        except HoneyhouseError as error:
            yield UnitTestResult(file, error=error)
            continue
        for number, case in enumerate(cases):
            result = UnitTestResult(file, case.name or (f"case {number + 1}" if len(cases) > 1 else ""))
            try:
                with scratch_engine(project.settings.timezone) as engine:
                    result.differences = _run_case(
                        engine, project_with(case.vars) if case.vars else project, name, case
                    )
            except HoneyhouseError as error:
                result.error = error.at(
                    file, None if error.file else config.locate(text, [number] if is_list else [])
                )
            yield result


def _run_case(
    engine: Engine, project: Project, name: str, case: Case
) -> dict[str, tuple[list[str], Difference]]:
    if (node := project.nodes.get(name)) is None:
        raise ProjectError(f'there is no task "{name}" to test', remedy=suggest(name, project.nodes))
    project.require_sound(node)
    if name not in project.tasks or not node.tables:
        raise ProjectError(f"{name} writes no table that a test could look at")
    if node.grain is not Grain.NONE and not case.date:
        raise ProjectError(f'{name} runs every {node.grain}, so its test needs a "date"')
    moment = parse_period(case.date or "2024-01-01").start
    node = replace(project.tasks[name], reads=tuple(map(without_slices, node.reads)))
    inputs = {read.table.name: read.table for read in node.reads}
    stored = {}
    for table, rows in case.inputs.items():
        if table.lower() not in inputs:
            raise ProjectError(f'{name} does not read "{table}"', remedy=suggest(table, inputs))
        stored[table.lower()] = _store(engine, inputs[table.lower()], rows, moment)
    indexes = {key: PartitionIndex(table, stored.get(key), None) for key, table in inputs.items()}
    step_input = StepInput.of(node, Period.holding(moment, node.grain), indexes)
    try:
        writes = {
            table.name: (table, each)
            for table, each in Computation(engine, project, node, step_input, stored.get).writes().items()
        }
    except HoneyhouseError as error:
        raise error.at(node.file) from None
    if isinstance(case.expect, list) and len(node.tables) > 1:
        raise ProjectError(f'{name} writes several tables, so "expect" must name them')
    differences = {}
    expected = {node.tables[0].name: case.expect} if isinstance(case.expect, list) else case.expect
    for table, rows in expected.items():
        if table.lower() not in writes:
            raise ProjectError(f'{name} does not write "{table}"', remedy=suggest(table, writes))
        names, difference = _difference(engine, *writes[table.lower()], rows)
        if difference:
            differences[table] = names, difference
    return differences


def _store(engine: Engine, table: Table, rows: _Rows, moment: datetime) -> StoredTable:
    """Commit the given rows. One that does not say its partition is in the test's own."""
    groups: dict[tuple[str, Period], _Rows] = {}
    for row in (_typed_row(each, table) for each in rows):
        values = table.values_of(Period.holding(moment, table.grain))
        values |= {
            c.name: str(row[c.name]).zfill(len(values.get(c.name, "")))
            for c in table.partition_by
            if row.get(c.name) is not None
        }
        if missing := [c.name for c in table.partition_by if c.name not in values]:
            raise ProjectError(f'each row of {table.name} needs its "{missing[0]}"')
        partition = partition_name({c.name: values[c.name] for c in table.partition_by})
        groups.setdefault((partition, _period_of(table, values)), []).append(row)
    partitions = {}
    schema = arrow.schema(table.columns)
    for (partition, period), members in groups.items():
        engine.commit(table, partition, engine.upload([_batch(members, schema)], table.columns))
        partitions[partition] = Partition(partition, period, period, 1, 1, len(members), False, utc_now())
    return StoredTable(table, "", {}, 1, 1, partitions)


def _batch(rows: _Rows, schema: pa.Schema) -> pa.RecordBatch:
    try:
        return pa.RecordBatch.from_pylist(rows, schema)
    except (pa.ArrowException, OverflowError) as error:
        raise ProjectError(f"a value does not fit its column: {error}") from None


def _period_of(table: Table, values: Mapping[str, str]) -> Period:
    if period := table.period_of(values):
        return period
    given = " ".join(values[column.name] for column in table.partition_by[: len(table.patterns)])
    raise ProjectError(f'"{given}" is no partition of {table.name}, which has {" ".join(table.patterns)}')


def _typed_row(row: Mapping[str, Any], table: Table) -> dict[str, Any]:
    kinds = {column.name: column.type for column in table.all_columns}
    typed = {}
    for name, value in row.items():
        if name.lower() not in kinds:
            raise ProjectError(f'column "{name}" is not in {table.name}', remedy=suggest(name, kinds))
        try:
            typed[name.lower()] = _typed(value, kinds[name.lower()])
        except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
            raise ProjectError(
                f"{table.name}.{name}: {value!r} is not of type {kinds[name.lower()]}"
            ) from None
    return typed


def _typed(value: Any, to: Type) -> Any:
    if value is None:
        return None
    if isinstance(value, str) == to.is_nested:
        raise TypeError
    if to.name == "array":
        return [_typed(item, to.items[0]) for item in value]
    if to.name == "map":
        return {_typed(key, to.items[0]): _typed(item, to.items[1]) for key, item in value.items()}
    if to.name == "struct":
        return {name: _typed(value.get(name), kind) for name, kind in zip(to.fields, to.items, strict=True)}
    return int(value) if to.is_integer else _PARSERS.get(to.name, str)(value)


def _difference(
    engine: Engine, table: Table, writes: list[Write], expected: _Rows
) -> tuple[list[str], Difference]:
    """Only the columns that the expected rows name are compared."""
    wanted = [_typed_row(row, table) for row in expected]
    named = [column for column in table.all_columns if any(column.name in row for row in wanted)]
    columns = named or list(table.columns)
    got: _Rows = []
    for partition, _, staged in writes:
        if staged is None:
            continue
        constants = _typed_row(partition_values(partition), table)
        for row in plain.rows(engine.query(tree.Query(tree.read(staged.table)))):
            got.append(dict(zip((c.name for c in table.columns), row, strict=True)) | constants)
    names = [column.name for column in columns]
    sides = [[[row.get(name) for name in names] for row in rows] for rows in (wanted, got)]
    return names, compare(lambda: sides[0], lambda: sides[1])
