"""How fresh each table is, and where every record of each source went."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from honeyhouse.monitoring.incidents import errors_of, incidents
from honeyhouse.periods import ALWAYS, Grain, to_local, utc_now
from honeyhouse.planning.plan import Plan, Reason, RunRequest, make_plan
from honeyhouse.project.nodes import Node, Project, Source
from honeyhouse.state.alerts import Incident
from honeyhouse.state.ledger import Ledger


@dataclass(frozen=True)
class TableStatus:
    """Times are local. From `files` on, a source's: records = rows + rejects + skipped + expired."""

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


@dataclass(frozen=True)
class WarehouseStatus:
    """`incidents` are what someone must act on; `notes` only explain."""

    tables: list[TableStatus]
    incidents: list[Incident]
    notes: list[str]


def _sources_behind(project: Project, ledger: Ledger) -> list[str]:
    sources = (node for node in project.nodes.values() if isinstance(node, Source))
    return [source.name for source in sources if ledger.step(source.name, ALWAYS).is_behind(source.code)]


def status(project: Project, ledger: Ledger, now: datetime | None = None) -> WarehouseStatus:
    behind = _sources_behind(project, ledger)
    plan = make_plan(project, ledger, RunRequest(), reparsed=behind)
    stale = {step.node.name for step in plan.steps if step.reason is not Reason.TOUCH_UP}.union(behind)
    result = WarehouseStatus([], list(incidents(project, ledger, plan, now or utc_now())), [])
    for node in project.nodes.values():
        records = ledger.steps(node.name)
        errors = any(record.error for record in records.values())
        if node.name in plan.frozen:
            result.notes.append(
                f"{node.name} is frozen, as some of its input has expired."
                f" `honeyhouse run {node.name} --force` builds it from what is left."
            )
        result.notes.extend(
            f"{node.name} {period.key}: warning {text}."
            for period, record in sorted(records.items())
            for text in record.warnings
        )
        result.tables.extend(
            _tables(project, ledger, node, "failed" if errors else _state(node, plan, stale))
        )
    return result


def _state(node: Node, plan: Plan, stale: set[str]) -> str:
    if errors_of(node, plan):
        return "broken"
    if node.name in plan.blocked:
        return "blocked"
    return "stale" if node.name in stale else "waiting" if node.name in plan.waiting else "fresh"


def _tables(project: Project, ledger: Ledger, node: Node, state: str) -> Iterator[TableStatus]:
    def local(instant: datetime | None) -> datetime | None:
        return instant and to_local(instant, project.zone).replace(microsecond=0)

    for name in (
        [node.name] if isinstance(node, Source) or not node.tables else [table.name for table in node.tables]
    ):
        stored = ledger.table(name)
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
            built_at=local(max((each.built_at for each in parts), default=None)),
        )
        if isinstance(node, Source):
            files, through = ledger.files.of(name).values(), local(ledger.files.complete_through(name))
            rejects, skipped = sum(file.rejects for file in files), sum(file.skipped for file in files)
            row = replace(
                row,
                state=state if files or state != "fresh" else "empty",
                partial=sum(
                    each.period.grain is not Grain.NONE and each.period.end > (through or datetime.min)
                    for each in parts
                ),
                files=len(files),
                records=sum(file.rows for file in files) + rejects + skipped,
                rejects=rejects,
                skipped=skipped,
                expired=sum(
                    rows
                    for file in files
                    for part, rows in file.rows_in.items()
                    if stored and stored.expired and part not in stored.partitions
                ),
                complete_through=through,
            )
        yield row
