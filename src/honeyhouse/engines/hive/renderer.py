"""The typed tree as Apache Hive's SQL."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal

from honeyhouse.descriptors.records import RECORDS
from honeyhouse.engines.hive import calls, reshape
from honeyhouse.engines.hive.sqltext import HiveCall, Rewrite, unbounded
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import ddl, quoting, tree, types
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.render import Renderer
from honeyhouse.hiveql.tables import Column, Table, partition_values
from honeyhouse.hiveql.tree import Query, Select

# A metastore on Derby holds 32,700 characters of a view, and Hive lengthens what it is given.
_VIEW_CHARACTERS = 8_000
_SUFFIXES = {"tinyint": "Y", "smallint": "S", "int": "", "bigint": "L", "double": "D"}


def staged_name(folder: str) -> str:
    """The name of the temporary table over a staged folder."""
    return f"hh_staged_{hashlib.sha256(folder.encode()).hexdigest()[:16]}"


class HiveRenderer(Renderer):
    """Writes a typed tree as Apache Hive's SQL, and the statements that stage its rows.

    `missing_columns` gives those of a table's columns that the server's table does not have yet, and
    `name_of` the name that the table has there.
    """

    joins = Renderer.joins | {tree.JoinKind.SEMI: "LEFT SEMI JOIN"}
    rewrites: Mapping[str, Rewrite] = calls.REWRITES
    one_row = "stack(1, {})"

    def __init__(
        self, timezone: str, missing_columns: Callable[[Table], set[str]], name_of: Callable[[str], str] = str
    ) -> None:
        self._name_of = name_of
        self._timezone = timezone
        self._missing_columns = missing_columns

    def name(self, name: str) -> str:
        return quoting.name(name)

    def literal(self, literal: tree.Literal) -> str:
        value = literal.value
        kind = unbounded(literal.type)
        if value is None:
            return "NULL" if kind == types.VOID else self.null(kind)
        if isinstance(value, bool):
            return str(value).upper()
        # Neither infinity nor the least integer of a type can be written as a number.
        limit = 2 ** (types.INTEGER_BITS[kind.name] - 1) if kind.is_integer else math.inf
        if isinstance(value, int | float) and kind.name in _SUFFIXES and abs(value) < limit:
            return f"({value}{_SUFFIXES[kind.name]})" if value < 0 else f"{value}{_SUFFIXES[kind.name]}"
        written = f"{value:f}" if isinstance(value, Decimal) else str(value)
        if kind.is_float:
            written = written.replace("inf", "Infinity").replace("nan", "NaN")
        return text(written) if kind.is_text else f"CAST({text(written)} AS {kind})"

    def null(self, kind: types.Type) -> str:
        """A NULL that has a type."""
        return f"CAST(NULL AS {kind})"

    def call(self, call: tree.Call, over: str = "") -> str:
        rendered = HiveCall(call, self._timezone, over, [self.value(arg) for arg in call.args])
        if (rewrite := self.rewrites.get(call.name)) is None:
            return self.without_rewrite(rendered)
        return rewrite.format(*rendered.args) if isinstance(rewrite, str) else rewrite(rendered)

    def without_rewrite(self, call: HiveCall) -> str:
        """A call that has no entry in `rewrites`. Hive knows its own functions, so it goes as written."""
        if call.name.startswith("_"):
            raise SqlError(f'the Hive engine does not support "{call.name}"')
        return call.as_written

    def scan(self, scan: tree.Scan) -> str:
        table = scan.table
        if table.staged:
            return staged_name(table.staged)
        if table == RECORDS:
            return self.name(table.name)
        missing = self._missing_columns(table) if scan.partitions else {c.name for c in table.all_columns}
        columns = ", ".join(
            f"{self.null(unbounded(c.type))} AS {self.name(c.name)}"
            if c.name in missing
            else self.name(c.name)
            for c in table.all_columns
        )
        if not scan.partitions:
            return f"(SELECT {columns} FROM (SELECT 1) nothing WHERE FALSE)"
        shown = [
            [values[c.name] for c in table.partition_by] for values in map(partition_values, scan.partitions)
        ]
        where = f" WHERE {self._among(table.partition_by, shown)}" if table.partition_by else ""
        return f"(SELECT {columns} FROM {ddl.table_name(self._name_of(table.name))}{where})"

    def _among(self, columns: tuple[Column, ...], partitions: list[list[str]]) -> str:
        """The condition for some partitions. Days that have the same hours share one term."""
        rests: dict[str, list[list[str]]] = {}
        for value, *rest in partitions:
            rests.setdefault(value, []).append(rest)
        terms: dict[str, list[str]] = {}
        for value, each in rests.items():
            inner = f" AND ({self._among(columns[1:], each)})" if columns[1:] else ""
            terms.setdefault(inner, []).append(self.literal(tree.Literal(value, columns[0].type)))
        name = self.name(columns[0].name)
        return " OR ".join(f"{name} IN ({', '.join(values)}){inner}" for inner, values in terms.items())

    def lateral(self, lateral: tree.Lateral) -> str:
        left = self.relation(lateral.left) if lateral.left else f"(SELECT 1) {lateral.alias}_one"
        view = f"LATERAL VIEW {'OUTER ' if lateral.outer else ''}{self.value(lateral.call)}"
        return f"{left}\n{view} {lateral.alias} AS {', '.join(map(self.name, lateral.names))}"

    def select(self, select: Select) -> str:
        # Where its optimizer gives up, as on LATERAL VIEW OUTER, Hive takes a position for a constant.
        orders = (
            replace(each, key=tree.Ref("", select.outputs[each.key - 1].name, types.VOID))
            if isinstance(each.key, int)
            else each
            for each in select.order_by
        )
        return super().select(replace(select, order_by=tuple(orders)))

    def value(self, value: tree.Expr) -> str:
        return (
            self.name(value.name)
            if isinstance(value, tree.Ref) and not value.source
            else super().value(value)
        )

    def grouping(self, select: Select) -> str:
        keys = super().grouping(replace(select, grouping_sets=()))
        return f"{keys} {super().grouping(select)}" if select.grouping_sets else keys

    def query(self, query: Query) -> str:
        return self._statement(replace(query, body=tree.numbered(query.body)), "")

    @recursive
    def _statement(self, query: Query, insert: str, *, layered: bool = False) -> str:
        query = reshape.for_servers(query)
        if tree.JoinKind.ANTI not in self.joins:
            query = reshape.without_anti_joins(query)
        render = self.layer if layered else self.body
        ctes = ",\n".join(f"{cte.name} AS ({render(cte.body)})" for cte in query.ctes)
        return (f"WITH {ctes}\n" if ctes else "") + insert + self.body(query.body)

    def layer(self, body: tree.Body) -> str:
        """A layer of a compiled descriptor, as a table function.

        Hive merges plain SELECTs, and so computes a value again for each use, at every level.
        """
        assert isinstance(body, Select)
        assert body.source
        values = ", ".join(self.value(output.value) for output in body.outputs)
        names = ", ".join(self.name(output.name) for output in body.outputs)
        return f"SELECT {self.one_row.format(values)} AS ({names}) FROM {self.relation(body.source)}"

    def views(self, name: str, query: Query) -> list[str]:
        """The DDL of a view that is a compiled descriptor, after that of any views that it is built on."""
        statements: list[str] = []
        ctes = query.ctes
        start = 0
        size = 0
        for at, cte in enumerate(query.ctes[:-1]):
            if (size := size + len(self.layer(cte.body))) > _VIEW_CHARACTERS:
                part = f"{name}_{len(statements) + 1}"
                whole = tree.Select(
                    tree.outputs_of("t", cte.body.columns),
                    tree.CteRef(cte.name, "t"),
                )
                statements.append(self._view(part, Query(whole, ctes[start : at + 1])))
                ctes = reshape.renamed(Query(query.body, ctes), cte.name, self.name(part)).ctes
                start = at + 1
                size = 0
        return [*statements, self._view(name, Query(query.body, ctes[start:]))]

    def _view(self, name: str, query: Query) -> str:
        return f"CREATE OR REPLACE VIEW {ddl.table_name(name)} AS\n{self._statement(query, '', layered=True)}"

    def temporary(self, table: Table, url: str) -> str:
        """The DDL of a table over a staged folder, for this session alone."""
        assert table.staged
        return self.scratch(staged_name(table.staged), table, url).replace("CREATE", "CREATE TEMPORARY", 1)

    def scratch(self, name: str, table: Table, url: str) -> str:
        """The DDL of a Parquet table over a folder, for one piece of work."""
        created = ddl.create_table(replace(table, name=name))
        return f"{created}\nLOCATION {text(url)} TBLPROPERTIES ('parquet.compression' = 'SNAPPY')"

    def write(self, query: Query, table: Table, url: str) -> str:
        """The statement that puts a query's rows in the folder of a staged table."""
        assert table.staged
        query = replace(query, body=tree.numbered(query.body))
        return self._statement(query, f"INSERT OVERWRITE TABLE {staged_name(table.staged)}\n")

    def append(self, query: Query, name: str, key: str) -> str:
        """The statement that adds a compiled descriptor's rows to the partitions named by its last column."""
        return self._statement(query, f"INSERT INTO TABLE {name} PARTITION ({key})\n", layered=True)


class ViewRenderer(HiveRenderer):
    """Writes a compiled descriptor as views, for use without Honeyhouse."""

    # A plain SELECT of a view runs in HiveServer2 itself, where stack mistakes its values' classes.
    one_row = "inline(array(struct({})))"
