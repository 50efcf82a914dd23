"""The values of many quoted CSV lines at once, which is ten times as fast as one by one."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv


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
        table = csv.read_csv(
            text,
            csv.ReadOptions(autogenerate_column_names=True, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types={f"f{n}": pa.string() for n in range(most)}),
        )
    except pa.ArrowInvalid:
        return None
    by_column = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    by_row = by_column.take(np.arange(len(by_column)).reshape(table.num_columns, -1).T.ravel())
    ends = pc.multiply(pc.cumulative_sum(has_quote.cast(pa.int32())), table.num_columns).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    return pa.ListArray.from_arrays(offsets, by_row, mask=pc.invert(has_quote))
