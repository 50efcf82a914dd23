"""Where the recommender finds new profiles, and where readers' profiles are kept."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

Profile = Mapping[str, Any]
# A row of the published table: its kind, its name, and its facts as JSON.
Row = tuple[str, str, str]


class Profiles(Protocol):
    """A store of readers' profiles: RocksDB, Redis or HBase.

    Each push has a set of its own, which never changes once it is whole. An outage is a TransientError.
    """

    def add(self, push: str, profiles: Mapping[str, Profile]) -> None:
        """Add some readers to a push's set."""

    def seal(self, push: str, count: int) -> None:
        """Mark the set as whole, at this many profiles."""

    def has(self, push: str) -> bool:
        """Whether a push's set is there, and whole."""

    def get(self, push: str, reader: str) -> Profile:
        """A reader's profile, which is empty for an unknown reader. A set that is not whole is an outage."""

    def keep_only(self, *pushes: str) -> None:
        """Delete the sets of all other pushes."""


class Edition(NamedTuple):
    """One version of the profiles. `stamp` names it for people.

    `shared` is the push under which the warehouse has stored its readers for all recommenders. If it is
    empty, the readers are among the rows, and each recommender stores them for itself.
    """

    stamp: str
    shared: str = ""


class Feed(Protocol):
    """Where new profiles come from: the published `table`, or its copy in HBase."""

    table: str

    def newest(self) -> Edition | None:
        """The current version, or None if there has been none."""

    def rows(self, edition: Edition) -> Iterator[Row]:
        """The rows of a version. They are never a mixture of two, nor a part of one."""
