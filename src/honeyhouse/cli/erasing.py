"""The command that removes people: erase."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from honeyhouse.cli.shared import DryRunOption, FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import UsageError, raise_all

commands = typer.Typer()


@commands.command()
def erase(
    context: typer.Context,
    people: Annotated[
        list[str] | None, typer.Argument(metavar="KIND=VALUE...", help="Such as user=ann or ip=192.0.2.1.")
    ] = None,
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="One KIND=VALUE on each line. - is standard input."),
    ] = None,
    dry_run: DryRunOption = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Remove people's records from every place, for good."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.erasure import erasing
    from honeyhouse.erasure.report import Change

    typed = [*(people or ()), *(_lines_of(file) if file else ())]
    report = erasing.erase(workspace_of(context), typed, dry_run=dry_run)
    if report.changes or format is not OutputFormat.TABLE:
        print_rows(Change._fields, report.changes, format)
    if not (report.changes or report.errors):
        say(
            "Nothing of them was found."
            + ("" if dry_run else " It will be left out if it is delivered later.")
        )
    for note in report.notes:
        say(note)
    raise_all(report.errors)
    if dry_run:
        say("That is what would be done. Nothing was changed.")


def _lines_of(file: str) -> list[str]:
    try:
        content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        lines = content.decode("utf-8-sig").splitlines()
    except OSError as error:
        raise UsageError(str(error.strerror), file=file) from None
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text", file=file, remedy="Save it as UTF-8.") from None
    # A spreadsheet pads its rows with separators, and files that were joined have a BOM inside.
    people = (line.strip().strip("\ufeff,; \t") for line in lines)
    return [each for each in people if each and not each.startswith("#")]
