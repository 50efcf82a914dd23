"""Copies on this machine of a cluster's partitions, with just the columns that have been asked for.

A copy is a partition of the embedded engine, under a folder that names its version and its columns:
`tables/TABLE/VERSION-COLUMNS/ds=2024-03-01/`. So no copy is ever out of date.
"""

from __future__ import annotations

import os
import shutil
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import UsageError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.metrics.extremes import digest, versions
from honeyhouse.state.records import Partition


class Copies:
    """The copies in `storage`, which is the embedded engine's. They take at most `most_bytes`."""

    def __init__(self, storage: Path, most_bytes: int) -> None:
        self._tables = storage / "tables"
        self._most_bytes = most_bytes
        self._in_use = Counter[Path]()
        self._lock = threading.Lock()

    @contextmanager
    def of(
        self,
        table: Table,
        partitions: Sequence[Partition],
        columns: Collection[str],
        cluster: Engine,
        embedded: Engine,
    ) -> Iterator[tuple[str, ...]]:
        """The embedded engine's names for copies of some partitions, which stay until the block ends."""
        # A bit for each column. Rows cannot be stored with no column at all.
        wanted = sum(1 << at for at, column in enumerate(table.columns) if column.name in columns) or 1
        folders: list[Path] = []
        size = 0
        try:
            for partition in partitions:
                folder = self._take(table, partition, wanted)
                folders.append(folder)
                is_new = not _size(folder)
                if is_new:
                    self._fetch(table, partition, folder, cluster, embedded)
                os.utime(folder)
                size += _size(folder)
                if size > self._most_bytes:
                    raise UsageError(
                        f"the question needs more of {table.name} than the"
                        f" {self._most_bytes / 2**20:,.0f} MiB that may be copied from the cluster",
                        remedy="Ask about fewer days, or summarise the table in a task and define the"
                        " metrics on that. The limit is metrics.max_copy_mb in warehouse.yaml.",
                    )
                if is_new:
                    self._trim()
            yield tuple(
                f"{folder.name}/{each.name}" for folder, each in zip(folders, partitions, strict=True)
            )
        finally:
            with self._lock:
                self._in_use -= Counter(folders)
            if size > self._most_bytes:
                self._trim()

    def _take(self, table: Table, partition: Partition, wanted: int) -> Path:
        """The folder of a copy that has the columns or, if none has, of one to be made. It is then in use."""
        version = digest(table, versions({table.name: [partition]}))
        with self._lock:
            folder = self._tables / table.name / f"{version}-{wanted:x}"
            for each in folder.parent.glob(f"{version}-*"):
                if _columns_in(each) & wanted == wanted and _size(each):
                    folder = each
            self._in_use[folder] += 1
        return folder

    def _fetch(
        self, table: Table, partition: Partition, folder: Path, cluster: Engine, embedded: Engine
    ) -> None:
        columns = tuple(each for at, each in enumerate(table.columns) if _columns_in(folder) >> at & 1)
        rows = cluster.query(tree.Query(tree.read(table, (partition.name,), columns)))
        staged = embedded.upload(rows, columns)
        embedded.commit(replace(table, columns=columns), f"{folder.name}/{partition.name}", staged)

    def _trim(self) -> None:
        """Delete the copies that were used longest ago, until the rest are under the cap."""
        with self._lock:
            used_at = {}
            for folder in self._tables.glob("*/*"):
                # Another process may be trimming too.
                with suppress(FileNotFoundError):
                    used_at[folder] = folder.stat().st_mtime
            sizes = {folder: _size(folder) for folder in used_at}
            excess = sum(sizes.values()) - self._most_bytes
            for folder in sorted(used_at, key=used_at.__getitem__):
                if excess > 0 and folder not in self._in_use:
                    shutil.rmtree(folder, ignore_errors=True)
                    excess -= sizes[folder]


def _columns_in(folder: Path) -> int:
    return int(folder.name.rpartition("-")[2], 16)


def _size(folder: Path) -> int:
    try:
        return sum(file.stat().st_size for file in folder.rglob("*.parquet"))
    except FileNotFoundError:
        return 0
