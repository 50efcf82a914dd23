"""Commands that keep a warehouse running: airflow, expire, doctor."""

from __future__ import annotations

import signal
from contextlib import suppress
from typing import Annotated

import typer

from honeyhouse.cli.shared import DryRunOption, FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import UsageError
from honeyhouse.phrases import counted

commands = typer.Typer()
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@commands.command()
def airflow(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8080,
) -> None:
    """Run a local Airflow for this project, until Ctrl-C."""
    from honeyhouse.airflow.local import USER, LocalAirflow

    def stop(*_: object) -> None:
        # A second Ctrl-C must not cut the stopping short, and leave services behind.
        for each in _STOPS:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    workspace = workspace_of(context)
    local = LocalAirflow(workspace.root, workspace.target.name, port)
    for each in _STOPS:
        is_under_nohup = each == signal.SIGHUP and signal.getsignal(each) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(each, stop)
    say("Starting Airflow...")
    with suppress(KeyboardInterrupt), local.running():
        print(f"Airflow is at {local.url}")
        print(f"Log in as {USER}, with the password in {local.password_file}", flush=True)
        local.watch()
    say("Airflow has stopped.")


@commands.command()
def expire(
    context: typer.Context,
    orphans: Annotated[
        bool,
        typer.Option("--orphans", help="Instead, drop the tables of deleted tasks, from the database too."),
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="With --orphans, drop even history that cannot be rebuilt.")
    ] = False,
    dry_run: DryRunOption = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Drop the partitions that are past their retention."""
    from honeyhouse.cli.output import print_rows

    if force and not orphans:
        raise UsageError("--force goes only with --orphans")
    dropped = workspace_of(context).expire(orphans=orphans, force=force, dry_run=dry_run)
    if dropped or format is not OutputFormat.TABLE:
        print_rows(("table", "partition", "rows"), (each[:3] for each in dropped), format)
    say(f"{'Would drop' if dry_run else 'Dropped'} {counted(len(dropped), 'partition')}.")


@commands.command()
def doctor(
    context: typer.Context,
    send: Annotated[bool, typer.Option("--send", help="Send a test alert to each channel too.")] = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Try each of the target's connections and rights, and say what is wrong."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.doctor import Finding, examine

    findings = []
    for each in examine(workspace_of(context), send=send):
        findings.append(each)
        # A server that is down takes long to say so, and a table would cut its message short.
        if format is OutputFormat.TABLE:
            print(f"{each.status:6}  {each.part}: {each.about}", flush=True)
    if format is not OutputFormat.TABLE:
        print_rows(Finding._fields, findings, format)
    if failed := sum(each.status == "failed" for each in findings):
        say(f"Found {counted(failed, 'problem')}.")
        raise typer.Exit(1)
    say("Found no problem.")
