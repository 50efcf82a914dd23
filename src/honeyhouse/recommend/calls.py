"""What the Thrift services do. recommender.thrift has their signatures."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import thriftpy2

from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.recommend.answers import DEFAULT_N, Question, Recommender
from honeyhouse.recommend.catalog import COUNTS
from honeyhouse.scopes import Scope
from honeyhouse.state.tokens import Tokens

IDL_FILE = Path(__file__).with_name("recommender.thrift")
IDL: Any = thriftpy2.load(str(IDL_FILE), module_name="honeyhouse_recommender_thrift")
MAX_URL_CHARACTERS = 2000
MAX_TERMS = 100
MAX_TERM_CHARACTERS = 200
MAX_TOPICS = 1000


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except HoneyhouseError as error:
        raise IDL.Refused(str(error)) from None


class Calls:
    """Answers the Thrift calls of one connection.

    With no `tokens`, the server is on loopback, and writes need none.
    """

    def __init__(self, recommender: Recommender, tokens: Callable[[], Tokens] | None, address: str) -> None:
        self._recommender = recommender
        self._tokens = tokens
        self._address = address

    @_refusals()
    def GetRecommendation(self, request: Any) -> Any:
        """Recommend to one visitor, as the HTTP route does."""
        request = request or IDL.Request()
        n = DEFAULT_N if request.n is None else request.n
        answer = self._recommender.answer(
            Question(
                request.user_id, request.session_id, request.address or self._address, request.algorithm, n
            )
        )
        items = [IDL.Item(each.url, each.score, each.reason) for each in answer.items]
        return IDL.Recommendation(answer.id, answer.algorithm, items, answer.degraded)

    @_refusals()
    def SetDocProfile(self, profile: Any, token: str | None) -> None:
        """Add or replace a document, until a push has its URL."""
        url = self._url_to_write(profile, token)
        topics = profile.topics or []
        if len(topics) > MAX_TOPICS or not all(0 <= each <= 1 for each in topics):
            raise UsageError(f"topics must be up to {MAX_TOPICS:,} numbers from 0 to 1")
        self._recommender.state.set_profile(
            url, topics, _terms(profile, "entities"), _terms(profile, "words")
        )

    @_refusals()
    def SetDocMetrics(self, metrics: Any, token: str | None) -> None:
        """Set a document's counts from outside the beacons."""
        url = self._url_to_write(metrics, token)
        counts = {name: getattr(metrics, name) for name in COUNTS if getattr(metrics, name) is not None}
        if any(count < 0 for count in counts.values()):
            raise UsageError("a count cannot be negative")
        self._recommender.state.set_metrics(url, counts)

    def _may_write(self, token: str | None) -> bool:
        if not self._tokens:
            return True
        found = self._tokens().find(token) if token else None
        return found is not None and found.scope == Scope.DOCUMENTS

    def _url_to_write(self, document: Any, token: str | None) -> str:
        if not self._may_write(token):
            raise UsageError(
                f"writing needs a token with the scope {Scope.DOCUMENTS}",
                remedy=f"Make one with `honeyhouse token create NAME --scope {Scope.DOCUMENTS}`.",
            )
        url: str = document.url.strip() if document and document.url else ""
        if not 0 < len(url) <= MAX_URL_CHARACTERS:
            raise UsageError(f"url must have from 1 to {MAX_URL_CHARACTERS:,} characters")
        return url


def _terms(profile: Any, field: str) -> dict[str, float]:
    """A profile's entities or words, checked, and in lower case as the warehouse has them."""
    given = (getattr(profile, field) or {}).items()
    if len(given) > MAX_TERMS or any(len(term) > MAX_TERM_CHARACTERS for term, _ in given):
        raise UsageError(
            f"{field} is over the limit of {MAX_TERMS} terms of {MAX_TERM_CHARACTERS} characters"
        )
    if not all(0 <= weight <= 1 for _, weight in given):
        raise UsageError(f"the weights of {field} must be from 0 to 1")
    return {term.strip().lower(): weight for term, weight in given if weight}
