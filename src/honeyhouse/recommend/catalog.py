"""One push with its live changes, as plugins see it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from honeyhouse.profiles.protocol import Profile
from honeyhouse.profiles.rows import best_first
from honeyhouse.profiles.store import Store, Transaction
from honeyhouse.recommend.protocols import Document, Reader

COUNTS = ("views", "likes", "comments")
# An index keeps only its best, so that reading one costs the same however many documents there are.
INDEX_LENGTHS = {"popular": 1000, "topics": 100, "entities": 100, "covisits": 100, "cluster": 100}
_FRESH_PAGES = 5


class Push(NamedTuple):
    """One version of the published profiles, as the recommender has stored it.

    `stamp` and `shared` are those of its `Edition`. The defaults hold until the first push.
    """

    name: str = "none"
    stamp: str | None = None
    topics: int = 0
    window: int = 10
    counted_until: float = 0
    shared: str = ""

    @property
    def readers(self) -> str:
        """The name of its set of readers' profiles."""
        return self.shared or self.name

    def key(self, kind: str, name: str = "") -> str:
        """The store's key for one of this push's values, such as a page or an index."""
        return f"push/{self.name}/{kind}/{name}"


def counts_of(page: Mapping[str, Any]) -> list[int]:
    """A page's views, likes and comments: what the beacons counted, plus what SetDocMetrics set."""
    beacons = page.get("counts", {})
    outside = page.get("outside", {})
    return [int(beacons.get(name, 0) + outside.get(name, 0)) for name in COUNTS]


def popularity(page: Mapping[str, Any]) -> int:
    """A page's rank among the popular, where a like is worth 2 views and a comment 3."""
    views, likes, comments = counts_of(page)
    return 1 + views + 2 * likes + 3 * comments


def postings(page: Mapping[str, Any]) -> list[tuple[str, str, float]]:
    """The indexes that a document belongs in, and its weight in each."""
    found: list[tuple[str, str, float]] = [("popular", "", popularity(page))]
    boost = math.log1p(popularity(page))
    for kind in ("topics", "entities"):
        found += [(kind, name, weight * boost) for name, weight in page[kind].items()]
    return found


class StoredCatalog:
    """The `Catalog` that plugins get, read from one push in the store."""

    def __init__(self, push: Push, source: Store | Transaction) -> None:
        self.push = push
        self._source = source

    def read(self, kind: str, name: str = "") -> Mapping[str, Any]:
        """One of the push's values, read-only. It is empty if there is none."""
        return MappingProxyType(self._source.get(self.push.key(kind, name)) or {})

    def is_document(self, url: str) -> bool:
        """Whether a page can be recommended. Other pages only have counts."""
        return "topics" in self.read("page", url)

    def document(self, url: str) -> Document | None:
        """The document at a URL, if there is one."""
        page = self.read("page", url)
        if "topics" not in page:
            return None
        views, likes, comments = counts_of(page)
        parts = {name: MappingProxyType(page[name]) for name in ("topics", "entities", "words")}
        return Document(url=url, views=views, likes=likes, comments=comments, **parts)

    def popular(self) -> Mapping[str, float]:
        """The most popular documents."""
        return self.read("popular")

    def with_topic(self, topic: str) -> Mapping[str, float]:
        """The documents that are most about a topic."""
        return self.read("topics", topic)

    def with_entity(self, entity: str) -> Mapping[str, float]:
        """The documents that mention an entity most."""
        return self.read("entities", entity)

    def covisited(self, url: str) -> Mapping[str, float]:
        """The documents that were read close together with this one."""
        return self.read("covisits", url)

    def opened_by(self, cluster: str) -> Mapping[str, float]:
        """The documents that a cluster's readers opened."""
        return self.read("cluster", cluster)

    def reader(self, user_id: str | None, profiles: Mapping[str, Profile]) -> Reader:
        """A reader's pushed profile, joined with the pages seen since.

        `profiles` has the user's and then the session's, for those of them that the request names.
        """
        fresh = [url for name in profiles for url in self.read("session", name).get("history", ())]
        older = [url for each in profiles.values() for url in each.get("history", ())]
        history = dict.fromkeys(fresh + older)
        profile: Profile = next(filter(None, profiles.values()), {})
        pages = [self.read("page", url) for url in fresh[:_FRESH_PAGES]]
        return Reader(
            user_id=user_id,
            history=tuple(history),
            seen=history.keys(),
            topics=_interests(profile, pages, "topics"),
            entities=_interests(profile, pages, "entities"),
            clusters=MappingProxyType(profile.get("clusters", {})),
            itemcf=MappingProxyType(profile.get("itemcf", {})),
        )


def _interests(profile: Profile, fresh: Sequence[Mapping[str, Any]], kind: str) -> dict[str, float]:
    """A reader's topics or entities.

    The last few pages since the push weigh, together, as much as all before it.
    """
    weights = dict(profile.get(kind, {}))
    for page in fresh:
        for name, weight in page.get(kind, {}).items():
            weights[name] = weights.get(name, 0) + weight / _FRESH_PAGES
    return best_first(weights.items())
