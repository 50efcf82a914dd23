"""Exact arithmetic. Numbers come and go as text, which loses no digit."""

from __future__ import annotations

import decimal
import math
from bisect import bisect_left
from collections import Counter
from decimal import Decimal
from itertools import accumulate

EXACT = decimal.Context(prec=800, rounding=decimal.ROUND_HALF_UP)
_OPERATIONS = {"+": EXACT.add, "-": EXACT.subtract, "*": EXACT.multiply, "/": EXACT.divide}
_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ALL_BITS = 2**64 - 1


def py_decimal(operator: str, left: str, right: str, scale: int) -> str | None:
    """Decimal arithmetic past DuckDB's 38 digits, rounded to `scale`. Division by zero is NULL."""
    a = Decimal(left)
    b = Decimal(right)
    if operator in _OPERATIONS:
        result = _OPERATIONS[operator](a, b) if b or operator != "/" else None
        # A product is not rounded to fit: it is NULL if it has over 38 digits.
        if result and operator == "*" and len(EXACT.normalize(result).as_tuple().digits) > 38:
            return None
    else:
        result = EXACT.remainder(a, b) if b else None
        if result and operator == "pmod":
            result = EXACT.remainder(EXACT.add(result, b), b)
    return None if result is None else py_round(str(result), scale, decimal.ROUND_HALF_UP)


def py_round(number: str, places: int, mode: str) -> str:
    """A number rounded to some places, which may be negative, by one of `decimal`'s rounding modes."""
    value = Decimal(number)
    if not value.is_finite() or value.adjusted() > 400:
        return number
    step = Decimal(1).scaleb(-max(min(places, 350), -350))
    return f"{EXACT.plus(value.quantize(step, mode, EXACT)):f}"


def py_double_text(number: str) -> str:
    """Java writes a double in full from 0.001 up to 10 million, and otherwise as 1.5E10."""
    value = float(number)
    sign = "-" if value < 0 else ""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else f"{sign}Infinity"
    if value == 0 or 0.001 <= abs(value) < 1e7:
        return repr(value)
    exact = Decimal(number).normalize()
    first, *rest = map(str, exact.as_tuple().digits)
    return f"{sign}{first}.{''.join(rest) or 0}E{exact.adjusted()}"


def py_conv(number: str, source: int, to: int) -> str | None:
    """A number from one base to another, in 64 bits. It is unsigned unless `to` is negative."""
    if not (number and 2 <= source <= 36 and 2 <= abs(to) <= 36):
        return None
    negative = number.startswith("-")
    value = 0
    for character in number.removeprefix("-"):
        if not 0 <= (digit := _DIGITS.find(character.upper())) < source:
            break
        value = min(value * source + digit, _ALL_BITS)
    if negative and to > 0:
        value = _ALL_BITS if value >> 63 else -value & _ALL_BITS
    if to < 0 and value >> 63:
        value = -value & _ALL_BITS
        negative = True
    digits = ""
    while value:
        value, digit = divmod(value, abs(to))
        digits = _DIGITS[digit] + digits
    sign = "-" if negative and to < 0 else ""
    return sign + (digits or "0")


def py_percentile_approx(values: list[float], fractions: list[float]) -> list[float] | None:
    """Hive interpolates within a histogram. This one has a bin for every distinct value."""
    if not (bins := sorted(Counter(value for value in values if value is not None).items())):
        return None
    reached = list(accumulate(count for _, count in bins))
    found = []
    for fraction in fractions:
        at = bisect_left(reached, fraction, key=lambda count: count / reached[-1])
        (low, _) = bins[max(at - 1, 0)]
        (high, count) = bins[at]
        found.append(low + (fraction * reached[-1] - reached[at - 1]) * (high - low) / count if at else low)
    return found
