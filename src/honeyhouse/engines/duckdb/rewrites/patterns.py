"""LIKE and regular expressions. RE2 takes the patterns and rows on which it agrees with Java."""

from __future__ import annotations

import re
from dataclasses import replace

from honeyhouse.engines.duckdb import regex
from honeyhouse.engines.duckdb.fallbacks.patterns import check_group
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, finds, let, text
from honeyhouse.hiveql.tree import Call, Literal


def _pattern(call: DuckDBCall) -> regex.TranslatedPattern | None:
    """The pattern, if it is a constant that RE2 can say."""
    if not isinstance(java := call.known(1), str):
        return None
    if regex.as_plain_text(java) is None:
        regex.compiled(java)
    found = regex.translate(java)
    return found if found.re2 is not None else None


def _guarded(unsafe: str, fast: str, slow: str) -> str:
    return f"CASE WHEN {finds(unsafe)} THEN {slow} ELSE {fast} END" if unsafe else fast


def _like(call: DuckDBCall) -> str:
    # A backslash escapes % and _ alone.
    if not isinstance(like := call.known(1), str):
        return r"{0} LIKE regexp_replace(replace({1}, '\', '\\'), '\\(\\[%_])', '\1', 'g') ESCAPE '\'"
    if "\\" not in like:
        return "{0} LIKE {1}"
    escaped = re.sub(r"\\(?![%_])", r"\\\\", like)
    return f"{{0}} LIKE {text(escaped)} ESCAPE '\\'"


def _rlike(call: DuckDBCall) -> str:
    slow = "py_rlike({0}, {1})"
    if not (found := _pattern(call)) or not found.searching:
        return slow
    fast = f"regexp_matches({{0}}, {text(found.searching)})" if found.may_be_empty else finds(found.searching)
    return _guarded(found.searching_unsafe, fast, slow)


def simplified(call: Call) -> Call:
    """`lower(x) RLIKE p` needs no Python for the final sigma, if p cannot tell one sigma from the other.

    Python anywhere in an expression, even in a branch never taken, has DuckDB run it row by row.
    """
    match call:
        case Call("rlike", (Call("lower") as lowered, Literal(str(java)) as pattern)):
            if not re.search(r"[^ -~]|\\[\dukx]", java):
                return replace(call, args=(replace(lowered, name="_lower_to_search"), pattern))
    return call


def _extract(call: DuckDBCall) -> str:
    slow = f"py_regexp_extract({{0}}, {{1}}, {'{2}' if len(call.types) > 2 else 1})"
    found = _pattern(call)
    group = call.known(2, 1)
    if isinstance(java := call.known(1), str) and isinstance(group, int):
        check_group(java, group, regex.translate(java).groups)
    if not found or not isinstance(group, int) or group > 9:
        return slow
    translated, unsafe = (found.searching, found.searching_unsafe) if group else (found.re2, found.unsafe)
    fast = f"regexp_extract({{0}}, {text(translated or '')}, {group})"
    if group not in found.certain:
        matched = f"regexp_matches({{0}}, {text(translated or '')})"
        fast = f"coalesce(nullif({fast}, ''), CASE WHEN NOT {matched} THEN '' ELSE {slow} END)"
    return _guarded(unsafe, fast, slow)


def _replace(call: DuckDBCall) -> str:
    slow = "py_regexp_replace({0}, {1}, {2})"
    found = _pattern(call)
    new = call.known(2)
    if not found or not isinstance(new, str):
        return slow
    parts = regex.replacement(new, found.groups)
    if found.may_be_empty or any(isinstance(p, tuple) or (isinstance(p, int) and p > 9) for p in parts):
        return slow
    translated = "".join(
        part.replace("\\", "\\\\") if isinstance(part, str) else f"\\{part}" for part in parts
    )
    return _guarded(
        found.unsafe, f"regexp_replace({{0}}, {text(found.re2 or '')}, {text(translated)}, 'g')", slow
    )


def _plain(call: DuckDBCall, position: int, default: str | None = None) -> str | None:
    java = call.known(position, default)
    return regex.as_plain_text(java) if isinstance(java, str) else None


def _split(call: DuckDBCall) -> str:
    if plain := _plain(call, 1):
        return f"string_split({{0}}, {text(plain)})"
    slow = "py_split({0}, {1})"
    found = _pattern(call)
    # DuckDB splits by searching what is left of the text, where ^ and \b would match afresh.
    if not found or found.may_be_empty or re.search(r"(?<!\[)\^|\\[bB]", found.re2 or ""):
        return slow
    return _guarded(found.unsafe, f"string_split_regex({{0}}, {text(found.re2 or '')})", slow)


def _str_to_map(call: DuckDBCall) -> str:
    given = [
        f"coalesce({{{at}}}, '{usual}')" for at, usual in zip(range(1, len(call.types)), ",:", strict=False)
    ]
    for java in (call.known(1), call.known(2)):
        if isinstance(java, str):
            regex.compiled(java)
    flat = f"coalesce(py_str_to_map({{0}}, {', '.join(given + ['chr(44)', 'chr(58)'][len(given) :])}), [])"
    slow = let("flat", flat, "map(flat[: len(flat) // 2], flat[len(flat) // 2 + 1 :])")
    between = _plain(call, 1, ",")
    within = _plain(call, 2, ":")
    if not (between and within):
        return slow
    keys = f"list_transform(pairs, lambda pair: split_part(pair, {text(within)}, 1))"
    value = f"substring(pair, nullif(instr(pair, {text(within)}), 0) + {len(within)})"
    usual = f"pairs[-1] <> '' AND list_unique({keys}) = len(pairs)"
    body = f"CASE WHEN {usual} THEN map({keys}, list_transform(pairs, lambda pair: {value})) ELSE {slow} END"
    return let("pairs", f"string_split({{0}}, {text(between)})", body)


REWRITES: dict[str, Rewrite] = {
    "like": _like,
    "rlike": _rlike,
    "_lower_to_search": "lower(replace({0}, 'İ', 'i\u0307'))",
    "regexp_extract": _extract,
    "regexp_replace": _replace,
    "split": _split,
    "str_to_map": _str_to_map,
}
