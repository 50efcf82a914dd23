"""A file that holds one SELECT, as a node."""

from __future__ import annotations

from dataclasses import dataclass, replace

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.slots import Slot
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.periods import Grain
from honeyhouse.project.drafts import BindContext, ParsedTask, located, reads_of
from honeyhouse.project.nodes import Check, SelectTask
from honeyhouse.scripts.library import Library


@dataclass(frozen=True, kw_only=True)
class ParsedSelect(ParsedTask):
    rendered: Rendered
    statement: syntax.Syntax

    def bind(self, context: BindContext) -> SelectTask:
        grain, library = self.grain(self.rendered.bases()), context.library
        with located(self.file, self.rendered):
            query, table = self._bind(library, grain)
        reads, checks = reads_of({"": query}, library), self._checks(query, table, library)
        return SelectTask(
            **self.node_fields(context, grain, [table], reads, checks), query=query, rendered=self.rendered
        )

    def _bind(self, library: Library, grain: Grain) -> tuple[Query, Table]:
        name, slots = self.name, self.rendered.slots
        if name not in self.survey.wants:
            query = library.bind(self.statement, slots)
            return query, _table(name, query, grain)
        if grain is Grain.NONE:
            raise SqlError(
                f"{name} reads itself, but has no earlier partitions", remedy="Use {{ ds }}, or another name."
            )
        # Its columns depend on themselves. They start as NULLs, and widen until they stay the same.
        table = library.tables[name] = Table.by_period(name, (), grain)
        columns = library.bind(self.statement, slots, lenient=True).columns
        added = {column.name for column in table.partition_by}
        library.tables[name] = replace(table, columns=tuple(c for c in columns if c.name not in added))
        for _ in range(types.MAX_PRECISION):
            query = library.bind(self.statement, slots)
            if library.tables[name] == (table := _table(name, query, grain)):
                return query, table
            library.tables[name] = table
        raise SqlError(f"the types of {name}, which reads itself, never settle", remedy="CAST its columns.")

    def _checks(self, query: Query, table: Table, library: Library) -> tuple[Check, ...]:
        header, slots = self.header, self.rendered.slots
        selected = {column.name for column in query.columns}
        for name in (column.name for column in table.partition_by if column.name in selected):
            # The SELECT's own ds is not stored, so it must say what the partition says.
            value = f"'{slots.marker(Slot(name))}'"
            agrees = f"CAST(ds AS STRING) <=> {value}" if name == "ds" else f"hr + 0 <=> {value} + 0"
            checks = header.checks.model_copy(update={"assertions": (*header.checks.assertions, agrees)})
            header = header.model_copy(update={"checks": checks})
        produced = Table(table.name, query.stored_columns)
        added = [column.name for column in table.partition_by if column.name not in selected]
        ours = "the SELECT's ds and hr are the partition's"
        return tuple(
            replace(check, labels=tuple(ours if slots.used_in(each) else each for each in check.labels))
            for check in self.checks(produced, added, library, header, slots)
        )


def _table(name: str, query: Query, grain: Grain) -> Table:
    names = [column.name for column in query.columns]
    if repeated := next((each for each in names if names.count(each) > 1), None):
        raise SqlError(f'two columns are named "{repeated}"', remedy="Rename one with AS.")
    table = Table.by_period(name, (), grain)
    added = {column.name for column in table.partition_by}
    columns = tuple(c for c in query.stored_columns if c.name not in added)
    if not columns:
        raise SqlError("the SELECT has no columns but the partition's")
    return replace(table, columns=columns)
