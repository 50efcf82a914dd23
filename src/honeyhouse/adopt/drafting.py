"""From what the scripts would do, to the drafts of all the project's files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from honeyhouse.adopt.catalog import Catalog
from honeyhouse.adopt.connections import Connections
from honeyhouse.adopt.days import Days
from honeyhouse.adopt.drafts import Draft, Names
from honeyhouse.adopt.exports import ExportWriter
from honeyhouse.adopt.findings import Findings, listed
from honeyhouse.adopt.folder import SHELL_ENDINGS, Place
from honeyhouse.adopt.functions import JavaFunction, java_functions
from honeyhouse.adopt.jobs import Job, find_jobs
from honeyhouse.adopt.sources import SourceWriter
from honeyhouse.adopt.statements import Kind, Statement, StatementReader, full_name
from honeyhouse.adopt.steps import Gap, HiveCall, OtherCall, Run, SqoopCall
from honeyhouse.adopt.supplies import find_supplies
from honeyhouse.adopt.tasks import TaskWriter

_QUIET_SQOOP = ("version", "help", "list-tables", "list-databases")


class Drafting:
    """Drafts the files for some runs. Afterwards, `connections` has the databases that they need."""

    def __init__(self, runs: Sequence[Run], days: Days, usual_day: str, findings: Findings) -> None:
        self.connections = Connections()
        self._runs = runs
        self._days = days
        self._usual_day = usual_day
        self._findings = findings
        self._statements = _with_full_names(list(self._read_statements()))
        self._catalog = Catalog(self._statements)

    def drafts(self, known_functions: Collection[str]) -> list[Draft]:
        """Descriptors, tasks, exports and outlines. `known_functions` are those that the project has."""
        statements = self._statements
        loaded = {each.writes[0] for each in statements if each.kind is Kind.LOAD}
        filled = {table for each in statements if _fills(each) for table in each.writes} - loaded
        imports = [call for call, _ in self._sqoop_calls("import")]
        # A table that Sqoop fills is a source, even if some SQL writes it too.
        loaded |= {
            each.table
            for each in find_supplies(statements, imports, (), self._catalog, Findings())
            if each.imports
        }
        filled -= loaded
        self._report_steps()
        self._report_statements(filled, loaded)
        supplies = find_supplies(statements, imports, filled, self._catalog, self._findings)
        jobs = find_jobs(statements, filled, self._findings)
        tables = [supply.table for supply in supplies] + [table for job in jobs for table in job.tables]
        names = Names(tables)

        sources = SourceWriter(self._days, self._catalog, self.connections, self._findings, self._usual_day)
        drafts = list(filter(None, (sources.draft(supply, names.of(supply.table)) for supply in supplies)))

        declarations = [each for each in statements if each.kind is Kind.FUNCTION]
        functions = java_functions(
            (each for job in jobs for each in job.statements), declarations, known_functions
        )
        tasks = TaskWriter(
            self._days, self._catalog, self._findings, declarations, {*functions, *known_functions}
        )
        dated = _dated_tables({supply.table for supply in supplies if sources.is_dated(supply)}, jobs, tasks)
        drafts += (tasks.draft(job, names.of(job.main_table), dated) for job in jobs)

        exports = ExportWriter(
            self._days, self._catalog, self.connections, self._findings, dict.fromkeys(tables)
        )
        drafts += exports.drafts(self._sqoop_calls("export"), names)
        drafts += map(self._outline, functions.values())
        self._report_unused(tables)
        return drafts

    def _read_statements(self) -> Iterator[Statement]:
        calls = [(step, run) for run in self._runs for step in run.steps if isinstance(step, HiveCall)]
        given = {pair for call, _ in calls for pair in call.variables.items()}
        counts = Counter(name for name, _ in given)
        # What every script gives a variable, a file that none of them runs would get too.
        guesses = {name: value for name, value in given if counts[name] == 1}
        for call, run in calls:
            yield from StatementReader(call, run, self._days, guesses, self._usual_day).statements()

    def _sqoop_calls(self, tool: str) -> list[tuple[SqoopCall, Run]]:
        steps = ((step, run) for run in self._runs for step in run.steps)
        return [(step, run) for step, run in steps if isinstance(step, SqoopCall) and step.tool == tool]

    def _outline(self, function: JavaFunction) -> Draft:
        draft = function.draft()
        for place in function.places:
            self._findings.remark(place.file, f"It calls {function.name}, whose outline is {draft.path}.")
        calls = ", ".join(map(str, function.places))
        self._findings.problem(
            Place(draft.path, draft.text.count("\n")),
            f"write {function.name} in Python. Until then its callers fail: {calls}.",
        )
        return draft

    def _report_steps(self) -> None:
        """Name each step that is not Hive's."""
        with_work = {file for run in self._runs if run.work for file in run.files_read}
        for step in (step for run in self._runs for step in run.steps):
            if isinstance(step, Gap):
                self._findings.problem(step.place, step.cause)
            elif isinstance(step, SqoopCall) and step.tool not in ("import", "export", *_QUIET_SQOOP):
                cause = (
                    f"sqoop {step.tool} is not adopted. Write it as sqoop import or export, and adopt again."
                )
                self._findings.problem(step.place, cause)
            elif (
                isinstance(step, OtherCall)
                and step.may_change_rows
                and (step.place.file in with_work or step.moves_data)
            ):
                cause = "is not Hive's. If it makes rows, write a source or a task for them."
                if step.program.endswith(SHELL_ENDINGS):
                    cause = "is not in the folder. Put it there, and adopt again."
                self._findings.problem(step.place, f"{step.program} {cause}")
            elif isinstance(step, OtherCall):
                self._findings.left_out(step.place.file, step.program)

    def _report_statements(self, filled: Collection[str], loaded: Collection[str]) -> None:
        """Name each statement that no task will have."""
        for each in self._statements:
            first_words = " ".join(each.code.split()[:3])[:40]
            if unknowns := self._days.unknowns_in(each.text) if each.kind is Kind.OTHER else []:
                self._findings.problem(
                    each.place, f"{unknowns[0][1]} is run as SQL. Write that SQL as a task."
                )
            elif each.kind is Kind.OTHER and "directory" in each.code.lower():
                cause = "it writes a DIRECTORY. Make its SELECT a task, and use `honeyhouse export`."
                self._findings.problem(each.place, cause)
            elif each.kind is Kind.OTHER:
                self._findings.problem(each.place, f'"{first_words}" is no statement that a task can have.')
            elif each.kind is Kind.ASK and each.call.is_saved:
                cause = (
                    "it saves a query's rows in a file. Make the SELECT a task, and use `honeyhouse export`."
                )
                self._findings.problem(each.place, cause)
            elif each.kind is Kind.ASK:
                self._findings.left_out(each.place.file, "a SELECT that writes nothing")
            elif _fills(each) and each.writes[0] in loaded:
                cause = f"{each.writes[0]} is loaded too, and so is a source. Write these rows elsewhere."
                self._findings.problem(each.place, cause)
            elif each.begins(r"alter\s.*\sdrop\s") and each.writes[0] not in filled:
                self._findings.left_out(
                    each.place.file, f"DROP PARTITION (for old days, give {each.writes[0]} a retention)"
                )

    def _report_unused(self, tables: Collection[str]) -> None:
        bare = {table.rpartition(".")[2] for table in tables}
        unused: dict[str, list[str]] = {}
        for name in self._catalog.names:
            if name not in tables and name not in bare and (definition := self._catalog.definition(name)):
                unused.setdefault(definition.statements[0].place.file, []).append(name)
        for file, names in unused.items():
            self._findings.remark(file, f"Nothing here fills or reads {listed(names)}.")


