"""Printing what `honeyhouse diff` has found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from honeyhouse.cli.output import print_rows
from honeyhouse.cli.shared import OutputFormat, printable, say
from honeyhouse.cli.testing import SHOWN, marked
from honeyhouse.testing.rows import Difference
from honeyhouse.testing.table_diff import TableDiff

if TYPE_CHECKING:
    from honeyhouse.review.comparing import Total


def teller(format: OutputFormat) -> Callable[[str], None]:
    """How sentences are printed. They go with a table, and must not be mixed into CSV or JSON."""
    if format is OutputFormat.TABLE:
        return lambda text: print(printable(text, keep="\n"))
    return say


def print_diffs(tables: Sequence[TableDiff], totals: Sequence[Total], format: OutputFormat) -> None:
    """A summary of each table with its changed rows, and then the totals. CSV and JSON have one list."""
    tell = teller(format)
    for table in tables:
        is_cut = any(max(each.removed, each.added) > SHOWN for each in table.partitions.values())
        tell(table.summary + (f" At most {SHOWN} of each are shown for a partition." if is_cut else ""))
        if table.partitions and format is OutputFormat.TABLE:
            tell("")
            _print_changed_rows([table], format)
            tell("")
    for total in totals:
        tell(total.summary)
    if format is not OutputFormat.TABLE:
        _print_changed_rows([*tables, *_as_tables(totals)], format)


def _print_changed_rows(tables: Sequence[TableDiff], format: OutputFormat) -> None:
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    rows = []
    for table in tables:
        for partition, difference in table.partitions.items():
            for change, place, *values in marked(difference, "removed", "added", partition):
                row = dict(zip(table.columns, values, strict=True))
                rows.append([change, table.name, place, *map(row.get, columns)])
    print_rows(["change", "table", "partition", *columns], rows, format)


def _as_tables(totals: Sequence[Total]) -> list[TableDiff]:
    """For each file of metrics whose totals change, one row that is removed and one that is added."""
    tables = []
    for file in dict.fromkeys(each.file for each in totals if not each.is_same):
        own = [each for each in totals if each.file == file]
        table = TableDiff(file, [each.measure for each in own], [])
        table.partitions[""] = Difference(
            1, 1, [[each.before for each in own]], [[each.after for each in own]]
        )
        tables.append(table)
    return tables
