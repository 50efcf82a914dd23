"""JSON and URLs. DuckDB takes the ordinary ones, and Python the rest."""

from __future__ import annotations

import re

from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, finds, let, text
from honeyhouse.hiveql import quoting

_SCHEME = r"^(?:https?|ftp)://"
_ORDINARY_URL = _SCHEME + r"[\w.-]*(?::\d{0,9})?(?:[/?#](?:.*[^\x00- ])?)?$"
# For each part of an ordinary URL: what must match for it to be there, with the part as the group.
_URL_PARTS = {
    "PROTOCOL": r"^(\w+)",
    "HOST": _SCHEME + r"([\w.-]*)",
    "AUTHORITY": _SCHEME + "([^/?#]*)",
    "PATH": _SCHEME + "[^/?#]*([^?#]*)",
    "FILE": _SCHEME + "[^/?#]*([^#]*)",
    "QUERY": r"^[^?#]*\?([^#]*)",
    "REF": "#(.*)",
}
# What DuckDB takes for JSON and Hive does not.
_LAX_JSON = r",\s*[\]}]|[:,\[]\s*-?(?i:nan|inf)"


def _url_part(part: object, key: object, slow: str) -> str:
    if key is not None and part == "QUERY" and re.fullmatch(r"[\w-]+", str(key)):
        found = rf"^[^?#]*\?(?:[^#]*?&)??{key}=([^&#]*)"
    elif key is None and part in _URL_PARTS:
        found = _URL_PARTS[str(part)]
    else:
        return slow
    fast = f"regexp_extract({{0}}, {text(found)}, 1)"
    if part in ("QUERY", "REF"):
        fast = f"CASE WHEN {finds(found)} THEN {fast} END"
    return (
        f"CASE WHEN {finds(_ORDINARY_URL)} AND NOT contains({{0}}, ':////') THEN {fast}"
        f" WHEN {finds('^[^/]*:')} THEN {slow} END"
    )


def _parse_url(call: DuckDBCall) -> str:
    if len(call.types) > 2:
        return _url_part(call.known(1), call.known(2) or "", "py_url_parameter({0}, {1}, {2})")
    return _url_part(call.known(1), None, "py_parse_url({0}, {1})")


def _url_column(call: DuckDBCall, at: int) -> str:
    part, colon, key = call.constant(at).partition(":")
    if colon:
        return _url_part(part, key, f"py_url_parameter({{0}}, {text(part)}, {text(key)})")
    return _url_part(part, None, f"py_parse_url({{0}}, {text(part)})")


def _json_value(keys: list[str], slow: str) -> str:
    """The value under some keys. Of two equal keys DuckDB takes the first, and Hive the last."""
    repeats = (f'"{key}"(?s:.*)"{key}"' for key in map(quoting.regex, keys))
    odd = text("|".join([_LAX_JSON, *repeats]))
    path = text("$" + "".join(f'."{key}"' for key in keys))
    # Strings, booleans and whole numbers read the same. A longer path may also run through arrays.
    same = r"""regexp_matches(found, '^(?:["tf]|-?[1-9]\d*$|0$)')"""
    absent = "found = 'null'" if keys[1:] else "coalesce(found, 'null') = 'null'"
    body = f"CASE WHEN {same} THEN found ->> '$' WHEN {absent} THEN NULL ELSE {slow} END"
    fast = let("found", f"json_extract({{0}}, {path})", body)
    return f"CASE WHEN json_valid({{0}}) AND NOT regexp_matches({{0}}, {odd}) THEN {fast} ELSE {slow} END"


def _get_json_object(call: DuckDBCall) -> str:
    slow = "py_get_json_object({0}, {1})"
    path = call.known(1)
    if isinstance(path, str) and re.fullmatch(r"\$(?:\.[\w-]+)+", path, re.ASCII):
        return _json_value(path.split(".")[1:], slow)
    return slow


def _json_column(call: DuckDBCall, at: int) -> str:
    slow = f"py_json_member({{0}}, {{{at}}})"
    key = call.known(at)
    return _json_value([key], slow) if isinstance(key, str) and re.fullmatch(r"[\w-]+", key) else slow


def _tuple(call: DuckDBCall) -> str:
    column = _json_column if call.name == "json_tuple" else _url_column
    return f"[struct_pack({', '.join(f'c{at} := {column(call, at)}' for at in range(1, len(call.types)))})]"


REWRITES: dict[str, Rewrite] = {
    "parse_url": _parse_url,
    "get_json_object": _get_json_object,
    "parse_url_tuple": _tuple,
    "json_tuple": _tuple,
}
