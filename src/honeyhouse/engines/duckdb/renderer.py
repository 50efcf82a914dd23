"""The typed tree as DuckDB's SQL."""

from __future__ import annotations

import glob
from collections.abc import Callable
from pathlib import Path

from honeyhouse.descriptors.records import RECORDS
from honeyhouse.engines.duckdb import spelling
from honeyhouse.engines.duckdb.rewrites import REWRITES
from honeyhouse.engines.duckdb.spelling import Site, text, type_name
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.render import Renderer
from honeyhouse.hiveql.tables import Table


class DuckDBRenderer(Renderer):
    joins = Renderer.joins | {"semi": "SEMI JOIN", "anti": "ANTI JOIN"}

    def __init__(self, file_of: Callable[[Table, str], Path], timezone: str) -> None:
        self._file_of = file_of
        self._timezone = timezone

    def name(self, name: str) -> str:
        return spelling.name(name)

    def literal(self, literal: tree.Literal) -> str:
        if literal.value is None:
            return f"CAST(NULL AS {type_name(literal.type)})"
        return f"CAST({text(str(literal.value))} AS {type_name(literal.type)})"

    def call(self, call: tree.Call, over: str = "") -> str:
        if (rewrite := REWRITES.get(call.name)) is None:
            raise SqlError(f'the embedded engine does not support "{call.name}"')
        template = rewrite if isinstance(rewrite, str) else rewrite(Site(call, self._timezone, over))
        return f"({spelling.expand(template, [self.value(arg) for arg in call.args])})"

    def scan(self, scan: tree.Scan) -> str:
        table = scan.table
        if table == RECORDS:
            return table.name
        paths = [table.staged] if table.staged else [str(self._file_of(table, p)) for p in scan.partitions]
        if not paths:
            nulls = (f"CAST(NULL AS {type_name(c.type)}) AS {self.name(c.name)}" for c in table.all_columns)
            return f"(SELECT {', '.join(nulls)} WHERE FALSE)"
        # With a declared schema, a column that a file lacks reads as NULL.
        schema = ", ".join(
            f"{text(c.name)}: {{name: {text(c.name)}, type: {text(type_name(c.type))}, default_value: NULL}}"
            for c in table.columns
        )
        options = "hive_partitioning = false"
        if table.partition_by:
            kinds = ", ".join(f"{text(c.name)}: {text(type_name(c.type))}" for c in table.partition_by)
            options = f"hive_partitioning = true, hive_types = {{{kinds}}}"
        files = ", ".join(text(glob.escape(path)) for path in paths)
        return f"read_parquet([{files}], schema = MAP {{{schema}}}, {options})"

    def lateral(self, lateral: tree.Lateral) -> str:
        """A table function is rewritten to a list of structs, one for each row."""
        left = self.relation(lateral.left) if lateral.left else "(SELECT 1)"
        columns = (
            f"struct_extract_at(item, {n}) AS {self.name(name)}" for n, name in enumerate(lateral.names, 1)
        )
        rows = f"(SELECT {', '.join(columns)} FROM (SELECT unnest({self.value(lateral.call)}) AS item))"
        return f"{left}\n{'LEFT ' if lateral.outer else ''}JOIN LATERAL {rows} {lateral.alias} ON TRUE"
