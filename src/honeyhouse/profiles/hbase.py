"""Pushes in HBase: the warehouse writes each once, and every recommender reads it.

| row | has |
|---|---|
| `current` | The name and stamp of the push to serve. It is written last, so nobody sees half a push. |
| `whole/NAME` | The push's format, once all of it is written. It is deleted first. |
| `push/NAME/reader/READER` | A reader's profile. |
| `push/NAME/rows/KIND/...` | Each other row of the published table, such as a document's. |

recommend/increments.py adds the live events.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from secrets import token_hex

from pydantic_core import from_json, to_json

from honeyhouse.errors import TransientError
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.profiles.protocol import Edition, Profile, Row
from honeyhouse.profiles.published import PublishedProfiles
from honeyhouse.profiles.rows import BATCH, FORMAT, parts_of, reader_profile, require_format, understanding
from honeyhouse.state.ledger import Ledger

# A request waits for a reader's profile, and the recommender's start for the current push.
_READ_SECONDS = 0.5
POLL_SECONDS = 3


def after(prefix: str) -> str:
    """The first key past all those that start with a prefix which ends in a slash."""
    return prefix.removesuffix("/") + "0"


class HBaseProfiles:
    """The `Profiles` store in HBase."""

    def __init__(self, hbase: HBaseTable) -> None:
        self._hbase = hbase

    def add(self, push: str, profiles: Mapping[str, Profile]) -> None:
        """Write a row for each reader."""
        self._hbase.put(
            {f"push/{push}/reader/{name}": {"push:profile": to_json(each)} for name, each in profiles.items()}
        )

    def seal(self, push: str, count: int) -> None:
        """Write the row that marks the push as whole."""
        self._hbase.put({f"whole/{push}": {"push:format": to_json(FORMAT), "push:readers": to_json(count)}})

    def has(self, push: str) -> bool:
        """Whether the push was sealed, and has not been deleted since."""
        return self._is_whole(push, POLL_SECONDS)

    def _is_whole(self, push: str, timeout: float) -> bool:
        seal = self._hbase.row(f"whole/{push}", timeout)
        if seal:
            require_format(int(seal["push:format"]), f"{self._hbase.name} in HBase")
        return bool(seal)

    def get(self, push: str, reader: str) -> Profile:
        """A reader's profile. The seal is read second, so a deleted reader cannot pass for unknown."""
        row = self._hbase.row(f"push/{push}/reader/{reader}", _READ_SECONDS)
        if not self._is_whole(push, _READ_SECONDS):
            raise TransientError("HBase does not have the readers' profiles of this push")
        return from_json(row["push:profile"]) if row else {}

    def keep_only(self, *pushes: str) -> None:
        """Delete all rows of other pushes, whole or cut short, with their increments."""
        seals = [key for key, _ in self._hbase.scan("whole/", after("whole/"))]
        self._hbase.delete([key for key in seals if key.removeprefix("whole/") not in pushes])
        first = "push/"
        for kept in sorted(f"push/{push}/" for push in pushes):
            self._hbase.delete_between(first, kept)
            first = after(kept)
        self._hbase.delete_between(first, after("push/"))


class HBasePushes:
    """The `Feed` of the copy in HBase of a published `table`."""

    def __init__(self, hbase: HBaseTable, table: str) -> None:
        self._hbase = hbase
        self._profiles = HBaseProfiles(hbase)
        self.table = table

    def newest(self) -> Edition | None:
        """The push that is to be served, or None before the first."""
        current = self._hbase.row("current", POLL_SECONDS)
        if not current:
            return None
        return Edition(current["push:stamp"].decode(), current["push:name"].decode())

    def rows(self, edition: Edition) -> Iterator[Row]:
        """A push's rows, less its readers', which are fetched when they are asked for."""
        prefix = f"push/{edition.shared}/rows/"
        for key, cells in self._hbase.scan(prefix, after(prefix)):
            kind, _, name = key.removeprefix(prefix).partition("/")
            yield kind, name, cells["push:facts"].decode()
        if not self._profiles.has(edition.shared):
            raise TransientError("the push was deleted from HBase while it was being read")

    def write(self, stamp: str, rows: Iterable[Row], before_switch: Callable[[], None]) -> None:
        """Store a push beside the current one, and then switch to it in one write."""
        self._hbase.create()
        previous = self.newest()
        push = token_hex(6)
        readers = 0
        remaining = iter(rows)
        while batch := list(islice(remaining, BATCH)):
            readers += self._write_batch(push, batch)
        self._profiles.seal(push, readers)
        before_switch()
        self._hbase.put({"current": {"push:name": push.encode(), "push:stamp": stamp.encode()}})
        # Recommenders go on reading the previous push's readers until they have taken the new one.
        kept = [push, previous.shared] if previous else [push]
        self._profiles.keep_only(*kept)

    def _write_batch(self, push: str, rows: list[Row]) -> int:
        """Returns how many of the rows were readers'."""
        readers = {}
        others = {}
        for kind, name, facts in rows:
            with understanding(self.table, kind, name):
                if kind == "reader":
                    readers[name] = reader_profile(parts_of(facts))
                else:
                    others[f"push/{push}/rows/{kind}/{name}"] = {"push:facts": facts.encode()}
        self._profiles.add(push, readers)
        self._hbase.put(others)
        return len(readers)


def copy_to_hbase(ledger: Ledger, table: str, hbase: HBaseTable) -> None:
    """Push the published table of profiles to HBase, unless that has this version already."""
    published = PublishedProfiles(lambda: ledger.database, table)
    pushes = HBasePushes(hbase, table)
    # The publisher's own lease, so that the table stays as it is, and no two runs push at once.
    with ledger.leases.hold(f"publish:{table}") as lease:
        edition = published.newest()
        if edition is None:
            return
        stored = pushes.newest()
        if stored is None or stored.stamp != edition.stamp:
            pushes.write(edition.stamp, published.rows(edition), lambda: ledger.leases.require_held(lease))
