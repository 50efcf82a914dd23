"""A call, as an engine's rewrite sees it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from honeyhouse.errors import SqlError
from honeyhouse.hiveql.tree import Call, Literal
from honeyhouse.hiveql.types import Type


@dataclass(frozen=True)
class EngineCall:
    """What a rewrite may ask about the call that it turns into an engine's SQL.

    `zone` is the warehouse's time zone, and `over` is the call's OVER clause, if it has one.
    """

    node: Call
    zone: str
    over: str

    @property
    def name(self) -> str:
        """The function's name, after any alias is resolved."""
        return self.node.name

    @property
    def type(self) -> Type:
        """The type that the rewritten SQL must give."""
        return self.node.type

    @property
    def types(self) -> list[Type]:
        """The arguments' types, after the casts that the signature asks for."""
        return [arg.type for arg in self.node.args]

    def constant(self, position: int, default: object = None) -> str:
        """The text of an argument that must be a constant."""
        if position >= len(self.node.args):
            return str(default)
        arg = self.node.args[position]
        if not isinstance(arg, Literal) or arg.value is None:
            raise SqlError(f'argument {position + 1} of "{self.node.name}" must be a constant')
        return str(arg.value)

    def known(self, position: int, default: object = None) -> object:
        """An argument's value if it is a constant, else None. If it is left out, `default`."""
        if position >= len(self.node.args):
            return default
        arg = self.node.args[position]
        return arg.value if isinstance(arg, Literal) else None


def case_of(args: Sequence[str]) -> str:
    """SQL's CASE, from the arguments condition, value, condition, value, ..., default."""
    *branches, otherwise = args
    pairs = zip(branches[::2], branches[1::2], strict=True)
    return f"CASE {' '.join(f'WHEN {test} THEN {value}' for test, value in pairs)} ELSE {otherwise} END"
