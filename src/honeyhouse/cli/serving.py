"""Commands that serve dashboards and jobs: serve, worker, token."""

from __future__ import annotations

from contextlib import closing, suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from honeyhouse.cli.shared import FormatOption, OutputFormat, counted, say, workspace_of

if TYPE_CHECKING:
    from honeyhouse.state.tokens import Tokens

commands = typer.Typer()
token = typer.Typer(no_args_is_help=True, help="Make, list and revoke bearer tokens.")
commands.add_typer(token, name="token")


class TokenScope(StrEnum):
    """What a bearer token lets its holder use."""

    REPORTS = "reports"
    TEMPLATES = "templates"
    SQL = "sql"
    DOCUMENTS = "documents"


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
    from honeyhouse.jobs.worker import Worker
    from honeyhouse.servers import listen
    from honeyhouse.web import server
    from honeyhouse.web.service import Service, following_settings

    def announce(url: str, is_open: bool) -> None:
        print(f"Honeyhouse is at {url}", flush=True)
        say(f"{'Jobs' if is_open else 'Dashboards and jobs'} need a token: honeyhouse token create NAME")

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
    """Run submitted jobs, one at a time, until Ctrl-C."""
    from honeyhouse.jobs.worker import Worker

    workspace = workspace_of(context)
    with closing(Worker(workspace, reopen=workspace.reopened)) as running, suppress(KeyboardInterrupt):
        if once:
            say(f"Ran {counted(running.drain(), 'job')}.")
        else:
            say("Waiting for jobs.")
            running.serve()


def _tokens(context: typer.Context) -> Tokens:
    from honeyhouse.state.tokens import Tokens

    return Tokens(workspace_of(context).ledger.database)


@token.command()
def create(
    context: typer.Context,
    name: str,
    scope: Annotated[
        TokenScope,
        typer.Option(
            case_sensitive=False,
            help="Only dashboards; only templates; those and any SQL; or writes to the recommender.",
        ),
    ] = TokenScope.SQL,
) -> None:
    """Print a new token. Only its hash is kept."""
    print(_tokens(context).create(name, scope))
    say(f"This is the token {name}, with the scope {scope}. It cannot be shown again.")


@token.command("list")
def list_(context: typer.Context, format: FormatOption = OutputFormat.TABLE) -> None:
    """Show the tokens' names and scopes."""
    from honeyhouse.cli.output import print_rows

    rows = (
        (each.name, each.scope, each.created_at.replace(microsecond=0)) for each in _tokens(context).all()
    )
    print_rows(("name", "scope", "created_at"), rows, format)


@token.command()
def revoke(context: typer.Context, name: str) -> None:
    """End a token, at once."""
    _tokens(context).revoke(name)
    say(f"Revoked the token {name}.")
