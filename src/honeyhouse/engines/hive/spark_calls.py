"""Where Spark's functions agree with Hive's, and how the others are made to."""

from __future__ import annotations

import re

from honeyhouse.engines.hive import calls, extensions, intrinsics, times
from honeyhouse.engines.hive.sqltext import HiveCall, Rewrite, replaced
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns, quoting, types
from honeyhouse.hiveql.functions.dates import FLOOR_UNITS
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.tree import Literal

# Written as they are. The cluster tests compare each with Hive's answer.
SAME = frozenset(
    """
    if coalesce nullif abs positive sign round bround floor ceil ln log10 log2 log exp cbrt power e pi sin
    cos tan atan sinh cosh tanh degrees radians factorial shiftleft shiftright shiftrightunsigned bin length
    octet_length lower upper reverse md5 sha1 sha2 crc32 hex concat concat_ws find_in_set ascii
    translate initcap str_to_map conv elt levenshtein repeat space regexp_replace substring_index
    to_date last_day next_day year quarter month day dayofweek weekofyear hour minute second date_add
    date_sub datediff months_between rand uuid size array map map_keys map_values sort_array array_min
    array_max explode posexplode inline stack json_tuple sum avg min max collect_list collect_set percentile
    var_pop var_samp stddev_pop stddev_samp covar_pop covar_samp corr row_number rank dense_rank
    percent_rank cume_dist ntile lag lead first_value last_value
    """.split()  # noqa: SIM905
)
RETYPED = frozenset({"last_day", "next_day", "round", "bround", "sign"})

_SHOWN = re.compile("y{1,4}|M{1,4}|[dHhms]{1,2}|D{1,3}|E{1,4}|a|S{1,6}")
_UNITS = ("MM", "MON", "MONTH", "Q", "QUARTER", "YY", "YYYY", "YEAR")
_SCHEME = r"^\s*(?i:https?|ftp|file):"
_HOST = _SCHEME + "(?://[^/?#]*+)?"
# java.net.URL, which Hive uses, takes spaces and other characters that Spark's java.net.URI refuses.
_URL_PARTS = {
    "PROTOCOL": r"^\s*((?i:https?|ftp|file)):",
    "HOST": _SCHEME + r"(?://(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]*))?",
    "AUTHORITY": _SCHEME + "//([^/?#]*)",
    "USERINFO": _SCHEME + "//([^/?#@]*)@",
    "PATH": _HOST + "([^?#]*)",
    "FILE": _HOST + "([^#]*)",
    "QUERY": _HOST + r"[^?#]*\?([^#]*)",
    "REF": _SCHEME + "[^#]*#(.*)",
}


def refusal(what: str) -> SqlError:
    """The error for a call to which Spark cannot be made to give Hive's answer."""
    return SqlError(
        f"{what} is not supported on Spark, whose answer may differ from Hive's",
        remedy="Say it another way, or use Apache Hive.",
    )


def _cast(call: HiveCall) -> str:
    value = call.args[0]
    source = call.types[0]
    to = call.type
    if "char" in (source.name, to.name) or (source.is_nested and to.is_text) or source.is_interval:
        raise refusal(f"a cast from {source} to {to}")
    if source == types.BOOLEAN and to.is_text:
        return f"upper({calls.cast(call)})"
    if source.name == "decimal" and to.is_integer:
        return f"try_cast({value} AS {to})"
    if source.is_text and to == types.BOOLEAN:
        return f"(lower({value}) NOT IN ('', 'false', 'no', 'off', '0'))"
    if source.is_text and to.is_temporal:
        return times.from_text(value, to)
    if source.is_text and to.is_float:
        # Spark also reads "inf" and "nan".
        return f"CASE WHEN {value} RLIKE '[0-9]|NaN|Infinity' THEN {calls.cast(call)} END"
    return calls.cast(call)


def _extreme(call: HiveCall) -> str:
    return f"CASE WHEN {' AND '.join(f'{arg} IS NOT NULL' for arg in call.args)} THEN {call.as_written} END"


def _substr(call: HiveCall) -> str:
    value, start = call.args[:2]
    if start.isdigit():
        return call.as_written
    part = call.as_written
    return f"CASE WHEN {start} < -length({value}) THEN substr({part}, 1, 0) ELSE {part} END"


def _pad(call: HiveCall) -> str:
    value, width, filler = call.args
    can_pad = f"{width} >= 0 AND ({filler} <> '' OR {width} <= length({value}))"
    return f"CASE WHEN {can_pad} THEN {call.as_written} END"


def _replace(call: HiveCall) -> str:
    """Hive finds an empty text before and after every character, and Spark nowhere."""
    value, old, new = call.args
    if isinstance(known := call.node.args[1], Literal) and known.value:
        return call.as_written
    as_is = replaced(new, (r"[\\$]", r"\\$0"))
    return f"CASE WHEN {old} = '' THEN regexp_replace({value}, '', {as_is}) ELSE {call.as_written} END"


def _split(call: HiveCall) -> str:
    if call.args[1] == "''":
        raise refusal("split with an empty pattern")
    return call.as_written


