"""What a rewrite is given, and small pieces of SQL that mean the same on Hive and on Spark."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from honeyhouse.hiveql.calls import EngineCall
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.types import STRING, Type


@dataclass(frozen=True)
class HiveCall(EngineCall):
    """What a rewrite for Hive or Spark is given. `args` are the arguments' SQL."""

    args: list[str]

    @property
    def as_written(self) -> str:
        """The call as `name(arguments)`, with any DISTINCT and OVER."""
        return f"{self.name}({'DISTINCT ' if self.node.distinct else ''}{', '.join(self.args)}){self.over}"


# Text is a template over the arguments. The result needs no parentheses around it.
Rewrite = str | Callable[[HiveCall], str]


def unbounded(type_: Type) -> Type:
    """The type with string for varchar, whose length a cast has already enforced."""
    return STRING if type_.name == "varchar" else replace(type_, items=tuple(map(unbounded, type_.items)))


def replaced(value: str, *steps: tuple[str, str]) -> str:
    """The value after each pair of a Java pattern and its replacement, in turn."""
    for pattern, replacement in steps:
        value = f"regexp_replace({value}, {text(pattern)}, {text(replacement)})"
    return value
