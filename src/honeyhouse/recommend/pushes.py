"""Storing the rows of one version of the profiles as a push, with its indexes."""

from __future__ import annotations

import heapq
import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from secrets import token_hex
from typing import Any

from honeyhouse.errors import PublishError
from honeyhouse.profiles.protocol import Edition, Profile, Profiles, Row
from honeyhouse.profiles.rows import (
    BATCH,
    Parts,
    best_first,
    parts_of,
    reader_profile,
    require_format,
    understanding,
)
from honeyhouse.profiles.store import Store, Transaction
from honeyhouse.recommend.catalog import INDEX_LENGTHS, Push, postings

# A cluster is taken to have this many more members, who opened nothing, so that tiny ones are not sure.
_IDLE_MEMBERS = 5
_log = logging.getLogger(__name__)


class PushWriter:
    """Writes a push under a new name, which nobody reads yet. With no `profiles`, it leaves readers out."""

    def __init__(self, store: Store, profiles: Profiles | None, table: str, edition: Edition) -> None:
        self._table = table
        self._push = Push(token_hex(6), edition.stamp, shared=edition.shared)
        self._transaction = Transaction(store)
        self._profiles = profiles
        self._indexes: dict[tuple[str, str], list[tuple[float, str]]] = defaultdict(list)
        self._readers: dict[str, Profile] = {}
        self._readers_added = 0
        self._examples: dict[str, str] = {}  # The URL of a read article, an unread one, and another page.

    def write(self, rows: Iterable[Row]) -> Push:
        """Store the published rows and build their indexes. Returns the push, ready to be switched to."""
        writers = {
            "page": self._page,
            "reader": self._reader,
            "cluster": self._cluster,
            "events": self._events,
            "push": self._settings,
        }
        for kind, name, facts in rows:
            with understanding(self._table, kind, name):
                writers[kind](name, parts_of(facts))
            self._transaction.commit(once_over=BATCH)
        for (kind, name), heap in self._indexes.items():
            self._put(kind, name, best_first((url, round(weight, 6)) for weight, url in sorted(heap)))
            self._transaction.commit(once_over=BATCH)
        self._transaction.commit()
        self._add_readers()
        if self._profiles:
            self._profiles.seal(self._push.name, self._readers_added)
        if self._examples.keys() == {"unread", "other"}:
            _log.warning(
                'No beacon is of an article: blog has URLs like "%(unread)s", and the beacons like'
                ' "%(other)s". Spell them alike.',
                self._examples,
            )
        return self._push

    def _put(self, kind: str, name: str, value: Any) -> None:
        if value:
            self._transaction.put(self._push.key(kind, name), value)

    def _page(self, url: str, parts: Parts) -> None:
        page = {"counts": parts["counts"]}
        if "topics" not in parts:
            self._examples["other"] = url
        else:
            self._examples["read" if page["counts"] else "unread"] = url
            page["entities"] = parts["entities"]
            page["words"] = parts["words"]
            page["topics"] = strong_topics(parts["topics"].items())
            self._put("covisits", url, best_first(parts["covisits"].items(), INDEX_LENGTHS["covisits"]))
            for kind, name, weight in postings(page):
                heap = self._indexes[kind, name]
                if len(heap) < INDEX_LENGTHS[kind]:
                    heapq.heappush(heap, (weight, url))
                else:
                    heapq.heappushpop(heap, (weight, url))
        self._put("page", url, page)

    def _reader(self, name: str, parts: Parts) -> None:
        self._readers[name] = reader_profile(parts)
        if len(self._readers) >= BATCH:
            self._add_readers()

    def _add_readers(self) -> None:
        if self._profiles and self._readers:
            self._profiles.add(self._push.name, self._readers)
        self._readers_added += len(self._readers)
        self._readers = {}

    def _cluster(self, name: str, parts: Parts) -> None:
        members = parts["size"]["members"] + _IDLE_MEMBERS
        shares = ((url, round(clicks / members, 9)) for url, clicks in parts["clicks"].items())
        self._put("cluster", name, best_first(shares, INDEX_LENGTHS["cluster"]))
        self._put("size", name, {"members": members})

    def _events(self, _: str, parts: Parts) -> None:
        for event_id in parts["counted"]:
            self._put("counted", event_id, 1)

    def _settings(self, _: str, parts: Parts) -> None:
        given = parts["settings"]
        require_format(int(given["format"]), self._table, PublishError)
        # One beacon that is dated ahead must not make every live event pass for counted.
        until = min(given["counted_until"], int(time.time()))
        self._push = self._push._replace(
            topics=int(given["topics"]), window=int(given["window"]), counted_until=until
        )


def strong_topics(shares: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The topics that make up at least a twentieth of a document."""
    return {topic: share for topic, share in shares if share >= 0.05}
