"""The queue as a Redis stream, which collectors fill from their files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from honeyhouse.errors import ProjectError, TransientError
from honeyhouse.events import beacon
from honeyhouse.events.beacon import Event
from honeyhouse.events.protocol import Queue

KEPT_EVENTS = 1_000_000
_TIMEOUT_SECONDS = 5
_READ_EVENTS = 1000


@contextmanager
def transient() -> Iterator[None]:
    """Raise any failure of Redis as a TransientError, so that the work is tried again."""
    try:
        yield
    except redis.RedisError as error:
        raise TransientError(f"Redis failed: {error}") from None


def connect(url: str, timeout: float = _TIMEOUT_SECONDS) -> Any:
    """A client of Redis that fails at once, and leaves trying again to its caller."""
    try:
        return redis.Redis.from_url(
            url,
            decode_responses=True,
            protocol=2,
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:
        raise ProjectError(
            'the target\'s "redis" is no URL of Redis', remedy="Write redis://:PASSWORD@HOST:6379/0."
        ) from None


class StreamQueue:
    """The queue of a table's beacons in the Redis stream `honeyhouse:TABLE`."""

    def __init__(self, url: str, table: str) -> None:
        self._client = connect(url)
        self._stream = f"honeyhouse:{table}"

    def read(self, after: str = "", wait: float = 0) -> tuple[list[Event], str]:
        """See `Queue.read`. A position is the id of an entry in the stream."""
        if not re.fullmatch(r"\d+-\d+", after):
            after = "0-0"
        while True:
            # A wait must be shorter than the socket's timeout, and to Redis 0 means for ever.
            seconds = min(wait, _TIMEOUT_SECONDS / 2)
            with transient():
                found = self._client.xread({self._stream: after}, _READ_EVENTS, int(seconds * 1000) or None)
            if found:
                entries = found[0][1]
                return [beacon.from_texts(texts) for _, texts in entries], entries[-1][0]
            wait -= seconds
            if wait <= 0:
                return [], after

    def take_from(self, source: Queue, name: str, wait: float) -> None:
        """Add a source's next events.

        Its position is kept in Redis and moves in the same transaction, so no crash or timeout on
        either side loses or doubles an event, and a Redis that lost its data is filled again.
        """
        key = f"{self._stream}:taken:{name}"
        with transient(), self._client.pipeline() as transaction:
            transaction.watch(key)
            after = transaction.get(key) or ""
            events, position = source.read(after, wait)
            if position != after:
                transaction.multi()
                for event in events:
                    transaction.xadd(self._stream, beacon.to_texts(event), maxlen=KEPT_EVENTS)
                transaction.set(key, position)
                transaction.execute()

    def ids_of(self, is_wanted: Callable[[Event], bool]) -> Iterator[str]:
        """The ids of those events in the stream that pass a test."""
        after = "0-0"
        with transient():
            while found := self._client.xread({self._stream: after}, _READ_EVENTS):
                entries = found[0][1]
                yield from (id_ for id_, texts in entries if is_wanted(beacon.from_texts(texts)))
                after = entries[-1][0]

    def delete(self, ids: Sequence[str]) -> None:
        """Take some events out. Readers keep their positions."""
        with transient():
            for start in range(0, len(ids), _READ_EVENTS):
                self._client.xdel(self._stream, *ids[start : start + _READ_EVENTS])

    def close(self) -> None:
        """Close the connections to Redis."""
        self._client.close()
