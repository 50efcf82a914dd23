"""Hive tables that someone else fills, from `tables:` in the settings.

`building/outside.py` copies the list of their partitions into the ledger.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from honeyhouse.errors import ProjectError, suggest
from honeyhouse.hiveql import datepatterns, syntax
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.types import STRING
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Node
from honeyhouse.settings import FILE, OutsideTable

# A table's columns and partition columns as its server has them, if it has the table.
Describe = Callable[[str], Table | None]
_GRACE = timedelta(hours=6)


def read_outside(name: str, declared: OutsideTable, describe: Describe) -> Node:
    """The node of a declared table. Without `columns`, its server is asked for them."""
    patterns = {column.lower(): pattern for column, pattern in declared.partition.items()}
    letters = datepatterns.letters("/".join(patterns.values()))
    if letters != datepatterns.LETTERS_OF[declared.every] or "MMM" in "/".join(patterns.values()):
        raise ProjectError(
            f'tables: the partition patterns of {name} do not spell "every: {declared.every}"',
            remedy="Write such as {every: day, partition: {dt: yyyyMMdd}}, with HH too for hours.",
        )
    found = _declared(name, declared, patterns) if declared.columns else describe(name)
    if found is None:
        raise ProjectError(
            f"tables: this target has no table {name}",
            remedy='Check its name, or list its "columns" so that tasks can be checked without it.',
        )
    keys = {column.name: column for column in found.partition_by}
    if unknown := patterns.keys() - keys.keys():
        column = min(unknown)
        raise ProjectError(f'tables: {name} has no partition column "{column}"', remedy=suggest(column, keys))
    # Those that spell the period come first.
    partition_by = tuple(keys[column] for column in {**patterns, **keys})
    table = Table(name, found.columns, partition_by, declared.every, tuple(patterns.values()))
    return Node(name=name, file=FILE, tables=(table,), brings_data=True, grace=_GRACE, is_outside=True)


def in_place(source: Source) -> Node:
    """The node of a source that is not loaded, since Hive has a table of that name and shape."""
    columns = tuple(column for column in source.table.columns if column.name != "log_version")
    return Node(
        name=source.name,
        file=source.file,
        tables=(replace(source.table, columns=columns),),
        description=source.description,
        column_descriptions=source.column_descriptions,
        brings_data=True,
        grace=source.grace,
        is_outside=True,
    )


def _declared(name: str, declared: OutsideTable, patterns: dict[str, str]) -> Table:
    columns = {column.lower(): syntax.parse_type(kind) for column, kind in declared.columns.items()}
    keys = tuple(Column(column, columns.pop(column, STRING)) for column in patterns)
    return Table(name, tuple(Column(*pair) for pair in columns.items()), keys)
