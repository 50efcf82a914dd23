"""The history of runs, and what the editor keeps."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, Index, Integer, String, Text
from sqlalchemy.dialects.mysql import DATETIME, LONGTEXT

revision = "0006"
down_revision = "0005"

_MOMENT = DateTime().with_variant(DATETIME(fsp=6), "mysql")
_LONG_TEXT = Text().with_variant(LONGTEXT(), "mysql")
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


def _create(name: str, *parts: Column[Any] | Index) -> None:
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    op.create_table(
        name,
        *parts,
        if_not_exists=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )


def upgrade() -> None:
    """Add tables. Nothing is rebuilt."""
    _create(
        "hh_history",
        Column("started_at", _MOMENT, primary_key=True),
        Column("id", String(32), primary_key=True),
        Column("run", String(255), nullable=False),
        Column("kind", String(16), nullable=False),
        Column("environment", String(32), nullable=False),
        Column("node", String(191), nullable=False),
        Column("period", String(32), nullable=False),
        Column("reason", String(32), nullable=False),
        Column("row_count", BigInteger),
        Column("seconds", Double, nullable=False),
        Column("error", Text),
    )
    _create(
        "hh_drafts",
        Column("owner", String(191), primary_key=True),
        Column("path", String(191), primary_key=True),
        Column("text", _LONG_TEXT),
        Column("base", String(64)),
        Column("tab", String(32), nullable=False),
        Column("saved_at", _MOMENT, nullable=False),
    )
    _create(
        "hh_edits",
        Column("id", _SERIAL, primary_key=True),
        Column("path", String(191), nullable=False),
        Column("text_before", _LONG_TEXT),
        Column("text_after", _LONG_TEXT),
        Column("author", String(191), nullable=False),
        Column("message", Text, nullable=False),
        Column("applied_at", _MOMENT, nullable=False),
        Column("is_written", Boolean, nullable=False),
    )
    _create(
        "hh_errands",
        Column("id", String(32), primary_key=True),
        Column("asked", JSON, nullable=False),
        Column("progress", JSON),
        Column("created_at", _MOMENT, nullable=False),
    )
