"""A SQL file as a node: first drafted on its own, then bound to the tables that it reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlglot import exp

from honeyhouse import documents
from honeyhouse.errors import ProjectError, SqlError, suggest
from honeyhouse.hiveql import syntax, template, types, windows
from honeyhouse.hiveql.bind import bind
from honeyhouse.hiveql.expressions import Catalog
from honeyhouse.hiveql.slots import Slot
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.periods import Grain
from honeyhouse.project.checks import bind_checks
from honeyhouse.project.header import Header, read_header, split_header
from honeyhouse.project.nodes import Check, SelectTask, code_hash


@dataclass(frozen=True)
class Draft:
    """A task that is parsed, but whose columns are not yet resolved."""

    name: str
    file: str
    header: Header
    header_yaml: str
    rendered: Rendered
    statement: syntax.Syntax
    fingerprint: str

    @property
    def inputs(self) -> set[str]:
        return (syntax.tables_read(self.statement) | {name.lower() for name in self.header.depends_on}) - {
            self.name
        }

    def header_error(self, cause: str, *path: str, remedy: str | None = None) -> ProjectError:
        return ProjectError(
            cause, file=self.file, line=documents.locate(self.header_yaml, path), remedy=remedy
        )


@contextmanager
def located(file: str, rendered: Rendered) -> Iterator[None]:
    """Point errors in rendered SQL at the line of the file that it came from."""
    try:
        yield
    except SqlError as error:
        if not error.file:
            error.file, error.line = file, rendered.source_line(error.line)
        raise


def draft_task(path: Path, file: str, defaults: Header, overrides: Mapping[str, Any]) -> Draft:
    yaml, sql = split_header(documents.read_text(path, file))
    header = read_header(yaml, file).with_defaults(defaults)
    try:
        rendered = template.render(sql, {**header.vars, **overrides})
    except SqlError as error:
        raise error.at(file) from None
    with located(file, rendered):
        statements = syntax.parse(rendered.text)
        if not statements:
            raise SqlError("the file has no SQL", remedy="Write a SELECT.")
        if len(statements) > 1 or not isinstance(statements[0], exp.Query):
            raise SqlError("a task must be one SELECT", line=syntax.line_of(statements[-1]))
        fingerprint = syntax.fingerprint(rendered.text, rendered.slots)
    return Draft(path.stem.lower(), file, header, yaml, rendered, statements[0], fingerprint)


def bind_task(draft: Draft, tables: Mapping[str, Table], timezone: str) -> SelectTask:
    grain, header = _grain(draft), draft.header
    with located(draft.file, draft.rendered):
        query, table = _bind(draft, tables, grain)
    reads = list(windows.reads(query))
    for name in header.depends_on:
        if name.lower() not in tables:
            raise draft.header_error(
                f'there is no table "{name}"', "depends_on", remedy=suggest(name, tables)
            )
        reads.append(windows.same_period(tables[name.lower()]))
    _check_column_names(draft, table)
    checks = _checks(draft, query, table)
    return SelectTask(
        name=draft.name,
        file=draft.file,
        grain=grain,
        outputs=(table,),
        reads=tuple(reads),
        code=code_hash(
            draft.fingerprint,
            grain,
            timezone,
            *(f"{c.name} {c.type}" for c in table.columns),
            *(f"{c.label} {c.fatal}" for c in checks),
        ),
        description=header.description.strip(),
        column_descriptions={name.lower(): text for name, text in header.columns.items()},
        header=header,
        checks=checks,
        query=query,
        rendered=draft.rendered,
    )


def _grain(draft: Draft) -> Grain:
    used, every = draft.rendered.bases(), draft.header.every
    needed = Grain.HOUR if "hr" in used else Grain.DAY if used else Grain.NONE
    if every and ((needed is Grain.HOUR and every is not Grain.HOUR) or (used and every is Grain.NONE)):
        raise draft.header_error(f"every: {every} does not go with {{{{ {max(used)} }}}} in the SQL", "every")
    return every or needed


def _bind(draft: Draft, tables: Mapping[str, Table], grain: Grain) -> tuple[Query, Table]:
    slots = draft.rendered.slots
    if draft.name not in syntax.tables_read(draft.statement):
        query = bind(draft.statement, Catalog(tables, slots))
        return query, _table(draft.name, query, grain)
    if grain is Grain.NONE:
        raise SqlError(
            f"{draft.name} reads itself, but has no earlier partitions",
            remedy="Use {{ ds }}, or another name.",
        )
    # Its columns depend on themselves. They start as NULLs, and widen until they stay the same.
    table = Table.by_period(draft.name, (), grain)
    query = bind(draft.statement, Catalog({**tables, draft.name: table}, slots, lenient=True))
    table = replace(
        table,
        columns=tuple(c for c in query.columns if c.name not in ("ds", "hr")[: len(table.partition_by)]),
    )
    for _ in range(types.MAX_PRECISION):
        query = bind(draft.statement, Catalog({**tables, draft.name: table}, slots))
        if table == (table := _table(draft.name, query, grain)):
            return query, table
    raise SqlError(f"the types of {draft.name}, which reads itself, never settle", remedy="CAST its columns.")


def _table(name: str, query: Query, grain: Grain) -> Table:
    names = [column.name for column in query.columns]
    if repeated := next((each for each in names if names.count(each) > 1), None):
        raise SqlError(f'two columns are named "{repeated}"', remedy="Rename one with AS.")
    table = Table.by_period(name, (), grain)
    added = {column.name for column in table.partition_by}
    columns = tuple(Column(c.name, types.storable(c.type)) for c in query.columns if c.name not in added)
    if not columns:
        raise SqlError("the SELECT has no columns but the partition's")
    return replace(table, columns=columns)


def _check_column_names(draft: Draft, table: Table) -> None:
    known, publish = [column.name for column in table.all_columns], draft.header.publish
    indexed = [*publish.key, *(name for index in publish.indexes for name in index)] if publish else []
    for key, names in (("columns", list(draft.header.columns)), ("publish", indexed)):
        for name in names:
            if name.lower() not in known:
                raise draft.header_error(
                    f'column "{name}" is not in {table.name}', key, name, remedy=suggest(name, known)
                )


def _checks(draft: Draft, query: Query, table: Table) -> tuple[Check, ...]:
    header, slots = draft.header, draft.rendered.slots
    selected, added = {column.name for column in query.columns}, ""
    for column in table.partition_by:
        value = f"'{slots.marker(Slot(column.name))}'"
        if column.name in selected:
            # The SELECT's own ds is not stored, so it must say what the partition says.
            agrees = (
                f"CAST({column.name} AS STRING) <=> {value}"
                if column.name == "ds"
                else f"hr + 0 <=> {value} + 0"
            )
            checks = header.checks.model_copy(update={"assertions": (*header.checks.assertions, agrees)})
            header = header.model_copy(update={"checks": checks})
        else:
            added += f", {value} AS {column.name}"
    produced = Table(table.name, tuple(Column(c.name, types.storable(c.type)) for c in query.columns))
    try:
        found = bind_checks(header, produced, added, Catalog({}, slots))
    except SqlError as error:
        raise draft.header_error(
            error.cause, "checks" if header.given("checks") else "warn", remedy=error.remedy
        ) from None
    return tuple(
        replace(check, label="the SELECT's ds and hr are the partition's")
        if slots.used_in(check.label)
        else check
        for check in found
    )
