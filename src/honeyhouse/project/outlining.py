"""Making a project's outline from its files."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import Grain
from honeyhouse.project.graph import Project
from honeyhouse.project.header import Header, read_defaults, read_header, split_header
from honeyhouse.project.loader import load_project
from honeyhouse.project.nodes import Node
from honeyhouse.project.outline import NodeOutline, Outline
from honeyhouse.settings import Notify, read_settings


def make_outline(root: Path) -> Outline:
    """Read all of a project, and keep what a scheduler needs."""
    settings = read_settings(root)
    project = load_project(root, settings)
    notifies = settings.notify != Notify()
    return Outline(settings.timezone, notifies, [_entry(project, node) for node in project.nodes.values()])


def _entry(project: Project, node: Node) -> NodeOutline:
    entry = NodeOutline(
        name=node.name,
        file=node.file,
        folder=node.folder,
        parents=[each.name for each in project.parents(node)],
        inputs=sorted(node.inputs & project.tables.keys()),
        outputs=[table.name for table in node.tables],
        description=node.description,
        code=node.code,
    )
    if node.is_outside:
        return entry
    if source := project.sources.get(node.name):
        return replace(entry, is_taken_in=bool(source.descriptor.inbox or source.database or source.web))
    if not node.is_broken:
        return _scheduled(entry, node.header, node.grain)
    entry = _as_broken(project, node, entry)
    if node.brings_data:
        return replace(entry, is_taken_in=True)
    return _scheduled(entry, *_salvage(project, node.file))


def _scheduled(entry: NodeOutline, header: Header, grain: Grain) -> NodeOutline:
    return replace(
        entry,
        schedule=header.cron(grain),
        description=header.description.strip(),
        owner=header.owner,
        retries=header.retries,
    )


def _as_broken(project: Project, node: Node, entry: NodeOutline) -> NodeOutline:
    if not node.file.startswith(("sql/", "schemas/")):
        entry = replace(entry, folder=node.file.partition("/")[0])
    if node.errors:
        # It may be in a cycle, and so it must have no edges.
        return replace(entry, error="\n".join(map(str, node.errors)), parents=[], inputs=[])
    for each in project.with_upstream([node]):
        if each.errors and not each.is_outside:
            return replace(entry, error=f"It depends on {each.name}, which cannot run.", inputs=[])
    # No server is asked here for an outside table's columns, so to lack them is no error.
    return replace(entry, inputs=sorted(node.inputs & project.writers.keys()), outputs=sorted(node.claimed))


def _salvage(project: Project, file: str) -> tuple[Header, Grain]:
    """What can still be read of a broken task, so that it stays in the DAG that it was in."""
    header = Header(vars=project.settings.vars)
    sql = ""
    for folder in reversed(Path(file).parents[:-1]):
        with suppress(HoneyhouseError):
            header = read_defaults(project.root, project.root / folder, header)
    with suppress(HoneyhouseError):
        yaml, sql = split_header(config.read_text(project.root / file, file))
        header = read_header(yaml, file).with_defaults(header)
    is_hourly = re.search(r"\{\{[^}]*\bhr\b", f"{sql} {header.vars}")
    return header, header.every or (Grain.HOUR if is_hourly else Grain.DAY)
