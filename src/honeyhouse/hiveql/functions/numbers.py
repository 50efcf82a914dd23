"""The types of arithmetic and of the mathematical functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal

from honeyhouse.hiveql import types
from honeyhouse.hiveql.signatures import (
    Function,
    Mismatch,
    Typed,
    as_number,
    cast,
    computed_type,
    constant,
    define,
    takes,
    unify,
)
from honeyhouse.hiveql.tree import Expr, Literal
from honeyhouse.hiveql.types import BIGINT, DOUBLE, INT, MAX_PRECISION, VOID, Type

# A decimal result's precision and scale, from operands that are decimal(p, s) and decimal(q, t).
_Digits = Callable[[int, int, int, int], tuple[int, int]]


def _exact_type(value: Expr) -> Type:
    # Beside a decimal, an integer constant has only as many digits as are written.
    if isinstance(value, Literal) and value.type.is_integer and value.value is not None:
        return types.decimal(len(Decimal(value.value).as_tuple().digits), 0)
    return types.as_decimal(value.type)


def _arithmetic(digits: _Digits, *, divides: bool = False) -> Function:
    def resolve(args: Sequence[Expr]) -> Typed:
        if len(args) != 2:
            raise Mismatch("two numbers")
        known = next((arg.type for arg in args if arg.type.is_numeric), DOUBLE)
        operands = [cast(arg, known) if arg.type == VOID else as_number(arg) for arg in args]
        kinds = [operand.type for operand in operands]
        if any(kind.name == "decimal" for kind in kinds) and not any(kind.is_float for kind in kinds):
            a, b = map(_exact_type, operands)
            result = types.decimal(*digits(a.precision, a.scale, b.precision, b.scale))
            return [cast(operands[0], a), cast(operands[1], b)], result
        return ([cast(operand, DOUBLE) for operand in operands], DOUBLE) if divides else unify(operands)

    return Function("number, number -> number", resolve)


ADD = _arithmetic(lambda p, s, q, t: (max(p - s, q - t) + max(s, t) + 1, max(s, t)))
MULTIPLY = _arithmetic(lambda p, s, q, t: (p + q + 1, s + t))
DIVIDE = _arithmetic(lambda p, s, q, t: (p - s + t + max(6, s + q + 1), max(6, s + q + 1)), divides=True)
REMAINDER = _arithmetic(lambda p, s, q, t: (min(p - s, q - t) + max(s, t), max(s, t)))


def rounded_type(args: Sequence[Expr]) -> Type:
    """The type of round(x, n). A decimal gets n places, and a digit more if rounding may carry."""
    given = args[0].type
    if given.name != "decimal":
        return given
    places = int(constant(args[1])) if len(args) > 1 and args[1] != Literal(None, INT) else 0
    whole = given.precision - given.scale
    if places < given.scale:
        whole += 1
    scale = max(0, min(places, MAX_PRECISION))
    return types.decimal(min(whole + scale, MAX_PRECISION), scale)


def _whole_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    if given.name != "decimal":
        return BIGINT
    return types.decimal(min(given.precision - given.scale + 1, MAX_PRECISION), 0)


def _widened(forms: str) -> Function:
    """A function whose first argument, if narrower, is taken as an int or a double."""

    def resolve(args: Sequence[Expr]) -> Typed:
        (first, *rest), given = takes(forms)(args)
        result = {"tinyint": INT, "smallint": INT, "float": DOUBLE}.get(given.name, given)
        return [cast(first, result), *rest], result

    return Function(forms, resolve)


def _buckets(args: Sequence[Expr]) -> Typed:
    fitted, _ = takes("number, number, number, int -> int")(args)
    return [*unify(fitted[:3])[0], fitted[3]], INT


MATHS = define(
    {
        "abs": _widened("number -> $1"),
        "positive negative": "number -> $1",
        "sign": "decimal -> int | double -> double",
        "round bround": computed_type("number, int? -> $1", rounded_type),
        "floor ceil": computed_type("decimal -> decimal | double -> bigint", _whole_type),
        "pmod": _arithmetic(lambda p, s, q, t: (max(p - s, q - t) + max(s, t), max(s, t))),
        "ln log10 log2 exp sqrt cbrt": "double -> double",
        "sin cos tan asin acos atan sinh cosh tanh degrees radians": "double -> double",
        "log": "double, double? -> double",
        "power": "double, double -> double",
        "e pi": "-> double",
        "rand": "bigint? -> double",
        "factorial": "int -> bigint",
        "shiftleft shiftright shiftrightunsigned": _widened("integer, int -> $1"),
        "width_bucket": Function("number, number, number, int -> int", _buckets),
        "bin": "bigint -> string",
        "conv": "string, int, int -> string",
    }
)
