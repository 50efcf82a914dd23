"""Names, text and types in DuckDB's SQL, and the templates that rewrites are made of."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from honeyhouse.errors import SqlError
from honeyhouse.hiveql.tree import Call, Literal
from honeyhouse.hiveql.types import Type

_TYPES = {"void": "VARCHAR", "string": "VARCHAR", "varchar": "VARCHAR", "binary": "BLOB"}
_PLACEHOLDER = re.compile(r"'[^']*'|\"[^\"]*\"|\{(\d+)\}")
_LONGEST_REPEATED = 400


def name(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def text(value: str) -> str:
    quoted = "'" + value.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else quoted


def type_name(type_: Type) -> str:
    items = [type_name(item) for item in type_.items]
    match type_.name:
        case "array":
            return f"{items[0]}[]"
        case "map":
            return f"MAP({', '.join(items)})"
        case "struct":
            fields = (f"{name(field)} {item}" for field, item in zip(type_.fields, items, strict=True))
            return f"STRUCT({', '.join(fields)})"
    return _TYPES.get(type_.name) or str(type_).upper()


@dataclass(frozen=True)
class Site:
    """A call being rewritten. `over` is its OVER clause, if any; `zone` is the warehouse's."""

    call: Call
    zone: str
    over: str = ""

    @property
    def types(self) -> list[Type]:
        return [arg.type for arg in self.call.args]

    @property
    def result(self) -> str:
        return type_name(self.call.type)

    def constant(self, position: int, default: object = None) -> str:
        """The text of an argument that must be a constant."""
        if position >= len(self.call.args):
            return str(default)
        arg = self.call.args[position]
        if not isinstance(arg, Literal) or arg.value is None:
            raise SqlError(f'argument {position + 1} of "{self.call.name}" must be a constant')
        return str(arg.value)

    def each(self, start: int = 0) -> list[str]:
        """The placeholders of the arguments."""
        return [f"{{{position}}}" for position in range(start, len(self.call.args))]


# A template in which {0}, {1}, ... stand for the arguments, or a function that makes one.
Rewrite = str | Callable[[Site], str]


def expand(template: str, args: Sequence[str]) -> str:
    """Fill in a template. Placeholders within quotes are left alone.

    An argument that is used twice is computed once if it is long, or nesting would double the
    SQL at each level, and if it is random.
    """
    used = [int(match[1]) for match in _PLACEHOLDER.finditer(template) if match[1]]
    repeated = [args[at] for at in set(used) if used.count(at) > 1]
    if not any(len(arg) > _LONGEST_REPEATED or "random()" in arg for arg in repeated):
        return _PLACEHOLDER.sub(lambda match: args[int(match[1])] if match[1] else match[0], template)
    packed = ", ".join(f"a{at} := {args[at]}" for at in sorted(set(used)))
    body = _PLACEHOLDER.sub(lambda match: f"args.a{match[1]}" if match[1] else match[0], template)
    return f"list_transform([struct_pack({packed})], lambda args: {body})[1]"


def compose(outer: str, *inner: str) -> str:
    """A template applied to templates."""
    return _PLACEHOLDER.sub(lambda match: inner[int(match[1])] if match[1] else match[0], outer)
