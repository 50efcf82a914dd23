"""The engine protocol over a session, a storage and the metastore."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from honeyhouse.descriptors.records import RECORDS
from honeyhouse.engines.digests import digest_of
from honeyhouse.engines.hive import parsing, settings
from honeyhouse.engines.hive.address import Address
from honeyhouse.engines.hive.catalog import Metastore
from honeyhouse.engines.hive.hive3 import Hive3Renderer
from honeyhouse.engines.hive.renderer import HiveRenderer, staged_name
from honeyhouse.engines.hive.servers import Server
from honeyhouse.engines.hive.session import Session
from honeyhouse.engines.hive.spark import SparkRenderer
from honeyhouse.engines.hive.storage import Storage
from honeyhouse.engines.hive.vectorizing import agrees_vectorized
from honeyhouse.engines.protocol import Found, Parsed, Staged
from honeyhouse.errors import EngineError, HoneyhouseError, SqlError
from honeyhouse.hiveql import arrow, syntax, tree, types
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.settings import Neighbours

_COMPARED_ROWS = 5_000_000
_RENDERERS = {Server.HIVE_3: Hive3Renderer, Server.HIVE_4: HiveRenderer, Server.SPARK: SparkRenderer}


class HiveEngine:
    """The `Engine` for a cluster. The server computes, and rows pass through folders of shared storage."""

    batch_rows = 100_000_000
    default_jobs = 4

    def __init__(self, url: str, storage: str, timezone: str, neighbours: Neighbours) -> None:
        self._neighbours = neighbours
        self._engine_url = url
        self._session = Session(Address.parse(url))
        self._storage_url = storage
        self._storage = Storage(
            storage, self._drop_parse_table, lambda: self._session.server is Server.HIVE_3
        )
        self._catalog = Metastore(self._session, self._storage, self._url, neighbours)
        self._timezone = timezone
        self._staged: list[str] = []

    def sibling(self) -> HiveEngine:
        """It has a session of its own."""
        return HiveEngine(self._engine_url, self._storage_url, self._timezone, self._neighbours)

    @cached_property
    def _root_url(self) -> str:
        """The storage as the server knows it. WebHDFS is taken to serve its default file system."""
        if known := self._session.address.location or self._storage.hadoop_url:
            return known.rstrip("/")
        default: str = self._session.run("SET fs.defaultFS")[0][-1].removeprefix("fs.defaultFS=")
        if not default.startswith(("hdfs:", "viewfs:")):
            raise EngineError(
                "the server's default file system is not HDFS",
                remedy=(
                    "Add ?location=hdfs://namenode:8020/path, the storage's URL there, to the engine's URL."
                ),
            )
        return default.rstrip("/") + self._storage.root

    def _url(self, path: str) -> str:
        return self._root_url + path.removeprefix(self._storage.root)

    def _renderer(self) -> HiveRenderer:
        kind = _RENDERERS[self._session.server]
        return kind(self._timezone, self._catalog.missing_columns, self._catalog.name_of)

    def _new_folder(self) -> str:
        self._staged.append(self._storage.new_folder())
        return self._staged[-1]

    def _temporary(self, query: Query, *more: Table) -> dict[str, str]:
        """The DDL that shows the session the staged tables that a query reads."""
        tables = (*(scan.table for scan in tree.scans(query)), *more)
        renderer = self._renderer()
        return {staged_name(t.staged): renderer.temporary(t, self._url(t.staged)) for t in tables if t.staged}

    def validate(self, query: Query) -> None:
        """Render the query, which raises for whatever the server cannot be given."""
        # Until a server has said what it is, it is taken for Hive 4, which refuses least.
        server = self._session.server if self._session.is_open else Server.HIVE_4
        _RENDERERS[server](self._timezone, lambda _: set()).query(query)

    def query(self, query: Query) -> pa.RecordBatchReader:
        """Stream the rows over Thrift or, if a column is nested, through Parquet files."""
        schema = arrow.schema(query.columns)
        if any(column.type.is_nested for column in query.columns):
            return pa.RecordBatchReader.from_batches(schema, self._through_parquet(query, schema))
        rows = self._session.stream(
            self._renderer().query(query), self._temporary(query), vectorized=agrees_vectorized(query)
        )
        # The statement runs now, so that its failure comes before any output.
        first = list(itertools.islice(rows, 1))
        return pa.RecordBatchReader.from_batches(
            schema, (_batch(each, schema) for each in itertools.chain(first, rows))
        )

    def _through_parquet(self, query: Query, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Thrift gives arrays, maps and structs as text, which is not always valid JSON."""
        columns = tuple(Column(f"c{n}", types.storable(c.type)) for n, c in enumerate(query.columns))
        folder = self._storage.new_folder()
        self._write(query, Table("staged", columns, staged=folder))

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in self._storage.read(folder, columns):
                yield batch.rename_columns(schema.names)
            self._remove(folder)

        return batches()

    def stage(self, query: Query) -> Staged:
        """Have the server write the rows to a new staging folder."""
        columns = query.stored_columns
        table = Table("staged", columns, staged=self._new_folder())
        return Staged(table, self._write(query, table))

    def _write(self, query: Query, table: Table) -> int:
        assert table.staged
        statement = self._renderer().write(query, table, self._url(table.staged))
        # Spark writes straight to a folder. Hive needs a table over it.
        temporary = self._temporary(query) if self._session.is_spark else self._temporary(query, table)
        self._session.run(statement, temporary, vectorized=agrees_vectorized(query))
        return self._storage.flatten_and_count(table.staged)

    def upload(self, batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...]) -> Staged:
        """Write rows from Python to a new staging folder."""
        folder = self._new_folder()
        return Staged(Table("staged", columns, staged=folder), self._storage.write(folder, batches, columns))

    def append(self, table: Table, partition: str, staged: Staged) -> Staged:
        """The cluster copies both."""
        both = tree.SetOp("UNION ALL", (tree.read(table, (partition,)), tree.read(staged.table)))
        return self.stage(Query(both))

    def restage(self, table: Table, rows: Mapping[str, int]) -> dict[str, Staged]:
        """The files are copied, as a version's folder goes some hours after its table lets go of it."""
        homes = {name: self._storage.table_folder(table.name, name) for name in rows}
        versions = self._storage.versions_in_use(list(homes.values()))
        staged = {}
        for name, count in rows.items():
            in_use = versions[homes[name]]
            # After a crash there may be two, and only the server knows which counts.
            if len(in_use) != 1:
                staged[name] = self.stage(Query(tree.read(table, (name,))))
                continue
            folder = self._new_folder()
            self._storage.copy(in_use[0], folder)
            staged[name] = Staged(Table("staged", table.columns, staged=folder), count)
        return staged

    def split(self, staged: Staged, columns: tuple[Column, ...], key: Column, count: int) -> list[Staged]:
        """The rows pass through this process, which is quicker than one more job on the cluster."""
        assert staged.table.staged
        folders = [self._new_folder() for _ in range(count)]
        rows = self._storage.read(staged.table.staged, (*columns, key))
        counts = self._storage.write_apart(folders, rows, columns, key.name)
        return [
            Staged(Table("staged", columns, staged=folder), n)
            for folder, n in zip(folders, counts, strict=True)
        ]

    def parse(self, feeds: Iterable[tuple[Query, pa.RecordBatch]], table: Table) -> Parsed:
        """Upload raw records, and have the server parse them into a folder for each partition."""
        folders: dict[Query, str] = {}
        records = 0
        for query, run in itertools.groupby(feeds, lambda feed: feed[0]):
            folder = folders[query] = folders.get(query) or self._new_folder()
            records += self._storage.write(folder, (batch for _, batch in run), RECORDS.columns)
        if not records:
            return Parsed()
        output = self._new_folder()
        name = _parse_table(self._storage.id)
        renderer = self._renderer()
        try:
            self._drop_parse_table(self._storage.id)
            self._session.run(renderer.scratch(name, parsing.output(table), self._url(output)))
            with self._session.configured(
                settings.SPARK_PARSING if self._session.is_spark else settings.HIVE_PARSING
            ):
                for query, folder in folders.items():
                    routed = parsing.routed(query, replace(RECORDS, staged=folder))
                    self._session.run(renderer.append(routed, name, parsing.KEY), self._temporary(routed))
            tallies = self._session.run(parsing.TALLIES.format(name))
        finally:
            with suppress(HoneyhouseError):
                self._drop_parse_table(self._storage.id)
        self._storage.expect(output)
        return parsing.collect(tallies, records, table, output, self.stage)

    def _drop_parse_table(self, owner: str) -> None:
        self._session.run(f"DROP TABLE IF EXISTS {_parse_table(owner)}")

    def commit(self, table: Table, partition: str, staged: Staged) -> None:
        """Point the partition at the staged rows."""
        self.commit_all(table, {partition: staged})

    def commit_all(self, table: Table, staged: Mapping[str, Staged]) -> None:
        """New partitions share one statement."""
        self._catalog.commit(table, {partition: str(each.table.staged) for partition, each in staged.items()})

    def same_rows(self, table: Table, staged: Mapping[str, Staged]) -> set[str]:
        """Hive cannot hash nested values, so the rows are compared here, unless they are too many."""
        schema = arrow.schema(table.columns)

        def digest(folder: str) -> object:
            rows = pa.RecordBatchReader.from_batches(schema, self._storage.read(folder, table.columns))
            return digest_of(rows, table.columns)

        homes = {name: self._storage.table_folder(table.name, name) for name in staged}
        versions = self._storage.versions_in_use(list(homes.values()))
        same = set()
        for name, each in staged.items():
            in_use = versions[homes[name]]
            if each.rows <= _COMPARED_ROWS and len(in_use) == 1:
                found = digest(in_use[0])
                if found is not None and found == digest(str(each.table.staged)):
                    same.add(name)
        return same

    def drop(self, table: Table, partition: str) -> None:
        """Take the partition out of the metastore."""
        self._catalog.drop(table, partition)

    def drop_table(self, table: Table) -> None:
        """Take the table out of the metastore."""
        self._catalog.drop_table(table)

    def missing(self, table: Table, rows: Mapping[str, int]) -> set[str]:
        """A partition with no rows may have no file. Hive would take any other without one for empty."""
        homes = {self._storage.table_folder(table.name, name): name for name in rows if rows[name]}
        return {homes[home] for home in self._storage.without_data(list(homes))}

    def outside(self, name: str) -> Found | None:
        """Look a table up in the metastore. Columns of types that Honeyhouse lacks are left out."""
        if not (shape := self._catalog.describe(name)):
            return None

        def stamp(partition: str) -> str:
            found = self._catalog.describe(name, partition)
            return f"{found.stamp} {self._listing(found.location)}" if found else ""

        table = Table(name, tuple(_columns(shape.columns)), tuple(_columns(shape.partition_by)))
        return Found(table, lambda: self._catalog.partitions(name) if shape.partition_by else [""], stamp)

    def _listing(self, url: str) -> str:
        """A digest of a folder, if it is on the storage's file system. Spark leaves no other trace."""
        system = self._root_url.removesuffix(self._storage.root).removesuffix("//")
        if url.startswith(f"{system}/"):
            with suppress(EngineError):
                # On S3 a path begins with its bucket, after two slashes.
                return self._storage.digest(unquote(url.removeprefix(system).removeprefix("//")))
        return ""

    def _remove(self, folder: str) -> None:
        self._session.forget(staged_name(folder))
        # What stays is removed on closing, or by the next process.
        with suppress(HoneyhouseError):
            self._storage.remove(folder)

    def discard(self) -> None:
        """Remove the staging folders that were not committed."""
        while self._staged:
            self._remove(self._staged.pop())

    def purge(self) -> None:
        """A query that began before a commit, and is still running, may lose its files."""
        self._storage.purge()

    def cancel(self) -> None:
        """Stop the running statement on the server. Safe from any thread."""
        self._session.cancel()

    def close(self) -> None:
        """End the session, and remove this engine's staging folders."""
        self._session.close()
        with suppress(HoneyhouseError):
            self._storage.close()


def _parse_table(owner: str) -> str:
    """Spark has no temporary table with partitions, so this one is in the metastore while it is used."""
    return f"hh_parse_{owner}"


def _columns(described: dict[str, str]) -> Iterator[Column]:
    """The columns whose types Honeyhouse has."""
    for name, kind in described.items():
        with suppress(SqlError):
            yield Column(name, syntax.parse_type(kind))


def _batch(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.RecordBatch:
    # Dates come as text, and a decimal may come with fewer places than its type has.
    columns = (
        pa.array(values, pa.string()).cast(to) if pa.types.is_date(to) else pa.array(values, to)
        for values, to in zip(zip(*rows, strict=True), schema.types, strict=True)
    )
    return pa.RecordBatch.from_arrays(list(columns), schema=schema)
