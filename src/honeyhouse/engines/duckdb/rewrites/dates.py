"""Dates and times. Timestamps have no zone; Unix times are read in the warehouse's.

An interval is an integer: its months, or its microseconds.
"""

from __future__ import annotations

import re
from datetime import UTC, timedelta, timezone

from honeyhouse.engines.duckdb.fallbacks import times
from honeyhouse.engines.duckdb.rewrites import numbers
from honeyhouse.engines.duckdb.rewrites.casts import whole_timestamp
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, compose, text
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.functions.dates import FLOOR_UNITS
from honeyhouse.hiveql.types import DURATION, MONTHS

_FIELDS = {
    "y": "%Y",
    "yy": "%y",
    "yyyy": "%Y",
    "uuuu": "%Y",
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%-d",
    "dd": "%d",
    "D": "%-j",
    "DDD": "%j",
    "E": "%a",
    "EE": "%a",
    "EEE": "%a",
    "EEEE": "%A",
    "a": "%p",
    "H": "%-H",
    "HH": "%H",
    "h": "%-I",
    "hh": "%I",
    "m": "%-M",
    "mm": "%M",
    "s": "%-S",
    "ss": "%S",
    "SSS": "%g",
    "SSSSSS": "%f",
}
_OFFSETS = re.compile("Z{1,5}|X{1,3}|x{1,3}")
_UNITS = {"MM": "month", "MON": "month", "MONTH": "month", "Q": "quarter", "QUARTER": "quarter"}
_UNITS |= {"YY": "year", "YYYY": "year", "YEAR": "year"}
_INTERVALS = {"YEAR": 12, "MONTH": 1, "DAY": 86400 * 10**6, "HOUR": 3600 * 10**6, "MINUTE": 60 * 10**6}
_READ_NATIVELY = {"yyyy", "MM", "MMM", "dd", "HH", "mm", "ss", "SSS", "Z"}


def _strftime(pattern: str, *, reading: bool = False) -> str:
    parts = []
    for piece, is_field in datepatterns.pieces(pattern):
        if not is_field:
            parts.append(piece.replace("%", "%%"))
        elif reading and (_OFFSETS.fullmatch(piece) or piece[0] == "S"):
            parts.append("%z" if piece[0] != "S" else "%f")
        elif piece in _FIELDS:
            parts.append(_FIELDS[piece])
        else:
            raise datepatterns.unsupported(piece, pattern)
    return text("".join(parts))


def _fields(pattern: str) -> set[str]:
    return {piece.text for piece in datepatterns.pieces(pattern) if piece.is_field}


def parse_time(pattern: str) -> str:
    """The template that reads {0}: as written or, if the pattern has an offset, in UTC."""
    value = "regexp_replace({0}, 'Z$', '+00')" if "X" in datepatterns.letters(pattern) else "{0}"
    parsed = f"try_strptime({value}, {_strftime(pattern, reading=True)})"
    # strptime takes the words "epoch" and "infinity" for times, whatever the pattern.
    return (
        f"CASE WHEN strlen({{0}}) > 12 OR regexp_matches({{0}},"
        f" '\\d') THEN make_timestamp(epoch_us({parsed})) END"
    )


def _fixed_offset(zone: str) -> int | None:
    found = UTC if zone in ("UTC", "GMT") else times.zone_of(zone)
    return found.utcoffset(None) // timedelta(seconds=1) if isinstance(found, timezone) else None


def _from_utc(value: str, zone: str) -> str:
    if (offset := _fixed_offset(zone)) is not None:
        return f"({value} + to_seconds({offset}))" if offset else value
    return f"timezone({text(str(times.zone_of(zone)))}, make_timestamptz(epoch_us({value})))"


def _to_utc(value: str, zone: str) -> str:
    if (offset := _fixed_offset(zone)) is not None:
        return f"({value} - to_seconds({offset}))" if offset else value
    # ICU takes the second of a repeated hour, and Java the first, which an hour earlier leads to.
    later = f"make_timestamp(epoch_us(timezone({text(str(times.zone_of(zone)))}, {value})))"
    earlier = f"({later} - INTERVAL 1 HOUR)"
    return f"CASE WHEN {_from_utc(earlier, zone)} = {value} THEN {earlier} ELSE {later} END"


