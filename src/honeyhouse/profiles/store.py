"""JSON values by key, in a RocksDB of this process."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from pydantic_core import from_json, to_json
from rocksdict import BlockBasedOptions, BottommostLevelCompaction, CompactOptions, Options, Rdict, WriteBatch

from honeyhouse.errors import EngineError
from honeyhouse.profiles.rows import FORMAT, require_format

# Of JSON. Once parsed, it takes about six times as much memory.
_CACHED_BYTES = 64 << 20


def _size(key: str, text: bytes) -> int:
    return 100 + len(key) + len(text)


class Store:
    """JSON values by key, on disk and behind an LRU cache.

    Values are shared between threads, so nobody changes one that it was given.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._writes = 0
        self._cache: LRUCache[str, tuple[Any, int]] = LRUCache(_CACHED_BYTES, lambda entry: entry[1])
        options = Options(raw_mode=True)
        tables = BlockBasedOptions()
        tables.set_bloom_filter(10, False)
        options.set_block_based_table_factory(tables)
        options.set_keep_log_file_num(2)
        # The manifest names each file's first and last key. Begun anew each time, it names no deleted one.
        options.set_max_manifest_file_size(1)
        folder.mkdir(parents=True, exist_ok=True)
        with self._failures():
            self._db = Rdict(str(folder), options)
        try:
            require_format(self.get("format") or FORMAT, f"the recommender's store, {folder},")
            self.write({"format": FORMAT})
        except EngineError:
            self.close()
            raise

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing narrower.
            remedy = "Give each recommender its own --origin." if "LOCK" in str(error) else None
            raise EngineError(f"{self.folder}: {error}", remedy=remedy) from None

    def get(self, key: str) -> Any:
        """The value of a key, or None."""
        with self._lock:
            entry = self._cache.get(key)
            writes = self._writes
        if entry is None:
            # Outside the lock, so that a thread which loses its turn here holds up no other.
            entry = self._read(key)
            with self._lock:
                # After a write, what was read may be out of date.
                if writes == self._writes:
                    self._cache[key] = entry
        return entry[0]

    def _read(self, key: str) -> tuple[Any, int]:
        with self._failures():
            text = self._db.get(key.encode())
        if text is None:
            return None, _size(key, b"")
        # Most strings are URLs that come once, so looking each up costs more than it saves.
        return from_json(text, cache_strings=False), _size(key, text)

    def write(self, values: dict[str, Any]) -> None:
        """Store all of some values, or none of them. None deletes a key."""
        batch = WriteBatch(raw_mode=True)
        texts = {key: b"" if value is None else to_json(value) for key, value in values.items()}
        for key, text in texts.items():
            if text:
                batch.put(key.encode(), text)
            else:
                batch.delete(key.encode())
        with self._lock, self._failures():
            self._db.write(batch)
            self._writes += 1
            for key, text in texts.items():
                if key in self._cache:
                    self._cache[key] = values[key], _size(key, text)

    def under(self, prefix: str, start: str = "") -> Iterator[tuple[str, Any]]:
        """What follows the prefix in each key that has it, in order, with the value."""
        cursor = self._db.iter()
        cursor.seek((prefix + start).encode())
        while cursor.valid():
            key = cursor.key().decode()
            if not key.startswith(prefix):
                return
            yield key.removeprefix(prefix), from_json(cursor.value())
            cursor.next()

    def keys_under(self, prefix: str) -> Iterator[str]:
        """The whole keys that have a prefix, in order."""
        cursor = self._db.iter()
        cursor.seek(prefix.encode())
        while cursor.valid() and (key := cursor.key().decode()).startswith(prefix):
            yield key
            cursor.next()

    def compact(self) -> None:
        """Write the files anew, so that none of them has what was deleted."""
        options = CompactOptions()
        options.set_bottommost_level_compaction(BottommostLevelCompaction.force())
        with self._failures():
            self._db.flush()
            self._db.compact_range(None, None, options)

    def delete_between(self, first: str, end: str) -> None:
        """Delete the keys from `first` up to `end`.

        They must never be asked for again, as the cache may still have them.
        """
        with self._failures():
            self._db.delete_range(first.encode(), end.encode())

    def close(self) -> None:
        """Close RocksDB, and let another process open the folder."""
        with self._lock:
            self._db.close()


class Transaction:
    """Changes that can be read back, and are stored together."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._values: dict[str, Any] = {}

    def get(self, key: str) -> Any:
        """The value of a key, with the changes so far."""
        return self._values[key] if key in self._values else self._store.get(key)

    def put(self, key: str, value: Any) -> None:
        """Change a key at the next commit. None deletes it."""
        self._values[key] = value

    def commit(self, once_over: int = 0) -> None:
        """Store them, if there are more than `once_over`."""
        if len(self._values) > once_over:
            self._store.write(self._values)
            self._values = {}
