"""Dropping the partitions that are past their `retention`, and the tables of deleted tasks."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta

from honeyhouse.building.step import Product, RunContext, Write, execute
from honeyhouse.errors import ProjectError, suggest
from honeyhouse.periods import ALWAYS, Grain, Period, to_local
from honeyhouse.project.nodes import Broken, Node, Project, ScriptTask
from honeyhouse.publish.publisher import unpublish
from honeyhouse.settings import FILE
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Partition, StepRecord, StoredTable


def retention_errors(project: Project) -> Iterator[ProjectError]:
    for name, kept in project.settings.retention.items():
        if name.lower() not in project.writers:
            remedy = suggest(name, project.tables)
            yield ProjectError(f'retention: there is no table "{name}"', file=FILE, remedy=remedy)
        elif project.writers[name.lower()].file == FILE:
            yield ProjectError(f"retention: someone else fills {name}, so it is theirs to drop", file=FILE)
        elif (table := project.tables.get(name.lower())) and table.grain is Grain.NONE:
            yield ProjectError(f"retention: {name} is not partitioned by time", file=FILE)
        elif kept < timedelta(days=1):
            # "6m" is meant as six months, and would drop everything for good.
            remedy = "m stands for minutes: write six months as 183d."
            yield ProjectError(f"retention: {name} must be kept for a day or more", file=FILE, remedy=remedy)


def overdue(project: Project, ledger: Ledger, now: datetime) -> dict[str, list[Partition]]:
    """By table, the partitions whose whole period is older than its retention."""
    found = {}
    for name, kept in project.settings.retention.items():
        if name.lower() in project.tables and (stored := ledger.table(name.lower())):
            age = min(kept, now - datetime(1900, 1, 1))
            horizon = to_local(now - age, project.zone)
            found[name.lower()] = [
                each
                for each in stored.partitions.values()
                if each.period.end <= horizon or stored.has_expired(each.period)
            ]
    return found


def mark_expired(ledger: Ledger, table: str, partitions: list[Partition]) -> None:
    """Freeze what read some partitions. This comes before they go, so a crash loses no reader's rows."""
    stored = ledger.table(table)
    ledger.note_expired(table, {each.period for each in partitions} - set(stored.expired if stored else ()))


def drop_partitions(context: RunContext, node: Node, table: str, partitions: list[Partition]) -> None:
    """Drop some of a task's partitions, from the database too if they are published."""
    for step in sorted({each.step for each in partitions}):
        _drop(context, node, table, step, {each.name for each in partitions})


def _drop(context: RunContext, node: Node, table: str, step: Period, names: set[str]) -> None:
    def produce(previous: StepRecord) -> Product:
        writes, has_more = {}, False
        for name in {table, *(each.name for each in node.outputs)}:
            stored = context.ledger.table(name)
            own = [each for each in stored.partitions.values() if each.step == step] if stored else []
            going = [
                Write(each.name, each.period, None) for each in own if name == table and each.name in names
            ]
            has_more |= len(going) < len(own)
            if stored and going:
                writes[stored.table] = going
        return Product(writes, previous if has_more else None)

    execute(context, node, step, produce)


def find_orphans(project: Project, ledger: Ledger) -> list[StoredTable]:
    """The tables that no task writes any more. A source's raw files cannot be made again, so it stays."""
    sources = ledger.files.loaded_sources()
    return [
        stored
        for name in ledger.table_names()
        if name not in project.writers
        and (stored := ledger.table(name))
        and stored.node not in sources
        # An outside table has no code, and is never ours to drop.
        and ledger.step(stored.node, ALWAYS).code != ""
        and not _may_be_written_by(project.nodes.get(stored.node))
    ]


def _may_be_written_by(node: Node | None) -> bool:
    """Whether a node can have tables that it does not list."""
    return isinstance(node, Broken) or (
        isinstance(node, ScriptTask) and any(each.is_dated for each in node.kept)
    )


def drop_orphan(context: RunContext, stored: StoredTable) -> None:
    ledger, name = context.ledger, stored.table.name
    unpublish(ledger, name)
    node = context.project.nodes.get(stored.node) or Node(name=stored.node, file="")
    drop_partitions(context, node, name, list(stored.partitions.values()))
    if stored.node not in context.project.nodes:
        with ledger.database.transaction() as connection:
            for period in ledger.steps(stored.node):
                ledger.forget_step(connection, stored.node, period)
    ledger.forget_table(name)
