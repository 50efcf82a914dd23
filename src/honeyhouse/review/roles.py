"""Validating the roles against the project: their names, conditions and hidden columns. It needs no data."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from honeyhouse import config
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, ProjectError, suggest
from honeyhouse.hiveql.tables import Table
from honeyhouse.jobs.templates import template_files
from honeyhouse.lineage.columns import trace
from honeyhouse.periods import ALWAYS
from honeyhouse.project.files import task_name
from honeyhouse.project.graph import Project
from honeyhouse.project.restricting import RowCondition
from honeyhouse.querying import python_functions
from honeyhouse.reports.files import read_reports
from honeyhouse.reports.model import slug
from honeyhouse.roles import RoleSettings, role_named
from honeyhouse.settings import FILE

# The keys and positions that lead to a place in the settings, and what is wrong there.
_Fault = tuple[list[str | int], HoneyhouseError]


def check_roles(project: Project, embedded: Engine) -> Iterator[HoneyhouseError]:
    """Every fault in the roles, and in what names one."""
    settings = project.settings
    faults = [fault for name in settings.roles for fault in _faults(project, name, embedded)]
    for at, admission in enumerate(settings.sign_in.people):
        if admission.role and admission.role not in settings.roles:
            faults.append((["sign_in", "people", at], _unknown("role", admission.role, settings.roles)))
    yield from _located(project, faults)
    for file in read_reports(project.root):
        if file.report and file.report.send and (name := file.report.send.role):
            line = config.locate(file.text, ["send", "role"])
            if name not in settings.roles:
                yield _unknown("role", name, settings.roles).at(file.file, line)
            elif file.name not in map(slug, settings.roles[name].reports):
                yield ProjectError(f"the role {name} does not have this report", file=file.file, line=line)


def warnings_of_roles(project: Project) -> Iterator[HoneyhouseError]:
    """Where a role has, in one table, what it is denied in a table that this is made from."""
    roles = project.settings.roles
    yield from _located(project, [each for name in roles for each in _side_doors(project, name, roles[name])])


def _located(project: Project, faults: list[_Fault]) -> Iterator[HoneyhouseError]:
    for path, error in faults:
        line = config.locate(config.read_text(project.root / FILE, FILE), path)
        yield ProjectError(
            f"{'.'.join(map(str, path))}: {error.cause}", file=FILE, line=line, remedy=error.remedy
        )


def _faults(project: Project, name: str, embedded: Engine) -> Iterator[_Fault]:
    role = role_named(project.settings.roles, name)
    reports = [each.name for each in read_reports(project.root)]
    for report in role.allowed.reports:
        if slug(report) not in reports:
            yield ["roles", name, "reports"], _unknown("report", report, reports)
    templates = template_files(project.root)
    for template in role.allowed.templates:
        if task_name(template) not in templates:
            yield ["roles", name, "templates"], _unknown("template", template, templates)
    for table in role.allowed.tables:
        path: list[str | int] = ["roles", name, "tables", table]
        if table in project.library.views:
            beneath = ", ".join(sorted(project.library.tables_behind(table)))
            yield (
                path,
                ProjectError("a view follows its tables", remedy=f"Name these in its place: {beneath}."),
            )
        elif table in project.tables:
            try:
                _check_rule(project, name, project.tables[table], embedded)
            except HoneyhouseError as error:
                yield path, error
        elif table not in project.writers:
            yield path, _unknown("table", table, project.tables)


def _check_rule(project: Project, name: str, table: Table, embedded: Engine) -> None:
    role = role_named(project.settings.roles, name)
    rule = role.allowed.tables[table.name]
    columns = [each.name for each in table.all_columns]
    for column in rule.hide:
        if column not in columns:
            raise _unknown("column", column, columns)
    if rule.rows:
        # Its own error says more than the refusal that a reader gets.
        RowCondition(rule.rows, "", project.library.functions)(table, "t")
    try:
        query = project.under(role).library.whole_table(table, ())
    except ProjectError as error:
        raise ProjectError(error.cause) from None
    python_functions.validate(embedded, query, ALWAYS)


def _side_doors(project: Project, name: str, role: RoleSettings) -> Iterator[_Fault]:
    hidden = {f"{table}.{column}" for table, rule in role.tables.items() for column in rule.hide}
    for table, rule in role.tables.items():
        if table not in project.tables:
            continue
        path: list[str | int] = ["roles", name, "tables", table]
        writer = project.writers[table]
        source = project.sources.get(writer.name)
        if source and table == source.rejects.name:
            if not (source.name in role.tables and role.tables[source.name].is_open):
                yield path, ProjectError(f"it has whole records of {source.name}, which the role does not")
            continue
        for column in project.tables[table].columns:
            # A count of hidden values is not one of them.
            if column.name not in rule.hide and column.type.is_text:
                origins = {each.source for each in trace(project, f"{table}.{column.name}")}
                if found := sorted(hidden.intersection(origins)):
                    yield path, ProjectError(f"{column.name} is made from {found[0]}, which the role hides")


def _unknown(kind: str, name: str, known: Collection[str]) -> ProjectError:
    return ProjectError(f'there is no {kind} "{name}"', remedy=suggest(name, known))
