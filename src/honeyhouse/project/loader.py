"""Reading a project's files. A wrong file breaks its own node and what reads it, nothing else."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from honeyhouse.errors import HoneyhouseError, ProjectError, each_of, suggest
from honeyhouse.hiveql.tables import INTERNAL, Table
from honeyhouse.project import modules
from honeyhouse.project.cache import cached
from honeyhouse.project.files import files_in, task_name
from honeyhouse.project.graph import Project
from honeyhouse.project.header import Header, read_defaults
from honeyhouse.project.kinds.broken import Broken
from honeyhouse.project.kinds.outside import Describe, in_place, read_outside
from honeyhouse.project.kinds.python import parse_python
from honeyhouse.project.kinds.source import read_source, source_name
from honeyhouse.project.macros import read_macros
from honeyhouse.project.nodes import Node
from honeyhouse.project.parsed import BindContext, ParsedTask
from honeyhouse.project.restricting import restricted
from honeyhouse.project.sql_files import parse_sql
from honeyhouse.roles import Role
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.survey import keep_scratch_private
from honeyhouse.settings import FILE, Settings

# From the project's folder, a file in it, its folder's defaults, the variables given and the library.
Parse = Callable[[Path, str, Header, Mapping[str, Any], Library], ParsedTask]
TASK_ENDINGS: dict[str, Parse] = {".sql": parse_sql, ".hql": parse_sql, ".py": parse_python}


def load_project(
    root: Path,
    settings: Settings,
    variables: Mapping[str, Any] | None = None,
    *,
    tasks: bool = True,
    describe: Describe = lambda _: None,
    only: Collection[str] | None = None,
    read_in_place: Collection[str] = (),
    author: Role | None = None,
) -> Project:
    """Read a project's files. `variables` win over those in the files.

    Without `tasks`, only the sources are read. With `only`, no other task files are. The sources
    that are `read_in_place` become tables that someone else fills. The tasks in an `author`'s draft
    are bound under that role.
    """
    loader = _Loader(root, settings, variables or {})
    loader.read_sources(read_in_place)
    if tasks:
        loader.read_outside_tables(describe)
        loader.read_macros()
        loader.parse_tasks(only)
        loader.bind_tasks(author)
    return Project(root, settings, loader.nodes, loader.library, is_whole=tasks and only is None)


def cached_project(
    root: Path, settings: Settings, describe: Describe, read_in_place: Collection[str] = ()
) -> Project:
    """The whole project, which is parsed again only when one of its files has changed."""
    # A server, and not a file, has the columns of such a table.
    if not all(table.columns for table in settings.tables.values()):
        return load_project(root, settings, describe=describe, read_in_place=read_in_place)

    def parts() -> tuple[Mapping[str, Node], Library]:
        project = load_project(root, settings, read_in_place=read_in_place)
        return project.nodes, project.library

    nodes, library = cached(
        root,
        root / "var/cache/project",
        parts,
        # A long-lived process may hold older settings than the file has.
        key=repr(
            (
                settings.timezone,
                settings.vars,
                settings.tables,
                settings.switched_over,
                sorted(read_in_place),
                modules.code_of_all(root),
            )
        ),
        # An error may be a missing package, which is mended with no change of the files.
        is_kept=lambda made: not any(node.is_broken for node in made[0].values()),
    )
    return Project(root, settings, nodes, library, is_whole=True)


class _Loader:
    """Gathers the nodes, each after those that it reads."""

    def __init__(self, root: Path, settings: Settings, variables: Mapping[str, Any]) -> None:
        self.nodes: dict[str, Node] = {}
        self.library = Library()
        self._root = root
        self._settings = settings
        self._variables = variables
        self._parsed: dict[str, ParsedTask] = {}
        # By the node's name.
        self._files: dict[str, str] = {}
        # The node behind each table's and view's name, and behind each published name.
        self._makers: dict[str, str] = {}
        self._publishers: dict[str, str] = {}
        # By a task's former name.
        self._heirs: dict[str, str] = {}
        self._defaults = {root: Header(vars=settings.vars)}

    def read_sources(self, read_in_place: Collection[str]) -> None:
        paths = files_in(self._root / "schemas", ".json")
        for stem, file in self._named(paths, str.lower).items():
            name = source_name(self._root / file)
            try:
                if name != stem and self._files.setdefault(name, file) != file:
                    error = ProjectError(f'{self._files[name]} already writes the table "{name}"')
                    self._break(file, file, error)
                    continue
                self._claim(name, [name, f"{name}_rejects"])
                home = (self._root, self._settings.vars)
                source = read_source(self._root / file, file, self._settings.timezone, home)
                self._add(in_place(source) if name in read_in_place else source)
            except HoneyhouseError as error:
                self._break(name, file, error)

    def read_outside_tables(self, describe: Describe) -> None:
        for written, declared in self._settings.tables.items():
            name = written.lower()
            try:
                self._files.setdefault(name, FILE)
                if name in self._makers:
                    raise ProjectError(f'tables: the project itself makes the table "{name}"')
                self._makers[name] = name
                self._add(read_outside(name, declared, describe))
            except HoneyhouseError as error:
                self._break(FILE if name in self.nodes else name, FILE, error, is_outside=True)

    def read_macros(self) -> None:
        macros, errors = read_macros(self._root, {**self._settings.vars, **self._variables})
        self.library.functions = macros.functions
        for file, error in errors.items():
            self._break(file, file, error)

    def parse_tasks(self, only: Collection[str] | None) -> None:
        paths = files_in(self._root / "sql", *TASK_ENDINGS)
        found: dict[str, ParsedTask] = {}
        for name, file in self._named(paths, task_name).items():
            if only is not None and file not in only:
                continue
            path = self._root / file
            try:
                parse = TASK_ENDINGS[path.suffix.lower()]
                found[name] = parse(
                    self._root, file, self._defaults_of(path.parent), self._variables, self.library
                )
            except HoneyhouseError as error:
                self._break(name, file, error)
        keep_scratch_private([parsed.file.survey for parsed in found.values()])
        for name, parsed in found.items():
            try:
                self._claim(name, parsed.own_names)
                self._claim_published(name, parsed.file.header, parsed.own_names - parsed.file.survey.views)
                self._parsed[name] = parsed
            except HoneyhouseError as error:
                self._break(name, parsed.file.path, error)

    def bind_tasks(self, author: Role | None) -> None:
        declarers: dict[str, str] = {}
        for name, parsed in self._parsed.items():
            for table in parsed.file.survey.declares:
                declarers.setdefault(table, name)
        self._makers = declarers | self._makers
        needs = {name: self._needs(name, declarers) for name in self._parsed}
        declared: dict[str, Table] = {}
        drafted: set[str] = set()
        makers = {name: name for name in self._files} | self._makers
        for name in self._in_order(needs):
            parsed = self._parsed.pop(name)
            file = parsed.file
            inputs = parsed.wants - parsed.own_names
            if any(self.nodes[each].is_broken for each in needs[name] if each in self.nodes):
                self._break(name, file.path, None, inputs | needs[name])
                continue
            library = self.library.branch()
            if author and file.path in author.draft:
                drafted |= parsed.own_names
                library = restricted(self.library, author, drafted)
                # With other code than anyone else's, what it builds is never taken over.
                library.used.add(author.key)
                # The role's conditions may call these, and so a change of one may change its rows.
                library.used.update(each.code for each in self.library.functions.values())
            owned = file.survey.filled | {
                table for table in file.survey.declares if self._makers[table] == name
            }
            try:
                node = parsed.to_node(
                    BindContext(library, self._settings.timezone, declared, frozenset(owned), makers)
                )
                self._claim_published(name, node.header, [table.name for table in node.tables])
                self._claim_history(name, node.header)
            except HoneyhouseError as error:
                self._break(name, file.path, error, inputs)
                continue
            if node.header.publish and node.header.publish.existing and self._settings.switched_over is False:
                node = replace(node, header=node.header.model_copy(update={"publish": None}))
            self._add(node)
            self.library.views.update({view: library.views[view] for view in file.survey.views})

    def _named(self, paths: Iterable[Path], name_of: Callable[[str], str]) -> dict[str, str]:
        """The files that may be read, by the names of their nodes. The others become broken nodes.

        Of two files with one name, either may be the copy. So neither is allowed to write the table.
        """
        by_name: dict[str, list[str]] = {}
        for path in paths:
            by_name.setdefault(name_of(path.stem), []).append(path.relative_to(self._root).as_posix())
        usable = {}
        for name, files in by_name.items():
            holder = self._files.setdefault(name, files[0])
            for file in files:
                if file != holder:
                    error = ProjectError(f'{holder} already has the name "{name}"', remedy="Rename one.")
                    self._break(file, file, error)
                elif len(files) > 1:
                    error = ProjectError(f'{files[1]} has the name "{name}" too', remedy="Rename one.")
                    self._break(name, file, error)
                elif not re.fullmatch(rf"(?!{INTERNAL})[a-z0-9][a-z0-9_]{{0,63}}", name):
                    remedy = (
                        f"Name the file with up to 64 letters, digits and _, not starting with {INTERNAL}."
                    )
                    error = ProjectError(f'"{Path(file).stem}" cannot name a table', remedy=remedy)
                    self._break(name, file, error)
                else:
                    usable[name] = file
        return usable

    def _claim(self, node: str, tables: Iterable[str]) -> None:
        for table in sorted(tables):
            maker = self._makers.setdefault(table, node)
            if maker != node:
                self._clash(maker, node, f'writes the table "{table}"', "Each table has one writer.")

    def _claim_published(self, node: str, header: Header, tables: Iterable[str]) -> None:
        if not header.publish:
            return
        connection = header.publish.connection
        if connection and connection not in self._settings.connections:
            remedy = suggest(connection, self._settings.connections)
            raise ProjectError(f'there is no connection "{connection}" in {FILE}', remedy=remedy)
        for table in sorted(tables):
            name = header.publish.recorded_as(table).lower()
            if name.startswith((INTERNAL, "sqlite_")):
                raise ProjectError(f'"{name}" is a name that the database keeps for itself')
            publisher = self._publishers.setdefault(name, node)
            if publisher != node:
                self._clash(publisher, node, f'publishes the table "{name}"', None)

    def _claim_history(self, node: str, header: Header) -> None:
        if header.renamed_from:
            heir = self._heirs.setdefault(header.renamed_from, node)
            if heir != node:
                raise ProjectError(f'{self._files[heir]} is renamed from "{header.renamed_from}" already')

    def _clash(self, first: str, second: str, doing: str, remedy: str | None) -> None:
        """Refuse the second of two nodes that want one table. The first may be the copy, so it breaks too."""
        if self._parsed.pop(first, None):
            error = ProjectError(f"{self._files[second]} {doing} too", remedy=remedy)
            self._break(first, self._files[first], error)
        raise ProjectError(f"{self._files[first]} already {doing}", remedy=remedy)

    def _add(self, node: Node) -> None:
        self.nodes[node.name] = node
        self.library.tables.update({table.name: table for table in node.tables})
        self.library.former_names.update(node.former_names)

    def _break(
        self,
        name: str,
        file: str,
        error: HoneyhouseError | None,
        inputs: Iterable[str] = (),
        *,
        is_outside: bool = False,
    ) -> None:
        """Add a node that cannot run. Without an `error`, that is for something which it reads."""
        errors = each_of(error) if error else ()
        if errors and name != file:
            self._makers.setdefault(name, name)
        self.nodes[name] = Broken(
            name=name,
            file=file,
            errors=tuple(each.at(file) for each in errors),
            brings_data=is_outside or file.startswith("schemas/"),
            is_outside=is_outside,
            would_read=frozenset(inputs),
            would_write=frozenset(table for table, maker in self._makers.items() if maker == name),
        )

    def _defaults_of(self, folder: Path) -> Header:
        if folder not in self._defaults:
            self._defaults[folder] = read_defaults(self._root, folder, self._defaults_of(folder.parent))
        return self._defaults[folder]

    def _needs(self, name: str, declarers: Mapping[str, str]) -> set[str]:
        """The nodes that must be bound before a task can be."""
        needed = set()
        wants = self._parsed[name].wants - self._viewed_early(name)
        # Whoever reads a view of a file of DDL waits, in that file's place, for the tables beneath.
        for maker in {self._makers.get(table, name) for table in wants} - {name}:
            if maker in self._parsed and wants & self._parsed[maker].file.survey.views:
                wants = wants | self._viewed_early(maker)
        for table in wants:
            if self._makers.get(table) == name:
                # A table that a script fills and does not create must first have been declared.
                needed.add(declarers.get(table, name))
            else:
                needed.add(self._makers.get(table, name))
        return needed - {name}

    def _viewed_early(self, name: str) -> set[str]:
        """The tables that a file of DDL creates, and makes views of, before the scripts that fill them.

        Those scripts wait for the file. So the views' readers wait for them, and the file does not.
        """
        survey = self._parsed[name].file.survey
        early = set()
        for table in survey.declares & survey.wants:
            filler = self._parsed.get(self._makers[table])
            if filler and table in filler.wants and not survey.fills:
                early.add(table)
        return early

    def _in_order(self, needs: dict[str, set[str]]) -> list[str]:
        """The parsed tasks, each after those that it needs. Those in a cycle are broken, and left out."""
        while True:
            graph = {name: sorted(needs[name] & self._parsed.keys()) for name in self._parsed}
            try:
                return list(graphlib.TopologicalSorter(graph).static_order())
            except graphlib.CycleError as found:
                cycle: list[str] = found.args[1]
                for name in cycle[1:]:
                    error = ProjectError(f"these tasks read each other in a circle: {' -> '.join(cycle)}")
                    self._break(name, self._parsed.pop(name).file.path, error)
