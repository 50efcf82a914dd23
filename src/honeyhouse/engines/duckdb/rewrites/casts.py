"""CAST. What does not convert is NULL, and fractions are cut off, not rounded."""

from __future__ import annotations

from honeyhouse.engines.duckdb.rewrites.numbers import as_legacy_decimal, saturated, wrapped
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, compose, name, type_name
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import types
from honeyhouse.hiveql.types import INTEGER_BITS, Type

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?0*\d\d?)?"
# What Java's trim() removes.
BLANK = r"[\x00- ]*"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_DAY = r"\d{1,4}-\d\d?-\d\d?"
_SPACED = r"\d{1,4}-\d\d?-\d\d? (?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(?:\.\d+)?"
_ISO = rf"\d{{4}}-\d\d-\d\d[Tt]{_CLOCK}(?::[0-5]\d(?:\.\d+)?)?"
_ZONED = (
    rf"(\d{{4}}-\d\d-\d\d {_CLOCK}:[0-5]\d(?:\.\d+)?)"
    r" ?(?:Z|(?:UTC|GMT)?[+-]\d\d:\d\d|UTC|GMT|[A-Z][a-zA-Z]+/[\w/]+)"
)


def _padded(value: str) -> str:
    """DuckDB refuses a year of one digit."""
    return rf"regexp_replace({value}, '^(\d-)', '000\1')"


def whole_timestamp(value: str) -> str:
    """Text that is a date with a time of day, and nothing more."""
    found = f"regexp_extract({value}, '^{BLANK}({_SPACED}|{_ISO}){BLANK}$', 1)"
    return f"TRY_CAST(upper({found}) AS TIMESTAMP)"


def _leading_date(value: str) -> str:
    found = rf"regexp_extract({value}, '^{BLANK}({_DAY})(?:\D|$)', 1)"
    return f"TRY_CAST({_padded(found)} AS DATE)"


# The usual spelling comes first, as a test for a match is far faster than taking a group.
_TO_DATE = (
    r"CASE WHEN regexp_matches({0}, '^\d{4}-\d\d-\d\d(?:\D|$)') THEN TRY_CAST(left({0}, 10) AS DATE)"
    f" ELSE {_leading_date('{0}')} END"
)
# Hive drops a zone, takes a bare time for today's, and reads the date alone if the rest is odd.
_TO_TIMESTAMP = (
    rf"CASE WHEN regexp_full_match({{0}}, '\d{{4}}-\d\d-\d\d(?: {_CLOCK}:[0-5]\d)?')"
    f" THEN TRY_CAST({{0}} AS TIMESTAMP) ELSE coalesce({whole_timestamp('{0}')},"
    f" TRY_CAST(regexp_extract({{0}}, '^{BLANK}{_ZONED}{BLANK}$', 1) AS TIMESTAMP),"
    rf" current_date + TRY_CAST(regexp_extract({{0}}, '^ *({_CLOCK}(?::[0-5]\d(?:\.\d+)?)?) *$', 1) AS TIME),"
    f" CAST({_leading_date('{0}')} AS TIMESTAMP)) END"
)
_INTERVAL_TEXT = {
    types.MONTHS: "printf('%s%d-%d', if({0} < 0, '-', ''), abs({0}) // 12, abs({0}) % 12)",
    types.DURATION: (
        "if({0} < 0, '-', '') || (abs({0}) // 86400000000)"
        " || strftime(make_timestamp(abs({0})), ' %H:%M:%S.%f000')"
    ),
}


def _to_text(source: Type) -> str:
    plain = "CAST({0} AS VARCHAR)"
    if source.is_float:
        in_full = "{0} = 0 OR abs({0}) >= 0.001 AND abs({0}) < 10000000"
        return f"CASE WHEN {in_full} THEN {plain} ELSE py_double_text({plain}) END"
    if source.name == "decimal" and source.precision == source.scale:
        return f"replace({plain}, '.', '0.')"
    if source.name == "char":
        return "rtrim({0}, ' ')"
    special = {types.BOOLEAN: f"upper({plain})", types.BINARY: "py_utf8({0})", **_INTERVAL_TEXT}
    return special.get(source, plain)


