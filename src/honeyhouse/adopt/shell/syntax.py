"""Parsing shell, by tree-sitter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_NAME = re.compile(rb"[A-Za-z_]\w*|\d")
_MOST_REPAIRS = 20


@lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    """A script's syntax tree. What cannot be parsed is in nodes of the type ERROR."""
    parser = Parser(Language(tree_sitter_bash.language()))
    # A backslash at the very end takes the first of these line ends away.
    source = f"{text}\n\n".encode()
    script = parser.parse(source).root_node
    # In a word such as s/$old/$new/g, tree-sitter takes the second $ for plain text. Braces set it right.
    for _ in range(_MOST_REPAIRS):
        names = [name for sign in _lone_dollars(script) if (name := _NAME.match(source, sign.end_byte))]
        if not names:
            break
        for name in reversed(names):
            source = b"%b{%b}%b" % (source[: name.start()], name[0], source[name.end() :])
        script = parser.parse(source).root_node
    return script


def _lone_dollars(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.type == "$" and node.type not in ("simple_expansion", "string"):
            yield child
        yield from _lone_dollars(child)


def source_of(node: Node) -> str:
    """A node as it is written."""
    return (node.text or b"").decode().strip()


def first_error(node: Node) -> Node:
    """The first part of a tree that could not be parsed."""
    inner = next((child for child in node.children if child.has_error), None)
    if inner is not None:
        return first_error(inner)
    # It may begin with whole statements, and go wrong at a keyword such as `if`.
    return next((child for child in node.children if not child.is_named), node)
