"""Drafting a descriptor, for a table that LOAD DATA or Sqoop fills, or that nothing here does."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlglot
from sqlglot import exp

from honeyhouse.adopt import row_formats
from honeyhouse.adopt.catalog import Catalog, Definition
from honeyhouse.adopt.connections import Connections, password_variable
from honeyhouse.adopt.days import DIGIT, UNKNOWN, Day, Days
from honeyhouse.adopt.drafts import Draft
from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.folder import Place
from honeyhouse.adopt.jobs import is_first_load
from honeyhouse.adopt.statements import Kind, Statement, full_name, without_comments
from honeyhouse.adopt.steps import SqoopCall
from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.hiveql.tables import Column
from honeyhouse.periods import Grain

_LOAD = re.compile(r"""(?is)load\s+data\s+(local\s+)?inpath\s*['"](.*?)['"]\s*(overwrite)?""")
_LOCATION = re.compile(r"""(?i)\blocation\s*['"](.*?)['"]""")
_PARTITION = re.compile(r"(?is)\bpartition\s*\((.*?)\)")
_PARTITION_SHAPES = {
    ("yyyy-MM-dd",): "day",
    ("yyyyMMdd",): "day",
    ("yyyy-MM-dd", "HH"): "hour",
    ("yyyyMMdd", "HH"): "hour",
}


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
        return [
            *(each.place for each in self.statements + self.readers),
            *(each.place for each in self.imports),
        ][0]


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
        folders |= {_folder(path): table for each in supply.statements if (path := _path_of(each))}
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


def _path_of(statement: Statement) -> str:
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


