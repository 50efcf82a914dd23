"""JSON as Hive's Jackson reads it, and URLs as java.net.URL does."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import Any

from honeyhouse.engines.duckdb.fallbacks.numbers import py_double_text
from honeyhouse.engines.duckdb.regex import compiled

_KEY = re.compile(r"[\w:\s-]+", re.ASCII)
_SPACES = "".join(map(chr, range(33)))
_URL = re.compile(
    r"(?i:url:)?(?P<PROTOCOL>(?i:https?|ftp|file|mailto)):(?://(?!//)(?P<AUTHORITY>[^/?#]*))?"
    r"(?P<FILE>(?P<PATH>[^?#]*)(?:\?(?P<QUERY>[^#]*))?)(?:#(?P<REF>.*))?",
    re.DOTALL,
)


def _refuse(word: str) -> None:
    raise ValueError(word)


_DECODER = json.JSONDecoder(strict=False, parse_constant=_refuse)


@lru_cache(maxsize=4096)
def _document(text: str) -> Any:
    """Jackson lets a backslash stand before any character, and ignores what follows the value."""
    mended = re.sub(r'\\(?:(["\\/bfnrtu])|(.))', lambda m: m[0] if m[1] else m[2], text, flags=re.DOTALL)
    try:
        return _DECODER.raw_decode(mended.lstrip(" \t\r\n"))[0]
    except (ValueError, RecursionError):
        return None


def _written(value: Any) -> str:
    match value:
        case dict():
            return "{" + ",".join(f"{_written(key)}:{_written(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ",".join(map(_written, value)) + "]"
        case float():
            return py_double_text(repr(value))
    plain = json.dumps(value, ensure_ascii=False)
    return re.sub(r"\\(?:u(....)|.)", lambda match: f"\\u{match[1].upper()}" if match[1] else match[0], plain)


def _shown(value: Any) -> str | None:
    if value is None:
        return None
    # Half of a surrogate pair becomes a question mark.
    return (value if isinstance(value, str) else _written(value)).encode(errors="replace").decode()


def _member(value: Any, key: str) -> Any:
    if not isinstance(value, list):
        return value.get(key) if isinstance(value, dict) else None
    found = []
    for item in value:
        member = item.get(key) if isinstance(item, dict) else None
        if isinstance(member, list):
            found += member
        elif member is not None:
            found.append(member)
    return found or None


def _items(value: Any, indexes: list[str]) -> Any:
    found = [value]
    for index in indexes:
        span = slice(None) if index == "*" else slice(int(index), int(index) + 1)
        found = [item for each in found if isinstance(each, list) for item in each[span]]
    return found if len(found) > 1 else next(iter(found), None)


def py_get_json_object(text: str, path: str) -> str | None:
    """The value at a JSON path, as text. A key that meets an array is looked up in each item.

    >>> py_get_json_object('{"a": [{"b": 1}, {"b": 2}]}', "$.a.b")
    '[1,2]'
    """
    value = _document(text)
    steps = path.split(".")
    at_array = path.startswith(("$[", "$.["))
    if path != "$" and not isinstance(value, list if at_array else dict):
        return None
    if not isinstance(value, list | dict):
        return None
    if steps[0] != "$" and not at_array:
        return None
    if steps[0] == "$":
        steps = steps[1:]
    for at, step in enumerate(steps):
        if at or not at_array:
            value = _member(value, key[0]) if (key := _KEY.match(step)) else None
        value = _items(value, re.findall(r"\[([0-9]+|\*)\]", step))
    return _shown(value)


def py_json_member(text: str, key: str) -> str | None:
    """One column of json_tuple: the value of a top-level key, as text."""
    value = _document(text)
    return _shown(value.get(key)) if isinstance(value, dict) else None


def py_parse_url(url: str, part: str) -> str | None:
    """A part of a URL, such as HOST or PATH. NULL if Java would refuse the URL."""
    if not (match := _URL.fullmatch(url.strip(_SPACES))):
        return None
    parts = match.groupdict() | {"PROTOCOL": match["PROTOCOL"].lower()}
    user, at, address = (match["AUTHORITY"] or "").partition("@")
    if not at:
        address = user
    elif "@" in address:
        address = ""
    host = re.fullmatch(
        r"(\[[0-9a-fA-F:.]*:[0-9a-fA-F:.]*(?:%.*)?\]|(?!\[)[^:]*)(?::(\+?[0-9]+|-1)?)?", address
    )
    if not host or int(host[2] or 0) >= 2**31:
        return None
    has_user = at and (match["AUTHORITY"] or "").count("@") == 1
    return (parts | {"HOST": host[1], "USERINFO": user if has_user else None}).get(part)


def py_url_parameter(url: str, part: str, key: str) -> str | None:
    """The value of one key of a URL's query, not decoded."""
    query = py_parse_url(url, part) if part == "QUERY" else None
    # Hive takes the key as a regular expression.
    match = compiled(f"(&|^){key}=([^&]*)").search(query) if query is not None else None
    return match[2] if match else None
