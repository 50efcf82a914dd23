"""A source that was read in place, and is now to be loaded. Nothing that was built from it is lost.

The ledger lists the days of Hive's own table, and Honeyhouse has none of their files. Such a day is
*awaited*: it counts as expired, so what was built from it is frozen, until a load brings rows of it.
"""

from __future__ import annotations

from collections.abc import Collection

from honeyhouse.errors import ProjectError
from honeyhouse.periods import Grain, Period
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.records import StoredTable


def newly_awaited(stored: StoredTable | None, loaded: Collection[Period]) -> set[Period]:
    """The periods of Hive's own table that are not among those `loaded`, if it was read in place till now."""
    if stored is None or not stored.is_outside or stored.table.grain is Grain.NONE:
        return set()
    return {*stored.expired, *(each.period for each in stored.partitions.values())}.difference(loaded)


def restored(stored: StoredTable | None, loaded: Collection[Period]) -> set[Period]:
    """The expired periods that are back, now that some are `loaded`. What a retention took never is."""
    if stored is None:
        return set()
    return set(loaded).intersection(stored.expired if stored.is_outside else stored.awaited)


def require_first_file(source: Source, stored: StoredTable, file_count: int) -> None:
    """A table without periods has none that could be frozen, so its readers must wait for its rows."""
    if stored.is_outside and stored.table.grain is Grain.NONE and stored.partitions and not file_count:
        raise ProjectError(
            f"{source.name} is no longer read in place, and nothing is loaded into it yet",
            file=source.file,
            remedy=f"Its readers stay as they were until `honeyhouse load {source.name}` has given it rows.",
        )
