"""The one unit of work. Sources and tasks are kinds of node; a project is a graph of them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from honeyhouse.descriptors.compile import Compiler
from honeyhouse.descriptors.model import Descriptor, Version
from honeyhouse.errors import HoneyhouseError, UsageError, raise_all, suggest
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import Grain
from honeyhouse.project.header import Header
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.outputs import ScriptOutput
from honeyhouse.scripts.program import Program
from honeyhouse.settings import Settings


def code_hash(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


@dataclass(frozen=True, kw_only=True, eq=False)
class Node:
    """`file` is relative to the project. A step of the node covers one period of `grain`."""

    name: str
    file: str
    grain: Grain = Grain.NONE
    outputs: tuple[Table, ...] = ()
    reads: tuple[Read, ...] = ()
    code: str = ""
    description: str = ""
    column_descriptions: Mapping[str, str] = field(default_factory=dict)

    @property
    def tables(self) -> list[Table]:
        """The outputs that users see."""
        return [table for table in self.outputs if not table.is_internal]

    @property
    def queries(self) -> Sequence[Query]:
        return ()

    @property
    def inputs(self) -> set[str]:
        """The tables that it reads, other than its own."""
        return {read.table.name for read in self.reads} - {table.name for table in self.outputs}

    @property
    def folder(self) -> str:
        """The folder under `sql/`, such as `traffic`."""
        return "/".join(self.file.split("/")[1:-1])


@dataclass(frozen=True, kw_only=True, eq=False)
class Source(Node):
    """A descriptor. It has one step, which writes whichever partitions its files' rows fall in."""

    descriptor: Descriptor
    compiler: Compiler

    @property
    def table(self) -> Table:
        return self.outputs[0]

    @property
    def database(self) -> Version | None:
        """The version that says where to pull rows from, if they come from a database."""
        return next((each for each in self.descriptor.sources.values() if each.type == "database"), None)

    @property
    def rejects(self) -> Table:
        return self.outputs[1]


@dataclass(frozen=True)
class Check:
    """`query` counts the offending rows of the task's table, in a column for each label.

    Without one, `min_rows` applies.
    """

    labels: tuple[str, ...]
    query: Query | None = None
    min_rows: int = 0
    fatal: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Node):
    header: Header
    checks: tuple[Check, ...] = ()

    @property
    def schedule(self) -> str:
        return self.header.cron(self.grain)


@dataclass(frozen=True, kw_only=True, eq=False)
class SelectTask(Task):
    """`query` gives the table's columns and, if the SELECT names them, its partition columns."""

    query: Query
    rendered: Rendered

    @property
    def table(self) -> Table:
        return self.outputs[0]

    @property
    def queries(self) -> Sequence[Query]:
        return [self.query]


@dataclass(frozen=True, kw_only=True, eq=False)
class ScriptTask(Task):
    """`kept` are the tables that it leaves, and `checked` the one to which its checks apply."""

    program: Program
    kept: tuple[ScriptOutput, ...]
    checked: ScriptOutput | None
    rendered: Rendered

    @property
    def queries(self) -> Sequence[Query]:
        return [put.query for put in self.program.puts]


@dataclass(frozen=True, kw_only=True, eq=False)
class PythonTask(Task):
    """`extras` are those of `var`, `ds` and `hr` that its function takes."""

    given: Mapping[str, Query]
    extras: frozenset[str]
    variables: Mapping[str, Any]

    @property
    def queries(self) -> Sequence[Query]:
        return list(self.given.values())


@dataclass(frozen=True, kw_only=True, eq=False)
class Broken(Node):
    """A node that cannot run: it has `errors`, or else it reads a node that has."""

    errors: tuple[HoneyhouseError, ...] = ()
    wanted: frozenset[str] = frozenset()
    makes: frozenset[str] = frozenset()

    @property
    def inputs(self) -> set[str]:
        return set(self.wanted)


@dataclass(frozen=True)
class Project:
    """`nodes` are in an order in which they can be built."""

    root: Path
    settings: Settings
    nodes: Mapping[str, Node]
    library: Library

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.timezone)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for node in self.nodes.values() for table in node.tables}

    @cached_property
    def writers(self) -> dict[str, Node]:
        """The node that writes each table."""
        broken = {
            name: node
            for node in self.nodes.values()
            if isinstance(node, Broken)
            for name in (node.name, *node.makes)
        }
        return broken | {table.name: node for node in self.nodes.values() for table in node.outputs}

    @property
    def errors(self) -> list[HoneyhouseError]:
        return [error for node in self.nodes.values() if isinstance(node, Broken) for error in node.errors]

    def parents(self, node: Node) -> list[Node]:
        return list(dict.fromkeys(self.writers[name] for name in sorted(node.inputs) if name in self.writers))

    def with_upstream(self, nodes: Iterable[Node]) -> list[Node]:
        found = set(pending := list(nodes))
        while pending:
            new = set(self.parents(pending.pop())) - found
            found |= new
            pending += new
        return [node for node in self.nodes.values() if node in found]

    def require_sound(self, *nodes: Node) -> None:
        """Raise the errors of these nodes' files, and of all that they read."""
        broken = (node for node in self.with_upstream(nodes) if isinstance(node, Broken))
        raise_all([error for node in broken for error in node.errors])

    def with_downstream(self, nodes: Iterable[Node]) -> list[Node]:
        found = set(nodes)
        for node in self.nodes.values():
            if found.intersection(self.parents(node)):
                found.add(node)
        return [node for node in self.nodes.values() if node in found]

    def named(self, names: Iterable[str]) -> list[Node]:
        """The nodes that tasks', tables', files' or folders' names stand for."""
        found: list[Node] = []
        for name in names:
            path = name.strip("/").removeprefix("sql/").lower()
            matches = [
                node
                for node in self.nodes.values()
                if path
                in (node.name, f"{node.folder}.{node.name}".lower(), node.file.removeprefix("sql/").lower())
                or f"{node.folder.lower()}/".startswith(f"{path}/")
                or node is self.writers.get(path)
            ]
            if not matches:
                known = {*self.nodes, *(node.folder for node in self.nodes.values() if node.folder)}
                raise UsageError(f'there is no task or folder "{name}"', remedy=suggest(name, known))
            found += matches
        return found

    def source(self, name: str) -> Source:
        node = self.nodes.get(name.lower())
        if isinstance(node, Broken):
            raise_all(node.errors)
        if not isinstance(node, Source):
            sources = [each.name for each in self.nodes.values() if isinstance(each, Source)]
            raise UsageError(
                f"there is no descriptor schemas/{name}.json",
                remedy=suggest(name, sources) or "Write one to make the table.",
            )
        return node
