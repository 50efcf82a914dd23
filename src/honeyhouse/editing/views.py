"""A file that only makes views. It has no edges in the graph, as their readers depend on what is beneath."""

from __future__ import annotations

from pathlib import PurePosixPath

from honeyhouse.editing.headers import defaults_for
from honeyhouse.project.graph import Project
from honeyhouse.project.header import Header
from honeyhouse.project.loader import TASK_ENDINGS
from honeyhouse.project.nodes import Node
from honeyhouse.scripts.survey import Survey


def views_of(project: Project, node: Node) -> list[str]:
    """The views of a file that writes no table."""
    if node.tables or node.name not in project.tasks:
        return []
    return sorted(_survey(project, node).views)


def nodes_beneath(project: Project, views: list[str]) -> list[Node]:
    """The nodes whose tables some views read."""
    library = project.library
    names = {name for view in views for name in library.inputs_of(library.views[view].query)}
    return list(dict.fromkeys(project.writers[name] for name in sorted(names) if name in project.writers))


def readers_of(project: Project, views: list[str]) -> list[Node]:
    """The tasks that read some views, also through other views."""
    if not views:
        return []
    read = set(views)
    readers: list[Node] = []
    # A task comes after the files whose views it reads.
    for task in project.tasks.values():
        survey = _survey(project, task)
        if survey.wants & read:
            readers.append(task)
            read |= survey.views
    return readers


def _survey(project: Project, node: Node) -> Survey:
    parse = TASK_ENDINGS[PurePosixPath(node.file).suffix.lower()]
    defaults = defaults_for(project.root, node.file).with_defaults(Header(vars=project.settings.vars))
    return parse(project.root, node.file, defaults, {}, project.library.branch()).file.survey
