"""Commands that make a project: init, demo."""

from __future__ import annotations

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from honeyhouse.cli import building, loading
from honeyhouse.cli.shared import OutputFormat, progress, say
from honeyhouse.errors import raise_all

commands = typer.Typer()
DEMO_FOLDER = Path("honeyhouse-demo")


@commands.command()
def init(
    folder: Path,
    empty: Annotated[
        bool, typer.Option("--empty", help="Leave out the reference project's sources and tasks.")
    ] = False,
) -> None:
    """Make a new project."""
    from honeyhouse.scaffold import create_project

    create_project(folder, empty=empty)
    first = (
        "honeyhouse infer FILE > schemas/NAME.json\n  honeyhouse load NAME FILE"
        if empty
        else "honeyhouse load access_log FILE"
    )
    say(f"Made the project {folder}. Next:\n\n  cd {shlex.quote(str(folder))}\n  {first}\n  honeyhouse run")


@commands.command()
def demo(
    logs: Annotated[
        list[str] | None, typer.Argument(help="Your own access logs. By default, generated data.")
    ] = None,
) -> None:
    """Make ./honeyhouse-demo, load sample data or your own logs, run everything and write report.html."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.hiveql import plain
    from honeyhouse.ingest.load import expand
    from honeyhouse.planning.request import RunRequest
    from honeyhouse.samples import SHOWCASE, left_out, write_samples, yesterday
    from honeyhouse.scaffold import create_project
    from honeyhouse.web.offline import offline_report
    from honeyhouse.web.service import Service
    from honeyhouse.workspace import Workspace

    own = list(expand(logs or ()))
    if not (DEMO_FOLDER / "warehouse.yaml").exists():
        create_project(DEMO_FOLDER)
    with closing(Workspace(DEMO_FOLDER)) as workspace:
        last_day = yesterday()
        files = {"access_log": own} if logs else write_samples(DEMO_FOLDER / "samples", last_day)
        if not logs and (lack := left_out()):
            say(lack)
        sources = workspace.project(tasks=False).nodes
        for table, paths in files.items():
            # A demo that an earlier release made lacks the newer sources.
            if not logs and table not in sources:
                continue
            with progress() as show:
                deliveries = workspace.load(
                    table,
                    list(map(str, paths)),
                    replace=True,
                    complete_through=None if logs else str(last_day),
                    on_progress=lambda *at: show("Loading", *at),
                )
            raise_all([each.error for each in deliveries if each.error])
            loading.report(table, [each for each in deliveries if not each.known_as])
        building.report(building.run_with_progress(workspace, workspace.project(), RunRequest()))
        for title, sql in SHOWCASE.items():
            if len(rows := workspace.query(sql).read_all()):
                print(f"\n{title}\n")
                print_rows(rows.column_names, plain.rows(rows.to_batches()), OutputFormat.TABLE)
        report = DEMO_FOLDER / "report.html"
        report.write_text(offline_report(Service(workspace)), "utf-8")
    print(
        f"\nThe tables are published in {DEMO_FOLDER}/var/honeyhouse.db. Try next:\n\n"
        f"  cd {DEMO_FOLDER}\n"
        "  honeyhouse serve\n"
        "  honeyhouse status\n"
        "  honeyhouse lineage traffic_daily\n"
        '  honeyhouse query "SELECT status, count(*) AS n FROM access_log GROUP BY status"\n'
        "  $EDITOR sql/traffic/top_pages.sql && honeyhouse run\n\n"
        f"Open the dashboards, which need no server: {report.resolve().as_uri()}"
    )
