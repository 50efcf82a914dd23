"""A descriptor, as a node. `ingest/` produces its rows, from the raw files."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from honeyhouse import config
from honeyhouse.descriptors.compile import Compiler, VersionError
from honeyhouse.descriptors.model import Descriptor, Version, read_descriptor, table_name
from honeyhouse.descriptors.queries import query_of
from honeyhouse.errors import HoneyhouseError, ProjectError, raise_all
from honeyhouse.hiveql import syntax
from honeyhouse.hiveql.functions import beyond_hive
from honeyhouse.hiveql.tables import Table
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.macros import read_macros
from honeyhouse.project.nodes import Node
from honeyhouse.scripts.library import Macro

# A project's folder and its variables, from which macros are read.
Home = tuple[Path, dict[str, Any]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Source(Node):
    """A log's table and its rejects. Its one step writes whichever partitions its files' rows fall in."""

    descriptor: Descriptor
    compiler: Compiler
    brings_data: bool = True

    @property
    def table(self) -> Table:
        """The table of its rows."""
        return self.tables[0]

    @property
    def rejects(self) -> Table:
        """The table of the records that did not fit."""
        return self.tables[1]

    @property
    def database(self) -> Version | None:
        """The version that says where to pull rows from, if they come from a database."""
        return next((each for each in self.descriptor.sources.values() if each.type == "database"), None)

    @property
    def web(self) -> Version | None:
        """The version that says where to pull articles from, if they come from the web."""
        return next((each for each in self.descriptor.sources.values() if each.type == "web"), None)


def read_source(path: Path, file: str, timezone: str, home: Home | None = None) -> Source:
    """The source of a descriptor file. Errors call it `file`."""
    return source_from(path.stem.lower(), config.read_text(path, file), file, timezone, home)


def source_name(path: Path) -> str:
    """The name of a descriptor's table. It is found even in a wrong file, whose readers must then wait."""
    with suppress(HoneyhouseError, ValueError):
        text = config.read_text(path, path.name)
        # Most descriptors name none, and JSON with comments is slow to parse.
        written = config.parse_json(text, path.name) if "table" in text else None
        if isinstance(written, dict) and isinstance(written.get("table"), str):
            return table_name(written["table"])
    return path.stem.lower()


def _macros(descriptor: Descriptor, home: Home | None) -> dict[str, Macro]:
    """The SQL macros that a descriptor calls. Most call none, and then `macros/` is not read."""
    statements = [statement for each in descriptor.expressions for statement in syntax.parse(each)]
    if not (home and beyond_hive(statements)):
        return {}
    library, errors = read_macros(*home, python=False)
    called = (library.functions[name] for each in statements for name in sorted(library.calls(each)))
    macros = {each.name: each for each in called if isinstance(each, Macro)}
    if beyond_hive([*statements, *(each.body for each in macros.values())]) - macros.keys():
        raise_all(list(errors.values()))
    return macros


def source_from(name: str, text: str, file: str, timezone: str, home: Home | None = None) -> Source:
    """The source of a descriptor's text."""
    descriptor = read_descriptor(text, file)
    name = descriptor.table or name
    try:
        macros = _macros(descriptor, home)
        compiler = Compiler(name, descriptor, timezone, macros)
        tables = (compiler.table, compiler.rejects)
        if home:
            # A fault in a query's Jinja is found now, and not at the next pull.
            for version in descriptor.sources.values():
                query_of(descriptor, version, home[1])
    except VersionError as error:
        raise error.at(file, config.locate(text, ["sources", error.version])) from None
    except ProjectError as error:
        raise error.at(file) from None
    return Source(
        name=name,
        file=file,
        tables=tables,
        grace=descriptor.grace,
        code=code_hash(descriptor.parsing_keys(), timezone, *(each.code for each in macros.values())),
        description=descriptor.description,
        column_descriptions=_column_descriptions(descriptor),
        descriptor=descriptor,
        compiler=compiler,
    )


def _column_descriptions(descriptor: Descriptor) -> dict[str, str]:
    """What each field says of itself. A custom field's member goes by its key, unless it has a name."""
    fields = [field for version in descriptor.sources.values() for field in version.ref]
    named = [(member.name or key, member) for field in fields for key, member in field.members]
    named += [(str(field.name), field) for field in fields]
    found = {name.lower(): field.description for name, field in named if field.description}
    if any(version.type == "text" and not version.read_fields for version in descriptor.sources.values()):
        found.setdefault("line", "The whole line.")
    return found
