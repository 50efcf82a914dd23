"""What someone types into a filter, as a value of its column's type."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import datetime
from decimal import Context, Decimal
from typing import Any

from honeyhouse.errors import UsageError
from honeyhouse.hiveql import plain, types
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.tree import Expr, Literal
from honeyhouse.hiveql.types import MAX_PRECISION, Type
from honeyhouse.metrics.question import NULL_TEXT


def scaled(text: str, scale: int) -> Decimal:
    """A number with so many decimal places."""
    return Decimal(text).quantize(Decimal(1).scaleb(-scale), context=Context(prec=MAX_PRECISION))


def filter_value(column: str, text: str, type_: Type) -> Any:
    """A filter's text as its column's type. Unchecked, a word would pass for 0 or for NULL."""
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
        if type_.name == "decimal" and scaled(text, type_.scale) == Decimal(text):
            return scaled(text, type_.scale)
        if type_.is_float and math.isfinite(float(text)):
            return float(text)
    raise UsageError(f'the filter {column} takes a value of type {type_}, and "{text}" is not one')


def filter_literal(dimension: str, text: str, type_: Type) -> Expr:
    """The same as a constant of the typed tree. It is never parsed as SQL."""
    if type_.is_float and text in ("NaN", "Infinity", "-Infinity"):
        return cast(text_literal(text), type_)
    value = filter_value(dimension, text, type_)
    if type_.is_integer:
        return Literal(value, types.BIGINT)
    if type_ == types.BOOLEAN:
        return Literal(bool(value), type_)
    if type_.is_text:
        return text_literal(unescaped(text))
    if type_.name == "decimal":
        return cast(text_literal(f"{value:f}"), type_)
    return cast(Literal(value, types.DOUBLE if type_.is_float else types.STRING), type_)


def text_literal(text: str) -> Literal:
    """Text as a constant. Bytes of a command line that are not UTF-8 become question marks."""
    return Literal(text.encode(errors="replace").decode(), types.STRING)


def filter_text(value: Any) -> str:
    r"""The text with which a filter picks a value of an answer. `\N` is NULL, so that text is `\\N`."""
    if value is None:
        return NULL_TEXT
    text = plain.to_text(value)
    return "\\" + text if re.fullmatch(r"\\+N", text) else text


def unescaped(text: str) -> str:
    """The text that a filter picks, unless it picks NULL."""
    return text[1:] if re.fullmatch(r"\\{2,}N", text) else text
