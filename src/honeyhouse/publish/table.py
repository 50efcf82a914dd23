"""What a task's published table should be, and how far the database is from that."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from honeyhouse.errors import PublishError
from honeyhouse.hiveql.tables import Column, Table, partition_values
from honeyhouse.periods import Period
from honeyhouse.project.header import Publish
from honeyhouse.publish import period_columns
from honeyhouse.publish.manifest import Publication
from honeyhouse.state.records import Partition, StoredTable, table_to_json


@dataclass(frozen=True)
class PublishedTable:
    """The copy that a header's `publish` asks for, of a table as it is stored now."""

    stored: StoredTable
    options: Publish
    # Whether it is in the target's `publish_to`.
    for_bi_tools: bool = False

    @cached_property
    def source(self) -> Table:
        """What is read for it. A removed column stays until no partition has it, so no history is lost."""
        table = self.stored.table
        if self.options.existing:
            return table
        return replace(table, columns=(*table.columns, *self.stored.removed_columns()))

    @cached_property
    def table(self) -> Table:
        """Its columns. For BI tools, those that spell the period are dates and numbers."""
        return period_columns.typed(self.source) if self.for_bi_tools else self.source

    def values_of(self, partition: str) -> dict[str, str]:
        """A partition's value in each partition column, as text that the database reads."""
        values = partition_values(partition)
        if not self.for_bi_tools:
            return values
        return {name: period_columns.value(self.stored.table, name, text) for name, text in values.items()}

    def version_of(self, partition: Partition) -> int:
        """What the manifest records of a partition's rows.

        Another database outlives a ledger that is restored or begun again, whose versions count from
        where it was. So there the version also has the time at which the rows were built.
        """
        if not self.for_bi_tools:
            return partition.version
        digest = hashlib.sha256(f"{partition.version} {partition.changed_at}".encode()).digest()
        return int.from_bytes(digest[:7])

    @property
    def name(self) -> str:
        """Its name in the manifest, which for a table of Honeyhouse's own is that in the database."""
        return self.options.recorded_as(self.stored.table.name)

    @property
    def indexes(self) -> list[list[str]]:
        """The names of each index's columns. The first has the partition columns and the key."""
        partition = [column.name for column in self.stored.table.partition_by]
        key = list(dict.fromkeys([*partition, *(name.lower() for name in self.options.key)]))
        indexes = [[name.lower() for name in index] for index in self.options.indexes]
        return [key, *indexes] if key else indexes

    @property
    def shape(self) -> dict[str, Any]:
        """Its columns and indexes, as the manifest records them."""
        return table_to_json(self.table) | {"indexes": self.indexes}

    def indexed_columns(self) -> list[list[Column]]:
        """The columns of each index. A nested one is refused."""
        columns = {column.name: column for column in self.table.all_columns}
        for index in self.indexes:
            for name in index:
                if columns[name].type.is_nested:
                    raise PublishError(f'column "{name}" is published as JSON, which cannot be indexed')
        return [[columns[name] for name in index] for index in self.indexes]

    def added_columns(self, publication: Publication | None) -> list[Column] | None:
        """The columns that the table in the database lacks, or None if it must be made anew."""
        if publication is None or publication.shape is None or publication.table != self.stored.table.name:
            return None
        old = dict(publication.shape)
        new = self.shape
        old_columns = old.pop("columns")
        new_columns = new.pop("columns")
        if old != new or any(column not in new_columns for column in old_columns):
            return None
        pairs = zip(self.source.columns, new_columns, strict=True)
        return [column for column, recorded in pairs if recorded not in old_columns]

    def steps_behind(self, publication: Publication | None) -> set[Period]:
        """The steps whose partitions in the database are not those in the warehouse."""
        partitions = self.stored.partitions
        every_step = {each.step for each in partitions.values()}
        if publication is None:
            return every_step
        if self.added_columns(publication) != []:
            return every_step | set(publication.periods.values())
        gone = {period for name, period in publication.periods.items() if name not in partitions}
        changed = {
            each.step
            for name, each in partitions.items()
            if publication.versions.get(name) != self.version_of(each)
        }
        return gone | changed
