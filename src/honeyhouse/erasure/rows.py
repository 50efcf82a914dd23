"""Taking people's rows out of partitions that cannot be rebuilt. No value goes into any SQL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.building.commit import Product
from honeyhouse.building.step import RunContext, execute_all
from honeyhouse.engines.writes import Write
from honeyhouse.erasure.tracing import Traces
from honeyhouse.errors import raise_all
from honeyhouse.hiveql import plain, quoting, tree
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.tables import Table, partition_values
from honeyhouse.periods import Period
from honeyhouse.project.nodes import Node
from honeyhouse.state.environments import environment_of
from honeyhouse.state.erased import Erased
from honeyhouse.state.records import OTHER_CODE, Kept, Partition, StepRecord, StoredTable

# The code on the intent of a commit that only takes rows out.
ERASING = "erasing"


@dataclass(frozen=True)
class Search:
    """Looks for erased people in the traced columns of one table."""

    context: RunContext
    erased: Erased
    stored: StoredTable
    traces: Traces

    @property
    def _table(self) -> Table:
        """With the columns that only older partitions have. They are history too."""
        table = self.stored.table
        return replace(table, columns=(*table.columns, *self.stored.removed_columns()))

    def lost(self, partitions: Collection[str]) -> set[str]:
        """Those of some partitions whose files have gone."""
        rows = {name: self.stored.partitions[name].rows for name in partitions}
        return self.context.engine.missing(self.stored.table, rows)

    def holding(self, partitions: Collection[str]) -> dict[str, int]:
        """Those of some partitions that hold anyone, each with its count of such rows. It takes one query."""
        stored = self.stored.partitions
        found = {name: max(stored[name].rows, 0) for name in partitions if self._is_named_for_someone(name)}
        filled = [name for name in partitions if name not in found and stored[name].rows > 0]
        others = sorted(set(filled) - self.lost(filled))
        keys = [column.name for column in self._table.partition_by]
        names = {tuple(partition_values(name).values()): name for name in others}
        for values, rows in self.counted_by(keys, others).items():
            if (name := names.get(tuple(map(plain.to_text, values)))) is None:
                # Its name spells a value in another way, as it does NULL. So each is asked alone.
                alone = {name: self.counted_by([], [name])[()] for name in others}
                return found | {name: rows for name, rows in alone.items() if rows}
            found[name] = rows
        return found

    def counted_by(self, keys: Sequence[str], partitions: Sequence[str]) -> Counter[tuple[Any, ...]]:
        """How many rows hold anyone, by their values in some columns."""
        counts = Counter[tuple[Any, ...]]()
        columns = [column for column in self._table.columns if column.name in self.traces]
        if not (columns and partitions):
            return counts
        listed = ", ".join(map(quoting.name, [*keys, *(column.name for column in columns)]))
        sql = f"SELECT {listed}, count(*) AS hh_rows FROM stored GROUP BY {listed}"
        if any(column.type.is_nested for column in columns):
            sql = f"SELECT {listed}, 1 AS hh_rows FROM stored"
        query = tree.showing(bind_sql(sql, SqlCatalog({"stored": self._table})), tuple(partitions))
        for batch in self.context.engine.query(query):
            for *values, rows in plain.rows(
                [batch.filter(self._are_theirs(batch)).select([*keys, "hh_rows"])]
            ):
                counts[tuple(values)] += rows
        return counts

    def without_them(self, partition: Partition) -> Write:
        """The write that leaves a partition with only the rows of others."""
        if self._is_named_for_someone(partition.name):
            return Write(partition.name, partition.period, None)
        engine = self.context.engine
        rows = engine.query(tree.Query(tree.read(self._table, (partition.name,))))
        others = (batch.filter(pc.invert(self._are_theirs(batch))) for batch in rows)
        return Write(partition.name, partition.period, engine.upload(others, self._table.columns))

    def _is_named_for_someone(self, partition: str) -> bool:
        values = partition_values(partition)
        for column in self._table.partition_by:
            text = values.get(column.name, "")
            is_number = column.type.is_integer and text.removeprefix("-").isdecimal()
            if self._is_theirs(column.name, int(text) if is_number else text):
                return True
        return False

    def _is_theirs(self, column: str, value: Any) -> bool:
        return any(trace.finds(self.erased, value) for trace in self.traces.get(column, ()))

    def _are_theirs(self, batch: pa.RecordBatch) -> pa.Array:
        mask = pa.repeat(False, len(batch))
        for name in self.traces.keys() & set(batch.schema.names):
            is_nested = pa.types.is_nested(batch[name].type)
            # Each value is hashed once, however many rows have it.
            values = batch[name] if is_nested else pc.unique(batch[name])
            theirs = pa.array([self._is_theirs(name, each) for each in plain.values(values)], pa.bool_())
            mask = pc.or_(mask, theirs if is_nested else pc.is_in(batch[name], values.filter(theirs)))
        return mask


def cut_short(records: Mapping[Period, StepRecord], table: str) -> set[str]:
    """The partitions that a killed erasure may have rewritten, without the ledger's learning of it."""
    intents = (each.intent for each in records.values() if each.intent and each.intent.code == ERASING)
    return {name for intent in intents for name in intent.partitions.get(table, ())}


