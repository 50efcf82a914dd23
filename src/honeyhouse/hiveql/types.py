"""Hive's types, and the rules by which two of them meet."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from honeyhouse.errors import SqlError

MAX_PRECISION = 38
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
_NUMERIC_RANK = (*INTEGER_BITS, "decimal", "float", "double")


@dataclass(frozen=True, slots=True)
class Type:
    """A Hive type, which prints as DDL writes it.

    `precision` is also the length of a char or varchar; `items` are a nested type's parts.
    """

    name: str
    precision: int = 0
    scale: int = 0
    items: tuple[Type, ...] = ()
    fields: tuple[str, ...] = ()

    @property
    def is_integer(self) -> bool:
        """From tinyint to bigint."""
        return self.name in INTEGER_BITS

    @property
    def is_float(self) -> bool:
        """A float or a double. A decimal is exact, and is not one."""
        return self.name in ("float", "double")

    @property
    def is_numeric(self) -> bool:
        """An integer, a decimal, a float or a double."""
        return self.name in _NUMERIC_RANK

    @property
    def is_text(self) -> bool:
        """A string, a varchar or a char."""
        return self.name in ("string", "varchar", "char")

    @property
    def is_temporal(self) -> bool:
        """A date or a timestamp. An interval is not one."""
        return self.name in ("date", "timestamp")

    @property
    def is_interval(self) -> bool:
        """A length of time, which an expression may have and a column may not."""
        return self.name.startswith("interval")

    @property
    def is_nested(self) -> bool:
        """An array, a map or a struct, whose parts are in `items`."""
        return self.name in ("array", "map", "struct")

    def __str__(self) -> str:
        match self.name:
            case "decimal":
                return f"decimal({self.precision},{self.scale})"
            case "varchar" | "char":
                return f"{self.name}({self.precision})"
            case "array" | "map":
                return f"{self.name}<{','.join(map(str, self.items))}>"
            case "struct":
                pairs = zip(self.fields, self.items, strict=True)
                return f"struct<{','.join(f'`{name}`:{item}' for name, item in pairs)}>"
        return self.name


VOID = Type("void")
BOOLEAN = Type("boolean")
TINYINT = Type("tinyint")
SMALLINT = Type("smallint")
INT = Type("int")
BIGINT = Type("bigint")
FLOAT = Type("float")
DOUBLE = Type("double")
STRING = Type("string")
BINARY = Type("binary")
DATE = Type("date")
TIMESTAMP = Type("timestamp")
MONTHS = Type("interval_year_month")
DURATION = Type("interval_day_time")

SIMPLE = {
    each.name: each
    for each in (BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, STRING, BINARY, DATE, TIMESTAMP)
}


def array(item: Type) -> Type:
    """The type `array<item>`."""
    return Type("array", items=(item,))


def map_of(key: Type, value: Type) -> Type:
    """The type `map<key,value>`."""
    return Type("map", items=(key, value))


def struct(fields: Iterable[tuple[str, Type]]) -> Type:
    """A struct type, from each field's name and type in order."""
    pairs = tuple(fields)
    return Type("struct", items=tuple(t for _, t in pairs), fields=tuple(n for n, _ in pairs))


def decimal(precision: int, scale: int) -> Type:
    """A decimal type. Past 38 digits Hive gives up decimal places, but keeps six."""
    if precision > MAX_PRECISION:
        scale = max(MAX_PRECISION - (precision - scale), min(scale, 6))
    return Type("decimal", min(precision, MAX_PRECISION), scale)


def as_decimal(exact: Type) -> Type:
    """The decimal type that holds every value of an integer type. A decimal stays as it is."""
    return decimal(_INTEGER_DIGITS[exact.name], 0) if exact.is_integer else exact


def storable(type_: Type) -> Type:
    """The type as a table can hold it: a bare NULL becomes a string."""
    if type_ == VOID:
        return STRING
    if not type_.is_nested:
        return type_
    return Type(type_.name, items=tuple(map(storable, type_.items)), fields=type_.fields)


def common(types: Iterable[Type]) -> Type:
    """The type that the branches of a CASE or a UNION all take.

    >>> str(common([INT, decimal(4, 2)])), str(common([INT, STRING]))
    ('decimal(12,2)', 'string')
    """
    result = VOID
    for each in types:
        result = _common(result, each)
    return result


def comparable(left: Type, right: Type) -> Type:
    """The type in which two values are compared."""
    for one, other in ((left, right), (right, left)):
        if (one.is_text or one == BOOLEAN) and other.is_numeric:
            return DOUBLE
        if one.is_text and other == BOOLEAN:
            return DOUBLE
        if one.is_text and other.is_temporal:
            return other
    return _common(left, right)


def _common(left: Type, right: Type) -> Type:
    if left == right or right == VOID:
        return left
    if left == VOID:
        return right
    if left.is_numeric and right.is_numeric:
        wider = max(left, right, key=lambda each: _NUMERIC_RANK.index(each.name))
        if wider.name != "decimal":
            return wider
        left = as_decimal(left)
        right = as_decimal(right)
        whole = max(left.precision - left.scale, right.precision - right.scale)
        scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
        return decimal(whole + scale, scale)
    if left.name == right.name and left.is_text:
        return max(left, right, key=lambda each: each.precision)
    if left.is_temporal and right.is_temporal:
        return TIMESTAMP
    if (left.is_text or right.is_text) and all(
        each.is_text or each.is_numeric or each.is_temporal for each in (left, right)
    ):
        return STRING
    if left.is_nested and (left.name, left.fields) == (right.name, right.fields):
        return Type(left.name, items=tuple(map(_common, left.items, right.items)), fields=left.fields)
    raise SqlError(f"{left} and {right} do not mix here", remedy="CAST one of them.")
