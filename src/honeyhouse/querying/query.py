"""Ad hoc queries. They see each table as it was last committed, whatever its file says now."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import template
from honeyhouse.hiveql.functions import beyond_hive
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.tables import STORE
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import ALWAYS
from honeyhouse.planning.inputs import PartitionIndex, half_changed
from honeyhouse.project.graph import Project
from honeyhouse.project.parsed import reads_of
from honeyhouse.project.view_names import may_name_a_view
from honeyhouse.querying import python_functions
from honeyhouse.querying.inspecting import explained, explanation
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.library import PYTHON, Library
from honeyhouse.scripts.program import bind_program
from honeyhouse.scripts.statements import Ask, Statement, read_statements
from honeyhouse.scripts.survey import survey
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable

if TYPE_CHECKING:
    import pyarrow as pa

# Hears the names of some tables.
OnTables = Callable[[set[str]], None]
# Hears what a query is about to read.
OnReads = Callable[[Sequence[Read]], None]


@dataclass(frozen=True)
class Queries:
    """Answers queries over a ledger's tables. One that `is_restricted` has a `project` under a role.

    `on_wanted` hears what a query may name, before the ledger is asked for their partitions.
    """

    root: Path
    engine: Engine
    ledger: Ledger
    project: Callable[[], Project]
    on_wanted: OnTables
    is_restricted: bool

    def run_sql(self, sql: str, variables: Mapping[str, Any], on_read: OnReads) -> pa.RecordBatchReader:
        """The rows of the last statement. What the others create or set is private to this call."""
        inner = explained(sql)
        statements, _ = read_statements(template.plain(sql if inner is None else inner), variables)
        if not statements or not isinstance(statements[-1], Ask):
            raise SqlError("the last statement must be a SELECT")
        return self.run(statements, explain=inner is not None, on_read=on_read)

    def run(self, statements: list[Statement], *, explain: bool, on_read: OnReads) -> pa.RecordBatchReader:
        """The same for parsed statements. With `explain`, none is run."""
        engine = self.engine
        project = cache(self.project)
        needs_project = self.is_restricted or self._needs_project(statements)
        library = project().library.branch() if needs_project else Library()
        stored = self._stored_tables(statements, library, project)
        library.tables.update({name: each.table for name, each in stored.items()})
        program = bind_program(statements, library, Slots())
        assert program.answer
        queries = {str(number): put.query for number, put in enumerate(program.puts)} | {"": program.answer}
        reads = reads_of(queries, library)
        shown = {read.alias: _partitions(read, stored.get(read.table.name)) for read in reads}
        own = [read for read in reads if not read.table.name.startswith(STORE)]
        if explain:
            read_in = ((read.table.name, stored.get(read.table.name), shown[read.alias]) for read in own)
            return explanation(program.answer.columns, read_in, library)
        on_read(own)
        lookup = python_functions.FunctionRunner(
            engine, project, lambda name: library.whole_table(library.tables[name], shown[PYTHON + name])
        )
        run = Interpreter(
            engine,
            ALWAYS,
            lambda key, scan: replace(scan, partitions=shown.get(f"{key}:{scan.alias}", ())),
            lambda query: python_functions.join_back(query, lookup, engine),
        )
        run.run(program)
        return engine.query(run.prepare(program.answer, ""))

    def _stored_tables(
        self, statements: list[Statement], library: Library, project: Callable[[], Project]
    ) -> dict[str, StoredTable]:
        """Those that the statements may name. Raises if one has never been built, as its file is wrong."""
        names = survey(statements, library).wants
        wanted = {table for name in names for table in library.tables_behind(name) if library.allows(table)}
        self.on_wanted(wanted)
        stored = {name: table for name in wanted if (table := self.ledger.table(name))}
        if unbuilt := wanted - stored.keys():
            writers = (project().writers[name] for name in unbuilt & project().writers.keys())
            project().require_sound(*writers)
        return stored

    def _needs_project(self, statements: list[Statement]) -> bool:
        """Most queries are one SELECT of Hive's functions over built tables, which the ledger describes."""
        [only, *more] = statements
        if more or not isinstance(only, Ask):
            return True
        if beyond_hive([only.query]):
            return True
        names = Library().inputs_of(only.query)
        if not all(map(self.ledger.table, names)):
            return True
        # A view may have taken the place of a table that is still stored.
        return bool(names) and may_name_a_view(self.root, names)


def _partitions(read: Read, stored: StoredTable | None) -> tuple[str, ...]:
    if stored is None:
        return ()
    if stored.is_mixed:
        raise half_changed(read.table.name)
    index = PartitionIndex(stored.table, stored, None)
    return tuple(each.name for at in index.select(read, ALWAYS) for each in index.partitions[at])
