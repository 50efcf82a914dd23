"""Validating the reports against the tables that the project publishes. It needs no data."""

from __future__ import annotations

from collections.abc import Iterator

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError, ProjectError, each_of, suggest
from honeyhouse.project.graph import Project
from honeyhouse.reports.files import Report, read_reports
from honeyhouse.reports.model import Panel
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.reports.published import Published
from honeyhouse.reports.sums import check_sums

# The keys and positions that lead to a place in a YAML file.
_KeyPath = list[str | int]


def check_reports(project: Project) -> Iterator[HoneyhouseError]:
    """Every fault in the project's reports, with its file and line."""
    for each in read_reports(project.root):
        if each.error:
            yield from each_of(each.error)
        if each.report:
            for path, error in _faults(project, each.report):
                yield error.at(each.file, config.locate(each.text, path))


def _faults(project: Project, report: Report) -> Iterator[tuple[_KeyPath, HoneyhouseError]]:
    for at, panel in enumerate(report.panels):
        try:
            _check_panel(project, panel)
        except ProjectError as error:
            yield ["panels", at], ProjectError(f'"{panel.title}": {error.cause}', remedy=error.remedy)
    if all(name in project.tables for name in report.tables):
        columns = {column.name for name in report.tables for column in project.tables[name].all_columns}
        for name in report.filters:
            if name not in columns:
                cause = f'no table of the report has the column "{name}"'
                yield ["filters"], ProjectError(cause, remedy=suggest(name, columns))


def _check_panel(project: Project, panel: Panel) -> None:
    node = project.writers.get(panel.table)
    if node and node.is_broken:
        return  # Its own errors are listed.
    if node is None or panel.table not in project.tables:
        raise ProjectError(f'there is no table "{panel.table}"', remedy=suggest(panel.table, project.tables))
    if not node.header.publish:
        where = node.file if node.name in project.tasks else "a task that reads it"
        raise ProjectError(
            f"{panel.table} is not published, and a report reads only the database",
            remedy=f"Put `publish: true` in the header of {where}.",
        )
    source = Published(panel.table, project.tables[panel.table], ())
    check_sums(project, PANEL_TYPES[panel.type].query(panel, source))
