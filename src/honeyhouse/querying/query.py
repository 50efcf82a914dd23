"""Ad hoc queries. They see each table as it was last committed, whatever its file says now."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import template, tree
from honeyhouse.hiveql.functions import beyond_hive
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import ALWAYS
from honeyhouse.planning.inputs import PartitionIndex, half_changed
from honeyhouse.project.graph import Project
from honeyhouse.project.parsed import reads_of
from honeyhouse.querying import python_functions
from honeyhouse.querying.inspecting import explained, explanation
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.library import PYTHON, Library
from honeyhouse.scripts.program import STORE, bind_program
from honeyhouse.scripts.statements import Ask, Statement, read_statements
from honeyhouse.scripts.survey import survey
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable

if TYPE_CHECKING:
    import pyarrow as pa

# Hears the names of the tables that a query reads, before the ledger is asked for their partitions.
OnTables = Callable[[set[str]], None]


def run_query(
    sql: str,
    variables: Mapping[str, Any],
    engine: Engine,
    ledger: Ledger,
    project: Callable[[], Project],
    on_tables: OnTables,
) -> pa.RecordBatchReader:
    """The rows of the last statement. What the others create or set is private to this call."""
    inner = explained(sql)
    statements, _ = read_statements(template.plain(sql if inner is None else inner), variables)
    if not statements or not isinstance(statements[-1], Ask):
        raise SqlError("the last statement must be a SELECT")
    return run_statements(statements, engine, ledger, project, on_tables, explain=inner is not None)


def run_statements(
    statements: list[Statement],
    engine: Engine,
    ledger: Ledger,
    project: Callable[[], Project],
    on_tables: OnTables,
    *,
    explain: bool = False,
) -> pa.RecordBatchReader:
    """As `run_query`, for statements that are parsed already. With `explain`, they are not run."""
    project = cache(project)
    library = project().library.branch() if _needs_project(statements, ledger) else Library()
    wanted = survey(statements, library).wants
    wanted.update(
        name
        for view in wanted & library.views.keys()
        for name in library.inputs_of(library.views[view].query)
    )
    on_tables(wanted)
    stored = {name: table for name in wanted if (table := ledger.table(name))}
    if unbuilt := wanted - stored.keys():
        writers = (project().writers[name] for name in unbuilt & project().writers.keys())
        project().require_sound(*writers)
    library.tables.update({name: each.table for name, each in stored.items()})
    program = bind_program(statements, library, Slots())
    assert program.answer
    queries = {str(number): put.query for number, put in enumerate(program.puts)} | {"": program.answer}
    reads = reads_of(queries, library)
    shown = {read.alias: _partitions(read, stored.get(read.table.name)) for read in reads}
    if explain:
        own = (read for read in reads if not read.table.name.startswith(STORE))
        read_in = ((read.table.name, stored.get(read.table.name), shown[read.alias]) for read in own)
        return explanation(program.answer.columns, read_in)

    def whole_table(name: str) -> tree.Query:
        table = library.tables[name]
        return tree.Query(tree.read(table, shown[PYTHON + name], table.all_columns))

    lookup = python_functions.FunctionRunner(engine, project, whole_table)
    run = Interpreter(
        engine,
        ALWAYS,
        lambda key, scan: replace(scan, partitions=shown.get(f"{key}:{scan.alias}", ())),
        lambda query: python_functions.join_back(query, lookup, engine),
    )
    run.run(program)
    return engine.query(run.prepare(program.answer, ""))


def _needs_project(statements: list[Statement], ledger: Ledger) -> bool:
    """Most queries are one SELECT of Hive's functions over built tables, and need no file read."""
    [only, *more] = statements
    if more or not isinstance(only, Ask):
        return True
    if beyond_hive([only.query]):
        return True
    return not all(map(ledger.table, Library().inputs_of(only.query)))


def _partitions(read: Read, stored: StoredTable | None) -> tuple[str, ...]:
    if stored is None:
        return ()
    if stored.is_mixed:
        raise half_changed(read.table.name)
    index = PartitionIndex(stored.table, stored, None)
    return tuple(each.name for at in index.select(read, ALWAYS) for each in index.partitions[at])
