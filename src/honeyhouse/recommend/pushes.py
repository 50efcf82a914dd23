"""The published table of profiles: finding its version, and storing its rows as a push."""

from __future__ import annotations

import heapq
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from secrets import token_hex
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from honeyhouse.errors import PublishError
from honeyhouse.recommend.catalog import INDEX_LENGTHS, Push, best_first, postings
from honeyhouse.recommend.profiles import Profile, Profiles
from honeyhouse.recommend.store import Store, Transaction, require_format
from honeyhouse.state.database import Database
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.schema import published

BATCH = 500
# A cluster is taken to have this many more members, who opened nothing, so that tiny ones are not sure.
_IDLE_MEMBERS = 5
Parts = dict[str, dict[str, float]]
Row = tuple[str, str, str]
_log = logging.getLogger(__name__)


class PublishedProfiles:
    """The table of profiles that the warehouse publishes.

    The database is first opened when it is needed, so the recommender can start while it is down.
    """

    def __init__(self, url: str, table: str) -> None:
        self._url = url
        self.table = table

    @cached_property
    def database(self) -> Database:
        """The target's database, with its ledger up to date."""
        return Ledger(Database(self._url)).database

    def stamp(self) -> str | None:
        """Text that names the table's current version. None if it was never published."""
        latest = sa.select(published.c.version, published.c.published_at).filter_by(target=self.table)
        found = self.database.rows(latest)
        return f"version {found[0].version}, published {found[0].published_at} UTC" if found else None

    def rows(self) -> Iterator[Row]:
        """The table's rows, read by one statement, and so all of one version."""
        with self.database.connect() as connection:
            streamed = connection.execution_options(yield_per=BATCH)
            table = connection.dialect.identifier_preparer.quote_identifier(self.table)
            yield from streamed.exec_driver_sql(f"SELECT kind, name, facts FROM {table}")


def _parts(facts: str) -> Parts:
    parts: Parts = defaultdict(dict)
    for fact in from_json(facts):
        parts[fact["part"]][fact["item"]] = float(fact["amount"])
    return parts


class PushWriter:
    """Writes a push under a new name, which nobody reads yet. With no `profiles`, it leaves readers out."""

    def __init__(self, store: Store, profiles: Profiles | None, table: str, stamp: str) -> None:
        self._table = table
        self._push = Push(token_hex(6), stamp)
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
            try:
                writers[kind](name, _parts(facts))
            except (KeyError, TypeError, ValueError) as error:
                raise PublishError(
                    f'{self._table}: the row of the {kind} "{name}" is not understood: {error!r}',
                    remedy="Correct its task, or upgrade Honeyhouse.",
                ) from None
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
        lists = {
            each: sorted(parts[each], key=parts[each].__getitem__)
            for each in ("history", "liked", "commented")
        }
        self._readers[name] = {part: best_first(items.items()) for part, items in parts.items()} | lists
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
