"""The command line: options in, rows and messages out. It holds no warehouse logic."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from honeyhouse.cli import (
    access,
    adopting,
    asking,
    building,
    changing,
    collecting,
    erasing,
    loading,
    new_project,
    operating,
    reading,
    recommending,
    serving,
    telling,
    testing,
)
from honeyhouse.cli.shared import Invocation, say
from honeyhouse.errors import HoneyhouseError, UsageError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    new_project,
    adopting,
    loading,
    building,
    testing,
    changing,
    reading,
    asking,
    telling,
    operating,
    erasing,
    collecting,
    serving,
    access,
    recommending,
):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"honeyhouse {version('honeyhouse')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    project: Annotated[
        Path | None,
        typer.Option(
            "--project",
            "-p",
            envvar="HONEYHOUSE_PROJECT",
            help="The project's folder. By default, the nearest one at or above here.",
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option("--target", "-t", help="A target of warehouse.yaml. By default, local.")
    ] = None,
    environment: Annotated[
        str | None,
        typer.Option(
            "--env",
            envvar="HONEYHOUSE_ENV",
            metavar="NAME",
            help="Work in an environment, which holds only what differs from the target.",
        ),
    ] = None,
    role: Annotated[
        str | None,
        typer.Option(
            "--role", metavar="ROLE", help="For query, export, metrics and report: see what a role sees."
        ),
    ] = None,
    user: Annotated[
        str, typer.Option("--user", metavar="NAME", help="With --role, its current_user().")
    ] = "",
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of a failure.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Honeyhouse turns raw logs into scheduled, published metrics."""
    context.obj = Invocation(project, target, environment)
    context.call_on_close(context.obj.close)
    context.obj.enter(context.invoked_subcommand or "")
    if role is not None or user:
        context.obj.take_role(context.invoked_subcommand or "", role, user)


class _Messages(logging.Handler):
    """Prints the library's log records as plain messages."""

    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    """Run the command line. A wrong argument exits with 2, and any other failure with 1."""
    # Modules and syntax trees are many small objects that live long, and need not be searched often.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Whatever the locale, as under cron.
    logger = logging.getLogger("honeyhouse")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Messages())
    # As an exception, a polite kill lets leases and staged files be given back.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        app(prog_name="honeyhouse")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        if isinstance(error, HoneyhouseError | OSError):
            say(str(error))
        else:
            say(f"Honeyhouse itself failed: {error!r}. `honeyhouse --debug ...` shows where.")
        sys.exit(2 if isinstance(error, UsageError) else 1)
