"""The command that brings an existing warehouse along: adopt."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from honeyhouse.cli.shared import FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import ProjectError, install

commands = typer.Typer()


@commands.command()
def adopt(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A folder of .sh, .hql and .sql files. None is run.")],
    encoding: Annotated[str, typer.Option(help="The encoding of its files, such as gbk.")] = "utf-8",
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Write tasks and descriptors from a Hive warehouse's scripts, and say what became of each."""
    from honeyhouse.cli.output import print_rows

    try:
        from honeyhouse.adopt.adoption import adopt
    except ModuleNotFoundError as error:
        raise ProjectError(f"adopt needs the package {error.name}", remedy=install("adopt")) from None

    rows = adopt(workspace_of(context).root, folder, encoding)
    print_rows(["file", "status", "note"], rows, format)
    counts = Counter(row.status for row in rows)
    say(
        f"Adopted: {counts['adopted']:,}. Needs work: {counts['needs work']:,}."
        f" Skipped: {counts['skipped']:,}. Next: honeyhouse check"
    )
