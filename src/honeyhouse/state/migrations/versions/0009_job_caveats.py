"""The reasons to doubt a job's result."""

from alembic import op
from sqlalchemy import JSON, Column, inspect

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    """Add a column. Nothing is rebuilt."""
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    if "caveats" not in {each["name"] for each in inspect(op.get_bind()).get_columns("hh_jobs")}:
        op.add_column("hh_jobs", Column("caveats", JSON))
