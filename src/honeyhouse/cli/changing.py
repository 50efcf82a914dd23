"""Commands for trying a change before it is made: plan, diff, env."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from honeyhouse.cli.building import (
    DateOption,
    EndOption,
    StartOption,
    Variables,
    parse_variables,
    run_with_progress,
)
from honeyhouse.cli.shared import FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import UsageError, raise_all

if TYPE_CHECKING:
    from honeyhouse.planning.request import RunRequest
    from honeyhouse.project.graph import Project
    from honeyhouse.workspace import Workspace

commands = typer.Typer()
env = typer.Typer(no_args_is_help=True, help="List and drop environments.")
commands.add_typer(env, name="env")


class PlanFormat(StrEnum):
    """The values of `plan --format`."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"


@commands.command()
def plan(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(help="Tasks or folders. By default, all.")] = None,
    date: DateOption = None,
    start: StartOption = None,
    end: EndOption = None,
    variables: Variables = None,
    format: Annotated[
        PlanFormat, typer.Option("--format", case_sensitive=False, help="Markdown suits a pull request.")
    ] = PlanFormat.TABLE,
) -> None:
    """Tell what the target's next run would change, what that breaks, and how long it would take."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.hiveql.plain import for_reading
    from honeyhouse.planning.request import make_request
    from honeyhouse.review.markdown import as_markdown
    from honeyhouse.review.outlook import TableChange, outlook

    request = make_request(names or (), date, start, end, False)
    workspace = workspace_of(context)
    found = outlook(workspace, workspace.project(parse_variables(variables)), request)
    if format is PlanFormat.MARKDOWN:
        print(as_markdown(found), end="")
    else:
        if format is not PlanFormat.TABLE:
            print_rows(TableChange._fields, found.changes, OutputFormat(format))
        elif found.changes:
            print_rows(TableChange._fields, map(for_reading, found.changes), OutputFormat.TABLE)
        for message in (
            found.summary,
            *(f"Breaks {each}" for each in found.breaks),
            *found.frozen,
            *found.notes,
        ):
            say(message)
    raise_all(found.errors)


@commands.command()
def diff(
    context: typer.Context,
    task: Annotated[
        str | None, typer.Argument(help="By default, all that has changed and what reads it.")
    ] = None,
    date: DateOption = None,
    start: StartOption = None,
    end: EndOption = None,
    against: Annotated[
        str | None,
        typer.Option(
            "--against", metavar="TABLE", help="Compare the task's table, as it was built, with this one."
        ),
    ] = None,
    variables: Variables = None,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Build aside, and show the rows, columns and totals that a run would change."""
    from honeyhouse.planning.request import make_request

    request = make_request((), date, start, end, False)
    if against and (not task or start or end):
        raise UsageError("--against takes a task, and no range but --date")
    workspace = workspace_of(context)
    project = workspace.project(parse_variables(variables))
    if task is None:
        _diff_of_all(workspace, project, request, format)
        return
    workspace.require_environment()
    if against:
        _diff_against(workspace, project, task, against, request, format)
    else:
        _diff_of_task(workspace, project, task, request, format)


def _diff_of_all(workspace: Workspace, project: Project, request: RunRequest, format: OutputFormat) -> None:
    from honeyhouse.cli.diffs import print_diffs, teller
    from honeyhouse.periods import describe_periods
    from honeyhouse.review.comparing import compare_all

    found = compare_all(workspace, project, request, lambda trial: run_with_progress(trial, project, request))
    print_diffs(found.tables, found.totals, format)
    tell = teller(format)
    if not (found.tables or found.run.errors):
        tell("No code differs from what the target last built its tables with.")
    compared = {project.writers[table.name].name for table in found.tables}
    for name, periods in found.run.outdated.items():
        if name in compared:
            what = f"{name} {describe_periods(periods)}".strip()
            tell(f"{what} is frozen, and so does not change.")
    if found.run.stopped:
        say(f"Not compared, because something upstream failed: {', '.join(found.run.stopped)}.")
    raise_all(found.run.errors)


def _diff_of_task(
    workspace: Workspace, project: Project, task: str, request: RunRequest, format: OutputFormat
) -> None:
    from honeyhouse.cli.diffs import print_diffs, teller
    from honeyhouse.review.comparing import stale_inputs
    from honeyhouse.testing.diff import diff, task_named

    tell = teller(format)
    node = task_named(project, task)
    if stale := stale_inputs(workspace, project, node, request):
        tell(
            f"The input of {node.name} is stale: a run would first change {', '.join(stale)}. This compares"
            " it on the input as it is. `honeyhouse diff`, with no task, follows every edit."
        )
    found = diff(workspace.run_context(project), workspace.target_engine, task, request)
    print_diffs(list(found.tables.values()), (), format)
    tell(f"Downstream: {', '.join(found.downstream) or 'nothing'}.")


def _diff_against(
    workspace: Workspace, project: Project, task: str, against: str, request: RunRequest, format: OutputFormat
) -> None:
    from honeyhouse.cli.diffs import print_diffs, teller
    from honeyhouse.testing.against import diff_against

    found = diff_against(workspace.run_context(project), task, against, request.first, workspace.plain_engine)
    print_diffs([found], (), format)
    if found.partitions:
        teller(format)(f"A removed row is only in {against}, and an added one only in the task's table.")


@env.command("list")
def list_(context: typer.Context, format: FormatOption = OutputFormat.TABLE) -> None:
    """Show the target's environments, and what each has built."""
    from zoneinfo import ZoneInfo

    from honeyhouse.cli.output import print_rows
    from honeyhouse.environments.tidying import Summary, summaries
    from honeyhouse.hiveql.plain import for_reading

    workspace = workspace_of(context)
    found = summaries(workspace.ledger, ZoneInfo(workspace.settings.timezone))
    print_rows(Summary._fields, map(for_reading, found) if format is OutputFormat.TABLE else found, format)


@env.command()
def drop(context: typer.Context, name: str) -> None:
    """Remove an environment. What the target has taken over from it stays."""
    from honeyhouse.state.environments import environment_name

    name = environment_name(name)
    workspace = workspace_of(context)
    workspace.ledger.environments.require(name)
    workspace.drop_environment(name)
    say(f"Dropped the environment {name}.")
