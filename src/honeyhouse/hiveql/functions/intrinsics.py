"""What compiled descriptors need and HiveQL has no one way to say. Tasks cannot call these."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.signatures import computed_type, constant, define
from honeyhouse.hiveql.tree import Expr
from honeyhouse.hiveql.types import STRING, Type


def _groups_type(args: Sequence[Expr]) -> Type:
    return types.struct((f"g{n + 1}", STRING) for n in range(int(constant(args[2]))))


def _named_type(args: Sequence[Expr]) -> Type:
    return syntax.parse_type(constant(args[1]))


INTRINSICS = define(
    {
        # (text, pattern, count): the pattern's first groups as g1, g2, ...; '' where none matched.
        "_groups": computed_type("string, string!, int! -> $1", _groups_type),
        # Percent escapes as UTF-8, and + as a space. Text that does not decode stays as it is.
        "_url_decode": "string -> string",
        # (text, Java pattern): the time as written or, if the pattern has an offset, in UTC.
        "_parse_time": "string, string! -> timestamp",
        # (text, type): a shortcut to a number, date or timestamp that is written as it prints. An engine
        # may give NULL for any text, and the descriptor's full rules then decide.
        "_usual": computed_type("string, string! -> $1", _named_type),
        # The same for an ISO time with an offset, in UTC.
        "_usual_instant": "string -> timestamp",
        # Microseconds since 1970, as a time in UTC.
        "_from_micros": "bigint -> timestamp",
        # (text, path, ...): the value at each path, as get_json_object gives it, but exact keys
        # in double quotes. NULL unless the text is a JSON object.
        "_json_values": "string, string!* -> array<string>",
        # (text, type): JSON as a nested type, or NULL if any part of it does not fit.
        "_from_json": computed_type("string, string! -> $1", _named_type),
        # (array<string>, type): each item cast, or NULL if one that is not empty or "-" does not fit.
        "_cast_items": computed_type("array, string! -> $1", _named_type),
    }
)
