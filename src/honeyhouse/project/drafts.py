"""A task's file, parsed on its own. Binding it to the tables that it reads makes it a node."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from honeyhouse import config
from honeyhouse.errors import ProjectError, SqlError, suggest
from honeyhouse.hiveql import windows
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import Grain
from honeyhouse.project.checks import bind_checks
from honeyhouse.project.header import Header
from honeyhouse.project.nodes import Check, Task, code_hash
from honeyhouse.scripts.library import PYTHON, Library, PythonFunction, python_calls
from honeyhouse.scripts.survey import Survey


@dataclass(frozen=True)
class BindContext:
    """What a draft is bound in. `declared` has the tables that scripts create and do not fill, and
    `owned` those that are this draft's to write.
    """

    library: Library
    timezone: str
    declared: dict[str, Table]
    owned: frozenset[str]


@contextmanager
def located(file: str, rendered: Rendered) -> Iterator[None]:
    """Point errors in rendered SQL at the line of the file that it came from."""
    try:
        yield
    except SqlError as error:
        if not error.file:
            error.file, error.line = file, rendered.source_line(error.line)
            error.cause = rendered.slots.shown(error.cause)
        raise


def reads_of(queries: Mapping[str, Query], library: Library) -> list[Read]:
    """The reads of a task's queries. Each alias has its query's key and a colon before it."""
    found = [
        replace(read, alias=f"{key}:{read.alias}")
        for key, query in queries.items()
        for read in windows.reads(query)
    ]
    for call in (call for query in queries.values() for call in python_calls(query)):
        function = library.functions[call.name.removeprefix(PYTHON)]
        assert isinstance(function, PythonFunction)
        found += (Read(library.tables[name], PYTHON + name) for name in function.tables_of(call).values())
    return list(dict.fromkeys(found))


def _as_of_its_period(read: Read, library: Library) -> Read:
    """A period reads a table that a script writes again each period as it was then, and not as it is."""
    slices = None if read.alias.startswith(PYTHON) else library.slices.get(read.table.name)
    return Read(slices, read.alias, stands_for=read.table) if slices else read


@dataclass(frozen=True, kw_only=True)
class ParsedTask(ABC):
    name: str
    file: str
    header: Header
    header_yaml: str
    survey: Survey
    fingerprint: str

    @abstractmethod
    def bind(self, context: BindContext) -> Task: ...

    @property
    def own_names(self) -> set[str]:
        """The tables and views that only this draft may make."""
        return self.survey.fills | self.survey.views

    @property
    def wants(self) -> set[str]:
        return self.survey.wants | {name.lower() for name in self.header.depends_on}

    def header_error(self, cause: str, *path: str, remedy: str | None = None) -> ProjectError:
        line = config.locate(self.header_yaml, path) if self.header_yaml else None
        return ProjectError(cause, file=self.file, line=line, remedy=remedy)

    def grain(self, used: set[str]) -> Grain:
        """The header's grain, or else the one that the names of the period in use call for."""
        every = self.header.every
        needed = Grain.HOUR if "hr" in used else Grain.DAY if used else Grain.NONE
        if every and ((needed is Grain.HOUR and every is not Grain.HOUR) or (used and every is Grain.NONE)):
            raise self.header_error(
                f"every: {every} does not go with {{{{ {max(used)} }}}} in the SQL", "every"
            )
        return every or needed

    def checks(
        self,
        produced: Table,
        period_columns: Iterable[str],
        library: Library,
        header: Header | None = None,
        slots: Slots | None = None,
    ) -> tuple[Check, ...]:
        try:
            return bind_checks(header or self.header, produced, period_columns, library, slots or Slots())
        except SqlError as error:
            key = "checks" if self.header.given("checks") else "warn"
            raise self.header_error(error.cause, key, remedy=error.remedy) from None

    def node_fields(
        self,
        context: BindContext,
        grain: Grain,
        outputs: Sequence[Table],
        reads: Sequence[Read],
        checks: tuple[Check, ...],
    ) -> dict[str, Any]:
        """What every kind of task has."""
        header, tables = self.header, context.library.tables
        for name in header.depends_on:
            if name.lower() not in tables:
                raise self.header_error(
                    f'there is no table "{name}"', "depends_on", remedy=suggest(name, tables)
                )
        if grain is not Grain.NONE:
            reads = [_as_of_its_period(read, context.library) for read in reads]
        self._check_column_names([table for table in outputs if not table.is_internal])
        columns = (f"{column.name} {column.type}" for table in outputs for column in table.columns)
        labels = (f"{label} {check.fatal}" for check in checks for label in check.labels)
        return {
            "name": self.name,
            "file": self.file,
            "grain": grain,
            "outputs": tuple(outputs),
            "reads": (*reads, *(windows.same_period(tables[name.lower()]) for name in header.depends_on)),
            "code": code_hash(
                self.fingerprint, grain, context.timezone, *sorted(context.library.used), *columns, *labels
            ),
            "description": header.description.strip(),
            "column_descriptions": {name.lower(): text for name, text in header.columns.items()},
            "header": header,
            "checks": checks,
        }

    def _check_column_names(self, outputs: Sequence[Table]) -> None:
        known, publish = (
            [column.name for table in outputs for column in table.all_columns],
            self.header.publish,
        )
        if publish and publish.model_fields_set and len(outputs) > 1:
            raise self.header_error("a script of several tables takes only `publish: true`", "publish")
        indexed = [*publish.key, *(name for index in publish.indexes for name in index)] if publish else []
        for key, names in (("columns", list(self.header.columns)), ("publish", indexed)):
            for name in names:
                if name.lower() not in known:
                    where = " or ".join(table.name for table in outputs)
                    raise self.header_error(
                        f'column "{name}" is not in {where}', key, name, remedy=suggest(name, known)
                    )