def _regexp_extract(call: HiveCall) -> str:
    """A group that took no part in the match is NULL in Hive, and empty in Spark."""
    pattern = call.constant(1)
    group = call.constant(2, 1)
    if group == "0" or not re.search(r"\||\)[?*{]", pattern):
        return call.as_written
    # A reference to an empty group matches, and one to an unused group does not.
    took_part = text(rf"\A(?>(?s:.*?)(?:{pattern}))\{group}")
    value = call.args[0]
    return (
        f"CASE WHEN {call.as_written} <> '' OR NOT {value} RLIKE {call.args[1]}"
        f" OR {value} RLIKE {took_part} THEN {call.as_written} END"
    )


def _url_part(url: str, part: str, key: str | None) -> str:
    if part not in _URL_PARTS or (key is not None and part != "QUERY"):
        return "CAST(NULL AS string)"
    shape = (
        _URL_PARTS[part] if key is None else _HOST + rf"[^?#]*\?(?:[^#]*?&)??{quoting.regex(key)}=([^&#]*)"
    )
    found = f"CASE WHEN {url} RLIKE {text(shape)} THEN regexp_extract({url}, {text(shape)}, 1) END"
    return f"lower({found})" if part == "PROTOCOL" else found


def _parse_url(call: HiveCall) -> str:
    return _url_part(call.args[0], call.constant(1), call.constant(2) if len(call.args) > 2 else None)


def _shown(call: HiveCall) -> HiveCall:
    """Refuse a date pattern whose letters Spark reads differently."""
    for piece, is_field in datepatterns.pieces(call.constant(1, "")):
        if is_field and not _SHOWN.fullmatch(piece):
            raise refusal(f'"{piece}" in a date pattern')
    return call


def _trunc(call: HiveCall) -> str:
    if not call.types[0].is_temporal:
        raise refusal("trunc of a number")
    unit = call.constant(1)
    known = {"Q": "QUARTER"}.get(unit, unit) if unit in _UNITS else "none"
    return f"CAST(trunc({call.args[0]}, '{known}') AS string)"


def _add_months(call: HiveCall) -> str:
    if len(call.args) > 2:
        raise refusal("add_months with a pattern")
    day = call.args[0]
    later = call.as_written
    return f"CAST(if({day} = last_day({day}), last_day({later}), {later}) AS string)"


def _trim(call: HiveCall) -> str:
    """Spark takes the characters first."""
    return f"{call.name}({', '.join(reversed(call.args))})"


def _in_zone(call: HiveCall) -> str:
    if not call.types[0].is_temporal:
        raise refusal(f"{call.name} of a number")
    return call.as_written


def _get_json_object(call: HiveCall) -> str:
    if not re.fullmatch(r"\$(\.[\w-]+|\[\d+\])*", call.constant(1), re.ASCII):
        raise refusal(f'the JSON path "{call.constant(1)}"')
    return call.as_written


def _parse_url_tuple(call: HiveCall) -> str:
    parts = (call.constant(at).partition(":") for at in range(1, len(call.args)))
    return f"stack(1, {', '.join(_url_part(call.args[0], part, key or None) for part, _, key in parts)})"


def _grouping(call: HiveCall) -> str:
    bits = (f"grouping({key}) * {2**at}L" for at, key in enumerate(reversed(call.args)))
    return f"({' + '.join(bits)})"


def _interval(call: HiveCall) -> str:
    return f"(INTERVAL '1' {call.constant(1)} * {call.args[0]})"


REWRITES: dict[str, Rewrite] = {
    **calls.OPERATORS,
    **extensions.REWRITES,
    **intrinsics.rewrites(intrinsics.spark_reader),
    "cast": _cast,
    "greatest": _extreme,
    "least": _extreme,
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    **{name: f"CASE WHEN abs({{0}}) <= 1 THEN {name}({{0}}) END" for name in ("asin", "acos")},
    "instr": calls.INSTR,
    "locate": lambda call: (
        f"CASE WHEN concat({call.args[0]}, {call.args[1]}) IS NOT NULL THEN {call.as_written} END"
    ),
    "replace": _replace,
    "pmod": "((({0} % {1}) + {1}) % {1})",
    **dict.fromkeys(("trim", "ltrim", "rtrim"), _trim),
    **dict.fromkeys(("from_utc_timestamp", "to_utc_timestamp"), _in_zone),
    **{f"floor_{unit}": f"date_trunc('{unit}', {{0}})" for unit in FLOOR_UNITS},
    "array_contains": "coalesce(array_contains({0}, {1}), FALSE)",
    "get_json_object": _get_json_object,
    "parse_url_tuple": _parse_url_tuple,
    "grouping": _grouping,
    "interval": _interval,
    "substr": _substr,
    "lpad": _pad,
    "rpad": _pad,
    "split": _split,
    "regexp_extract": _regexp_extract,
    "parse_url": _parse_url,
    "add_months": _add_months,
    "trunc": _trunc,
    "date_format": lambda call: calls.date_format(_shown(call)),
    "from_unixtime": lambda call: calls.from_unixtime(_shown(call)),
    "unix_timestamp": calls.strict_unix_timestamp,
}
