"""Answering a run without planning it, if the last one found nothing to do and nothing has changed since.

Reading the project and planning take most of a second, and cron may ask every minute. A plan is a function
of the project's files, the ledger and the storage, so the same three give the same empty plan. This module
must import nothing that parses or plans.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import sqlalchemy as sa

from honeyhouse.building.results import RunResult
from honeyhouse.project import modules
from honeyhouse.project.cache import cached
from honeyhouse.settings import choose_hbase, home_of

if TYPE_CHECKING:
    from honeyhouse.workspace import Workspace


def unless_idle(workspace: Workspace, names: tuple[str, ...], run: Callable[[], RunResult]) -> RunResult:
    """The result of `run`, which builds the tasks of some names for all time."""
    if not _sees_all_that_matters(workspace):
        return run()
    with workspace.ledger.database.connect() as connection:
        # A published table that someone has dropped is made again.
        in_database = sorted(sa.inspect(connection).get_table_names())
    state = (
        names,
        workspace.settings.timezone,
        modules.code_of_all(workspace.root),
        workspace.ledger.stamp(),
        in_database,
        _file_sizes(os.path.join(workspace.target.storage, "tables")),
    )
    file = home_of(workspace.root, workspace.target.name) / "cache/idle"
    return cached(workspace.root, file, run, key=repr(state), is_kept=_did_nothing)


def _sees_all_that_matters(workspace: Workspace) -> bool:
    """False if a run would ask some other server what it holds, or does more than its plan."""
    settings = workspace.settings
    target = workspace.target
    has_outside_tables = bool(settings.tables or settings.read_in_place)
    has_copies = bool(target.publish_to or choose_hbase(settings, target.name))
    # An environment's run is noted, so that it is not dropped as idle.
    return not (workspace.environment or has_outside_tables or has_copies or "://" in target.storage)


def _did_nothing(result: RunResult) -> bool:
    return not (result.built or result.dropped or result.errors or result.stopped)


def _file_sizes(top: str) -> str:
    """A digest that changes when a file is lost or emptied."""
    digest = hashlib.blake2b()
    folders = [top]
    # The list grows as folders are found. os.walk would take twice as long.
    for folder in folders:
        try:
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                if entry.is_dir():
                    folders.append(entry.path)
                else:
                    digest.update(b"%b %d" % (os.fsencode(entry.path), entry.stat().st_size))
        except OSError as error:
            digest.update(ascii(error).encode())
    return digest.hexdigest()
