"""The files that adopting writes, before they are written."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import yaml

from honeyhouse.adopt.folder import Place

ADOPTED = "-- Adopted from"
_LAYERS = ("ods", "dim", "dwd", "dwm", "dws", "dwt", "ads", "dm", "app", "stg", "rpt")


@dataclass
class Draft:
    """A file for the project, at `path` in it.

    `origins` has, for each line at which something from the team's files begins, where that came from.
    `stand_in` takes the file's place while others are checked, if it has an error itself.
    `calls` are the commands that gave its SQL to Hive.
    """

    path: str
    text: str
    made_from: list[str]
    origins: dict[int, Place]
    tables: list[str] = field(default_factory=list)
    reads: set[str] = field(default_factory=set)
    stand_in: str | None = None
    calls: list[Place] = field(default_factory=list)

    def origin_of(self, line: int | None) -> Place:
        """The team's line behind one of its own."""
        starts = [start for start in self.origins if line and start <= line]
        if not line or not starts:
            return self.origins[max(self.origins)]
        place = self.origins[max(starts)]
        return Place(place.file, place.line + line - max(starts))


class Names:
    """Gives each file a name that no other has, since tasks and descriptors are known by theirs."""

    def __init__(self, tables: Iterable[str]) -> None:
        self._tables = list(tables)
        self._taken: set[str] = set()

    def of(self, table: str, prefix: str = "") -> str:
        """The table's own name, with its database only if another database has such a table too."""
        bare = table.rpartition(".")[2]
        is_shared = any(other != table and other.rpartition(".")[2] == bare for other in self._tables)
        wanted = re.sub(r"\W", "_", prefix + (table if is_shared else bare), flags=re.ASCII).strip("_")[:60]
        numbered = (f"{wanted}_{number}" for number in itertools.count(2))
        name = next(each for each in itertools.chain([wanted], numbered) if each not in self._taken)
        self._taken.add(name)
        return name


def folder_of(table: str) -> str:
    """The folder under sql/ for a table's task: its layer, or else its database."""
    database, _, name = table.rpartition(".")
    layer = name.partition("_")[0]
    return layer if layer in _LAYERS else re.sub(r"\W", "_", database) or "adopted"


def header(keys: dict[str, Any], made_from: Collection[str]) -> str:
    """A task's header, under a comment that says where the task came from."""
    written = yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, default_flow_style=None, width=1000)
    if written.startswith("{"):
        written = yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=1000)
    # Only the */ of a cron step leaves the comment open.
    written = re.sub(r"\*/(?!\d)", "* /", written)
    origin = re.sub(r"\{(?=[{%#])|\*/|\n", " ", ", ".join(made_from))
    return f"/* task\n{written}*/\n{ADOPTED} {origin}.\n"
