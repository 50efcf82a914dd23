"""Decimals as they go to the database and come back."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from honeyhouse.hiveql import tree
from honeyhouse.metrics.values import scaled

# So many digits of a double are sure, and a spreadsheet shows no more.
_SURE_DIGITS = 15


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
        return None if value is None else scaled(str(value), self.scale)


def tidier(formula: tree.Expr) -> Callable[[Any], Any]:
    """What takes the noise of adding doubles out of a formula's values: 983.2300000000001 is 983.23."""
    calls = {node.name for node in tree.walk(formula) if isinstance(node, tree.Call)}
    is_added = bool(calls & {"sum", "+", "-", "*"}) and not calls & {"/", "avg"}

    def tidy(value: Any) -> Any:
        if not (is_added and isinstance(value, float | int)) or isinstance(value, bool):
            return value
        if formula.type.name == "decimal" and abs(value) < 10**_SURE_DIGITS:
            return scaled(str(value), min(formula.type.scale, _SURE_DIGITS))
        return float(f"{value:.{_SURE_DIGITS}g}") if isinstance(value, float) else value

    return tidy
