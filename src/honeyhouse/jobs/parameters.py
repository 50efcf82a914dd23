"""A template's parameters: their types, and their values as literals in a syntax tree."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Self

import pydantic
from sqlglot import exp

from honeyhouse.config import Model
from honeyhouse.errors import SqlError, UsageError
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.hiveql.types import Type

MOST_ITEMS = 10_000
# A value of each type, which `check` tries, and a message shows.
_EXAMPLES = dict.fromkeys(("tinyint", "smallint", "int", "bigint", "double", "decimal"), "0") | {
    "string": "text",
    "boolean": "true",
    "date": "2024-03-01",
    "timestamp": "2024-03-01 09:30:00",
}


def _known(text: str) -> str:
    try:
        kind = syntax.parse_type(text.strip())
    except SqlError as error:
        raise ValueError(str(error)) from None
    if _item(kind).name not in _EXAMPLES:
        raise ValueError(f"a parameter's type is one of {', '.join(_EXAMPLES)}, or an array of one")
    return str(kind)


def _item(kind: Type) -> Type:
    return kind.items[0] if kind.name == "array" else kind


class Parameter(Model):
    """One of a template's parameters, as its header declares it.

    It is required unless it has a `default`, and may be null only if that is.
    """

    type: Annotated[str, pydantic.AfterValidator(_known)]
    description: str = ""
    default: Any = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _short(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given

    @pydantic.model_validator(mode="after")
    def _default_fits(self) -> Self:
        try:
            if self.given("default"):
                self.to_text("default", self.default)
        except UsageError as error:
            raise ValueError(error.cause) from None
        return self

    @property
    def kind(self) -> Type:
        """The Hive type that `type` names."""
        return syntax.parse_type(self.type)

    @property
    def default_in_json(self) -> Any:
        """The default as the API shows it, with numbers and booleans in their JSON types.

        A header is read as text. A decimal stays so, since a double would lose its digits.
        """
        if self.default is None:
            return None
        kind = _item(self.kind)
        has_json_type = kind.is_integer or kind.is_float or kind.name == "boolean"
        text = self.to_text("default", self.default)
        if text is None or not has_json_type:
            return text
        if isinstance(text, list):
            return [json.loads(each) for each in text]
        return json.loads(text)

    @property
    def example(self) -> Any:
        """A value that fits, with which `check` can try the template."""
        if self.given("default"):
            return self.default
        one = _EXAMPLES[_item(self.kind).name]
        return [one] if self.kind.name == "array" else one

    def to_text(self, name: str, value: Any) -> str | list[str] | None:
        """A value from JSON or YAML, as the text that Hive casts to the type without loss.

        >>> Parameter(type="array<decimal(4,2)>").to_text("prices", [1.5, " 2e1 "])
        ['1.5', '20']
        """
        if value is None and self.given("default") and self.default is None:
            return None
        if self.kind.name != "array":
            return _to_text(name, value, self.kind)
        if not isinstance(value, list) or len(value) > MOST_ITEMS:
            raise UsageError(f"{name} takes a list of up to {MOST_ITEMS:,} values")
        return [_to_text(name, each, _item(self.kind)) for each in value]

    def put(self, placeholder: Syntax, value: str | list[str] | None) -> None:
        """Replace a placeholder. An array that stands alone in `IN (...)` is that list's items."""
        parent = placeholder.parent
        kind = _item(self.kind)
        is_list = (
            isinstance(parent, exp.In)
            and placeholder.arg_key == "expressions"
            and len(parent.expressions) == 1
        )
        if parent and is_list and self.kind.name == "array":
            if value == []:
                parent.replace(exp.false())
            else:
                items = [_literal(each, kind) for each in value] if value else [_literal(None, kind)]
                parent.set("expressions", items)
        elif isinstance(value, list):
            placeholder.replace(
                exp.Anonymous(this="array", expressions=[_literal(each, kind) for each in value])
            )
        elif isinstance(parent, exp.Limit | exp.Offset) and value and kind.is_integer:
            placeholder.replace(exp.Literal.number(value))
        else:
            placeholder.replace(_literal(value, self.kind))


def _literal(text: str | None, kind: Type) -> Syntax:
    if text is None:
        return exp.Cast(this=exp.Null(), to=exp.DataType.build(str(kind), "hive"))
    if kind.name == "boolean":
        return exp.Boolean(this=text == "true")
    if kind.name == "string":
        return exp.Literal.string(text)
    # In brackets, a number is never taken for a column's position.
    value = exp.Paren(this=exp.Literal.number(text)) if kind.is_integer else exp.Literal.string(text)
    return value if kind.name == "int" else exp.Cast(this=value, to=exp.DataType.build(str(kind), "hive"))


def _to_text(name: str, value: Any, kind: Type) -> str:
    if kind.name == "string" and isinstance(value, str):
        return value
    text = str(value).strip().lower()
    with suppress(ValueError, ArithmeticError):
        if kind.name == "boolean" and text in ("true", "false"):
            return text
        if kind.name == "date" and isinstance(value, str):
            return str(date.fromisoformat(text))
        if kind.name == "timestamp" and isinstance(value, str):
            moment = datetime.fromisoformat(text.upper())
            if moment.tzinfo is None:
                return str(moment)
        elif kind.is_numeric and re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", text, re.ASCII):
            return _number(text, kind)
    example = "" if kind.is_numeric or kind.is_text else f", such as {_EXAMPLES[kind.name]}"
    given = text if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=float)
    raise UsageError(f"{name} takes a value of type {kind}{example}, and {given[:60]} is not one")


def _number(text: str, kind: Type) -> str:
    """A number's canonical text. It raises ValueError if the type cannot hold it exactly."""
    if kind.is_float:
        fits = math.isfinite(float(text))
        canonical = repr(float(text))
    else:
        whole, _, fraction = f"{Decimal(text):f}".partition(".")
        fraction = fraction.rstrip("0")
        canonical = f"{whole}.{fraction}".removesuffix(".")
        if kind.is_integer:
            limit = 2 ** (types.INTEGER_BITS[kind.name] - 1)
            fits = -limit <= int(canonical) < limit
        else:
            fits = len(fraction) <= kind.scale and len(whole.lstrip("-0")) <= kind.precision - kind.scale
    if not fits:
        raise ValueError
    return canonical
