"""The record of the tables that are in a target's `publish_to`."""

from alembic import op
from sqlalchemy import Column, String, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Add a table. Nothing is rebuilt."""
    op.create_table(
        "hh_sent",
        Column("target", String(64), primary_key=True),
        Column("error", Text),
        if_not_exists=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )
