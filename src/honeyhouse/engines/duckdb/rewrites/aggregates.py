"""Aggregates and window functions."""

from __future__ import annotations

from honeyhouse.engines.duckdb.rewrites.containers import distinct
from honeyhouse.engines.duckdb.rewrites.numbers import quotient, wrapped
from honeyhouse.engines.duckdb.spelling import DuckDBCall, Rewrite, let
from honeyhouse.hiveql import types


def _over(site: DuckDBCall, function: str, args: str = "{0}") -> str:
    return f"{function}({'DISTINCT ' * site.call.distinct}{args}){site.over}"


def _plain(site: DuckDBCall) -> str:
    return f"CAST({_over(site, site.call.name, ', '.join(site.each()))} AS {site.result})"


def _count(site: DuckDBCall) -> str:
    if len(site.types) < 2:
        return _over(site, "count", "".join(site.each()) or "*")
    present = " AND ".join(f"{arg} IS NOT NULL" for arg in site.each())
    return _over(site, "count", f"CASE WHEN {present} THEN row({', '.join(site.each())}) END")


def _sum(site: DuckDBCall) -> str:
    if site.call.type.is_integer:
        return wrapped(_over(site, "sum"), site.call.type)
    return f"TRY_CAST({_over(site, 'sum')} AS {site.result})"


def _average(site: DuckDBCall, position: int = 0, value: str = "{0}") -> str:
    if site.call.type.is_float:
        return _over(site, "avg", value)
    total = types.decimal(types.MAX_PRECISION, site.types[position].scale)
    parts = f"struct_pack(total := {_over(site, 'sum', value)}, n := {_over(site, 'count', value)})"
    return let(
        "parts", parts, quotient("parts.total", total, "parts.n", types.decimal(19, 0), site.call.type)
    )


def _ratio(site: DuckDBCall) -> str:
    """Where a value never varies, Hive gives NULL and DuckDB NaN."""
    return f"nullif({_over(site, site.call.name, '{0}, {1}')}, CAST('NaN' AS DOUBLE))"


def _percentile_disc(site: DuckDBCall) -> str:
    """Hive takes the higher of the two values between which percentile_cont lies."""
    values = f"list_sort({_over(site, 'list')}, 'ASC', 'NULLS LAST')"
    pick = "ranked[CAST(ceil((list_count(ranked) - 1) * fraction) AS BIGINT) + 1]"
    if site.call.type.is_nested:
        return let("ranked", values, f"list_transform({{1}}, lambda fraction: {pick})")
    return let("ranked", values, pick.replace("fraction", "{1}"))


def _percentile_approx(site: DuckDBCall) -> str:
    if site.call.type.is_nested:
        return f"py_percentile_approx({_over(site, 'list')}, {{1}})"
    return f"py_percentile_approx({_over(site, 'list')}, [{{1}}])[1]"


def _collect(site: DuckDBCall) -> str:
    order = "" if site.over or site.call.distinct else site.row_order
    items = f"list_filter({_over(site, 'list', '{0}' + order)}, lambda item: item IS NOT NULL)"
    return (
        f"coalesce({distinct(items) if site.call.name == 'collect_set' else items},"
        f" CAST([] AS {site.result}))"
    )


def _edge(site: DuckDBCall) -> str:
    return _over(site, site.call.name, "{0} IGNORE NULLS" if site.known(1) else "{0}")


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
    "var_pop",
    "var_samp",
    "stddev_pop",
    "stddev_samp",
    "covar_pop",
    "covar_samp",
    "regr_count",
    "regr_sxx",
    "regr_syy",
    "regr_sxy",
    "grouping",
)

REWRITES: dict[str, Rewrite] = {
    **dict.fromkeys(_PLAIN, _plain),
    "count": _count,
    "sum": _sum,
    "avg": _average,
    "collect_list": _collect,
    "collect_set": _collect,
    **dict.fromkeys(("corr", "regr_slope", "regr_intercept", "regr_r2"), _ratio),
    "regr_avgx": lambda site: _average(site, 1, "CASE WHEN {0} IS NOT NULL THEN {1} END"),
    "regr_avgy": lambda site: _average(site, 0, "CASE WHEN {1} IS NOT NULL THEN {0} END"),
    "percentile": lambda site: _over(site, "quantile_cont", "CAST({0} AS DOUBLE), {1}"),
    "percentile_cont": lambda site: _over(site, "quantile_cont", "{0}, {1}"),
    "percentile_disc": _percentile_disc,
    "percentile_approx": _percentile_approx,
    "first_value": _edge,
    "last_value": _edge,
}
