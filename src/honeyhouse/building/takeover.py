"""Taking over what an environment has built from the same code and the same input.

Its partitions come with their versions. So once `daily` is taken over, what the environment built from its
own `daily` has the same input as on the target, and is taken over in turn.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from honeyhouse.building.step import RunContext
from honeyhouse.engines.writes import Write, Writes
from honeyhouse.errors import Cancelled, HoneyhouseError
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Grain, Period
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project.nodes import Task
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.overlay import EnvironmentLedger
from honeyhouse.state.records import Kept, Partition, StepRecord

log = logging.getLogger(__name__)


class Taken(NamedTuple):
    """One step's staged partitions, their versions by table and partition, and the environment's record."""

    writes: Writes
    kept: dict[tuple[str, str], Kept]
    record: StepRecord


def environments_of(ledger: Ledger) -> Iterator[EnvironmentLedger]:
    """The environments from which a ledger's runs may take. An environment itself takes from no other."""
    if not ledger.environment:
        yield from (EnvironmentLedger(ledger, each.name) for each in ledger.environments.all())


def take_over(context: RunContext, task: Task, all_inputs: Sequence[StepInput]) -> dict[Period, Taken]:
    """Those of some steps that an environment has built. Nothing is committed here."""
    taken: dict[Period, Taken] = {}
    for environment in environments_of(context.ledger):
        wanted = {each.period: each for each in all_inputs if each.period not in taken}
        if not wanted or task.may_vary:
            break
        offered = {
            period: record
            for period, record in environment.some_own_steps(task.name, list(wanted)).items()
            if record.code == task.code and not record.intent and record.inputs == wanted[period].digests
        }
        if not offered:
            continue
        try:
            staged = _staged(context, environment, task, offered)
        except Cancelled:
            raise
        except HoneyhouseError as error:
            log.debug("Nothing of %s is taken from %s: %s", task.name, environment.environment, error)
            continue
        # The environment's own run, or its drop, may have come between. Both change the record first.
        now = environment.some_own_steps(task.name, list(offered))
        taken.update({period: each for period, each in staged.items() if now[period] == each.record})
    return taken


def _staged(
    context: RunContext, environment: EnvironmentLedger, task: Task, offered: Mapping[Period, StepRecord]
) -> dict[Period, Taken]:
    taken = {period: Taken({}, {}, record) for period, record in offered.items()}
    for table in _tables(environment, task):
        own = environment.own_table(table.name)
        coming = _of_steps(own.partitions if own else {}, offered)
        if own and coming:
            rows = {name: each.rows for name, each in coming.items()}
            if context.engine.missing(own.table, rows) or own.is_mixed:
                return {}
            staged = context.engine.restage(own.table, rows)
        if table in task.outputs:
            for each in taken.values():
                each.writes[table] = []
        for name, partition in coming.items():
            step = taken[partition.step]
            step.writes.setdefault(table, []).append(Write(name, partition.period, staged[name]))
            step.kept[table.name, name] = Kept(partition.version)
        stored = context.ledger.table(table.name)
        for name, partition in _of_steps(stored.partitions if stored else {}, offered).items():
            if name not in coming:
                taken[partition.step].writes.setdefault(table, []).append(Write(name, partition.period, None))
    return taken


def _tables(environment: EnvironmentLedger, task: Task) -> list[Table]:
    """The tables that each period writes for itself. One that periods share is added up again."""
    tables = [table for table in task.outputs if table.grain is not Grain.NONE or task.grain is Grain.NONE]
    if task.has_unlisted_tables:
        unlisted = (environment.table(name) for name in environment.own_tables_of(task.name))
        tables += [each.table for each in unlisted if each and each.table.name not in task.claimed]
    return tables


def _of_steps(partitions: Mapping[str, Partition], steps: Mapping[Period, object]) -> dict[str, Partition]:
    return {name: each for name, each in partitions.items() if each.step in steps}
