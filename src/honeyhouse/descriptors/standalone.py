"""A descriptor as a SerDe table over raw files where they lie, and a query that gives its columns."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from honeyhouse.descriptors import formats, nginx
from honeyhouse.descriptors.compile import Compiler
from honeyhouse.descriptors.model import Descriptor, Version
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

_LINE, _EXTRA = "line", "hh_extra"


@dataclass(frozen=True)
class _Serde:
    """`cells` are the columns that hold a version's fields. Without any, the view parses `line`."""

    name: str
    properties: dict[str, str]
    columns: list[str]
    cells: list[str] = field(default_factory=list)
    where: str = f"trim({_LINE}) <> ''"


def standalone(compiler: Compiler, location: str) -> tuple[str, Query]:
    """The DDL of the table `NAME_raw`, and the query over it."""
    descriptor = compiler.descriptor
    (label, version), *others = descriptor.sources.items()
    serde = _lines() if others else _serde(descriptor, version)
    if descriptor.encoding not in ("utf-8", "utf-8-sig", "ascii") and "field.delim" not in serde.properties:
        raise ProjectError(f"Hive cannot read this format in place in the encoding {descriptor.encoding}")
    if descriptor.record_start:
        raise ProjectError("Hive cannot read records that span lines in place", remedy="Load them.")
    if lacks_year(descriptor):
        raise ProjectError("Hive cannot read times that have no year in place", remedy="Load them.")
    if serde.cells:
        descriptor = descriptor.model_copy(
            update={"sources": {label: version.model_copy(update={"type": "csv"})}}
        )
    raw = Table(f"{compiler.name}_raw", tuple(Column(name, STRING) for name in serde.columns))
    skipped = version.skip_lines + bool(version.header)
    created = ddl.create_text_table(
        raw, f"org.apache.hadoop.hive.serde2.{serde.name}", serde.properties, location, skipped
    )
    undated = Compiler(
        compiler.name, descriptor.model_copy(update={"partition": "none"}), compiler.zone, compiler.macros
    )
    return created, _view(undated, raw, serde)


def _lines(pattern: str = "(?s:.*)", groups: list[str] | None = None) -> _Serde:
    # A plain text table would cut each line at its first \x01.
    return _Serde("RegexSerDe", {"input.regex": f"({pattern})"}, [_LINE, *(groups or ())])


def _serde(descriptor: Descriptor, version: Version) -> _Serde:
    names = [str(each.name).lower() for each in version.read_fields]
    if version.is_delimited:
        return _delimited(descriptor, version, names)
    extra = version.extra_fields == "ignore"
    if version.type == "nginx":
        log_format = nginx.LogFormat(version.log_format or "")
        return _lines(log_format.pattern(extra=extra), _distinct(log_format.variables))
    if version.type == "regex":
        pattern, groups = formats.groups_of(version.pattern or "")
        groups = names if len(names) == len(groups) and groups[0].startswith("group ") else groups
        return _lines(f"(?:{pattern}){'.*' if extra else ''}", _distinct(groups))
    is_flat = all(
        not (each.aliases or each.column_type.is_nested or each.type == "custom") and str(each.name).islower()
        for each in version.read_fields
    )
    if version.type == "json" and is_flat:
        present = f"coalesce({', '.join(map(quoting.name, names))}, NULL) IS NOT NULL"
        return _Serde(
            "JsonSerDe",
            {"json.stringify.complex.fields": "true", "text.ignore.extra.fields": "true"},
            names,
            names,
            present,
        )
    return _lines()


def _delimited(descriptor: Descriptor, version: Version, names: list[str]) -> _Serde:
    separator = descriptor.splitter(version)
    if len(separator.encode()) > 1:
        # The SerDes would silently use its first byte.
        return _lines()
    tests = [f"{quoting.name(names[-1])} IS NOT NULL"]
    if version.extra_fields == "reject":
        tests.append(f"coalesce({_EXTRA}, '') = ''" if version.type == "csv" else f"{_EXTRA} IS NULL")
    if version.header or (version.type == "csv" and version.header is None):
        # Spark reads a header as a row, whatever the table's properties say.
        titles = ", ".join(quoting.text(each.lower()) for each in (names[0], *version.read_fields[0].aliases))
        tests.append(f"lower(regexp_replace({quoting.name(names[0])}, '^\ufeff', '')) NOT IN ({titles})")
    if version.type == "csv":
        # CSV has no escape character, and this SerDe's default is the backslash.
        name, properties = "OpenCSVSerde", {"separatorChar": separator, "escapeChar": "\x1b"}
    else:
        # A load keeps \N as text, so the mark for NULL is one that no log has.
        name, properties = (
            "lazy.LazySimpleSerDe",
            {"field.delim": separator, "serialization.null.format": "hh_null"},
        )
        properties["serialization.encoding"] = descriptor.encoding.removesuffix("-sig")
    return _Serde(name, properties, [*names, _EXTRA], names, " AND ".join(tests))


def _distinct(names: list[str]) -> list[str]:
    plain = [re.sub(r"\W", "_", name.lower()) for name in names]
    return [f"{name}_{at + 1}" if name in (_LINE, *plain[:at]) else name for at, name in enumerate(plain)]


def _view(compiler: Compiler, raw: Table, serde: _Serde) -> Query:
    """The compiled SELECT over the raw table, less its rejects."""
    # Hive fails where RegexSerDe's own value goes straight into a table function.
    given = (
        {"line": "''", "cells": f"array({', '.join(map(quoting.name, serde.cells))})"}
        if serde.cells
        else {"line": f"concat({_LINE}, '')"}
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
