"""What the small programs that make and edit text would print."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence

from honeyhouse.adopt.days import UNKNOWN
from honeyhouse.adopt.shell.words import MOST_ITEMS, unescaped

# From the arguments and the standard input, to the output. None if this use is not followed.
Filter = Callable[[Sequence[str], str], str | None]


def _echo(arguments: Sequence[str], _: str) -> str:
    flags = ""
    words = list(arguments)
    while words and re.fullmatch(r"-[neE]+", words[0]):
        flags += words.pop(0)
    text = unescaped(" ".join(words)) if "e" in flags else " ".join(words)
    return text if "n" in flags else f"{text}\n"


def _printf(arguments: Sequence[str], _: str) -> str | None:
    if not arguments or re.search(r"%[^sd]", arguments[0].replace("%%", "")):
        return None
    values = iter(arguments[1:])
    return re.sub(
        r"%[sd%]", lambda field: "%" if field[0] == "%%" else next(values, ""), unescaped(arguments[0])
    )


def _tr(arguments: Sequence[str], given: str) -> str | None:
    match arguments:
        case ["-d", removed] if len(removed) == 1:
            return given.replace(removed, "")
        case [old, new] if len(old) == len(new) == 1:
            return given.replace(old, new)
        case ["a-z" | "[a-z]" | "[:lower:]", "A-Z" | "[A-Z]" | "[:upper:]"]:
            return given.upper()
        case ["A-Z" | "[A-Z]" | "[:upper:]", "a-z" | "[a-z]" | "[:lower:]"]:
            return given.lower()
    return None


def _sed(arguments: Sequence[str], given: str) -> str | None:
    """Only `s/old/new/`, where old is plain text."""
    for edit in (edit for argument in arguments if argument != "-e" for edit in argument.split(";")):
        if not re.fullmatch(r"s([/#|])(?:(?!\1).)+\1(?:(?!\1).)*\1g?", edit.strip()):
            return None
        _, old, new, flags = edit.strip().split(edit.strip()[1])
        if re.search(r"[*^\[]|\\[^-$]|\$$", old) or re.search(r"[&\\]", new):
            return None
        lines = given.split("\n")
        given = "\n".join(line.replace(old.replace("\\", ""), new, -1 if flags else 1) for line in lines)
    return given


def _cut(arguments: Sequence[str], given: str) -> str | None:
    options = "".join(arguments)
    lines = given.splitlines()
    if span := re.fullmatch(r"-[bc](\d*)-(\d*)", options):
        return "".join(f"{line[int(span[1] or 1) - 1 : int(span[2] or len(line))]}\n" for line in lines)
    if field := re.fullmatch(r"-d(.)-f(\d+)(?:-(\d+))?", options):
        chosen = slice(int(field[2]) - 1, int(field[3] or field[2]))
        return "".join(f"{field[1].join(line.split(field[1])[chosen])}\n" for line in lines)
    return None


def _awk(arguments: Sequence[str], given: str) -> str | None:
    """Only `-F- '{print $1 "/" $2}'`: fields and texts, one after another."""
    piece = r'\$([1-9])|"([^"\\]*)"'
    call = re.fullmatch(rf"-F([^\s\\])\{{\s*print((?:\s*(?:{piece}))+)\s*\}}", "".join(arguments))
    if not call or not given or re.search(UNKNOWN, given):
        return None
    printed = ""
    for line in given.splitlines():
        fields = dict(enumerate(line.split(call[1]), 1))
        for number, text in re.findall(piece, call[2]):
            printed += fields.get(int(number), "") if number else text
        printed += "\n"
    return printed


def _seq(arguments: Sequence[str], _: str) -> str | None:
    if len(arguments) not in (1, 2) or not all(map(str.isdecimal, arguments)):
        return None
    numbers = range(int(arguments[0]) if len(arguments) == 2 else 1, int(arguments[-1]) + 1)
    return "".join(f"{number}\n" for number in numbers) if len(numbers) <= MOST_ITEMS else None


def _basename(arguments: Sequence[str], _: str) -> str | None:
    return posixpath.basename(arguments[0]).removesuffix("".join(arguments[1:2])) if arguments else None


FILTERS: dict[str, Filter] = {
    "echo": _echo,
    "printf": _printf,
    "tr": _tr,
    "sed": _sed,
    "cut": _cut,
    "awk": _awk,
    "seq": _seq,
    "basename": _basename,
    "dirname": lambda arguments, _: posixpath.dirname("".join(arguments[-1:])) or ".",
    "readlink": lambda arguments, _: "".join(arguments[-1:]),
    "realpath": lambda arguments, _: "".join(arguments[-1:]),
    "tee": lambda _, given: given,
}
