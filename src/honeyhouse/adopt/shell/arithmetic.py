"""The shell's arithmetic, on whole numbers and on seconds since 1970."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from honeyhouse.adopt import epochs
from honeyhouse.adopt.epochs import Epoch

if TYPE_CHECKING:
    from honeyhouse.adopt.shell.interpreter import Shell

_OPERAND = re.compile(rf"{epochs.WORD.pattern}|\w+")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def value(shell: Shell, expanded: str) -> int | Epoch | None:
    """The value of an expression, which may set a variable. None if it cannot be known."""
    text = re.sub(r"^(\w+)(\+|-)\2$", r"\1 = \1 \2 1", expanded.strip())
    text = re.sub(r"^(\w+)\s*([-+])=(.*)", r"\1 = \1 \2 (\3)", text)
    if assigned := re.fullmatch(r"(\w+)\s*=(?!=)(.*)", text):
        found = value(shell, assigned[2])
        shell.variables[assigned[1]] = [as_text(shell, found)]
        return found
    # Python's parser reads the rest, once each operand is in quotes: a variable may be called `from`.
    text = _OPERAND.sub(lambda operand: f"'{operand[0]}'", text.replace("10#", ""))
    try:
        return _computed(shell, ast.parse(text or "'0'", mode="eval").body)
    except (SyntaxError, ValueError, KeyError, ArithmeticError, TypeError):
        return None


def as_text(shell: Shell, found: int | Epoch | None) -> str:
    """A value as the script goes on to use it."""
    return shell.unknown("the result of arithmetic") if found is None else str(found)


def _computed(shell: Shell, node: ast.expr) -> int | Epoch:
    match node:
        case ast.Constant(str(name)) if name.isidentifier():
            return _parsed("".join(shell.items(name)) or "0")
        case ast.Constant(str(number)):
            return _parsed(number)
        case ast.UnaryOp(sign, operand):
            return int(_OPERATORS[type(sign)](_computed(shell, operand)))
        case ast.BinOp(left, sign, right):
            result: int | Epoch = _OPERATORS[type(sign)](_computed(shell, left), _computed(shell, right))
            return result
        case ast.Compare(left, [test], [right]):
            sides = (_computed(shell, left), _computed(shell, right))
            if all(isinstance(side, int) for side in sides):
                return int(_OPERATORS[type(test)](*sides))
    raise ValueError("this arithmetic is not followed")


def _parsed(text: str) -> int | Epoch:
    return Epoch.parse(text) or int(text)
