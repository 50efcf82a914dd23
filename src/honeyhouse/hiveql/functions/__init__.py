"""The functions and operators that HiveQL may use, with their Hive types.

A function that is not here is refused by name. Each engine has its own table of how to
render these.
"""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import types
from honeyhouse.hiveql.functions import aggregates, containers, dates, numbers, operators, strings
from honeyhouse.hiveql.functions.extensions import EXTENSIONS
from honeyhouse.hiveql.functions.intrinsics import INTRINSICS
from honeyhouse.hiveql.functions.operators import OPERATORS
from honeyhouse.hiveql.signatures import Mismatch
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.hiveql.tree import Call, Expr, TreeNode, walk

__all__ = [
    "ALIASES",
    "FAMILIES",
    "FUNCTIONS",
    "INTRINSICS",
    "OPERATORS",
    "RESERVED",
    "beyond_hive",
    "call",
    "is_aggregate",
    "kind_of",
    "may_vary",
]

FAMILIES = {
    "Maths": numbers.MATHS,
    "Strings": strings.STRINGS,
    "JSON and URLs": strings.DOCUMENTS,
    "Hashing, encoding and masking": strings.CODES,
    "Dates and times": dates.DATES,
    "Conditions": operators.CONDITIONS,
    "Collections": containers.COLLECTIONS,
    "Aggregates": aggregates.AGGREGATES,
    "Window functions": aggregates.WINDOWS,
    "Table functions": containers.TABLES,
    "Extensions": EXTENSIONS,
}
FUNCTIONS = {name: function for family in FAMILIES.values() for name, function in family.items()}
# The names that a file in macros/ may not take.
RESERVED = FUNCTIONS.keys() - EXTENSIONS.keys()

ALIASES = {
    "ceiling": "ceil",
    "char_length": "length",
    "character_length": "length",
    "dayofmonth": "day",
    "lcase": "lower",
    "mid": "substr",
    "mod": "%",
    "nvl": "coalesce",
    "position": "locate",
    "pow": "power",
    "regexp": "rlike",
    "sha": "sha1",
    "std": "stddev_pop",
    "stddev": "stddev_pop",
    "substring": "substr",
    "to_unix_timestamp": "unix_timestamp",
    "ucase": "upper",
    "variance": "var_pop",
}

_EVERYTHING = OPERATORS | FUNCTIONS | INTRINSICS


def kind_of(node: object) -> str | None:
    """The kind of function that a node calls, if it calls one."""
    function = _EVERYTHING.get(node.name) if isinstance(node, Call) else None
    return function.kind if function else None


def is_volatile(part: TreeNode) -> bool:
    """Whether anything in a part of a query gives a random value, or the current time."""
    for node in walk(part):
        if isinstance(node, Call):
            is_now = node.name == "current_timestamp" or (node.name == "unix_timestamp" and not node.args)
            if is_now or node.name in ("rand", "uuid"):
                return True
    return False


def may_vary(part: TreeNode) -> bool:
    """Whether it may give another answer on another day, from the same rows."""
    calls = (node for node in walk(part) if isinstance(node, Call))
    return is_volatile(part) or any(each.name == "current_date" for each in calls)


def is_aggregate(name: str) -> bool:
    """Whether a name, in any letter case or by an alias, is that of an aggregate."""
    return ALIASES.get(name.lower(), name.lower()) in aggregates.AGGREGATES


def beyond_hive(statements: Iterable[Syntax]) -> set[str]:
    """The names that are called, and that the project may have defined: all but the reserved ones."""
    called = {call.name.lower() for each in statements for call in each.find_all(exp.Anonymous)}
    return called - {*RESERVED, *ALIASES, *types.SIMPLE}


def call(name: str, *args: Expr, distinct: bool = False, line: int | None = None) -> Call:
    """A typed call, with its arguments cast as Hive would."""
    try:
        fitted, result = _EVERYTHING[name].resolve(args)
    except Mismatch as mismatch:
        given = ", ".join(str(arg.type) for arg in args)
        wanted = str(mismatch).replace("!", " constant")
        raise SqlError(f'"{name}" cannot take ({given})', remedy=f"It takes {wanted}.") from None
    return Call(name, tuple(fitted), result, distinct, line)
