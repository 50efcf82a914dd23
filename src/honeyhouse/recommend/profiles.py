"""Where readers' profiles are kept: beside the documents, in Redis, or in HBase behind a cache."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache

from pydantic_core import from_json, to_json

from honeyhouse.errors import TransientError
from honeyhouse.events.stream import connect, transient
from honeyhouse.profiles.protocol import Profile, Profiles
from honeyhouse.profiles.rows import FORMAT, require_format
from honeyhouse.profiles.store import Store

CACHED_PROFILES = 10_000
_READ_SECONDS = 0.25
_SKIP_SECONDS = 1
# A push is served for a day, and for longer if a night's run fails.
_CACHED_SECONDS = 3 * 86400


class _Breaker:
    """A circuit breaker: after a server fails, requests do not each wait for a timeout of their own."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._skipped_until = 0.0

    @contextmanager
    def unless_failing(self) -> Iterator[None]:
        """Run a block that asks the server, or fail at once if one has just failed."""
        if time.monotonic() < self._skipped_until:
            raise TransientError(f"{self._server} failed a moment ago")
        try:
            with transient():
                yield
        except TransientError:
            self._skipped_until = time.monotonic() + _SKIP_SECONDS
            raise


class EmbeddedProfiles:
    """Profiles in the recommender's own store.

    They lie among their push's other keys. The store has its own LRU cache.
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

    def keep_only(self, *pushes: str) -> None:
        """Delete the other pushes' keys."""
        delete_other_pushes(self._store, *pushes)


def delete_other_pushes(store: Store, *kept: str) -> None:
    """Delete from the recommender's store all keys of other pushes, whole or cut short."""
    first = "push/"
    for name in sorted(kept):
        store.delete_between(first, f"push/{name}/")
        # "0" is the character after "/".
        first = f"push/{name}0"
    store.delete_between(first, "push0")


class RedisProfiles:
    """Profiles in Redis, with a hash for each push.

    `owner` tells this recommender's from those of others on the same Redis.
    """

    def __init__(self, url: str, owner: str) -> None:
        self._writer = connect(url)
        self._reader = connect(url, _READ_SECONDS)
        self._prefix = f"honeyhouse:recommend:{owner}:"
        self._breaker = _Breaker("Redis")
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
        with self._breaker.unless_failing():
            found, text = self._reader.hmget(self._prefix + push, ["format", reader])
        if not self._is_whole(found):
            raise TransientError("Redis does not have the readers' profiles yet")
        return from_json(text) if text else {}

    def _is_whole(self, found: str | None) -> bool:
        require_format(int(found or FORMAT), f"{self._prefix}* in Redis")
        return found is not None

    def keep_only(self, *pushes: str) -> None:
        """Delete this recommender's other hashes."""
        kept = {self._prefix + push for push in pushes}
        with transient():
            for key in set(self._writer.scan_iter(f"{self._prefix}*", 1000)) - kept:
                self._writer.unlink(key)


class CachedProfiles:
    """Profiles in HBase, behind an LRU cache and, given its URL, a Redis that all recommenders share.

    A set never changes, so nothing that is cached goes out of date. While Redis is down, HBase is asked.
    """

    def __init__(self, hbase: Profiles, redis: str | None) -> None:
        self._hbase = hbase
        self._hbase_breaker = _Breaker("HBase")
        self._redis = connect(redis, _READ_SECONDS) if redis else None
        self._redis_breaker = _Breaker("Redis")
        self._cached = lru_cache(CACHED_PROFILES)(self._fetch)

    def add(self, push: str, profiles: Mapping[str, Profile]) -> None:
        """Write to HBase. Readers enter the cache when they are asked for."""
        self._hbase.add(push, profiles)

    def seal(self, push: str, count: int) -> None:
        """Mark the set as whole in HBase."""
        self._hbase.seal(push, count)

    def has(self, push: str) -> bool:
        """Whether HBase has the whole set."""
        return self._hbase.has(push)

    def get(self, push: str, reader: str) -> Profile:
        """A reader's profile, from the nearest place that has it."""
        return self._cached(push, reader)

    def _fetch(self, push: str, reader: str) -> Profile:
        key = f"honeyhouse:recommend:cache:{push}:{reader}"
        if self._redis:
            with suppress(TransientError), self._redis_breaker.unless_failing():
                if text := self._redis.get(key):
                    cached: Profile = from_json(text)
                    return cached
        with self._hbase_breaker.unless_failing():
            profile = self._hbase.get(push, reader)
        if self._redis:
            with suppress(TransientError), self._redis_breaker.unless_failing():
                self._redis.set(key, to_json(profile), ex=_CACHED_SECONDS)
        return profile

    def keep_only(self, *pushes: str) -> None:
        """Delete the other sets from HBase. What Redis has of them expires."""
        self._hbase.keep_only(*pushes)
