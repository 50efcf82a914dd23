"""What a person must act on. `status --check` and the alerts both go by this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from honeyhouse.building.scheduled import last_ended
from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import ALWAYS, Grain, Period, to_local, to_utc
from honeyhouse.planning.plan import Plan, Reason
from honeyhouse.project.nodes import Broken, Node, Project, Source, Task
from honeyhouse.retention.partitions import retention_errors
from honeyhouse.settings import FILE
from honeyhouse.state.alerts import Incident
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StepRecord

_LENGTHS = {Grain.HOUR: timedelta(hours=1), Grain.DAY: timedelta(days=1)}
_ERRORS_SHOWN = 5


def incidents(project: Project, ledger: Ledger, plan: Plan, now: datetime) -> Iterator[Incident]:
    """`plan` is that of a plain run."""
    stale = {(step.node, step.period) for step in plan.steps if step.reason is Reason.DATA}
    if wrong := list(retention_errors(project)):
        yield Incident("failed", "", f"retention in {FILE}", "\n".join(map(str, wrong)))
    for node in project.nodes.values():
        records = ledger.steps(node.name)
        errors = list(map(str, errors_of(node, plan)))
        failures = list(dict.fromkeys(record.error for _, record in sorted(records.items()) if record.error))
        if len(failures) > _ERRORS_SHOWN:
            failures[_ERRORS_SHOWN:] = [f"{node.name} has {len(failures) - _ERRORS_SHOWN:,} more failures."]
        if errors or failures:
            yield Incident("failed", node.name, node.name, "\n".join(dict.fromkeys(errors + failures)))
        if isinstance(node, Source):
            for path, _, error in ledger.arrivals.refused(node.name):
                yield Incident("refused", node.name, path, f"{node.name} refused {error}")
            yield from _quiet(project, ledger, node, now)
        elif isinstance(node, Task) and node.name not in plan.waiting:
            yield from _late(project, node, records, stale, now)


def errors_of(node: Node, plan: Plan) -> Sequence[HoneyhouseError]:
    """Why a node cannot run. The fault may lie in another file, such as its folder's defaults."""
    if isinstance(node, Broken):
        return node.errors
    return [error for error in plan.errors if isinstance(node, Task) and error.file == node.file]


def _quiet(project: Project, ledger: Ledger, source: Source, now: datetime) -> Iterator[Incident]:
    descriptor, limit = source.descriptor, source.descriptor.quiet_after
    if limit is None and descriptor.inbox and source.table.grain in _LENGTHS:
        limit = _LENGTHS[source.table.grain] + descriptor.grace
    if limit is None:
        return
    last = max((file.loaded_at for file in ledger.files.of(source.name).values()), default=None)
    if last and now - last > limit:
        since = f"{to_local(last, project.zone):%Y-%m-%d %H:%M}"
        yield Incident(
            "quiet",
            source.name,
            source.name,
            f"{source.name} is quiet: nothing new has been loaded since {since}.",
        )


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
    grain, zone = Grain.DAY if task.grain is Grain.NONE else task.grain, project.zone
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
