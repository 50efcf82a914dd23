"""The period as a symbol, so that a task is analysed once for all its periods.

In rendered SQL a slot stands as a marker: a run of digits, which the tokenizer carries through
strings, numbers and names alike.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import timedelta

from honeyhouse.periods import Period

_MARKER_PREFIX = "73908165242"
_MARKER = re.compile(_MARKER_PREFIX + r"(\d{4})")


@dataclass(frozen=True, slots=True)
class Slot:
    """A text that depends on the period: `base` (`ds`, `ds_end` or `hr`) moved by `days`, then edited.

    An edit is `(old, new)` to replace, or `(start, stop)` to slice. The day before, without dashes:

    >>> from honeyhouse.periods import parse_period
    >>> Slot("ds", days=-1, edits=(("-", ""),)).at(parse_period("2024-03-01"))
    '20240229'
    """

    base: str
    days: int = 0
    edits: tuple[tuple[str, str] | tuple[int | None, int | None], ...] = ()

    def at(self, period: Period) -> str:
        """The slot's text in one period."""
        if self.base == "hr":
            text = f"{period.start.hour:02}"
        else:
            moment = period.start if self.base == "ds" else period.end - timedelta(seconds=1)
            text = (moment.date() + timedelta(days=self.days)).isoformat()
        for first, second in self.edits:
            text = text.replace(first, str(second)) if isinstance(first, str) else text[first:second]  # type: ignore[index]
        return text


class Slots:
    """The slots of one rendering, and their markers."""

    def __init__(self) -> None:
        self._slots: list[Slot] = []

    @property
    def any_written(self) -> bool:
        """Whether the template has written the period anywhere."""
        return bool(self._slots)

    def marker(self, slot: Slot) -> str:
        """The digits that stand for a slot in the SQL. Equal slots get the same ones."""
        if slot not in self._slots:
            self._slots.append(slot)
        return f"{_MARKER_PREFIX}{self._slots.index(slot):04}"

    def split(self, text: str) -> tuple[str | Slot, ...]:
        """The text as literal parts and slots."""
        if not self._slots:
            return (text,)
        parts = enumerate(_MARKER.split(text))
        return tuple(self._slots[int(part)] if index % 2 else part for index, part in parts if part)

    def used_in(self, text: str) -> set[Slot]:
        """The slots whose markers are in a text."""
        return {part for part in self.split(text) if isinstance(part, Slot)}

    def shown(self, text: str) -> str:
        """The text for a message, with each slot by its name."""
        return "".join(
            part if isinstance(part, str) else f"{{{{ {part.base} }}}}" for part in self.split(text)
        )

    def fill(self, text: str, period: Period) -> str:
        """The text with each marker replaced by its value in a period."""
        return "".join(part if isinstance(part, str) else part.at(period) for part in self.split(text))
