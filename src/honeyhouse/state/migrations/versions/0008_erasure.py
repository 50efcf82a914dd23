"""The log of erasures with its key, and what a raw file needs once records are erased from it."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, DateTime, Integer, String, inspect
from sqlalchemy.dialects.mysql import DATETIME

revision = "0008"
down_revision = "0007"

_MOMENT = DateTime().with_variant(DATETIME(fsp=6), "mysql")
_OPTIONS: dict[str, Any] = {
    "if_not_exists": True,
    "mysql_engine": "InnoDB",
    "mysql_charset": "utf8mb4",
    "mysql_collate": "utf8mb4_bin",
}


def _add(table: str, column: Column[Any]) -> None:
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    if column.name not in {each["name"] for each in inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def upgrade() -> None:
    """Add columns and tables. Nothing is rebuilt."""
    _add("hh_files", Column("erased", BigInteger, nullable=False, server_default="0"))
    _add("hh_files", Column("stored", JSON))
    _add("hh_files", Column("other_marks", JSON))
    op.create_table(
        "hh_erasure_key",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("secret", String(64), nullable=False),
        **_OPTIONS,
    )
    op.create_table(
        "hh_erasures",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("erased_at", _MOMENT, nullable=False),
        Column("finished_at", _MOMENT),
        Column("people", JSON, nullable=False),
        Column("left_behind", JSON, nullable=False),
        **_OPTIONS,
    )
