"""What a visitor types into a filter, as a value of its column's type."""

from __future__ import annotations

import math
from contextlib import suppress
from datetime import datetime
from decimal import Context, Decimal
from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import UsageError
from honeyhouse.hiveql.types import MAX_PRECISION, Type


class ExactDecimal(sa.TypeDecorator[Decimal]):
    """A decimal column with every digit. SQLite has a wide one as text, and a narrow one as a double."""

    impl = sa.types.NullType
    cache_ok = True

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> Any:
        """A filter's value, as publishing would have stored it."""
        return f"{value:f}" if dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Decimal | None:
        """A stored value, with its column's number of places."""
        return None if value is None else _scaled(str(value), self.scale)


def _scaled(text: str, scale: int) -> Decimal:
    return Decimal(text).quantize(Decimal(1).scaleb(-scale), context=Context(prec=MAX_PRECISION))


def filter_value(column: str, text: str, type_: Type) -> Any:
    """A filter's text as its column's type. Unchecked, MySQL would take any word for the number 0."""
    if not (type_.is_numeric or type_.is_temporal or type_.name == "boolean"):
        return text
    with suppress(ValueError, KeyError, ArithmeticError):
        if type_.name == "boolean":
            return {"true": 1, "1": 1, "false": 0, "0": 0}[text.strip().lower()]
        if type_.is_temporal:
            moment = datetime.fromisoformat(text.strip())
            return str(moment.date() if type_.name == "date" else moment)
        if type_.is_integer and abs(int(text)) < 2**63:
            return int(text)
        if type_.name == "decimal" and _scaled(text, type_.scale) == Decimal(text):
            return _scaled(text, type_.scale)
        if type_.is_float and math.isfinite(float(text)):
            return float(text)
    raise UsageError(f'the filter {column} takes a value of type {type_}, and "{text}" is not one')
