"""The databases that tables can be published to, one module for each."""

from __future__ import annotations

from honeyhouse.publish.destinations.mysql import MySqlDestination
from honeyhouse.publish.destinations.postgresql import PostgreSqlDestination
from honeyhouse.publish.destinations.protocol import Destination
from honeyhouse.publish.destinations.sqlite import SqliteDestination
from honeyhouse.state.database import Database


def destination_in(database: Database, *, for_bi_tools: bool = False) -> Destination:
    """The destination that publishes into a database."""
    if database.is_sqlite:
        return SqliteDestination(database, for_bi_tools=for_bi_tools)
    if database.is_postgresql:
        return PostgreSqlDestination(database, for_bi_tools=for_bi_tools)
    return MySqlDestination(database, for_bi_tools=for_bi_tools)