def _rezoned(call: DuckDBCall) -> str:
    value = "{0}"
    zone = call.known(1)
    if call.types[0].is_numeric:
        # A whole number counts milliseconds, and any other seconds.
        micros = "CAST({0} AS BIGINT) * 1000" if call.types[0].is_integer else "CAST({0} * 1000000 AS BIGINT)"
        value = f"make_timestamp({micros})"
    if not isinstance(zone, str):
        return f"make_timestamp(py_{call.name}(epoch_us({value}), {{1}}))"
    return (_from_utc if call.name == "from_utc_timestamp" else _to_utc)(value, zone)


def _seconds(instant: str) -> str:
    return f"epoch_us(date_trunc('second', {instant})) // 1000000"


def _unix_timestamp(call: DuckDBCall) -> str:
    if not call.types:
        return _seconds("make_timestamp(epoch_us(now()))")
    if len(call.types) == 1:
        return _seconds(_to_utc(whole_timestamp("{0}") if call.types[0].is_text else "{0}", call.zone))
    slow = f"py_unix_timestamp({{0}}, {{1}}, {text(call.zone)})"
    pattern = call.known(1)
    if not isinstance(pattern, str):
        return slow
    shape = "".join(f"(?:{each})" for each in times.shapes(pattern))
    fields = _fields(pattern)
    is_whole = {"yyyy", "dd"} <= fields and fields & {"MM", "MMM"} and ("HH" in fields or len(fields) == 3)
    if not (is_whole and fields <= _READ_NATIVELY):
        return slow
    value = f"make_timestamp(epoch_us(try_strptime({{0}}, {_strftime(pattern, reading=True)})))"
    fast = _seconds(value if "Z" in fields else _to_utc(value, call.zone))
    return f"CASE WHEN regexp_full_match({{0}}, {text('(?i)' + shape)}) THEN coalesce({fast}, {slow}) END"


def _native_format(pattern: object) -> str | None:
    """A constant pattern as strftime's, if that has all its letters."""
    if not isinstance(pattern, str):
        return None
    times.py_date_format(0, pattern, "UTC")
    return _strftime(pattern) if pattern and _fields(pattern) <= _FIELDS.keys() else None


def _date_format(call: DuckDBCall) -> str:
    instant = _to_utc("{0}", call.zone)
    if native := _native_format(call.known(1)):
        # A time that the clocks skipped is moved on by the hour skipped.
        is_kept = _fixed_offset(call.zone) is not None or not set("Hh") & datepatterns.letters(
            call.constant(1)
        )
        return f"strftime({'{0}' if is_kept else _from_utc(instant, call.zone)}, {native})"
    return f"py_date_format(epoch_us({instant}), {{1}}, {text(call.zone)})"


def _from_unixtime(call: DuckDBCall) -> str:
    micros = (
        "CASE WHEN abs(CAST({0} AS DOUBLE)) > 9e12 THEN error('Hive: from_unixtime takes seconds,"
        " not ' || {0}) ELSE {0} * 1000000 END"
    )
    if not (native := _native_format(call.known(1, datepatterns.DEFAULT))):
        return f"py_date_format({micros}, {{1}}, {text(call.zone)})"
    # Milliseconds, given by mistake, lead past the year 9999, which Java writes with a sign.
    moment = _from_utc(f"make_timestamp({micros})", call.zone)
    signed = native.replace("%Y", "+%Y")
    return (
        f"CASE WHEN {{0}} < 253402300800 THEN strftime({moment},"
        f" {native}) ELSE strftime({moment}, {signed}) END"
    )


def _text(day: str) -> str:
    return f"CAST(CAST({day} AS DATE) AS VARCHAR)"


def _add_months(call: DuckDBCall) -> str:
    day = "CAST({0} AS DATE)"
    moved = f"{day} + to_months({{1}})"
    moved = f"CAST(if({day} = last_day({day}), last_day({moved}), {moved}) AS DATE)"
    if len(call.types) == 2:
        return _text(moved)
    # This pattern is SimpleDateFormat's, which shares only some letters with the others.
    if odd := datepatterns.letters(call.constant(2)) - set("yYMdDEHhmsa"):
        raise datepatterns.unsupported(min(odd), call.constant(2))
    return f"py_date_format(epoch_us({moved} + CAST({{0}} AS TIME)), {{2}}, 'UTC')"


