"""Telling whether two sets of rows are the same, in any order, without holding either in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import duckdb

from honeyhouse.hiveql.tables import Column

if TYPE_CHECKING:
    import pyarrow as pa


def digest_sql(columns: Sequence[Column]) -> str:
    """In DuckDB's SQL, an aggregate that is equal for equal multisets of rows, with doubles taken exactly.

    DuckDB's own `hash` is faster, but gives the decimals 0.00 and -0.01 the same value.
    """
    names = ", ".join('"' + column.name.replace('"', '""') + '"' for column in columns)
    return f"sum(md5_number_lower(CAST(row({names}) AS VARCHAR)))"


def digest_of(rows: pa.RecordBatchReader, columns: Sequence[Column]) -> object:
    """That aggregate, of a stream of rows. None if the stream fails."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        try:
            return database.from_arrow(rows).aggregate(digest_sql(columns)).fetchall()
        except duckdb.Error:
            return None
