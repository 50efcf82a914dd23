"""The functions that only compiled descriptors call, in SQL that needs no jar and no `reflect`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from honeyhouse.engines.hive import jsontext, times
from honeyhouse.engines.hive.extensions import unescaped_hex
from honeyhouse.engines.hive.sqltext import HiveCall, Rewrite, replaced, unbounded
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.types import STRING, Type

# Given JSON whose scalars are all in quotes and fit a type: the SQL that reads it as that type.
JsonReader = Callable[[str, Type], str]

_TAIL = "[89AB]."
_UTF8_CHARACTER = (
    rf"\G(?:[0-7].|(?:C[2-9A-F]|D.){_TAIL}|(?:E0[AB].|ED[89].|E[1-9A-CEF]{_TAIL}){_TAIL}"
    rf"|(?:F0[9AB].|F[1-3]{_TAIL}|F48.){_TAIL}{_TAIL})"
)


def hive_reader(document: str, to: Type) -> str:
    """Hive's SQL for reading checked JSON as a type."""
    return f"json_read({document}, {text(str(to).replace('`', ''))})"


def spark_reader(document: str, to: Type) -> str:
    """Spark's SQL for reading checked JSON as a type: first as text throughout, and then cast."""

    def as_text(type_: Type) -> Type:
        return replace(type_, items=tuple(map(as_text, type_.items))) if type_.is_nested else STRING

    texts = f"from_json(nullif({document}, ''), {text(str(as_text(to)))})"
    if to.name == "map" and not to.items[0].is_text:
        # CAST refuses keys that might become NULL.
        key, value = to.items
        return f"transform_keys(CAST({texts} AS map<string,{value}>), (k, v) -> CAST(k AS {key}))"
    return f"CAST({texts} AS {to})"


def _groups(call: HiveCall) -> str:
    value, pattern, _ = call.args
    groups = (
        f"'{name}', if({value} IS NULL, NULL, coalesce(regexp_extract({value}, {pattern}, {n}), ''))"
        for n, name in enumerate(call.type.fields, 1)
    )
    return f"named_struct({', '.join(groups)})"


def _url_decode(call: HiveCall) -> str:
    value = call.args[0]
    spaced = f"replace({value}, '+', ' ')"
    decoded = unescaped_hex(spaced)
    return (
        f"CASE WHEN instr({value}, '%') = 0 THEN {spaced}"
        f" WHEN {replaced(decoded, (_UTF8_CHARACTER, ''))} = '' THEN CAST(unhex({decoded}) AS string)"
        f" ELSE {value} END"
    )


def _from_micros(call: HiveCall) -> str:
    value = call.args[0]
    in_day = f"pmod({value}, 86400000000L)"
    moment = times.timestamp(
        f"date_add(CAST('1970-01-01' AS date), CAST(({value} - {in_day}) DIV 86400000000L AS int))",
        f"({in_day} DIV 3600000000L)",
        f"({in_day} DIV 60000000L % 60)",
        f"({in_day} DIV 1000000L % 60)",
        f"lpad(CAST({in_day} % 1000000L AS string), 6, '0')",
    )
    return f"CASE WHEN {value} BETWEEN -62135596800000000L AND 253402300799999999L THEN {moment} END"


def _json_values(call: HiveCall) -> str:
    return jsontext.values(call.args[0], [call.constant(at) for at in range(1, len(call.args))])


def rewrites(read: JsonReader) -> dict[str, Rewrite]:
    """The table of intrinsics for a server, given its way to read JSON."""

    def from_json(document: str, to: Type) -> str:
        return read(jsontext.fitted(document, to), unbounded(to))

    def cast_items(call: HiveCall) -> str:
        items = call.args[0]
        to = call.type
        if to.items[0].is_text:
            return items
        # No number, date or boolean has a character that JSON would escape.
        unquotable = text(r'["\\\x00-\x1f]')
        document = f"""concat('["', concat_ws('","', {items}), '"]')"""
        is_plain = f"{items} IS NOT NULL AND NOT concat_ws('', {items}) RLIKE {unquotable}"
        return from_json(f"CASE WHEN {is_plain} THEN {document} END", to)

    return {
        "_groups": _groups,
        "_url_decode": _url_decode,
        "_parse_time": lambda call: times.TimeParser(call.args[0], call.constant(1)).timestamp,
        "_usual": lambda call: f"CAST(NULL AS {call.type})",
        "_usual_instant": lambda _: "CAST(NULL AS timestamp)",
        "_from_micros": _from_micros,
        "_json_values": _json_values,
        "_from_json": lambda call: from_json(call.args[0], call.type),
        "_cast_items": cast_items,
    }
