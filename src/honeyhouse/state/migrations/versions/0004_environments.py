"""What environments and renames need to know."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, DateTime, String, inspect
from sqlalchemy.dialects.mysql import DATETIME

revision = "0004"
down_revision = "0003"

_MOMENT = DateTime().with_variant(DATETIME(fsp=6), "mysql")


def _add(table: str, column: Column[Any]) -> None:
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    if column.name not in {each["name"] for each in inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def upgrade() -> None:
    """Add columns and a table. No step's code or input changes, so nothing is rebuilt."""
    _add("hh_tables", Column("removed", JSON))
    _add("hh_partitions", Column("revision", BigInteger))
    _add("hh_steps", Column("logic", String(80)))
    op.create_table(
        "hh_environments",
        Column("name", String(32), primary_key=True),
        Column("created_at", _MOMENT, nullable=False),
        Column("used_at", _MOMENT, nullable=False),
        if_not_exists=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )
