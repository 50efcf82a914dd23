"""Aggregates and window functions."""

from __future__ import annotations

from honeyhouse.engines.duckdb.rewrites.numbers import quotient, unscaled, wrapped
from honeyhouse.engines.duckdb.spelling import Rewrite, Site


def _over(site: Site, function: str, args: str = "{0}") -> str:
    distinct = "DISTINCT " if site.call.distinct else ""
    return f"{function}({distinct}{args}){site.over}"


def _plain(site: Site) -> str:
    return f"CAST({_over(site, site.call.name, ', '.join(site.each()))} AS {site.result})"


def _count(site: Site) -> str:
    if len(site.types) < 2:
        return _over(site, "count", "".join(site.each()) or "*")
    present = " AND ".join(f"{arg} IS NOT NULL" for arg in site.each())
    return _over(site, "count", f"CASE WHEN {present} THEN row({', '.join(site.each())}) END")


def _sum(site: Site) -> str:
    if site.call.type.is_integer:
        return wrapped(_over(site, "sum"), site.call.type)
    return f"TRY_CAST({_over(site, 'sum')} AS {site.result})"


def _average(site: Site) -> str:
    if site.call.type.is_float:
        return _over(site, "avg")
    given, result = site.types[0], site.call.type
    total = f"({unscaled(_over(site, 'sum'), given)} * {10 ** (result.scale - given.scale)})"
    return quotient(total, _over(site, "count"), result)


def _collect(site: Site) -> str:
    items = f"list_filter({_over(site, 'list')}, lambda item: item IS NOT NULL)"
    if site.call.name == "collect_set":
        items = f"list_distinct({items})"
    return f"coalesce({items}, CAST([] AS {site.result}))"


def _edge(site: Site) -> str:
    return _over(site, site.call.name, "{0} IGNORE NULLS" if site.constant(1, False) == "True" else "{0}")


_PLAIN = (
    "min",
    "max",
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
)

REWRITES: dict[str, Rewrite] = {
    **dict.fromkeys(_PLAIN, _plain),
    "count": _count,
    "sum": _sum,
    "avg": _average,
    "collect_list": _collect,
    "collect_set": _collect,
    "percentile": lambda site: _over(site, "quantile_cont", "CAST({0} AS DOUBLE), {1}"),
    "first_value": _edge,
    "last_value": _edge,
}
