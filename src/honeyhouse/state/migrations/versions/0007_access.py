"""Roles and expiry for tokens, a job's role and tables, and the audit log."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Column, DateTime, String, Text, inspect
from sqlalchemy.dialects.mysql import DATETIME

revision = "0007"
down_revision = "0006"

_MOMENT = DateTime().with_variant(DATETIME(fsp=6), "mysql")


def _add(table: str, column: Column[Any]) -> None:
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    if column.name not in {each["name"] for each in inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def upgrade() -> None:
    """Add columns and a table. A token keeps its rights, and nothing is rebuilt."""
    _add("hh_tokens", Column("role", String(64)))
    _add("hh_tokens", Column("expires_at", _MOMENT))
    _add("hh_jobs", Column("role", JSON))
    _add("hh_jobs", Column("tables_read", JSON))
    op.create_table(
        "hh_audit",
        Column("at", _MOMENT, primary_key=True),
        Column("id", String(32), primary_key=True),
        Column("who", String(191), nullable=False),
        Column("role", String(64), nullable=False),
        Column("action", String(16), nullable=False),
        Column("what", Text, nullable=False),
        if_not_exists=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )
