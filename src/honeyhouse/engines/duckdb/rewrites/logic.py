"""Comparisons and conditionals."""

from __future__ import annotations

from honeyhouse.engines.duckdb.spelling import DuckDBCall, Rewrite
from honeyhouse.hiveql.calls import case_of


def _between(site: DuckDBCall) -> str:
    if site.known(1) is not None and site.known(2) is not None:
        return "{0} BETWEEN {1} AND {2}"
    # A NULL bound makes it NULL, even where the other bound would make it false.
    return "{0} BETWEEN {1} AND {2} OR CASE WHEN {1} IS NULL OR {2} IS NULL THEN NULL ELSE FALSE END"


def _extreme(site: DuckDBCall) -> str:
    any_null = " OR ".join(f"{arg} IS NULL" for arg in site.each())
    return f"CASE WHEN {any_null} THEN NULL ELSE {site.call.name}({', '.join(site.each())}) END"


REWRITES: dict[str, Rewrite] = {
    **{operator: f"{{0}} {operator} {{1}}" for operator in ("=", "<>", "<", "<=", ">", ">=")},
    "<=>": "{0} IS NOT DISTINCT FROM {1}",
    "between": _between,
    "in": lambda site: f"{{0}} IN ({', '.join(site.each(1))})",
    "and": lambda site: " AND ".join(site.each()),
    "or": lambda site: " OR ".join(site.each()),
    "not": "NOT {0}",
    "isnull": "{0} IS NULL",
    "isnotnull": "{0} IS NOT NULL",
    "case": lambda site: case_of(site.each()),
    "if": lambda site: case_of(site.each()),
    "coalesce": lambda site: f"coalesce({', '.join(site.each())})",
    "nullif": "CASE WHEN {0} = {1} THEN NULL ELSE {0} END",
    "assert_true": "CASE WHEN {0} THEN CAST(NULL AS VARCHAR) ELSE error('Hive: assert_true failed') END",
    "greatest": _extreme,
    "least": _extreme,
}
