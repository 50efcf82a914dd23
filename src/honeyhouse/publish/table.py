"""What a task's published table should be, and how far the database is from that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from honeyhouse.hiveql.tables import Column
from honeyhouse.periods import Period
from honeyhouse.project.header import Publish
from honeyhouse.state.ledger import Publication
from honeyhouse.state.records import StoredTable, table_to_json


@dataclass(frozen=True)
class PublishedTable:
    stored: StoredTable
    options: Publish

    @property
    def name(self) -> str:
        return self.options.target(self.stored.table.name)

    @property
    def indexes(self) -> list[list[str]]:
        partition = [column.name for column in self.stored.table.partition_by]
        key = list(dict.fromkeys([*partition, *(name.lower() for name in self.options.key)]))
        return [*filter(None, [key]), *([name.lower() for name in index] for index in self.options.indexes)]

    @property
    def shape(self) -> dict[str, Any]:
        return table_to_json(self.stored.table) | {"indexes": self.indexes}

    def added_columns(self, publication: Publication | None) -> list[Column] | None:
        """The columns that the published table lacks, or None if it must be made anew."""
        if publication is None or publication.shape is None or publication.table != self.stored.table.name:
            return None
        old: Mapping[str, Any] = publication.shape
        new = self.shape
        if {**old, "columns": None} != {**new, "columns": None} or any(
            c not in new["columns"] for c in old["columns"]
        ):
            return None
        pairs = zip(self.stored.table.columns, new["columns"], strict=True)
        return [column for column, spelt in pairs if spelt not in old["columns"]]

    def steps_behind(self, publication: Publication | None) -> set[Period]:
        """The steps whose partitions in the database are not those in the warehouse."""
        partitions = self.stored.partitions
        if publication is None or self.added_columns(publication) != []:
            return {each.step for each in partitions.values()} | set(
                publication.periods.values() if publication else ()
            )
        gone = {period for name, period in publication.periods.items() if name not in partitions}
        return gone | {
            each.step for name, each in partitions.items() if publication.versions.get(name) != each.version
        }
