"""SHOW TABLES, SHOW PARTITIONS and DESCRIBE, which the ledger answers, and the wording of EXPLAIN."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql.tables import INTERNAL, Column
from honeyhouse.periods import ALWAYS, describe_periods
from honeyhouse.phrases import counted
from honeyhouse.project.graph import Project
from honeyhouse.scripts.library import Library
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable

if TYPE_CHECKING:
    import pyarrow as pa

_COMMENTS = r"(?:\s++|--[^\n]*+|/\*.*?\*/)*+"
_START = re.compile(rf"{_COMMENTS}(show|describe|desc|explain)\b", re.IGNORECASE | re.DOTALL)
_NAME = r"((?:`?\w+`?\.)?`?\w+`?)"
_END = rf"{_COMMENTS}(?:;{_COMMENTS})*+"
_TABLES = re.compile(
    rf"""\s+tables(?:\s+(?:in|from)\s+`?(\w+)`?)?(?:\s+(?:like\s+)?['"]([^'"]*)['"])?{_END}""", re.I | re.S
)
_PARTITIONS = re.compile(rf"\s+partitions\s+{_NAME}{_END}", re.I | re.S)
_DESCRIBED = re.compile(rf"\s+(?:(?:extended|formatted|table)\s+)?{_NAME}{_END}", re.I | re.S)
_KNOWN = "Write SHOW TABLES [IN db] [LIKE 'a*'], SHOW PARTITIONS t, DESCRIBE t, or EXPLAIN before a query."
# From a table to the meanings of its columns.
Meanings = Callable[[Project, str], Mapping[str, str]]


def is_inspection(sql: str) -> bool:
    """Whether a statement asks about the warehouse, and not for its rows."""
    return bool(_START.match(sql))


def explained(sql: str) -> str | None:
    """The query after EXPLAIN, on the lines that it had. None if the statement is another."""
    start = _START.match(sql)
    if not start or start[1].lower() != "explain":
        return None
    rest = re.sub(r"(?i)^[ \t]+(?:extended|formatted|dependency)\b", "", sql[start.end() :])
    return "\n" * start[0].count("\n") + rest


def inspect(sql: str, project: Project, ledger: Ledger, meanings: Meanings) -> pa.RecordBatchReader:
    """The answer to a SHOW or a DESCRIBE, in the columns that Hive gives."""
    start = _START.match(sql)
    assert start
    is_show = start[1].lower() == "show"
    rest = sql[start.end() :]
    names = {*project.tables, *project.library.views, *ledger.table_names()}
    library = project.library
    names = {name for name in names if library.allows(name) and not name.startswith(INTERNAL)}
    if is_show and (asked := _TABLES.fullmatch(rest)):
        return as_rows(["tab_name"], ([name] for name in sorted(names) if _is_listed(name, *asked.groups())))
    asked = (_PARTITIONS if is_show else _DESCRIBED).fullmatch(rest)
    if not asked:
        raise SqlError(f"this {start[1].upper()} is not supported", remedy=_KNOWN)
    name = asked[1].replace("`", "").lower().removeprefix("default.")
    if name not in names:
        library.require(name)
        raise SqlError(f'there is no table "{name}"', remedy=suggest(name, names))
    # A view may have taken the place of a table that is still stored.
    stored = None if name in library.views else ledger.table(name)
    table = stored.table if stored else project.tables.get(name)
    if is_show:
        if table is None or not table.partition_by:
            raise SqlError(f"{name} has no partitions")
        return as_rows(["partition"], ([each] for each in (_partitions(stored, library) if stored else ())))
    columns = library.visible_columns(table) if table else library.view_as_table(name).columns
    meant = meanings(project, name) if project.has_table_or_view(name) else {}
    described = ([each.name, str(each.type), meant.get(each.name, "")] for each in columns if not each.hidden)
    return as_rows(["col_name", "data_type", "comment"], described)


def _partitions(stored: StoredTable, library: Library) -> list[str]:
    """Where a role has only a part of a table, the names are cut down to the period. The rest is data."""
    if library.has_all_of(stored.table):
        return list(stored.partitions)
    periods = (name.split("/")[: len(stored.table.patterns)] for name in stored.partitions)
    return list(dict.fromkeys("/".join(each) for each in periods if each))


def _is_listed(name: str, database: str | None, pattern: str | None) -> bool:
    its_database, _, own_name = name.rpartition(".")
    if database and database.lower() != (its_database or "default"):
        return False
    # Hive has had both * and % for any text, and | between patterns.
    patterns = (pattern or "*").lower().replace("%", "*").split("|")
    return any(fnmatchcase(each, wanted) for each in (name, own_name) for wanted in patterns)


def explanation(
    columns: Sequence[Column], read: Iterable[tuple[str, StoredTable | None, Sequence[str]]], library: Library
) -> pa.RecordBatchReader:
    """What a query would read, which is each table with the partitions shown of it, and what it gives."""
    lines = []
    for name, stored, shown in read:
        if stored is None:
            lines.append(f"Reads {name}, which has not been built.")
            continue
        partitions = [stored.partitions[each] for each in shown]
        line = f"Reads {name}"
        is_counted = library.has_all_of(stored.table)
        if stored.table.partition_by and is_counted:
            line += f": {len(partitions):,} of {len(stored.partitions):,} partitions"
        if periods := {each.period for each in partitions} - {ALWAYS}:
            line += f" ({describe_periods(periods)})"
        if is_counted and not stored.is_outside:
            line += f", {counted(sum(each.rows for each in partitions), 'row')}"
        lines.append(f"{line}.")
    lines.append(f"Gives {', '.join(f'{each.name} {each.type}' for each in columns)}.")
    return as_rows(["explain"], ([line] for line in lines))


def as_rows(names: Sequence[str], rows: Iterable[Sequence[str]]) -> pa.RecordBatchReader:
    """Rows of text."""
    import pyarrow as pa

    schema = pa.schema([(name, pa.string()) for name in names])
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], schema).to_reader()
