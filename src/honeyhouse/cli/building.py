"""Commands on tasks: check, run, drop."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from honeyhouse.cli.shared import (
    DryRunOption,
    FormatOption,
    OutputFormat,
    progress,
    say,
    workspace_of,
)
from honeyhouse.errors import UsageError, raise_all
from honeyhouse.phrases import counted

if TYPE_CHECKING:
    from honeyhouse.building.results import RunResult
    from honeyhouse.planning.request import RunRequest
    from honeyhouse.project.graph import Project
    from honeyhouse.workspace import Workspace

commands = typer.Typer()
Variables = Annotated[
    list[str] | None, typer.Option("--var", metavar="K=V", help="Set a variable, over those in the files.")
]
DateOption = Annotated[
    str | None, typer.Option("--date", metavar="D", help="One day, or one hour: 2024-03-01T07.")
]
StartOption = Annotated[str | None, typer.Option("--from", metavar="D", help="The first day or hour.")]
EndOption = Annotated[str | None, typer.Option("--to", metavar="D", help="The last day or hour.")]


def parse_variables(settings: list[str] | None) -> dict[str, str]:
    """The values of --var, by name."""
    pairs = [setting.partition("=") for setting in settings or ()]
    if wrong := [name for name, equals, _ in pairs if not (name and equals)]:
        raise UsageError(f'--var takes NAME=VALUE, not "{wrong[0]}"')
    return {name: value for name, _, value in pairs}


@commands.command()
def check(context: typer.Context, variables: Variables = None) -> None:
    """Validate the whole project without data, and list every error."""
    from honeyhouse.review.checking import check_project
    from honeyhouse.review.roles import warnings_of_roles
    from honeyhouse.slips import find_slips

    workspace = workspace_of(context)
    project = workspace.project(parse_variables(variables))
    errors = check_project(project, workspace.engine)
    for slip in (*find_slips(project), *warnings_of_roles(project)):
        say(f"Warning: {slip}")
    raise_all(errors)
    sources = len(project.sources)
    say(f"No errors in {counted(sources, 'source')} and {counted(len(project.nodes) - sources, 'task')}.")


@commands.command()
def run(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(help="Tasks or folders, each with what it reads. By default, all.")
    ] = None,
    date: DateOption = None,
    start: StartOption = None,
    end: EndOption = None,
    variables: Variables = None,
    force: Annotated[bool, typer.Option("--force", help="Build what is named even if it is fresh.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, max=64, metavar="N", help="Take so many steps side by side."),
    ] = None,
    dry_run: DryRunOption = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Build what is missing or stale, and publish it."""
    from honeyhouse.idle import unless_idle

    def request() -> RunRequest:
        from honeyhouse.planning.request import make_request

        return make_request(names or (), date, start, end, force)

    def build() -> RunResult:
        asked = request()
        return run_with_progress(workspace, workspace.project(parse_variables(variables)), asked, jobs)

    workspace = workspace_of(context)
    if dry_run:
        _show_plan(workspace, workspace.project(parse_variables(variables)), request(), format)
        return
    if date or start or end or variables or force:
        outcome = build()
    else:
        outcome = unless_idle(workspace, tuple(names or ()), build)
    if outcome.built or format is not OutputFormat.TABLE:
        from honeyhouse.cli.output import print_rows

        print_rows(outcome.columns, (each[: len(outcome.columns)] for each in outcome.built), format)
    report(outcome)


@commands.command()
def drop(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(help="Tasks or folders. What reads them is not dropped.")],
    date: DateOption = None,
    start: StartOption = None,
    end: EndOption = None,
    dry_run: DryRunOption = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Drop some periods of a task, from the database too, even if they cannot be rebuilt."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.planning.request import make_request

    if not (date or start or end):
        raise UsageError("there is no period to drop", remedy="Give --date, or --from and --to.")
    workspace = workspace_of(context)
    outcome = workspace.drop(
        workspace.project(), make_request(names, date, start, end, False), dry_run=dry_run
    )
    if outcome.dropped or format is not OutputFormat.TABLE:
        print_rows(("table", "partition"), ((each.table, each.partition) for each in outcome.dropped), format)
    say(f"{'Would drop' if dry_run else 'Dropped'} {counted(len(outcome.dropped), 'partition')}.")
    raise_all(outcome.errors)


def run_with_progress(
    workspace: Workspace, project: Project, request: RunRequest, jobs: int | None = None
) -> RunResult:
    """Run, with a bar if there is a terminal."""
    from honeyhouse.background import cancelling_on_interrupt

    with progress() as show, cancelling_on_interrupt(workspace.cancel):
        return workspace.run(
            project,
            request,
            jobs=jobs,
            on_progress=lambda running, done, total: show(", ".join(map(str, running)), done, total),
        )


def report(outcome: RunResult) -> None:
    """Say what came of a run, and raise its errors."""
    from honeyhouse.periods import describe_periods

    _say_waiting(outcome.waiting)
    for name, periods in outcome.outdated.items():
        what = f"{name} {describe_periods(periods)}".strip()
        say(f"{what} is frozen, as its input has expired. It stays as earlier code built it.")
    for name, periods in outcome.left_behind.items():
        what = f"{name} {describe_periods(periods)}".strip()
        say(f"{what} is frozen, as some of its input has expired. It misses data that has come since.")
    dropped = f" Dropped {len(outcome.dropped):,} that no longer had data." if outcome.dropped else ""
    if outcome.built or outcome.errors or dropped:
        count = sum(each.reused for each in outcome.built)
        reused = f" Of them, {count:,} came from an environment." if count else ""
        say(f"Built {counted(len(outcome.built), 'partition')}.{reused}{dropped}")
    else:
        say("Nothing to build.")
    if outcome.stopped:
        say(f"Not run, because something upstream failed: {', '.join(outcome.stopped)}.")
    raise_all(outcome.errors)


def _say_waiting(waiting: Mapping[str, str]) -> None:
    for why in dict.fromkeys(waiting.values()):
        say(f"Waiting, as {why}: {', '.join(name for name in waiting if waiting[name] == why)}.")


def _show_plan(workspace: Workspace, project: Project, request: RunRequest, format: OutputFormat) -> None:
    from honeyhouse.cli.output import print_rows
    from honeyhouse.planning.steps import Reason

    plan = workspace.plan(project, request)
    rows = [(source, "*", "parse again") for source in plan.reparsed]
    rows += [(task, "*", "rename") for task in plan.renamed]
    for step in plan.steps:
        if step.reason is not Reason.TOUCH_UP:
            rows += (
                (table.name, table.partition_of(step.period), str(step.reason)) for table in step.node.tables
            )
    print_rows(("table", "partition", "reason"), rows, format)
    _say_waiting(plan.waiting)
    raise_all(plan.errors)
