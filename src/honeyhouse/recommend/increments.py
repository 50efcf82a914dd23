"""What live events add to HBase: sessions, co-engagement and clusters' clicks.

| row | column | value |
|---|---|---|
| `session/HOUR/READER` | `session:EVENT_ID` | The event. HOUR is in UTC, as 2024-03-01T07. |
| `push/NAME/covisits/URL` | `push:[OTHER_URL, READER, LIST]` | What the reader added to their tie. |
| `push/NAME/cluster/ID` | `push:[URL, READER, LIST]` | What the reader added to its clicks. |

HBase's own counters would count a replay twice. So each increment is a cell that is named for its cause,
and a total is the sum of its cells. Whoever sends it again, and however often, writes the same cell.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby, islice

from pydantic_core import from_json, to_json

from honeyhouse.profiles.hbase import POLL_SECONDS, after
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.profiles.store import Store, Transaction
from honeyhouse.recommend.catalog import Push
from honeyhouse.recommend.changes import Engagement, Increment

_EVENTS_AT_ONCE = 50


def _hour(moment: float) -> str:
    return f"session/{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H}/"


class Increments:
    """Increments wait in the recommender's store, among their push's keys, until HBase has them."""

    def __init__(self, store: Store, hbase: HBaseTable) -> None:
        self._store = store
        self._hbase = hbase

    def note(
        self, transaction: Transaction, push: Push, number: int, event: Engagement, added: list[Increment]
    ) -> None:
        """Keep what an entry of the journal added to a push, in the transaction that adds it."""
        transaction.put(push.key("increments", f"{number:016}"), [event, added])

    def send(self, push: Push) -> None:
        """Write to HBase what it lacks. With nothing to write, this still fails if HBase is down."""
        # Before the first push there is no table. The journal then gives its events to that push.
        if not self._hbase.row("current", POLL_SECONDS) or not push.shared:
            return
        while waiting := self._waiting(push):
            rows: dict[str, dict[str, bytes]] = defaultdict(dict)
            for number, event, added in waiting:
                # Visitors with no name would all share one row, so each of their events has its own.
                session = _hour(event.moment) + (event.reader or f"event:{event.event_id}")
                rows[session][f"session:{event.event_id}"] = to_json({**event._asdict(), "number": number})
                for each in added:
                    cause = to_json([each.url, event.reader, each.listed_in]).decode()
                    rows[f"push/{push.shared}/{each.kind}/{each.name}"][f"push:{cause}"] = to_json(
                        each.amount
                    )
            self._hbase.put(rows)
            self._store.write({push.key("sent"): waiting[-1][0]})

    def _waiting(self, push: Push) -> list[tuple[int, Engagement, list[Increment]]]:
        first = (self._store.get(push.key("sent")) or 0) + 1
        entries = islice(self._store.under(push.key("increments"), f"{first:016}"), _EVENTS_AT_ONCE)
        return [
            (int(number), Engagement(*event), [Increment(*each) for each in added])
            for number, (event, added) in entries
        ]

    def events_since(self, moment: float) -> Iterator[Engagement]:
        """The events in HBase's sessions from the hour of a moment on, in the order in which they came."""
        rows = self._hbase.scan(_hour(moment), after("session/"))
        for _, of_one_hour in groupby(rows, key=lambda row: row[0].split("/")[1]):
            events = [from_json(value) for _, cells in of_one_hour for value in cells.values()]
            events.sort(key=lambda event: (event["moment"], event["number"]))
            for event in events:
                yield Engagement(*(event[name] for name in Engagement._fields))