@dataclass(frozen=True)
class SourceWriter:
    """Drafts descriptors. `usual_day` is the period's day, as most of the scripts spell it."""

    days: Days
    catalog: Catalog
    connections: Connections
    findings: Findings
    usual_day: str

    def is_dated(self, supply: Supply) -> bool:
        """Whether the table has a partition for each day."""
        definition = self.catalog.definition(supply.table)
        return definition is not None and bool(re.search(r"(?i)partitioned\s+by", definition.create.code))

    def draft(self, supply: Supply, name: str) -> Draft | None:
        """The descriptor of a table. If there can be none, that is among the findings."""
        definition = self.catalog.definition(supply.table)
        try:
            if definition is None:
                raise ProjectError(
                    f"there is no CREATE TABLE for {supply.table}",
                    remedy="Put what SHOW CREATE TABLE prints into a .sql file, and adopt again.",
                )
            descriptor = self._descriptor(supply, definition)
        except HoneyhouseError as error:
            place = definition.create.place if definition else supply.place
            self.findings.problem(place, f"{error.cause}. {error.remedy or ''}".strip())
            for file in {each.place.file for each in supply.statements} | {
                each.place.file for each in supply.imports
            }:
                if file != place.file:
                    self.findings.remark(
                        file, f"No descriptor could be written for {supply.table}: see {place}."
                    )
            return None
        made_from = [*definition.files, *(file for each in supply.statements for file in each.files)]
        made_from += (file for call in supply.imports for file in (call.place.file, *call.callers))
        path = f"schemas/{name}.json"
        return Draft(path, _as_json(descriptor), made_from, {1: definition.create.place}, [supply.table])

    def _descriptor(self, supply: Supply, definition: Definition) -> dict[str, Any]:
        descriptor: dict[str, Any] = {"$schema": "../descriptor.schema.json"}
        if definition.comment:
            descriptor["description"] = definition.comment
        descriptor["table"] = supply.table
        descriptor |= self._partitioning(supply, definition.shape()[1])
        loads = (_LOAD.match(without_comments(each.text)) for each in supply.statements)
        is_appended = any(load and not load[3] for load in loads)
        if supply.imports:
            sources = {"database": self._database_version(supply, definition)}
            if supply.statements:
                # So that the days which Sqoop has imported can be loaded from its files.
                mode = {} if is_appended else {"mode": "snapshot"}
                sources["files"] = mode | row_formats.file_version(definition)
            return descriptor | {"sources": sources}
        if not is_appended and any(each.kind is Kind.LOAD for each in supply.statements):
            descriptor["mode"] = "snapshot"
        if not supply.statements:
            self.findings.remark(
                definition.create.place.file,
                f"Nothing here fills {supply.table}, so it is a source to be loaded.",
            )
        if row_formats.is_unreadable(definition):
            self.findings.remark(
                definition.create.place.file,
                f"The files of {supply.table} are in a format that only a cluster reads."
                " Elsewhere, load a copy in Parquet.",
            )
        descriptor |= self._inbox(supply, descriptor)
        return descriptor | {"sources": {"v1": row_formats.file_version(definition)}}

    def _partitioning(self, supply: Supply, partition_by: Sequence[Column]) -> dict[str, Any]:
        if not partition_by:
            return {"partition": "none"}
        names = [column.name for column in partition_by]
        values = self._partition_values(supply) or {names[0]: self.usual_day}
        patterns = tuple(self._pattern(values.get(name, "")) for name in names)
        if patterns not in _PARTITION_SHAPES:
            raise ProjectError(
                f"the partitions of {supply.table}, ({', '.join(names)}), are not one day or one hour",
                remedy="Name it under `tables:` in warehouse.yaml, and a cluster reads it where it is.",
            )
        keys: dict[str, Any] = {"partition": _PARTITION_SHAPES[patterns]}
        keys["partition_column"] = names[0] if len(names) == 1 else names
        if patterns[0] != "yyyy-MM-dd":
            keys["partition_format"] = patterns[0]
        return keys

    def _pattern(self, value: str) -> str:
        """The pattern of a partition's value, which a file that no script runs has as one real day."""
        value = re.sub(r"^\d{4}(-?)\d\d\1\d\d$", r"yyyy\1MM\1dd", value)
        return self.days.pattern_of(value)

    def _partition_values(self, supply: Supply) -> dict[str, str]:
        for each in supply.statements:
            if spec := _PARTITION.search(without_comments(each.text)):
                pairs = (pair.partition("=") for pair in spec[1].split(","))
                return {name.strip(" `\n").lower(): value.strip(" '\"\n") for name, _, value in pairs}
        for options in (call.options for call in supply.imports):
            if key := options.get("--hive-partition-key"):
                return {key.lower(): options.get("--hive-partition-value", "")}
            if pairs_in_path := re.findall(r"/(\w+)=([^/]*)", options.get("--target-dir", "")):
                return dict(pairs_in_path)
        return {}

    def _inbox(self, supply: Supply, descriptor: dict[str, Any]) -> dict[str, str]:
        """Where the files arrive, and how their day is told."""
        own = f"inbox/{supply.table.rpartition('.')[2]}"
        loads = [each for each in supply.statements if each.kind is Kind.LOAD]
        if not loads:
            if descriptor["partition"] != "day":
                return {"inbox": f"{own}/*"} if descriptor["partition"] == "none" else {}
            folder = f"{descriptor['partition_column']}={descriptor.get('partition_format', 'yyyy-MM-dd')}/"
            return {"inbox": f"{own}/*/*", "file_date": folder}
        path = _path_of(loads[0]).replace("${env:", "${").rstrip("/")
        parts = path.split("/")
        is_file = "*" in parts[-1] or bool(re.search(r"\.\w+$", parts[-1]))
        is_local = loads[0].begins(r"load\s+data\s+local") and not re.search(UNKNOWN, path)
        dated = [at for at, part in enumerate(parts) if re.search(DIGIT, part)]
        if not is_local:
            parts = [own, *parts[dated[0] if dated else len(parts) - is_file :]]
        inbox = re.sub(
            f"(?:{DIGIT}[-_]?)*{DIGIT}|{UNKNOWN}", "*", "/".join(parts if is_file else [*parts, "*"])
        )
        file_date = self._file_date(path, is_file=is_file)
        if descriptor["partition"] == "none" and not (file_date and "/" in file_date):
            return {"inbox": inbox}
        partition_days = self.days.days_in("".join(self._partition_values(supply).values())) or [Day()]
        if not file_date or self.days.days_in(path) != partition_days:
            self.findings.remark(
                loads[0].place.file,
                f"The files of {supply.table} do not tell their day, so load them with --date.",
            )
            return {}
        return {"inbox": inbox, "file_date": file_date}

    def _file_date(self, path: str, *, is_file: bool) -> str | None:
        """The pattern of the last whole date in a path. One that is a folder's has a / in it."""
        for start in reversed([found.start() for found in re.finditer(f"(?<!{DIGIT}){DIGIT}", path)]):
            rest = path[start:]
            date = re.match(f"[^*]*{DIGIT}", rest)
            pattern = self.days.pattern_of(date[0]) if date else ""
            if date and all(pattern.count(letters) == 1 for letters in ("yyyy", "MM", "dd")):
                after = rest[date.end() :]
                is_in_name = is_file and "/" not in after
                return pattern if is_in_name else f"{pattern}{after.partition('/')[0]}/"
        return None

    def _database_version(self, supply: Supply, definition: Definition) -> dict[str, Any]:
        call, *others = sorted(supply.imports, key=is_first_load)
        for other in others:
            if _words(_query_of(other)) != _words(_query_of(call)):
                self.findings.problem(
                    other.place,
                    f"it imports {supply.table} by another query than {call.place} does, which was taken."
                    " Load the files of the day on which this one ran, with `load --date`.",
                )
        options = call.options
        connection = self.connections.name_of(call)
        self.findings.remark(call.place.file, f"Put the password in {password_variable(connection)}.")
        version: dict[str, Any] = {"type": "database", "connection": connection}
        query = _query_of(call)
        pulled = " ".join(query.split())
        if self.is_dated(supply) and not self.days.days_in(query) and "--incremental" not in options:
            # A query that names its period is pulled when the period has ended, as cron pulled it.
            rows = f"({pulled}) pulled" if query else options.get("--table")
            pulled = f"SELECT *, '{self.days.spell(Day(), '%Y-%m-%d')}' AS pulled_for FROM {rows}"
        if pulled:
            version["query"] = self.days.as_template(pulled, Grain.DAY, is_hiveql=False)
        else:
            version["table"] = options.get("--table", "")
        if "--incremental" in options:
            version |= {"mode": "append", "cursor": options.get("--check-column", "")}
            if key := options.get("--merge-key"):
                version["key"] = key
        fields = row_formats.fields_of(definition)
        # Sqoop's files have no header, so Hive takes their columns by position.
        for each, selected in zip(fields, _selected(self.days.sample(query)), strict=False):
            if selected != each["name"]:
                each["from"] = selected
        return version | {"ref": fields}


