"""The command that runs unit tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from honeyhouse.cli.shared import OutputFormat, say, workspace_of
from honeyhouse.phrases import counted

if TYPE_CHECKING:
    from honeyhouse.testing.rows import Difference

commands = typer.Typer()
SHOWN = 20


def marked(difference: Difference, minus: str, plus: str, *before: str) -> Iterator[Sequence[Any]]:
    """The first rows that only one side has, each after its side's mark and the values `before`."""
    for mark, rows in ((minus, difference.removed_rows), (plus, difference.added_rows)):
        yield from ([mark, *before, *row] for row in rows[:SHOWN])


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
            print_rows(["", *columns], marked(difference, "expected", "got"), OutputFormat.TABLE)
            print()
    say(f"{counted(passed, 'test')} passed" + (f", and {failed:,} did not." if failed else "."))
    if failed:
        raise typer.Exit(1)
