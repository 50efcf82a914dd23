"""Where views stand among the nodes. Building passes them by: a reader depends on the tables beneath."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from honeyhouse.project.graph import Project, reachable
from honeyhouse.project.nodes import Node


def tables_beneath(project: Project, view: str) -> list[str]:
    """The tables that a view reads, also through other views."""
    return sorted(project.library.tables_behind(view) & project.writers.keys())


def read_by_view(project: Project, view: str) -> list[str]:
    """The views that a view names, and then the tables beneath it."""
    named = project.library.views[view].views_read & project.view_makers.keys()
    return [*sorted(named), *tables_beneath(project, view)]


def nodes_beneath(project: Project, node: Node) -> list[Node]:
    """The other nodes whose tables a node's views read."""
    writers = (project.writers[name] for view in node.views for name in tables_beneath(project, view))
    return [each for each in dict.fromkeys(writers) if each is not node]


def readers_of(project: Project, views: Iterable[str]) -> list[Node]:
    """The tasks that read some views, also through other views."""
    read = set(views)
    readers: list[Node] = []
    # A task comes after the files whose views it reads.
    for task in project.tasks.values():
        if task.views_read & read:
            readers.append(task)
            read.update(task.views)
    return readers


def parents_with_views(project: Project) -> dict[Node, list[Node]]:
    """Each node's parents as a person sees them, with a view between its tables and its readers."""
    parents = {}
    for node in project.nodes.values():
        makers = [project.view_makers[view] for view in sorted(node.views_read & project.view_makers.keys())]
        parents[node] = list(dict.fromkeys([*project.parents(node), *nodes_beneath(project, node), *makers]))
    return parents


def around(chosen: Sequence[Node], parents: Mapping[Node, Sequence[Node]]) -> set[Node]:
    """Some nodes, with all that is upstream or downstream of them."""
    children: dict[Node, list[Node]] = {node: [] for node in parents}
    for node, read in parents.items():
        for parent in read:
            children[parent].append(node)
    upstream = reachable(chosen, lambda node: parents[node])
    downstream = reachable(chosen, lambda node: children[node])
    return upstream | downstream
