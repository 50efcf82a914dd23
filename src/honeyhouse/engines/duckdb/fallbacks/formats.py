"""Numbers as text, by Java's DecimalFormat and Formatter."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_EVEN, Decimal

from honeyhouse.engines.duckdb.fallbacks.numbers import EXACT, py_double_text
from honeyhouse.errors import SqlError
from honeyhouse.hiveql.types import INTEGER_BITS

_NUMBER_PATTERN = re.compile(r"([^#0,.;'‰¤]*)([#,]*[0,]*)(?:(\.)(0*)(#*))?([^#0,.;'‰¤E]*)")
_SPECIFIER = re.compile(r"%(?:(\d+)\$)?([-+ 0,(#]*)(\d+)?(?:\.(\d+))?(.?)", re.DOTALL)


def number_pattern(pattern: str) -> tuple[str, ...]:
    """Split a pattern such as `$#,##0.0#`: prefix, whole part, point, needed and optional places, suffix."""
    if not (match := _NUMBER_PATTERN.fullmatch(pattern)) or not (match[2] or match[3]):
        raise SqlError(
            f'the number pattern "{pattern}" is not supported', remedy="Write one such as #,##0.00."
        )
    return match.groups("")


def py_format_number(number: str, is_float: bool, pattern: str) -> str:
    """A number by a DecimalFormat pattern. A tie is rounded to the even digit.

    >>> py_format_number("1234.565", False, "#,##0.00")
    '1,234.56'
    """
    prefix, whole, point, needed, optional, suffix = number_pattern(pattern)
    factor = 100 if "%" in prefix + suffix else 1
    places = len(needed + optional)
    step = Decimal(1).scaleb(-places)
    if is_float:
        # Java writes a double's shortest digits, but settles a tie by its exact value.
        double = float(number) * factor
        value = Decimal(repr(double))
        if value.is_finite() and EXACT.remainder(value.copy_abs(), step) * 2 == step:
            value = Decimal(double)
    else:
        value = EXACT.multiply(Decimal(number), factor)
    sign = "-" if value.is_signed() else ""
    if not value.is_finite():
        return "NaN" if value.is_nan() else f"{sign}{prefix}∞{suffix}"
    digits, _, fraction = f"{value.copy_abs().quantize(step, ROUND_HALF_EVEN, EXACT):f}".partition(".")
    # A pattern with a point and no 0, such as #.# or .#, still shows one digit.
    least_digits = whole.count("0") or (1 if point and whole and not needed else 0)
    least_places = len(needed) or (1 if optional and not whole else 0)
    digits = digits.lstrip("0").zfill(least_digits)
    fraction = fraction.rstrip("0").ljust(least_places, "0")
    _, comma, last_group = whole.rpartition(",")
    if comma and last_group:
        size = len(last_group)
        digits = re.sub(rf"(?<=\d)(?=(?:\d{{{size}}})+$)", ",", digits)
    body = f"{digits}.{fraction}" if fraction or (point and not places) else digits or "0"
    return f"{sign}{prefix}{body}{suffix}"


def check_printf(pattern: str) -> None:
    """Refuse a format with a specifier that `py_printf` does not know."""
    for match in _SPECIFIER.finditer(pattern):
        if not match[5] or match[5] not in "sSbBcdoxXfeE%n" or "#" in match[2]:
            raise SqlError(
                f'"{match[0]}" in the format "{pattern}" is not supported', remedy="For a %, write %%."
            )


def py_printf(pattern: str, values: list[str | None], kinds: list[str]) -> str:
    """Java's String.format. The values come as text, and `kinds` names their Hive types."""
    check_printf(pattern)
    positions = iter(range(len(pattern)))

    def convert(match: re.Match[str]) -> str:
        flags = match[2]
        width = int(match[3] or 0)
        letter = match[5]
        precision = int(match[4]) if match[4] else None
        if letter in "%n":
            body = "%" if letter == "%" else "\n"
        else:
            at = int(match[1]) - 1 if match[1] else next(positions)
            body = _converted(letter.lower(), values[at], kinds[at], flags, width, precision)
        body = body.upper() if letter.isupper() else body
        return body.ljust(width) if "-" in flags else body.rjust(width)

    return _SPECIFIER.sub(convert, pattern)


def _converted(
    letter: str, value: str | None, kind: str, flags: str, width: int, precision: int | None
) -> str:
    is_real = kind in ("float", "double", "decimal")
    if letter == "b":
        return str(value is not None and (kind != "boolean" or value == "true")).lower()[:precision]
    if value is None:
        return "null"[:precision]
    if letter == "s":
        return (py_double_text(value) if is_real else value)[:precision]
    if not (is_real if letter in "fe" else kind in INTEGER_BITS):
        raise SqlError(f"%{letter} cannot format a value of type {kind}", remedy="CAST it, or use %s.")
    if letter == "c":
        return chr(int(value))
    zero_padded_width = width if "0" in flags else 0
    if letter in "ox":
        return format(int(value) % 2 ** INTEGER_BITS[kind], letter).zfill(zero_padded_width)
    number = Decimal(value)
    places = 6 if precision is None else precision
    if letter == "d":
        places = 0
    if not number.is_finite():
        return py_double_text(value)
    exponent = ""
    if letter == "e":
        power = number.quantize(Decimal(1).scaleb(number.adjusted() - places), context=EXACT).adjusted()
        if number == 0:
            power = 0
        number = number.scaleb(-power)
        exponent = f"e{power:+03}"
    rounded = number.copy_abs().quantize(Decimal(1).scaleb(-places), context=EXACT)
    body = format(rounded, ",f" if "," in flags else "f") + exponent
    before = next((flag for flag in "+ " if flag in flags), "")
    after = ""
    if number.is_signed():
        before, after = ("(", ")") if "(" in flags else ("-", "")
    return before + body.rjust(zero_padded_width - len(before + after), "0") + after
