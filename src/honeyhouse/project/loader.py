"""Reading a project's files. A wrong file breaks its own node and what reads it, nothing else."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from honeyhouse import documents
from honeyhouse.errors import HoneyhouseError, MultipleErrors, ProjectError
from honeyhouse.hiveql.tables import Table
from honeyhouse.project.header import Header, read_header
from honeyhouse.project.nodes import Broken, Node, Project, Task
from honeyhouse.project.settings import Settings
from honeyhouse.project.sources import read_source
from honeyhouse.project.tasks import Draft, bind_task, draft_task

DEFAULTS_FILE = "_defaults.yaml"


def load_project(
    root: Path, settings: Settings, variables: Mapping[str, Any] | None = None, *, tasks: bool = True
) -> Project:
    """`variables` win over those in the files. Without `tasks`, only the sources are read."""
    loader = _Loader(root, settings, variables or {})
    for path in _files(root / "schemas", ".json"):
        loader.read(path, is_source=True)
    if tasks:
        for path in _files(root / "sql", ".sql", ".hql"):
            loader.read(path, is_source=False)
        loader.bind()
    return Project(root, settings, loader.nodes)


def _files(folder: Path, *suffixes: str) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in suffixes and not hidden and path.is_file():
            yield path


def _broken(name: str, file: str, error: HoneyhouseError, wanted: set[str] | None = None) -> Broken:
    errors = error.errors if isinstance(error, MultipleErrors) else (error,)
    return Broken(
        name=name, file=file, errors=tuple(each.at(file) for each in errors), wanted=frozenset(wanted or ())
    )


class _Loader:
    def __init__(self, root: Path, settings: Settings, variables: Mapping[str, Any]) -> None:
        self.root, self.settings, self.variables = root, settings, variables
        self.nodes: dict[str, Node] = {}
        self.drafts: dict[str, Draft] = {}
        self.tables: dict[str, Table] = {}
        self._owners: dict[str, str] = {}
        self._published: dict[str, str] = {}
        self._defaults = {root: Header(vars=settings.vars)}

    def read(self, path: Path, *, is_source: bool) -> None:
        name, file = path.stem.lower(), path.relative_to(self.root).as_posix()
        for claimed in (name, f"{name}_rejects") if is_source else (name,):
            if (owner := self._owners.setdefault(claimed, file)) != file:
                self.nodes[file] = _broken(
                    file,
                    file,
                    ProjectError(f'{owner} already makes the table "{claimed}"', remedy="Rename one."),
                )
                return
        try:
            if not re.fullmatch(r"(?!hh_)[a-z0-9][a-z0-9_]{0,63}", name):
                raise ProjectError(
                    f'"{path.stem}" cannot name a table',
                    remedy="Name the file with up to 64 letters, digits and _, not starting with hh_.",
                )
            if is_source:
                self._add(read_source(path, file, self.settings.timezone))
            else:
                self.drafts[name] = draft_task(path, file, self._folder_defaults(path.parent), self.variables)
        except HoneyhouseError as error:
            self.nodes[name] = _broken(name, file, error)

    def _add(self, node: Node) -> None:
        if isinstance(node, Task) and node.header.publish:
            target = (node.header.publish.table or node.name).lower()
            if target.startswith(("hh_", "sqlite_")):
                raise ProjectError(f'"{target}" is a name that the database keeps for itself')
            if (other := self._published.setdefault(target, node.file)) != node.file:
                raise ProjectError(f'{other} already publishes the table "{target}"')
        self.nodes[node.name] = node
        self.tables |= {table.name: table for table in node.outputs}

    def _folder_defaults(self, folder: Path) -> Header:
        if folder not in self._defaults:
            defaults, path = self._folder_defaults(folder.parent), folder / DEFAULTS_FILE
            if path.is_file():
                file = path.relative_to(self.root).as_posix()
                defaults = read_header(documents.read_text(path, file), file).with_defaults(defaults)
            self._defaults[folder] = defaults
        return self._defaults[folder]

    def bind(self) -> None:
        inputs = {name: draft.inputs for name, draft in self.drafts.items()}
        for name in self._in_order(inputs):
            draft = self.drafts[name]
            # A broken descriptor has no tables, so its rejects go by its name.
            wanted = {each if each in self.nodes else each.removesuffix("_rejects") for each in inputs[name]}
            if any(isinstance(self.nodes.get(each), Broken) for each in wanted):
                self.nodes[name] = Broken(name=name, file=draft.file, wanted=frozenset(wanted))
                continue
            try:
                self._add(bind_task(draft, self.tables, self.settings.timezone))
            except HoneyhouseError as error:
                self.nodes[name] = _broken(name, draft.file, error, inputs[name])

    def _in_order(self, inputs: dict[str, set[str]]) -> list[str]:
        """The drafts, each after those that it reads. Those in a cycle are broken, and left out."""
        while True:
            graph = {name: sorted(inputs[name] & self.drafts.keys()) for name in self.drafts}
            try:
                return list(graphlib.TopologicalSorter(graph).static_order())
            except graphlib.CycleError as found:
                cycle: list[str] = found.args[1]
                for name in cycle[1:]:
                    error = ProjectError(f"these tasks read each other in a circle: {' -> '.join(cycle)}")
                    self.nodes[name] = _broken(name, self.drafts.pop(name).file, error, inputs[name])
