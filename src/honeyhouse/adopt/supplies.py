"""Finding the tables that are to be sources, and how each got its rows."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from honeyhouse.adopt.catalog import Catalog, Definition
from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.folder import Place
from honeyhouse.adopt.statements import Kind, Statement, full_name, without_comments
from honeyhouse.adopt.steps import SqoopCall

_LOAD = re.compile(r"""(?is)load\s+data\s+(local\s+)?inpath\s*['"](.*?)['"]\s*(overwrite)?""")
_LOCATION = re.compile(r"""(?i)\blocation\s*['"](.*?)['"]""")
_PARTITION = re.compile(r"(?is)\bpartition\s*\((.*?)\)")


@dataclass
class Supply:
    """How a table gets its rows: by LOAD DATA or ADD PARTITION, and from Sqoop."""

    table: str
    statements: list[Statement] = field(default_factory=list)
    imports: list[SqoopCall] = field(default_factory=list)
    # The statements that read it, if nothing here supplies it.
    readers: list[Statement] = field(default_factory=list)

    @property
    def place(self) -> Place:
        """Where it is first loaded, read or imported."""
        statements = self.statements + self.readers
        return statements[0].place if statements else self.imports[0].place

    @property
    def is_appended(self) -> bool:
        """Whether LOAD DATA adds to what is there, and does not overwrite it."""
        loads = (_LOAD.match(without_comments(each.text)) for each in self.statements)
        return any(load and not load[3] for load in loads)

    @property
    def partition_values(self) -> dict[str, str]:
        """What the first statement or import that says so gives each partition column."""
        for each in self.statements:
            if spec := _PARTITION.search(without_comments(each.text)):
                pairs = (pair.partition("=") for pair in spec[1].split(","))
                return {name.strip(" `\n").lower(): value.strip(" '\"\n") for name, _, value in pairs}
        for options in (call.options for call in self.imports):
            if keys := options.get("--hcatalog-partition-keys"):
                values = options.get("--hcatalog-partition-values", "")
                return dict(zip(keys.lower().split(","), values.split(","), strict=False))
            if key := options.get("--hive-partition-key"):
                return {key.lower(): options.get("--hive-partition-value", "")}
            if pairs_in_path := re.findall(r"/(\w+)=([^/]*)", options.get("--target-dir", "")):
                return dict(pairs_in_path)
        return {}


def find_supplies(
    statements: Sequence[Statement],
    imports: Iterable[SqoopCall],
    filled: Collection[str],
    catalog: Catalog,
    findings: Findings,
) -> list[Supply]:
    """The tables that are to be sources. `filled` are those that SQL writes."""
    supplies: dict[str, Supply] = {}
    for each in statements:
        if each.kind in (Kind.LOAD, Kind.ADD_PARTITION) and each.writes[0] not in filled:
            supplies.setdefault(each.writes[0], Supply(each.writes[0])).statements.append(each)
    for each in statements:
        for table in sorted(each.reads - set(filled)) if each.kind is Kind.WRITE else ():
            if catalog.definition(table):
                supplies.setdefault(table, Supply(table)).readers.append(each)
    folders = {folder: table for table in catalog.names for folder in _own_folder(catalog.definition(table))}
    for table, supply in supplies.items():
        folders |= dict.fromkeys(_own_folder(catalog.definition(table)), table)
        folders |= {_folder(path): table for each in supply.statements if (path := path_of(each))}
    for call in imports:
        if imported := _imported_table(call, folders):
            supplies.setdefault(imported, Supply(imported)).imports.append(call)
        else:
            findings.problem(
                call.place,
                "no table is loaded from what Sqoop imports here."
                ' If it is needed, write a descriptor of type "database".',
            )
    return list(supplies.values())


def _own_folder(definition: Definition | None) -> list[str]:
    found = _LOCATION.search(definition.create.code) if definition else None
    return [_folder(found[1])] if found else []


def path_of(statement: Statement) -> str:
    """Where a statement takes its files from."""
    text = without_comments(statement.text)
    if load := _LOAD.match(text):
        return load[2]
    location = _LOCATION.search(text)
    return location[1] if location else ""


def _folder(path: str) -> str:
    """A path without its server, or a glob at its end."""
    return posixpath.normpath(re.sub(r"^\w+://[^/]*|/[^/]*\*[^/]*$", "", path))


def _imported_table(call: SqoopCall, folders: dict[str, str]) -> str | None:
    options = call.options
    if "--hive-import" in options or "--hcatalog-table" in options:
        name = options.get("--hive-table") or options.get("--hcatalog-table") or options.get("--table", "")
        return full_name(
            name, options.get("--hive-database") or options.get("--hcatalog-database", "").lower()
        )
    target = _folder(
        options.get("--target-dir") or f"{options.get('--warehouse-dir')}/{options.get('--table')}"
    )
    table_folder = re.sub(r"(/\w+=[^/]*)+$", "", target)
    # A table with no LOCATION lies in its database's folder.
    managed = re.search(r"/(\w+)\.db/(\w+)$", table_folder)
    return (
        folders.get(target)
        or folders.get(table_folder)
        or (managed and full_name(managed[2], managed[1].lower()))
    )
