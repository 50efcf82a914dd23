"""Ad hoc queries. They see each table as it was last committed, whatever its file says now."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import SqlError, raise_all
from honeyhouse.hiveql import syntax, tree, windows
from honeyhouse.hiveql.bind import bind
from honeyhouse.hiveql.expressions import Catalog
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.periods import ALWAYS
from honeyhouse.project.nodes import Broken, Project
from honeyhouse.runner.inputs import Shelf, half_changed
from honeyhouse.state.ledger import Ledger

if TYPE_CHECKING:
    import pyarrow as pa


def run_query(
    sql: Rendered, engine: Engine, ledger: Ledger, project: Callable[[], Project]
) -> pa.RecordBatchReader:
    """`project` is called only for a table that was never built, which reads as empty."""
    statements = syntax.parse(sql.text)
    if len(statements) != 1:
        raise SqlError(f"a query is one statement, not {len(statements)}")
    names = syntax.tables_read(statements[0])
    stored = {name: table for name in names if (table := ledger.table(name))}
    tables: dict[str, Table] = {name: each.table for name, each in stored.items()}
    if unbuilt := names - stored.keys():
        for node in project().with_upstream(
            project().writers[name] for name in unbuilt & project().writers.keys()
        ):
            raise_all(node.errors if isinstance(node, Broken) else ())
        tables = project().tables | tables
    query = bind(statements[0], Catalog(tables))
    shown: dict[str, tuple[str, ...]] = {}
    for read in windows.reads(query):
        if table := stored.get(read.table.name):
            if table.is_mixed:
                raise half_changed(read.table.name)
            shelf = Shelf(table.table, table, None)
            shown[read.alias] = tuple(
                p.name for at in shelf.select(read, ALWAYS, is_own=False) for p in shelf.partitions[at]
            )
    return engine.query(tree.at_period(query, ALWAYS, lambda scan: shown.get(scan.alias, ())))
