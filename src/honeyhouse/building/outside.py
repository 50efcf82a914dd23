"""Keeping the ledger's picture of outside tables, so that they are planned and awaited like any other."""

from __future__ import annotations

from collections.abc import Iterable

from honeyhouse.engines.protocol import Engine
from honeyhouse.hiveql.tables import partition_name, partition_values
from honeyhouse.periods import ALWAYS, Period
from honeyhouse.project.nodes import Node
from honeyhouse.project.outside import Outside
from honeyhouse.state.ledger import Ledger, Written
from honeyhouse.state.records import StepRecord

# Asking whether a partition was rewritten takes a statement, so only the latest are asked.
WATCHED = 10


def look_outside(nodes: Iterable[Node], engine: Engine, ledger: Ledger) -> None:
    """Bring the ledger up to date with those of the nodes that are outside tables."""
    for node in nodes:
        if isinstance(node, Outside):
            _look_at(node, engine, ledger)


def _look_at(node: Outside, engine: Engine, ledger: Ledger) -> None:
    """Give a new version to each partition that is new or rewritten, and forget those that have gone."""
    table = node.table
    with ledger.leases.hold_step(node.name) as lease:
        periods: dict[str, Period] = {}
        listed: dict[str, str] = {}
        found = engine.outside(node.name)
        for partition in found.partitions() if found else ():
            values = partition_values(partition)
            name = partition_name({c.name: values[c.name] for c in table.partition_by if c.name in values})
            if name.count("=") == len(table.partition_by) and (period := table.period_of(values)):
                periods[name], listed[partition] = period, name
        latest = sorted(listed, key=lambda each: (periods[listed[each]], each))[-WATCHED:]
        stamps = {partition: found.stamp(partition) for partition in latest} if found else {}
        stored, seen = ledger.table(node.name), ledger.step(node.name, ALWAYS).inputs
        known = stored.partitions if stored else {}
        changed = {listed[each] for each in latest if seen.get(each) != stamps[each]} | (
            periods.keys() - known
        )
        if stored and stored.conflict(table):
            changed |= periods.keys()
        # The metastore does not know how many rows a partition has.
        written = [Written(name, periods[name], 0) for name in sorted(changed)]
        written += [Written(name, known[name].period, None) for name in known.keys() - periods.keys()]
        if written or (stored and stored.table != table):
            with ledger.leases.fenced(lease) as connection:
                ledger.note_commit(connection, node.name, ALWAYS, table, written, partial=False)
                ledger.note_step(connection, node.name, ALWAYS, StepRecord(node.code, stamps), 0)
