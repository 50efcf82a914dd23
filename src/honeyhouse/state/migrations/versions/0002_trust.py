"""What freezing, the mark "no input" and the incidents of damage need to know."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Integer, String, Text, false, inspect
from sqlalchemy.dialects.mysql import DATETIME

revision = "0002"
down_revision = "0001"


def _add(table: str, column: Column[Any]) -> None:
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    if column.name not in {each["name"] for each in inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


def upgrade() -> None:
    """Add columns. No step's code or input changes, so nothing is rebuilt."""
    _add("hh_tables", _flag("is_outside"))
    _add("hh_tables", Column("reshaped_at", BigInteger, nullable=False, server_default="0"))
    _add("hh_partitions", _flag("no_input"))
    _add("hh_partitions", Column("same_since", DateTime().with_variant(DATETIME(fsp=6), "mysql")))
    _add("hh_steps", Column("oldest_read", JSON))
    _add("hh_steps", Column("lacking", JSON))
    _add("hh_steps", _flag("is_publishing"))
    _add("hh_files", _flag("is_damaged"))
    op.create_table(
        "hh_storage",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("had_data", Boolean, nullable=False),
        if_not_exists=True,
        mysql_engine="InnoDB",
    )
    op.create_table(
        "hh_refusals",
        Column("source", String(191), primary_key=True),
        Column("path_hash", String(64), primary_key=True),
        Column("path", Text, nullable=False),
        Column("error", Text, nullable=False),
        Column("refused_at", DateTime, nullable=False),
        if_not_exists=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )
    # Format 1 knew an outside table by its having no code.
    op.execute(
        "UPDATE hh_tables SET is_outside = true WHERE node IN (SELECT node FROM hh_steps WHERE code = '')"
    )
    # A ledger that has taken any step is the one that its storage belongs to.
    op.execute("DELETE FROM hh_storage")
    op.execute("INSERT INTO hh_storage (id, had_data) SELECT DISTINCT 1, false FROM hh_steps")
