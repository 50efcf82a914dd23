"""Arithmetic. Integers wrap around as Java's do; a decimal that overflows is NULL."""

from __future__ import annotations

from honeyhouse.engines.duckdb.spelling import Rewrite, Site, type_name
from honeyhouse.errors import SqlError
from honeyhouse.hiveql.types import INTEGER_BITS, MAX_PRECISION, Type


def wrapped(wide: str, to: Type) -> str:
    """The low bits of a wider integer, as a signed number."""
    bits = INTEGER_BITS[to.name]
    return f"CAST(((({wide}) + {2 ** (bits - 1)}) & {2**bits - 1}) - {2 ** (bits - 1)} AS {type_name(to)})"


def _widened(site: Site, position: int = 0) -> str:
    return f"CAST({{{position}}} AS {'HUGEINT' if site.call.type.name == 'bigint' else 'BIGINT'})"


def unscaled(value: str, type_: Type) -> str:
    """A decimal's digits as an integer."""
    return (
        f"CAST(replace(CAST({value} AS VARCHAR), '.', '') AS HUGEINT)"
        if type_.scale
        else f"CAST({value} AS HUGEINT)"
    )


def quotient(dividend: str, divisor: str, to: Type) -> str:
    """The quotient of two integers, rounded half up, as the digits of a decimal."""
    digits = (
        f"sign({dividend}) * sign({divisor}) * ((2 * abs({dividend}) + abs({divisor}))"
        f" // nullif(2 * abs({divisor}), 0))"
    )
    return f"TRY_CAST(CAST({digits} AS VARCHAR) || 'e-{to.scale}' AS {type_name(to)})"


def _arithmetic(site: Site) -> str:
    operator, result = site.call.name, site.call.type
    if result.is_integer:
        return wrapped(f"{_widened(site)} {operator} {{1}}", result)
    if result.is_float:
        return f"{{0}} {operator} {{1}}"
    left, right = site.types
    if operator == "*" and left.scale + right.scale > MAX_PRECISION:
        raise SqlError(
            "a product of decimals with over 38 places is not supported", remedy="CAST one to DOUBLE."
        )
    width = 18 if result.precision <= 18 else MAX_PRECISION
    return f"TRY_CAST(CAST({{0}} AS DECIMAL({width}, {left.scale})) {operator} {{1}} AS {site.result})"


def _divide(site: Site) -> str:
    if site.call.type.is_float:
        return "{0} / nullif({1}, 0)"
    # DuckDB divides decimals as doubles.
    left, right = site.types
    shift = site.call.type.scale + right.scale - left.scale
    dividend = f"({unscaled('{0}', left)} * {10 ** max(shift, 0)})"
    return quotient(dividend, f"({unscaled('{1}', right)} * {10 ** max(-shift, 0)})", site.call.type)


def _round(site: Site) -> str:
    places, result = int(site.constant(1, 0)), site.call.type
    if not result.is_float:
        return f"TRY_CAST(round({{0}}, {places}) AS {site.result})"
    # Hive rounds the number as it prints, so 2.675 goes up although the double is below it.
    exact = f"TRY_CAST(CAST({{0}} AS VARCHAR) AS DECIMAL(38, {min(max(places, 0) + 18, 37)}))"
    return (
        f"CAST(coalesce(CAST(CAST(round({exact}, {places}) AS VARCHAR)"
        f" AS DOUBLE), round({{0}}, {places})) AS {site.result})"
    )


def saturated(value: str, to: Type) -> str:
    """A whole double as Java casts it: NaN is 0, and what is out of range is the nearest limit."""
    top = 2 ** (INTEGER_BITS[to.name] - 1)
    limits = (
        f"CASE WHEN isnan({value}) THEN 0 WHEN {value} > 0 THEN {top - 1} WHEN {value} < 0 THEN {-top} END"
    )
    return f"coalesce(TRY_CAST({value} AS {type_name(to)}), CAST({limits} AS {type_name(to)}))"


def _whole(site: Site) -> str:
    value = f"{site.call.name}({{0}})"
    if site.types[0].is_float:
        return saturated(value, site.call.type)
    return f"CAST({'{0}' if site.types[0].is_integer else value} AS {site.result})"


def _signed(template: str) -> Rewrite:
    def rewrite(site: Site) -> str:
        if site.call.type.is_integer:
            return wrapped(template.replace("{0}", _widened(site)), site.call.type)
        return template

    return rewrite


REWRITES: dict[str, Rewrite] = {
    "+": _arithmetic,
    "-": _arithmetic,
    "*": _arithmetic,
    "/": _divide,
    "%": lambda site: f"CAST({{0}} % nullif({{1}}, 0) AS {site.result})",
    "div": "{0} // nullif({1}, 0)",
    "negative": _signed("-{0}"),
    "abs": _signed("abs({0})"),
    "round": _round,
    "floor": _whole,
    "ceil": _whole,
    **{name: f"CASE WHEN {{0}} > 0 THEN {name}({{0}}) END" for name in ("ln", "log10", "log2")},
    "exp": "exp({0})",
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    "power": "pow({0}, {1})",
}
