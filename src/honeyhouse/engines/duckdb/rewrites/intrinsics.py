"""The functions that only compiled descriptors call. `hiveql.functions` defines them."""

from __future__ import annotations

from honeyhouse.descriptors.scalars import BOOLEANS, shape_of
from honeyhouse.engines.duckdb import regex
from honeyhouse.engines.duckdb.rewrites.casts import conversion
from honeyhouse.engines.duckdb.rewrites.dates import parse_time
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, compose, name, text, type_name
from honeyhouse.hiveql.types import BOOLEAN, DATE, STRING, Type

_DAY = r"[12]\d{3}-\d\d-\d\d"
_MOMENT = _DAY + r"[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"


def _strict(value: str, to: Type) -> tuple[str, str]:
    """Text as a scalar, by a descriptor's rules, and the condition that it does not fit."""
    if to.is_text:
        return value, "FALSE"
    if to == BOOLEAN:
        true = ", ".join(text(word) for word, meaning in BOOLEANS.items() if meaning)
        converted = f"lower(trim({value})) IN ({true})"
    else:
        converted = compose(conversion(STRING, to), f"trim({value})")
    result = f"CASE WHEN regexp_matches({value}, {text(shape_of(to))}) THEN {converted} END"
    return result, f"(trim({value}) NOT IN ('', '-') AND ({result}) IS NULL)"


def _from_json(value: str, to: Type, depth: int = 0) -> tuple[str, str]:
    """A JSON value as a type, and the condition that it does not fit."""
    if not to.is_nested:
        return _strict(f"json_extract_string({value}, '$')", to)
    item = f"item{depth}"
    kind = "ARRAY" if to.name == "array" else "OBJECT"
    if to.name == "struct":
        members = [
            _from_json(f"json_extract({value}, {text('/' + field)})", each, depth + 1)
            for field, each in zip(to.fields, to.items, strict=True)
        ]
        packed = (f"{name(field)} := {member}" for field, (member, _) in zip(to.fields, members, strict=True))
        result = f"struct_pack({', '.join(packed)})"
        wrong = " OR ".join(misfit for _, misfit in members)
    else:
        items = f"json_extract({value}, '{'$[*]' if to.name == 'array' else '$.*'}')"
        converted, misfit = _from_json(item, to.items[-1], depth + 1)
        result = f"list_transform({items}, lambda {item}: {converted})"
        wrong = f"len(list_filter({items}, lambda {item}: {misfit})) > 0"
        if to.name == "map":
            result = f"try(CAST(map(json_keys({value}), {result}) AS {type_name(to)}))"
    is_kind = f"json_type({value}) = '{kind}'"
    return (
        f"CASE WHEN {is_kind} THEN {result} END",
        f"(CASE WHEN {is_kind} THEN {wrong} ELSE json_type({value}) <> 'NULL' END)",
    )


def _typed_json(call: DuckDBCall) -> str:
    result, wrong = _from_json("{0}", call.type)
    general = f"WHEN json_valid({{0}}) THEN CASE WHEN {wrong} THEN NULL ELSE {result} END"
    if call.type.name == "array" and call.type.items[0].name in ("float", "double"):
        # An embedding is hundreds of plain numbers, which one cast reads many times as fast.
        number = r"-?(?:0|[1-9]\d{0,9})(?:\.\d+)?(?:[eE][+-]?[01]?\d)?"
        is_plain = rf"regexp_full_match({{0}}, '\[{number}(?:, ?{number})*\]')"
        return f"CASE WHEN {is_plain} THEN TRY_CAST({{0}} AS {call.sql_type}) {general} END"
    return f"CASE {general} END"


def _cast_items(call: DuckDBCall) -> str:
    converted, misfit = _strict("item", call.type.items[0])
    fits = f"len(list_filter({{0}}, lambda item: {misfit})) = 0"
    return f"CASE WHEN {fits} THEN list_transform({{0}}, lambda item: {converted}) END"


def _json_values(call: DuckDBCall) -> str:
    paths = ", ".join(text(call.constant(at)) for at in range(1, len(call.types)))
    return (
        f"CASE WHEN regexp_matches({{0}},"
        f" '^\\s*[{{]') AND json_valid({{0}}) THEN json_extract_string({{0}}, [{paths}]) END"
    )


def _usual(call: DuckDBCall) -> str:
    to = call.type
    value = f"TRY_CAST({{0}} AS {call.sql_type})"
    if to.is_integer:
        return f"CASE WHEN CAST({value} AS VARCHAR) = {{0}} THEN {value} END"
    if to.is_numeric:
        shape = r"-?\d+(?:\.\d+)?"
    elif to == DATE:
        shape = _DAY
    else:
        shape = _MOMENT
    return f"CASE WHEN regexp_full_match({{0}}, '{shape}') THEN {value} END"


def _usual_instant(_: DuckDBCall) -> str:
    minutes = "CAST({0}[-5:-4] AS INT) * 60 + CAST({0}[-2:] AS INT)"
    return (
        rf"CASE WHEN regexp_full_match({{0}}, '{_MOMENT}(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)') THEN"
        " CASE WHEN suffix({0}, 'Z') THEN TRY_CAST({0}[:-2] AS TIMESTAMP)"
        " ELSE TRY_CAST({0}[:-7] AS TIMESTAMP)"
        f" - to_minutes(if({{0}}[-6] = '-', -1, 1) * ({minutes})) END END"
    )


def _groups(call: DuckDBCall) -> str:
    java = call.constant(1)
    fields = call.type.fields
    regex.compiled(java)
    if (re2 := regex.translate(java).searching) is not None:
        return f"regexp_extract({{0}}, {text(re2)}, {list(fields)})"
    groups = (f"{g} := coalesce(py_regexp_extract({{0}}, {{1}}, {n}), '')" for n, g in enumerate(fields, 1))
    return f"CASE WHEN {{0}} IS NOT NULL THEN struct_pack({', '.join(groups)}) END"


REWRITES: dict[str, Rewrite] = {
    "_groups": _groups,
    "_usual": _usual,
    "_usual_instant": _usual_instant,
    # url_decode leaves + alone, and fails on bytes that are not UTF-8.
    "_url_decode": "coalesce(try(url_decode(replace({0}, '+', ' '))), {0})",
    "_parse_time": lambda call: parse_time(call.constant(1)),
    "_from_micros": (
        "CASE WHEN {0} BETWEEN -62135596800000000 AND 253402300799999999 THEN make_timestamp({0}) END"
    ),
    "_json_values": _json_values,
    "_from_json": _typed_json,
    "_cast_items": _cast_items,
}
