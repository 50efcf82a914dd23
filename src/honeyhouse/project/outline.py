"""What a scheduler must know of a project. This module imports nothing heavy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class NodeOutline:
    """A node, as plain values. `parents` are nodes, and `inputs` and `outputs` are tables."""

    name: str
    file: str
    folder: str
    parents: Sequence[str]
    inputs: Sequence[str]
    outputs: Sequence[str]
    description: str
    code: str
    # Only a task has these.
    schedule: str | None = None
    owner: str | None = None
    retries: int | None = None
    # It is a source with an inbox or a database to watch.
    is_taken_in: bool = False
    # Why it cannot run.
    error: str | None = None


@dataclass(frozen=True)
class Outline:
    """A project, as plain values. `notifies` says that it has any setting for alerts and mail."""

    timezone: str
    notifies: bool
    entries: list[NodeOutline]

    def with_upstream(self, name: str) -> list[NodeOutline]:
        """A node's entry, if there is one, and those of all that it reads, however indirectly."""
        by_name = {entry.name: entry for entry in self.entries}
        found = [by_name[name]] if name in by_name else []
        seen = {name}
        # The list grows as each entry's parents are found.
        for entry in found:
            found += [by_name[parent] for parent in entry.parents if parent not in seen]
            seen.update(entry.parents)
        return found
