"""Text as HiveQL literals and names."""

from __future__ import annotations

import re

# Hive ends a statement at a semicolon and substitutes ${x} even between quotes.
_SPECIAL = re.compile(r"[\x00-\x1f\x7f';$\\]")


def text(value: str) -> str:
    """A string literal that Hive reads back as exactly this text."""
    return "'" + _SPECIAL.sub(lambda match: f"\\u{ord(match[0]):04x}", value) + "'"


def name(value: str) -> str:
    """An identifier in backticks, so that it may be a keyword or hold any character."""
    return "`" + value.replace("`", "``") + "`"


def regex(value: str) -> str:
    """A pattern that matches exactly the text, in Java and RE2 alike."""
    return re.sub(r"[\\.^$|?*+()\[\]{}]|[\x00-\x1f]", _escape, value)


def _escape(match: re.Match[str]) -> str:
    return f"\\x{ord(match[0]):02x}" if match[0] < " " else f"\\{match[0]}"
