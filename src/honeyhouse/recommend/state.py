"""All that the recommender holds: the current push, and what has been written to it since.

| key | value |
|---|---|
| `format`, `owner` | The store's format, and its name in Redis. |
| `current`, `position`, `journalled` | Its push, its place in the queue, and the journal's last number. |
| `push/NAME/KIND/...` | A push, with the live changes made in it. |
| `journal/NUMBER` | An event that no push has counted yet. Each new push is given these again. |
| `event/ID` | When an event came, so that it counts once. |
| `written/URL` | What was set through Thrift. |
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from secrets import token_hex
from typing import Any, TypeVar

from honeyhouse.errors import PublishError, TransientError, UsageError
from honeyhouse.events.protocol import Queue
from honeyhouse.profiles import forgetting
from honeyhouse.profiles.hbase import HBaseProfiles
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.profiles.protocol import Feed, Profile, Profiles
from honeyhouse.profiles.rows import BATCH
from honeyhouse.profiles.store import Store, Transaction
from honeyhouse.recommend.catalog import Push, StoredCatalog
from honeyhouse.recommend.changes import Changes, Engagement, engagement_of
from honeyhouse.recommend.increments import Increments
from honeyhouse.recommend.profiles import CachedProfiles, EmbeddedProfiles, RedisProfiles, delete_other_pushes
from honeyhouse.recommend.pushes import PushWriter, strong_topics
from honeyhouse.state.erasures import Erasures

# A browser may send a beacon again on its next visit. sql/beacon/ looks back as far.
REMEMBERED_SECONDS = 30 * 86400
# Other writers wait while this many events are applied.
_EVENTS_AT_ONCE = 50
T = TypeVar("T")
_log = logging.getLogger(__name__)


class State:
    """The recommender's data, and the only writer of it: live events, Thrift writes and new pushes."""

    def __init__(self, store: Store, redis: str | None, hbase: HBaseTable | None = None) -> None:
        self._store = store
        self._writing = threading.Lock()
        if not store.get("owner"):
            store.write({"owner": token_hex(6)})
        self.profiles = _open_profiles(store, redis, hbase)
        self.increments = Increments(store, hbase) if hbase else None
        self.catalog = StoredCatalog(Push(**(store.get("current") or {})), store)
        self.is_stopping = False
        self._is_tidy = False
        self._refused: tuple[str, PublishError] | None = None
        self._written_meanwhile: set[str] | None = None

    def profile(self, push: Push, reader: str) -> Profile:
        """A reader's pushed profile. It is empty before the first push, and for a visitor with no name."""
        return self.profiles.get(push.readers, reader) if push.stamp and reader else {}

    def consume(self, queue: Queue, wait: float) -> None:
        """Apply the queue's next events. After a crash midway, their ids tell which are done."""
        after = self._store.get("position") or ""
        events, position = queue.read(after, wait)
        self._apply(filter(None, map(engagement_of, events)))
        if position != after:
            self._store.write({"position": position})

    def _apply(self, events: Iterator[Engagement]) -> None:
        while some := list(islice(events, _EVENTS_AT_ONCE)):
            with self._writing:
                self._apply_together(some)

    def _apply_together(self, events: Iterable[Engagement]) -> None:
        transaction = Transaction(self._store)
        changes = Changes(self.catalog.push, transaction)
        for event in events:
            is_forgotten = event.moment < changes.push.counted_until - REMEMBERED_SECONDS
            if is_forgotten or transaction.get(f"event/{event.event_id}"):
                continue
            transaction.put(f"event/{event.event_id}", event.moment)
            if not changes.was_counted(event):
                number = (transaction.get("journalled") or 0) + 1
                self._add_event(transaction, changes, number, event)
                transaction.put("journalled", number)
                transaction.put(f"journal/{number:016}", event)
        transaction.commit()

    def _add_event(self, transaction: Transaction, changes: Changes, number: int, event: Engagement) -> None:
        added = changes.add_event(event, self.profile(changes.push, event.reader))
        if self.increments:
            self.increments.note(transaction, changes.push, number, event, added)

    def set_profile(
        self, url: str, topics: list[float], entities: dict[str, float], words: dict[str, float]
    ) -> None:
        """Add or replace a document, until a push has its URL."""
        wanted = self.catalog.push.topics
        if topics and wanted and len(topics) != wanted:
            raise UsageError(f"topics has {len(topics)} numbers, and the model has {wanted} topics")
        self._write(url, "profile", {"topics": topics, "entities": entities, "words": words})

    def set_metrics(self, url: str, counts: dict[str, int]) -> None:
        """Set a known document's counts from outside the beacons. Later pushes keep them."""
        if not self.catalog.is_document(url):
            raise UsageError(f'there is no document "{url}"', remedy="Call SetDocProfile first.")
        self._write(url, "outside", counts)

    def _write(self, url: str, part: str, value: dict[str, Any]) -> None:
        with self._writing:
            transaction = Transaction(self._store)
            changes = Changes(self.catalog.push, transaction)
            written = transaction.get(f"written/{url}") or {}
            if part == "outside":
                value = written.get(part, {}) | value
            transaction.put(f"written/{url}", written | {part: value})
            _rewrite(changes, url, {part: value})
            transaction.commit()
            if self._written_meanwhile is not None:
                self._written_meanwhile.add(url)

    def refresh(self, feed: Feed) -> None:
        """Take the newest profiles, if they are new or Redis has lost them. One thread calls this."""
        push = self.catalog.push
        outage = None
        try:
            is_whole = self.profiles.has(push.readers)
            # Not straight after the switch, so that requests under way can end on the old push.
            self._tidy()
        except TransientError as error:
            # Documents with no readers are better than nothing, but HBase has the documents too.
            if push.stamp or self.increments:
                raise
            is_whole = False
            outage = error
        edition = feed.newest()
        if edition is None or (edition == (push.stamp, push.shared) and is_whole):
            return
        stamp = edition.stamp
        if self._refused and self._refused[0] == stamp:
            raise self._refused[1].with_traceback(None)
        self._is_tidy = False
        try:
            profiles = None if outage or edition.shared else self.profiles
            writer = PushWriter(self._store, profiles, feed.table, edition)
            new = writer.write(self._until_stopped(feed.rows(edition)))
            if self.increments and not push.stamp:
                # An empty host learns what has happened since the push, which its queue may not have.
                self._apply(self._until_stopped(self.increments.events_since(new.counted_until)))
            self._switch_to(new, with_events=not outage)
        except PublishError as error:
            self._refused = stamp, error
            raise
        finally:
            self._written_meanwhile = None
        _log.info("Serving the profiles of %s.", stamp)

    def apply_erasures(self, log: Erasures, feed: Feed) -> None:
        """Forget the people of the erasures that have been finished since this was last done."""
        erasures = log.finished_after(forgetting.last_applied(self._store.folder))
        if not erasures:
            return
        push = self.catalog.push
        if feed.newest() not in (None, (push.stamp, push.shared)):
            return  # The push that is being taken may still have them.
        erased = log.erased(erasures)
        with self._writing:
            forgetting.from_store(self._store, erased)
        self._store.compact()
        forgetting.note_applied(self._store.folder, erasures[-1].id)

    def _until_stopped(self, rows: Iterable[T]) -> Iterator[T]:
        for row in rows:
            if self.is_stopping:
                raise TransientError("the recommender is stopping")
            yield row

    def _switch_to(self, push: Push, *, with_events: bool) -> None:
        """Give the push the live changes that it lacks. Writers wait only for the last few."""
        transaction = Transaction(self._store)
        changes = Changes(push, transaction)
        superseded = set()
        with self._writing:
            self._written_meanwhile = set()
        for url, written in self._store.under("written/"):
            if "profile" in written and changes.is_document(url):
                superseded.add(url)
                del written["profile"]
            _rewrite(changes, url, written)
            transaction.commit(once_over=BATCH)

        def replay(start: int) -> int:
            """Apply the journal from an entry on. Returns the number of the next."""
            if not with_events:
                return start
            for number, fields in self._store.under("journal/", f"{start:016}"):
                event = Engagement(*fields)
                if not changes.was_counted(event):
                    self._add_event(transaction, changes, int(number), event)
                    transaction.commit(once_over=BATCH)
                start = int(number) + 1
            return start

        # The second pass takes what came during the first, so that little is left to do under the lock.
        start = replay(0)
        start = replay(start)
        with self._writing:
            replay(start)
            for url in superseded - self._written_meanwhile:
                outside = transaction.get(f"written/{url}").get("outside")
                transaction.put(f"written/{url}", {"outside": outside} if outside else None)
            for url in self._written_meanwhile:
                _rewrite(changes, url, transaction.get(f"written/{url}"))
            transaction.put("current", push._asdict())
            transaction.commit()
            self.catalog = StoredCatalog(push, self._store)

    def _tidy(self) -> None:
        """Delete other pushes, whole or cut short, and the events that this one has made needless."""
        if self._is_tidy:
            return
        push = self.catalog.push
        delete_other_pushes(self._store, push.name)
        transaction = Transaction(self._store)
        for number, fields in self._store.under("journal/"):
            if Engagement(*fields).moment < push.counted_until:
                transaction.put(f"journal/{number}", None)
                transaction.commit(once_over=BATCH)
        for event_id, moment in self._store.under("event/"):
            if moment < push.counted_until - REMEMBERED_SECONDS:
                transaction.put(f"event/{event_id}", None)
                transaction.commit(once_over=BATCH)
        transaction.commit()
        # The pushes in HBase are the warehouse's to delete, as other recommenders read them too.
        if not self.increments:
            self.profiles.keep_only(push.name)
        self._is_tidy = True


def _open_profiles(store: Store, redis: str | None, hbase: HBaseTable | None) -> Profiles:
    if hbase:
        return CachedProfiles(HBaseProfiles(hbase), redis)
    if redis:
        return RedisProfiles(redis, store.get("owner"))
    return EmbeddedProfiles(store)


def _rewrite(changes: Changes, url: str, written: dict[str, Any]) -> None:
    """Apply to a push what was written for one document through Thrift."""
    parts = {"outside": written["outside"]} if "outside" in written else {}
    if profile := written.get("profile"):
        # Shares of another number of topics mean nothing in this push.
        shares = profile["topics"] if changes.push.topics in (0, len(profile["topics"])) else ()
        parts |= profile | {"topics": strong_topics((str(at), share) for at, share in enumerate(shares))}
    changes.update_page(url, parts)
