"""Dropping the partitions that are past their `retention`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta

from honeyhouse.building.commit import Product
from honeyhouse.building.step import RunContext, execute
from honeyhouse.engines.writes import Write
from honeyhouse.errors import ProjectError, suggest
from honeyhouse.periods import Grain, Period, to_local
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.settings import FILE
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Partition, StepRecord


def retention_errors(project: Project) -> Iterator[ProjectError]:
    """What is wrong in the setting `retention`."""
    for name, kept in project.settings.retention.items():
        if name.lower() not in project.writers:
            remedy = suggest(name, project.tables)
            yield ProjectError(f'retention: there is no table "{name}"', file=FILE, remedy=remedy)
        elif project.writers[name.lower()].is_outside:
            yield ProjectError(f"retention: someone else fills {name}, so it is theirs to drop", file=FILE)
        elif _has_no_history(project, name.lower()):
            yield ProjectError(f"retention: {name} is not partitioned by time", file=FILE)
        elif kept < timedelta(days=1):
            # "6m" is meant as six months, and would drop everything for good.
            remedy = "m stands for minutes: write six months as 183d."
            yield ProjectError(f"retention: {name} must be kept for a day or more", file=FILE, remedy=remedy)


def _has_no_history(project: Project, name: str) -> bool:
    table = project.tables.get(name)
    return (
        table is not None and table.grain is Grain.NONE and name not in project.writers[name].earlier_states
    )


def horizons(project: Project, now: datetime) -> dict[str, datetime]:
    """For each table with a retention, the local time by which a period must have ended to expire."""
    found = {}
    for name, kept in project.settings.retention.items():
        if name.lower() in project.tables:
            age = min(kept, now - datetime(1900, 1, 1))
            found[name.lower()] = to_local(now - age, project.zone)
    return found


def overdue(project: Project, ledger: Ledger, now: datetime) -> dict[str, list[Partition]]:
    """By table, the partitions whose whole period is older than its retention."""
    found = {}
    for name, horizon in horizons(project, now).items():
        if name not in project.writers[name].earlier_states and (stored := ledger.table(name)):
            found[name] = [
                each
                for each in stored.partitions.values()
                if each.period.end <= horizon or stored.has_expired(each.period)
            ]
    return found


def mark_expired(ledger: Ledger, table: str, periods: Iterable[Period]) -> None:
    """Freeze what read some periods. This comes before they go, so a crash loses no reader's rows."""
    new = set(periods).difference(ledger.expired().get(table, ()))
    with ledger.database.transaction() as connection:
        ledger.note_expired(connection, table, new)


def drop_partitions(context: RunContext, node: Node, table: str, partitions: Collection[Partition]) -> None:
    """Drop some of a task's partitions, from the database too if they are published."""
    for step in sorted({each.step for each in partitions}):
        _drop(context, node, table, step, {each.name for each in partitions})


def _drop(context: RunContext, node: Node, table: str, step: Period, names: set[str]) -> None:
    def produce(previous: StepRecord) -> Product:
        writes = {}
        has_more = False
        for name in {table, *node.claimed, *context.ledger.tables_of(node.name)}:
            stored = context.ledger.table(name)
            own = [each for each in stored.partitions.values() if each.step == step] if stored else []
            going = [
                Write(each.name, each.period, None) for each in own if name == table and each.name in names
            ]
            has_more |= len(going) < len(own)
            if stored and going:
                writes[stored.table] = going
        return Product(writes, previous if has_more else None)

    execute(context, node, step, produce, why="expired")
