"""The fields of a Parquet file, whose columns have their types already."""

from __future__ import annotations

import io
import re
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from honeyhouse.infer.fields import guess_all
from honeyhouse.infer.guesses import DetectedFormat, Guess
from honeyhouse.ingest import parquet

_ROWS = 20_000


def recognise(stream: IO[bytes]) -> tuple[DetectedFormat, bytes]:
    """The file's format, and a file of its first rows to try that on."""
    with parquet.opened(stream) as file:
        batches = file.iter_batches(_ROWS)
        table = pa.Table.from_batches(list(filter(None, [next(batches, None)])), file.schema_arrow)
    columns = dict(parquet.columns_of(table))
    fields = guess_all(
        {name: parquet.texts_of(each).to_pylist() for name, each in columns.items()}, in_json=True
    )
    for at, column in enumerate(columns.values()):
        if not fields[at].is_time:
            entry = {key: value for key, value in fields[at].entry.items() if key in ("name", "from")}
            kind = "time" if pa.types.is_timestamp(column.type) else _hive_type(column.type)
            fields[at] = Guess(entry if kind == "string" else entry | {"type": kind})
    head = io.BytesIO()
    pq.write_table(table, head)
    keys = {"type": "parquet", "extra_fields": "warn"}
    return DetectedFormat("A Parquet file.", keys, fields, None), head.getvalue()


def _hive_type(kind: pa.DataType) -> str:
    """The type that holds a column's values. What Hive has no type for is text, or JSON as text."""
    if pa.types.is_dictionary(kind):
        return _hive_type(kind.value_type)
    if pa.types.is_integer(kind):
        return "decimal(20,0)" if kind == pa.uint64() else "bigint"
    if pa.types.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= 38:
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_map(kind):
        return f"map<string,{_hive_type(kind.item_type)}>"
    if pa.types.is_struct(kind):
        # Hive puts a struct's names in lower case, and could then not find them.
        if not all(re.fullmatch(r"[a-z][a-z0-9_]*", member.name) for member in kind):
            return "string"
        return f"struct<{','.join(f'`{member.name}`:{_hive_type(member.type)}' for member in kind)}>"
    if pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        return f"array<{_hive_type(kind.value_type)}>"
    simple = {"double": pa.types.is_floating, "boolean": pa.types.is_boolean, "date": pa.types.is_date}
    return next((name for name, is_such in simple.items() if is_such(kind)), "string")
