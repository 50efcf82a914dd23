"""A file that holds one SELECT, whose rows are the task's table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from honeyhouse.engines.writes import Write, Writes
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.anonymous import anonymous
from honeyhouse.hiveql.slots import Slot
from honeyhouse.hiveql.tables import FormerNames, Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.periods import Grain
from honeyhouse.project.nodes import BuildContext, Check
from honeyhouse.project.parsed import BindContext, BoundTask, ParsedTask, SqlProducer, located, reads_of
from honeyhouse.scripts.library import Library

_PERIOD_CHECK = "the SELECT's ds and hr are the partition's"


@dataclass(frozen=True)
class SelectProducer(SqlProducer):
    """Runs the query, which gives the table's columns and, if it names them, its partition columns."""

    query: Query
    table: Table

    @property
    def queries(self) -> Sequence[Query]:
        """Only the one."""
        return [self.query]

    @property
    def select(self) -> Query:
        """The file's SELECT."""
        return self.query

    def queries_filling(self, table: str) -> Sequence[Query]:
        """The SELECT fills the task's one table."""
        return self.queries

    def anonymous(self, former: Mapping[str, FormerNames]) -> object:
        """The names of its own columns count, since they say which of them are the partition's."""
        was = former.get(self.table.name) or FormerNames(self.table.name, {})
        return (anonymous(self.query, former), [was.column(each.name) for each in self.query.columns])

    def produce(self, build: BuildContext) -> Writes:
        """The period's one partition."""
        run = build.interpreter
        with self.locating_errors():
            staged = run.engine.stage(run.prepare(self.query, ""))
        build.check(staged)
        rows = run.merged([staged], self.table.columns)
        return {self.table: [Write(self.table.partition_of(run.period), run.period, rows)]}


@dataclass(frozen=True)
class ParsedSelect(ParsedTask):
    """A SELECT that is not yet bound."""

    rendered: Rendered
    statement: syntax.Syntax

    def bind(self, context: BindContext) -> BoundTask:
        """The table takes its columns from the query."""
        grain = self.grain(self.rendered.bases())
        with located(self.file.path, self.rendered):
            if self.file.name in self.file.survey.wants:
                query, table = self._bind_recursive(context.library, grain)
            else:
                query = context.library.bind(self.statement, self.rendered.slots)
                table = _table(self.file.name, query, grain)
        return BoundTask(
            producer=SelectProducer(self.file.path, self.rendered, query, table),
            grain=grain,
            outputs=[table],
            reads=reads_of({"": query}, context.library),
            checks=self._checks(query, table, context.library),
        )

    def _bind_recursive(self, library: Library, grain: Grain) -> tuple[Query, Table]:
        """Bind a task that reads its own earlier partitions, and so whose columns depend on themselves.

        They start as NULLs, and widen until they stay the same.
        """
        name = self.file.name
        if grain is Grain.NONE:
            raise SqlError(
                f"{name} reads itself, but has no earlier partitions", remedy="Use {{ ds }}, or another name."
            )
        table = Table.by_period(name, (), grain)
        library.tables[name] = table
        columns = library.bind(self.statement, self.rendered.slots, lenient=True).columns
        added = {column.name for column in table.partition_by}
        library.tables[name] = replace(table, columns=tuple(c for c in columns if c.name not in added))
        for _ in range(types.MAX_PRECISION):
            query = library.bind(self.statement, self.rendered.slots)
            table = _table(name, query, grain)
            if library.tables[name] == table:
                return query, table
            library.tables[name] = table
        raise SqlError(f"the types of {name}, which reads itself, never settle", remedy="CAST its columns.")

    def _checks(self, query: Query, table: Table, library: Library) -> tuple[Check, ...]:
        header = self.file.header
        slots = self.rendered.slots
        selected = {column.name for column in query.columns}
        added = []
        for column in table.partition_by:
            if column.name not in selected:
                added.append(column.name)
                continue
            # The SELECT's own ds is not stored, so it must say what the partition says.
            value = f"'{slots.marker(Slot(column.name))}'"
            agrees = f"CAST(ds AS STRING) <=> {value}" if column.name == "ds" else f"hr + 0 <=> {value} + 0"
            checks = header.checks.model_copy(update={"assertions": (*header.checks.assertions, agrees)})
            header = header.model_copy(update={"checks": checks})
        produced = Table(table.name, query.stored_columns)
        return tuple(
            replace(
                check, labels=tuple(_PERIOD_CHECK if slots.used_in(each) else each for each in check.labels)
            )
            for check in self.checks(produced, added, library, header, slots)
        )


def _table(name: str, query: Query, grain: Grain) -> Table:
    names = [column.name for column in query.columns]
    for each in names:
        if names.count(each) > 1:
            raise SqlError(f'two columns are named "{each}"', remedy="Rename one with AS.")
    table = Table.by_period(name, (), grain)
    added = {column.name for column in table.partition_by}
    columns = tuple(c for c in query.stored_columns if c.name not in added)
    if not columns:
        raise SqlError("the SELECT has no columns but the partition's")
    return replace(table, columns=columns)
