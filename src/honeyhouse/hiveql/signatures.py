"""How a call is typed: its arguments are cast to what the function takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.tree import Call, Expr, Literal, Param
from honeyhouse.hiveql.types import BINARY, BOOLEAN, DOUBLE, INTEGER_BITS, VOID, Type

Typed = tuple[Sequence[Expr], Type]
Resolver = Callable[[Sequence[Expr]], Typed]


class Mismatch(Exception):
    """The arguments fit no form of the function. The text says what it takes."""


@dataclass(frozen=True)
class Function:
    """A function's signature: `resolve` casts a call's arguments, and gives the result's type.

    `usage` is the function's forms, for people. `kind` is `scalar`, `aggregate`, `window` or `table`.
    """

    usage: str
    resolve: Resolver
    kind: str = "scalar"


def define(entries: dict[str, Function | str], kind: str = "scalar") -> dict[str, Function]:
    """A table of functions. Keys are names with spaces between; a text value is forms for `takes`."""
    return {
        name: Function(entry, takes(entry), kind) if isinstance(entry, str) else replace(entry, kind=kind)
        for names, entry in entries.items()
        for name in names.split()
    }


def computed_type(forms: str, result: Callable[[Sequence[Expr]], Type]) -> Function:
    """A function whose result type is worked out from its arguments, once they are cast."""
    bare = takes(" | ".join(f"{form.partition('->')[0]}-> T" for form in forms.split(" | ")))

    def resolve(args: Sequence[Expr]) -> Typed:
        fitted, _ = bare(args)
        return fitted, result(fitted)

    return Function(forms, resolve)


def constant(value: Expr) -> str:
    """The text of an argument that must be a literal, and not NULL."""
    if not isinstance(value, Literal) or value.value is None:
        raise Mismatch("a constant there")
    return str(value.value)


def is_constant(value: Expr) -> bool:
    """Whether a value is the same for every row: a literal, the period, or an array or cast of those."""
    if isinstance(value, Call):
        return value.name in ("array", "cast") and all(map(is_constant, value.args))
    return isinstance(value, Literal | Param)


def cast(value: Expr, to: Type) -> Expr:
    """The value as another type, by the rules of Hive's CAST."""
    source = value.type
    if source == to or to == VOID:
        return value
    if isinstance(value, Literal):
        if value.value is None:
            return Literal(None, to)
        if source.is_integer and to.is_integer and abs(int(value.value)) < 2 ** (INTEGER_BITS[to.name] - 1):
            return Literal(value.value, to)
        if (source.is_integer or isinstance(value.value, Decimal)) and to == DOUBLE:
            return Literal(float(value.value), to)
    if source != VOID and not _castable(source, to):
        crosses = any(a.is_temporal and b.is_numeric for a, b in ((source, to), (to, source)))
        remedy = "Use unix_timestamp() or from_unixtime()." if crosses else None
        raise SqlError(f"{source} cannot be cast to {to}", remedy=remedy)
    return Call("cast", (value,), to)


def _castable(source: Type, to: Type) -> bool:
    if source.is_nested or to.is_nested:
        return source.name == to.name and len(source.items) == len(to.items)
    if source.is_text or to.is_text:
        return not to.is_interval
    if source.is_temporal or to.is_temporal:
        return source.is_temporal and to.is_temporal
    return BINARY not in (source, to) and not source.is_interval and not to.is_interval


def as_number(value: Expr) -> Expr:
    """An operand of arithmetic: text and a bare NULL count as doubles."""
    if value.type.is_numeric:
        return value
    if value.type.is_text or value.type == VOID:
        return cast(value, DOUBLE)
    raise Mismatch("numbers")


def as_condition(value: Expr) -> Expr:
    """The value as a condition. Hive takes no number or text for a boolean."""
    if value.type not in (BOOLEAN, VOID):
        raise SqlError(f"a condition must be boolean, not {value.type}", remedy="Compare it with something.")
    return cast(value, BOOLEAN)


def unify(values: Sequence[Expr]) -> Typed:
    """Cast values to the type that they have in common, and give that too."""
    result = types.common(value.type for value in values)
    return [cast(value, result) for value in values], result


def takes(text: str) -> Resolver:
    """A resolver from forms such as `string, int? -> string`, with ` | ` between. The first to fit wins.

    After a parameter, `?` makes it optional, `*` repeats it, and `!` asks for a constant.
    Beside Hive's types there are `any`, `number` (text becomes a double), `integer`, `decimal`,
    `interval`, `primitive`, `array` and `map`, which keep the argument's type, and `T`, the type
    common to all arguments so marked.
    The result is a type, `T`, or `$1`, the first argument's type.

    >>> resolve = takes("double, int? -> double")
    >>> args, result = resolve([Literal("2.5", types.STRING)])
    >>> args[0].name, str(args[0].type), str(result)
    ('cast', 'double', 'double')
    """
    forms = text.split(" | ")

    def resolve(args: Sequence[Expr]) -> Typed:
        for form in forms:
            if typed := _fit(form, args):
                return typed
        raise Mismatch(" or ".join(f"({form.partition('->')[0].strip()})" for form in forms))

    return resolve


def _fit(form: str, args: Sequence[Expr]) -> Typed | None:
    head, _, result = (part.strip() for part in form.partition("->"))
    parameters = head.split(", ") if head else []
    if len(args) < sum(not each.endswith(("?", "*")) for each in parameters):
        return None
    if parameters and parameters[-1].endswith("*"):
        parameters += parameters[-1:] * len(args)
    if len(args) > len(parameters):
        return None
    pairs = list(zip(parameters, args, strict=False))
    shared = types.common(arg.type for parameter, arg in pairs if parameter[0] == "T")
    fitted = []
    for parameter, arg in pairs:
        name = parameter.rstrip("?*!")
        value = cast(arg, shared) if name == "T" else _accept(name, arg)
        if value is None or ("!" in parameter and not is_constant(arg)):
            return None
        fitted.append(value)
    if result == "$1":
        return fitted, fitted[0].type
    return fitted, shared if result == "T" else syntax.parse_type(result)


def _accept(parameter: str, arg: Expr) -> Expr | None:
    given = arg.type
    match parameter:
        case "any":
            return arg
        case "primitive":
            return None if given.is_nested else arg
        case "interval":
            return arg if given.is_interval else None
        case "decimal":
            return arg if given.name == "decimal" else None
        case "array" | "map":
            return arg if given.name == parameter else None
        case "integer":
            if given == VOID:
                return cast(arg, types.INT)
            return arg if given.is_integer else None
        case "number":
            return as_number(arg) if given.is_numeric or given.is_text or given == VOID else None
    wanted = syntax.parse_type(parameter)
    implicit = (
        given in (wanted, VOID)
        or (wanted.is_text and not given.is_nested and given != BINARY)
        or (wanted.is_integer and given.is_integer)
        or (wanted == DOUBLE and (given.is_numeric or given.is_text))
        or (wanted.is_temporal and (given.is_temporal or given.is_text))
    )
    return cast(arg, wanted) if implicit else None
