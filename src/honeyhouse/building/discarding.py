"""Removing all that is stored under a node's name: an environment's own, or one that a rename has left."""

from __future__ import annotations

from honeyhouse.engines.protocol import Engine
from honeyhouse.state import upkeep
from honeyhouse.state.ledger import Ledger


def discard_node(engine: Engine, ledger: Ledger, node: str) -> None:
    """The engine and the ledger are the target's own. If this is cut short, it can be called again."""
    upkeep.empty_node(ledger.database, node)
    for name in ledger.tables_of(node):
        if stored := ledger.table(name):
            engine.drop_table(stored.table)
        ledger.forget_table(name)
