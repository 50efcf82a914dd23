"""Aggregates and window functions."""

from __future__ import annotations

from honeyhouse.engines.duckdb.rewrites.containers import distinct
from honeyhouse.engines.duckdb.rewrites.numbers import quotient, wrapped
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, let
from honeyhouse.hiveql import types


def _over(call: DuckDBCall, function: str, args: str = "{0}") -> str:
    modifier = "DISTINCT " if call.node.distinct else ""
    return f"{function}({modifier}{args}){call.over}"


def _plain(call: DuckDBCall) -> str:
    return f"CAST({_over(call, call.name, ', '.join(call.placeholders()))} AS {call.sql_type})"


def _count(call: DuckDBCall) -> str:
    if len(call.types) < 2:
        return _over(call, "count", "".join(call.placeholders()) or "*")
    present = " AND ".join(f"{arg} IS NOT NULL" for arg in call.placeholders())
    return _over(call, "count", f"CASE WHEN {present} THEN row({', '.join(call.placeholders())}) END")


def _sum(call: DuckDBCall) -> str:
    if call.type.is_integer:
        return wrapped(_over(call, "sum"), call.type)
    return f"TRY_CAST({_over(call, 'sum')} AS {call.sql_type})"


def _average(call: DuckDBCall, position: int = 0, value: str = "{0}") -> str:
    if call.type.is_float:
        return _over(call, "avg", value)
    total = types.decimal(types.MAX_PRECISION, call.types[position].scale)
    parts = f"struct_pack(total := {_over(call, 'sum', value)}, n := {_over(call, 'count', value)})"
    return let("parts", parts, quotient("parts.total", total, "parts.n", types.decimal(19, 0), call.type))


def _ratio(call: DuckDBCall) -> str:
    """Where a value never varies, Hive gives NULL and DuckDB NaN."""
    return f"nullif({_over(call, call.name, '{0}, {1}')}, CAST('NaN' AS DOUBLE))"


def _percentile_disc(call: DuckDBCall) -> str:
    """Hive takes the higher of the two values between which percentile_cont lies."""
    values = f"list_sort({_over(call, 'list')}, 'ASC', 'NULLS LAST')"
    pick = "ranked[CAST(ceil((list_count(ranked) - 1) * fraction) AS BIGINT) + 1]"
    if call.type.is_nested:
        return let("ranked", values, f"list_transform({{1}}, lambda fraction: {pick})")
    return let("ranked", values, pick.replace("fraction", "{1}"))


def _percentile_approx(call: DuckDBCall) -> str:
    if call.type.is_nested:
        return f"py_percentile_approx({_over(call, 'list')}, {{1}})"
    return f"py_percentile_approx({_over(call, 'list')}, [{{1}}])[1]"


def _collect(call: DuckDBCall) -> str:
    order = "" if call.over or call.node.distinct else call.row_order
    items = f"list_filter({_over(call, 'list', '{0}' + order)}, lambda item: item IS NOT NULL)"
    return (
        f"coalesce({distinct(items) if call.name == 'collect_set' else items}, CAST([] AS {call.sql_type}))"
    )


def _edge(call: DuckDBCall) -> str:
    return _over(call, call.name, "{0} IGNORE NULLS" if call.known(1) else "{0}")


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
    "regr_avgx": lambda call: _average(call, 1, "CASE WHEN {0} IS NOT NULL THEN {1} END"),
    "regr_avgy": lambda call: _average(call, 0, "CASE WHEN {1} IS NOT NULL THEN {0} END"),
    "percentile": lambda call: _over(call, "quantile_cont", "CAST({0} AS DOUBLE), {1}"),
    "percentile_cont": lambda call: _over(call, "quantile_cont", "{0}, {1}"),
    "percentile_disc": _percentile_disc,
    "percentile_approx": _percentile_approx,
    "first_value": _edge,
    "last_value": _edge,
}
