"""What text counts as a value of each scalar type. Stricter than CAST, which reads 12.7 as 12."""

from __future__ import annotations

from honeyhouse.hiveql.types import BOOLEAN, DATE, TIMESTAMP, Type

BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)


def shape_of(type_: Type) -> str:
    """A regular expression for the whole text of a value."""
    if type_.is_integer:
        shape = r"[+-]?\d+(?:\.0*)?"
    elif type_.is_numeric:
        shape = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
    elif type_ == BOOLEAN:
        shape = f"(?i:{'|'.join(BOOLEANS)})"
    elif type_ == DATE:
        shape = r"\d{4}-\d\d?-\d\d?(?: 00:00:00)?"
    elif type_ == TIMESTAMP:
        # CAST would keep the date, and drop a time of day that it cannot read.
        clock = r"(?:[01]?\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?"
        shape = rf"\d{{4}}-\d\d?-\d\d?(?: {clock})?|\d{{4}}-\d\d-\d\dT{clock.replace('[01]?', '[01]')}"
    else:
        shape = ".*"
    return f"^ *(?:{shape}) *$"
