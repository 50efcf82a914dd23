"""What a reader of a table's figures must be told, gathered from the status of all that the table reads."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.monitoring.incidents import errors_of, incidents
from honeyhouse.monitoring.lag import Lag, explain_partial, lags_of
from honeyhouse.monitoring.status import WarehouseStatus, status
from honeyhouse.monitoring.storage import UNCHECKED, Inspection
from honeyhouse.periods import Grain, Period, describe_periods, to_local, utc_now
from honeyhouse.planning.steps import Plan, Reason
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.state.ledger import Ledger

# By kind, the words on a badge. The gravest come first.
LABELS = {
    "broken": "Broken",
    "failed": "Failed",
    "damaged": "Damaged",
    "deleted": "Task deleted",
    "short": "Too little input",
    "refused": "File refused",
    "late": "Late",
    "quiet": "Source quiet",
    "stale": "Stale",
    "frozen": "Frozen",
    "outdated": "Old code",
    "warning": "Check warning",
    "unchecked": "Not checked",
    "expired": "Expired",
    "no-input": "No input",
    "partial": "Partial input",
}
# What a role is told in place of a cause's own message, which may quote records and name other tables.
_IN_BRIEF = {
    "broken": "A file that these figures are made from has an error, so they are not kept up to date.",
    "failed": "The last try at bringing these figures up to date failed.",
    "damaged": "Some of what these figures are made from is damaged.",
    "deleted": "Nothing brings these figures up to date any more.",
    "short": "Too little of their input is kept to build some of these figures.",
    "refused": "A file of their input was refused, so these figures may be too low.",
    "late": "These figures are later than they should be.",
    "quiet": "Nothing has come for a while from a source of these figures.",
    "stale": "These figures are out of date.",
    "frozen": "These figures can no longer be rebuilt, and lack data that came later.",
    "outdated": "These figures were built by earlier code, and can no longer be rebuilt.",
    "warning": "These figures, or their input, failed a check that only warns.",
    "unchecked": "The storage has not been checked for damage.",
}
_FAULTS = {"broken", "failed", "damaged", "deleted", "short", "refused", "late", "quiet"}
# Any of these stops a task, which is then stale too.
_STOPPING = {"broken", "failed", "damaged"}
_MOST_MESSAGES = 20


@dataclass(frozen=True)
class Caveat:
    """A reason to doubt some figures. Its `kind` is a key of `LABELS`, and its cause lies in `node`.

    It holds for `periods` or, if there are none, for the whole table.
    """

    kind: str
    node: str
    message: str
    periods: frozenset[Period] = frozenset()

    @property
    def label(self) -> str:
        """The words on its badge."""
        return LABELS[self.kind]

    @property
    def anchor(self) -> str:
        """What names its cause on the Health page."""
        return f"{self.kind}-{self.node}".removesuffix("-")

    @property
    def rank(self) -> int:
        """Its place in a list that has the gravest first."""
        return list(LABELS).index(self.kind)

    @property
    def is_fault(self) -> bool:
        """Whether someone must act on it."""
        return self.kind in _FAULTS

    @property
    def casts_doubt(self) -> bool:
        """Whether a change in its figures is not called good or bad. Nearly every last period is partial."""
        return self.kind not in ("partial", "no-input")

    def holds_between(self, start: datetime, end: datetime) -> bool:
        """Whether it holds for any period from one local time up to another."""
        return not self.periods or any(period.overlaps(start, end) for period in self.periods)


@dataclass(frozen=True)
class Assessment:
    """A status, with each of its `causes` once, and with the caveats and lagging origins of some tables."""

    status: WarehouseStatus
    causes: Sequence[Caveat]
    caveats: Mapping[str, Sequence[Caveat]]
    lags: Mapping[str, Sequence[Lag]]
    # Its caveats are for someone who has a role, and name no cause.
    is_brief: bool = False

    def in_brief(self) -> Assessment:
        """The same for someone who has a role."""
        caveats = {table: list(dict.fromkeys(map(_brief, found))) for table, found in self.caveats.items()}
        return replace(self, causes=(), caveats=caveats, is_brief=True)

    def owed(self, source: str) -> set[Period]:
        """A source's partial periods. Its partitions have no mark, and its origins tell."""
        return {each for lag in self.lags.get(source, ()) if lag.source == source for each in lag.owed}

    def why_partial(self, table: str, periods: Collection[Period]) -> str:
        """Why some of a table's periods are partial, and what to do."""
        return explain_partial(periods, () if self.is_brief else self.lags.get(table, ()))


