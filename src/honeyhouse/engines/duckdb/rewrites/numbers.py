"""Arithmetic. Integers wrap around as Java's do; a decimal that overflows is NULL."""

from __future__ import annotations

import decimal

from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, type_name
from honeyhouse.hiveql.types import BIGINT, INTEGER_BITS, MAX_PRECISION, Type

_ROUNDING = {"round": decimal.ROUND_HALF_UP, "bround": decimal.ROUND_HALF_EVEN, "trunc": decimal.ROUND_DOWN}


def wrapped(wide: str, to: Type) -> str:
    """The low bits of a wider integer, as a signed number."""
    bits = INTEGER_BITS[to.name]
    return f"CAST(((({wide}) + {2 ** (bits - 1)}) & {2**bits - 1}) - {2 ** (bits - 1)} AS {type_name(to)})"


def saturated(value: str, to: Type) -> str:
    """A whole double as Java casts it: NaN is 0, and what is out of range is the nearest limit."""
    top = 2 ** (INTEGER_BITS[to.name] - 1)
    limits = (
        f"CASE WHEN isnan({value}) THEN 0 WHEN {value} > 0 THEN {top - 1} WHEN {value} < 0 THEN {-top} END"
    )
    return f"coalesce(TRY_CAST({value} AS {type_name(to)}), CAST({limits} AS {type_name(to)}))"


def as_legacy_decimal(kind: Type) -> str:
    """{0} as Hive's older functions get it: they take a decimal as decimal(38,18), or else NULL."""
    if kind.precision - kind.scale <= 20:
        return "{0}"
    return f"CASE WHEN abs({{0}}) < {10**20} THEN {{0}} END"


def _widened(call: DuckDBCall) -> str:
    return f"CAST({{0}} AS {'HUGEINT' if call.type == BIGINT else 'BIGINT'})"


def _exactly(operator: str, left: str, right: str, to: Type) -> str:
    operands = f"CAST({left} AS VARCHAR), CAST({right} AS VARCHAR)"
    return f"TRY_CAST(py_decimal('{operator}', {operands}, {to.scale}) AS {type_name(to)})"


def _within(value: str, digits: int) -> str:
    return f"abs(CAST({value} AS DOUBLE)) < 1e{digits}"


def quotient(left: str, left_type: Type, right: str, right_type: Type, to: Type) -> str:
    """Decimal division, rounded half up. DuckDB's own goes through doubles."""

    def digits(value: str) -> str:
        return f"CAST(replace(CAST({value} AS VARCHAR), '.', '') AS HUGEINT)"

    slow = _exactly("/", left, right, to)
    shift = to.scale + right_type.scale - left_type.scale
    room = MAX_PRECISION - 1 - shift - left_type.scale
    if shift < 0 or room < 1:
        return slow
    a = f"({digits(left)} * {10**shift})"
    b = digits(right)
    whole = f"sign({a}) * sign({b}) * ((2 * abs({a}) + abs({b})) // nullif(2 * abs({b}), 0))"
    unit = f"CAST('{decimal.Decimal(1).scaleb(-to.scale):f}' AS DECIMAL(38, {to.scale}))"
    fast = f"TRY_CAST(CAST({whole} AS DECIMAL(38, 0)) * {unit} AS {type_name(to)})"
    fits = f"{_within(left, room)} AND {_within(right, MAX_PRECISION - 1 - right_type.scale)}"
    return f"CASE WHEN {fits} THEN {fast} ELSE {slow} END"


