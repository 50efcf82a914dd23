"""Comparing the storage with the ledger. All other monitoring reads only the ledger."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from honeyhouse.building.lost import find_lost
from honeyhouse.building.step import RunContext
from honeyhouse.errors import HoneyhouseError
from honeyhouse.ingest.store import DamagedFile, RawStore
from honeyhouse.ingest.unknown import unknown_data
from honeyhouse.project.graph import Project
from honeyhouse.state.alerts import Incident
from honeyhouse.state.ledger import Ledger

UNCHECKED = Incident("failed", "", "the check of the storage")
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Inspection:
    """What a look at the storage found. `lost` has, by table, the partitions whose files have gone."""

    lost: Mapping[str, frozenset[str]] = field(default_factory=dict)
    incidents: Sequence[Incident] = ()
    # If not, an earlier incident of damage may still hold.
    is_complete: bool = False


def inspect_storage(context: RunContext, store: RawStore) -> Inspection:
    """Look for lost partitions, damaged raw files and data that the ledger does not know."""
    project = context.project
    try:
        lost = find_lost(project.nodes.values(), context.engine, context.ledger)
        incidents = list(_unknown(store, context.ledger))
        for source in project.sources:
            incidents += _damaged_files(store, context.ledger, source)
    except HoneyhouseError as error:
        return _unchecked(error)
    return Inspection(lost, [*incidents, *_losses(project, lost)], is_complete=True)


def inspect_partitions(context: RunContext, partitions: Mapping[str, Collection[str]]) -> Inspection:
    """Look only for the loss of some partitions, by table. On a cluster, each costs a request."""
    project = context.project
    try:
        lost = find_lost(project.nodes.values(), context.engine, context.ledger, partitions)
    except HoneyhouseError as error:
        return _unchecked(error)
    return Inspection(lost, list(_losses(project, lost)))


def _unchecked(error: HoneyhouseError) -> Inspection:
    return Inspection(incidents=[replace(UNCHECKED, message=f"The storage was not checked: {error}")])


def _losses(project: Project, lost: Mapping[str, frozenset[str]]) -> Iterator[Incident]:
    for table, partitions in lost.items():
        node = project.writers[table].name
        message = (
            f"{table} has lost its files{_listed(sorted(filter(None, partitions)), ' for ')}."
            " The next run builds them again, unless their input has expired."
            f" In that case, restore them from a backup, or give them up with `honeyhouse drop {node}`."
        )
        yield Incident("damaged", node, table, message)


def _unknown(store: RawStore, ledger: Ledger) -> Iterator[Incident]:
    # It is None while the ledger has written nothing.
    if ledger.storage_had_data() is False:
        return
    # A first load may have begun meanwhile, and so the ledger is asked again.
    if (folders := unknown_data(store, ledger)) and ledger.storage_had_data() is not False:
        message = (
            f"The storage has data that the ledger does not know{_listed(folders, ', in ')}."
            " The database may have been lost, or the target may name another one. Restore it from a backup."
            " Or move those folders out of the storage, and load the raw files in them again."
        )
        yield Incident("damaged", "", "the ledger", message)


def _damaged_files(store: RawStore, ledger: Ledger, source: str) -> Iterator[Incident]:
    """Files that are missing, or that a parse found damaged. To hash every file would take too long."""
    files = ledger.files.of(source)
    if not files:
        return
    present = store.kept(source)
    for file in files.values():
        is_suspect = file.is_damaged or file.stored_as not in present
        # A load may have replaced the file since it was listed.
        if is_suspect and not store.is_intact(file) and ledger.files.of(source).get(file.id) == file:
            yield Incident(
                "damaged", source, f"{source}'s copy of {file.name}", f"In {source}, {DamagedFile(file)}"
            )


def _listed(names: Sequence[str], before: str) -> str:
    if not names:
        return ""
    text = before + ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        text += f" and {len(names) - _NAMES_SHOWN:,} more"
    return text