def _fills(statement: Statement) -> bool:
    return statement.kind is Kind.WRITE and not statement.begins(r"truncate|alter\s.*\sdrop\s")


def _with_full_names(statements: list[Statement]) -> list[Statement]:
    """A file that no script runs was run after a USE, if scripts name all its tables with one database."""
    used = {table for each in statements if each.call.callers for table in (*each.writes, *each.reads)}
    databases: dict[str, set[str]] = {}
    for table in used:
        database, _, name = table.rpartition(".")
        databases.setdefault(name, set()).add(database)
    by_file: dict[str, set[str]] = {}
    for each in statements:
        if not each.call.callers and not each.database:
            for table in (*each.writes, *each.reads):
                by_file.setdefault(each.place.file, set()).update(databases.get(table, ()))

    def placed(statement: Statement) -> Statement:
        found = by_file.get(statement.place.file, set())
        if statement.database or statement.call.callers or len(found) != 1 or "" in found:
            return statement
        [database] = found
        return replace(
            statement,
            database=database,
            writes=tuple(full_name(table, database) for table in statement.writes),
            reads=frozenset(full_name(table, database) for table in statement.reads),
        )

    return list(map(placed, statements))


def _dated_tables(sources: set[str], jobs: Sequence[Job], tasks: TaskWriter) -> set[str]:
    """The tables whose rows depend on the day. Cron ran a script each day, even one that names no day."""
    dated = sources | {table for job in jobs if tasks.uses_day(job.statements) for table in job.tables}
    while True:
        following = [
            job
            for job in jobs
            if not dated.issuperset(job.tables)
            and any(each.reads & dated for part in job.daily for each in part.statements)
        ]
        if not following:
            return dated
        dated.update(table for job in following for table in job.tables)