def _decimal(call: DuckDBCall) -> str:
    """DuckDB fails past 38 digits, where Hive rounds or gives NULL. Python takes those rows."""
    operator = call.name
    result = call.type
    (left, right) = call.types
    slow = _exactly(operator, "{0}", "{1}", result)
    scale = left.scale + right.scale if operator == "*" else max(left.scale, right.scale)
    if scale >= MAX_PRECISION - 1 or operator == "pmod":
        return slow
    width = 18 if result.precision <= 18 and operator != "%" else MAX_PRECISION
    first = f"CAST({{0}} AS DECIMAL({width}, {left.scale if operator == '*' else scale}))"
    second = "{1}"
    if operator == "%":
        second = f"nullif(CAST({{1}} AS DECIMAL({width}, {scale})), 0)"
    fast = f"TRY_CAST({first} {operator} {second} AS {call.sql_type})"
    room = MAX_PRECISION - 1 - scale
    if operator == "*":
        fits = _within("CAST({0} AS DOUBLE) * CAST({1} AS DOUBLE)", room)
    else:
        fits = f"{_within('{0}', room)} AND {_within('{1}', room)}"
    is_narrow = result.precision < MAX_PRECISION and all(t.precision - t.scale <= room for t in call.types)
    return fast if is_narrow else f"CASE WHEN {fits} THEN {fast} ELSE {slow} END"


def arithmetic(call: DuckDBCall) -> str:
    """The template for +, - or * of two numbers."""
    if call.type.is_integer:
        return wrapped(f"{_widened(call)} {call.name} {{1}}", call.type)
    return _decimal(call) if call.type.name == "decimal" else f"{{0}} {call.name} {{1}}"


def _divide(call: DuckDBCall) -> str:
    if call.type.is_float:
        return "{0} / nullif({1}, 0)"
    return quotient("{0}", call.types[0], "{1}", call.types[1], call.type)


def _remainder(call: DuckDBCall) -> str:
    result = call.type
    if result.name == "decimal":
        return _decimal(call)
    # The least integer over -1 overflows in DuckDB.
    left = _widened(call) if result.is_integer else "{0}"
    rest = f"{left} % nullif({{1}}, 0)"
    if call.name == "pmod":
        raised = f"{rest} + {{1}}"
        if result.name in ("int", "bigint"):
            raised = f"CAST({wrapped(raised, result)} AS HUGEINT)"
        rest = f"({raised}) % nullif({{1}}, 0)"
    return f"CAST({rest} AS {call.sql_type})"


def rounding(call: DuckDBCall) -> str:
    """Hive rounds a double as it prints, so 2.675 goes up although the double is below it."""
    name = call.name
    given = call.types[0]
    result = call.type
    number = "CAST(CAST({0} AS DOUBLE) AS VARCHAR)" if given.is_float else "CAST({0} AS VARCHAR)"
    if given.is_float and name == "trunc":
        # Here Hive takes the exact value, so 12.7, which is a little less, is cut to 12.6.
        number = "printf('%.80e', {0})"
    rounded = f"py_round({number}, {'{1}' if len(call.types) > 1 else 0}, '{_ROUNDING[name]}')"
    if result.is_integer:
        slow = wrapped(f"CAST({rounded} AS HUGEINT)", result)
    else:
        slow = f"TRY_CAST({rounded} AS {call.sql_type})"
    places = call.known(1, 0)
    if not isinstance(places, int) or places < 0:
        return slow
    if result.is_integer:
        return "{0}"
    if name != "round" or places > 18:
        return slow
    if not given.is_float:
        return f"TRY_CAST(round({{0}}, {places}) AS {call.sql_type})"
    # Scaling is exact enough unless the number is huge or close to a tie. Adding 0 drops a zero's sign.
    scaled = f"(CAST({{0}} AS DOUBLE) * 1e{places})"
    clear = f"abs({scaled}) < 1e9 AND abs(abs({scaled}) % 1 - 0.5) > 1e-5" if places else "TRUE"
    exact = f"CAST(round(TRY_CAST({number} AS DECIMAL(38, {places + 18})), {places}) AS VARCHAR)"
    return (
        f"CASE WHEN {clear} THEN CAST(round({scaled}) / 1e{places} + 0 AS {call.sql_type})"
        f" ELSE coalesce(CAST({exact} AS {call.sql_type}), {slow}) END"
    )


