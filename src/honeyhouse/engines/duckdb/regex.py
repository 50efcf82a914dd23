"""Java's regular expressions, translated for RE2, which DuckDB has, and for the `regex` package.

RE2 is far faster, so it is used wherever it means the same as Java.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from honeyhouse.errors import SqlError

if TYPE_CHECKING:
    import regex

_ESCAPE = (
    r"\\Q.*?(?:\\E|\Z)|\\u[dD][89abAB]\w\w\\u\w{4}|\\u[0-9a-fA-F]{4}|\\x\{\w+\}|\\x\w\w|\\0[0-3]?[0-7]{1,2}"
    r"|\\c.|\\[pP](?:\{[^}]*\}|\w)|\\k<\w+>|\\."
)
_OUTSIDE = re.compile(
    _ESCAPE + r"|\(\?(?:<?[=!]|<\w+>|>|[a-zA-Z-]*[:)])|(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?|\[\^?|.", re.DOTALL
)
_INSIDE = re.compile(_ESCAPE + r"|&&|\[\^?|.", re.DOTALL)
_TERMINATORS = "\\n\\r\x85\u2028\u2029"
# Java's classes hold ASCII alone, but for \h and \v.
_CLASSES = {
    "d": "0-9",
    "w": "0-9A-Za-z_",
    "s": r"\t-\r\x20",
    "h": "\\t\\x20\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": "\\n-\\r\x85\u2028\u2029",
    "Alnum": "0-9A-Za-z",
    "Alpha": "A-Za-z",
    "ASCII": r"\x00-\x7f",
    "Blank": r"\t\x20",
    "Cntrl": r"\x00-\x1f\x7f",
    "Digit": "0-9",
    "Graph": r"\x21-\x7e",
    "Lower": "a-z",
    "Print": r"\x20-\x7e",
    "Punct": r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e",
    "Space": r"\t-\r\x20",
    "Upper": "A-Z",
    "XDigit": "0-9A-Fa-f",
}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_RE2_NEGATIONS = {"D": r"\D", "W": r"\W", "S": "[:^space:]"}
_FINAL_BREAK = f"(?:\\r\\n|[{_TERMINATORS}])?"


@dataclass
class TranslatedPattern:
    """One Java pattern in both dialects, with what a rewrite needs to choose between them.

    `re2` is None if RE2 cannot say the pattern.

    Even where it can, RE2 differs on text that matches `unsafe`; it steps past an empty match in
    another way; and it gives '' for a group that took no part, which `certain` groups always do.
    `searching` is `re2` for when the end of the match is not needed, and `searching_unsafe` is
    its `unsafe`.
    """

    python: str = ""
    re2: str | None = None
    unsafe: str = ""
    searching: str | None = None
    searching_unsafe: str = ""
    may_be_empty: bool = False
    groups: int = 0
    certain: set[int] = field(default_factory=set)


@dataclass
class _Group:
    """A group that is still open.

    `own` holds its number, if it captures, and `certain` the inner groups that always take part.
    `empty` says that the current branch can match no text, and `empty_before` that an earlier one can.
    """

    flags: frozenset[str]
    certain: set[int]
    own: set[int]
    branches: bool = False
    empty_before: bool = False
    empty: bool = True


class _Translator:
    """Reads a Java pattern a token at a time, and writes both dialects as it goes."""

    def __init__(self, java: str) -> None:
        self.java = java
        self.at = 0
        self.python: list[str] = []
        self.re2: list[str | None] = []
        self.stack = [_Group(frozenset(), set(), {0})]
        self.groups = 0
        self.last_ends: list[int] = []
        self.inner_ends = self.boundaries = False

    def run(self) -> TranslatedPattern:
        while self.at < len(self.java):
            self._step(self._next(_OUTSIDE))
        if len(self.stack) > 1:
            raise self._invalid("a ( is never closed")
        certain, empty = self._close()
        found = TranslatedPattern(
            "".join(self.python), may_be_empty=empty, groups=self.groups, certain=certain
        )
        if None not in self.re2:
            parts = [part or "" for part in self.re2]
            found.re2 = "".join(parts)
            for position in self.last_ends:
                parts[position] = _FINAL_BREAK + parts[position]
            found.searching = "".join(parts)
            found.unsafe = self._unsafe(self.inner_ends or bool(self.last_ends))
            found.searching_unsafe = self._unsafe(self.inner_ends)
        return found

    def _unsafe(self, ends: bool) -> str:
        # Java's $ also matches before a last line break, and its \b knows letters beyond ASCII.
        cases = []
        if ends:
            cases.append(f"[{_TERMINATORS}]$")
        if self.boundaries:
            cases.append(r"[^\x00-\x7f]")
        return "|".join(cases)

    def _next(self, tokens: re.Pattern[str]) -> str:
        match = tokens.match(self.java, self.at)
        if not match:
            raise self._invalid("a [ is never closed")
        self.at = match.end()
        return match[0]

    def _invalid(self, why: str) -> SqlError:
        return SqlError(
            f'the regular expression "{self.java}" is not valid: {why}',
            remedy="To match a sign such as ( [ * + ? as it is, put two backslashes before it.",
        )

    def _emit(self, python: str, re2: str | None) -> None:
        self.python.append(python)
        self.re2.append(re2)

    def _step(self, token: str) -> None:
        group = self.stack[-1]
        if token == "|":
            group.branches = True
            group.empty_before = group.empty_before or group.empty
            group.empty = True
            self._emit("|", "|")
        elif token.startswith("("):
            self._open(token)
        elif token == ")":
            if len(self.stack) == 1:
                raise self._invalid("a ) closes nothing")
            self._emit(")", ")")
            self._repeat(*self._close())
        elif token[0] in "*+?{":
            raise self._invalid(f"{token} follows nothing that can repeat")
        else:
            self._repeat(set(), self._atom(token, group.flags))

    def _open(self, token: str) -> None:
        flags = self.stack[-1].flags
        if switch := re.fullmatch(r"\(\?([a-zA-Z]*)-?([a-zA-Z]*)([:)])", token):
            if set(switch[1]) - set("imsu"):
                raise SqlError(f'"{token}" in the regular expression "{self.java}" is not supported')
            flags = (flags | set(switch[1])) - set(switch[2])
            case_flag = ""
            if "i" in switch[1] + switch[2]:
                case_flag = "i" if "i" in flags else "-i"
            translated = f"(?{case_flag}{switch[3]}".replace("(?)", "")
            self._emit(translated, translated)
            if switch[3] == ")":
                self.stack[-1].flags = flags
            else:
                self.stack.append(_Group(flags, set(), set()))
        elif token == "(" or (token.endswith(">") and token != "(?>"):
            self.groups += 1
            self._emit(token, "(")
            self.stack.append(_Group(flags, set(), {self.groups}))
        else:
            self._emit(token, None)
            self.stack.append(_Group(flags, set(), set()))

    def _close(self) -> tuple[set[int], bool]:
        group = self.stack.pop()
        return group.own | (set() if group.branches else group.certain), group.empty or group.empty_before

    def _repeat(self, certain: set[int], empty: bool) -> None:
        """Take the quantifier, if any, after an atom with these groups, which may be `empty`."""
        ahead = _OUTSIDE.match(self.java, self.at)
        if ahead and ahead[0][0] in "*+?{" and ahead[0] != "{":
            token = self._next(_OUTSIDE)
            beyond = (token[1:].endswith("+")) or re.search(r"\d{4}", token) or (empty and token[0] != "?")
            self._emit(token, None if beyond else token)
            if re.match(r"[*?]|\{0\b", token):
                certain = set()
                empty = True
        self.stack[-1].certain |= certain
        self.stack[-1].empty &= empty

    def _atom(self, token: str, flags: frozenset[str]) -> bool:
        """Write an atom, and say whether it can match no text."""
        if token in ("^", "$") and "m" in flags:
            start = f"(?:\\A|(?<=[{_TERMINATORS}])(?!(?<=\\r)\\n))(?!\\Z)"
            self._emit(start if token == "^" else f"(?=[{_TERMINATORS}]|\\Z)(?!(?<=\\r)\\n)", None)
        elif token in ("$", r"\Z"):
            if len(self.stack) == 1 and self.java[self.at : self.at + 1] in ("", "|"):
                self.last_ends.append(len(self.re2))
            else:
                self.inner_ends = True
            self._emit(f"(?={_FINAL_BREAK}\\Z)(?!(?<=\\r)\\n)", "$")
        elif token in ("^", r"\A"):
            self._emit(r"\A", "^")
        elif token == r"\z":
            self._emit(r"\Z", "$")
        elif token in (r"\b", r"\B"):
            self.boundaries = True
            self._emit(token, token)
        elif re.fullmatch(r"\\[1-9GRX]|\\k<\w+>", token):
            self._emit(token.replace(r"\k", r"\g"), None)
        else:
            self._emit(*self._characters(token, flags))
            return False
        return True

    def _characters(self, token: str, flags: frozenset[str]) -> tuple[str, str | None]:
        if token == ".":
            translated = "(?s:.)" if "s" in flags else f"[^{_TERMINATORS}]"
            return translated, translated
        if token.startswith("["):
            return self._set(token)
        if named := self._named(token):
            members, negated = named
            translated = f"[^{members}]" if negated else f"[{members}]"
            return translated, None if members.startswith(r"\p") and not _re2_knows(members) else translated
        translated = self._text(token)
        if "i" in flags and "u" not in flags and not translated.isascii():
            translated = f"(?-i:{translated})"
        return translated, translated

    def _set(self, opening: str) -> tuple[str, str | None]:
        python: list[str] = [opening]
        re2: list[str | None] = [opening]
        while (token := self._next(_INSIDE)) != "]" or len(python) == 1:
            if token.startswith("[") or token == "&&":
                python.append(token if token == "&&" else self._set(token)[0])
                re2.append(None)
            elif named := self._named(token):
                members, negated = named
                python.append(f"[^{members}]" if negated else f"[{members}]")
                if negated:
                    re2.append(_RE2_NEGATIONS.get(token[1:]))
                else:
                    known = not members.startswith(r"\p") or _re2_knows(members)
                    re2.append(members if known else None)
                if self.java.startswith("-", self.at):
                    python.append(self._text(self._next(_INSIDE)))
                    re2.append(python[-1])
            else:
                is_range = token == "-" and len(python) > 1 and "-" not in python[-2:]
                is_range = is_range and not self.java.startswith(("]", "["), self.at)
                python.append("-" if is_range else self._text(token))
                re2.append(python[-1])
        return "".join(python) + "]", None if None in re2 else "".join(filter(None, re2)) + "]"

    def _named(self, token: str) -> tuple[str, bool] | None:
        """The members of a class such as \\d or \\p{Alpha}, and whether it is negated."""
        if not re.match(r"\\[dwshvp]", token, re.IGNORECASE):
            return None
        name = token[2:].strip("{}") or token[1].lower()
        if name not in _CLASSES:
            name = name.removeprefix("Is")
        return _CLASSES.get(name) or f"\\p{{{name}}}", token[1].isupper()

    def _text(self, token: str) -> str:
        """The characters that a token stands for, escaped."""
        letter = token[1:2]
        rest = token[2:]
        if token == "\\":
            raise self._invalid("it ends with a backslash")
        if len(token) == 1:
            plain = token
        elif letter == "Q":
            plain = rest.removesuffix(r"\E")
        elif letter == "u" and rest:
            plain = bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be", "replace")
        elif letter in "x0c" and re.fullmatch(r"\{?[0-9a-fA-F]{1,5}\}?" if letter == "x" else ".+", rest):
            plain = chr(
                ord(rest) ^ 64 if letter == "c" else int(rest.strip("{}"), 16 if letter == "x" else 8)
            )
        elif letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
            raise self._invalid(f"{token} is no escape")
        else:
            plain = _CONTROLS.get(letter, letter)
        return "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in plain)


def _re2_knows(members: str) -> bool:
    return bool(
        re.fullmatch(r"\\p\{(?:[LMNPSZ][a-z]?|Han|Latin|Greek|Cyrillic|Hiragana|Katakana)\}", members)
    )


@lru_cache(maxsize=1024)
def translate(java: str) -> TranslatedPattern:
    r"""A Java pattern in RE2's and Python's syntax. Refuses one that Java would.

    >>> translate(r"(\d+)px").re2
    '([0-9]+)px'
    >>> translate("a(?!b)").re2 is None  # RE2 has no lookahead.
    True
    """
    return _Translator(java).run()


@lru_cache(maxsize=1024)
def compiled(java: str) -> regex.Pattern[str]:
    """A Java pattern, ready to match in Python."""
    import regex

    try:
        # (?-f): in Java, ß never matches ss.
        return regex.compile("(?-f)" + translate(java).python, regex.VERSION1)
    except regex.error as error:
        why = str(error).partition(" at position")[0]
        raise SqlError(f'the regular expression "{java}" is not valid: {why}') from None


def as_plain_text(pattern: str) -> str | None:
    """The one text that the pattern matches, if it has no operators."""
    if not re.fullmatch(r"(?:[^\\.^$|?*+()\[\]{}]|\\[^\w\s]|\\x[0-7][0-9a-f])+", pattern):
        return None
    return re.sub(r"\\x(..)|\\(.)", lambda match: match[2] or chr(int(match[1], 16)), pattern)


@lru_cache(maxsize=1024)
def replacement(java: str, groups: int) -> tuple[str | int | tuple[str], ...]:
    """Java's replacement text in parts: text, the number of a group, or a group's name in a tuple."""
    parts: list[str | int | tuple[str]] = []
    for escaped, name, digits, other in re.findall(r"\\(.)|\$\{(\w+)\}|\$(\d+)|(.)", java, re.DOTALL):
        if other in ("$", "\\") or (digits and int(digits[0]) > groups):
            raise SqlError(
                f'"{other or "$" + digits}" in the replacement "{java}" stands for no group',
                remedy="To keep a $ or a backslash as it is, put two backslashes before it.",
            )
        if digits:
            # Java takes as many digits as still name a group.
            length = max(n for n in range(1, len(digits) + 1) if int(digits[:n]) <= groups)
            parts += [int(digits[:length]), digits[length:]]
        else:
            parts.append((name,) if name else escaped or other)
    return tuple(parts)