def _query_of(call: SqoopCall) -> str:
    """The SELECT that Sqoop runs, or nothing if it reads a whole table."""
    options = call.options
    if query := options.get("--query"):
        conditions = r"(?:\$CONDITIONS|\$\{env:CONDITIONS\})"
        query = re.sub(rf"(?i)\s+and\s+{conditions}|{conditions}\s+and\s+", " ", query)
        return re.sub(conditions, "1 = 1", re.sub(rf"(?i)\s+where\s+{conditions}\s*$", "", query)).strip()
    if "--columns" not in options and "--where" not in options:
        return ""
    where = f" WHERE {options['--where']}" if "--where" in options else ""
    return f"SELECT {options.get('--columns', '*')} FROM {options.get('--table')}{where}"


def _words(query: str) -> list[str]:
    return re.sub(r"\s+where\s+1\s*=\s*1$", "", query.lower()).replace(",", " , ").split()


def _selected(query: str) -> list[str]:
    """The names of a MySQL query's columns, as far as it gives them."""
    try:
        tree = sqlglot.parse_one(query, dialect="mysql") if query else None
    except sqlglot.errors.SqlglotError:
        return []
    if not isinstance(tree, exp.Query) or tree.is_star:
        return []
    if not all(isinstance(each, exp.Alias | exp.Column) for each in tree.selects):
        raise ProjectError(
            "a column of Sqoop's query has no name", remedy="Give it one with AS, and adopt again."
        )
    return [name.lower() for name in tree.named_selects]


def _as_json(descriptor: dict[str, Any]) -> str:
    """Indented, with each field on one line."""

    def written(value: Any, indent: str) -> str:
        inner = f"{indent}  "
        if isinstance(value, dict):
            lines = (f"{inner}{json.dumps(key)}: {written(each, inner)}" for key, each in value.items())
            return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
        if isinstance(value, list) and isinstance(value[0], dict):
            return (
                "[\n"
                + ",\n".join(inner + json.dumps(each, ensure_ascii=False) for each in value)
                + f"\n{indent}]"
            )
        return json.dumps(value, ensure_ascii=False)

    return written(descriptor, "") + "\n"
