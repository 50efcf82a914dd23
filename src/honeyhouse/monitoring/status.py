"""How fresh each table is, and where every record of each source went."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from honeyhouse.monitoring.incidents import errors_of, incidents
from honeyhouse.monitoring.storage import Inspection
from honeyhouse.periods import ALWAYS, Grain, Period, describe_periods, to_local, utc_now
from honeyhouse.planning.plan import plan
from honeyhouse.planning.policy import explicit
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import Snapshot, sources_behind, take_snapshot
from honeyhouse.planning.steps import Plan, Reason
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.state.alerts import Incident
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable


@dataclass(frozen=True)
class TableStatus:
    """One table's row of `honeyhouse status`. Times are local. `partial` and `no_input` count partitions.

    From `files` to `complete_through`, and in `erased`, only a source has values:
    records = rows + rejects + skipped + expired + erased.
    """

    table: str
    state: str
    partitions: int = 0
    rows: int = 0
    first: str | None = None
    last: str | None = None
    partial: int = 0
    built_at: datetime | None = None
    files: int | None = None
    records: int | None = None
    rejects: int | None = None
    skipped: int | None = None
    expired: int | None = None
    complete_through: datetime | None = None
    no_input: int = 0
    erased: int | None = None


@dataclass(frozen=True)
class Finding:
    """What is worth knowing of some periods of a node, and is no incident.

    `kind` is `frozen`, `outdated`, `warning` or `no-input`. The last is of several tables, and has no `node`.
    """

    kind: str
    node: str
    periods: frozenset[Period]
    message: str


@dataclass(frozen=True)
class WarehouseStatus:
    """`incidents` are what someone must act on; `findings` only explain. `plan` is a plain run's."""

    tables: list[TableStatus]
    incidents: list[Incident]
    findings: list[Finding]
    plan: Plan

    @property
    def notes(self) -> list[str]:
        """The findings' messages."""
        return [each.message for each in self.findings]


def status(
    project: Project, ledger: Ledger, now: datetime | None = None, storage: Inspection | None = None
) -> WarehouseStatus:
    """The state of a warehouse at a UTC time, by its ledger and by any inspection of its `storage`."""
    now = now or utc_now()
    storage = storage or Inspection()
    policy = explicit(project, RunRequest(), to_local(now, project.zone))
    snapshot = replace(
        take_snapshot(project, ledger, policy.nodes),
        lost=storage.lost,
        reparsed=sources_behind(project, ledger, storage.lost),
    )
    planned = plan(project, snapshot, policy)
    stale = {step.node.name for step in planned.steps if step.reason is not Reason.TOUCH_UP}
    stale |= snapshot.reparsed | snapshot.renamed
    result = WarehouseStatus([], [*storage.incidents, *incidents(project, ledger, planned, now)], [], planned)
    for node in project.nodes.values():
        result.findings.extend(_findings(node, snapshot, planned))
        result.tables.extend(_tables(project, ledger, node, _state(project, node, snapshot, planned, stale)))
    result.findings.extend(_no_input(project, snapshot))
    return result


def _findings(node: Node, snapshot: Snapshot, planned: Plan) -> Iterator[Finding]:
    left_behind = planned.left_behind.get(node.name, ())
    missing = " It misses data that has come since." if left_behind else ""
    if left_behind and ALWAYS not in left_behind:
        what = f"{node.name} {describe_periods(left_behind)}"
        message = f"{what} is frozen, as some of its input has expired.{missing}"
        yield Finding("frozen", node.name, frozenset(left_behind), message)
    if ALWAYS in planned.frozen.get(node.name, ()):
        message = (
            f"{node.name} is frozen, as some of its input has expired.{missing}"
            f" `honeyhouse run {node.name} --force` builds it from what is left."
        )
        yield Finding("frozen", node.name, frozenset([ALWAYS]), message)
    elif outdated := planned.outdated.get(node.name):
        message = (
            f"{node.name} {describe_periods(outdated)} is frozen, as its input has expired."
            " It stays as earlier code built it."
        )
        yield Finding("outdated", node.name, frozenset(outdated), message)
    for period, record in sorted(snapshot.records(node).items()):
        for text in record.warnings:
            message = f"{node.name} {period.key}: warning {text}."
            yield Finding("warning", node.name, frozenset([period]), message)


def _no_input(project: Project, snapshot: Snapshot) -> Iterator[Finding]:
    """One finding for all the tables that lack input for the same periods."""
    tables_by_periods: dict[frozenset[Period], list[str]] = {}
    for name in project.tables:
        if stored := snapshot.tables.get(name):
            periods = {each.period for each in stored.partitions.values() if each.no_input} - {ALWAYS}
            if periods:
                tables_by_periods.setdefault(frozenset(periods), []).append(name)
    for lacking, tables in tables_by_periods.items():
        yield Finding(
            "no-input", "", lacking, f"No input for {describe_periods(lacking)}: {', '.join(tables)}."
        )


def _state(project: Project, node: Node, snapshot: Snapshot, planned: Plan, stale: set[str]) -> str:
    if any(record.error for record in snapshot.records(node).values()):
        return "failed"
    if errors_of(project, node, planned):
        return "broken"
    if node.name in planned.blocked:
        return "blocked"
    if node.name in stale:
        return "stale"
    if node.name in planned.left_behind:
        return "frozen"
    if node.name in planned.waiting:
        return "waiting"
    return "fresh"


def _tables(project: Project, ledger: Ledger, node: Node, state: str) -> Iterator[TableStatus]:
    is_source = node.name in project.sources
    # A source's rejects are counted in its own row.
    names = [node.name] if is_source or not node.tables else [table.name for table in node.tables]
    for name in names:
        # A view may have taken the place of a table that is still stored.
        stored = None if name in node.views else ledger.table(name)
        parts = list(stored.partitions.values()) if stored else []
        keys = [each.period.key.partition("/")[0] for each in parts if each.period.grain is not Grain.NONE]
        row = TableStatus(
            name,
            state,
            partitions=len(parts),
            rows=sum(each.rows for each in parts),
            first=min(keys, default=None),
            last=max(keys, default=None),
            partial=sum(each.partial for each in parts),
            built_at=_local(max((each.built_at for each in parts), default=None), project),
            no_input=sum(each.no_input for each in parts),
        )
        yield _with_records(project, ledger, row, stored) if is_source else row


def _with_records(
    project: Project, ledger: Ledger, row: TableStatus, stored: StoredTable | None
) -> TableStatus:
    """A source's row, with where its files' records went."""
    files = ledger.files.of(row.table).values()
    through = _local(ledger.files.complete_through(row.table), project)
    rejects = sum(file.rejects for file in files)
    skipped = sum(file.skipped for file in files)
    erased = sum(file.erased for file in files)
    partitions = stored.partitions if stored else {}
    dated = [each for each in partitions.values() if each.period.grain is not Grain.NONE]
    expired = 0
    if stored and stored.expired:
        expired = sum(rows for file in files for name, rows in file.rows_in.items() if name not in partitions)
    return replace(
        row,
        state="empty" if row.state == "fresh" and not files else row.state,
        partial=sum(each.period.end > (through or datetime.min) for each in dated),
        files=len(files),
        records=sum(file.rows for file in files) + rejects + skipped + erased,
        rejects=rejects,
        skipped=skipped,
        expired=expired,
        erased=erased,
        complete_through=through,
    )


def _local(instant: datetime | None, project: Project) -> datetime | None:
    return instant and to_local(instant, project.zone).replace(microsecond=0)
