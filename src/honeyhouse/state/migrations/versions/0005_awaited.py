"""Which expired periods a load may bring back."""

from alembic import op
from sqlalchemy import Boolean, Column, false, inspect

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Add a column. No step's code or input changes, so nothing is rebuilt."""
    # MySQL cannot roll DDL back, so an upgrade that was cut short must be able to run again.
    if "is_awaited" not in {each["name"] for each in inspect(op.get_bind()).get_columns("hh_expired")}:
        op.add_column("hh_expired", Column("is_awaited", Boolean, nullable=False, server_default=false()))
