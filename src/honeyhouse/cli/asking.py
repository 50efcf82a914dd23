"""The command that asks a question of metrics."""

from __future__ import annotations

from typing import Annotated

import typer

from honeyhouse.cli.shared import FormatOption, OutputFormat, say_caveats, workspace_of

commands = typer.Typer()
_Start = Annotated[str | None, typer.Option("--from", metavar="D", help="The first day, or hour.")]
_End = Annotated[str | None, typer.Option("--to", metavar="D", help="The last day, or hour.")]


@commands.command()
def metrics(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A file of metrics/, without its ending.")],
    measure: Annotated[
        list[str] | None, typer.Option(metavar="M", help="A measure. Repeat it for more. By default, all.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="DIMENSION", help="A row for each of its values.")
    ] = None,
    grain: Annotated[
        str | None, typer.Option(metavar="hour|day|week|month", help="A row for each such period.")
    ] = None,
    start: _Start = None,
    end: _End = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIMENSION=VALUE", help="Only the rows with this value or, with !=, the others."
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="Only the first rows.")] = None,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Ask for some measures, by any dimensions, over any range."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.hiveql import plain
    from honeyhouse.metrics.question import Words

    words = Words(measure or (), by or (), grain, start, end, where or (), limit)
    answer = workspace_of(context).ask(name, words)
    print_rows(answer.rows.column_names, plain.rows(answer.rows.to_batches()), format)
    say_caveats(answer.caveats)
