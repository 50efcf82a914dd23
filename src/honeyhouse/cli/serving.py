"""Commands that serve dashboards and jobs: serve, worker, job."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from honeyhouse.cli.shared import FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import UsageError, suggest
from honeyhouse.phrases import counted

if TYPE_CHECKING:
    from honeyhouse.state.jobs import Jobs

commands = typer.Typer()
job = typer.Typer(no_args_is_help=True, help="List and cancel anyone's jobs.")
commands.add_typer(job, name="job")


@commands.command()
def serve(
    context: typer.Context,
    host: Annotated[
        str, typer.Option(help="The address. On any but loopback, dashboards need a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port, or 0 for any that is free.")] = 8000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the jobs to other workers.")] = False,
) -> None:
    """Serve the dashboards and the job API, until Ctrl-C."""
    from honeyhouse.servers import listen
    from honeyhouse.web import server
    from honeyhouse.web.service import Service, following_settings
    from honeyhouse.workers.worker import Worker

    def announce(url: str, link: str | None) -> None:
        print(f"Honeyhouse is at {url}", flush=True)
        if link:
            say(f"To query and to edit, sign in with {link}")
        say(f"{'Programs' if link else 'Dashboards and jobs'} need a token: honeyhouse token create NAME")

    workspace = workspace_of(context)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        service = Service(workspace)
        services = following_settings(service, workspace.reopened)
        if no_worker:
            server.serve(services, listener, announce)
        else:
            with Worker(workspace, service.submitted, workspace.reopened).in_background():
                server.serve(services, listener, announce)


@commands.command()
def worker(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Stop when no job is waiting.")] = False,
) -> None:
    """Run submitted jobs, until Ctrl-C."""
    from honeyhouse.workers.worker import Worker

    workspace = workspace_of(context)
    with closing(Worker(workspace, reopen=workspace.reopened)) as running, suppress(KeyboardInterrupt):
        if once:
            say(f"Ran {counted(running.drain(), 'job')}.")
        else:
            say("Waiting for jobs.")
            running.serve()


@contextmanager
def jobs_of(context: typer.Context) -> Iterator[Jobs]:
    """The queue of the target, or of the environment."""
    from honeyhouse.state.database import Database
    from honeyhouse.state.jobs import Jobs
    from honeyhouse.state.migrations import migrate

    workspace = workspace_of(context)
    with closing(Database(workspace.pages_database)) as database:
        migrate(database)
        yield Jobs(database, workspace.settings.jobs.keep)


@job.command("list")
def list_jobs(
    context: typer.Context,
    status: Annotated[str | None, typer.Option(metavar="S", help="Such as pending or running.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="So many of the newest.")] = 50,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show everyone's jobs, newest first. Times are in UTC."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.state.jobs import JobStatus

    if status and status.lower() not in tuple(JobStatus):
        raise UsageError(f'there is no status "{status}"', remedy=suggest(status, JobStatus))
    with jobs_of(context) as jobs:
        found = jobs.of(None, status and status.lower(), limit, 0)
    rows = []
    for each in found:
        asked = each.request.template or each.request.sql_text or ""
        if format is OutputFormat.TABLE:
            asked = textwrap.shorten(asked[:1000], 80)
        rows.append((each.id, each.owner, each.status, each.created_at.replace(microsecond=0), asked))
    print_rows(("id", "owner", "status", "created_at", "asked"), rows, format)


@job.command()
def cancel(context: typer.Context, job_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Cancel a job, whoever's it is."""
    with jobs_of(context) as jobs:
        found = jobs.get(job_id)
        if found is None:
            raise UsageError(f'there is no job "{job_id}"', remedy="See `honeyhouse job list`.")
        jobs.cancel(job_id)
    say("Cancelled it." if found.is_open else f"It has ended already: {found.status}.")
