"""`honeyhouse check`: every fault in a project's files, found with no data."""

from __future__ import annotations

from collections.abc import Collection

from honeyhouse.engines import scratch_engine
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, each_of
from honeyhouse.jobs.templates import check_templates
from honeyhouse.metrics.check import check_metrics
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.reports.check import check_reports
from honeyhouse.review.roles import check_roles
from honeyhouse.validation import check


def check_project(
    project: Project, engine: Engine, only: Collection[Node] | None = None
) -> list[HoneyhouseError]:
    """`engine` is the target's. With `only`, no other node's queries are tried on it, which saves time."""
    with scratch_engine(project.settings.timezone) as embedded:
        errors = check(project, engine, embedded, only)
        errors += check_metrics(project, embedded)
        if project.role is None:
            errors += check_roles(project, embedded)
    errors += [*check_reports(project), *check_templates(project, engine)]
    return [each for error in errors for each in each_of(error)]