def _from_text(to: Type) -> str | None:
    kind = type_name(to)
    if to.is_integer:
        return (
            f"CASE WHEN CAST(TRY_CAST({{0}} AS {kind}) AS VARCHAR) = {{0}} THEN TRY_CAST({{0}} AS {kind})"
            rf" WHEN regexp_full_match({{0}}, '{BLANK}[+-]?(?:\d+\.?|\.)\d*{BLANK}')"
            rf" THEN TRY_CAST(regexp_replace({{0}}, '(?s)^{BLANK}([+-]?)(\d*).*', '\10\2') AS {kind}) END"
        )
    if to.is_float:
        shape = f"^{BLANK}(?:({_NUMBER})[dDfF]?|(NaN|[+-]?Infinity)){BLANK}$"
        return (
            f"CASE WHEN regexp_full_match({{0}}, '{_NUMBER}') THEN TRY_CAST({{0}} AS {kind})"
            f" WHEN regexp_matches({{0}}, '{shape}')"
            rf" THEN TRY_CAST(regexp_replace({{0}}, '{shape}', '\1\2') AS {kind}) END"
        )
    if to.is_numeric:
        # With an exponent, DuckDB refuses some numbers that fit. Hive takes exponents up to 99.
        exact = (
            f"py_round(nullif(regexp_extract({{0}}, '^{BLANK}({_DECIMAL}){BLANK}$',"
            f" 1), ''), {to.scale}, 'ROUND_HALF_UP')"
        )
        return (
            rf"CASE WHEN regexp_full_match({{0}}, '[+-]?\d+(?:\.\d+)?') THEN TRY_CAST({{0}} AS {kind})"
            f" ELSE TRY_CAST({exact} AS {kind}) END"
        )
    return {
        types.DATE: _TO_DATE,
        types.TIMESTAMP: _TO_TIMESTAMP,
        types.BOOLEAN: "lower({0}) NOT IN ('', 'false', 'no', 'off', '0')",
        types.BINARY: "encode({0})",
    }.get(to)


def _between_numbers(source: Type, to: Type) -> str:
    if source.is_float and to.name == "decimal":
        # Through text, a double's digits are the ones that it prints with.
        return compose(_from_text(to) or "", "CAST({0} AS VARCHAR)")
    if not to.is_integer:
        if source.name == "decimal" and to.is_float:
            # Up to 15 digits DuckDB's own division is exact enough to give the nearest double.
            exact = "{0}" if source.precision <= 15 else f"CAST({as_legacy_decimal(source)} AS VARCHAR)"
            return f"CAST({exact} AS {type_name(to)})"
        value = f"TRY_CAST({{0}} AS {type_name(to)})"
        overflows = (source, to) == (types.DOUBLE, types.FLOAT)
        return f"coalesce({value}, CAST({{0}} * 1e300 AS FLOAT))" if overflows else value
    if source.is_float:
        wide = to if to == types.BIGINT else types.INT
        return compose(_between_numbers(wide, to), saturated("trunc({0})", wide))
    if source.is_integer and INTEGER_BITS[source.name] > INTEGER_BITS[to.name]:
        return wrapped("CAST({0} AS HUGEINT)", to)
    return f"TRY_CAST({'{0}' if source.is_integer else 'trunc({0})'} AS {type_name(to)})"


def _nested(source: Type, to: Type) -> str:
    def part(at: int, value: str) -> str:
        return compose(conversion(source.items[at], to.items[at]), value)

    if to.name == "array":
        return f"list_transform({{0}}, lambda item: {part(0, 'item')})"
    if to.name == "map":
        entry = f"row({part(0, 'entry.key')}, {part(1, 'entry.value')})"
        return f"map_from_entries(list_transform(map_entries({{0}}), lambda entry: {entry}))"
    fields = (
        f"{name(field)} := {part(at, f'struct_extract_at({{0}}, {at + 1})')}"
        for at, field in enumerate(to.fields)
    )
    return f"CASE WHEN {{0}} IS NOT NULL THEN struct_pack({', '.join(fields)}) END"


def conversion(source: Type, to: Type) -> str:
    """The template that casts {0}."""
    template: str | None = None
    if source in (types.VOID, to):
        template = f"CAST({{0}} AS {type_name(to)})"
    elif to.name in ("varchar", "char"):
        template = f"left({_to_text(source)}, {to.precision})"
        template = f"rpad({template}, {to.precision}, ' ')" if to.name == "char" else template
    elif to.is_text:
        template = _to_text(source)
    elif source.is_text:
        template = _from_text(to)
        if template and source.name == "char":
            template = compose(template, _to_text(source))
    elif source.is_numeric and to.is_numeric:
        template = _between_numbers(source, to)
    elif source.is_numeric and to == types.BOOLEAN:
        template = f"{as_legacy_decimal(source)} <> 0"
    elif (source == types.BOOLEAN and to.is_numeric) or (source.is_temporal and to.is_temporal):
        template = f"TRY_CAST({{0}} AS {type_name(to)})"
    elif source.is_nested and source.name == to.name:
        template = _nested(source, to)
    if template is None:
        raise SqlError(f"a cast from {source} to {to} is not supported")
    return template


def _cast(call: DuckDBCall) -> str:
    return conversion(call.types[0], call.type)


REWRITES: dict[str, Rewrite] = {"cast": _cast}
