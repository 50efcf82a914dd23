"""Keeping the ledger's picture of outside tables, so that they are planned and awaited like any other.

An outside table has one step, which finds what its owner has written, and commits only to the ledger.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from honeyhouse.building.commit import Product
from honeyhouse.building.step import RunContext, execute
from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.engines.writes import Write
from honeyhouse.hiveql.tables import Table, partition_name, partition_values
from honeyhouse.periods import ALWAYS, Period, utc_now
from honeyhouse.planning.snapshot import Snapshot
from honeyhouse.project.nodes import Node
from honeyhouse.state.records import Partition, StepRecord, StoredTable

# Asking whether a partition was rewritten takes a statement, so only the latest are asked.
WATCHED = 10


@dataclass(frozen=True)
class _Difference:
    """How an outside table differs from the ledger's picture of it."""

    # The partitions that are new or rewritten, with their periods, and those that have gone.
    changed: Mapping[str, Period]
    removed: Mapping[str, Period]
    # The periods that its owner has expired, which freezes what read them, and those that are back.
    expired: frozenset[Period]
    restored: frozenset[Period]
    # Of the latest partitions, to tell at the next look whether they were rewritten.
    stamps: Mapping[str, str]


def follow_outside(context: RunContext, nodes: Iterable[Node]) -> None:
    """Bring the ledger up to date with those of the nodes that are outside tables."""
    for node in nodes:
        if node.is_outside and not node.is_broken:
            execute(context, node, ALWAYS, partial(_produce, context, node), why="written outside")


def with_outside(snapshot: Snapshot, nodes: Iterable[Node], engine: Engine) -> Snapshot:
    """A snapshot as it would be after `follow_outside`, for a run that must write nothing."""
    tables = dict(snapshot.tables)
    expired = dict(snapshot.expired)
    for node in nodes:
        if node.is_outside and not node.is_broken:
            [table] = node.tables
            stored = tables.get(table.name)
            difference = _compare(table, engine, stored, snapshot.record(node, ALWAYS))
            stored = _applied(difference, stored or StoredTable(table, node.name, {}, 1, 0, {}))
            tables[table.name] = stored
            expired[table.name] = stored.expired
    return replace(snapshot, tables=tables, expired=expired)


def _produce(context: RunContext, node: Node, previous: StepRecord) -> Product | None:
    [table] = node.tables
    stored = context.ledger.table(table.name)
    difference = _compare(table, context.engine, stored, previous)
    # The rows are where they belong already, and the metastore does not know how many they are.
    writes = [Write(name, period, Staged(table, 0)) for name, period in sorted(difference.changed.items())]
    writes += [Write(name, period, None) for name, period in difference.removed.items()]
    if not (writes or previous.intent or (stored and stored.table != table)):
        return None

    def note_expiry(connection: sa.Connection) -> None:
        context.ledger.note_expired(connection, table.name, difference.expired, difference.restored)

    return Product({table: writes}, StepRecord(node.code, difference.stamps), with_intent=note_expiry)


def _compare(table: Table, engine: Engine, stored: StoredTable | None, record: StepRecord) -> _Difference:
    periods: dict[str, Period] = {}
    # The server may have the partition columns in another order.
    our_names: dict[str, str] = {}
    stamps = {}
    if found := engine.outside(table.name):
        for theirs in found.partitions():
            values = partition_values(theirs)
            if all(column.name in values for column in table.partition_by) and (
                period := table.period_of(values)
            ):
                our_names[theirs] = partition_name({c.name: values[c.name] for c in table.partition_by})
                periods[our_names[theirs]] = period
        latest = sorted(our_names, key=lambda theirs: (periods[our_names[theirs]], theirs))[-WATCHED:]
        stamps = {theirs: found.stamp(theirs) for theirs in latest}
    known = stored.partitions if stored else {}
    changed = {our_names[theirs] for theirs in stamps if record.inputs.get(theirs) != stamps[theirs]}
    changed |= periods.keys() - known
    if stored and stored.conflict(table):
        changed |= periods.keys()
    removed = {name: known[name].period for name in known.keys() - periods.keys()}
    # A retention takes the oldest. A partition that goes from among the others was taken back.
    first = min((period.start for period in periods.values()), default=datetime.max)
    expired = frozenset(period for period in removed.values() if period != ALWAYS and period.end <= first)
    restored = frozenset(periods.values()).intersection(stored.expired if stored else ())
    return _Difference({name: periods[name] for name in changed}, removed, expired, restored, stamps)


def _applied(difference: _Difference, stored: StoredTable) -> StoredTable:
    now = utc_now()
    partitions = {name: each for name, each in stored.partitions.items() if name not in difference.removed}
    for name, period in difference.changed.items():
        partitions[name] = Partition(
            name, period, ALWAYS, stored.revision + 1, stored.generation, 0, False, now
        )
    expired = {
        period: moment for period, moment in stored.expired.items() if period not in difference.restored
    }
    return replace(
        stored,
        partitions=dict(sorted(partitions.items(), key=lambda pair: pair[1].period)),
        expired=expired | dict.fromkeys(difference.expired, now),
    )
