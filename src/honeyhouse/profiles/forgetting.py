"""Deleting erased readers from the recommender's stores. A reader's name is `user:NAME` or `session:ID`."""

from __future__ import annotations

import json
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

from honeyhouse.profiles.hbase import after
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.state.erased import Erased

if TYPE_CHECKING:
    from honeyhouse.profiles.store import Store

# In a store's folder: the id of the last erasure that its recommender has applied.
_APPLIED = "erased"
_KNOWN_KINDS = {"user", "session", "ip"}


def last_applied(folder: Path) -> int:
    """That id, or 0."""
    try:
        return int((folder / _APPLIED).read_text())
    except (FileNotFoundError, ValueError):
        return 0


def note_applied(folder: Path, erasure_id: int) -> None:
    """Record it, for `honeyhouse erase` to see."""
    (folder / _APPLIED).write_text(str(erasure_id))


def _is_erased(erased: Erased, reader: str, moment: float = 0) -> bool:
    """Whether what a reader did by a time, in seconds since 1970, is to go."""
    kind, _, value = reader.partition(":")
    # A project may have its own word for a user or a session, so only the kinds that we know are ruled out.
    erased_at = erased.when(value, erased.kinds - (_KNOWN_KINDS - {kind}))
    return erased_at is not None and moment <= erased_at.replace(tzinfo=UTC).timestamp()


def from_store(store: Store, erased: Erased) -> int:
    """Delete their profiles, sessions and events from a RocksDB. Returns how many keys those were."""
    current = store.get("current") or {}
    going = []
    for key in store.keys_under("push/"):
        _, push, kind, name = [*key.split("/", 3), ""][:4]
        if kind in ("reader", "session"):
            # A push that was made since has only what they did afterwards.
            if _is_erased(erased, name, current["counted_until"] if push == current.get("name") else 0):
                going.append(key)
        elif kind == "increments":
            _, moment, reader, *_ = store.get(key)[0]
            if _is_erased(erased, reader, moment):
                going.append(key)
    for number, (_, moment, reader, *_) in store.under("journal/"):
        if _is_erased(erased, reader, moment):
            going.append(f"journal/{number}")
    store.write(dict.fromkeys(going))
    return len(going)


def from_redis(url: str, erased: Erased, *, dry_run: bool) -> int:
    """Delete their profiles from the pushes' hashes and from the cache. Returns how many there were."""
    from honeyhouse.events.stream import connect, transient

    count = 0
    with transient(), connect(url) as client:
        for key in client.scan_iter("honeyhouse:recommend:*", 1000):
            if key.startswith("honeyhouse:recommend:cache:"):
                readers = [key.split(":", 4)[-1]]
                is_cached = True
            else:
                readers = client.hkeys(key)
                is_cached = False
            going = [reader for reader in readers if _is_erased(erased, reader)]
            count += len(going)
            if going and not dry_run:
                if is_cached:
                    client.delete(key)
                else:
                    client.hdel(key, *going)
    return count


def from_hbase(hbase: HBaseTable, erased: Erased, *, dry_run: bool) -> int:
    """Delete the cells that name them, as `recommend/increments.py` and `hbase.py` lay those out."""
    if not hbase.exists():
        return 0
    going: dict[str, list[str]] = {}
    for key, cells in hbase.scan("session/", after("session/")):
        reader = key.split("/", 2)[2]
        going[key] = [
            name for name, event in cells.items() if _is_erased(erased, reader, json.loads(event)["moment"])
        ]
    for key, cells in hbase.scan("push/", after("push/")):
        _, _, kind, name = key.split("/", 3)
        if kind == "reader" and _is_erased(erased, name):
            going[key] = list(cells)
        elif kind in ("covisits", "cluster"):
            going[key] = [each for each in cells if _is_erased(erased, json.loads(each.partition(":")[2])[1])]
    going = {key: names for key, names in going.items() if names}
    if going and not dry_run:
        hbase.delete_cells(going)
    return sum(map(len, going.values()))
