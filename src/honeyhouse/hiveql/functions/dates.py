"""The types of the functions on dates and times."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.hiveql import types
from honeyhouse.hiveql.signatures import Function, Typed, constant, define, takes
from honeyhouse.hiveql.tree import Expr

FLOOR_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_TRUNC = "date, string -> string | number, int!? -> $1"


def _trunc(args: Sequence[Expr]) -> Typed:
    fitted, result = takes(_TRUNC)(args)
    if result.name == "decimal":
        places = int(constant(fitted[1])) if len(fitted) > 1 else 0
        scale = max(0, min(places, result.scale))
        result = types.decimal(max(result.precision - result.scale + scale, 1), scale)
    return fitted, result


DATES = define(
    {
        "current_date": "-> date",
        "current_timestamp": "-> timestamp",
        "to_date": "date -> date",
        "last_day": "date -> string",
        "next_day": "date, string -> string",
        "quarter dayofweek weekofyear": "date -> int",
        "year month day": "date -> int | interval -> int",
        "hour minute second": "timestamp -> int | interval -> int",
        "date_add date_sub": "date, int -> date",
        "datediff": "date, date -> int",
        "add_months": "date, int -> string | timestamp, int, string! -> string",
        "months_between": "timestamp, timestamp, boolean!? -> double",
        "trunc": Function(_TRUNC, _trunc),
        " ".join(f"floor_{unit}" for unit in FLOOR_UNITS): "timestamp -> timestamp",
        "date_format": "timestamp, string -> string",
        "unix_timestamp": Function(
            "-> bigint | timestamp -> bigint | string, string? -> bigint",
            # Text is not cast: this function reads it more strictly than CAST does.
            lambda args: (
                takes("timestamp -> bigint")(args[:1])
                if args and args[0].type.is_temporal
                else takes("-> bigint | string, string? -> bigint")(args)
            ),
        ),
        "from_unixtime": "bigint, string? -> string",
        "from_utc_timestamp to_utc_timestamp": "timestamp, string -> timestamp | number, string -> timestamp",
    }
)
