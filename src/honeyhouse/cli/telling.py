"""Commands that take figures to people: report, notify."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from honeyhouse.cli.shared import FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import ProjectError, raise_all
from honeyhouse.phrases import counted

commands = typer.Typer()


@commands.command()
def report(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A file of reports/, without its ending.")],
    file: Annotated[Path, typer.Argument(help="Its ending is the format: html or xlsx.")],
    start: Annotated[str, typer.Option("--from", metavar="D", help="The first day.")] = "",
    end: Annotated[str, typer.Option("--to", metavar="D", help="The last day.")] = "",
) -> None:
    """Write a report to a file that needs no server."""
    from honeyhouse.telling.report_files import write_report
    from honeyhouse.web.service import Service

    workspace = workspace_of(context)
    with closing(Service(workspace)) as service:
        board = write_report(
            service, service.project().under(workspace.role), name, file, {"from": start, "to": end}
        )
    for caveat in board.all_caveats:
        say(f"{caveat.label}: {caveat.message}")
    chosen = board.selection
    say(f"Wrote {file}, for {chosen.start} to {chosen.end}." if chosen.extent else f"Wrote {file}.")
    broken = (each for each in board.panels if each.state == "broken")
    raise_all([ProjectError(f'"{each.panel.title}" is not in it: {each.problem}') for each in broken])


@commands.command()
def notify(context: typer.Context, format: FormatOption = OutputFormat.TABLE) -> None:
    """Send the alerts and the reports that are due, once each. Run it from cron."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.periods import utc_now
    from honeyhouse.telling.due import Notice, send_due

    notices: list[Notice] = []
    try:
        send_due(workspace_of(context), utc_now(), notices.append)
    finally:
        if notices or format is not OutputFormat.TABLE:
            print_rows(Notice._fields, notices, format)
    say(f"Sent {counted(sum(each.status == 'sent' for each in notices), 'message')}.")
