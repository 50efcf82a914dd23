"""Operators, and the few functions that Hive is not given as `name(arguments)`."""

from __future__ import annotations

import re
from collections.abc import Callable

from honeyhouse.engines.hive import extensions, intrinsics, times
from honeyhouse.engines.hive.sqltext import HiveCall, Rewrite, unbounded
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns, quoting
from honeyhouse.hiveql.calls import case_of
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.tree import Expr, Literal

# Hive 4 finds no empty text in an empty text, and the other servers do.
INSTR = "CASE WHEN concat({0}, {1}) = '' THEN 0 ELSE instr({0}, {1}) END"


def cast(call: HiveCall) -> str:
    """CAST, as both servers take it. A varchar is a string that is cut to its length."""
    source = call.types[0]
    to = call.type
    if to.name == "varchar":
        return f"substr(CAST({call.args[0]} AS string), 1, {to.precision})"
    if source.is_nested and unbounded(source) == unbounded(to):
        return call.args[0]
    return f"CAST({call.args[0]} AS {unbounded(to)})"


def hive_cast(call: HiveCall) -> str:
    """CAST, unless Hive would lose a nested value."""
    source = call.types[0]
    to = call.type
    if source.is_nested and unbounded(source) != unbounded(to):
        # Hive compiles such a cast, and gives NULL.
        raise SqlError(f"Hive cannot cast {source} to {to}", remedy="Cast the items before collecting them.")
    return cast(call)


def hash_of(call: HiveCall) -> str:
    """Hive's hash. A varchar travels as a string, which has another."""
    pairs = zip(call.args, call.types, strict=True)
    args = (f"CAST({arg} AS {kind})" if kind.name == "varchar" else arg for arg, kind in pairs)
    return f"hash({', '.join(args)})"


def _named_struct(call: HiveCall) -> str:
    given = call.args if call.name == "struct" else call.args[1::2]
    # Parquet has no type for a bare NULL.
    values = ("CAST(NULL AS string)" if value == "NULL" else value for value in given)
    pairs = zip(call.type.fields, values, strict=True)
    return f"named_struct({', '.join(f'{text(name)}, {value}' for name, value in pairs)})"


def from_local(call: HiveCall, seconds: str) -> str:
    """Unix time for a local time that the session, which is in UTC, has read as so many seconds."""
    letters = set() if call.zone == "UTC" else datepatterns.letters(call.constant(1, ""))
    # Hive passes over an offset that comes with no time of day.
    if call.zone == "UTC" or (letters & datepatterns.ZONE_LETTERS and letters & set("Hh")):
        return seconds
    return f"unix_timestamp(to_utc_timestamp(CAST(from_unixtime({seconds}) AS timestamp), {text(call.zone)}))"


def unix_timestamp(call: HiveCall) -> str:
    """Unix time, with the argument read in the warehouse's zone although the session is in UTC."""
    return from_local(call, call.as_written) if call.args else call.as_written


def strict_unix_timestamp(call: HiveCall, checked: Callable[[str], str] = str) -> str:
    """As `unix_timestamp`, for a server that does not read text as Hive 4 does. See `times.TimeParser`."""
    if not call.args or not call.types[0].is_text:
        return unix_timestamp(call)
    if len(call.args) == 1:
        moment = times.whole_moment(checked(call.args[0]))
    else:
        moment = times.TimeParser(call.args[0], call.constant(1), exact=True).timestamp
    return from_local(call, f"unix_timestamp({moment})")


def is_plain_pattern(pattern: Expr) -> bool:
    """Whether LIKE's pattern is a constant that asks only for a start, an end or a middle."""
    return isinstance(pattern, Literal) and bool(re.fullmatch(r"%?[^%_\\]+%?", str(pattern.value)))


def count(call: HiveCall) -> str:
    """With no argument, it counts rows."""
    return call.as_written if call.args else f"count(*){call.over}"


def _now(call: HiveCall) -> str:
    return f"CAST(from_utc_timestamp(current_timestamp, {text(call.zone)}) AS {call.type})"


def _interval(call: HiveCall) -> str:
    amount = call.node.args[0]
    unit = call.constant(1)
    return (
        f"INTERVAL '{amount.value}' {unit}"
        if isinstance(amount, Literal)
        else f"INTERVAL ({call.args[0]}) {unit}"
    )


def _pattern(call: HiveCall) -> str:
    pattern = call.constant(1, datepatterns.DEFAULT)
    if call.zone != "UTC" and datepatterns.letters(pattern) & datepatterns.ZONE_LETTERS:
        raise SqlError(f'the date pattern "{pattern}" shows a zone, which on a cluster works only in UTC')
    return text(pattern)


def from_unixtime(call: HiveCall) -> str:
    """Unix time as text, in the warehouse's zone."""
    if call.zone == "UTC":
        return call.as_written
    local = f"from_utc_timestamp(CAST(from_unixtime({call.args[0]}) AS timestamp), {text(call.zone)})"
    return f"date_format({local}, {_pattern(call)})"


def date_format(call: HiveCall) -> str:
    """A time as text. Outside UTC, a pattern that shows the zone is refused."""
    return call.as_written if call.zone == "UTC" else f"date_format({call.args[0]}, {_pattern(call)})"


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
    "and": lambda call: f"({' AND '.join(call.args)})",
    "or": lambda call: f"({' OR '.join(call.args)})",
    "in": lambda call: f"({call.args[0]} IN ({', '.join(call.args[1:])}))",
    "between": "({0} BETWEEN {1} AND {2})",
    "isnull": "({0} IS NULL)",
    "isnotnull": "({0} IS NOT NULL)",
    "case": lambda call: case_of(call.args),
    "interval": _interval,
    "current_date": _now,
    "current_timestamp": _now,
    "index": "{0}[{1}]",
    "field": lambda call: f"{call.args[0]}.{quoting.name(call.constant(1))}",
    "named_struct": _named_struct,
    "struct": _named_struct,
    "count": count,
}

REWRITES: dict[str, Rewrite] = {
    **OPERATORS,
    **extensions.REWRITES,
    **intrinsics.rewrites(intrinsics.hive_reader),
    "cast": hive_cast,
    "hash": hash_of,
    "unix_timestamp": unix_timestamp,
    "from_unixtime": from_unixtime,
    "date_format": date_format,
}
