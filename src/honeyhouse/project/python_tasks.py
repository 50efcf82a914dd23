"""A Python file with an `@task` in it, as a node."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from honeyhouse import authoring, config
from honeyhouse.errors import ProjectError, SqlError
from honeyhouse.hiveql import syntax, template
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.project import modules
from honeyhouse.project.drafts import BindContext, ParsedTask, reads_of
from honeyhouse.project.files import task_name
from honeyhouse.project.header import Header
from honeyhouse.project.nodes import PythonTask, code_hash
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.statements import Ask, read_statements
from honeyhouse.scripts.survey import Survey

_EXTRAS = ("var", "ds", "hr")


@dataclass(frozen=True, kw_only=True)
class ParsedPython(ParsedTask):
    line: int
    inputs: Mapping[str, tuple[Ask, Rendered]]
    columns: tuple[Column, ...]
    extras: frozenset[str]
    variables: Mapping[str, Any]

    def bind(self, context: BindContext) -> PythonTask:
        used = {base for _, rendered in self.inputs.values() for base in rendered.bases()}
        grain, library = self.grain(used | (self.extras - {"var"})), context.library
        table = library.tables[self.name] = Table.by_period(self.name, self.columns, grain)
        if len({column.name for column in table.all_columns}) < len(table.all_columns):
            raise ProjectError("two columns have one name; ds and hr are added for you", line=self.line)
        queries = {}
        for name, (ask, rendered) in self.inputs.items():
            try:
                queries[name] = library.bind(ask.query, rendered.slots)
            except SqlError as error:
                raise _in_input(name, error, self.line) from None
        checks = self.checks(
            Table(self.name, self.columns), [column.name for column in table.partition_by], library
        )
        return PythonTask(
            **self.node_fields(context, grain, [table], reads_of(queries, library), checks),
            given=queries,
            extras=self.extras,
            variables=self.variables,
        )


def _in_input(name: str, error: SqlError, line: int) -> SqlError:
    return SqlError(f'the input "{name}": {error.cause}', line=line, remedy=error.remedy)


def draft_python(
    root: Path, file: str, defaults: Header, overrides: Mapping[str, Any], library: Library
) -> ParsedPython:
    found = list(modules.declared_in(root, file, authoring.TASK).values())
    if len(found) != 1:
        raise ProjectError(
            f"the file has {len(found)} functions with @task, and needs one",
            remedy="A file whose name starts with _ is no task.",
        )
    [body], name = found, task_name(Path(file).stem)
    sqls, columns, keys = getattr(body, authoring.TASK)
    line, parameters = inspect.unwrap(body).__code__.co_firstlineno, inspect.signature(body).parameters
    keys = {"description": inspect.getdoc(body) or ""} | keys
    header = config.validate(Header, keys, "", file).with_defaults(defaults)
    if wrong := (parameters.keys() - sqls.keys() - set(_EXTRAS)) | (sqls.keys() - parameters.keys()):
        raise ProjectError(f'"{min(wrong)}" must be both an input and a parameter of the function', line=line)
    variables, inputs = {**header.vars, **overrides}, {}
    for key, sql in sqls.items():
        try:
            statements, rendered = read_statements(*template.render(sql, variables))
            if len(statements) != 1 or not isinstance(statements[0], Ask):
                raise SqlError("it must be one SELECT")
        except SqlError as error:
            raise _in_input(key, error, line) from None
        inputs[key] = statements[0], rendered
    extras = frozenset(parameters.keys() - sqls.keys())
    try:
        typed = tuple(Column(column.lower(), syntax.parse_type(kind)) for column, kind in columns.items())
    except SqlError as error:
        raise SqlError(error.cause, line=line, remedy=error.remedy) from None
    seen = sorted(variables.items()) if "var" in extras else ()
    return ParsedPython(
        name=name,
        file=file,
        header=header,
        header_yaml="",
        survey=Survey(
            {name}, wants={each for ask, _ in inputs.values() for each in library.inputs_of(ask.query)}
        ),
        fingerprint=code_hash(
            modules.file_code(root, file), seen, *(ask.fingerprint for ask, _ in inputs.values())
        ),
        line=line,
        inputs=inputs,
        columns=typed,
        extras=extras,
        variables=variables,
    )
