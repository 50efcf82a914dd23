"""The marks on the fields that identify a person."""

from __future__ import annotations

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator


def _kind(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,31}", text.strip(), re.ASCII):
        raise ValueError(f'"{text}" cannot name a kind of person. Use a word such as user, ip or email.')
    return text.strip().lower()


Kind = Annotated[str, AfterValidator(_kind)]


class Mark(NamedTuple):
    """A `column` holds a `kind` of person's value, after a `prefix` such as `user:`."""

    column: str
    kind: str
    prefix: str = ""


def as_read(column: str) -> str:
    """The name, in `Compiler.people_query`, of a field's text before its `expr` masked it."""
    return f"hh_read_{column}"
