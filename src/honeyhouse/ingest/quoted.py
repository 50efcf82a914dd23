"""The values of CSV records that have quotes: many at once, which is ten times as fast, or one by one."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def cells_of(lines: pa.Array, separator: str) -> pa.Array | None:
    """The values of each line that has a quote, and NULL for the others.

    None unless each such line is a whole, well-formed record, and all are equally wide.
    """
    has_quote = pc.match_substring(lines, '"')
    quoted = lines.filter(has_quote)
    between = f"\\x{{{ord(separator):x}}}"
    value = f'(?:"(?:[^"]|"")*"|[^"{between}]*)'
    is_whole = pc.match_substring_regex(quoted, f"^{value}(?:{between}{value})*$")
    if not (separator.isascii() and pc.all(is_whole).as_py()):
        return None
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(quoted)], quoted), "\n")[0].as_buffer()
    most = quoted[0].as_py().count(separator) + 1
    try:
        table = arrow_csv.read_csv(
            text,
            arrow_csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=len(text) + 1
            ),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types={f"f{n}": pa.string() for n in range(most)}),
        )
    except pa.ArrowInvalid:
        return None
    by_row = as_lists([column.combine_chunks() for column in table.columns]).values
    ends = pc.multiply(pc.cumulative_sum(has_quote.cast(pa.int32())), table.num_columns).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    return pa.ListArray.from_arrays(offsets, by_row, mask=pc.invert(has_quote))


def as_lists(columns: Sequence[pa.Array]) -> pa.Array:
    """Columns of text, as one list of values for each row."""
    by_column = pa.concat_arrays(columns)
    by_row = by_column.take(np.arange(len(by_column)).reshape(len(columns), -1).T.ravel())
    return pa.ListArray.from_arrays(np.arange(0, len(by_row) + 1, len(columns), dtype=np.int32), by_row)


def record_at(lines: Iterable[str], separator: str, *, padded: bool, escaped: bool) -> tuple[list[str], int]:
    """The values of the record that the lines begin with, and how many lines it has.

    If `escaped`, a backslash takes the special meaning from a quote, a separator, a line end or another
    backslash. Before anything else it is itself, so \\N stays \\N. Raises `csv.Error` for a damaged record.
    """
    ended = (line + "\n" for line in lines)
    if escaped:
        special = f'"\\\n{separator}'
        ended = (
            _ESCAPE.sub(lambda found: found[0] if found[1] in special else "\\" + found[0], line)
            for line in ended
        )
    rows = csv.reader(
        ended,
        delimiter=separator,
        strict=True,
        skipinitialspace=padded,
        escapechar="\\" if escaped else None,
    )
    return next(rows), rows.line_num
