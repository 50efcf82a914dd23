"""Applying `retention` to a table that a script overwrites. It keeps its rows, and loses its earlier states.

Say that a script rewrites `balance` from itself each day, so that each day's slice is a whole copy. When 1 to
3 March expire, the slices of 1 and 2 March are emptied. That of 3 March stays, since 4 March begins from it.
The three days are frozen, and so are the readers' days that read them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from honeyhouse.building.commit import Product
from honeyhouse.building.step import RunContext, execute_all
from honeyhouse.engines.writes import Write
from honeyhouse.errors import raise_all
from honeyhouse.hiveql.tree import Query
from honeyhouse.periods import Period
from honeyhouse.project.graph import Project
from honeyhouse.retention.partitions import horizons, mark_expired
from honeyhouse.scripts.interpreter import union
from honeyhouse.scripts.slices import overwritten
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import Kept, Partition, StepRecord


class OverdueStates(NamedTuple):
    """The `periods` after which a `table`'s state is forgotten, and the `slices` that only those need."""

    table: str
    periods: list[Period]
    slices_table: str
    slices: list[Partition]


def overdue_states(project: Project, ledger: Ledger, now: datetime) -> Iterator[OverdueStates]:
    """For each overwritten table with a retention, what is older than that."""
    for name, horizon in horizons(project, now).items():
        node = project.writers[name]
        if name not in node.earlier_states or not (stored := ledger.table(node.earlier_states[name].name)):
            continue
        expired = ledger.expired().get(name, {})
        periods = []
        for period, record in sorted(ledger.steps(node.name).items()):
            # A period that is frozen could never be mended, so expiry stops at one that is not done.
            is_done = record.code is not None and not (record.error or record.intent)
            if period not in expired and (period.end > horizon or not is_done):
                break
            periods.append(period)
        if periods:
            old = {each.name: each for each in stored.partitions.values() if each.step <= periods[-1]}
            slices = [old[each] for each in sorted(overwritten(old)) if old[each].rows]
            yield OverdueStates(name, periods, stored.table.name, slices)


def forget_states(context: RunContext, overdue: OverdueStates) -> None:
    """Empty the slices. They keep their names and versions, or every later period would seem stale."""
    mark_expired(context.ledger, overdue.table, overdue.periods)
    names = {each.name for each in overdue.slices}

    def produce(previous: Mapping[Period, StepRecord]) -> dict[Period, Product]:
        stored = context.ledger.table(overdue.slices_table)
        assert stored
        old = {name: each for name, each in stored.partitions.items() if each.step <= overdue.periods[-1]}
        products: dict[Period, Product] = {}
        kept: dict[tuple[str, str], Kept] = {}
        # A run may have come between, so it is asked again which slices are overwritten.
        for name in sorted(names & overwritten(old)):
            step = old[name].step
            empty = context.engine.stage(Query(union([], stored.table.columns)))
            if step not in products:
                products[step] = Product({stored.table: []}, previous[step], old[name].marks, kept=kept)
            products[step].writes[stored.table].append(Write(name, old[name].period, empty))
            kept[stored.table.name, name] = Kept(old[name].version, old[name].changed_at)
        return products

    if steps := sorted({each.step for each in overdue.slices}):
        node = context.project.writers[overdue.table]
        failures = execute_all(context, node, steps, produce, lambda _: None, why=lambda _: "expired")
        raise_all([failure.error for failure in failures.values()][:1])
