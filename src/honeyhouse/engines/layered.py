"""An environment's engine: any engine, with some partitions of a table kept in a table of another name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from honeyhouse.engines.protocol import Engine, Found, Parsed, Staged
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")


class LayeredEngine:
    """Writes each table under its `own_name`. Reads the `own_partitions` from there, and no others."""

    def __init__(
        self, below: Engine, own_name: Callable[[str], str], own_partitions: Callable[[str], Collection[str]]
    ) -> None:
        self.batch_rows = below.batch_rows
        self.default_jobs = below.default_jobs
        self._below = below
        self._own_name = own_name
        self._own_partitions = own_partitions

    def _own(self, table: Table) -> Table:
        return replace(table, name=self._own_name(table.name))

    def _by_home(self, table: Table, partitions: Mapping[str, T]) -> Iterator[tuple[Table, dict[str, T]]]:
        """Some partitions, in up to two groups, each after the table that has it."""
        own = self._own_partitions(table.name)
        if ours := {name: each for name, each in partitions.items() if name in own}:
            yield self._own(table), ours
        if theirs := {name: each for name, each in partitions.items() if name not in own}:
            yield table, theirs

    def _routed(self, query: Query) -> Query:
        def route(node: tree.TreeNode) -> tree.TreeNode:
            if not isinstance(node, tree.Scan) or node.table.staged or not node.partitions:
                return node
            homes = list(self._by_home(node.table, dict.fromkeys(node.partitions)))
            if len(homes) == 1:
                return replace(node, table=homes[0][0])
            parts = []
            for number, (table, partitions) in enumerate(homes):
                scan = tree.Scan(table, f"{node.alias}_{number}", tuple(partitions))
                parts.append(tree.Select(tree.outputs_of(scan.alias, table.all_columns), scan))
            return tree.Derived(tree.SetOp("UNION ALL", tuple(parts)), node.alias)

        return tree.transform(query, route)

    def sibling(self) -> LayeredEngine:
        return LayeredEngine(self._below.sibling(), self._own_name, self._own_partitions)

    def query(self, query: Query) -> pa.RecordBatchReader:
        return self._below.query(self._routed(query))

    def stage(self, query: Query) -> Staged:
        return self._below.stage(self._routed(query))

    def append(self, table: Table, partition: str, staged: Staged) -> Staged:
        [(home, _)] = self._by_home(table, {partition: staged})
        return self._below.append(home, partition, staged)

    def restage(self, table: Table, rows: Mapping[str, int]) -> dict[str, Staged]:
        staged = {}
        for home, some in self._by_home(table, rows):
            staged.update(self._below.restage(home, some))
        return staged

    def same_rows(self, table: Table, staged: Mapping[str, Staged]) -> set[str]:
        return {name for each in self._by_home(table, staged) for name in self._below.same_rows(*each)}

    def missing(self, table: Table, rows: Mapping[str, int]) -> set[str]:
        return {name for each in self._by_home(table, rows) for name in self._below.missing(*each)}

    def commit(self, table: Table, partition: str, staged: Staged) -> None:
        self._below.commit(self._own(table), partition, staged)

    def commit_all(self, table: Table, staged: Mapping[str, Staged]) -> None:
        self._below.commit_all(self._own(table), staged)

    def drop(self, table: Table, partition: str) -> None:
        self._below.drop(self._own(table), partition)

    def drop_table(self, table: Table) -> None:
        self._below.drop_table(self._own(table))

    # The rest touch no stored table.

    def validate(self, query: Query) -> None:
        self._below.validate(query)

    def upload(self, batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...]) -> Staged:
        return self._below.upload(batches, columns)

    def split(self, staged: Staged, columns: tuple[Column, ...], key: Column, count: int) -> list[Staged]:
        return self._below.split(staged, columns, key, count)

    def parse(self, feeds: Iterable[tuple[Query, pa.RecordBatch]], table: Table) -> Parsed:
        return self._below.parse(feeds, table)

    def outside(self, name: str) -> Found | None:
        return self._below.outside(name)

    def discard(self) -> None:
        self._below.discard()

    def purge(self) -> None:
        self._below.purge()

    def cancel(self) -> None:
        self._below.cancel()

    def close(self) -> None:
        self._below.close()
