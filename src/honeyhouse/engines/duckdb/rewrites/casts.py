"""CAST. What does not convert is NULL, and fractions are cut off, not rounded."""

from __future__ import annotations

from honeyhouse.engines.duckdb.rewrites.numbers import saturated, wrapped
from honeyhouse.engines.duckdb.spelling import Rewrite, Site, compose, type_name
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import types
from honeyhouse.hiveql.types import INTEGER_BITS, Type

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# Java writes a double in full from 0.001 up to 10 million, and otherwise as 1.5E10.
_DIGITS = "trim(replace(split_part(CAST(abs({0}) AS VARCHAR), 'e', 1), '.', ''), '0')"
_DOUBLE_TEXT = (
    "CASE WHEN isnan({0}) THEN 'NaN' WHEN isinf({0}) THEN if({0} > 0, 'Infinity', '-Infinity')"
    " WHEN {0} = 0 OR (abs({0}) >= 0.001 AND abs({0}) < 10000000) THEN CAST({0} AS VARCHAR)"
    f" ELSE if({{0}} < 0, '-', '') || {_DIGITS}[1] || '.' || coalesce(nullif({_DIGITS}[2:], ''), '0')"
    " || 'E' || CAST(split_part(printf('%.16e', {0}), 'e', 2) AS INT) END"
)


def _to_text(source: Type) -> str | None:
    if source.is_float:
        return _DOUBLE_TEXT
    if source == types.BOOLEAN:
        return "upper(CAST({0} AS VARCHAR))"
    if source == types.BINARY:
        return "decode({0})"
    return "CAST({0} AS VARCHAR)"


def _from_text(to: Type) -> str | None:
    name = type_name(to)
    if to.is_integer:
        return (
            rf"CASE WHEN regexp_full_match({{0}}, ' *[+-]?\d+ *') THEN TRY_CAST({{0}} AS {name})"
            rf" ELSE TRY_CAST(regexp_extract({{0}}, '^ *([+-]?\d+)\.\d* *$', 1) AS {name}) END"
        )
    if to.is_numeric:
        special = "|NaN|[+-]?Infinity" if to.is_float else ""
        return (
            rf"CASE WHEN regexp_full_match({{0}}, '\s*({_NUMBER}{special})\s*')"
            rf" THEN TRY_CAST({{0}} AS {name}) END"
        )
    if to == types.DATE:
        return r"TRY_CAST(regexp_extract({0}, '^ *(\d{4}-\d\d?-\d\d?)(?:[ T].*)?$', 1) AS DATE)"
    if to == types.TIMESTAMP:
        shape = r" *\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d?:\d\d?(\.\d{1,9})?)? *"
        return f"CASE WHEN regexp_full_match({{0}}, '{shape}') THEN TRY_CAST({{0}} AS TIMESTAMP) END"
    if to == types.BOOLEAN:
        return "lower({0}) NOT IN ('', 'false', 'no', 'off', '0')"
    return "encode({0})" if to == types.BINARY else None


def _between_numbers(source: Type, to: Type) -> str:
    if not to.is_integer:
        # Through text, a double's digits are the ones that it prints with.
        inexact = (source.is_float and not to.is_float) or (source.name == "decimal" and to.is_float)
        return f"TRY_CAST({'CAST({0} AS VARCHAR)' if inexact else '{0}'} AS {type_name(to)})"
    if source.is_float:
        wide = to if to == types.BIGINT else types.INT
        return compose(_between_numbers(wide, to), saturated("trunc({0})", wide))
    if source.is_integer and INTEGER_BITS[source.name] > INTEGER_BITS[to.name]:
        return wrapped("CAST({0} AS HUGEINT)", to)
    return f"TRY_CAST({'{0}' if source.is_integer else 'trunc({0})'} AS {type_name(to)})"


def conversion(source: Type, to: Type) -> str:
    """The template that casts {0}."""
    template: str | None = None
    if source == types.VOID:
        template = f"CAST({{0}} AS {type_name(to)})"
    elif to.name == "varchar":
        template = f"left({conversion(source, types.STRING)}, {to.precision})"
    elif to.is_text:
        template = _to_text(source)
    elif source.is_text:
        template = _from_text(to)
    elif source.is_numeric and to.is_numeric:
        template = _between_numbers(source, to)
    elif source.is_numeric and to == types.BOOLEAN:
        template = "{0} <> 0"
    elif (source == types.BOOLEAN and to.is_numeric) or (source.is_temporal and to.is_temporal):
        template = f"CAST({{0}} AS {type_name(to)})"
    elif source.name == to.name == "array":
        template = (
            f"list_transform({{0}}, lambda item: {compose(conversion(*source.items, *to.items), 'item')})"
        )
    if template is None:
        raise SqlError(f"a cast from {source} to {to} is not supported")
    return template


def _cast(site: Site) -> str:
    return conversion(site.types[0], site.call.type)


REWRITES: dict[str, Rewrite] = {"cast": _cast}
