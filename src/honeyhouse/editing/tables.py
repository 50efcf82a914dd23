"""A few rows, in the form in which the editor's page draws them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from honeyhouse.hiveql import plain

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS = 200
_LONGEST_CELL = 2000
# A job's row, which the whole table must fit in, may have 2 MiB.
_MOST_CHARACTERS = 200_000


def as_table(rows: pa.Table, title: str) -> dict[str, Any]:
    """The first rows as text, which keeps every digit. `has_more` says that others are left out."""
    from honeyhouse.hiveql.arrow import from_arrow

    shown = []
    size = 0
    for row in plain.rows(rows.slice(0, MOST_ROWS).to_batches()):
        cells = as_cells(row)
        size += sum(len(each or "") + 4 for each in cells)
        if size > _MOST_CHARACTERS:
            break
        shown.append(cells)
    return {
        "title": title,
        "columns": rows.column_names,
        "types": [str(from_arrow(each.type)) for each in rows.schema],
        "rows": shown,
        "has_more": len(shown) < len(rows),
    }


def as_cells(row: tuple[Any, ...] | list[Any]) -> list[str | None]:
    """One row's values as text."""
    return [None if value is None else plain.to_text(value)[:_LONGEST_CELL] for value in row]
