"""The copies on this machine that can simply be deleted, and the places that an erasure cannot reach."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from honeyhouse.erasure.report import Report
from honeyhouse.ingest.lines import OVERLONG
from honeyhouse.processes import clear_scratch
from honeyhouse.project.graph import Project
from honeyhouse.settings import choose_hbase, choose_redis, home_of
from honeyhouse.state.environments import environment_of

if TYPE_CHECKING:
    from honeyhouse.workspace import Workspace


def delete_copies(workspace: Workspace, report: Report) -> None:
    """Delete uploads, the metrics' copies, partitions' old versions, and what dead processes had staged."""
    var = workspace.root / "var"
    metrics = home_of(workspace.root, workspace.target.name) / "cache" / "metrics"
    # An upload has no descriptor yet, by which to tell whose records it has.
    folders = {"uploads": list(var.glob("uploads/*")), "metrics": list(metrics.glob("tables/*"))}
    for name, found in folders.items():
        report.add("copies", name, "removed", len(found), "folders")
    if report.is_dry_run:
        return
    for folder in (*folders["uploads"], *folders["metrics"]):
        shutil.rmtree(folder, ignore_errors=True)
    for parent in (var / "staging", var / "drafts", metrics / "staging"):
        clear_scratch(parent)
    workspace.engine.purge()


def out_of_reach(workspace: Workspace, project: Project) -> str:
    """What a person must see to, of the places that this target has."""
    return f"Not reached: {'; '.join(_unreached(workspace, project))}."


def _unreached(workspace: Workspace, project: Project) -> Iterator[str]:
    target = workspace.target
    yield "the originals in inboxes and wherever they came from"
    yield "backups, exports and sent mails"
    yield "the project's files and their git history"
    yield "Airflow's logs, and other machines' caches and collectors' files"
    if not all(url.startswith("sqlite:") for url in (target.database, target.publish_to) if url):
        yield "the database server's free pages and its binlog or WAL"
    if "://" in target.storage:
        yield "the storage's trash, snapshots and object versions"
    if choose_redis(workspace.settings, target.name):
        yield "Redis's own files and unreclaimed memory"
    if choose_hbase(workspace.settings, target.name):
        yield "HBase's files, until a major compaction"
    loaded = {name for name in workspace.ledger.files.loaded_sources() if not environment_of(name)}
    marked = {name for name, source in project.sources.items() if source.descriptor.marks}
    reasons = workspace.ledger.files.reasons
    nodes = project.nodes.values()
    named = {
        "the unmarked sources": loaded - marked,
        "all but the start of each line that was too long to load into": {
            name for name in marked if any(reason.kind == OVERLONG for reason in reasons(name))
        },
        "the databases behind": {name for name in marked if project.sources[name].database},
        "the outside tables": {node.name for node in nodes if node.is_outside},
        "the existing tables that are filled by": {
            node.name for node in nodes if node.header.publish and node.header.publish.existing
        },
    }
    yield from (f"{what} {', '.join(sorted(names))}" for what, names in named.items() if names)
