"""The files in jobs/: queries with typed parameters, which a client names in place of SQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import pydantic
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from honeyhouse import config
from honeyhouse.config import Form
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import Forbidden, HoneyhouseError, ProjectError, UsageError, each_of, suggest
from honeyhouse.hiveql import syntax
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.jobs.parameters import Parameter
from honeyhouse.jobs.submitted import parse_query
from honeyhouse.periods import ALWAYS
from honeyhouse.project.files import files_in, task_name
from honeyhouse.project.graph import Project
from honeyhouse.querying import python_functions
from honeyhouse.roles import Role

FOLDER = "jobs"
_HEADER = re.compile(r"/\*\s*job(?=\s)(.*?)\*/", re.DOTALL | re.IGNORECASE)
# Before a parameter's name, so that the parser takes :from or :date for no keyword.
_MARK = "hh_"


class TemplateHeader(Form):
    """The YAML in a template's `/* job ... */` comment."""

    description: str = ""
    params: dict[Annotated[str, pydantic.Field(pattern=r"^[A-Za-z_]\w*$")], Parameter] = pydantic.Field(
        default_factory=dict
    )


@dataclass(frozen=True)
class Template:
    """One file of jobs/: a query with `:name` placeholders, and the header that gives their types."""

    file: str
    header: TemplateHeader
    sql: str

    def values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value, checked against its type."""
        params = self.header.params
        if unknown := given.keys() - params.keys():
            name = min(unknown)[:100]
            raise UsageError(f'the template has no parameter "{name}"', remedy=suggest(name, params))
        for name, each in params.items():
            if name not in given and not each.given("default"):
                raise UsageError(f'the parameter "{name}" is missing', remedy=f"It has the type {each.type}.")
        return {name: each.to_text(name, given.get(name, each.default)) for name, each in params.items()}

    def query(self, given: Mapping[str, Any]) -> Syntax:
        """The query with its parameters filled in.

        The SQL is parsed first, and the values go into its tree. They are never part of a text.
        """
        values = self.values(given)
        query = parse_query(self._marked())
        names = {name.lower(): name for name in values}
        used = set()
        for placeholder in list(query.find_all(exp.Placeholder)):
            name = names.get(placeholder.name.lower().removeprefix(_MARK))
            if not name:
                raise ProjectError(
                    f'the header has no parameter "{placeholder.name}"',
                    line=syntax.line_of(placeholder),
                    remedy=suggest(placeholder.name, values) or "Declare it under params, in /* job ... */.",
                )
            used.add(name)
            self.header.params[name].put(placeholder, values[name])
        if unused := values.keys() - used:
            name = min(unused)
            raise ProjectError(
                f'the parameter "{name}" is not used', remedy=f"Write :{name}, with no quotes."
            )
        return query

    def _marked(self) -> str:
        """The SQL with `_MARK` before the name of each placeholder."""
        sql = self.sql
        names = set(map(str.lower, self.header.params))
        for colon, word in reversed(list(pairwise(syntax.tokenize(sql)))):
            is_named = colon.token_type == TokenType.COLON and sql[word.start : word.end + 1].lower() in names
            # In struct<day:date>, the colon follows a name.
            if is_named and not sql[colon.start - 1].isalnum():
                sql = sql[: word.start] + _MARK + sql[word.start :]
        return sql


def template_files(root: Path, role: Role | None = None) -> dict[str, list[Path]]:
    """The files in jobs/, or those that a role has, by their template's name. Two of a name are a mistake."""
    named = set(map(task_name, role.allowed.templates)) if role else set()
    found: dict[str, list[Path]] = {}
    for path in files_in(root / FOLDER, ".sql", ".hql"):
        name = task_name(path.stem)
        if role is None or name in named or path.relative_to(root).as_posix() in role.draft:
            found.setdefault(name, []).append(path)
    return found


def read_template(root: Path, name: str, role: Role | None = None) -> Template:
    """Read one template, and check its header."""
    files = template_files(root, role)
    paths = files.get(task_name(name))
    if role and not paths:
        raise Forbidden(f'your role has no template "{name}"', remedy=suggest(name, files))
    if not paths:
        raise UsageError(f'there is no template "{name}"', remedy=suggest(name, files))
    file, *others = (path.relative_to(root).as_posix() for path in paths)
    if others:
        raise ProjectError(f"{others[0]} has the same name", file=file, remedy="Rename one.")
    text = config.read_text(paths[0], file)
    yaml = ""
    if found := _HEADER.search(text):
        # The blank lines make an error's line number that of the file.
        yaml = "\n" * text.count("\n", 0, found.start(1)) + found[1]
    header = config.validate(TemplateHeader, config.parse_yaml(yaml, file, as_text=True), yaml, file)
    return Template(file, header, text)


def sound_templates(root: Path, role: Role | None = None) -> dict[str, Template]:
    """The templates that can be read, by name. Broken ones are left out."""
    found = {}
    for name in template_files(root, role):
        try:
            found[name] = read_template(root, name)
        except HoneyhouseError:
            continue  # `check` says why, and so does the answer to whoever submits it.
    return found


def check_templates(project: Project, engine: Engine) -> Iterator[HoneyhouseError]:
    """Bind each template against the project's tables, with a value of each parameter's type."""
    for name, paths in template_files(project.root).items():
        try:
            template = read_template(project.root, name)
            library = project.library.branch()
            query = template.query({key: each.example for key, each in template.header.params.items()})
            writers = [project.writers[each] for each in library.inputs_of(query) if each in project.writers]
            if not any(writer.is_broken for writer in writers):
                python_functions.validate(engine, library.bind(query, Slots()), ALWAYS)
        except HoneyhouseError as error:
            file = paths[0].relative_to(project.root).as_posix()
            yield from (each.at(file) for each in each_of(error))
