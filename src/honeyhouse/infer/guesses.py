"""What `infer` finds out about a file: its format, and a guess for each field."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

_RESERVED = {"ds", "hr", "log_version"}


@dataclass
class Guess:
    """A field's entry in a descriptor.

    `times` are the values of a time field, and `has_gaps` says that some records have none. `is_local` says
    that they have a time of day and no zone. `doubt` is what only a person can settle, and `quoted` the value
    of the file that it shows in double quotes.
    """

    entry: dict[str, Any]
    times: list[datetime] = field(default_factory=list)
    doubt: str | None = None
    quoted: str | None = None
    has_gaps: bool = False
    is_local: bool = False

    @property
    def is_time(self) -> bool:
        """Whether the field is a time."""
        return self.entry.get("type") == "time"


@dataclass
class DetectedFormat:
    """One version of a descriptor. `keys` are the version's, but for `ref`.

    `sample` is one record, and `header` the lines that must precede it. `record_start` is a pattern for how
    a record begins, if records may span lines, and `line_start` one for a format whose records do not.
    `words` are text of the format's own, such as a label.
    """

    about: str
    keys: dict[str, Any]
    fields: list[Guess]
    sample: str | None
    header: str = ""
    record_start: str | None = None
    line_start: str = ""
    doubt: str | None = None
    words: tuple[str, ...] = ()

    @property
    def time(self) -> Guess | None:
        """The field that would partition the rows."""
        return next((each for each in self.fields if each.is_time), None)


class Names:
    """Column names in lower case with underscores, each used once."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def of(self, written: str) -> str:
        """A free name for what a file calls `written`: `User ID` is user_id, and then user_id_2."""
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", written)
        base = re.sub(r"[\W_]+", "_", words).strip("_").lower()[:60] or "field"
        name = next(
            each for n in range(1, 10_000) if (each := base if n == 1 else f"{base}_{n}") not in self._taken
        )
        self._taken.add(name)
        return name