def _brief(caveat: Caveat) -> Caveat:
    message = _IN_BRIEF.get(caveat.kind, f"{caveat.label}.")
    return replace(caveat, node="", message=message)


def assess(
    project: Project,
    ledger: Ledger,
    tables: Collection[str],
    storage: Inspection,
    earlier: Assessment | None = None,
) -> Assessment:
    """How far the figures of some tables can be trusted.

    If nothing but the time of day has changed since an `earlier` assessment, its plan is used again.
    """
    now = utc_now()
    if earlier:
        current = incidents(project, ledger, earlier.status.plan, now)
        found = replace(earlier.status, incidents=[*storage.incidents, *current])
    else:
        found = status(project, ledger, now, storage)
    causes = _merged(
        [
            *_incidents(project, found),
            *_stale(found.plan, to_local(now, project.zone)),
            *(Caveat(note.kind, note.node, note.message, note.periods) for note in found.findings),
        ]
    )
    deleted = []
    caveats: dict[str, Sequence[Caveat]] = {}
    lags = {}
    for table in tables:
        if writer := _writer(project, ledger, table):
            caveats[table] = list(_reaching(project, ledger, writer, causes))
            lags[table] = lags_of(project, ledger, project.with_upstream([writer]))
        else:
            deleted.append(_deleted(table))
            caveats[table] = deleted[-1:]
    assessment = Assessment(found, _merged([*causes, *deleted]), caveats, lags)
    return assessment.in_brief() if project.role else assessment


def holding_between(caveats: Sequence[Caveat], start: datetime, end: datetime) -> list[Caveat]:
    """Those of a table's caveats that a reader of the figures between two local times must be told."""
    return without_implied([each for each in caveats if each.holds_between(start, end)])


def without_implied(caveats: Sequence[Caveat]) -> list[Caveat]:
    """Some of a table's caveats, less that it is stale, if another says why."""
    is_stopped = any(each.kind in _STOPPING for each in caveats)
    return [each for each in caveats if not (is_stopped and each.kind == "stale")]


def part_behind(project: Project, ledger: Ledger, tables: Collection[str]) -> Project:
    """As much of a project as some tables are made from, which is far less to plan."""
    writers = filter(None, (_writer(project, ledger, table) for table in tables))
    return replace(
        project, nodes={node.name: node for node in project.with_upstream(writers)}, is_whole=False
    )


def _writer(project: Project, ledger: Ledger, table: str) -> Node | None:
    """A script that cannot be parsed no longer says which tables it writes, so the ledger is asked too."""
    if table in project.writers:
        return project.writers[table]
    for name in ledger.writers_of([table]):
        if name in project.nodes and project.nodes[name].has_unlisted_tables:
            return project.nodes[name]
    return None


def _deleted(table: str) -> Caveat:
    message = (
        f"No task writes {table} any more, so it stays as it was last built."
        " Restore the task's file, or drop the table with `honeyhouse expire --orphans`."
    )
    return Caveat("deleted", table, message)


def _incidents(project: Project, found: WarehouseStatus) -> Iterator[Caveat]:
    for incident in found.incidents:
        node = project.nodes.get(incident.node)
        if incident == UNCHECKED:
            # The server may lack access that those who load and build have.
            yield Caveat("unchecked", "", incident.message)
        elif incident.kind == "short":
            periods = frozenset(found.plan.short[incident.node])
            yield Caveat("short", incident.node, incident.message, periods)
        elif incident.kind == "failed" and node and errors_of(project, node, found.plan):
            yield Caveat("broken", incident.node, incident.message)
        else:
            yield Caveat(incident.kind, incident.node, incident.message)


