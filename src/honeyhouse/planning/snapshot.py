"""All that the planner knows of the ledger, read once. The passes are functions of this value."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from honeyhouse.periods import ALWAYS, Grain, Period, to_local
from honeyhouse.planning.renames import after_renames, awaits_rename, new_table_names, under_new_names
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.publish.manifest import Manifest
from honeyhouse.publish.table import PublishedTable
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import OTHER_CODE, StepRecord, StoredTable


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The ledger's picture of some nodes, and what a run has just found out besides. Keys are names."""

    tables: Mapping[str, StoredTable] = field(default_factory=dict)
    steps: Mapping[str, Mapping[Period, StepRecord]] = field(default_factory=dict)
    # Of every table, in the project or not: the periods that have expired, and when.
    expired: Mapping[str, Mapping[Period, datetime]] = field(default_factory=dict)
    # The sources that have files, each with the local time up to which it is complete, if any.
    loaded: Mapping[str, datetime | None] = field(default_factory=dict)
    # By node, the steps whose partitions in the database are not those in the warehouse.
    unpublished: Mapping[str, frozenset[Period]] = field(default_factory=dict)
    # By table, the partitions whose files have gone from the storage.
    lost: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # The sources that could not be brought up to date, and those that are yet to be parsed again.
    failed: frozenset[str] = frozenset()
    reparsed: frozenset[str] = frozenset()
    # The tasks whose history is yet to be given its new names. The other fields have those already.
    renamed: frozenset[str] = frozenset()

    def records(self, node: Node) -> Mapping[Period, StepRecord]:
        """The steps of a node that have been tried."""
        return self.steps.get(node.name, {})

    def record(self, node: Node, period: Period) -> StepRecord:
        """One step's record, which is empty if it was never tried."""
        return self.records(node).get(period) or StepRecord()

    def stored(self, node: Node) -> list[StoredTable]:
        """Those of a node's outputs that have ever been committed."""
        return [self.tables[table.name] for table in node.outputs if table.name in self.tables]


def take_snapshot(project: Project, ledger: Ledger, nodes: Iterable[Node]) -> Snapshot:
    """Read what the ledger has of some nodes."""
    tables = {}
    steps = {}
    loaded = {}
    unpublished = {}
    renamed = set()
    expired = ledger.expired()
    has_files = ledger.files.loaded_sources()
    for node in nodes:
        steps[node.name] = records_of(ledger, node)
        if node.name in has_files:
            loaded[node.name] = complete_through(project, ledger, node.name)
        if awaits_rename(node, ledger):
            renamed.add(node.name)
        for old, new in new_table_names(node).items():
            if old in expired:
                expired[new] = expired[old] | expired.get(new, {})
        behind: set[Period] = set()
        for table in node.outputs:
            if (stored := after_renames(node, table, ledger)) is None:
                continue
            tables[table.name] = stored
            if node.header.publish and is_published(node, ledger) and table in node.tables:
                published = PublishedTable(stored, node.header.publish)
                with ledger.database.connect() as connection:
                    behind |= published.steps_behind(Manifest(connection, published.name).read())
        unpublished[node.name] = frozenset(behind)
    return Snapshot(
        tables=tables,
        steps=steps,
        expired=expired,
        loaded=loaded,
        unpublished=unpublished,
        renamed=frozenset(renamed),
    )


def records_of(ledger: Ledger, node: Node) -> dict[Period, StepRecord]:
    """A node's steps, with those of any node that wrote its tables before it.

    When a script's file is renamed, its tables stay, and what they were built from must not be forgotten.
    """
    records = ledger.steps(node.name)
    renamed_from = node.header.renamed_from
    earlier_writers = sorted(ledger.writers_of(node.claimed) - {node.name})
    if renamed_from:
        earlier_writers.insert(0, renamed_from)
    for earlier in earlier_writers:
        for period, record in ledger.steps(earlier).items():
            if record.code and not records.get(period, StepRecord()).code:
                records[period] = (
                    record if earlier == renamed_from else replace(record, code=OTHER_CODE, logic=())
                )
    return {period: under_new_names(record, node) for period, record in records.items()}


def is_published(node: Node, ledger: Ledger) -> bool:
    """Whether a node's steps copy their rows to a database. In an environment none does."""
    return node.header.publish is not None and not ledger.environment


def sources_behind(project: Project, ledger: Ledger, lost: Collection[str] = ()) -> frozenset[str]:
    """The sources that must be parsed again: for a new descriptor, a load cut short, or a `lost` table."""
    return frozenset(
        source.name
        for source in project.sources.values()
        if ledger.step(source.name, ALWAYS).is_behind(source.code)
        or source.claimed.intersection(lost)
        or ledger.files.are_behind(source.name)
    )


def complete_through(project: Project, ledger: Ledger, source: str) -> datetime | None:
    """The local time up to which a source awaits nothing more."""
    instant = ledger.files.complete_through(source)
    return to_local(instant, project.zone) if instant else None


def last_end(stored: StoredTable | None) -> datetime | None:
    """Where a table that is not a source is complete up to: the end of its last partition."""
    if stored is None or stored.table.grain is Grain.NONE or not stored.partitions:
        return None
    return next(reversed(list(stored.partitions.values()))).period.end
