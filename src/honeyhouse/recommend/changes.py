"""What an event or a written document changes in a push. sql/recommend/ counts by the same rules."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from operator import neg
from typing import Any, NamedTuple

from honeyhouse.events.beacon import Event, page_url
from honeyhouse.profiles.protocol import Profile
from honeyhouse.profiles.store import Transaction
from honeyhouse.recommend.catalog import INDEX_LENGTHS, Push, StoredCatalog, counts_of, postings

MAX_SESSION_PAGES = 1000
_COUNTED_AS = {"view": "views", "like": "likes", "comment": "comments"}
_LISTED_AS = {"like": "liked", "comment": "commented"}


def reader_names(user_id: str | None, session_id: str | None) -> list[str]:
    """The names under which a visitor's profiles are kept, the user's first.

    >>> reader_names("ann", "5be1")
    ['user:ann', 'session:5be1']
    """
    return [f"{kind}:{name}" for kind, name in (("user", user_id), ("session", session_id)) if name]


class Engagement(NamedTuple):
    """A view, click, like or comment of one page.

    `moment` is in seconds since 1970. `reader` is empty if the beacon names none.
    """

    event_id: str
    moment: float
    reader: str
    url: str
    kind: str


class Increment(NamedTuple):
    """An `amount` that an event adds to a `url` in one index: a page's co-visits, or a cluster's clicks.

    `listed_in` is the reader's list that the event added to: `history`, `liked` or `commented`.
    """

    kind: str
    name: str
    url: str
    amount: float
    listed_in: str


def engagement_of(event: Event) -> Engagement | None:
    """What the recommender learns from a beacon. None for one that teaches nothing, such as a `leave`."""
    is_link_click = event.event == "click" and event.target
    if event.event not in _COUNTED_AS and not is_link_click:
        return None
    names = reader_names(event.user_name, event.session_id)
    reader = names[0] if names else ""
    url = event.curl
    if event.event != "view" and event.target:
        url = event.target
    return Engagement(event.event_id, event.ts.timestamp(), reader, page_url(url), event.event)


class Changes(StoredCatalog):
    """Applies live events and written documents to a push, within one transaction."""

    def __init__(self, push: Push, transaction: Transaction) -> None:
        super().__init__(push, transaction)
        self._transaction = transaction

    def was_counted(self, event: Engagement) -> bool:
        """Whether the warehouse had the event when it made the push."""
        key = self.push.key("counted", event.event_id)
        return event.moment < self.push.counted_until or bool(self._transaction.get(key))

    def add_event(self, event: Engagement, profile: Profile) -> list[Increment]:
        """Count an event for its page, and add it to its reader's history, co-visits and clusters.

        Returns what it added to those last two.
        """
        if name := _COUNTED_AS.get(event.kind):
            counts = self.read("page", event.url).get("counts", {})
            self.update_page(event.url, {"counts": {**counts, name: counts.get(name, 0) + 1}})
        if not event.reader:
            return []
        added: list[Increment] = []
        session = dict(self.read("session", event.reader))

        def listed(name: str) -> list[str]:
            return [*session.get(name, ()), *profile.get(name, ())]

        lists = ["history"]
        if event.kind in _LISTED_AS:
            lists.append(_LISTED_AS[event.kind])
        # Only a reader's first opening of a page, first like and first comment tie it to others.
        for name in lists:
            if event.url in listed(name):
                continue
            session[name] = [event.url, *session.get(name, ())][:MAX_SESSION_PAGES]
            self._transaction.put(self.push.key("session", event.reader), session)
            if self.is_document(event.url):
                added += self._covisits(event.url, listed("history"), name, set(listed(name)))
                if name == "history":
                    added += self._cluster_clicks(event.url, profile.get("clusters", {}))
        for kind, name, url, amount, _ in added:
            self._set(kind, name, url, self.read(kind, name).get(url, 0) + amount)
        return added

    def _cluster_clicks(self, url: str, clusters: Mapping[str, float]) -> Iterator[Increment]:
        for cluster, weight in clusters.items():
            size = self.read("size", cluster)
            if size:
                yield Increment("cluster", cluster, url, weight / size["members"], "history")

    def _covisits(self, url: str, history: list[str], listed_in: str, alike: set[str]) -> Iterator[Increment]:
        """Tie a page to those of `alike` that are near it in a reader's history."""
        place = history.index(url)
        for other in history[max(place - self.push.window, 0) : place + self.push.window + 1]:
            if other != url and other in alike and self.is_document(other):
                # Views stand in for the distinct readers that the warehouse divides by.
                views = [max(counts_of(self.read("page", each))[0], 1) for each in (url, other)]
                strength = 1 / math.sqrt(math.prod(views))
                yield Increment("covisits", url, other, strength, listed_in)
                yield Increment("covisits", other, url, strength, listed_in)

    def update_page(self, url: str, parts: Mapping[str, Any]) -> None:
        """Replace some parts of a page, and move it in the indexes that depend on them."""
        old = self.read("page", url)
        page = {**old, **parts}
        self._transaction.put(self.push.key("page", url), page)
        if "topics" not in page:
            return
        is_rewritten = "topics" in parts
        if is_rewritten:
            for kind in ("topics", "entities"):
                for name in old.get(kind, {}).keys() - page[kind].keys():
                    self._set(kind, name, url, None)
        for kind, name, weight in postings(page):
            if is_rewritten or kind == "popular":
                self._set(kind, name, url, weight)

    def _set(self, kind: str, name: str, url: str, weight: float | None) -> None:
        """Give a URL its weight in an index, or with None take it out.

        In a full index a newcomer takes the last place, or nothing new could ever rise in it.

        Only `popular` needs no such favour, as its weights are whole counts and not increments.
        """
        key = self.push.key(kind, name)
        length = INDEX_LENGTHS[kind]
        index: dict[str, float] = self._transaction.get(key) or {}
        is_out = kind == "popular" and len(index) >= length and url not in index
        if is_out and (weight or 0) < next(reversed(index.values())):
            return
        urls = list(index)
        weights = list(index.values())
        if url in index:
            place = urls.index(url)
            del urls[place], weights[place]
        if weight is not None:
            del urls[length - 1 :], weights[length - 1 :]
            weight = round(weight, 9)
            place = bisect_left(weights, -weight, key=neg)
            urls.insert(place, url)
            weights.insert(place, weight)
        self._transaction.put(key, dict(zip(urls, weights, strict=True)))
