"""Numbers and intervals, as HiveQL writes them."""

from __future__ import annotations

import re
from decimal import Decimal

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import types
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.tree import Expr, Literal

_SPANS = {
    "YEAR TO MONTH": (r"([+-]?)(\d+)-(\d+)", (12, 1), "MONTH", "1-6"),
    "DAY TO SECOND": (
        r"([+-]?)(\d+) (\d+):(\d+):(\d+(?:\.\d+)?)",
        (86400, 3600, 60, 1),
        "SECOND",
        "1 12:00:00",
    ),
}


def number(text: str) -> Literal:
    """A number as written, with the type that Hive gives it.

    >>> [str(number(text).type) for text in ("7", "3000000000", "1.50", "1e3")]
    ['int', 'bigint', 'decimal(2,1)', 'double']
    """
    if "e" in text.lower():
        return Literal(float(text), types.DOUBLE)
    if text.isdigit() and int(text) < 2**63:
        return Literal(int(text), types.INT if int(text) < 2**31 else types.BIGINT)
    whole, _, fraction = text.partition(".")
    # Hive reads 1.50 as 1.5.
    whole = whole.lstrip("0")
    fraction = fraction.rstrip("0")
    if len(whole) + len(fraction) > types.MAX_PRECISION:
        return Literal(float(text), types.DOUBLE)
    value = Decimal(f"{whole or 0}.{fraction}")
    return Literal(value, types.decimal(max(len(whole) + len(fraction), 1), len(fraction)))


def negated(literal: Literal) -> Literal:
    """The literal with the other sign, and every digit kept."""
    value = literal.value
    assert isinstance(value, int | float | Decimal)
    return Literal(value.copy_negate() if isinstance(value, Decimal) else -value, literal.type)


def interval(count: Expr, unit: str) -> Expr:
    """An interval of one unit, or a span such as `DAY TO SECOND`."""
    text = str(count.value).strip() if isinstance(count, Literal) else ""
    if unit in _SPANS:
        shape, weights, smallest, example = _SPANS[unit]
        if not (match := re.fullmatch(shape, text)):
            raise SqlError(f"an INTERVAL of {unit} is written like '{example}'")
        total = sum(Decimal(part) * weight for part, weight in zip(match.groups()[1:], weights, strict=True))
        text = f"{match[1]}{total}"
        unit = smallest
    if match := re.fullmatch(r"([+-]?)(\d+(\.\d+)?)", text):
        if match[3] and unit != "SECOND":
            raise SqlError(f"an INTERVAL of {unit} takes a whole number")
        count = negated(number(match[2])) if match[1] == "-" else number(match[2])
    else:
        count = cast(count, types.INT)
    return call("interval", count, Literal(unit, types.STRING))
