"""Hive's meaning in DuckDB's SQL: one entry for each function and operator.

Arguments arrive already cast to what the function takes, and each entry gives exactly the
call's Hive type.
"""

from honeyhouse.engines.duckdb.rewrites import (
    aggregates,
    casts,
    containers,
    dates,
    intrinsics,
    logic,
    numbers,
    strings,
)
from honeyhouse.engines.duckdb.spelling import Rewrite

REWRITES: dict[str, Rewrite] = {
    name: rewrite
    for family in (aggregates, casts, containers, dates, intrinsics, logic, numbers, strings)
    for name, rewrite in family.REWRITES.items()
}
