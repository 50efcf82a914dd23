"""What a reader of live beacons can count on, wherever they are kept."""

from __future__ import annotations

from typing import Protocol

from honeyhouse.events.beacon import Event


class Queue(Protocol):
    """The beacons that passed the collector's filter, oldest first.

    Reading takes nothing away. A reader keeps its own position, best with what it made of the events.
    """

    def read(self, after: str = "", wait: float = 0) -> tuple[list[Event], str]:
        """The next few events and the position after them, or none if none comes in `wait` seconds.

        An empty position, or one of another kind of queue, is before the oldest event that is kept.
        A beacon that was sent twice comes twice, with one `event_id`. An outage is a TransientError.
        """

    def close(self) -> None:
        """Release any connection."""
