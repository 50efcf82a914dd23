"""The typed tree as DuckDB's SQL."""

from __future__ import annotations

import glob
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from honeyhouse.descriptors.records import RECORDS
from honeyhouse.engines.duckdb import fallbacks, sqltext
from honeyhouse.engines.duckdb.rewrites import REWRITES
from honeyhouse.engines.duckdb.rewrites.patterns import simplified
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, text, type_name
from honeyhouse.errors import EngineError, SqlError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.functions import kind_of
from honeyhouse.hiveql.render import Renderer
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.types import BIGINT


class DuckDBRenderer(Renderer):
    """Writes a typed tree as DuckDB's SQL that gives Hive's answer.

    `fallbacks` are the Python functions that the SQL rendered so far calls.
    """

    joins = Renderer.joins | {tree.JoinKind.SEMI: "SEMI JOIN", tree.JoinKind.ANTI: "ANTI JOIN"}

    def __init__(self, file_of: Callable[[Table, str], Path], timezone: str) -> None:
        self._file_of = file_of
        self._timezone = timezone
        self._row_order = ""
        self.fallbacks: set[str] = set()

    def name(self, name: str) -> str:
        return sqltext.name(name)

    def literal(self, literal: tree.Literal) -> str:
        if literal.value is None:
            return f"CAST(NULL AS {type_name(literal.type)})"
        return f"CAST({text(str(literal.value))} AS {type_name(literal.type)})"

    def call(self, call: tree.Call, over: str = "") -> str:
        call = simplified(call)
        if (rewrite := REWRITES.get(call.name)) is None:
            raise SqlError(f'the embedded engine does not support "{call.name}"')
        template = (
            rewrite
            if isinstance(rewrite, str)
            else rewrite(DuckDBCall(call, self._timezone, over, self._row_order))
        )
        self.fallbacks = self.fallbacks | fallbacks.called_in(template)
        args = [self.value(arg) for arg in call.args]
        match call.name, call.args:
            case "<" | "<=", (tree.Over(call=tree.Call(name="row_number")) as number, _):
                # Not cast to INT, so that DuckDB knows a top n, and finds it without sorting the rest.
                args[0] = f"row_number() OVER ({self.window(number)})"
        if kind_of(call) in ("aggregate", "window"):
            return f"({sqltext.compose(template, *args)})"
        return f"({sqltext.expand(template, args)})"

    def select(self, select: tree.Select) -> str:
        """Hive collects rows in the order of a sorted subquery. DuckDB's threads would mix them."""
        outer = self._row_order
        self._row_order = ""
        source = select.source
        if isinstance(source, tree.Derived) and _is_sorted(source.body) and _collects(select):
            refs = tree.outputs_of("sorted", source.body.columns)
            number = tree.Output("row number", tree.Over(tree.Call("row_number", (), BIGINT), (), (), None))
            numbered = tree.Select((*refs, number), replace(source, alias="sorted"))
            select = replace(select, source=replace(source, body=numbered))
            self._row_order = f" ORDER BY {source.alias}.{self.name(number.name)}"
        try:
            return super().select(select)
        finally:
            self._row_order = outer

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
            self._require_plain_path(table)
            kinds = ", ".join(f"{text(c.name)}: {text(type_name(c.type))}" for c in table.partition_by)
            options = f"hive_partitioning = true, hive_types = {{{kinds}}}"
        files = ", ".join(text(glob.escape(path)) for path in paths)
        return f"read_parquet([{files}], schema = MAP {{{schema}}}, {options})"

    def _require_plain_path(self, table: Table) -> None:
        """DuckDB takes every `key=value` in a path for a partition, however far up it is."""
        names = {column.name for column in table.all_columns}
        for folder in self._file_of(table, "").parts:
            if "=" in folder and (key := folder.partition("=")[0].lower()) in names:
                raise EngineError(
                    f'the storage lies in a folder "{folder}", which would hide {table.name}.{key}',
                    remedy="Rename that folder.",
                )

    def lateral(self, lateral: tree.Lateral) -> str:
        """A table function is rewritten to a list of structs, one for each row."""
        left = self.relation(lateral.left) if lateral.left else "(SELECT 1)"
        columns = (
            f"struct_extract_at(item, {n}) AS {self.name(name)}" for n, name in enumerate(lateral.names, 1)
        )
        rows = f"(SELECT {', '.join(columns)} FROM (SELECT unnest({self.value(lateral.call)}) AS item))"
        return f"{left}\n{'LEFT ' if lateral.outer else ''}JOIN LATERAL {rows} {lateral.alias} ON TRUE"


def _is_sorted(body: tree.Body) -> bool:
    return isinstance(body, tree.Select) and bool(body.order_by)


def _collects(select: tree.Select) -> bool:
    nodes = (node for output in select.outputs for node in tree.walk(output))
    return any(isinstance(node, tree.Call) and node.name.startswith("collect_") for node in nodes)
