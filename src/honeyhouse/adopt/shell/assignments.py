"""Setting variables. An associative array keeps its keys, in its values' order, under `!NAME`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from honeyhouse.adopt.shell.syntax import source_of

if TYPE_CHECKING:
    from tree_sitter import Node

    from honeyhouse.adopt.shell.interpreter import Shell


def assign(shell: Shell, node: Node) -> str:
    """Follow `name=value`, in any of its forms, and return the name."""
    target, sign, *values = node.children
    name, _, index = source_of(target).partition("[")
    if name not in shell.variables and re.search(rf"\$\{{?{name}\b(?!:?[-=])", source_of(node)):
        # It is being built up from nothing.
        shell.variables[name] = []
    old = shell.variables.get(name, []) if sign.type == "+=" else []
    if values and values[0].type == "array":
        words = (each for each in values[0].named_children if each.type != "comment")
        items = [item for each in words for item in shell.words.fields(each)]
        shell.variables[name] = old
        for item in items:
            if entry := re.fullmatch(r"(?s)\[(.*?)\]=(.*)", item):
                _set_item(shell, name, entry[1], entry[2])
            else:
                shell.variables[name] = [*shell.variables[name], item]
    elif index:
        _set_item(shell, name, index[:-1], "".join(map(shell.words.text, values)))
    else:
        shell.variables[name] = ["".join([*old[:1], *map(shell.words.text, values)])]
    return name


def _set_item(shell: Shell, name: str, index: str, value: str) -> None:
    items = shell.variables.get(name, [])
    at = shell.words.position(name, index)
    if f"!{name}" in shell.variables and at == len(items):
        shell.variables[f"!{name}"] = [*shell.variables[f"!{name}"], shell.words.inner(index)]
    if at is None or at > len(items):
        shell.variables[name] = [shell.unknown(f"an item of {name}")]
    else:
        shell.variables[name] = [*items[:at], value, *items[at + 1 :]]


def declare(shell: Shell, node: Node) -> None:
    """Follow `export`, `local`, `declare` or `readonly`."""
    keyword = node.children[0].type
    is_associative = "-A" in map(source_of, node.children)
    for child in node.named_children:
        name = re.split(r"[=+\[]", source_of(child))[0]
        if is_associative:
            shell.variables[f"!{name}"] = []
        if keyword == "export":
            shell.exported.add(name)
        elif keyword == "local":
            shell.hidden.setdefault(name, shell.variables.get(name))
        if child.type == "variable_assignment":
            assign(shell, child)
        elif keyword == "local":
            shell.variables[name] = []
