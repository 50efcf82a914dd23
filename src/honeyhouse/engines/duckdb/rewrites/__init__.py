"""Hive's meaning in DuckDB's SQL: one entry for each function and operator.

Arguments arrive already cast to what the function takes, and each entry gives exactly the
call's Hive type.
"""

from honeyhouse.engines.duckdb.rewrites import (
    aggregates,
    casts,
    codes,
    containers,
    dates,
    documents,
    extensions,
    intrinsics,
    logic,
    numbers,
    patterns,
    strings,
)
from honeyhouse.engines.duckdb.sqltext import Rewrite

_FAMILIES = (
    aggregates,
    casts,
    codes,
    containers,
    dates,
    documents,
    extensions,
    intrinsics,
    logic,
    numbers,
    patterns,
    strings,
)
REWRITES: dict[str, Rewrite] = {
    name: rewrite for family in _FAMILIES for name, rewrite in family.REWRITES.items()
}