def _whole(call: DuckDBCall) -> str:
    value = f"{call.name}({{0}})"
    return saturated(value, BIGINT) if call.types[0].is_float else f"TRY_CAST({value} AS {call.sql_type})"


def _signed(template: str) -> Rewrite:
    def rewrite(call: DuckDBCall) -> str:
        if call.type.is_integer:
            return wrapped(template.replace("{0}", _widened(call)), call.type)
        return template

    return rewrite


def _sign(call: DuckDBCall) -> str:
    if call.types[0].is_float:
        return "CASE WHEN isnan({0}) THEN -1 ELSE CAST(sign({0}) AS DOUBLE) END"
    return f"CAST(sign({as_legacy_decimal(call.types[0])}) AS INT)"


def _shift(call: DuckDBCall) -> str:
    result = call.type
    bits = INTEGER_BITS[call.type.name]
    count = f"CAST({{1}} & {bits - 1} AS HUGEINT)"
    value = "CAST({0} AS HUGEINT)"
    if call.name == "shiftright":
        return f"{{0}} >> CAST({count} AS {call.sql_type})"
    operator = "<<" if call.name == "shiftleft" else ">>"
    mask = 2**bits - 1
    return wrapped(f"(({value} & {mask}) {operator} {count}) & {mask}", result)


def _log(call: DuckDBCall) -> str:
    if len(call.types) > 1:
        return "CASE WHEN {0} > 1 AND {1} > 0 THEN ln({1}) / ln({0}) END"
    return "CASE WHEN {0} > 0 THEN ln({0}) END"


def _width_bucket(call: DuckDBCall) -> str:
    value, low, high = (f"CAST({{{n}}} AS DOUBLE)" for n in range(3))
    share = f"({value} - {low}) * {{3}} / ({high} - {low})"
    return (
        "CASE WHEN {3} <= 0 OR {1} = {2} THEN error('Hive:"
        " width_bucket needs two different bounds and some buckets')"
        f" WHEN {share} IS NOT NULL THEN CAST(least(greatest(floor({share}) + 1, 0), {{3}} + 1) AS INT) END"
    )


def _rand(call: DuckDBCall) -> str:
    if call.types:
        raise call.refusal(
            "with a seed", "Its values depend on how rows are split up. Use pmod(hash(key), n)."
        )
    return "random()"


REWRITES: dict[str, Rewrite] = {
    "*": arithmetic,
    "/": _divide,
    "%": _remainder,
    "pmod": _remainder,
    "div": wrapped("CAST({0} AS HUGEINT) // nullif({1}, 0)", BIGINT),
    "&": "{0} & {1}",
    "|": "{0} | {1}",
    "^": "xor({0}, {1})",
    "~": "~{0}",
    **dict.fromkeys(("shiftleft", "shiftright", "shiftrightunsigned"), _shift),
    "positive": "{0}",
    "negative": _signed("-{0}"),
    "abs": _signed("abs({0})"),
    "sign": _sign,
    "round": rounding,
    "bround": rounding,
    "floor": _whole,
    "ceil": _whole,
    **{name: f"CASE WHEN {{0}} > 0 THEN {name}({{0}}) END" for name in ("ln", "log10", "log2")},
    "log": _log,
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    **{
        name: f"{name}({{0}})"
        for name in ("exp", "cbrt", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "degrees", "radians")
    },
    **{
        name: f"CASE WHEN abs({{0}}) <= 1 OR isnan({{0}}) THEN {name}({{0}}) END" for name in ("asin", "acos")
    },
    "power": "CASE WHEN abs({0}) = 1 AND NOT isfinite({1}) THEN CAST('NaN' AS DOUBLE) ELSE pow({0}, {1}) END",
    "e": "exp(1)",
    "pi": "pi()",
    "rand": _rand,
    "factorial": "CASE WHEN {0} BETWEEN 0 AND 20 THEN CAST(factorial({0}) AS BIGINT) END",
    "width_bucket": _width_bucket,
    "bin": "bin({0})",
    "conv": "py_conv({0}, {1}, {2})",
}
