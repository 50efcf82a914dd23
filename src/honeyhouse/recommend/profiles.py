"""Where readers' profiles are kept: in Redis, or beside the documents."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Protocol

from pydantic_core import from_json, to_json

from honeyhouse.errors import TransientError
from honeyhouse.events.stream import connect, transient
from honeyhouse.recommend.store import FORMAT, Store, require_format

Profile = Mapping[str, Any]
CACHED_PROFILES = 10_000
_READ_SECONDS = 0.25
_SKIP_SECONDS = 1


class Profiles(Protocol):
    """A store of readers' profiles.

    Each push has a set of its own, which never changes once it is whole. An outage is a TransientError.
    """

    def add(self, push: str, profiles: Mapping[str, Profile]) -> None:
        """Add some readers to a push's set."""

    def seal(self, push: str, count: int) -> None:
        """Mark the set as whole, at this many profiles."""

    def has(self, push: str) -> bool:
        """Whether a push's set is there, and whole."""

    def get(self, push: str, reader: str) -> Profile:
        """A reader's profile in a push. It is empty for an unknown reader."""

    def keep_only(self, push: str) -> None:
        """Delete the sets of all other pushes."""


class EmbeddedProfiles:
    """Profiles in the recommender's own store.

    They lie among their push's other keys, and go with them. The store has its own LRU cache.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, push: str, profiles: Mapping[str, Profile]) -> None:
        """Write a key for each reader."""
        self._store.write({f"push/{push}/reader/{reader}": each for reader, each in profiles.items()})

    def seal(self, push: str, count: int) -> None:
        """Write the key that marks the set as whole."""
        self._store.write({f"push/{push}/readers": count})

    def has(self, push: str) -> bool:
        """Whether the set was sealed."""
        return self._store.get(f"push/{push}/readers") is not None

    def get(self, push: str, reader: str) -> Profile:
        """A reader's profile. It is an outage to ask before the set is sealed."""
        if not self.has(push):
            raise TransientError("the readers' profiles are not loaded yet")
        return self._store.get(f"push/{push}/reader/{reader}") or {}

    def keep_only(self, push: str) -> None:
        """Nothing is left to do: the others went with their pushes' keys."""


class RedisProfiles:
    """Profiles in Redis, with a hash for each push.

    `owner` tells this recommender's from those of others on the same Redis.
    """

    def __init__(self, url: str, owner: str) -> None:
        self._writer = connect(url)
        self._reader = connect(url, _READ_SECONDS)
        self._prefix = f"honeyhouse:recommend:{owner}:"
        self._skipped_until = 0.0
        self._cached = lru_cache(CACHED_PROFILES)(self._fetch)

    def add(self, push: str, profiles: Mapping[str, Profile]) -> None:
        """Write a field for each reader."""
        with transient():
            self._writer.hset(self._prefix + push, mapping={k: to_json(v) for k, v in profiles.items()})

    def seal(self, push: str, count: int) -> None:
        """Check that Redis has every reader, and add the field `format`, which marks the hash as whole."""
        with transient():
            if self._writer.hlen(self._prefix + push) != count:
                raise TransientError("Redis lost profiles while they were being written")
            self._writer.hset(self._prefix + push, "format", FORMAT)

    def has(self, push: str) -> bool:
        """Whether the hash was sealed, and Redis has not lost it since."""
        with transient():
            return self._is_whole(self._writer.hget(self._prefix + push, "format"))

    def get(self, push: str, reader: str) -> Profile:
        """A reader's profile, from the LRU cache if it is there."""
        return self._cached(push, reader)

    def _fetch(self, push: str, reader: str) -> Profile:
        with self._unless_failing():
            found, text = self._reader.hmget(self._prefix + push, ["format", reader])
        if not self._is_whole(found):
            raise TransientError("Redis does not have the readers' profiles yet")
        return from_json(text) if text else {}

    def _is_whole(self, found: str | None) -> bool:
        require_format(int(found or FORMAT), f"{self._prefix}* in Redis")
        return found is not None

    @contextmanager
    def _unless_failing(self) -> Iterator[None]:
        """After a failure, requests do not each wait for a timeout of their own."""
        if time.monotonic() < self._skipped_until:
            raise TransientError("Redis failed a moment ago")
        try:
            with transient():
                yield
        except TransientError:
            self._skipped_until = time.monotonic() + _SKIP_SECONDS
            raise

    def keep_only(self, push: str) -> None:
        """Delete this recommender's other hashes."""
        with transient():
            for key in set(self._writer.scan_iter(f"{self._prefix}*", 1000)) - {self._prefix + push}:
                self._writer.unlink(key)
