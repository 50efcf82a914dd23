"""A whole project: its nodes, and which reads which."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from honeyhouse.errors import HoneyhouseError, ProjectError, UsageError, raise_all, suggest
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Grain
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Node, Task
from honeyhouse.project.restricting import restricted
from honeyhouse.roles import Role
from honeyhouse.scripts.library import Library
from honeyhouse.settings import Settings

_Kind = TypeVar("_Kind", bound=Node)


@dataclass(frozen=True)
class Project:
    """A project's files as they were at one moment. `nodes` are in an order in which they can be built."""

    root: Path
    settings: Settings
    nodes: Mapping[str, Node]
    library: Library
    # Whether every file was read. Airflow's tasks read only those that they need.
    is_whole: bool = False
    # Whose view of the project this is. Its `library` then binds only what the role allows.
    role: Role | None = None

    def under(self, role: Role | None) -> Project:
        """The project as one who has a role may read it. Whatever is given this obeys the role."""
        if role is None:
            return self
        assert self.role is None
        key = (role.key, role.draft)
        if key not in self._under_roles:
            drafted = (node for node in self.nodes.values() if node.file in role.draft)
            library = restricted(self.library, role, (each.name for node in drafted for each in node.tables))
            self._under_roles[key] = replace(self, library=library, role=role)
        return self._under_roles[key]

    @cached_property
    def _under_roles(self) -> dict[object, Project]:
        """So that what is kept for as long as a project stays the same is kept for a role's view too."""
        return {}

    def shows_code_of(self, node: Node) -> bool:
        """A role sees a task's code if it has all that the task writes. A descriptor may quote records."""
        if self.role is None or node.file in self.role.draft:
            return True
        is_open = all(self.role.has_all_of(table.name) for table in node.tables)
        return node.name in self.tasks and bool(node.tables) and is_open

    @property
    def zone(self) -> ZoneInfo:
        """Where days begin and end."""
        return ZoneInfo(self.settings.timezone)

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The tasks that can run, by name."""
        return self._of_kind(Task)

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The descriptors that can be used, by name."""
        return self._of_kind(Source)

    def _of_kind(self, kind: type[_Kind]) -> dict[str, _Kind]:
        return {name: node for name, node in self.nodes.items() if isinstance(node, kind)}

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The tables that users see, by name."""
        return {table.name: table for node in self.nodes.values() for table in node.tables}

    @cached_property
    def writers(self) -> dict[str, Node]:
        """The node that writes each table, or that would if it were not broken."""
        found = {}
        for node in self.nodes.values():
            if node.is_broken:
                found.update(dict.fromkeys([node.name, *node.claimed], node))
        for node in self.nodes.values():
            found.update({table.name: node for table in node.outputs})
        return found

    @cached_property
    def view_makers(self) -> dict[str, Node]:
        """The node that makes each view."""
        return {view: node for node in self.nodes.values() for view in node.views}

    @cached_property
    def makers(self) -> dict[str, Node]:
        """The node behind each table and each view."""
        return self.writers | self.view_makers

    def has_table_or_view(self, name: str) -> bool:
        """Whether users can read something of that name."""
        return name in self.tables or name in self.view_makers

    def table_or_view(self, name: str) -> Table:
        """What has a name's columns. A role is refused a view that reads what the role hides."""
        return self.library.view_as_table(name) if name in self.view_makers else self.tables[name]

    @cached_property
    def roots(self) -> dict[Node, frozenset[Node]]:
        """For each node, the sources and outside tables that its rows come from in the end."""
        found: dict[Node, frozenset[Node]] = {}
        for node in self.nodes.values():
            if node.brings_data and not node.is_broken:
                found[node] = frozenset([node])
            else:
                found[node] = frozenset().union(*(found.get(parent, ()) for parent in self.parents(node)))
        return found

    def dated_roots(self, node: Node) -> list[Node]:
        """Those of a node's roots that are partitioned by time. They give it its range of dates."""
        return [root for root in self.roots[node] if root.tables[0].grain is not Grain.NONE]

    def tasks_among(self, nodes: Iterable[Node]) -> list[Task]:
        """Those of some nodes that are tasks which can run."""
        return [self.tasks[node.name] for node in nodes if node.name in self.tasks]

    @property
    def errors(self) -> list[HoneyhouseError]:
        """What is wrong in its files."""
        return [error for node in self.nodes.values() for error in node.errors]

    def parents(self, node: Node) -> list[Node]:
        """The nodes whose tables a node reads."""
        return list(dict.fromkeys(self.writers[name] for name in sorted(node.inputs) if name in self.writers))

    def with_upstream(self, nodes: Iterable[Node]) -> list[Node]:
        """Some nodes and all that they read, however indirectly, in the order of building."""
        found = reachable(nodes, self.parents)
        return [node for node in self.nodes.values() if node in found]

    def with_downstream(self, nodes: Iterable[Node]) -> list[Node]:
        """Some nodes and all that read them, however indirectly, in the order of building."""
        found = set(nodes)
        for node in self.nodes.values():
            if found.intersection(self.parents(node)):
                found.add(node)
        return [node for node in self.nodes.values() if node in found]

    def require_sound(self, *nodes: Node) -> None:
        """Raise the errors of these nodes' files, and of all that they read."""
        raise_all(self.errors_behind(nodes))

    def errors_behind(self, nodes: Iterable[Node]) -> list[HoneyhouseError]:
        """The same errors, as a list. A role is not told what is in other people's files."""
        errors: list[HoneyhouseError] = []
        for node in self.with_upstream(nodes):
            if self.shows_code_of(node):
                errors += node.errors
            elif node.errors:
                errors.append(ProjectError("a file that this is made from has an error"))
        return errors

    def named(self, names: Iterable[str]) -> list[Node]:
        """The nodes that tasks', tables', files' or folders' names stand for."""
        found: list[Node] = []
        for name in names:
            path = name.strip("/").removeprefix("sql/").lower()
            matches = [node for node in self.nodes.values() if self._answers_to(node, path)]
            if not matches:
                known = {*self.nodes, *(node.folder for node in self.nodes.values() if node.folder)}
                raise UsageError(f'there is no task or folder "{name}"', remedy=suggest(name, known))
            found += matches
        return found

    def _answers_to(self, node: Node, path: str) -> bool:
        own_names = (node.name, f"{node.folder}.{node.name}".lower(), node.file.removeprefix("sql/").lower())
        is_in_folder = f"{node.folder.lower()}/".startswith(f"{path}/")
        return path in own_names or is_in_folder or node is self.writers.get(path)

    def source(self, name: str) -> Source:
        """The source of a name. Raises if there is none, or its descriptor is wrong."""
        for node in self.nodes.values():
            # A descriptor that names its table answers to its file's name too.
            if name.lower() not in self.nodes and node.brings_data and Path(node.file).stem == name:
                name = node.name
        if name.lower() in self.nodes:
            raise_all(self.nodes[name.lower()].errors)
            if self.nodes[name.lower()].is_outside:
                raise UsageError(
                    f"{name} is not loaded on this target, as Hive's own table is read",
                    remedy="See `read_in_place` and `tables` in warehouse.yaml.",
                )
        if name.lower() not in self.sources:
            raise UsageError(
                f"there is no descriptor schemas/{name}.json",
                remedy=suggest(name, self.sources) or "Write one to make the table.",
            )
        return self.sources[name.lower()]


def reachable(start: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """Some nodes, and all that `following` leads to from them, in any number of steps."""
    pending = list(start)
    found = set(pending)
    while pending:
        new = set(following(pending.pop())) - found
        found |= new
        pending += new
    return found