def _part(call: DuckDBCall) -> str:
    name = call.name
    given = call.types[0]
    if not given.is_interval:
        return f"CAST({name}({{0}}) AS INT)"
    if (given == MONTHS) != (name in ("year", "month")):
        raise call.refusal(f"of an {given}", "Use datediff or months_between.")
    limit = {"month": " % 12", "hour": " % 24", "minute": " % 60", "second": " % 60"}.get(name, "")
    return f"CAST({{0}} // {_INTERVALS.get(name.upper(), 10**6)}{limit} AS INT)"


def _trunc(call: DuckDBCall) -> str:
    if call.types[0].is_numeric:
        return numbers.rounding(call)
    options = (f"WHEN '{word}' THEN date_trunc('{unit}', {{0}})" for word, unit in _UNITS.items())
    if unit := _UNITS.get(str(call.known(1))):
        return _text(f"date_trunc('{unit}', {{0}})")
    return _text(f"CASE {{1}} {' '.join(options)} END")


def _next_day(call: DuckDBCall) -> str:
    names = [name.upper()[:length] for name in datepatterns.WEEKDAYS for length in (2, 3, None)]
    wanted = f"(list_position({names}, upper({{1}})) + 2) // 3"
    return _text(f"{{0}} + CAST(({wanted} - isodow({{0}}) + 6) % 7 + 1 AS INT)")


def _months_between(call: DuckDBCall) -> str:
    into_month = "epoch(date_trunc('second', {0})) - epoch(date_trunc('month', {0}))"
    rest = f"(({into_month}) - ({compose(into_month, '{1}')})) / 2678400"
    level = "day({0}) = day({1}) OR day({0}) = day(last_day({0})) AND day({1}) = day(last_day({1}))"
    months = f"(year({{0}}) - year({{1}})) * 12 + month({{0}}) - month({{1}}) + if({level}, 0, {rest})"
    return f"round({months}, 8)" if call.known(2, True) else months


def _shift(call: DuckDBCall) -> str:
    operator = call.name
    (left, right) = call.types
    if not left.is_temporal:
        return numbers.arithmetic(call)
    if call.type == DURATION:
        return "epoch_us({0}) - epoch_us({1})"
    unit = "months" if right == MONTHS else "microseconds"
    return f"CAST({{0}} {operator} to_{unit}({{1}}) AS {call.sql_type})"


def _interval(call: DuckDBCall) -> str:
    count = "CAST({0} AS BIGINT)" if call.types[0].is_integer else "CAST({0} AS DECIMAL(24, 9))"
    return f"CAST({count} * {_INTERVALS.get(call.constant(1), 10**6)} AS {call.sql_type})"


def _now(call: DuckDBCall) -> str:
    return f"CAST({_from_utc('make_timestamp(epoch_us(now()))', call.zone)} AS {call.sql_type})"


REWRITES: dict[str, Rewrite] = {
    "+": _shift,
    "-": _shift,
    "interval": _interval,
    "current_date": _now,
    "current_timestamp": _now,
    "to_date": "{0}",
    "last_day": _text("last_day({0})"),
    "next_day": _next_day,
    **dict.fromkeys(("year", "quarter", "month", "day", "weekofyear", "hour", "minute", "second"), _part),
    "dayofweek": "CAST(dayofweek({0}) + 1 AS INT)",
    "date_add": "{0} + {1}",
    "date_sub": "{0} - {1}",
    "datediff": "CAST({0} - {1} AS INT)",
    "add_months": _add_months,
    "months_between": _months_between,
    "trunc": _trunc,
    **{f"floor_{unit}": f"CAST(date_trunc('{unit}', {{0}}) AS TIMESTAMP)" for unit in FLOOR_UNITS},
    "date_format": _date_format,
    "unix_timestamp": _unix_timestamp,
    "from_unixtime": _from_unixtime,
    "from_utc_timestamp": _rezoned,
    "to_utc_timestamp": _rezoned,
}
