"""Dates and times. Timestamps have no zone; Unix times are read in the warehouse's."""

from __future__ import annotations

import re
from zoneinfo import available_timezones

from honeyhouse.engines.duckdb.spelling import Rewrite, Site, text
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns

_DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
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
            raise SqlError(f'"{piece}" in the date pattern "{pattern}" is not supported')
    return text("".join(parts))


def has_offset(pattern: str) -> bool:
    return bool(datepatterns.letters(pattern) & set("ZXx"))


def parse_time(pattern: str) -> str:
    """The template that reads {0}: as written or, if the pattern has an offset, in UTC."""
    value = "regexp_replace({0}, 'Z$', '+00')" if "X" in datepatterns.letters(pattern) else "{0}"
    parsed = f"try_strptime({value}, {_strftime(pattern, reading=True)})"
    # strptime takes the words "epoch" and "infinity" for times, whatever the pattern.
    return (
        f"CASE WHEN right({{0}}, 1) NOT IN ('h', 'y', 'H', 'Y') OR regexp_matches({{0}},"
        f" '\\d') THEN make_timestamp(epoch_us({parsed})) END"
    )


def _from_utc(value: str, zone: str) -> str:
    return value if zone == "UTC" else f"timezone({text(zone)}, make_timestamptz(epoch_us({value})))"


def _to_utc(value: str, zone: str) -> str:
    if zone == "UTC":
        return value
    # ICU takes the second of a repeated hour, and Java the first, which an hour earlier leads to.
    later = f"make_timestamp(epoch_us(timezone({text(zone)}, {value})))"
    earlier = f"({later} - INTERVAL 1 HOUR)"
    return f"CASE WHEN {_from_utc(earlier, zone)} = {value} THEN {earlier} ELSE {later} END"


def _zone(site: Site) -> str:
    zone = site.constant(1)
    if zone not in available_timezones():
        raise SqlError(f'the time zone "{zone}" is not supported', remedy="Use a name such as Asia/Shanghai.")
    return zone


def _unix_timestamp(site: Site) -> str:
    value = parse_time(site.constant(1)) if site.types[1:] else "{0}"
    instant = value if has_offset(site.constant(1, "")) else _to_utc(f"({value})", site.zone)
    return f"epoch_us(date_trunc('second', {instant})) // 1000000"


def _from_unixtime(site: Site) -> str:
    moment = _from_utc("make_timestamp({0} * 1000000)", site.zone)
    return f"strftime({moment}, {_strftime(site.constant(1, _DEFAULT_PATTERN))})"


def _trunc(site: Site) -> str:
    unit = _UNITS.get(site.constant(1))
    return f"strftime(date_trunc('{unit}', {{0}}), '%Y-%m-%d')" if unit else "CAST(NULL AS VARCHAR)"


REWRITES: dict[str, Rewrite] = {
    "to_date": "{0}",
    "last_day": "last_day({0})",
    **{
        name: f"CAST({name}({{0}}) AS INT)"
        for name in ("year", "quarter", "month", "day", "weekofyear", "hour", "minute", "second")
    },
    "dayofweek": "CAST(dayofweek({0}) + 1 AS INT)",
    "date_add": "{0} + {1}",
    "date_sub": "{0} - {1}",
    "datediff": "CAST({0} - {1} AS INT)",
    "add_months": (
        "strftime(if({0} = last_day({0}), last_day({0} + to_months({1})), {0} + to_months({1})), '%Y-%m-%d')"
    ),
    "trunc": _trunc,
    "date_format": lambda site: f"strftime({{0}}, {_strftime(site.constant(1))})",
    "unix_timestamp": _unix_timestamp,
    "from_unixtime": _from_unixtime,
    "from_utc_timestamp": lambda site: _from_utc("{0}", _zone(site)),
    "to_utc_timestamp": lambda site: _to_utc("{0}", _zone(site)),
}
