"""The three kinds of plugin, and what they are given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, Protocol


class Candidate(NamedTuple):
    """A document that might be recommended, with its score and a reason to show the reader."""

    url: str
    score: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """An article that can be recommended. A topic is named by its number, as text."""

    url: str
    topics: Mapping[str, float]
    entities: Mapping[str, float]
    words: Mapping[str, float]
    views: int
    likes: int
    comments: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Reader:
    """Whom a recommendation is for.

    The last push's profile, with what has happened since. `history` has the latest page first.
    """

    user_id: str | None
    history: Sequence[str]
    seen: Set[str]
    topics: Mapping[str, float]
    entities: Mapping[str, float]
    clusters: Mapping[str, float]
    itemcf: Mapping[str, float]


class Catalog(Protocol):
    """The documents and their indexes. An index gives URLs with their weights, the greatest first."""

    def document(self, url: str) -> Document | None:
        """The document at a URL, if there is one."""

    def popular(self) -> Mapping[str, float]:
        """The most popular documents."""

    def with_topic(self, topic: str) -> Mapping[str, float]:
        """The documents that are most about a topic."""

    def with_entity(self, entity: str) -> Mapping[str, float]:
        """The documents that mention an entity most."""

    def covisited(self, url: str) -> Mapping[str, float]:
        """The documents that were read close together with this one."""

    def opened_by(self, cluster: str) -> Mapping[str, float]:
        """The documents that a cluster's readers opened."""


class Selection(Protocol):
    """A plugin that offers candidates for a reader."""

    def __call__(self, reader: Reader, catalog: Catalog, /) -> Iterable[Candidate]:
        """Candidates in any order, with scores above 0 on any scale. The first 1,000 are read."""


class Scoring(Protocol):
    """A plugin that judges how well one document suits a reader."""

    def __call__(self, reader: Reader, document: Document, /) -> float:
        """From 0 to 1. Times the plugin's weight, it is added to the candidate's score."""


class Result(Protocol):
    """A plugin that picks the final list from the scored candidates."""

    def __call__(self, candidates: Sequence[Candidate], catalog: Catalog, n: int, /) -> Iterable[Candidate]:
        """Up to n of the candidates, which come best first, in the order to show them in."""
