"""Keeping a process that has lost its lease from writing to a published table.

The lease is in the ledger and the rows are in the destination, so no transaction covers both. Instead
each write first takes the destination's lock on the table, and only then asks whether its lease still
holds. Say that A stalls, and B takes the lease over:

- If A stalled before it had the lock, it finds its lease gone, and writes nothing.
- If A stalled with the lock, B waits for it. So A's older rows are committed first, and B's replace them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from honeyhouse.publish.destinations.protocol import Destination


@dataclass(frozen=True)
class FencedTable:
    """A published table whose lease this process holds. `require_lease` raises once it no longer does."""

    destination: Destination
    name: str
    require_lease: Callable[[], None]

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection that sees whatever an earlier holder of the lease will ever write."""
        with self.destination.transaction(self.name) as connection:
            yield connection
            connection.rollback()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """A transaction that commits before any of a later holder's."""
        with self.destination.transaction(self.name) as connection:
            self.require_lease()
            yield connection
