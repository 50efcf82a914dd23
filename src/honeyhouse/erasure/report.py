"""What an erasure did in each place, or would do. It never has a person's value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from honeyhouse.errors import Cancelled, HoneyhouseError


class Change(NamedTuple):
    """One row of `honeyhouse erase`: in a `place` of some `name`, so many of a `unit` were acted on."""

    place: str
    name: str
    action: str
    count: int  # type: ignore[assignment]
    unit: str


@dataclass
class Report:
    """With any `errors`, the erasure is unfinished. `notes` tell what it cannot reach."""

    is_dry_run: bool = False
    notes: list[str] = field(default_factory=list)
    errors: list[HoneyhouseError] = field(default_factory=list)
    _counts: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)

    def add(self, place: str, name: str, action: str, count: int, unit: str) -> None:
        """Count something that was done."""
        if count:
            self._counts[place, name, action, unit] += count

    def note(self, text: str) -> None:
        """Tell something, once."""
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """A block whose failure leaves the erasure unfinished, and stops no other place's."""
        try:
            yield
        except Cancelled:
            raise
        except HoneyhouseError as error:
            if str(error) not in map(str, self.errors):
                self.errors.append(error)

    @property
    def changes(self) -> list[Change]:
        """One for each place, in the order in which they were reached."""
        return [
            Change(place, name, action, count, unit)
            for (place, name, action, unit), count in self._counts.items()
        ]
