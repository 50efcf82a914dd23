"""Drafting a task for each `sqoop export`: the rows that it sent, published into the same table."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from honeyhouse.adopt.catalog import Catalog
from honeyhouse.adopt.connections import Connections, password_variable
from honeyhouse.adopt.days import Days
from honeyhouse.adopt.drafts import Draft, Names, header
from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.statements import full_name
from honeyhouse.adopt.steps import Run, SqoopCall
from honeyhouse.adopt.tasks import grain_of, schedule_of
from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.periods import Grain

_LOCATION = re.compile(r"""(?i)\blocation\s*['"](?:\w+://[^/]*)?(.*?)/*['"]""")


@dataclass(frozen=True)
class ExportWriter:
    """Drafts the tasks. `tables` are all that the project will have."""

    days: Days
    catalog: Catalog
    connections: Connections
    findings: Findings
    tables: Collection[str]

    def drafts(self, calls: Sequence[tuple[SqoopCall, Run]], names: Names) -> list[Draft]:
        """One for each table that is exported into."""
        by_destination: dict[tuple[str | None, ...], list[tuple[SqoopCall, Run]]] = {}
        for call, run in calls:
            destination = tuple(map(call.options.get, ("--connect", "--table", "--export-dir")))
            by_destination.setdefault(destination, []).append((call, run))
        found = []
        for alike in by_destination.values():
            try:
                found.append(self._draft(alike, names))
            except HoneyhouseError as error:
                self.findings.problem(alike[0][0].place, f"{error.cause}. {error.remedy or ''}".strip())
        return found

    def _draft(self, alike: Sequence[tuple[SqoopCall, Run]], names: Names) -> Draft:
        call = alike[0][0]
        options = call.options
        folder = re.sub(r"^\w+://[^/]*|/[^/=]*\*[^/]*$|/+$", "", options.get("--export-dir", ""))
        table = self._table(call, re.sub(r"(/\w+=[^/]*)+$", "", folder))
        connection = self.connections.name_of(call)
        publish: dict[str, Any] = {
            "existing": True,
            "connection": connection,
            "table": options.get("--table", ""),
        }
        if key := options.get("--update-key"):
            publish["key"] = _listed(key)
        schedule = schedule_of((run for _, run in alike), self.findings)
        partition = re.findall(r"/(\w+)=([^/]*)", folder)
        grain = grain_of(schedule) if partition else Grain.DAY
        keys: dict[str, Any] = {"every": str(grain)} if grain is not Grain.DAY else {}
        if schedule:
            keys["schedule"] = schedule
        keys["publish"] = publish
        sql = f"SELECT {self._columns(table, options.get('--columns'))}\nFROM {table}\n"
        if partition:
            sql += "WHERE " + " AND ".join(f"{name} = '{value}'" for name, value in partition) + "\n"
        self._explain(call, connection)
        return Draft(
            f"sql/export/{names.of(str(publish['table']).lower(), 'export_')}.sql",
            header(keys, [call.place.file]) + "\n" + self.days.as_template(sql, grain),
            [file for each, run in alike for file in (each.place.file, run.file, *each.callers)],
            {1: call.place},
            reads={table},
        )

    def _table(self, call: SqoopCall, folder: str) -> str:
        """The table whose files are in a folder: by its LOCATION, or else by the folder's name."""
        options = call.options
        if name := options.get("--hcatalog-table"):
            folder = f"{options.get('--hcatalog-database', '')}/{name}"
        for table in self.tables:
            definition = self.catalog.definition(table)
            location = _LOCATION.search(definition.create.code) if definition else None
            if location and location[1] == folder:
                return table
        *outer, name = folder.lower().replace(".db/", "/").split("/")
        alike = [table for table in self.tables if table.rpartition(".")[2] == name]
        placed = [table for table in alike if table in (full_name(name, database) for database in outer)]
        if len(placed or alike) != 1:
            raise ProjectError(
                f"no table that is adopted is known to lie in {self.days.pattern_of(folder)}",
                remedy="Write a task that selects the rows, with `publish: {existing: true}`.",
            )
        return (placed or alike)[0]

    def _columns(self, table: str, names: str | None) -> str:
        """The columns in the table's files, which its partition columns are not, under Sqoop's `names`."""
        definition = self.catalog.definition(table)
        columns, partition_by = definition.shape() if definition else ((), ())
        if names and not columns:
            return ", ".join(f"`{name}`" for name in _listed(names))
        if not (names or partition_by):
            return "*"
        theirs = _listed(names.lower()) if names else [column.name for column in columns]
        pairs = zip((column.name for column in columns), theirs, strict=False)
        return ", ".join(f"`{own}`" if own == name else f"`{own}` AS `{name}`" for own, name in pairs)

    def _explain(self, call: SqoopCall, connection: str) -> None:
        file = call.place.file
        self.findings.remark(file, f"Put the password in {password_variable(connection)}.")
        self.findings.remark(file, "Nothing is exported until switched_over is true.")
        if "--update-key" not in call.options:
            self.findings.remark(file, "With no --update-key, rows are matched by the table's primary key.")
        elif call.options.get("--update-mode") != "allowinsert":
            self.findings.remark(file, "A row with a new key is now inserted, where Sqoop only updated.")


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]
