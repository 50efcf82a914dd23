"""Drafting a descriptor, for a table that LOAD DATA or Sqoop fills, or that nothing here does."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from honeyhouse.adopt import row_formats
from honeyhouse.adopt.catalog import Catalog, Definition
from honeyhouse.adopt.connections import Connections
from honeyhouse.adopt.days import DIGIT, UNKNOWN, Day, Days, parts_of_date
from honeyhouse.adopt.drafts import Draft
from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.imports import database_version
from honeyhouse.adopt.statements import Kind
from honeyhouse.adopt.supplies import Supply, path_of
from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.hiveql.tables import Column

_PARTITION_SHAPES = {
    ("yyyy-MM-dd",): "day",
    ("yyyyMMdd",): "day",
    ("yyyy-MM-dd", "HH"): "hour",
    ("yyyyMMdd", "HH"): "hour",
    ("yyyy", "MM", "dd"): "day",
    ("yyyy", "MM", "dd", "HH"): "hour",
}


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
        return definition is not None and definition.is_partitioned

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
            for other in [each.place for each in supply.statements] + [each.place for each in supply.imports]:
                if other.file != place.file:
                    self.findings.problem(other, f"{supply.table} has no descriptor yet: see {place}.")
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
        if supply.imports:
            sources = {
                "database": database_version(supply, definition, self.days, self.connections, self.findings)
            }
            if supply.statements:
                # So that the days which Sqoop has imported can be loaded from its files.
                mode = {} if supply.is_appended else {"mode": "snapshot"}
                sources["files"] = mode | row_formats.file_version(definition)
            return descriptor | {"sources": sources}
        if not supply.is_appended and any(each.kind is Kind.LOAD for each in supply.statements):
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
        values = supply.partition_values
        # Where no script gives the day, as when others add the partitions, the names must tell.
        if not self.days.days_in("".join(values.values())):
            parts = parts_of_date(names)
            values = values or {names[0]: self.usual_day}
            values |= {name: self.days.spell(Day(), field) for name, field in parts.items()}
        patterns = tuple(self._pattern(values.get(name, "")) for name in names)
        if patterns not in _PARTITION_SHAPES:
            raise ProjectError(
                f"the partitions of {supply.table}, ({', '.join(names)}), are not one day or one hour",
                remedy="Name it under `tables:` in warehouse.yaml, and a cluster reads it where it is.",
            )
        keys: dict[str, Any] = {"partition": _PARTITION_SHAPES[patterns]}
        keys["partition_column"] = names[0] if len(names) == 1 else names
        if patterns[0] == "yyyyMMdd":
            keys["partition_format"] = patterns[0]
        return keys

    def _pattern(self, value: str) -> str:
        """The pattern of a partition's value, which a file that no script runs has as one real day."""
        value = re.sub(r"^\d{4}(-?)\d\d\1\d\d$", r"yyyy\1MM\1dd", value)
        return self.days.pattern_of(value)

    def _inbox(self, supply: Supply, descriptor: dict[str, Any]) -> dict[str, str]:
        """Where the files arrive, and how their day is told."""
        own = f"inbox/{supply.table.rpartition('.')[2]}"
        loads = [each for each in supply.statements if each.kind is Kind.LOAD]
        if not loads:
            if descriptor["partition"] != "day":
                return {"inbox": f"{own}/*"} if descriptor["partition"] == "none" else {}
            columns = descriptor["partition_column"]
            if isinstance(columns, list):
                year, month, day = columns
                return {"inbox": f"{own}/*/*/*/*", "file_date": f"{year}=yyyy/{month}=MM/{day}=dd/"}
            folder = f"{columns}={descriptor.get('partition_format', 'yyyy-MM-dd')}/"
            return {"inbox": f"{own}/*/*", "file_date": folder}
        path = path_of(loads[0]).replace("${env:", "${").rstrip("/")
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
        partition_days = self.days.days_in("".join(supply.partition_values.values())) or [Day()]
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
