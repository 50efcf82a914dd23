"""Evaluation in Python of the conditions that queries put on partition columns.

Only what can be evaluated exactly as Hive would is here. Anything else is not a usable
condition, and its scan depends on more partitions than it might.
"""

from __future__ import annotations

import calendar
import operator
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.tree import Call, Expr, Literal, Param, Ref
from honeyhouse.hiveql.types import Type
from honeyhouse.periods import Period


class Unknown(Exception):
    """The value cannot be told without an engine."""


def can_evaluate(value: Expr) -> bool:
    """Whether `evaluate` knows every function in an expression."""
    if isinstance(value, Call):
        known = value.name in _STRICT or value.name in _NULL_AWARE or value.name == "cast"
        return known and all(map(can_evaluate, value.args))
    return isinstance(value, Literal | Param | Ref)


def is_strict(value: Expr) -> bool:
    """Whether NULL in the columns always makes the value NULL."""
    if isinstance(value, Call):
        if value.name in _NULL_AWARE and value.name not in ("and", "in", "between"):
            return False
        return all(map(is_strict, value.args))
    return True


def evaluate(value: Expr, period: Period, columns: Mapping[str, Any]) -> Any:
    """The value for a task's period and a partition's columns. May raise `Unknown`."""
    match value:
        case Literal():
            return value.value
        case Param():
            return value.at(period).value
        case Ref():
            return _cast(columns[value.name], value.type)
        case Call():
            args = [evaluate(arg, period, columns) for arg in value.args]
            if value.name in _NULL_AWARE:
                return _NULL_AWARE[value.name](*args)
            if any(arg is None for arg in args):
                return None
            try:
                return _cast(args[0], value.type) if value.name == "cast" else _STRICT[value.name](*args)
            except (ValueError, OverflowError, ZeroDivisionError, KeyError, TypeError, SqlError) as error:
                raise Unknown from error
    raise Unknown


def _cast(value: Any, to: Type) -> Any:
    if to.name == "string" and type(value) in (str, int, date):
        return str(value)
    if to.is_temporal and isinstance(value, str):
        if not re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", value):
            raise Unknown
        value = datetime.fromisoformat(value)
    if to.is_temporal and isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.date() if to.name == "date" else moment
    if (to.is_integer or to.name == "double") and re.fullmatch(r"-?\d{1,15}", str(value)):
        return int(value)
    raise Unknown


def _substr(text: str, start: int, length: int | None = None) -> str:
    if abs(start) > len(text):
        return ""
    rest = text[start - 1 :] if start > 0 else text[start:]
    return rest if length is None else rest[: max(length, 0)]


def _like(text: str, pattern: str) -> bool:
    if "\\" in pattern:
        raise Unknown
    return bool(re.fullmatch(re.escape(pattern).replace("%", ".*").replace("_", "."), text, re.DOTALL))


def _regexp_replace(text: str, pattern: str, replacement: str) -> str:
    if not re.fullmatch(r"[\w/: -]+", pattern) or re.search(r"[$\\]", replacement):
        raise Unknown
    return text.replace(pattern, replacement)


def _last_day(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _add_months(day: date, months: int) -> str:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = _last_day(date(year, month + 1, 1))
    return str(last if day == _last_day(day) else last.replace(day=min(day.day, last.day)))


def _trunc(day: date, unit: str) -> str:
    if not isinstance(day, date):
        raise Unknown
    months = {"MM": 1, "MON": 1, "MONTH": 1, "Q": 3, "QUARTER": 3, "YY": 12, "YYYY": 12, "YEAR": 12}[unit]
    return str(day.replace(month=(day.month - 1) // months * months + 1, day=1))


def _format(moment: datetime, pattern: str) -> str:
    if datepatterns.letters(pattern) & datepatterns.ZONE_LETTERS:
        raise Unknown
    return datepatterns.spell(moment, pattern)


def _exact(operation: Callable[[int, int], int]) -> Callable[[Any, Any], int]:
    def apply(left: Any, right: Any) -> int:
        if not (isinstance(left, int) and isinstance(right, int)) or abs(operation(left, right)) >= 2**31:
            raise Unknown
        return operation(left, right)

    return apply


def _and(*args: bool | None) -> bool | None:
    if False in args:
        return False
    return None if None in args else True


def _or(*args: bool | None) -> bool | None:
    if True in args:
        return True
    return None if None in args else False


def _at_most(low: Any, high: Any) -> bool | None:
    return None if low is None or high is None else bool(low <= high)


def _case(*args: Any) -> Any:
    return next((value for test, value in zip(args[:-1:2], args[1::2], strict=True) if test), args[-1])


COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# Functions that give NULL for any NULL argument, and so are never called with one.
_STRICT: dict[str, Callable[..., Any]] = {
    **COMPARISONS,
    "<>": operator.ne,
    "not": operator.not_,
    "like": _like,
    "+": _exact(operator.add),
    "-": _exact(operator.sub),
    "*": _exact(operator.mul),
    "negative": operator.neg,
    "concat": lambda *parts: "".join(parts),
    "substr": _substr,
    "replace": lambda text, old, new: text.replace(old, new),
    "regexp_replace": _regexp_replace,
    "to_date": lambda day: day,
    "date_add": lambda day, days: day + timedelta(days=days),
    "date_sub": lambda day, days: day - timedelta(days=days),
    "datediff": lambda end, start: (end - start).days,
    "add_months": _add_months,
    "last_day": lambda day: str(_last_day(day)),
    "trunc": _trunc,
    "date_format": _format,
    "year": lambda day: day.year,
    "quarter": lambda day: (day.month + 2) // 3,
    "month": lambda day: day.month,
    "day": lambda day: day.day,
    "dayofweek": lambda day: day.isoweekday() % 7 + 1,
    "weekofyear": lambda day: day.isocalendar().week,
}

# Functions that have rules of their own for NULL.
_NULL_AWARE: dict[str, Callable[..., Any]] = {
    "and": _and,
    "or": _or,
    "in": lambda value, *items: (
        None if value is None else _or(*(None if i is None else i == value for i in items))
    ),
    "between": lambda value, low, high: _and(_at_most(low, value), _at_most(value, high)),
    "<=>": operator.eq,
    "isnull": lambda value: value is None,
    "isnotnull": lambda value: value is not None,
    "coalesce": lambda *args: next((arg for arg in args if arg is not None), None),
    "if": _case,
    "case": _case,
}