def remove_rows(search: Search, partitions: Collection[str]) -> None:
    """Commit some partitions without the people. Each step keeps its record, so what is frozen stays so."""
    context = search.context
    ledger = context.ledger
    table = search.stored.table.name
    node = _as_erasing(context, search.stored.node)
    before = ledger.steps(node.name)

    def produce(previous: Mapping[Period, StepRecord]) -> dict[Period, Product]:
        products = {}
        for step, record in previous.items():
            # A run may have come between, so the table is read again under the lease.
            if stored := ledger.table(table):
                products[step] = _product(replace(search, stored=stored), partitions, step, record)
        return products

    steps = {each.step for name, each in search.stored.partitions.items() if name in partitions}
    steps.update(step for step, record in before.items() if cut_short({step: record}, table))
    for some in _in_batches(sorted(steps)):
        failures = execute_all(context, node, some, produce, lambda _: None, why=lambda _: "erased")
        raise_all([failure.error for failure in failures.values()][:1])
        for step in some:
            # A commit clears its step's failure, but the task still fails.
            if error := before.get(step, StepRecord()).error:
                ledger.note_failure(node.name, step, error)


def _in_batches(steps: list[Period], size: int = 100) -> Iterator[list[Period]]:
    return (steps[start : start + size] for start in range(0, len(steps), size))


def _as_erasing(context: RunContext, name: str) -> Node:
    """A node with the leases of the one of that name, which may be broken, deleted or an environment's."""
    real = context.project.nodes.get(name) or Node(name=name, file="")
    return Node(name=name, file=real.file, grain=real.grain, tables=real.tables, code=ERASING)


def _product(search: Search, partitions: Collection[str], step: Period, record: StepRecord) -> Product:
    stored = search.stored
    table = stored.table
    own = [each for name, each in stored.partitions.items() if name in partitions and each.step == step]
    writes = [search.without_them(each) for each in own]
    # The ledger ceases to name a partition before its file goes.
    unnamed = cut_short({step: record}, table.name) - stored.partitions.keys()
    writes += [Write(name, step, None) for name in sorted(unnamed)]
    kept = {(table.name, each.name): Kept(has_old_columns=stored.has_old_columns(each)) for each in own}
    # This commit ends the intent of one that was cut short, which must still be built again. So must an
    # environment's step: it may lose a row that only mentions someone, and the target must not take it so.
    if (record.intent and record.intent.code != ERASING) or environment_of(stored.node):
        record = replace(record, code=OTHER_CODE, logic=())
    product = Product({table: writes}, record, kept=kept)
    return replace(product, marks=own[0].marks) if own else product
