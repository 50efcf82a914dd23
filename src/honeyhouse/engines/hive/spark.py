"""The typed tree as Spark's SQL. A function that is not known to give Hive's answer is refused."""

from __future__ import annotations

from honeyhouse.engines.hive import spark_calls
from honeyhouse.engines.hive.renderer import HiveRenderer, staged_name
from honeyhouse.engines.hive.sqltext import HiveCall, unbounded
from honeyhouse.hiveql import ddl, tree
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query


class SparkRenderer(HiveRenderer):
    """Writes a typed tree as Spark's SQL that gives Hive's answer."""

    joins = HiveRenderer.joins | {tree.JoinKind.ANTI: "LEFT ANTI JOIN"}
    rewrites = spark_calls.REWRITES

    def without_rewrite(self, call: HiveCall) -> str:
        if call.name not in spark_calls.SAME:
            raise spark_calls.refusal(f'"{call.name}"')
        return call.as_written

    def call(self, call: tree.Call, over: str = "") -> str:
        sql = super().call(call, over)
        # Spark has its own rules for a result's digits, and for the width of an integer.
        is_exact = call.type.name == "decimal" or call.name in spark_calls.RETYPED
        return f"CAST({sql} AS {call.type})" if is_exact and call.name != "cast" else sql

    def layer(self, body: tree.Body) -> str:
        # Spark does not merge SELECTs where that would compute a value twice.
        return self.body(body)

    def temporary(self, table: Table, url: str) -> str:
        assert table.staged
        columns = ddl.column_list(Column(column.name, unbounded(column.type)) for column in table.columns)
        return (
            f"CREATE TEMPORARY VIEW {staged_name(table.staged)} {columns}"
            f" USING parquet OPTIONS (path {text(url)})"
        )

    def scratch(self, name: str, table: Table, url: str) -> str:
        columns = ddl.column_list(Column(column.name, unbounded(column.type)) for column in table.all_columns)
        keys = ", ".join(column.name for column in table.partition_by)
        return f"CREATE TABLE {name} {columns} USING parquet PARTITIONED BY ({keys}) LOCATION {text(url)}"

    def write(self, query: Query, table: Table, url: str) -> str:
        # The files get the names and types of the SELECT, so those are made exact.
        names = ", ".join(f"c{n}" for n in range(len(table.columns)))
        outputs = ", ".join(
            f"CAST(c{n} AS {unbounded(column.type)}) AS {self.name(column.name)}"
            for n, column in enumerate(table.columns)
        )
        rows = f"SELECT {outputs} FROM ({self.query(query)}) result({names})"
        return f"INSERT OVERWRITE DIRECTORY {text(url)} USING parquet\n{rows}"
