"""Which nodes an environment builds for itself, and keeping it to those.

It holds a node whose code differs from what the target last built, and all that read such a node.
For someone who has a role, it holds just the tasks in their draft.
"""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime

from honeyhouse.building.discarding import discard_node
from honeyhouse.building.step import RunContext
from honeyhouse.engines.protocol import Engine
from honeyhouse.periods import Period
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.renames import awaits_rename, outdated_key
from honeyhouse.planning.snapshot import records_of
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.retention.partitions import drop_partitions
from honeyhouse.state import upkeep
from honeyhouse.state.environments import plain_name
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.overlay import EnvironmentLedger
from honeyhouse.state.records import StepRecord


def borrowed_nodes(project: Project, ledger: Ledger) -> frozenset[Node]:
    """The nodes that an environment does not hold, and so reads from the target. The target borrows none."""
    if not isinstance(ledger, EnvironmentLedger):
        return frozenset()
    if project.role:
        # Any other task would be built with no restriction, from what the draft had made of its input.
        return frozenset(node for node in project.nodes.values() if node.file not in project.role.draft)
    held = project.with_downstream(node for node in project.nodes.values() if _differs(node, ledger))
    return frozenset(project.nodes.values()).difference(held)


def _differs(node: Node, ledger: EnvironmentLedger) -> bool:
    target = ledger.target
    if node.is_broken:
        # A slip of the pen must not cost the environment what it has built.
        return True
    if node.is_outside:
        stored = target.table(node.name)
        return stored is not None and stored.table not in node.tables
    built = {period: record for period, record in records_of(target, node).items() if record.code}
    if not built:
        return not node.brings_data
    last = max(built.values(), key=lambda record: record.built_at or datetime.min)
    if last.code != node.code or awaits_rename(node, target):
        return True
    # The target has begun to take over, and has yet to take these.
    return any(
        record.code == node.code and built.get(period, StepRecord()).code != node.code
        for period, record in ledger.own_steps(node.name).items()
    )


def keep_only(project: Project, borrowed: Collection[Node], engine: Engine, ledger: Ledger) -> None:
    """Discard what an environment has of nodes that it no longer holds, and of periods that have frozen.

    A table whose types have changed starts empty, so that it can be tried on a few days.
    The `engine` is the target's own.
    """
    assert isinstance(ledger, EnvironmentLedger)
    held = {name: node for name, node in project.nodes.items() if node not in borrowed}
    gone = Gone(ledger.expired())
    for own_node in sorted(upkeep.nodes_of(ledger.database, ledger.environment)):
        node = held.get(plain_name(own_node))
        if node is None or _has_other_types(node, ledger) or _has_other_names(node, ledger):
            discard_node(engine, ledger.target, own_node)
        elif frozen := _frozen_since(node, ledger, gone):
            if node.periods_share_partitions:
                discard_node(engine, ledger.target, own_node)
            else:
                _discard_steps(RunContext(project, engine, ledger.target), own_node, frozen)
    for node in held.values():
        if _must_start_empty(node, ledger):
            with ledger.database.transaction() as connection:
                for table in node.outputs:
                    ledger.note_commit(connection, node, table, ())


def _frozen_since(node: Node, ledger: EnvironmentLedger, gone: Gone) -> set[Period]:
    """The periods that an environment has built, and that the target can now neither take over nor build."""
    if node.is_broken:
        return set()
    target_records = records_of(ledger.target, node)
    frozen = set()
    for period, own in ledger.own_steps(node.name).items():
        theirs = target_records.get(period, StepRecord())
        is_only_renamed = (own.code, own.built_at) == (theirs.code, theirs.built_at)
        if own.code is None or is_only_renamed:
            continue
        if gone.has_taken_input(period, own) or (gone.has_taken_input(period, theirs) and not own.pinned):
            frozen.add(period)
    return frozen


def _discard_steps(context: RunContext, own_node: str, periods: Collection[Period]) -> None:
    """Let the target's steps show again. The `context` is the target's."""
    ledger = context.ledger
    for stored in filter(None, map(ledger.table, ledger.tables_of(own_node))):
        going = [each for each in stored.partitions.values() if each.step in periods]
        drop_partitions(context, Node(name=own_node, file=""), stored.table.name, going)
    # Some may have written no partition.
    with ledger.database.transaction() as connection:
        for period in periods:
            ledger.forget_step(connection, own_node, period)


def _has_other_types(node: Node, ledger: EnvironmentLedger) -> bool:
    """Whether the environment's partitions cannot lie beside those that the node would write now."""
    own = ((table, ledger.own_table(table.name)) for table in node.outputs)
    return any(stored and stored.conflict(table) for table, stored in own)


def _has_other_names(node: Node, ledger: EnvironmentLedger) -> bool:
    """Whether the environment has renamed a column in another way than the header says now."""
    return outdated_key(node, ledger, records_of(ledger, node)) is not None


def _must_start_empty(node: Node, ledger: EnvironmentLedger) -> bool:
    if node.is_broken or any(ledger.holds(table.name) for table in node.outputs):
        return False
    if node.brings_data:
        return node.is_outside
    theirs = ((table, ledger.target.table(table.name)) for table in node.outputs)
    return any(stored and stored.table.partition_by and stored.conflict(table) for table, stored in theirs)
