"""A table's Hive DDL."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tables import Column, Table


def table_name(name: str) -> str:
    """A table's name in backticks, with its database if it has one."""
    return ".".join(map(quoting.name, name.split(".")))


def column_list(columns: Iterable[Column], comments: Mapping[str, str] | None = None) -> str:
    """The bracketed list of columns in a CREATE or ALTER TABLE, one to a line."""
    lines = []
    for column in columns:
        comment = (comments or {}).get(column.name)
        lines.append(
            f"  {quoting.name(column.name)} {column.type}"
            + (f" COMMENT {_comment(comment)}" if comment else "")
        )
    return "(\n" + ",\n".join(lines) + "\n)"


def create_table(table: Table, description: str = "", comments: Mapping[str, str] | None = None) -> str:
    """The CREATE statement of an external Parquet table. The caller may add a LOCATION."""
    clauses = [
        f"CREATE EXTERNAL TABLE IF NOT EXISTS {table_name(table.name)} {column_list(table.columns, comments)}"
    ]
    if description:
        clauses.append(f"COMMENT {_comment(description)}")
    if table.partition_by:
        clauses.append(f"PARTITIONED BY {column_list(table.partition_by)}")
    return "\n".join([*clauses, "STORED AS PARQUET"])


def create_text_table(
    table: Table, serde: str, properties: Mapping[str, str], location: str, skipped_lines: int
) -> str:
    """The CREATE statement of an external table that reads text files through a SerDe."""
    pairs = ",\n".join(
        f"  {quoting.text(name)} = {quoting.text(value)}" for name, value in properties.items()
    )
    clauses = [
        f"CREATE EXTERNAL TABLE IF NOT EXISTS {table_name(table.name)} {column_list(table.columns)}",
        f"ROW FORMAT SERDE {quoting.text(serde)}",
        f"WITH SERDEPROPERTIES (\n{pairs}\n)",
        "STORED AS TEXTFILE",
        f"LOCATION {quoting.text(location)}",
    ]
    if skipped_lines:
        clauses.append(f"TBLPROPERTIES ('skip.header.line.count' = '{skipped_lines}')")
    return "\n".join(clauses)


def _comment(description: str) -> str:
    # The metastore holds 256 characters of a comment.
    return quoting.text(" ".join(description.split())[:250])
