"""The table of profiles that the warehouse publishes to the target's database."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import sqlalchemy as sa

from honeyhouse.profiles.protocol import Edition, Row
from honeyhouse.profiles.rows import BATCH
from honeyhouse.state.database import Database
from honeyhouse.state.schema import published


class PublishedProfiles:
    """The `Feed` of a published table.

    `database` is first called when it is needed, so the recommender can start while that is down.
    """

    def __init__(self, database: Callable[[], Database], table: str) -> None:
        self._database = database
        self.table = table

    def newest(self) -> Edition | None:
        """The table's version in the ledger. None if it was never published."""
        latest = sa.select(published.c.version, published.c.published_at).filter_by(target=self.table)
        found = self._database().rows(latest)
        if not found:
            return None
        return Edition(f"version {found[0].version}, published {found[0].published_at} UTC")

    def rows(self, edition: Edition) -> Iterator[Row]:
        """The table's rows, read by one statement, and so all of one version.

        If that is newer than `edition`, the next call of `newest` says so, and it is taken once more.
        """
        with self._database().connect() as connection:
            streamed = connection.execution_options(yield_per=BATCH)
            table = connection.dialect.identifier_preparer.quote_identifier(self.table)
            yield from streamed.exec_driver_sql(f"SELECT kind, name, facts FROM {table}")
