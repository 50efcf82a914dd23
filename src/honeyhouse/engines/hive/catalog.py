"""Tables in the metastore: their shapes, and where their partitions point."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import unquote

from honeyhouse.engines.hive.session import NotFound, Session
from honeyhouse.engines.hive.storage import Storage, at_once
from honeyhouse.errors import EngineError
from honeyhouse.hiveql import ddl, quoting
from honeyhouse.hiveql.tables import ENVIRONMENT, Column, Table, partition_name, partition_values
from honeyhouse.settings import Neighbours


@dataclass(frozen=True)
class TableDescription:
    """What DESCRIBE says of a table or a partition. `stamp` changes when Hive or Spark rewrites it."""

    columns: dict[str, str]
    partition_by: dict[str, str]
    location: str
    stamp: str


class Metastore:
    """Creates and alters the server's tables, so that they point at folders of the storage.

    `url` gives a path of the storage as the server knows it.
    """

    def __init__(
        self, session: Session, storage: Storage, url: Callable[[str], str], neighbours: Neighbours
    ) -> None:
        self._session = session
        self._storage = storage
        self._url = url
        self._neighbours = neighbours
        self._seen: dict[str, set[str]] = {}
        self._names: dict[str, str] = {}

    def name_of(self, table: str) -> str:
        """The name that the server has for one of the project's tables.

        An adopted `shop.orders` is kept as `bi_shop.orders`, if `bi` is the engine's database. It takes
        its own name once the team has switched over, and has moved the old table out of the way.
        """
        if table.startswith(ENVIRONMENT):
            # Targets may share a server, and have environments of one name.
            return f"{self._session.address.database}_{table.replace('-', '__')}"
        neighbours = self._neighbours
        if table in neighbours.read_in_place:
            return table if "." in table else f"default.{table}"
        if neighbours.switched_over is None or table in neighbours.outside or "." not in table:
            return table
        if table in self._names:
            return self._names[table]
        aside = f"{self._session.address.database}_{table}"
        holder = self._describe(table)
        if holder and self._is_own(table, holder):
            self._names[table] = table
        elif not neighbours.switched_over:
            self._names[table] = aside
        elif not holder and self._has_moved(aside, table):
            self._names[table] = table
        return self._names.get(table, aside)

    def _has_moved(self, aside: str, table: str) -> bool:
        """Give a table its own name. It is external, so its files stay where they are."""
        if not self._describe(aside):
            return True
        # Spark cannot rename a table into another database.
        if self._session.is_spark:
            return False
        self._create_database(table)
        try:
            self._session.run(f"ALTER TABLE {ddl.table_name(aside)} RENAME TO {ddl.table_name(table)}")
        except EngineError:
            # Another session may have been quicker.
            if self._describe(aside):
                raise
        return True

    def describe(self, table: str, partition: str = "") -> TableDescription | None:
        """The columns and location of a table or a partition. None if the server has none."""
        return self._describe(self.name_of(table), partition)

    def _describe(self, name_there: str, partition: str = "") -> TableDescription | None:
        try:
            rows = self._session.run(f"DESCRIBE FORMATTED {ddl.table_name(name_there)}{_spec(partition)}")
        except NotFound:
            return None
        columns: dict[str, str] = {}
        partition_by: dict[str, str] = {}
        details: list[str] = []
        section = columns
        for name, kind, remark in ([(cell or "").strip() for cell in row] for row in rows):
            if details or re.match("# Detailed|# Metadata", name):
                details.append(f"{name} {kind} {remark}")
            elif name == "# Partition Information":
                section = partition_by
            elif name and not name.startswith("#"):
                section[name.lower()] = kind
        text = "\n".join(details)
        location = "".join(re.findall(r"^Location:? (.*?) *$", text, re.MULTILINE)[:1])
        facts = re.findall(r"(?:transient_lastDdlTime|totalSize|numFiles)[ =]\d+", text)
        columns = {name: kind for name, kind in columns.items() if name not in partition_by}
        return TableDescription(columns, partition_by, location, " ".join([location, *sorted(facts)]))

    def partitions(self, table: str) -> list[str]:
        """The names of the partitions that the server has registered."""
        rows = self._session.run(f"SHOW PARTITIONS {ddl.table_name(self.name_of(table))}")
        return [partition_name(partition_values(name)) for (name,) in rows]

    def missing_columns(self, table: Table) -> set[str]:
        """The columns that the stored table has not been given yet."""
        wanted = {column.name for column in table.columns}
        if not wanted <= self._seen.get(table.name, set()):
            described = self.describe(table.name)
            self._seen[table.name] = {*described.columns, *described.partition_by} if described else wanted
        return wanted - self._seen[table.name]

    def commit(self, table: Table, staged: Mapping[str, str]) -> None:
        """Move each partition's staged folder into the table, and point the partition at it in one ALTER."""
        described = self._describe_own(table)
        name = ddl.table_name(self.name_of(table.name))
        homes = {partition: self._storage.table_folder(table.name, partition) for partition in staged}
        placed = at_once(lambda partition: self._storage.place(staged[partition], homes[partition]), staged)
        versions = dict(zip(staged, placed, strict=True))
        if described and _conflicts(described, table):
            # Spark cannot change a column's type. The ledger has all partitions rebuilt after this.
            self._session.run(f"DROP TABLE {name}")
            described = None
        if described is None:
            self._create(
                table, self._storage.table_folder(table.name) if table.partition_by else versions[""]
            )
        elif new := [column for column in table.columns if column.name not in described.columns]:
            # Without CASCADE, Hive reads a new column as NULL in every partition that is already there.
            cascade = " CASCADE" if table.partition_by and not self._session.is_spark else ""
            self._session.run(f"ALTER TABLE {name} ADD COLUMNS {ddl.column_list(new)}{cascade}")
        self._point(
            table,
            {partition: f"LOCATION {quoting.text(self._url(path))}" for partition, path in versions.items()},
        )
        self._seen[table.name] = {column.name for column in table.columns}
        at_once(lambda partition: self._storage.retire(homes[partition], but=versions[partition]), staged)

    def _point(self, table: Table, locations: Mapping[str, str]) -> None:
        """Give each partition its LOCATION. Only ADD takes several, so only new ones share a statement."""
        name = ddl.table_name(self.name_of(table.name))
        # For one partition, a list of all would cost more than it could save.
        existing = set(self.partitions(table.name)) if len(locations) > 1 else None
        new = [each for each in locations if each and (existing is None or each not in existing)]
        if new:
            added = "".join(f"{_spec(partition)} {locations[partition]}" for partition in new)
            self._session.run(f"ALTER TABLE {name} ADD IF NOT EXISTS{added}")
        for partition, location in locations.items():
            if existing is None or partition in existing:
                self._session.run(f"ALTER TABLE {name}{_spec(partition)} SET {location}")

    def drop(self, table: Table, partition: str) -> None:
        """Unregister a partition. Its files stay for a while, for queries that are still reading them."""
        described = self._describe_own(table)
        name = ddl.table_name(self.name_of(table.name))
        if described and list(described.partition_by) == list(partition_values(partition)):
            self._session.run(
                f"ALTER TABLE {name} DROP IF EXISTS{_spec(partition)}" if partition else f"DROP TABLE {name}"
            )
        self._storage.retire(self._storage.table_folder(table.name, partition))

    def drop_table(self, table: Table) -> None:
        """Unregister a whole table. An environment's database goes with its last."""
        name = self.name_of(table.name)
        if self._describe_own(table):
            self._session.run(f"DROP TABLE {ddl.table_name(name)}")
        self._seen.pop(table.name, None)
        self._storage.retire_all(self._storage.table_folder(table.name))
        database = quoting.name(name.partition(".")[0])
        if table.name.startswith(ENVIRONMENT):
            with suppress(NotFound):
                if not self._session.run(f"SHOW TABLES IN {database}"):
                    self._session.run(f"DROP DATABASE IF EXISTS {database}")

    def _create(self, table: Table, folder: str) -> None:
        table = replace(table, name=self.name_of(table.name))
        statement = f"{ddl.create_table(table)}\nLOCATION {quoting.text(self._url(folder))}"
        if "." in table.name:
            with suppress(NotFound):
                self._session.run(statement)
                return
            self._create_database(table.name)
        self._session.run(statement)

    def _create_database(self, table: str) -> None:
        self._session.run(f"CREATE DATABASE IF NOT EXISTS {quoting.name(table.partition('.')[0])}")

    def _is_own(self, table: str, described: TableDescription) -> bool:
        return f"{self._storage.table_folder(table)}/" in f"{unquote(described.location)}/"

    def _describe_own(self, table: Table) -> TableDescription | None:
        """The table's description. One that Honeyhouse did not make is never changed."""
        described = self.describe(table.name)
        if described and not self._is_own(table.name, described):
            raise EngineError(
                f"the server already has a table {table.name}, which is not in this target's storage",
                remedy="Rename one of them, or use another database in the engine's URL.",
            )
        return described


def _spec(partition: str) -> str:
    pairs = (
        f"{quoting.name(name)} = {quoting.text(value)}" for name, value in partition_values(partition).items()
    )
    return f" PARTITION ({', '.join(pairs)})" if partition else ""


def _conflicts(described: TableDescription, table: Table) -> bool:
    def differs(column: Column) -> bool:
        stored = (described.columns | described.partition_by).get(column.name, str(column.type))
        return stored.replace("`", "") != str(column.type).replace("`", "")

    names = [column.name for column in table.partition_by]
    return names != list(described.partition_by) or any(map(differs, table.all_columns))
