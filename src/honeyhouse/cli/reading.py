"""Commands that only read: query, export, status, history, lineage, ddl."""

from __future__ import annotations

import dataclasses
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from honeyhouse.cli.shared import FormatOption, OutputFormat, say, say_caveats, workspace_of
from honeyhouse.errors import UsageError, suggest
from honeyhouse.phrases import counted

commands = typer.Typer()
# `status` prints these two tables for a person to read.
_TABLE_COLUMNS = ["table", "state", "partitions", "rows", "first", "last", "partial", "built_at", "no_input"]
_SOURCE_COLUMNS = [
    "table",
    "files",
    "records",
    "rows",
    "rejects",
    "skipped",
    "expired",
    "erased",
    "complete_through",
]


@commands.command()
def query(
    context: typer.Context,
    sql: Annotated[str, typer.Argument(help="HiveQL, or - to read it from standard input.")],
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Read the warehouse in HiveQL."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.hiveql import plain
    from honeyhouse.querying.hints import hint_for

    text = sys.stdin.read() if sql == "-" else sql
    # The project's Python may print as it is imported or called.
    with redirect_stdout(sys.stderr):
        reader, caveats = workspace_of(context).query_with_caveats(text)
    print_rows(reader.schema.names, plain.rows(reader), format)
    say_caveats(caveats)
    if hint := hint_for(text):
        say(f"Warning: {hint}")


@commands.command()
def export(
    context: typer.Context,
    table: str,
    file: Annotated[
        Path, typer.Argument(help="Its ending is the format: csv, tsv, json, jsonl, parquet, txt or libsvm.")
    ],
) -> None:
    """Write a whole table to a file."""
    from honeyhouse.hiveql.ddl import table_name
    from honeyhouse.querying.export import export

    reader, caveats = workspace_of(context).query_with_caveats(f"SELECT * FROM {table_name(table)}")
    rows = export(reader, file)
    say(f"Wrote {counted(rows, 'row')} to {file}.")
    say_caveats(caveats)


@commands.command()
def status(
    context: typer.Context,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if anything needs attention.")] = False,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show how fresh each table is, and where each source's records went."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.monitoring.status import TableStatus, status

    workspace = workspace_of(context)
    project = workspace.project()
    found = status(project, workspace.ledger, storage=workspace.inspect_storage(project))
    if format is OutputFormat.TABLE:
        sources = [each for each in found.tables if each.files is not None]
        for shown, tables in ((_TABLE_COLUMNS, found.tables), (_SOURCE_COLUMNS, sources)):
            print_rows(
                shown,
                (
                    ["" if (value := getattr(each, name)) is None else value for name in shown]
                    for each in tables
                ),
                format,
            )
            print()
    else:
        names = [field.name for field in dataclasses.fields(TableStatus)]
        print_rows(names, map(dataclasses.astuple, found.tables), format)
    for message in (*found.notes, *(each.message for each in found.incidents)):
        say(message)
    if check and found.incidents:
        raise typer.Exit(1)


@commands.command()
def history(
    context: typer.Context,
    task: Annotated[str | None, typer.Argument(help="A task, a source or a folder. By default, all.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the latest steps.")] = None,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show each step that runs have taken, with its reason, rows, time and error. The latest is last."""
    from zoneinfo import ZoneInfo

    from honeyhouse.cli.output import print_rows
    from honeyhouse.monitoring.timeline import batches_of
    from honeyhouse.periods import to_local
    from honeyhouse.state.history import entries

    workspace = workspace_of(context)
    zone = ZoneInfo(workspace.settings.timezone)
    # A task that has been deleted still has its history.
    found = entries(workspace.ledger.database, workspace.environment, [task.lower()] if task else ())
    if task and not found:
        names = [node.name for node in workspace.project().named([task])]
        found = entries(workspace.ledger.database, workspace.environment, names)
    rows: list[tuple[object, ...]] = []
    for batch in batches_of(found):
        started_at = to_local(batch.first.started_at, zone).replace(microsecond=0)
        for step in batch.steps:
            what = (
                started_at,
                step.run,
                step.node,
                step.period,
                step.reason,
                step.row_count,
                round(step.seconds, 3),
            )
            if format is OutputFormat.TABLE:
                rows.append((*what, "slow" if batch.is_slow else "", step.error or ""))
            else:
                rows.append((*what, batch.is_slow, step.error))
    if limit:
        rows = rows[-limit:]
    names = ["started_at", "run", "task", "period", "reason", "rows", "seconds", "slow", "error"]
    print_rows(names, rows, format)


@commands.command()
def lineage(
    context: typer.Context,
    table: Annotated[str | None, typer.Argument()] = None,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show what each table reads; for TABLE, what is around it; for TABLE.COLUMN, where that comes from."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.lineage.columns import Origin, names_a_column, trace
    from honeyhouse.lineage.tables import Edge, lineage

    project = workspace_of(context).project()
    if table and names_a_column(project, table):
        print_rows(Origin._fields, trace(project, table), format)
        return
    edges = lineage(project, table)
    print_rows(
        Edge._fields,
        ([value or "" for value in edge] for edge in edges) if format is OutputFormat.TABLE else edges,
        format,
    )


@commands.command()
def ddl(
    context: typer.Context,
    table: str,
    location: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="For a source: a table and a view that read its raw files in this folder."
        ),
    ] = None,
) -> None:
    """Print a table's Hive DDL."""
    from honeyhouse.hiveql.ddl import create_table
    from honeyhouse.lineage.meanings import meanings

    project = workspace_of(context).project()
    name = table.lower()
    if maker := project.view_makers.get(name):
        raise UsageError(f"{name} is a view, which is not created in Hive", remedy=f"It is in {maker.file}.")
    if name not in project.writers:
        raise UsageError(f'there is no table "{table}"', remedy=suggest(table, project.tables))
    node = project.writers[name]
    project.require_sound(node)
    if location is not None:
        from honeyhouse.descriptors.standalone import standalone
        from honeyhouse.engines import hive_views

        created, rows = standalone(project.source(name).compiler, location)
        print(";\n\n".join([created, *hive_views(f"{name}_view", rows, project.settings.timezone)]) + ";")
        return
    described = name == node.name
    print(
        create_table(
            project.tables[name],
            node.description if described else "",
            meanings(project, name),
        )
        + ";"
    )
