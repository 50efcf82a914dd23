"""Operators, and the few functions that Hive is not given as `name(arguments)`."""

from __future__ import annotations

from honeyhouse.engines.hive import extensions, intrinsics
from honeyhouse.engines.hive.spelling import HiveCall, Rewrite, unbounded
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns, quoting
from honeyhouse.hiveql.calls import case_of
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.tree import Literal


def cast(site: HiveCall) -> str:
    source, to = site.types[0], site.call.type
    if to.name == "varchar":
        return f"substr(CAST({site.args[0]} AS string), 1, {to.precision})"
    if source.is_nested and unbounded(source) == unbounded(to):
        return site.args[0]
    return f"CAST({site.args[0]} AS {unbounded(to)})"


def _cast(site: HiveCall) -> str:
    source, to = site.types[0], site.call.type
    if source.is_nested and unbounded(source) != unbounded(to):
        # Hive compiles such a cast, and gives NULL.
        raise SqlError(f"Hive cannot cast {source} to {to}", remedy="Cast the items before collecting them.")
    return cast(site)


def _named_struct(site: HiveCall) -> str:
    given = site.args if site.call.name == "struct" else site.args[1::2]
    # Parquet has no type for a bare NULL.
    values = ("CAST(NULL AS string)" if value == "NULL" else value for value in given)
    pairs = zip(site.call.type.fields, values, strict=True)
    return f"named_struct({', '.join(f'{text(name)}, {value}' for name, value in pairs)})"


def from_local(site: HiveCall, seconds: str) -> str:
    """Unix time for a local time that the session, which is in UTC, has read as so many seconds."""
    letters = set() if site.zone == "UTC" else datepatterns.letters(site.constant(1, ""))
    # Hive passes over an offset that comes with no time of day.
    if site.zone == "UTC" or (letters & datepatterns.ZONE_LETTERS and letters & set("Hh")):
        return seconds
    return f"unix_timestamp(to_utc_timestamp(CAST(from_unixtime({seconds}) AS timestamp), {text(site.zone)}))"


def unix_timestamp(site: HiveCall) -> str:
    return from_local(site, site.plain) if site.args else site.plain


def _now(site: HiveCall) -> str:
    return f"CAST(from_utc_timestamp(current_timestamp, {text(site.zone)}) AS {site.call.type})"


def _interval(site: HiveCall) -> str:
    count, unit = site.call.args[0], site.constant(1)
    return (
        f"INTERVAL '{count.value}' {unit}"
        if isinstance(count, Literal)
        else f"INTERVAL ({site.args[0]}) {unit}"
    )


def _pattern(site: HiveCall) -> str:
    pattern = site.constant(1, datepatterns.DEFAULT)
    if site.zone != "UTC" and datepatterns.letters(pattern) & datepatterns.ZONE_LETTERS:
        raise SqlError(f'the date pattern "{pattern}" shows a zone, which on a cluster works only in UTC')
    return text(pattern)


def from_unixtime(site: HiveCall) -> str:
    if site.zone == "UTC":
        return site.plain
    local = f"from_utc_timestamp(CAST(from_unixtime({site.args[0]}) AS timestamp), {text(site.zone)})"
    return f"date_format({local}, {_pattern(site)})"


def date_format(site: HiveCall) -> str:
    return site.plain if site.zone == "UTC" else f"date_format({site.args[0]}, {_pattern(site)})"


OPERATORS: dict[str, Rewrite] = {
    **{
        name: f"({{0}} {name.upper()} {{1}})"
        for name in (
            "+",
            "-",
            "*",
            "/",
            "%",
            "&",
            "|",
            "^",
            "=",
            "<>",
            "<",
            "<=",
            ">",
            ">=",
            "<=>",
            "like",
            "rlike",
        )
    },
    "div": "({0} DIV nullif({1}, 0))",
    "negative": "(- {0})",
    "~": "(~ {0})",
    "not": "(NOT {0})",
    "and": lambda site: f"({' AND '.join(site.args)})",
    "or": lambda site: f"({' OR '.join(site.args)})",
    "in": lambda site: f"({site.args[0]} IN ({', '.join(site.args[1:])}))",
    "between": "({0} BETWEEN {1} AND {2})",
    "isnull": "({0} IS NULL)",
    "isnotnull": "({0} IS NOT NULL)",
    "case": lambda site: case_of(site.args),
    "interval": _interval,
    "current_date": _now,
    "current_timestamp": _now,
    "index": "{0}[{1}]",
    "field": lambda site: f"{site.args[0]}.{quoting.name(site.constant(1))}",
    "named_struct": _named_struct,
    "struct": _named_struct,
    "count": lambda site: site.plain if site.args else f"count(*){site.over}",
}

REWRITES: dict[str, Rewrite] = {
    **OPERATORS,
    **extensions.REWRITES,
    **intrinsics.rewrites(intrinsics.hive_reader),
    "cast": _cast,
    "unix_timestamp": unix_timestamp,
    "from_unixtime": from_unixtime,
    "date_format": date_format,
}
