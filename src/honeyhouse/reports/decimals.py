"""Decimals as they go to the database and come back."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from honeyhouse.metrics.values import scaled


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
