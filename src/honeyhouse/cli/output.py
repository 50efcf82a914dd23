"""Printing rows, as an aligned table, CSV or JSON."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from honeyhouse.cli.shared import OutputFormat, printable
from honeyhouse.hiveql import plain

# Columns are as wide as these first rows need, so that a long result can stream.
_MEASURED_ROWS = 2000


def print_rows(names: Sequence[str], rows: Iterable[Sequence[Any]], format: OutputFormat) -> None:
    """Stream rows to standard output, in the format that the user chose."""
    if format is OutputFormat.TABLE:
        _print_table(names, iter(rows))
    elif format is OutputFormat.CSV:
        plain.write_csv(names, rows, sys.stdout)
    else:
        plain.write_json(names, rows, sys.stdout)


def _print_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    first = list(itertools.islice(rows, _MEASURED_ROWS))
    numeric = [any(type(row[at]) in (int, float, Decimal) for row in first) for at in range(len(names))]
    texts = (
        [("NULL" if value is None else printable(plain.to_text(value))) for value in row]
        for row in itertools.chain(first, rows)
    )
    head = [list(map(printable, names)), *itertools.islice(texts, len(first))]
    widths = [max(map(cell_len, column)) for column in zip(*head, strict=True)]
    head.insert(1, ["-" * width for width in widths])
    for row in itertools.chain(head, texts):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print(
            "  ".join(
                gap + cell if right else cell + gap
                for cell, gap, right in zip(row, gaps, numeric, strict=True)
            ).rstrip()
        )
