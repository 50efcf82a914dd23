"""Comparisons and conditionals."""

from __future__ import annotations

from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite
from honeyhouse.hiveql.calls import case_of


def _between(call: DuckDBCall) -> str:
    if call.known(1) is not None and call.known(2) is not None:
        return "{0} BETWEEN {1} AND {2}"
    # A NULL bound makes it NULL, even where the other bound would make it false.
    return "{0} BETWEEN {1} AND {2} OR CASE WHEN {1} IS NULL OR {2} IS NULL THEN NULL ELSE FALSE END"


def _extreme(call: DuckDBCall) -> str:
    any_null = " OR ".join(f"{arg} IS NULL" for arg in call.placeholders())
    return f"CASE WHEN {any_null} THEN NULL ELSE {call.name}({', '.join(call.placeholders())}) END"


REWRITES: dict[str, Rewrite] = {
    **{operator: f"{{0}} {operator} {{1}}" for operator in ("=", "<>", "<", "<=", ">", ">=")},
    "<=>": "{0} IS NOT DISTINCT FROM {1}",
    "between": _between,
    "in": lambda call: f"{{0}} IN ({', '.join(call.placeholders(1))})",
    "and": lambda call: " AND ".join(call.placeholders()),
    "or": lambda call: " OR ".join(call.placeholders()),
    "not": "NOT {0}",
    "isnull": "{0} IS NULL",
    "isnotnull": "{0} IS NOT NULL",
    "case": lambda call: case_of(call.placeholders()),
    "if": lambda call: case_of(call.placeholders()),
    "coalesce": lambda call: f"coalesce({', '.join(call.placeholders())})",
    "nullif": "CASE WHEN {0} = {1} THEN NULL ELSE {0} END",
    "assert_true": "CASE WHEN {0} THEN CAST(NULL AS VARCHAR) ELSE error('Hive: assert_true failed') END",
    "greatest": _extreme,
    "least": _extreme,
}
