"""What a script takes on its command line, as far as its text shows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from honeyhouse.adopt.shell.syntax import parse, source_of

_GETOPTS = re.compile(r"""\bgetopts\s+['"]?([\w:]+)""")
# A branch of a `case` such as `-d | --date) day=$2; shift 2;;`.
_OPTION_BRANCH = re.compile(
    r"""(?s)(?:\sin\s|;;)(?:\s|#[^\n]*+)*+['"]?(--?[A-Za-z][\w-]*)(=\*)?[^)\n]*\)(.*?)(?=;;)"""
)
_TAKES_VALUE = re.compile(r"""(\w+)=['"]?\$(?:\{?[12]|\{\w+#)""")


@dataclass(frozen=True)
class Parameter:
    """A value that a script takes: after its `flag`, or else by position. It is kept in `variable`."""

    flag: str = ""
    variable: str = ""


def parameters_of(script: str) -> list[Parameter]:
    """Those of a script's options that take a value, and then its arguments."""
    if getopts := _GETOPTS.search(script):
        options = [
            Parameter(f"-{letter}", _first_name(rf"""\b{letter}['"]?\s*\)\s*(\w+)=""", script))
            for letter in re.findall(r"(\w):", getopts[1])
        ]
        return options + _positional(script)
    options = [
        Parameter(flag + equals[:1], taken[1])
        for flag, equals, branch in _OPTION_BRANCH.findall(script)
        if (taken := _TAKES_VALUE.search(branch))
    ]
    return options or _positional(script)


def command_line(parameters: Sequence[Parameter], values: Sequence[str]) -> list[str]:
    """The words that give each parameter its value. One whose value is empty is left out, if it can be."""
    options = []
    arguments = []
    for parameter, value in zip(parameters, values, strict=True):
        if not parameter.flag:
            arguments.append(value)
        elif value and parameter.flag.endswith("="):
            options.append(parameter.flag + value)
        elif value:
            options += [parameter.flag, value]
    while arguments and not arguments[-1]:
        arguments.pop()
    return options + arguments


def _positional(script: str) -> list[Parameter]:
    """The arguments that a script reads outside its functions."""
    outside = (node for node in parse(script).children if node.type not in ("function_definition", "comment"))
    body = "\n".join(map(source_of, outside))
    numbers = [int(number) for number in re.findall(r"(?<!\\)\$\{?([1-9])", body)]
    # `main "$@"` hands them all to a function.
    if re.search(r"\$\{?[@*]", body):
        numbers += map(int, re.findall(r"(?<!\\)\$\{?([12])", script))
    return [
        Parameter(variable=_first_name(rf"""(\w+)=['"]?\$\{{?{number}\b""", body))
        for number in range(1, max(numbers, default=0) + 1)
    ]


def _first_name(pattern: str, script: str) -> str:
    found = re.search(pattern, script)
    return found[1] if found else ""
