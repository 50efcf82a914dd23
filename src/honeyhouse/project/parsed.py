"""A task's file, parsed on its own. Binding it to the tables that it reads makes it a node."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError, ProjectError, SqlError, suggest
from honeyhouse.hiveql import windows
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import Grain, Period
from honeyhouse.project.checks import bind_checks
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.header import Header
from honeyhouse.project.nodes import Check, Producer, Task
from honeyhouse.project.renames import former_names, rename_errors
from honeyhouse.scripts import slices
from honeyhouse.scripts.library import PYTHON, Library, PythonFunction, python_calls
from honeyhouse.scripts.survey import Survey


@dataclass(frozen=True)
class BindContext:
    """What a parsed task is bound against."""

    library: Library
    timezone: str
    # The tables that scripts create and do not fill.
    declared: dict[str, Table]
    # The tables that are this task's to write.
    owned: frozenset[str]
    # By the name of each of the project's nodes and tables, the node behind it.
    makers: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class BoundTask:
    """What binding finds out about a task. `Node` explains the fields."""

    producer: Producer
    grain: Grain
    # In the order in which they go into the code's hash. The `private` ones are not for users.
    outputs: Sequence[Table]
    private: frozenset[Table] = frozenset()
    earlier_states: Mapping[str, Table] = field(default_factory=dict)
    reads: Sequence[Read]
    checks: tuple[Check, ...]
    has_unlisted_tables: bool = False


@dataclass(frozen=True)
class TaskFile:
    """What every kind of task knows from its own file, before any other is read."""

    name: str
    path: str
    header: Header
    # The header as written, in which errors are located. A Python task has none.
    header_yaml: str
    # The tables and views that it reads and writes.
    survey: Survey
    # A hash of its statements, less comments and layout.
    fingerprint: str
    warnings: tuple[HoneyhouseError, ...] = ()
    environment_variables: frozenset[str] = frozenset()


@contextmanager
def located(file: str, rendered: Rendered) -> Iterator[None]:
    """Point errors in rendered SQL at the line of the file that it came from."""
    try:
        yield
    except SqlError as error:
        if not error.file:
            error.file = file
            error.line = rendered.source_line(error.line)
            error.cause = rendered.slots.shown(error.cause)
        raise


def reads_of(queries: Mapping[str, Query], library: Library) -> list[Read]:
    """The reads of a task's queries. Each alias has its query's key and a colon before it."""
    found = []
    for key, query in queries.items():
        found += [replace(read, alias=f"{key}:{read.alias}") for read in windows.reads(query)]
    for query in queries.values():
        for call in python_calls(query):
            function = library.functions[call.name.removeprefix(PYTHON)]
            assert isinstance(function, PythonFunction)
            found += [Read(library.tables[name], PYTHON + name) for name in function.tables_of(call).values()]
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class ParsedTask(ABC):
    """A task of some kind, waiting for the columns of the tables that it reads."""

    file: TaskFile

    @abstractmethod
    def bind(self, context: BindContext) -> BoundTask:
        """Resolve its queries, and find its tables and what it reads."""

    @property
    def own_names(self) -> set[str]:
        """The tables and views that only this task may make."""
        return self.file.survey.filled | self.file.survey.views

    @property
    def wants(self) -> set[str]:
        """The tables and views that must be known before it is bound."""
        return self.file.survey.wants | {name.lower() for name in self.file.header.depends_on}

    def to_node(self, context: BindContext) -> Task:
        """Bind it, and add what the header says."""
        bound = self.bind(context)
        header = self.file.header
        tables = tuple(table for table in bound.outputs if table not in bound.private)
        reads = list(bound.reads)
        if bound.grain is not Grain.NONE:
            reads = [slices.as_of_its_period(read, context.library) for read in reads]
        reads += self._declared_reads(context.library)
        if header.as_of:
            reads = [replace(read, as_of=True) for read in reads]
        views = tuple(sorted(self.file.survey.views))
        self._check_column_names(tables, views, context.library)
        for key, error in rename_errors(self.file.name, header, tables, context.makers):
            raise self._header_error(error.cause, key, remedy=error.remedy)
        columns = [f"{column.name} {column.type}" for table in bound.outputs for column in table.columns]
        labels = [f"{label} {check.fatal}" for check in bound.checks for label in check.labels]
        if header.as_of:
            labels.append("as_of")
        library = context.library
        shared_code = sorted(library.used)
        queries = [*bound.producer.queries, *(check.query for check in bound.checks if check.query)]
        calls = (call for query in queries for call in python_calls(query))
        functions = sorted({library.functions[call.name.removeprefix(PYTHON)].code for call in calls})
        read_names = {table.name for read in reads for table in (read.table, slices.named_table(read))}
        renamed = {name: was for name, was in library.former_names.items() if name in read_names}
        return Task(
            name=self.file.name,
            file=self.file.path,
            grain=bound.grain,
            tables=tables,
            private_tables=tuple(table for table in bound.outputs if table in bound.private),
            earlier_states=bound.earlier_states,
            reads=tuple(reads),
            views=views,
            views_read=frozenset(self.file.survey.wants & library.views.keys()),
            code=code_hash(
                self.file.fingerprint, bound.grain, context.timezone, *shared_code, *columns, *labels
            ),
            description=header.description.strip(),
            column_descriptions={name.lower(): text for name, text in header.columns.items()},
            header=header,
            warnings=self.file.warnings,
            has_unlisted_tables=bound.has_unlisted_tables,
            producer=bound.producer,
            checks=bound.checks,
            former_names=renamed | former_names(self.file.name, header, bound.outputs),
            environment_variables=self.file.environment_variables,
            setting=(context.timezone, header.as_of, functions),
        )

    def grain(self, used: set[str]) -> Grain:
        """The header's grain, or else the one that the names of the period in use call for."""
        if "hr" in used:
            needed = Grain.HOUR
        elif used:
            needed = Grain.DAY
        else:
            needed = Grain.NONE
        every = self.file.header.every
        if every and ((needed is Grain.HOUR and every is not Grain.HOUR) or (used and every is Grain.NONE)):
            raise self._header_error(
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
        """The header's checks, as queries over the rows `produced`."""
        try:
            return bind_checks(
                header or self.file.header, produced, period_columns, library, slots or Slots()
            )
        except SqlError as error:
            key = "checks" if self.file.header.given("checks") else "warn"
            raise self._header_error(error.cause, key, remedy=error.remedy) from None

    def _header_error(self, cause: str, *path: str, remedy: str | None = None) -> ProjectError:
        line = config.locate(self.file.header_yaml, path) if self.file.header_yaml else None
        return ProjectError(cause, file=self.file.path, line=line, remedy=remedy)

    def _declared_reads(self, library: Library) -> Iterator[Read]:
        for name in self.file.header.depends_on:
            try:
                yield windows.same_period(library.catalog(Slots()).table(name.lower()))
            except SqlError as error:
                raise self._header_error(error.cause, "depends_on", remedy=error.remedy) from None

    def _check_column_names(self, tables: Sequence[Table], views: Sequence[str], library: Library) -> None:
        if described := self.file.header.columns:
            readable = [table for view in views if (table := library.readable_view(view))]
            self._require_columns("columns", described, [*tables, *readable])
        if publish := self.file.header.publish:
            if publish.model_fields_set and len(tables) > 1:
                raise self._header_error("a script of several tables takes only `publish: true`", "publish")
            indexed = [name for index in publish.indexes for name in index]
            self._require_columns("publish", [*publish.key, *indexed], tables)

    def _require_columns(self, key: str, names: Iterable[str], tables: Sequence[Table]) -> None:
        known = [column.name for table in tables for column in table.all_columns]
        for name in names:
            is_pattern = key == "columns" and any(fnmatchcase(each, name.lower()) for each in known)
            if name.lower() not in known and not is_pattern:
                where = " or ".join(table.name for table in tables)
                raise self._header_error(
                    f'column "{name}" is not in {where}', key, name, remedy=suggest(name, known)
                )


@dataclass(frozen=True)
class SqlProducer(Producer):
    """What the kinds whose file is SQL have in common."""

    path: str
    rendered: Rendered

    def sql_at(self, period: Period) -> str:
        """The rendered file."""
        return self.rendered.slots.fill(self.rendered.text, period).strip()

    def locating_errors(self) -> AbstractContextManager[None]:
        """Lines of the rendered SQL become lines of the file."""
        return located(self.path, self.rendered)
