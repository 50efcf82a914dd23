"""Expanding a script's words: quotes, variables, and the output of commands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import regex

from honeyhouse.adopt.days import UNKNOWN
from honeyhouse.adopt.shell import arithmetic
from honeyhouse.adopt.shell.syntax import source_of

if TYPE_CHECKING:
    from tree_sitter import Node

    from honeyhouse.adopt.shell.interpreter import Shell

# What is special between double quotes. tree-sitter leaves some of it unparsed in a here-document.
_SPECIAL = regex.compile(
    r"""\\.|`(?:\\.|[^`\\])*+`|\$[A-Za-z_][A-Za-z0-9_]*|\$[0-9@*#?$!]"""
    r"""|\$(?P<braces>\{(?:[^{}]|(?&braces))*+\})"""
    r"""|\$(?P<brackets>\((?:\\.|"(?:\\.|[^"\\])*+"|'[^']*+'|[^()]|(?&brackets))*+\))""",
    regex.DOTALL,
)
_PARAMETER = re.compile(r"([#!]?)([A-Za-z_]\w*|\d+|[@*#?$!])(?:\[(.*?)\])?(.*)", re.DOTALL)
_ALL_ITEMS = re.compile(r'"\$(?:@|\{@\}|\{(!?\w+)\[@\]\})"')
_LONGEST_TEXT = 4 << 20
_LONGEST_TRIMMED = 2000
_SHORTEST_SQL = 12
MOST_ITEMS = 1000


class Words:
    """Expands words by a shell's variables."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def text(self, node: Node) -> str:
        """A word as one text, as an assignment takes it."""
        written = source_of(node)
        match node.type:
            case "string":
                return self.traced(self.expand(written[1:-1]), node)
            case "raw_string":
                return self.traced(written[1:-1], node)
            case "ansi_c_string":
                return unescaped(written[2:-1])
            case "concatenation" | "command_name":
                return "".join(map(self.text, node.children))
            case "simple_expansion" | "expansion" | "command_substitution" | "arithmetic_expansion":
                return self.expand(written)
        return re.sub(r"\\(.)", r"\1", written.replace("\\\n", ""))

    def fields(self, node: Node) -> list[str]:
        """A word as a command's arguments. What is expanded outside quotes is split at its spaces."""
        written = source_of(node)
        if every := _ALL_ITEMS.fullmatch(written):
            name = every[1] or "@"
            return list(self._keys(name[1:]) if name[0] == "!" else self._shell.items(name))
        if numbers := re.fullmatch(r"\{(\d{1,3})\.\.(\d{1,3})\}", written):
            return [str(number) for number in range(int(numbers[1]), int(numbers[2]) + 1)]
        fields = [""]
        is_quoted = False
        for part in _parts(node):
            text = self.text(part)
            if part.type in ("simple_expansion", "expansion", "command_substitution"):
                first, *others = re.split(r"[ \t\n]+", text)
                fields[-1] += first
                fields += others
            else:
                fields[-1] += text
                is_quoted = True
        return list(filter(None, fields)) or ([""] if is_quoted else [])

    def traced(self, text: str, node: Node) -> str:
        """Note where a text that may be SQL was written."""
        if len(text) >= _SHORTEST_SQL:
            self._shell.run.texts.append((text, self._shell.place_of(node)))
        return text

    def expand(self, written: str, escapable: str = '$`"\\') -> str:
        """The text between double quotes, or that of a here-document."""
        length = len(written)

        def expanded(found: regex.Match[str]) -> str:
            nonlocal length
            text = self._special(found[0], escapable)
            length += len(text)
            if length > _LONGEST_TEXT:
                raise OverflowError("a text is too long")
            return text

        return _SPECIAL.sub(expanded, written)

    def _special(self, written: str, escapable: str) -> str:
        if written == "\\\n":
            return ""
        if written[0] == "\\":
            return written[1] if written[1] in escapable else written
        if written[0] == "`":
            return self._shell.output_of(re.sub(r"\\([$`\\])", r"\1", written[1:-1]))
        if written.startswith("$(("):
            return arithmetic.as_text(self._shell, arithmetic.value(self._shell, self.expand(written[3:-2])))
        if written.startswith("$("):
            return self._shell.output_of(written[2:-1])
        return self._parameter(written[2:-1] if written[1] == "{" else written[1:])

    def _parameter(self, written: str) -> str:
        """`${...}`, given what is between the braces."""
        shell = self._shell
        if not (found := _PARAMETER.fullmatch(written)):
            return shell.unknown("an expansion that is not followed")
        prefix, name, index, rest = found.groups()
        if prefix == "!":
            if index:
                return " ".join(self._keys(name))
            name = shell.value(name)
        items = shell.items(name)
        if index in ("@", "*") or name in ("@", "*"):
            value = str(len(items)) if prefix == "#" else " ".join(items)
            return self._edited(value, rest)
        if index:
            at = self.position(name, index)
            if at is None:
                return shell.unknown(f"an item of {name}")
            value = "".join(items[at : at + 1 or None])
        else:
            value = shell.value(name)
        if prefix == "#":
            return str(len(shell.as_tested(value)))
        if default := re.fullmatch(r"(:?)([-=+?])(.*)", rest, re.DOTALL):
            is_missing = shell.is_empty(value) if default[1] else not items
            return self._defaulted(name, value, default[2], default[3], is_missing=is_missing)
        return self._edited(value, rest)

    def position(self, name: str, index: str) -> int | None:
        """Where an index is among an array's items. A key that it lacks is just past the last."""
        if f"!{name}" not in self._shell.variables:
            return self.number(index)
        key = self.inner(index)
        return [*self._keys(name), key].index(key)

    def _keys(self, name: str) -> list[str]:
        numbers = [str(at) for at in range(len(self._shell.items(name)))]
        return self._shell.variables.get(f"!{name}", numbers)

    def _defaulted(self, name: str, value: str, how: str, word: str, *, is_missing: bool) -> str:
        if how == "+":
            return "" if is_missing else self.inner(word)
        if not is_missing or how == "?":
            return value
        value = self.inner(word)
        if how == "=":
            self._shell.variables[name] = [value]
        return value

    def inner(self, word: str) -> str:
        """A word within `${...}`."""
        if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
            word = word[1:-1]
        return self.expand(word, escapable='$`"\\/-')

    def _edited(self, value: str, edit: str) -> str:
        """A value with a part cut out or replaced, as in `${day//-/}`."""
        if not edit or re.fullmatch(UNKNOWN, value):
            return value
        if edit in ("^^", ",,"):
            return value.upper() if edit == "^^" else value.lower()
        if trim := re.fullmatch(r"(##?|%%?)(.*)", edit):
            return _trimmed(value, trim[1], self.inner(trim[2]))
        if swap := re.fullmatch(r"(//?)((?:\\.|[^/*?\[])+)(?:/(.*))?", edit):
            return value.replace(self.inner(swap[2]), self.inner(swap[3] or ""), 1 if swap[1] == "/" else -1)
        if edit.startswith(":"):
            first, _, length = edit[1:].partition(":")
            start = self.number(first)
            count = self.number(length) if length else len(value)
            if start is not None and count is not None:
                return value[start:][:count]
        return self._shell.unknown("an expansion that is not followed")

    def number(self, written: str) -> int | None:
        """The value of arithmetic, which may set a variable. None unless it is a number that is known."""
        found = arithmetic.value(self._shell, self.expand(written))
        return found if isinstance(found, int) else None


def unescaped(text: str) -> str:
    """The text as `echo -e` prints it."""
    meanings = {"n": "\n", "t": "\t", "\\": "\\"}
    return re.sub(r"\\([nt\\])", lambda found: meanings[found[1]], text)


def _parts(node: Node) -> Iterator[Node]:
    if node.type in ("concatenation", "command_name"):
        for child in node.children:
            yield from _parts(child)
    else:
        yield node


def _trimmed(value: str, how: str, pattern: str) -> str:
    """`${value#pattern}` and its kin. A doubled sign takes the longest match."""
    lengths = range(min(len(value), _LONGEST_TRIMMED) + 1)
    for length in reversed(lengths) if len(how) == 2 else lengths:
        cut = length if how[0] == "#" else len(value) - length
        if how[0] == "#" and fnmatchcase(value[:cut], pattern):
            return value[cut:]
        if how[0] == "%" and fnmatchcase(value[cut:], pattern):
            return value[:cut]
    return value