def _stale(plan: Plan, now: datetime) -> Iterator[Caveat]:
    due: dict[str, dict[Period, Reason]] = {}
    for step in plan.steps:
        # Nobody expects a period to have been built before it is over.
        is_early = (
            step.reason is Reason.MISSING and step.node.grain is not Grain.NONE and step.period.end > now
        )
        if step.reason is not Reason.TOUCH_UP and not is_early:
            due.setdefault(step.node.name, {})[step.period] = step.reason
    for name in plan.renamed:
        yield Caveat(
            "stale", name, f"{name} has yet to be given its new names. `honeyhouse run {name}` does that."
        )
    for name, reasons in due.items():
        what = f"{name} {describe_periods(reasons)}".strip()
        why = ", ".join(dict.fromkeys(reasons.values()))
        state = "has yet to be built" if why == Reason.MISSING else f"is out of date ({why})"
        message = f"{what} {state}. `honeyhouse run {name}` brings it up to date."
        yield Caveat("stale", name, message, frozenset(reasons))


def _merged(caveats: Sequence[Caveat]) -> list[Caveat]:
    """One caveat for each kind and node, the gravest first."""
    groups: dict[tuple[str, str], list[Caveat]] = {}
    for each in sorted(caveats, key=lambda each: each.rank):
        groups.setdefault((each.kind, each.node), []).append(each)
    merged = []
    for (kind, node), group in groups.items():
        messages = [each.message for each in group[-_MOST_MESSAGES:]]
        if len(group) > _MOST_MESSAGES:
            messages.append(f"`honeyhouse status` lists all {len(group):,}.")
        periods = frozenset().union(*(each.periods for each in group))
        if not all(each.periods for each in group):
            periods = frozenset()  # One of them holds for the whole table.
        merged.append(Caveat(kind, node, "\n".join(messages), periods))
    return merged


def _reaching(project: Project, ledger: Ledger, writer: Node, causes: Sequence[Caveat]) -> Iterator[Caveat]:
    """The causes that lie in a node or upstream of it, each with the node's own periods that it reaches."""
    upstream = project.with_upstream([writer])
    names = {node.name for node in upstream}
    for cause in causes:
        if cause.node == writer.name:
            yield cause
        # The planner has already passed staleness downstream.
        elif cause.node in names and cause.kind != "stale":
            if not cause.periods:
                yield cause
            elif periods := _passed_down(ledger, upstream, cause):
                yield replace(cause, periods=periods)


def _passed_down(ledger: Ledger, upstream: Sequence[Node], cause: Caveat) -> frozenset[Period]:
    """The steps of the last node of `upstream` that read, however indirectly, a cause's periods."""
    doubtful: dict[str, list[Period]] = {}
    steps: set[Period] = set()
    for node in upstream:
        stored = list(filter(None, (ledger.table(table.name) for table in node.outputs)))
        built = {partition.step for each in stored for partition in each.partitions.values()}
        steps = set(cause.periods) if node.name == cause.node else set()
        for read in node.reads:
            if periods := doubtful.get(read.table.name):
                steps |= _readers(read, periods, built)
        if steps and node.reads_itself:
            # A running total carries the doubt on.
            first = min(steps)
            steps |= {step for step in built if step > first}
        for each in stored:
            written = {partition.period for partition in each.partitions.values() if partition.step in steps}
            doubtful[each.table.name] = sorted(written)
    return frozenset(steps)


def _readers(read: Read, periods: Sequence[Period], steps: set[Period]) -> set[Period]:
    """Those of some steps for which a read selects any of its table's `periods`."""
    if read.table.grain is Grain.NONE:
        return steps
    window = Window(read, periods)
    return {step for step in steps if window.select(step)}
