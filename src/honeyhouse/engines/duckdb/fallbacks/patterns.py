"""Regular expressions, with Java's way of stepping through a text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from honeyhouse.engines.duckdb.regex import compiled, replacement
from honeyhouse.errors import SqlError

if TYPE_CHECKING:
    from regex import Match


def _matches(text: str, pattern: str) -> Iterator[Match[str]]:
    # After an empty match Java moves on a character, where Python tries for a longer one.
    search = compiled(pattern).search
    at = 0
    while at <= len(text) and (match := search(text, at)):
        yield match
        at = match.end() if match[0] else match.end() + 1


def py_rlike(text: str, pattern: str) -> bool:
    """Whether the pattern matches anywhere. In Hive an empty pattern matches nothing."""
    return bool(pattern and compiled(pattern).search(text))


def check_group(pattern: str, group: int, groups: int) -> None:
    """Refuse a group number that the pattern does not have."""
    if not 0 <= group <= groups:
        raise SqlError(
            f'the regular expression "{pattern}" has no group {group}',
            remedy="Put the part wanted in brackets, or ask for group 0, the whole match.",
        )


def py_regexp_extract(text: str, pattern: str, group: int) -> str | None:
    """A group of the first match: empty if nothing matches, and NULL if the group took no part."""
    if not (match := compiled(pattern).search(text)):
        return ""
    check_group(pattern, group, match.re.groups)
    return match[group]


def py_regexp_replace(text: str, pattern: str, new: str) -> str:
    """Replace every match. `new` is in Java's syntax, with $1 for a group."""
    out = []
    kept = 0
    for match in _matches(text, pattern):
        out.append(text[kept : match.start()])
        for part in replacement(new, match.re.groups):
            if isinstance(part, str):
                out.append(part)
            else:
                group = part if isinstance(part, int) else part[0]
                out.append(match[group] or "")
        kept = match.end()
    return "".join(out) + text[kept:]


def _split(text: str, pattern: str, most: int = -1) -> list[str]:
    parts: list[str] = []
    kept = 0
    for match in _matches(text, pattern):
        if len(parts) == most:
            break
        if match.end():
            parts.append(text[kept : match.start()])
            kept = match.end()
    return [*parts, text[kept:]]


def py_split(text: str, pattern: str) -> list[str]:
    """The parts between matches, with any empty ones at the end."""
    return _split(text, pattern)


def py_str_to_map(text: str, between: str, within: str) -> list[str | None]:
    """The keys, and then their values."""
    pairs = _split(text, between)
    while text and pairs and not pairs[-1]:
        pairs.pop()
    found = {key: value[0] if value else None for key, *value in (_split(pair, within, 1) for pair in pairs)}
    return [*found, *found.values()]
