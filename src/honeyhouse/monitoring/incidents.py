"""What a person must act on. `status --check` and the alerts both go by this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from honeyhouse.building.step import lease_period
from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import ALWAYS, Grain, Period, describe_periods, to_local, to_utc
from honeyhouse.planning.firing import last_ended
from honeyhouse.planning.steps import Plan, Reason
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Node, Task
from honeyhouse.retention.partitions import retention_errors
from honeyhouse.settings import FILE
from honeyhouse.state import erasures
from honeyhouse.state.alerts import Incident
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StepRecord
from honeyhouse.state.sent import sent_tables

_LENGTHS = {Grain.HOUR: timedelta(hours=1), Grain.DAY: timedelta(days=1)}
_ERRORS_SHOWN = 5


def incidents(project: Project, ledger: Ledger, plan: Plan, now: datetime) -> Iterator[Incident]:
    """The incidents that the ledger shows. `plan` is that of a plain run."""
    stale = {(step.node, step.period) for step in plan.steps if step.reason is Reason.DATA}
    if wrong := list(retention_errors(project)):
        yield Incident("failed", "", f"retention in {FILE}", "\n".join(map(str, wrong)))
    if unsent := sorted({error for error in sent_tables(ledger.database).values() if error}):
        yield Incident("failed", "", "publish_to", "\n".join(unsent[:_ERRORS_SHOWN]))
    if erasures.Erasures(ledger.database).unfinished() and not ledger.leases.is_held(erasures.LEASE):
        message = "An erasure was not finished, so people are still in some places. The next run finishes it."
        yield Incident("failed", "", "an erasure", message)
    killed = _killed(project, ledger, plan)
    for node in project.nodes.values():
        records = ledger.steps(node.name)
        errors = [*map(str, errors_of(project, node, plan)), *_failures(ledger, node, records)]
        if node.name in killed and not errors:
            what = f"{node.name} {describe_periods(killed[node.name])}".strip()
            errors = [
                f"{what} was not finished: its process was killed, as for want of memory, or was cut off."
            ]
        if errors:
            yield Incident("failed", node.name, node.name, "\n".join(dict.fromkeys(errors)))
        if source := project.sources.get(node.name):
            for path, _, error in ledger.arrivals.refused(node.name):
                yield Incident("refused", node.name, path, f"{node.name} refused {error}")
            yield from _quiet(project, ledger, source, now)
        if (task := project.tasks.get(node.name)) and node.name not in plan.waiting:
            yield from _late(project, task, records, stale, now)
            yield from _short(task, records, plan)


def errors_of(project: Project, node: Node, plan: Plan) -> Sequence[HoneyhouseError]:
    """Why a node cannot run. The fault may lie in another file, such as its folder's defaults."""
    if node.name in project.tasks:
        return [error for error in plan.errors if error.file == node.file]
    return node.errors


def _killed(project: Project, ledger: Ledger, plan: Plan) -> dict[str, set[Period]]:
    """By node, the steps that are still due, and whose last process died before it could record anything."""
    abandoned = ledger.leases.abandoned_steps()
    # Whether a source's step is due cannot be told. It stands until the source's next load.
    found = {name: periods for name, periods in abandoned.items() if name in project.sources}
    for step in plan.steps:
        if lease_period(step.node, step.period) in abandoned.get(step.node.name, ()):
            found.setdefault(step.node.name, set()).add(step.period)
    return found


def _failures(ledger: Ledger, node: Node, records: Mapping[Period, StepRecord]) -> list[str]:
    found = list(dict.fromkeys(record.error for _, record in sorted(records.items()) if record.error))
    if len(found) > _ERRORS_SHOWN:
        found[_ERRORS_SHOWN:] = [f"{node.name} has {len(found) - _ERRORS_SHOWN:,} more failures."]
    if cut_short := [
        period for period, record in records.items() if _was_cut_short(ledger, node, period, record)
    ]:
        what = f"{node.name} {describe_periods(cut_short)}".strip()
        found.append(
            f"{what} was cut short while it was being stored or published. The next run finishes it."
        )
    return found


def _was_cut_short(ledger: Ledger, node: Node, period: Period, record: StepRecord) -> bool:
    """Whether a step's process, or the database, died before the failure could be recorded."""
    if record.error or not (record.intent or record.is_publishing):
        return False
    if ledger.leases.is_step_held(node.name, lease_period(node, period)):
        return False
    # It may have been running, and have ended just now.
    return ledger.step(node.name, period) == record


def _short(task: Task, records: Mapping[Period, StepRecord], plan: Plan) -> Iterator[Incident]:
    """Partitions that were built after some of their input had expired."""
    short = dict(plan.short.get(task.name, {}))
    if ALWAYS in short and records.get(ALWAYS, StepRecord()).pinned:
        del short[ALWAYS]  # A person asked for it to be built from what is left.
    if not short:
        return
    tables = ", ".join(sorted({table for lacked in short.values() for table in lacked}))
    if ALWAYS in short:
        remedy = f"Read only what is kept, or accept this with `honeyhouse run {task.name} --force`."
    else:
        remedy = (
            "Shorten the window, read a summary that is kept for longer, or lengthen the retention."
            f" `honeyhouse drop {task.name}` removes the periods that cannot be put right."
        )
    what = f"{task.name} {describe_periods(short)}".strip()
    message = (
        f"{what} was built from too little, as part of what it reads had expired from {tables}. {remedy}"
    )
    yield Incident("short", task.name, task.name, message)


def _quiet(project: Project, ledger: Ledger, source: Source, now: datetime) -> Iterator[Incident]:
    descriptor = source.descriptor
    limit = descriptor.quiet_after
    if limit is None and descriptor.inbox and source.table.grain in _LENGTHS:
        limit = _LENGTHS[source.table.grain] + descriptor.grace
    if limit is None:
        return
    last = max((file.loaded_at for file in ledger.files.of(source.name).values()), default=None)
    if last and now - last > limit:
        since = f"{to_local(last, project.zone):%Y-%m-%d %H:%M}"
        message = f"{source.name} is quiet: nothing new has been loaded since {since}."
        yield Incident("quiet", source.name, source.name, message)


def _late(
    project: Project,
    task: Task,
    records: Mapping[Period, StepRecord],
    stale: set[tuple[Task, Period]],
    now: datetime,
) -> Iterator[Incident]:
    """The last period whose deadline has passed must be built. With no periods, days count."""
    if (deadline := task.header.deadline) is None:
        return
    grain = Grain.DAY if task.grain is Grain.NONE else task.grain
    zone = project.zone
    ended = last_ended(grain, to_local(now, zone) - min(deadline, timedelta(days=36500)), zone)
    if task.header.start and ended.end.date() <= task.header.start:
        return
    period = ALWAYS if task.grain is Grain.NONE else ended
    built_at = records.get(period, StepRecord()).built_at
    # What was built before the period's end does not count, if more data has come since.
    if not built_at or (built_at < to_utc(ended.end, zone) and (task, period) in stale):
        what = f"{task.name} {period.key}".strip()
        message = f"{what} has missed its deadline of {ended.end + deadline:%Y-%m-%d %H:%M}."
        yield Incident("late", task.name, task.name, message)
