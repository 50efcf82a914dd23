"""From the ledger's rows to the values of `records.py`."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from honeyhouse.periods import Grain, from_key
from honeyhouse.state import records
from honeyhouse.state.records import Intent, Partition, StepRecord, StoredTable
from honeyhouse.state.schema import expired, partitions

_PARTITIONS = sa.select(partitions).where(partitions.c.table_name == sa.bindparam("name"))
_OF_REVISION = _PARTITIONS.where(partitions.c.revision == sa.bindparam("wanted"))
_COUNT = _PARTITIONS.with_only_columns(sa.func.count())
_EXPIRED = sa.select(expired).where(expired.c.table_name == sa.bindparam("name"))


def read_table(connection: sa.Connection, row: sa.Row[Any], known: StoredTable | None) -> StoredTable:
    """A table with its partitions. `known` is how it was when it was last read."""
    asked = {"name": row.name}
    found = _with_one_commit(connection, known, row.revision) if known else None
    if found is None:
        found = [_partition(each) for each in connection.execute(_PARTITIONS, asked)]
    found.sort(key=lambda each: (each.period.start, each.name))
    table = records.table_from_json(row.name, row.shape)
    # Of a table without periods, only a script's earlier states expire, and none of its rows.
    gone = connection.execute(_EXPIRED, asked).all() if table.grain is not Grain.NONE else ()
    return StoredTable(
        table=table,
        node=row.node,
        known_types=row.known_types,
        generation=row.generation,
        revision=row.revision,
        partitions={each.name: each for each in found},
        expired={from_key(each.period): each.expired_at for each in gone},
        awaited=frozenset(from_key(each.period) for each in gone if each.is_awaited),
        is_outside=row.is_outside,
        reshaped_at=row.reshaped_at,
        removed=tuple(row.removed or ()),
    )


def _with_one_commit(connection: sa.Connection, known: StoredTable, revision: int) -> list[Partition] | None:
    """The partitions, if all that has happened since is one commit that dropped none.

    A backfill would otherwise read all of a table's entries again after each step.
    """
    asked = {"name": known.table.name, "wanted": revision}
    if revision != known.revision + 1 or not (new := connection.execute(_OF_REVISION, asked).all()):
        return None
    merged = {**known.partitions, **{row.part: _partition(row) for row in new}}
    return list(merged.values()) if connection.execute(_COUNT, asked).scalar() == len(merged) else None


def _partition(row: sa.Row[Any]) -> Partition:
    return Partition(
        name=row.part,
        period=from_key(row.period),
        step=from_key(row.step),
        version=row.version,
        generation=row.generation,
        rows=row.row_count,
        partial=row.is_partial,
        built_at=row.built_at,
        no_input=row.no_input,
        same_since=row.same_since,
        # Before format 4, the two were always the same.
        revision=row.version if row.revision is None else row.revision,
    )


def read_step(row: sa.Row[Any]) -> StepRecord:
    """A step's record."""
    oldest_read = None
    if row.oldest_read is not None:
        oldest_read = {table: from_key(key) for table, key in row.oldest_read.items()}
    return StepRecord(
        code=row.code,
        inputs=row.inputs or {},
        pinned=bool(row.pinned),
        built_at=row.built_at,
        warnings=tuple(row.warnings or ()),
        intent=Intent(**row.intent) if row.intent else None,
        error=row.error,
        failed_at=row.failed_at,
        oldest_read=oldest_read,
        lacking=tuple(row.lacking or ()),
        is_publishing=row.is_publishing,
        logic=tuple((row.logic or "").split()),
        seconds=row.seconds,
    )
