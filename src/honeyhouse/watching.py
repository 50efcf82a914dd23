"""Keeping the warehouse's status at hand, so that a page or a job neither plans nor waits for the storage."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from honeyhouse.monitoring.caveats import Assessment, assess, part_behind
from honeyhouse.monitoring.storage import UNCHECKED, Inspection
from honeyhouse.periods import to_local, utc_now
from honeyhouse.project.graph import Project
from honeyhouse.workspace import Workspace

log = logging.getLogger(__name__)
# A deadline passes, and a source goes quiet, with no change of the ledger.
_STATUS_SECONDS = 60
# An inspection of the storage is good for so many times as long as it took, up to a limit.
_STORAGE_REST = 30
_STORAGE_SECONDS = 300
# How long after its start an inspection is waited for: if an earlier one will do, and if not.
_SHORT_WAIT_SECONDS = 1
_LONG_WAIT_SECONDS = 10


def _unchecked(why: str) -> Inspection:
    message = f"This server has not checked the storage for damage, as {why}. `honeyhouse status` checks it."
    return Inspection(incidents=[replace(UNCHECKED, message=message)])


class _StorageWatch:
    """Inspects the storage in a thread. One that is slow or out of reach therefore holds up no page."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._latest: Inspection | None = None
        self._good_until = -math.inf
        self._started = -math.inf
        self._stamp: object = None
        self._idle = threading.Event()
        self._idle.set()
        self._lock = threading.Lock()

    def latest(self, project: Project, stamp: object, *, anew: bool = False) -> Inspection:
        """The last inspection that has ended, after starting one if that is due. `stamp` is the ledger's."""
        with self._lock:
            # A load or a run may have mended the damage, or have been the first to use the storage.
            may_be_over = self._latest and self._latest.incidents and stamp != self._stamp
            if self._idle.is_set() and (anew or may_be_over or time.monotonic() > self._good_until):
                self._idle.clear()
                self._started = time.monotonic()
                self._stamp = stamp
                threading.Thread(target=self._inspect, args=[project], name="storage", daemon=True).start()
        wait = _SHORT_WAIT_SECONDS if self._latest and not anew else _LONG_WAIT_SECONDS
        self._idle.wait(self._started + wait - time.monotonic())
        return self._latest or _unchecked("the storage has yet to answer")

    def _inspect(self, project: Project) -> None:
        is_first = self._latest is None
        try:
            found = self._workspace.inspect_storage(project)
            if found.lost and self._sees_nothing():
                found = _unchecked("it finds no files there: the storage is not mounted here, or is all lost")
            self._latest = found
        except Exception as error:
            # A package or a credential that only the workers have must not take the pages down.
            log.warning("The storage cannot be checked: %s", error)
            self._latest = _unchecked("it cannot open it, for a reason that is in its log")
        finally:
            # The first one's time is mostly that of importing the engine.
            rest = 0 if is_first else _STORAGE_REST * (time.monotonic() - self._started)
            self._good_until = time.monotonic() + min(rest, _STORAGE_SECONDS)
            self._idle.set()

    def _sees_nothing(self) -> bool:
        with self._workspace.raw_store() as store:
            return not (store.folders_with_files("raw") or store.folders_with_files("tables"))


@dataclass
class _Kept:
    """An assessment, and what it was made from. Its lock has visitors who come together share the work."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    assessment: Assessment | None = None
    nodes: object = None
    state: object = None
    made_at: float = -math.inf


class Watch:
    """Plans again only when the day, the ledger, the project's files or the storage has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._ledger = workspace.ledger
        self._storage = _StorageWatch(workspace)
        # By the tables, and by whether it is for a role.
        self._kept: dict[tuple[frozenset[str], bool], _Kept] = {}

    def of_tables(self, project: Project, tables: Collection[str]) -> Assessment:
        """The assessment of some tables, and of what they are made from."""
        stamp = self._ledger.stamp()
        storage = self._storage.latest(project, stamp)
        today = to_local(utc_now(), project.zone).date()
        state = (stamp, storage.lost, storage.incidents, today)
        kept = self._kept.setdefault((frozenset(tables), project.role is not None), _Kept())
        with kept.lock:
            if kept.nodes is not project.nodes or kept.state != state:
                kept.assessment = None
            if kept.assessment is None or time.monotonic() >= kept.made_at + _STATUS_SECONDS:
                part = part_behind(project, self._ledger, tables)
                kept.assessment = assess(part, self._ledger, tables, storage, kept.assessment)
                kept.nodes = project.nodes
                kept.state = state
                kept.made_at = time.monotonic()
            return kept.assessment

    def of_everything(self, project: Project, published: Collection[str]) -> Assessment:
        """The whole warehouse as it is now, with a new look at the storage."""
        storage = self._storage.latest(project, self._ledger.stamp(), anew=True)
        return assess(project, self._ledger, published, storage)
