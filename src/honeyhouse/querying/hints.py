"""What is allowed in a query, and is most likely a slip."""

from __future__ import annotations

import re

# Strings, quoted names and comments are matched too, so that nothing is found inside them.
_BARE_DATE = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|--[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"|(?<![\w.])((?:19|20)\d\d([-/])\d\d?\2\d\d?)(?![\w.])",
    re.DOTALL,
)


def hint_for(sql: str) -> str | None:
    """A sentence about a date without quotes, which Hive takes for arithmetic.

    >>> hint_for("SELECT * FROM log WHERE ds = 2024-03-01")
    "2024-03-01 has no quotes, so it is a calculation and no date. Write '2024-03-01'."
    >>> hint_for("SELECT * FROM log WHERE ds = '2024-03-01' -- not 2024-03-02")
    """
    for found in _BARE_DATE.finditer(sql):
        if found[1]:
            date = "-".join(part.zfill(2) for part in found[1].split(found[2]))
            return f"{found[1]} has no quotes, so it is a calculation and no date. Write '{date}'."
    return None
