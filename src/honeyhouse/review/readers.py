"""The reports, metrics and templates that read each table, and those that the project's files would break."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from honeyhouse.engines import scratch_engine
from honeyhouse.errors import HoneyhouseError
from honeyhouse.jobs.templates import check_templates, sound_templates
from honeyhouse.metrics.check import check_metrics
from honeyhouse.metrics.files import MetricsFile, read_metrics
from honeyhouse.project.graph import Project
from honeyhouse.reports.check import check_reports
from honeyhouse.reports.files import read_reports
from honeyhouse.review.roles import check_roles


def readers_by_table(project: Project) -> dict[str, list[str]]:
    """By a table's name, the files that read it: directly, through a view, or through some metrics."""
    found: dict[str, list[str]] = {}
    for file, tables in sorted(_tables_by_file(project)):
        for table in tables:
            found.setdefault(table, []).append(file)
    return found


def tables_behind(project: Project, file: MetricsFile) -> set[str]:
    """The table that some metrics are of, or those of their view."""
    return project.library.tables_behind(file.metrics.table) if file.metrics else set()


def _tables_by_file(project: Project) -> Iterator[tuple[str, set[str]]]:
    by_metrics = {}
    for metrics in read_metrics(project.root):
        by_metrics[metrics.name] = tables_behind(project, metrics)
        yield metrics.file, by_metrics[metrics.name]
    for each in read_reports(project.root):
        if each.report:
            through_metrics = (by_metrics.get(name, ()) for name in each.report.metrics)
            yield each.file, set(each.report.tables).union(*through_metrics)
    library = project.library
    for template in sound_templates(project.root).values():
        # `broken_readers` tells what is wrong with it.
        with suppress(HoneyhouseError):
            query = template.query({name: each.example for name, each in template.header.params.items()})
            yield template.file, library.inputs_of(library.branch().expand(query))


def broken_readers(project: Project) -> list[HoneyhouseError]:
    """What `check` finds wrong in the reports, metrics, templates and roles."""
    with scratch_engine(project.settings.timezone) as engine:
        errors = [*check_metrics(project, engine), *check_reports(project)]
        return [*errors, *check_templates(project, engine), *check_roles(project, engine)]
