"""One field of a descriptor. Attribute docstrings become the JSON Schema's descriptions."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator

from honeyhouse.config import Documented, OneOrMore, Zone
from honeyhouse.descriptors.people import Kind, Mark
from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.types import Type

# The patterns of a time that is a count since 1970, and how many of each make a second.
EPOCH_UNITS = {"epoch": 1, "epoch_ms": 10**3, "epoch_us": 10**6, "epoch_ns": 10**9}


def _type(text: str) -> str:
    if text.lower() not in ("time", "custom"):
        try:
            syntax.parse_type(text)
        except SqlError as error:
            remedy = suggest(text, [*types.SIMPLE, "time", "custom"]) if text.isalpha() else error.remedy
            raise ValueError(f"{error.cause}. {remedy or ''}".strip()) from None
    return text.lower()


def _name(text: str) -> str:
    if not re.fullmatch(r"[^\W_]\w{0,63}", text):
        raise ValueError(
            f'"{text}" cannot name a column. Use letters, digits and _,'
            ' and put the name that the log has in "from".'
        )
    return text


class Field(Documented):
    """One field of a record, and the column that it becomes."""

    name: Annotated[str, AfterValidator(_name)] | None = None
    """The column's name. In the ref of a custom field, the key is the default."""
    type: Annotated[str, AfterValidator(_type)] = "string"
    """A Hive type, time, or custom."""
    description: str = ""
    # It is left out of the descriptor's hash, so that marking a field rebuilds nothing.
    person: Kind | dict[Kind, str] | None = pydantic.Field(default=None, exclude=True)
    """The kind of person's value that it holds, such as user or ip, for `honeyhouse erase`.
    Where a prefix tells the kind, give each kind its prefix: {"user": "user:", "ip": "address:"}.
    """
    default: Any = None
    """Fills a missing or empty value. With a default, even null, a header may lack the field."""
    null: OneOrMore[str] = ()
    """Texts that stand for NULL in this field, in place of those that its version gives."""
    required: bool = False
    """Reject a record in which the value is missing or empty."""
    trim: bool = False
    """Drop spaces around the value."""
    start: int = pydantic.Field(default=0, ge=0)
    """Skip this many characters."""
    aliases: OneOrMore[str] = pydantic.Field(default=(), alias="from")
    """The header names, JSON paths, nginx variables or group names that the field may have."""
    wrapper: Literal["time", "stream", "container"] | None = None
    """Read this part of the descriptor's wrapper, and not of the line inside it."""
    expr: str | None = None
    """A HiveQL expression over the other fields, to which the type then applies.

    With "from" too, the field is read, and its own name stands for the text that was read.
    """
    original: OneOrMore[str] = ()
    """For a time: Java date patterns, or iso, epoch, epoch_ms, epoch_us, epoch_ns or excel.

    The first that fits is used.
    """
    target: str | None = None
    """For a time: make the column a string in this Java date pattern."""
    zone: Zone | None = None
    """For a time that is written without an offset. The default is the warehouse's zone.

    It also says which zone a name such as CST means.
    """
    data_type: Literal["nginx_url", "json", "json_array"] = "nginx_url"
    """For a custom field: what it holds."""
    ref: dict[str, dict[str, Field]] = {}
    """For a custom field: version, then key, then the field that the key becomes."""

    @pydantic.model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        for kind, keys in {"time": ("original", "target", "zone"), "custom": ("data_type", "ref")}.items():
            if self.type != kind and (wrong := [key for key in keys if self.given(key)]):
                raise ValueError(f'"{wrong[0]}" is for fields of type {kind}')
        if self.type == "custom" and not any(self.ref.values()):
            raise ValueError('a custom field needs "ref": version, then key, then field')
        if self.person and (self.type in ("time", "custom") or re.search("map<|struct<", self.type)):
            raise ValueError('"person" is for a field of text or numbers, or an array of them')
        if self.data_type == "json_array" and any(member.person for _, member in self.members):
            raise ValueError('"person" cannot mark a key of a json_array. Mark a field whose expr reads it')
        return self

    def marks(self, key: str = "") -> list[Mark]:
        """What `person` says of its column, and of its members'. A member is named for its `key`."""
        prefixes = {self.person: ""} if isinstance(self.person, str) else self.person or {}
        own = [Mark((self.name or key).lower(), kind, prefix) for kind, prefix in prefixes.items()]
        return own + [mark for name, member in self.members for mark in member.marks(name)]

    @property
    def column_type(self) -> Type:
        if self.type == "time":
            return types.STRING if self.target else types.TIMESTAMP
        if self.type != "custom":
            return syntax.parse_type(self.type)
        if self.data_type != "json_array":
            return types.STRING
        members = {(field.name or key).lower(): field.column_type for key, field in self.members}
        return types.array(types.struct(members.items()))

    @property
    def is_number(self) -> bool:
        return self.column_type.is_numeric

    @property
    def is_any_date(self) -> bool:
        """Whether it is a date or a time, in no declared pattern."""
        if self.type != "time":
            return self.column_type.is_temporal
        return not self.original or set(self.original) - EPOCH_UNITS.keys() == {"iso"}

    @property
    def members(self) -> list[tuple[str, Field]]:
        """A custom field's keys and their fields, of all its versions."""
        return [pair for version in self.ref.values() for pair in version.items()]
