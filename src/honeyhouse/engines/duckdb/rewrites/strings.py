"""Strings, regular expressions and URLs."""

from __future__ import annotations

from honeyhouse.engines.duckdb import regex
from honeyhouse.engines.duckdb.spelling import Rewrite, Site, text
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tree import Literal

_URL = r"^\s*(?i:https?|ftp|file):"
_AUTHORITY = _URL + r"(?://[^/?#]*)?"
# For each part of a URL: what must match for it to be there, with the part as the group.
_URL_PARTS = {
    "HOST": _URL + r"(?://(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]*))?",
    "PATH": _AUTHORITY + "([^?#]*)",
    "QUERY": _AUTHORITY + r"[^?#]*\?([^#]*)",
    "REF": _URL + "[^#]*#(.*)",
    "FILE": _AUTHORITY + "([^#]*)",
    "AUTHORITY": _URL + "//([^/?#]*)",
    "USERINFO": _URL + "//([^/?#@]*)@",
}


def pattern(site: Site, position: int = 1) -> str:
    return text(regex.translate(site.constant(position)))


def _substr(site: Site) -> str:
    start, *length = site.call.args[1:]
    count = ", if({2} < 0, 0, {2})" if length else ""
    if isinstance(start, Literal) and isinstance(start.value, int) and start.value > 0:
        return f"substring({{0}}, {{1}}{count})"
    return (
        f"substring({{0}}, CASE WHEN {{1}} = 0 THEN 1 WHEN {{1}} < -length({{0}})"
        f" THEN -{{1}} ELSE {{1}} END{count})"
    )


def _split(site: Site) -> str:
    if (plain := regex.as_plain_text(site.constant(1))) is not None:
        return f"string_split({{0}}, {text(plain)})"
    return f"string_split_regex({{0}}, {pattern(site)})"


def _concat_ws(site: Site) -> str:
    items = "{1}" if site.types[1].is_nested else f"[{', '.join(site.each(1))}]"
    return f"CASE WHEN {{0}} IS NOT NULL THEN coalesce(array_to_string({items}, {{0}}), '') END"


def _pad(site: Site) -> str:
    padded = f"{site.call.name}({{0}}, {{1}}, {{2}})"
    return (
        f"CASE WHEN {{1}} < 0 THEN NULL WHEN {{2}} <> '' THEN {padded} WHEN {{2}} = ''"
        f" AND {{1}} <= length({{0}}) THEN left({{0}}, {{1}}) END"
    )


def _parse_url(site: Site) -> str:
    part = site.constant(1)
    if part == "PROTOCOL":
        return "lower(nullif(regexp_extract({0}, '^\\s*((?i:https?|ftp|file)):', 1), ''))"
    if part not in _URL_PARTS:
        raise SqlError(
            f'parse_url has no part "{part}"', remedy=f"Choose from: PROTOCOL, {', '.join(_URL_PARTS)}."
        )
    found = _URL_PARTS[part]
    if len(site.types) == 3:
        if part != "QUERY":
            return "CAST(NULL AS VARCHAR)"
        found = _AUTHORITY + rf"[^?#]*\?(?:[^#]*?&)??{quoting.regex(site.constant(2))}=([^&#]*)"
    return f"CASE WHEN regexp_matches({{0}}, {text(found)}) THEN regexp_extract({{0}}, {text(found)}, 1) END"


REWRITES: dict[str, Rewrite] = {
    "like": lambda site: "{0} LIKE {1}" + ("" if _is_plain(site) else " ESCAPE '\\'"),
    "rlike": lambda site: f"regexp_matches({{0}}, {pattern(site)})",
    "length": "CAST(length({0}) AS INT)",
    **{name: f"{name}({{0}})" for name in ("lower", "upper", "md5")},
    **{name: f"{name}({{0}}, ' ')" for name in ("trim", "ltrim", "rtrim")},
    "concat": lambda site: " || ".join(site.each()),
    "concat_ws": _concat_ws,
    "substr": _substr,
    "instr": "CAST(instr({0}, {1}) AS INT)",
    "repeat": "repeat({0}, {1})",
    "lpad": _pad,
    "rpad": _pad,
    "replace": "replace({0}, {1}, {2})",
    "split": _split,
    "regexp_extract": lambda site: f"regexp_extract({{0}}, {pattern(site)}, {site.constant(2, 1)})",
    "regexp_replace": lambda site: (
        f"regexp_replace({{0}}, {pattern(site)}, {text(regex.replacement(site.constant(2)))}, 'g')"
    ),
    "parse_url": _parse_url,
}


def _is_plain(site: Site) -> bool:
    """Whether a LIKE pattern has no escapes, so that DuckDB can use its fast forms."""
    like = site.call.args[1]
    return isinstance(like, Literal) and "\\" not in str(like.value)
