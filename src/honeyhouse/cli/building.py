"""Commands on tasks: check, run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from honeyhouse.cli.shared import (
    DryRunOption,
    FormatOption,
    OutputFormat,
    counted,
    progress,
    say,
    workspace_of,
)
from honeyhouse.errors import UsageError, raise_all

if TYPE_CHECKING:
    from honeyhouse.building.run import RunResult
    from honeyhouse.planning.plan import RunRequest
    from honeyhouse.project.nodes import Project
    from honeyhouse.workspace import Workspace

commands = typer.Typer()
Variables = Annotated[
    list[str] | None, typer.Option("--var", metavar="K=V", help="Set a variable, over those in the files.")
]


def parse_variables(settings: list[str] | None) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings or ()]
    if wrong := [name for name, equals, _ in pairs if not (name and equals)]:
        raise UsageError(f'--var takes NAME=VALUE, not "{wrong[0]}"')
    return {name: value for name, _, value in pairs}


@commands.command()
def check(context: typer.Context, variables: Variables = None) -> None:
    """Validate the whole project without data, and list every error."""
    from honeyhouse.engines import scratch_engine
    from honeyhouse.jobs.templates import check_templates
    from honeyhouse.project.nodes import Source
    from honeyhouse.reports.check import check_reports
    from honeyhouse.validation import check

    workspace = workspace_of(context)
    project = workspace.project(parse_variables(variables))
    with scratch_engine(workspace.settings.timezone) as embedded:
        errors = check(project, workspace.engine, embedded)
    raise_all([*errors, *check_reports(project), *check_templates(project, workspace.engine)])
    sources = sum(isinstance(node, Source) for node in project.nodes.values())
    say(f"No errors in {counted(sources, 'source')} and {counted(len(project.nodes) - sources, 'task')}.")


@commands.command()
def run(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(help="Tasks or folders, each with what it reads. By default, all.")
    ] = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="D", help="One day, or one hour: 2024-03-01T07.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="D", help="The first day or hour.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="D", help="The last day or hour.")] = None,
    variables: Variables = None,
    force: Annotated[bool, typer.Option("--force", help="Build what is named even if it is fresh.")] = False,
    dry_run: DryRunOption = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Build what is missing or stale, and publish it."""
    from honeyhouse.building.step import Built
    from honeyhouse.cli.output import print_rows
    from honeyhouse.workspace import make_request

    request, workspace = make_request(names or (), date, start, end, force), workspace_of(context)
    project = workspace.project(parse_variables(variables))
    if dry_run:
        _show_plan(workspace, project, request, format)
        return
    outcome = run_with_progress(workspace, project, request)
    if outcome.built or format is not OutputFormat.TABLE:
        print_rows(Built._fields, outcome.built, format)
    report(outcome)


def run_with_progress(workspace: Workspace, project: Project, request: RunRequest) -> RunResult:
    with progress() as show:
        return workspace.run(
            project,
            request,
            lambda step, done, total: show(f"{step.node.name} {step.period.key}", done, total),
        )


def report(outcome: RunResult) -> None:
    _say_waiting(outcome.waiting)
    dropped = f" Dropped {len(outcome.dropped):,} that no longer had data." if outcome.dropped else ""
    if outcome.built or outcome.errors or dropped:
        say(f"Built {counted(len(outcome.built), 'partition')}.{dropped}")
    else:
        say("Nothing to build.")
    if outcome.stopped:
        say(f"Not run, because something upstream failed: {', '.join(outcome.stopped)}.")
    raise_all(outcome.errors)


def _say_waiting(waiting: dict[str, str]) -> None:
    for why in dict.fromkeys(waiting.values()):
        say(f"Waiting, as {why}: {', '.join(name for name in waiting if waiting[name] == why)}.")


def _show_plan(workspace: Workspace, project: Project, request: RunRequest, format: OutputFormat) -> None:
    from honeyhouse.cli.output import print_rows
    from honeyhouse.planning.plan import Reason

    plan = workspace.plan(project, request)
    rows: list[tuple[str, str, str]] = [
        (source.name, "*", "parse again") for source in workspace.sources_to_parse(project, request)
    ]
    for step in plan.steps:
        if step.reason is not Reason.TOUCH_UP:
            rows += (
                (table.name, table.partition_of(step.period), str(step.reason)) for table in step.node.tables
            )
    print_rows(("table", "partition", "reason"), rows, format)
    _say_waiting(plan.waiting)
    raise_all(plan.errors)
