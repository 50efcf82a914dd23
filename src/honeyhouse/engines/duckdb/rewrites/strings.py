"""Strings."""

from __future__ import annotations

from honeyhouse.engines.duckdb.fallbacks import formats
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, finds, text
from honeyhouse.hiveql.types import BINARY

# Whether there is a letter whose other case is longer, or depends on its place in a word.
_SPECIAL_CASES = {
    "upper": finds(r"[ßŉǰΐΰև\x{1e96}-\x{1e9a}\x{1f50}-\x{1ffc}\x{fb00}-\x{fb17}]"),
    "lower": "contains({0}, 'İ') OR contains({0}, 'Σ')",
}


def _is_ascii(value: str) -> str:
    return f"strlen({value}) = length({value})"


def _length(call: DuckDBCall) -> str:
    measure = "length" if call.name == "length" else "strlen"
    return f"CAST({'octet_length' if call.types[0] == BINARY else measure}({{0}}) AS INT)"


def _recase(call: DuckDBCall) -> str:
    name = call.name
    changed = f"CASE WHEN {_SPECIAL_CASES[name]} THEN py_{name}({{0}}) ELSE {name}({{0}}) END"
    return f"left({changed}, {call.type.precision})" if call.type.precision else changed


def _substr(call: DuckDBCall) -> str:
    is_bytes = call.type == BINARY
    size = "octet_length({0})" if is_bytes else "length({0})"
    start = call.known(1)
    first = f"CASE WHEN {{1}} = 0 THEN 1 WHEN {{1}} < -{size} THEN -CAST({{1}} AS BIGINT) ELSE {{1}} END"
    first = "{1}" if isinstance(start, int) and start > 0 else first
    has_count = len(call.types) > 2
    count = "CAST(if({2} < 0, 0, {2}) AS BIGINT)"
    if is_bytes:
        digits = f"2 * ({first}) - CAST(({first}) > 0 AS INT)"
        if has_count:
            digits += f", 2 * {count}"
        return f"unhex(substring(hex({{0}}), {digits}))"
    return f"substring({{0}}, {first}, {count})" if has_count else f"substring({{0}}, {first})"


def _concat(call: DuckDBCall) -> str:
    joined = " || ".join(call.placeholders())
    return f"rpad({joined}, {call.type.precision}, ' ')" if call.type.name == "char" else joined


def _concat_ws(call: DuckDBCall) -> str:
    if not any(each.is_nested for each in call.types):
        return f"concat_ws({', '.join(call.placeholders())})"
    # Hive passes over a NULL argument, but writes a NULL within an array as the word.
    lists = (
        f"list_transform({arg}, lambda item: coalesce(item, 'null'))" if kind.is_nested else f"[{arg}]"
        for arg, kind in zip(call.placeholders(1), call.types[1:], strict=True)
    )
    return joined(f"flatten([{', '.join(lists)}])", call, 0)


def joined(items: str, call: DuckDBCall, position: int) -> str:
    """The items that are not NULL, with the argument at `position` between them."""
    between = f"{{{position}}}"
    if call.known(position) is not None:
        return f"coalesce(array_to_string({items}, {between}), '')"
    led = f"list_transform({items}, lambda part: {between} || part)"
    return f"substring(coalesce(array_to_string({led}, ''), ''), length({between}) + 1)"


def _instr(call: DuckDBCall) -> str:
    found = "CAST(instr({0}, {1}) AS INT)"
    return found if call.known(1) else f"CASE WHEN {{0}} || {{1}} = '' THEN 0 ELSE {found} END"


def _replace(call: DuckDBCall) -> str:
    """Java finds an empty text before and after every character."""
    fast = "replace({0}, {1}, {2})"
    return fast if call.known(1) else f"CASE WHEN {{1}} = '' THEN py_{fast} ELSE {fast} END"


def _pad(call: DuckDBCall) -> str:
    name = call.name
    usual = f"{{1}} >= 0 AND {{2}} <> '' AND {_is_ascii('{0}')} AND {_is_ascii('{2}')}"
    return (
        f"CASE WHEN {usual} THEN {name}({{0}}, {{1}}, {{2}}) ELSE py_pad('{name}', {{0}}, {{1}}, {{2}}) END"
    )


