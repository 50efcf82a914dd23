"""Parsing on the cluster: one pass writes a folder for each partition, and one of rejects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from honeyhouse.descriptors.records import RECORDS, REJECT_COLUMNS
from honeyhouse.engines.protocol import Parsed, Staged, Tally
from honeyhouse.errors import EngineError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Call, Literal, Output, Query, Ref, Select
from honeyhouse.hiveql.types import STRING, TIMESTAMP

# The partition's name in hexadecimal, which no file system or metastore escapes.
KEY = "hh_key"
TALLIES = (
    f"SELECT hh_file_id, {KEY}, count(*), max(hh_time), min(hh_time), count(hh_time)"
    f" FROM {{}} GROUP BY hh_file_id, {KEY}"
)
_REJECTS = "rejects"
# A partition's files keep these beside its own columns. Tables read Parquet by name, and pass them over.
_EXTRAS = (*(Column(f"hh_{c.name}", c.type) for c in REJECT_COLUMNS), Column("hh_time", TIMESTAMP))


def output(table: Table) -> Table:
    """The scratch table that parsing fills: rows and rejects together, partitioned by `KEY`."""
    return Table("parsed", table.columns + _EXTRAS, (Column(KEY, STRING),))


def routed(query: Query, records: Table) -> Query:
    """A compiled SELECT over uploaded records, with the columns of `output`."""

    def uploaded(node: tree.TreeNode) -> tree.TreeNode:
        return replace(node, table=records) if isinstance(node, tree.Scan) and node.table == RECORDS else node

    query = tree.transform(query, uploaded)
    refs = {column.name: Ref("parsed", column.name, column.type) for column in query.columns}
    own = [Output(name, ref) for name, ref in refs.items() if not name.startswith("_")]
    extras = [Output(column.name, refs[column.name.removeprefix("hh")]) for column in _EXTRAS]
    named = Call("concat", (Literal("p", STRING), Call("hex", (refs["_partition"],), STRING)), STRING)
    key = Call("coalesce", (Call("lower", (named,), STRING), Literal(_REJECTS, STRING)), STRING)
    body = Select((*own, *extras, Output(KEY, key)), tree.CteRef("parsed_records", "parsed"))
    return Query(body, (*query.ctes, tree.Cte("parsed_records", query.body)))


def collect(
    tallies: Sequence[tuple[Any, ...]],
    records: int,
    table: Table,
    folder: str,
    stage: Callable[[Query], Staged],
) -> Parsed:
    """The scratch table's folders as staged partitions. Raises unless every record is accounted for."""
    if (found := sum(rows for _, _, rows, *_ in tallies)) != records:
        raise EngineError(f"the server gave {found:,} rows and rejects for {records:,} records")
    parsed = Parsed()
    for file_id, key, rows, latest, earliest, timed in sorted(tallies):
        if key != _REJECTS:
            partition = bytes.fromhex(key[1:]).decode()
            parsed.tallies.append(
                Tally(file_id, partition, rows, latest, earliest if timed == rows else None)
            )
            rows += parsed.partitions[partition].rows if partition in parsed.partitions else 0
            parsed.partitions[partition] = Staged(
                Table("staged", table.columns, staged=f"{folder}/{KEY}={key}"), rows
            )
    if any(key == _REJECTS for _, key, *_ in tallies):
        rejects = Table("staged", _EXTRAS, staged=f"{folder}/{KEY}={_REJECTS}")
        outputs = (Output(c.name, Ref("t", f"hh_{c.name}", c.type)) for c in REJECT_COLUMNS)
        staged = stage(Query(Select(tuple(outputs), tree.Scan(rejects, "t"))))
        parsed.rejects = replace(staged, table=replace(staged.table, columns=REJECT_COLUMNS))
    return parsed
