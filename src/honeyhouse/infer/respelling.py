"""Spellings of a time that no Java pattern reads, and the rewrites that turn them into one that it does.

    Sept 3rd, 2024 9:05 p.m. GMT+8   ->   Sep 3, 2024 9:05 PM GMT+08

`infer` applies the rewrites to its sample. Those that it needed become the field's `expr`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from honeyhouse.hiveql import quoting


class Rewrite(NamedTuple):
    """The arguments of a `regexp_replace`. Python, Java and RE2 must all read the pattern alike."""

    pattern: str
    replacement: str


# One spelling's rewrites. All are taken if one is needed, since a sample of mornings has no PM.
Respelling = tuple[Rewrite, ...]

_RESPELLINGS: tuple[Respelling, ...] = (
    (Rewrite("([0-9])(?:st|nd|rd|th)([ ,])", "$1$2"),),
    (Rewrite("Sept([^e])", "Sep$1"),),
    (Rewrite("[Aa][.][Mm][.]", "AM"), Rewrite("[Pp][.][Mm][.]", "PM")),
    (Rewrite("(?:上午|오전) ?([0-9:.]+)", "$1 AM"), Rewrite("(?:下午|오후) ?([0-9:.]+)", "$1 PM")),
    (Rewrite("(?:UTC|GMT)[+]([0-9])(:|$)", "GMT+0$1$2"), Rewrite("(?:UTC|GMT)-([0-9])(:|$)", "GMT-0$1$2")),
    # After an offset, a zone's name adds nothing. Java and JavaScript write one there.
    (Rewrite(r"([0-9]Z|[+-][0-9]{2}:?[0-9]{2}) ?[(\[][A-Za-z_/ -]+[)\]]$", "$1"),),
    (Rewrite(r" ?[(\[]([A-Z]{3,4})[)\]]$", " $1"),),
    (Rewrite("([0-9])t([0-9])", "$1T$2"), Rewrite("([0-9])z$", "$1Z")),
)
# After a colon, milliseconds are a number of their own: 15:35:7 is 15:35.007.
PADDED_MILLISECONDS: Respelling = (Rewrite(":([0-9])$", ":0$1"), Rewrite(":([0-9]{2})$", ":0$1"))


def respelled(text: str) -> tuple[str, list[Respelling]]:
    """A time in the usual spelling, and the respellings that it needed."""
    needed = []
    for respelling in _RESPELLINGS:
        changed = applied(respelling, text)
        if changed != text:
            needed.append(respelling)
            text = changed
    return text, needed


def in_order(needed: Iterable[Respelling]) -> list[Respelling]:
    """What several times needed, once each, in the order in which `respelled` applies them."""
    return sorted(set(needed), key=_RESPELLINGS.index)


def without_ending(ending: str) -> Respelling:
    """The respelling that drops a fixed text from a time's end."""
    return (Rewrite(f"{quoting.regex(ending)}$", ""),)


def applied(respelling: Respelling, text: str) -> str:
    """The text, as the respelling's HiveQL would rewrite it."""
    for pattern, replacement in respelling:
        text = re.sub(pattern, replacement.replace("$", "\\"), text)
    return text


def as_hiveql(respellings: Iterable[Respelling], column: str) -> str:
    """The expression that rewrites a column."""
    sql = f"`{column}`"
    for respelling in respellings:
        for pattern, replacement in respelling:
            sql = f"regexp_replace({sql}, {_literal(pattern)}, {_literal(replacement)})"
    return sql


def _literal(text: str) -> str:
    """A string that a person can read. `quoting.text` hides each $, though only ${ starts a variable."""
    return quoting.text(text).replace("\\u0024", "$")
