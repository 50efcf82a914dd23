"""A descriptor as a SerDe table over raw files where they lie, and a query that gives its columns."""

from __future__ import annotations

from honeyhouse.descriptors.compile import Compiler
from honeyhouse.descriptors.formats.base import SerDe
from honeyhouse.descriptors.records import RECORDS
from honeyhouse.descriptors.times import lacks_year
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import ddl, quoting, tree
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query, Ref, Select
from honeyhouse.hiveql.types import STRING


def standalone(compiler: Compiler, location: str) -> tuple[str, Query]:
    """The DDL of the table `NAME_raw`, and the query over it."""
    descriptor = compiler.descriptor
    (label, version), *others = descriptor.sources.items()
    serde = SerDe.of_lines() if others else version.format.serde(descriptor, version)
    if descriptor.encoding not in ("utf-8", "utf-8-sig", "ascii") and "field.delim" not in serde.properties:
        raise ProjectError(f"Hive cannot read this format in place in the encoding {descriptor.encoding}")
    if descriptor.record_start:
        raise ProjectError("Hive cannot read records that span lines in place", remedy="Load them.")
    if descriptor.wrapper or descriptor.records or descriptor.sheet or version.escape:
        raise ProjectError(
            'Hive cannot read files with a "wrapper", "records", "sheet" or "escape" in place',
            remedy="Load them.",
        )
    if lacks_year(descriptor):
        raise ProjectError("Hive cannot read times that have no year in place", remedy="Load them.")
    if serde.cells:
        # Only a quoted format takes cells that were split for it.
        descriptor = descriptor.model_copy(
            update={"sources": {label: version.model_copy(update={"type": "csv"})}}
        )
    raw = Table(f"{compiler.name}_raw", tuple(Column(name, STRING) for name in serde.columns))
    skipped = version.skip_lines
    if version.header:
        skipped += 1
    created = ddl.create_text_table(
        raw, f"org.apache.hadoop.hive.serde2.{serde.name}", serde.properties, location, skipped
    )
    undated = Compiler(
        compiler.name, descriptor.model_copy(update={"partition": "none"}), compiler.zone, compiler.macros
    )
    return created, _view(undated, raw, serde)


def _view(compiler: Compiler, raw: Table, serde: SerDe) -> Query:
    """The compiled SELECT over the raw table, less its rejects."""
    # Hive fails where RegexSerDe's own value goes straight into a table function.
    given = (
        {"line": "''", "cells": f"array({', '.join(map(quoting.name, serde.cells))})"}
        if serde.cells
        else {"line": "concat(line, '')"}
    )
    values = (f"{given.get(c.name, f'CAST(NULL AS {c.type})')} AS {c.name}" for c in RECORDS.columns)
    records = bind_sql(f"SELECT {', '.join(values)} FROM raw WHERE {serde.where}", SqlCatalog({"raw": raw}))
    body = tree.showing(records, ("",)).body

    def in_place(node: tree.TreeNode) -> tree.TreeNode:
        return (
            tree.Derived(body, node.alias) if isinstance(node, tree.Scan) and node.table == RECORDS else node
        )

    parsed = tree.transform(compiler.query(compiler.plain_layout), in_place)
    outputs = tree.outputs_of("parsed", compiler.table.columns)
    rows = Select(
        outputs, tree.CteRef("parsed_records", "parsed"), call("isnull", Ref("parsed", "_reason", STRING))
    )
    return Query(rows, (*parsed.ctes, tree.Cte("parsed_records", parsed.body)))
