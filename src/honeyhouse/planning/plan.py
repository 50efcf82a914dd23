"""Planning: which steps a request calls for, given the project and the ledger. It writes nothing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, time
from enum import StrEnum

from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.periods import ALWAYS, Grain, Period, calendar, cover
from honeyhouse.planning.frozen import is_frozen
from honeyhouse.planning.inputs import PartitionIndex, PartitionIndexes, StepInput
from honeyhouse.project.nodes import Broken, Node, Project, Source, Task
from honeyhouse.project.outside import Outside
from honeyhouse.publish.table import PublishedTable
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StepRecord


@dataclass(frozen=True)
class RunRequest:
    """An explicit run. `start` and `end` are local times; without them, the default range holds."""

    names: tuple[str, ...] = ()
    start: datetime | None = None
    end: datetime | None = None
    force: bool = False

    def includes(self, period: Period) -> bool:
        return period.overlaps(self.start or datetime.min, self.end or datetime.max)


class Reason(StrEnum):
    MISSING = "missing"
    UNFINISHED = "unfinished"
    CODE = "code changed"
    DATA = "input changed"
    FORCED = "forced"
    # The partition is no longer one that a clean rebuild would have.
    DROP = "drop"
    # The rows are right. Their publication, their partial mark or a failure on record is not.
    TOUCH_UP = "touch up"


@dataclass(frozen=True)
class Step:
    """`restate` says that a change of code is a reason to build; `pinned` is as in the ledger."""

    node: Task
    period: Period
    reason: Reason
    restate: bool = True
    pinned: bool = False
    reading: StepInput | None = field(default=None, compare=False, repr=False)


@dataclass
class Plan:
    """`waiting` tasks have no data yet, and `blocked` ones read a node that has an error."""

    steps: list[Step] = field(default_factory=list)
    errors: list[HoneyhouseError] = field(default_factory=list)
    waiting: dict[str, str] = field(default_factory=dict)
    blocked: list[str] = field(default_factory=list)
    frozen: list[str] = field(default_factory=list)  # unpartitioned, and some of their input has expired


def staleness(node: Task, record: StepRecord, reading: StepInput, *, restate: bool) -> Reason | None:
    """Why a step must be built, by what the ledger says now."""
    if is_frozen(reading, record):
        return None
    if record.intent:
        return Reason.UNFINISHED
    if record.code is None:
        return Reason.MISSING
    if record.code != node.code and restate:
        return Reason.CODE
    now = reading.digests
    compared = now.keys() if record.code == node.code else now.keys() & record.inputs.keys()
    return Reason.DATA if any(now[name] != record.inputs.get(name) for name in compared) else None


def make_plan(
    project: Project,
    ledger: Ledger,
    request: RunRequest,
    *,
    failed: Collection[str] = (),
    reparsed: Collection[str] = (),
) -> Plan:
    """Plan the tasks. `failed` sources stop their readers; `reparsed` ones count as all changed."""
    return Planner(project, ledger, request).plan(set(failed), reparsed)


def selected(project: Project, request: RunRequest) -> list[Node]:
    return (
        project.with_upstream(project.named(request.names)) if request.names else list(project.nodes.values())
    )


class Planner:
    """The planner of explicit runs. `runner.schedule` narrows it for scheduled ones."""

    def __init__(self, project: Project, ledger: Ledger, request: RunRequest) -> None:
        self.project, self.ledger, self.request = project, ledger, request
        self.nodes = selected(project, request)
        self.forced = (
            set(project.named(request.names) if request.names else self.nodes) if request.force else set()
        )
        self.result = Plan()
        self.records: dict[Node, dict[Period, StepRecord]] = {}
        self.natural: dict[Node, set[Period]] = {}  # the periods that the sources' data gives
        self.kept: dict[Node, set[Period]] = {}  # those, and the periods that were asked for
        self.indexes: dict[str, PartitionIndex] = {}
        self.changed: dict[str, set[Period]] = {}
        self.relabelled: dict[str, set[Period]] = {}
        self.unbuildable: dict[str, set[Period]] = {}  # never built, and their input has expired

    def plan(self, stopped: set[str], reparsed: Collection[str]) -> Plan:
        wanted = self._ranges()
        self._choose(wanted)
        for name in reparsed:
            self.changed |= {
                table.name: set(self.indexes[table.name].periods)
                for table in self.project.nodes[name].outputs
            }
        for node in self.nodes:
            if isinstance(node, Broken) and node.errors:
                self.result.errors += node.errors
            elif isinstance(node, Broken) or any(
                parent.name in stopped for parent in self.project.parents(node)
            ):
                self.result.blocked.append(node.name)
            elif not isinstance(node, Task) or self._plan_task(node, wanted[node]):
                continue
            stopped.add(node.name)
        return self.result

    def _ranges(self) -> dict[Node, set[Period]]:
        """The periods that the request asks of each task."""
        loaded, indexes = self.ledger.files.loaded_sources(), PartitionIndexes(self.project, self.ledger)
        roots: dict[Node, frozenset[Node]] = {}
        covers: dict[tuple[frozenset[Node], Grain], list[Period]] = {}
        wanted: dict[Node, set[Period]] = {}
        for node in self.nodes:
            own = [node] if isinstance(node, Source | Outside) else []
            if isinstance(node, Outside) and (seen := self.ledger.table(node.name)) and seen.partitions:
                loaded.add(node.name)
            roots[node] = frozenset(own).union(
                *(roots.get(parent, ()) for parent in self.project.parents(node))
            )
            if isinstance(node, Task):
                if (key := (roots[node], node.grain)) not in covers:
                    dated = (
                        self.indexes[root.name]
                        for root in roots[node]
                        if root.outputs[0].grain is not Grain.NONE
                    )
                    had = (p for s in dated for p in (*s.periods, *(s.stored.expired if s.stored else ())))
                    covers[key] = cover(had, node.grain, self.project.zone)
                self.records[node] = self.ledger.steps(node.name)
                if roots[node] and not any(root.name in loaded for root in roots[node]):
                    self.result.waiting[node.name] = (
                        f"nothing is loaded into {', '.join(sorted(root.name for root in roots[node]))}"
                    )
                    self.natural[node], self.kept[node], wanted[node] = set(), set(), set()
                else:
                    wanted[node] = self._range(node, covers[key])
            for table in node.outputs:
                self.indexes[table.name] = indexes.of(table, self.kept.get(node, ()))
        return wanted

    def _range(self, node: Task, data: list[Period]) -> set[Period]:
        request, zone = self.request, self.project.zone
        if node.grain is Grain.NONE:
            self.natural[node] = self.kept[node] = {ALWAYS}
            return {ALWAYS}
        first = datetime.combine(node.header.start, time()) if node.header.start else datetime.min
        pinned = [p for p, record in self.records[node].items() if record.pinned and p.grain is node.grain]
        asked = (
            list(calendar(node.grain, request.start, request.end, zone))
            if request.start and request.end
            else []
        )
        default = cover([*data, *pinned], node.grain, zone) if pinned else data
        self.natural[node] = {period for period in data if period.end > first}
        self.kept[node] = {period for period in (*default, *asked) if period.end > first}
        if not self.kept[node] and not asked:
            self.result.waiting[node.name] = "its sources give it no dates, so pass --date"
        return set(filter(request.includes, self.kept[node]))

    def _choose(self, wanted: dict[Node, set[Period]]) -> None:
        """Settle which periods are looked at."""
        if self.request.start or self.request.end:
            self._add_upstream(wanted, self.kept)

    def _add_upstream(self, wanted: dict[Node, set[Period]], among: dict[Node, set[Period]]) -> None:
        """Add the periods that those wanted read."""
        for node in reversed(wanted):
            pending = set(wanted[node])
            while pending:
                reading = StepInput.of(node, pending.pop(), self.indexes)
                for name in {read.table.name for read in node.reads}:
                    if (writer := self.project.writers.get(name)) in wanted and writer:
                        new = reading.periods(name) & among[writer] - wanted[writer]
                        wanted[writer] |= new
                        pending |= new if writer is node else set()

    def _plan_task(self, node: Task, wanted: set[Period]) -> bool:
        """Add a task's steps. False if it cannot run."""
        records = self.records[node]
        stored = [each for table in node.outputs if (each := self.indexes[table.name].stored)]
        behind = set[Period]()
        for each in stored:
            if node.header.publish and not each.table.is_internal:
                target = PublishedTable(each, node.header.publish)
                behind |= target.steps_behind(self.ledger.publication(target.name))
        # A partition may have no step on record, if its task's file was renamed.
        held = {
            p.step for each in stored if each.table.grain is not Grain.NONE for p in each.partitions.values()
        }
        unwanted = (records.keys() | behind | held) - self.kept[node]
        drops = sorted(period for period in unwanted if self._may_drop(node, period))
        going = {period for period in drops if period.grain is node.grain}
        if not self._may_change_types(
            node, {period for period, record in records.items() if record.code} - going
        ):
            return False
        steps = [Step(node, period, Reason.DROP) for period in drops]
        changed = set(drops)
        self.changed |= {table.name: changed for table in node.outputs}
        marks = {p.step: p.partial for each in stored for p in each.partitions.values()}
        outdated = {
            p.step for each in stored for p in each.partitions.values() if p.generation != each.generation
        }
        relabelled: set[Period] = set()
        for period in sorted(wanted):
            record, reading = records.get(period, StepRecord()), StepInput.of(node, period, self.indexes)
            restate = self._restates(node, period) or period in outdated
            forced = period in outdated or (node in self.forced and restate)
            if any(each.has_expired(period) for each in stored):
                continue
            if not self._is_frozen(reading, record, forced=forced):
                reason = Reason.FORCED if forced else self._reason(node, record, reading, restate=restate)
            elif record.code:
                reason = None
                self.result.frozen += [node.name] if period == ALWAYS else []
            else:
                for table in node.outputs:
                    self.unbuildable.setdefault(table.name, set()).add(period)
                continue
            if reason:
                changed.add(period)
            elif reading.touches(self.relabelled) or marks.get(period, False) != reading.is_partial(
                self.project
            ):
                reason = Reason.TOUCH_UP
                relabelled.add(period)
                self.relabelled |= {table.name: relabelled for table in node.outputs}
            elif period in behind or record.error:
                reason = Reason.TOUCH_UP
            if reason:
                steps.append(Step(node, period, reason, restate, period not in self.natural[node], reading))
        self.result.steps += steps
        return True

    def _restates(self, node: Task, period: Period) -> bool:
        return self.request.includes(period)

    def _reason(self, node: Task, record: StepRecord, reading: StepInput, *, restate: bool) -> Reason | None:
        reason = staleness(node, record, reading, restate=restate)
        return reason or (Reason.DATA if reading.touches(self.changed) else None)

    def _is_frozen(self, reading: StepInput, record: StepRecord, *, forced: bool) -> bool:
        if forced and self.request.names and reading.period == ALWAYS:
            return False  # Or a table over all time could never be built again.
        if record.code is None and any(
            period.end > reading.period.start
            for name in reading.node.inputs & self.unbuildable.keys()
            for period in reading.periods(name) & self.unbuildable[name]
            if reading.period != ALWAYS
        ):
            return True
        return is_frozen(reading, record)

    def _may_drop(self, node: Task, period: Period) -> bool:
        if period.grain is not node.grain:
            return True
        record = self.records[node].get(period)
        return self.request.includes(period) and not (
            record and record.code and is_frozen(StepInput.of(node, period, self.indexes), record)
        )

    def _may_change_types(self, node: Task, built: set[Period]) -> bool:
        for table in node.outputs:
            stored = self.indexes[table.name].stored
            conflict = stored and stored.table.partition_by and built and stored.conflict(table)
            if not conflict:
                continue
            if any(is_frozen(StepInput.of(node, p, self.indexes), self.records[node][p]) for p in built):
                remedy = (
                    "Some of its input has expired, so it cannot be rebuilt. Use a new column or a new task."
                )
            elif node in self.forced and all(map(self.request.includes, built)):
                continue
            else:
                remedy = f"Rebuild all of it: `honeyhouse run {node.name} --force`."
            self.result.errors.append(
                ProjectError(f"in {table.name}, {conflict}", file=node.file, remedy=remedy)
            )
            return False
        return True
