"""A `sqoop import`, as a descriptor's version of the type `database`."""

from __future__ import annotations

import re
from typing import Any

import sqlglot
from sqlglot import exp

from honeyhouse.adopt import row_formats
from honeyhouse.adopt.catalog import Definition
from honeyhouse.adopt.connections import Connections, password_variable
from honeyhouse.adopt.days import Day, Days
from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.jobs import is_first_load
from honeyhouse.adopt.steps import SqoopCall
from honeyhouse.adopt.supplies import Supply
from honeyhouse.errors import ProjectError
from honeyhouse.periods import Grain


def database_version(
    supply: Supply, definition: Definition, days: Days, connections: Connections, findings: Findings
) -> dict[str, Any]:
    """The version that pulls what Sqoop imported. Of a first import and a daily one, the daily is taken."""
    call, *others = sorted(supply.imports, key=is_first_load)
    for other in others:
        if _words(_query_of(other)) != _words(_query_of(call)):
            findings.problem(
                other.place,
                f"it imports {supply.table} by another query than {call.place} does, which was taken."
                " Load the files of the day on which this one ran, with `load --date`.",
            )
    options = call.options
    connection = connections.name_of(call)
    findings.remark(call.place.file, f"Put the password in {password_variable(connection)}.")
    version: dict[str, Any] = {"type": "database", "connection": connection}
    query = _query_of(call)
    pulled = " ".join(query.split())
    if definition.is_partitioned and not days.days_in(query) and "--incremental" not in options:
        # A query that names its period is pulled when the period has ended, as cron pulled it.
        rows = f"({pulled}) pulled" if query else options.get("--table")
        pulled = f"SELECT *, '{days.spell(Day(), '%Y-%m-%d')}' AS pulled_for FROM {rows}"
    if pulled:
        version["query"] = days.as_template(pulled, Grain.DAY, is_hiveql=False)
    else:
        version["table"] = options.get("--table", "")
    if "--incremental" in options:
        version |= {"mode": "append", "cursor": options.get("--check-column", "")}
        if key := options.get("--merge-key"):
            version["key"] = key
    fields = row_formats.fields_of(definition)
    # Sqoop's files have no header, so Hive takes their columns by position.
    for each, selected in zip(fields, _selected(days.sample(query)), strict=False):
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
