"""Names, text and types in DuckDB's SQL, and the templates that rewrites are made of."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from honeyhouse.errors import SqlError
from honeyhouse.hiveql.calls import EngineCall
from honeyhouse.hiveql.types import Type

_TYPES = dict.fromkeys(("void", "string", "varchar", "char"), "VARCHAR")
_TYPES |= {"binary": "BLOB", "interval_year_month": "INT", "interval_day_time": "BIGINT"}
_PLACEHOLDER = re.compile(r"'[^']*'|\"[^\"]*\"|\{(\d+)\}")
_CONSTANT = re.compile(r"CAST\('(?:[^']|'')*' AS \w+\)")
_LONGEST_REPEATED = 400


def name(value: str) -> str:
    """An identifier, quoted so that it may hold any character."""
    return '"' + value.replace('"', '""') + '"'


def text(value: str) -> str:
    """A string literal. DuckDB has no escape for NUL, so that is joined in."""
    quoted = "'" + value.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else quoted


def type_name(type_: Type) -> str:
    """The DuckDB type that holds a Hive type's values."""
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
class DuckDBCall(EngineCall):
    """What a rewrite for DuckDB is given.

    `row_order` is the ORDER BY that keeps an aggregate's rows in the order of a sorted subquery.
    """

    row_order: str = ""

    @property
    def sql_type(self) -> str:
        """The call's result type, as DuckDB names it."""
        return type_name(self.type)

    def refusal(self, form: str, remedy: str) -> SqlError:
        """The error for a form of the call that cannot be given Hive's answer."""
        return SqlError(f'"{self.name}" {form} is not supported', remedy=remedy)

    def placeholders(self, start: int = 0) -> list[str]:
        """`{0}`, `{1}` and so on: one for each argument from `start`."""
        return [f"{{{position}}}" for position in range(start, len(self.node.args))]


# A template in which {0}, {1}, ... stand for the arguments, or a function that makes one.
Rewrite = str | Callable[[DuckDBCall], str]


def expand(template: str, args: Sequence[str]) -> str:
    """Fill in a template. Placeholders within quotes are left alone.

    An argument that is used twice is computed once if it is long, or nesting would double the
    SQL at each level, and if it is random.
    """
    used = [int(match[1]) for match in _PLACEHOLDER.finditer(template) if match[1]]
    repeated = [args[at] for at in set(used) if used.count(at) > 1]
    if not any(len(arg) > _LONGEST_REPEATED or "random()" in arg or "uuid()" in arg for arg in repeated):
        return compose(template, *args)
    # Constants stay in place: some of DuckDB's functions need them, and others run faster.
    named = [arg if _CONSTANT.fullmatch(arg) else f"args.a{at}" for at, arg in enumerate(args)]
    packed = ", ".join(f"a{at} := {args[at]}" for at in sorted(set(used)) if named[at] != args[at])
    body = compose(template, *named)
    return let("args", f"struct_pack({packed})", body) if packed else body


def finds(pattern: str) -> str:
    """A template: whether argument 0 has a match of a pattern that cannot match nothing.

    DuckDB runs regexp_extract once for each value in a column's dictionary, and regexp_matches
    once for each row. Agents, paths and referrers repeat so much that this is five times as fast.
    """
    return f"(regexp_extract({{0}}, {text(pattern)}) <> '')"


def let(variable: str, value: str, body: str) -> str:
    """A template that computes a value once, and names it."""
    return f"list_transform([{value}], lambda {variable}: {body})[1]"


def compose(outer: str, *inner: str) -> str:
    """A template with its placeholders replaced by other templates, or by SQL.

    >>> compose("{0} || '{0}' || {1}", "upper({0})", "name")
    "upper({0}) || '{0}' || name"
    """
    return _PLACEHOLDER.sub(lambda match: inner[int(match[1])] if match[1] else match[0], outer)
