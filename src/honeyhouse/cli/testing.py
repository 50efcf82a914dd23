"""Commands that try tasks, and store nothing: test, diff."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from honeyhouse.cli.building import Variables, parse_variables
from honeyhouse.cli.shared import FormatOption, OutputFormat, counted, say, workspace_of
from honeyhouse.periods import parse_period

if TYPE_CHECKING:
    from honeyhouse.testing.diff import TableDiff
    from honeyhouse.testing.rows import Difference

commands = typer.Typer()
_SHOWN = 20


def _marked(difference: Difference, minus: str, plus: str, *before: str) -> Iterator[Sequence[Any]]:
    for mark, rows in ((minus, difference.removed_rows), (plus, difference.added_rows)):
        yield from ([mark, *before, *row] for row in rows[:_SHOWN])


@commands.command("test")
def unit_tests(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(help="Tasks or folders. By default, all.")] = None,
) -> None:
    """Run the unit tests in NAME.test.yaml files. They need no data and no server."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.testing.unit_tests import run_tests

    passed = 0
    failed = 0
    for result in run_tests(workspace_of(context).project, names or []):
        if result.passed:
            passed += 1
        else:
            failed += 1
        print(f"{'ok' if result.passed else 'FAILED':6} {result.file} {result.case}".rstrip(), flush=True)
        if result.error:
            say(str(result.error))
        for table, (columns, difference) in result.differences.items():
            print(
                f"\n{table}: {counted(difference.removed, 'row')} missing,"
                f" {difference.added:,} not expected\n"
            )
            print_rows(["", *columns], _marked(difference, "expected", "got"), OutputFormat.TABLE)
            print()
    say(f"{counted(passed, 'test')} passed" + (f", and {failed:,} did not." if failed else "."))
    if failed:
        raise typer.Exit(1)


@commands.command()
def diff(
    context: typer.Context,
    task: str,
    date: Annotated[
        str | None, typer.Option("--date", metavar="D", help="By default, all that the task has built.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            "--against", metavar="TABLE", help="Compare the task's table, as it was built, with this one."
        ),
    ] = None,
    variables: Variables = None,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Build a task aside, and show the rows and columns that a run would change."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.testing.against import diff_against
    from honeyhouse.testing.diff import Diff, diff

    workspace = workspace_of(context)
    run_context = workspace.run_context(workspace.project(parse_variables(variables)))
    period = parse_period(date) if date else None
    if against:
        compared = diff_against(run_context, task, against, period, workspace.plain_engine)
        found = Diff({compared.name: compared}, [])
    else:
        found = diff(run_context, task, period)
    tell = print if format is OutputFormat.TABLE else say
    columns = list(dict.fromkeys(name for table in found.tables.values() for name in table.columns))
    rows = []
    for table in found.tables.values():
        tell(_summary(table))
        for partition, difference in table.partitions.items():
            for change, place, *values in _marked(difference, "removed", "added", partition):
                row = dict(zip(table.columns, values, strict=True))
                rows.append([change, table.name, place, *map(row.get, columns)])
    if rows or format is not OutputFormat.TABLE:
        tell("")
        print_rows(["change", "table", "partition", *columns], rows, format)
        tell("")
    if not against:
        tell(f"Downstream: {', '.join(found.downstream) or 'nothing'}.")
    elif rows:
        tell(f"A removed row is only in {against}, and an added one only in the task's table.")


def _summary(table: TableDiff) -> str:
    lines = [f"{table.name} {change}." for change in table.shape]
    if not table.partitions:
        return "\n".join(
            [*lines, f"{table.name}: no row changes, in {counted(table.compared, 'partition')}."]
        )
    removed, added = (
        sum(getattr(each, side) for each in table.partitions.values()) for side in ("removed", "added")
    )
    altered = f" Values change in: {', '.join(table.altered)}." if table.altered else ""
    where = f"{len(table.partitions):,} of {counted(table.compared, 'partition')}"
    shown = f" At most {_SHOWN} of each are shown for a partition." if max(removed, added) > _SHOWN else ""
    return "\n".join(
        [
            *lines,
            f"{table.name}: {counted(removed, 'row')} removed and {added:,} added,"
            f" in {where}.{altered}{shown}",
        ]
    )
