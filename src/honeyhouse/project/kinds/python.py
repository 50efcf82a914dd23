"""A Python file with an `@task` in it, whose function returns the task's rows."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honeyhouse import authoring, config
from honeyhouse.engines.writes import Write, Writes
from honeyhouse.errors import EngineError, ProjectError, SqlError
from honeyhouse.hiveql import syntax, template
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.project import modules
from honeyhouse.project.files import task_name
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.header import Header
from honeyhouse.project.nodes import BuildContext, Producer
from honeyhouse.project.parsed import BindContext, BoundTask, ParsedTask, TaskFile, reads_of
from honeyhouse.project.shell_variables import shell_variable_warnings
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.statements import Ask, read_statements
from honeyhouse.scripts.survey import Survey

if TYPE_CHECKING:
    import pyarrow as pa

# The parameters that a function may take besides its inputs.
_EXTRAS = frozenset(["var", "ds", "hr"])
_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class PythonProducer(Producer):
    """Calls the function with the rows of each of its `inputs`, and with the `extras` that it takes."""

    path: str
    table: Table
    inputs: Mapping[str, Query]
    extras: frozenset[str]
    variables: Mapping[str, Any]

    @property
    def queries(self) -> Sequence[Query]:
        """Those of its inputs."""
        return list(self.inputs.values())

    @property
    def is_python(self) -> bool:
        """They come from the function."""
        return True

    def produce(self, build: BuildContext) -> Writes:
        """The period's one partition."""
        import pyarrow as pa

        run = build.interpreter
        arguments: dict[str, Any] = {
            name: run.engine.query(run.prepare(query, name)).read_all() for name, query in self.inputs.items()
        }
        extras = {
            "ds": f"{run.period.start:%Y-%m-%d}",
            "hr": f"{run.period.start:%H}",
            "var": template.values_at(self.variables, run.period),
        }
        arguments |= {name: extras[name] for name in self.extras}
        [function] = modules.declared_in(build.root, self.path, authoring.TASK).values()
        with modules.blamed(build.root / self.path, self.path, EngineError):
            result = pa.table(function(**arguments))
        batches = _as_declared(result, self.table.columns).to_batches(_BATCH_ROWS)
        staged = run.engine.upload(batches, self.table.columns)
        build.check(staged)
        return {self.table: [Write(self.table.partition_of(run.period), run.period, staged)]}


def _as_declared(result: pa.Table, columns: tuple[Column, ...]) -> pa.Table:
    """What a function returned, in the order and the types of its `columns`."""
    import pyarrow as pa

    from honeyhouse.hiveql import arrow

    schema = arrow.schema(columns)
    result = result.rename_columns([name.lower() for name in result.column_names])
    if sorted(result.column_names) != sorted(schema.names):
        raise EngineError(
            f"the function returns the columns {', '.join(result.column_names)},"
            f" not {', '.join(schema.names)}"
        )
    arrays = []
    for column, arrow_type in zip(columns, schema.types, strict=True):
        try:
            arrays.append(result[column.name].cast(arrow_type))
        except pa.ArrowException as error:
            raise EngineError(f'column "{column.name}" is not of type {column.type}: {error}') from None
    return pa.table(arrays, schema=schema)


@dataclass(frozen=True)
class ParsedPython(ParsedTask):
    """A Python task whose inputs are not yet bound. `line` is that of its `@task`."""

    line: int
    inputs: Mapping[str, tuple[Ask, Rendered]]
    columns: tuple[Column, ...]
    extras: frozenset[str]
    variables: Mapping[str, Any]

    def bind(self, context: BindContext) -> BoundTask:
        """The table has the columns that `@task` declares."""
        used = {base for _, rendered in self.inputs.values() for base in rendered.bases()}
        grain = self.grain(used | (self.extras - {"var"}))
        library = context.library
        table = Table.by_period(self.file.name, self.columns, grain)
        if len({column.name for column in table.all_columns}) < len(table.all_columns):
            raise ProjectError("two columns have one name; ds and hr are added for you", line=self.line)
        # An input may read the task's own earlier partitions.
        library.tables[table.name] = table
        queries = {}
        for name, (ask, rendered) in self.inputs.items():
            try:
                queries[name] = library.bind(ask.query, rendered.slots)
            except SqlError as error:
                raise _in_input(name, error, self.line) from None
        period_columns = [column.name for column in table.partition_by]
        return BoundTask(
            producer=PythonProducer(self.file.path, table, queries, self.extras, self.variables),
            grain=grain,
            outputs=[table],
            reads=reads_of(queries, library),
            checks=self.checks(Table(table.name, self.columns), period_columns, library),
        )


def parse_python(
    root: Path, path: str, defaults: Header, overrides: Mapping[str, Any], library: Library
) -> ParsedPython:
    """Import a Python file, and read its `@task`."""
    functions = list(modules.declared_in(root, path, authoring.TASK).values())
    if len(functions) != 1:
        raise ProjectError(
            f"the file has {len(functions)} functions with @task, and needs one",
            remedy="A file whose name starts with _ is no task.",
        )
    [function] = functions
    sql_by_input, columns, keys = getattr(function, authoring.TASK)
    line = inspect.unwrap(function).__code__.co_firstlineno
    keys = {"description": inspect.getdoc(function) or ""} | keys
    header = config.validate(Header, keys, "", path).with_defaults(defaults)
    parameters = inspect.signature(function).parameters.keys()
    extras = frozenset(parameters - sql_by_input.keys())
    if wrong := (extras - _EXTRAS) | (sql_by_input.keys() - parameters):
        raise ProjectError(f'"{min(wrong)}" must be both an input and a parameter of the function', line=line)
    variables = {**header.vars, **overrides}
    inputs = {name: _parse_input(name, sql, variables, line) for name, sql in sql_by_input.items()}
    try:
        typed = tuple(Column(column.lower(), syntax.parse_type(kind)) for column, kind in columns.items())
    except SqlError as error:
        raise SqlError(error.cause, line=line, remedy=error.remedy) from None
    name = task_name(Path(path).stem)
    selects = [ask for ask, _ in inputs.values()]
    survey = Survey({name}, wants={table for ask in selects for table in library.inputs_of(ask.query)})
    variables_seen = sorted(variables.items()) if "var" in extras else ()
    fingerprint = code_hash(
        modules.file_code(root, path), variables_seen, *(ask.fingerprint for ask in selects)
    )
    warnings = [
        ProjectError(warning.cause, file=path, line=line, remedy=warning.remedy)
        for sql in sql_by_input.values()
        for warning in shell_variable_warnings(sql, variables, path)
    ]
    file = TaskFile(name, path, header, "", survey, fingerprint, tuple(warnings))
    return ParsedPython(file, line, inputs, typed, extras, variables)


def _parse_input(name: str, sql: str, variables: Mapping[str, Any], line: int) -> tuple[Ask, Rendered]:
    try:
        statements, rendered = read_statements(*template.render(sql, variables))
        if len(statements) != 1 or not isinstance(statements[0], Ask):
            raise SqlError("it must be one SELECT")
    except SqlError as error:
        raise _in_input(name, error, line) from None
    return statements[0], rendered


def _in_input(name: str, error: SqlError, line: int) -> SqlError:
    return SqlError(f'the input "{name}": {error.cause}', line=line, remedy=error.remedy)