def _trim(call: DuckDBCall) -> str:
    if len(call.types) > 1:
        return f"{call.name}({{0}}, {{1}})"
    # Given a character to remove, DuckDB decodes the whole text. Most text has nothing to remove.
    return f"CASE WHEN prefix({{0}}, ' ') OR suffix({{0}}, ' ') THEN {call.name}({{0}}, ' ') ELSE {{0}} END"


def _locate(call: DuckDBCall) -> str:
    if len(call.types) == 2:
        return "CAST(instr({1}, {0}) AS INT)"
    return "CAST(py_locate({0}, {1}, coalesce({2}, 0)) AS INT)"


def _substring_index(call: DuckDBCall) -> str:
    delimiter = call.known(1)
    count = call.known(2)
    if not (isinstance(delimiter, str) and len(delimiter) == 1 and isinstance(count, int) and count):
        return (
            "CASE WHEN {0} = '' OR {0} IS NOT NULL AND {1} = '' THEN ''"
            " ELSE py_substring_index({0}, {1}, {2}) END"
        )
    kept = f":{count}" if count > 0 else f"{count}:"
    return f"array_to_string(string_split({{0}}, {{1}})[{kept}], {text(delimiter)})"


def _chr(call: DuckDBCall) -> str:
    code = "CAST(trunc(least({0}, 2147483647)) AS BIGINT)" if call.types[0].is_float else "{0}"
    return (
        "CASE WHEN {0} < 0 THEN '' WHEN {0} >= 0"
        f" THEN if({code} & 32768 > 0, '', chr(CAST({code} & 255 AS INT))) END"
    )


def _format_number(call: DuckDBCall) -> str:
    given = call.types[0]
    pattern = "{1}"
    if call.types[1].is_integer:
        pattern = (
            "CASE WHEN {1} < 0 THEN error('Hive: format_number takes no fewer than 0 places')"
            " WHEN {1} = 0 THEN '#,##0' ELSE '#,##0.' || repeat('0', {1}) END"
        )
    elif isinstance(known := call.known(1), str):
        formats.number_pattern(known)
    number = "CAST({0} AS DOUBLE)" if given.is_float else "{0}"
    return f"py_format_number(CAST({number} AS VARCHAR), {given.is_float}, {pattern})"


def _printf(call: DuckDBCall) -> str:
    if isinstance(pattern := call.known(0), str):
        formats.check_printf(pattern)
    values = ", ".join(f"CAST({arg} AS VARCHAR)" for arg in call.placeholders(1))
    return f"py_printf({{0}}, [{values}], {[kind.name for kind in call.types[1:]]})"


REWRITES: dict[str, Rewrite] = {
    "length": _length,
    "octet_length": _length,
    "lower": _recase,
    "upper": _recase,
    "initcap": "py_initcap({0})",
    # DuckDB's reverse keeps an accent with its letter.
    "reverse": "array_to_string(list_reverse(string_split({0}, '')), '')",
    "soundex": "py_soundex({0})",
    "quote": "chr(39) || replace({0}, chr(39), chr(92) || chr(39)) || chr(39)",
    **dict.fromkeys(("trim", "ltrim", "rtrim"), _trim),
    "concat": _concat,
    "concat_ws": _concat_ws,
    "substr": _substr,
    "substring_index": _substring_index,
    "instr": _instr,
    "locate": _locate,
    "find_in_set": (
        "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL"
        " THEN CAST(coalesce(list_position(string_split({1}, ','), {0}), 0) AS INT) END"
    ),
    "levenshtein": (
        f"CAST(CASE WHEN {_is_ascii('{0} || {1}')} THEN levenshtein({{0}}, {{1}})"
        " ELSE py_levenshtein({0}, {1}) END AS INT)"
    ),
    "repeat": "repeat({0}, {1})",
    "space": "repeat(' ', {0})",
    "lpad": _pad,
    "rpad": _pad,
    "replace": _replace,
    "translate": "translate({0}, {1}, {2})",
    # The first byte, with a sign.
    "ascii": "CASE WHEN {0} = '' THEN 0 ELSE xor(CAST('0x' || hex(left({0}, 1))[:2] AS INT), 128) - 128 END",
    "chr": _chr,
    "elt": lambda call: f"[{', '.join(call.placeholders(1))}][CASE WHEN {{0}} > 0 THEN {{0}} END]",
    "format_number": _format_number,
    "printf": _printf,
}
