"""Validating the reports against the project's published tables and metrics. It needs no data."""

from __future__ import annotations

from collections.abc import Iterator

from honeyhouse import config
from honeyhouse.errors import Forbidden, HoneyhouseError, ProjectError, each_of, suggest
from honeyhouse.metrics.check import bind_unbuilt
from honeyhouse.metrics.files import UnknownMetrics, metrics_named, metrics_of
from honeyhouse.monitoring.mail import addresses
from honeyhouse.project.graph import Project
from honeyhouse.reports.files import FOLDER, Report, read_reports
from honeyhouse.reports.metric_requests import MetricPanel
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
            check_panel(project, panel)
        except ProjectError as error:
            yield ["panels", at], ProjectError(f'"{panel.title}": {error.cause}', remedy=error.remedy)
    for recipient in report.send.to if report.send else ():
        try:
            # A variable may be set only where the mail is sent.
            if "${" not in recipient:
                addresses(recipient, FOLDER)
        except ProjectError as error:
            yield ["send", "to"], ProjectError(error.cause)
    if (columns := _filterable(project, report)) is not None:
        for name in report.filters:
            if name not in columns:
                cause = f'no table of the report has the column "{name}"'
                yield ["filters"], ProjectError(cause, remedy=suggest(name, columns))


def _filterable(project: Project, report: Report) -> set[str] | None:
    """The columns and dimensions of all that a report reads. None if a fault hides some."""
    metrics = {each.name: each.metrics for each in metrics_of(project) if each.metrics}
    tables = set(filter(project.library.allows, project.tables))
    if set(report.tables) - tables or set(report.metrics) - metrics.keys():
        return None
    try:
        visible = [project.library.visible_columns(project.tables[name]) for name in report.tables]
    except Forbidden:
        return None
    columns = {column.name for listed in visible for column in listed}
    return columns.union(*(metrics[name].dimensions for name in report.metrics))


def check_panel(project: Project, panel: Panel) -> None:
    """Raise a panel's first fault. One that lies in another file is left to that file's own check."""
    if panel.metrics:
        _check_metric_panel(project, panel)
    else:
        _check_table_panel(project, panel)


def _check_metric_panel(project: Project, panel: Panel) -> None:
    try:
        if bound := bind_unbuilt(project, metrics_named(project, panel.metrics)):
            MetricPanel(panel, bound)
    except UnknownMetrics as error:
        raise ProjectError(error.cause, remedy=error.remedy) from None
    except HoneyhouseError as error:
        if not any(each.file for each in each_of(error)):
            raise


def _check_table_panel(project: Project, panel: Panel) -> None:
    project.library.require(panel.table)
    node = project.writers.get(panel.table)
    if node and node.is_broken:
        return  # Its own errors are listed.
    if node is None or panel.table not in project.tables:
        raise ProjectError(
            f'there is no table "{panel.table}"',
            remedy=suggest(panel.table, filter(project.library.allows, project.tables)),
        )
    if not node.header.publish or node.header.publish.existing:
        where = node.file if node.name in project.tasks else "a task that reads it"
        raise ProjectError(
            f"{panel.table} is not published, and a panel's table must be in the database",
            remedy=f"Put `publish: true` in the header of {where}, or define metrics on it.",
        )
    source = Published(panel.table, project.tables[panel.table], ()).under(project.library.restriction)
    check_sums(project, PANEL_TYPES[panel.type].query(panel, source))
