"""Making a project's outline from its files."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import Grain
from honeyhouse.project.header import Header, read_defaults, read_header, split_header
from honeyhouse.project.loader import load_project
from honeyhouse.project.nodes import Broken, Node, Project, Source, Task
from honeyhouse.project.outline import NodeOutline, Outline
from honeyhouse.settings import FILE, read_settings


def make_outline(root: Path) -> Outline:
    settings = read_settings(root)
    project = load_project(root, settings)
    notifies = bool(settings.notify.webhook or settings.notify.email)
    return Outline(settings.timezone, notifies, [_entry(project, node) for node in project.nodes.values()])


def _entry(project: Project, node: Node) -> NodeOutline:
    parents, outputs = [each.name for each in project.parents(node)], [table.name for table in node.tables]
    entry = NodeOutline(
        node.name,
        node.file,
        node.folder,
        None,
        parents,
        sorted(node.inputs & project.tables.keys()),
        outputs,
        node.description,
        node.code,
    )
    if isinstance(node, Source):
        return entry._replace(is_taken_in=bool(node.descriptor.inbox or node.database))
    if node.file == FILE:
        return entry  # A table that someone else fills.
    if isinstance(node, Broken) and not (causes := _causes(project, node)):
        inputs = sorted(node.inputs & project.writers.keys())
        entry = entry._replace(inputs=inputs, outputs=sorted(node.makes) or [node.name])
    elif isinstance(node, Broken):
        error = "\n".join(map(str, node.errors)) or f"It depends on {causes[0].name}, which cannot run."
        # A node in a cycle has errors of its own, and must have no edges.
        entry = entry._replace(error=error, parents=[] if node.errors else parents, inputs=[])
        if node.file.startswith("schemas/"):
            return entry._replace(is_taken_in=True)
        if not node.file.startswith("sql/"):
            entry = entry._replace(folder=node.file.partition("/")[0])
    header, grain = (node.header, node.grain) if isinstance(node, Task) else _salvage(project, node.file)
    return entry._replace(
        schedule=header.cron(grain),
        description=entry.description or header.description.strip(),
        owner=header.owner,
        retries=header.retries,
    )


def _causes(project: Project, node: Broken) -> list[Broken]:
    """No server is asked here for an outside table's columns, so that to lack them is no error."""
    upstream = [node] if node.errors else project.with_upstream([node])
    return [each for each in upstream if isinstance(each, Broken) and each.errors and each.file != FILE]


def _salvage(project: Project, file: str) -> tuple[Header, Grain]:
    """What can still be read of a broken task, so that it stays in the DAG that it was in."""
    header, sql = Header(vars=project.settings.vars), ""
    for folder in reversed(Path(file).parents[:-1]):
        with suppress(HoneyhouseError):
            header = read_defaults(project.root, project.root / folder, header)
    with suppress(HoneyhouseError):
        yaml, sql = split_header(config.read_text(project.root / file, file))
        header = read_header(yaml, file).with_defaults(header)
    is_hourly = re.search(r"\{\{[^}]*\bhr\b", f"{sql} {header.vars}")
    return header, header.every or (Grain.HOUR if is_hourly else Grain.DAY)
