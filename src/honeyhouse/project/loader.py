"""Reading a project's files. A wrong file breaks its own node and what reads it, nothing else."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from honeyhouse.errors import HoneyhouseError, ProjectError, each_of
from honeyhouse.hiveql.tables import INTERNAL, Table
from honeyhouse.project.cache import cached
from honeyhouse.project.drafts import BindContext, ParsedTask
from honeyhouse.project.files import files_in, task_name
from honeyhouse.project.header import Header, read_defaults
from honeyhouse.project.macros import read_macros
from honeyhouse.project.nodes import Broken, Node, Project, Task
from honeyhouse.project.outside import Describe, read_outside
from honeyhouse.project.python_tasks import draft_python
from honeyhouse.project.sources import read_source
from honeyhouse.project.sql_files import draft_sql
from honeyhouse.scripts.library import Library
from honeyhouse.settings import FILE, Settings


def load_project(
    root: Path,
    settings: Settings,
    variables: Mapping[str, Any] | None = None,
    *,
    tasks: bool = True,
    describe: Describe = lambda _: None,
    only: Collection[str] | None = None,
) -> Project:
    """`variables` win over those in the files. Without `tasks`, only the sources are read.

    With `only`, no other task files are.
    """
    loader = _Loader(root, settings, variables or {})
    for path in files_in(root / "schemas", ".json"):
        loader.read(path)
    if tasks:
        loader.add_outside(describe)
        loader.read_macros()
        for path in files_in(root / "sql", ".sql", ".hql", ".py"):
            if only is None or path.relative_to(root).as_posix() in only:
                loader.read(path)
        loader.bind()
    return Project(root, settings, loader.nodes, loader.library)


def cached_project(root: Path, settings: Settings, describe: Describe) -> Project:
    """The whole project, which is parsed again only when one of its files has changed."""
    # A server, and not a file, has the columns of such a table.
    if not all(table.columns for table in settings.tables.values()):
        return load_project(root, settings, describe=describe)

    def parts() -> tuple[Mapping[str, Node], Library]:
        project = load_project(root, settings)
        return project.nodes, project.library

    # A long-lived process may hold older settings than the file has. And an error may be a missing
    # package, which is mended with no change of the files.
    nodes, library = cached(
        root,
        root / "var/cache/project",
        parts,
        key=repr((settings.timezone, settings.vars, settings.tables)),
        is_kept=lambda made: not any(isinstance(node, Broken) for node in made[0].values()),
    )
    return Project(root, settings, nodes, library)


class _Loader:
    def __init__(self, root: Path, settings: Settings, variables: Mapping[str, Any]) -> None:
        self.root, self.settings, self.variables = root, settings, variables
        self.nodes: dict[str, Node] = {}
        self.library = Library()
        self._drafts: dict[str, ParsedTask] = {}
        self._files: dict[str, str] = {}  # by the node's name
        self._makers: dict[str, str] = {}  # the node behind each table's and view's name
        self._published: dict[str, str] = {}
        self._defaults = {root: Header(vars=settings.vars)}

    def _break(self, name: str, file: str, error: HoneyhouseError | None, wanted: Iterable[str] = ()) -> None:
        errors = each_of(error) if error else ()
        self.nodes[name] = Broken(
            name=name,
            file=file,
            errors=tuple(each.at(file) for each in errors),
            wanted=frozenset(wanted),
            makes=frozenset(table for table, maker in self._makers.items() if maker == name),
        )

    def read_macros(self) -> None:
        macros, errors = read_macros(self.root, {**self.settings.vars, **self.variables})
        self.library.functions = macros.functions
        for file, error in errors.items():
            self._break(file, file, error)

    def read(self, path: Path) -> None:
        name, file = path.stem.lower(), path.relative_to(self.root).as_posix()
        name = name if path.suffix.lower() == ".json" else task_name(path.stem)
        if (other := self._files.setdefault(name, file)) != file:
            self._break(
                file, file, ProjectError(f'{other} already has the name "{name}"', remedy="Rename one.")
            )
            return
        try:
            if not re.fullmatch(rf"(?!{INTERNAL})[a-z0-9][a-z0-9_]{{0,63}}", name):
                raise ProjectError(
                    f'"{path.stem}" cannot name a table',
                    remedy=(
                        f"Name the file with up to 64 letters, digits and _, not starting with {INTERNAL}."
                    ),
                )
            if path.suffix.lower() == ".json":
                self._claim(name, [name, f"{name}_rejects"])
                self._add(read_source(path, file, self.settings.timezone, (self.root, self.settings.vars)))
                return
            reader = draft_python if path.suffix.lower() == ".py" else draft_sql
            draft = reader(self.root, file, self._folder_defaults(path.parent), self.variables, self.library)
            self._claim(name, draft.own_names)
            self._drafts[name] = draft
        except HoneyhouseError as error:
            self._makers.setdefault(name, name)
            self._break(name, file, error)

    def _claim(self, node: str, tables: Iterable[str]) -> None:
        for table in sorted(tables):
            if (maker := self._makers.setdefault(table, node)) != node:
                raise ProjectError(
                    f'{self._files[maker]} already writes the table "{table}"',
                    remedy="Each table has one writer.",
                )

    def add_outside(self, describe: Describe) -> None:
        for written, declared in self.settings.tables.items():
            name = written.lower()
            try:
                self._files.setdefault(name, FILE)
                if name in self._makers:
                    raise ProjectError(f'tables: the project itself makes the table "{name}"')
                self._makers[name] = name
                self._add(read_outside(name, declared, describe))
            except HoneyhouseError as error:
                self._break(FILE if name in self.nodes else name, FILE, error)

    def _add(self, node: Node) -> None:
        if isinstance(node, Task) and node.header.publish:
            for table in node.tables:
                target = node.header.publish.target(table.name).lower()
                if target.startswith((INTERNAL, "sqlite_")):
                    raise ProjectError(f'"{target}" is a name that the database keeps for itself')
                if (other := self._published.setdefault(target, node.file)) != node.file:
                    raise ProjectError(f'{other} already publishes the table "{target}"')
        self.nodes[node.name] = node
        self.library.tables.update({table.name: table for table in node.tables})

    def _folder_defaults(self, folder: Path) -> Header:
        if folder not in self._defaults:
            self._defaults[folder] = read_defaults(self.root, folder, self._folder_defaults(folder.parent))
        return self._defaults[folder]

    def bind(self) -> None:
        declarers: dict[str, str] = {}
        for name, draft in self._drafts.items():
            for table in draft.survey.declares:
                declarers.setdefault(table, name)
        self._makers = declarers | self._makers
        declared: dict[str, Table] = {}
        # A table that a script fills and does not create must first have been declared.
        after = {
            name: {
                (declarers if self._makers.get(table) == name else self._makers).get(table, name)
                for table in draft.wants
            }
            - {name}
            for name, draft in self._drafts.items()
        }
        for name in self._in_order(after):
            draft, library = self._drafts[name], self.library.branch()
            if any(isinstance(self.nodes.get(each), Broken) for each in after[name]):
                self._break(name, draft.file, None, after[name] | draft.wants - draft.own_names)
                continue
            owned = {table for table in draft.survey.declares if self._makers[table] == name}
            try:
                self._add(
                    draft.bind(
                        BindContext(
                            library, self.settings.timezone, declared, frozenset(owned | draft.survey.fills)
                        )
                    )
                )
                self.library.views.update({view: library.views[view] for view in draft.survey.views})
            except HoneyhouseError as error:
                self._break(name, draft.file, error, draft.wants - draft.own_names)

    def _in_order(self, after: dict[str, set[str]]) -> list[str]:
        """The drafts, each after those that it needs. Those in a cycle are broken, and left out."""
        while True:
            graph = {name: sorted(after[name] & self._drafts.keys()) for name in self._drafts}
            try:
                return list(graphlib.TopologicalSorter(graph).static_order())
            except graphlib.CycleError as found:
                cycle: list[str] = found.args[1]
                for name in cycle[1:]:
                    error = ProjectError(f"these tasks read each other in a circle: {' -> '.join(cycle)}")
                    self._break(name, self._drafts.pop(name).file, error)
