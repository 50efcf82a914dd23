"""Java's regular expressions as RE2's, or a refusal where RE2 cannot mean the same."""

from __future__ import annotations

import re
from functools import lru_cache

from honeyhouse.errors import SqlError

_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|$)|\\u[0-9a-fA-F]{4}|\\[pP]\{\w+\}|\\.|\(\?<?[=!>]|&&|[*+?}]\+|.", re.DOTALL
)
_POSIX = {
    "Alnum",
    "Alpha",
    "ASCII",
    "Blank",
    "Cntrl",
    "Digit",
    "Graph",
    "Lower",
    "Print",
    "Punct",
    "Space",
    "Upper",
    "XDigit",
}


@lru_cache(maxsize=1024)
def translate(pattern: str) -> str:
    out: list[str] = []
    in_class = False
    for token in _TOKEN.findall(pattern):
        unsupported = (
            token in ("&&", "[") if in_class else re.fullmatch(r"\(\?.+|[*+?}]\+|\\[1-9kGZR]", token)
        )
        if unsupported:
            raise SqlError(f'"{token}" in the regular expression "{pattern}" is not supported')
        if token.startswith("\\u"):
            token = f"\\x{{{token[2:]}}}"
        elif token[:2] in ("\\p", "\\P") and token[3:-1] in _POSIX:
            named = f"[:{'^' if token[1] == 'P' else ''}{token[3:-1].lower()}:]"
            token = named if in_class else f"[{named}]"
        elif token in ("[", "]") and out[-1:] != ["["]:
            in_class = token == "["
        out.append(token)
    return "".join(out)


def as_plain_text(pattern: str) -> str | None:
    """The one text that the pattern matches, if it has no operators."""
    if not re.fullmatch(r"(?:[^\\.^$|?*+()\[\]{}]|\\[^\w\s]|\\x[0-7][0-9a-f])+", pattern):
        return None
    return re.sub(r"\\x(..)|\\(.)", lambda match: match[2] or chr(int(match[1], 16)), pattern)


def replacement(java: str) -> str:
    """Java's `$1` and `\\$` as RE2's `\\1` and `$`."""

    def convert(match: re.Match[str]) -> str:
        return f"\\{match[1]}" if match[1] else match[2].replace("\\", "\\\\")

    return re.sub(r"\$(\d)|\\(.)", convert, java, flags=re.DOTALL)
