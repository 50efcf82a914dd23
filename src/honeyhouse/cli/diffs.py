"""Printing what `honeyhouse diff` has found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from honeyhouse.cli.output import print_rows
from honeyhouse.cli.shared import OutputFormat, counted, printable, say
from honeyhouse.cli.testing import SHOWN, marked
from honeyhouse.hiveql import plain
from honeyhouse.testing import rows as row_keys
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
        tell(_summary(table))
        if table.partitions and format is OutputFormat.TABLE:
            tell("")
            _print_changed_rows([table], format)
            tell("")
    for total in totals:
        tell(_change_of(total))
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


def _is_same(total: Total) -> bool:
    return row_keys.key(total.before) == row_keys.key(total.after)


def _as_tables(totals: Sequence[Total]) -> list[TableDiff]:
    """For each file of metrics whose totals change, one row that is removed and one that is added."""
    tables = []
    for file in dict.fromkeys(each.file for each in totals if not _is_same(each)):
        own = [each for each in totals if each.file == file]
        table = TableDiff(file, [each.measure for each in own], [])
        table.partitions[""] = Difference(
            1, 1, [[each.before for each in own]], [[each.after for each in own]]
        )
        tables.append(table)
    return tables


def _change_of(total: Total) -> str:
    def shown(value: Any) -> str:
        return "NULL" if value is None else plain.to_text(value)

    if _is_same(total):
        return f"{total.file}: {total.measure} stays at {shown(total.after)}."
    return f"{total.file}: {total.measure} goes from {shown(total.before)} to {shown(total.after)}."


def _summary(table: TableDiff) -> str:
    lines = [f"{table.name} {change}." for change in table.shape]
    if not table.partitions:
        lines.append(f"{table.name}: no row changes, in {counted(table.compared, 'partition')}.")
        return "\n".join(lines)
    removed = sum(each.removed for each in table.partitions.values())
    added = sum(each.added for each in table.partitions.values())
    altered = f" Values change in: {', '.join(table.altered)}." if table.altered else ""
    where = f"{len(table.partitions):,} of {counted(table.compared, 'partition')}"
    shown = f" At most {SHOWN} of each are shown for a partition." if max(removed, added) > SHOWN else ""
    lines.append(
        f"{table.name}: {counted(removed, 'row')} removed and {added:,} added, in {where}.{altered}{shown}"
    )
    return "\n".join(lines)
