"""Bringing a database to today's format, with Alembic."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy as sa

from honeyhouse.errors import ProjectError
from honeyhouse.state.database import Database
from honeyhouse.state.schema import metadata

# The newest revision in versions/. Knowing it spares most commands Alembic's slow import.
HEAD = "0009"
VERSION_TABLE = "hh_version"
_LOCK = "LEFT(CONCAT('hh:', DATABASE()), 64)"


def stored_format(database: Database) -> str | None:
    """The format of a database's ledger, if it has one. One that this code cannot use is refused."""
    if database.is_postgresql:
        raise ProjectError(
            "a target's database is SQLite or MySQL", remedy="To publish to PostgreSQL, set publish_to."
        )
    with database.connect() as connection:
        found = _revision(connection)
    if found and found > HEAD:
        raise ProjectError(
            f"{database.label} has format {found}, and this Honeyhouse knows only up to {HEAD}",
            remedy="Upgrade Honeyhouse.",
        )
    return found


def migrate(database: Database) -> None:
    """Make or upgrade the ledger's tables."""
    found = stored_format(database)
    if found == HEAD:
        return
    if database.is_sqlite and not found:
        _create(database)
        return
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with database.transaction(is_bulk=True) as connection:
        config.attributes["connection"] = connection
        if database.is_sqlite:
            command.upgrade(config, "head")
            return
        # MySQL commits at each DDL statement, so a transaction does not keep two upgrades apart.
        connection.exec_driver_sql(f"SELECT GET_LOCK({_LOCK}, 600)")
        try:
            command.upgrade(config, "head")
            connection.exec_driver_sql("COMMIT")
        finally:
            connection.exec_driver_sql(f"SELECT RELEASE_LOCK({_LOCK})")


def _create(database: Database) -> None:
    """A new SQLite file is given today's tables at once. A test holds them to what the migrations make."""
    with database.transaction() as connection:
        if not _revision(connection):
            metadata.create_all(connection, checkfirst=False)
            connection.exec_driver_sql(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)")
            connection.exec_driver_sql(f"INSERT INTO {VERSION_TABLE} VALUES ('{HEAD}')")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    return found
