"""Times by Java's DateTimeFormatter and ZoneId. They come and go as microseconds since 1970."""

from __future__ import annotations

import calendar
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.datepatterns import MONTHS, WEEKDAYS

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_SHORT_ZONES = {
    "Z": "UTC",
    "UT": "UTC",
    "EST": "-05:00",
    "MST": "-07:00",
    "HST": "-10:00",
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "JST": "Asia/Tokyo",
    "IST": "Asia/Kolkata",
    "ECT": "Europe/Paris",
    "AET": "Australia/Sydney",
    "BET": "America/Sao_Paulo",
}
_OFFSETS = {
    **dict.fromkeys(("Z", "ZZ", "ZZZ", "xx"), r"[+-]\d{4}"),
    **dict.fromkeys(("XXX", "ZZZZZ"), r"Z|[+-]\d\d:\d\d"),
    "X": r"Z|[+-]\d\d(?:\d\d)?",
    "XX": r"Z|[+-]\d{4}",
    "x": r"[+-]\d\d(?:\d\d)?",
    "xxx": r"[+-]\d\d:\d\d",
    "VV": r"[\w/+:-]+",
}


@lru_cache(maxsize=256)
def zone_of(name: str) -> tzinfo:
    """The zone for a name that Java accepts: Asia/Shanghai, GMT+8, or a short one such as PST."""
    name = _SHORT_ZONES.get(name, name)
    match = re.fullmatch(r"(?:GMT|UTC|UT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?", name)
    if match:
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        remedy = "Use a name such as Asia/Shanghai, or an offset such as GMT+8."
        raise SqlError(f'the time zone "{name}" is not supported', remedy=remedy) from None


def _instant(micros: int, zone: str) -> datetime:
    return (_EPOCH + micros * _MICROSECOND).replace(tzinfo=UTC).astimezone(zone_of(zone))


def py_from_utc_timestamp(micros: int, zone: str) -> int:
    """What a zone's clocks show at a time in UTC."""
    return (_instant(micros, zone).replace(tzinfo=None) - _EPOCH) // _MICROSECOND


def py_to_utc_timestamp(micros: int, zone: str) -> int:
    """The time in UTC at which a zone's clocks show this. Of a repeated hour, the first."""
    offset = zone_of(zone).utcoffset(_EPOCH + micros * _MICROSECOND)
    return micros - (offset or timedelta()) // _MICROSECOND


def py_date_format(micros: int, pattern: str, zone: str) -> str:
    """An instant in a zone, written by a Java pattern."""
    datepatterns.check_plain(pattern)
    return datepatterns.spell(_instant(micros, zone), pattern)


def shapes(pattern: str) -> list[str]:
    """For each piece of a pattern, a regular expression for the text that Java accepts."""
    datepatterns.check_plain(pattern)
    found = []
    for piece, is_field in datepatterns.pieces(pattern):
        letter = piece[0]
        width = len(piece)
        if not is_field:
            found.append(re.escape(piece).replace("\\ ", " "))
        elif piece in _OFFSETS:
            found.append(_OFFSETS[piece])
        elif letter in "yu":
            found.append({1: r"\d{1,4}", 3: r"\d{3,4}"}.get(width, rf"\d{{{width}}}"))
        elif letter == "S" or piece == "DDD" or (letter in "MdHhKkms" and width == 2):
            found.append(rf"\d{{{width}}}")
        elif piece in ("M", "d", "H", "h", "K", "k", "m", "s", "D"):
            found.append(r"\d{1,3}")
        elif letter in "ME" and width <= 4:
            names = MONTHS if letter == "M" else WEEKDAYS
            found.append("|".join(name[: None if width == 4 else 3] for name in names))
        elif piece == "a":
            found.append("AM|PM")
        else:
            raise datepatterns.unsupported(piece, pattern)
    return found


@lru_cache(maxsize=256)
def _reader(pattern: str) -> re.Pattern[str]:
    return re.compile("".join(f"({shape})" for shape in shapes(pattern)), re.IGNORECASE | re.ASCII)


def py_unix_timestamp(text: str, pattern: str, zone: str) -> int | None:
    """The seconds since 1970 of a text in a Java pattern. NULL if it does not fit."""
    if not (match := _reader(pattern).fullmatch(text)):
        return None
    pairs = zip(datepatterns.pieces(pattern), match.groups(), strict=True)
    fields = {
        piece[0].replace("u", "y"): "20" + value if piece in ("yy", "uu") else value
        for (piece, is_field), value in pairs
        if is_field
    }
    written = next((fields[letter] for letter in "VZXx" if letter in fields), zone)
    try:
        day = _day(fields)
        time = _time(fields)
        # With no whole time of day, Hive takes the date alone, in the session's zone.
        moment = (day + (time or timedelta())).replace(tzinfo=zone_of(zone if time is None else written))
    except (KeyError, ValueError, SqlError):
        return None
    return int(moment.timestamp())


def _day(fields: dict[str, str]) -> datetime:
    year = int(fields["y"])
    if "D" in fields and "d" not in fields:
        day = datetime(year, 1, 1) + timedelta(days=int(fields["D"]) - 1)
    else:
        names = [name[:3] for name in MONTHS]
        month = int(fields["M"]) if fields["M"].isdigit() else names.index(fields["M"][:3].title()) + 1
        # Java reads 30 February as the last day of that month.
        number = int(fields["d"])
        day = datetime(year, month, min(number, calendar.monthrange(year, month)[1]) if number <= 31 else 0)
    if day.year != year or not WEEKDAYS[day.weekday()].startswith(fields.get("E", "").title()):
        raise ValueError
    return day


def _time(fields: dict[str, str]) -> timedelta | None:
    minute = int(fields.get("m", 0))
    second = int(fields.get("s", 0))
    hour = None
    if "H" in fields:
        hour = int(fields["H"])
    elif "k" in fields:
        hour = int(fields["k"]) % 24
    if half := fields.get("h", fields.get("K")):
        if int(half) > (12 if "h" in fields else 11):
            raise ValueError
        if "a" in fields:
            hour = int(half) % 12 + (12 if fields["a"].upper() == "PM" else 0)
    time = timedelta(hours=hour or 0, minutes=minute, seconds=second)
    if minute > 59 or second > 59 or time > timedelta(days=1):
        raise ValueError
    return None if hour is None else time
