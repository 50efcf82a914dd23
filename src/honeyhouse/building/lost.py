"""Finding the partitions that the ledger lists and the storage no longer has."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from honeyhouse.engines.protocol import Engine
from honeyhouse.project.nodes import Node
from honeyhouse.state.ledger import Ledger


def find_lost(
    nodes: Iterable[Node], engine: Engine, ledger: Ledger, among: Mapping[str, Collection[str]] | None = None
) -> dict[str, frozenset[str]]:
    """By table, the names of some nodes' partitions whose files have gone.

    With `among`, such as `{"orders": ["ds=2024-03-01"]}`, only those partitions are looked for.
    """
    found = {}
    for node in nodes:
        if node.is_outside:
            continue
        for table in node.outputs:
            before = ledger.table(table.name)
            if before is None:
                continue
            names = before.partitions.keys()
            wanted = names if among is None else names & set(among.get(table.name, ()))
            missing = engine.missing(before.table, {name: before.partitions[name].rows for name in wanted})
            # Another process may have dropped or replaced them while the storage was being looked at.
            if missing and (after := ledger.table(table.name)):
                lost = frozenset(
                    name for name in missing if after.partitions.get(name) == before.partitions[name]
                )
                if lost:
                    found[table.name] = lost
    return found
