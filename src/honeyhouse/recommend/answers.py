"""From a request to a list: select, blend, score and choose, leaving out whatever fails."""

from __future__ import annotations

import json
import logging
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from operator import itemgetter
from secrets import token_hex
from typing import NamedTuple

from honeyhouse.errors import HoneyhouseError, UsageError, suggest
from honeyhouse.events.hourly import HourlyLog
from honeyhouse.profiles.protocol import Profile
from honeyhouse.project import modules
from honeyhouse.recommend import plugins
from honeyhouse.recommend.algorithms import Algorithm, Algorithms
from honeyhouse.recommend.catalog import StoredCatalog
from honeyhouse.recommend.changes import reader_names
from honeyhouse.recommend.protocols import Candidate, Document, Reader, Result, Scoring, Selection
from honeyhouse.recommend.state import State

DEFAULT_N = 10
MAX_N = 100
MAX_ID_CHARACTERS = 256
MAX_CANDIDATES = 1000
_SCORED = 30
_QUIET_SECONDS = 60
_log = logging.getLogger(__name__)


class Question(NamedTuple):
    """A request for `n` recommendations, as it comes by HTTP or by Thrift."""

    user_id: str | None = None
    session_id: str | None = None
    address: str | None = None
    algorithm: str | None = None
    n: int = DEFAULT_N


class Answer(NamedTuple):
    """A list of recommendations. `degraded` names the parts that failed, and were left out of it."""

    id: str
    algorithm: str
    items: list[Candidate]
    degraded: list[str]


class Recommender:
    """Answers questions from the current state. `held_up` names the background work that is failing."""

    def __init__(self, state: State, algorithms: Algorithms, impressions: HourlyLog) -> None:
        self.state = state
        self.algorithms = algorithms
        self._impressions = impressions
        self.held_up: set[str] = set()
        self._impressions_lock = threading.Lock()
        self._next_warning: dict[str, float] = {}

    def answer(self, question: Question) -> Answer:
        """Recommend to one visitor, and log the answer as an impression."""
        _check(question)
        names = reader_names(question.user_id, question.session_id)
        visitor = names[0] if names else f"address:{question.address}"
        algorithm = self._algorithm(question, visitor)
        catalog = self.state.catalog
        degraded = sorted(self.held_up)
        profiles: dict[str, Profile] = {name: {} for name in names}
        with self._or_without("profiles", degraded):
            profiles |= {name: self.state.profile(catalog.push, name) for name in names}
        reader = catalog.reader(question.user_id, profiles)
        items = self._choose(algorithm, reader, catalog, question.n, degraded)
        answer = Answer(token_hex(10), algorithm.name, items, degraded)
        # One who picks the algorithm is no part of the comparison.
        if not question.algorithm:
            with self._or_without("impressions", degraded):
                self._log_impression(answer, visitor)
        return answer

    def _algorithm(self, question: Question, visitor: str) -> Algorithm:
        algorithms = self.algorithms
        name = question.algorithm
        if not name:
            return algorithms.choose(visitor, question.address or "")
        if name not in algorithms.by_name:
            raise UsageError(f'there is no algorithm "{name}"', remedy=suggest(name, algorithms.by_name))
        return algorithms.by_name[name]

    def _choose(
        self, algorithm: Algorithm, reader: Reader, catalog: StoredCatalog, n: int, degraded: list[str]
    ) -> list[Candidate]:
        """Run an algorithm's selections, then its scorings, then its result plugin."""
        scores: dict[str, float] = {}
        reasons: dict[str, tuple[float, str]] = {}
        for name, select, weight in algorithm.selections:
            with self._or_without(f"selection {name}", degraded):
                found, scale = algorithm.run(name, partial(_selected, select, reader, catalog))
                for url, score, reason in found:
                    share = score / scale * weight
                    scores[url] = scores.get(url, 0) + share
                    if url not in reasons or share > reasons[url][0]:
                        reasons[url] = share, reason
        best = sorted(scores, key=scores.__getitem__, reverse=True)
        documents = list(islice(filter(None, map(catalog.document, best)), max(_SCORED, 2 * n)))
        for name, scoring, weight in algorithm.scorings:
            with self._or_without(f"scoring {name}", degraded):
                for url, score in algorithm.run(name, partial(_scored, scoring, reader, documents)):
                    scores[url] += weight * score
        urls = sorted((each.url for each in documents), key=scores.__getitem__, reverse=True)
        candidates = {url: Candidate(url, round(scores[url], 6), reasons[url][1]) for url in urls}
        chosen = urls[:n]
        name, result = algorithm.result
        with self._or_without(f"result {name}", degraded):
            chosen = algorithm.run(name, partial(_picked, result, candidates, catalog, n))
        # What the selections lack is made up for. What a result plugin leaves out is not.
        more = (url for url in catalog.popular() if url not in reader.seen and url not in candidates)
        filling = [Candidate(url, 0, plugins.POPULAR) for url in islice(more, max(n - len(candidates), 0))]
        return [candidates[url] for url in chosen] + filling

    @contextmanager
    def _or_without(self, part: str, degraded: list[str]) -> Iterator[None]:
        """Go on without a part if it fails.

        The cause goes to the log, at most once a minute, and not to whoever asked.
        """
        try:
            yield
        except (Exception, SystemExit) as error:
            degraded.append(part)
            now = time.monotonic()
            if now >= self._next_warning.get(part, now):
                self._next_warning[part] = now + _QUIET_SECONDS
                _log.warning("Answering without %s. %s", part, _cause(error))

    def _log_impression(self, answer: Answer, visitor: str) -> None:
        now = time.time()
        row = {"ts": int(now), "id": answer.id, "algorithm": answer.algorithm, "visitor": visitor}
        line = json.dumps(row | {"urls": [each.url for each in answer.items], "degraded": answer.degraded})
        with self._impressions_lock:
            self._impressions.append(f"{line}\n".encode(), now)


def _check(question: Question) -> None:
    if not 1 <= question.n <= MAX_N:
        raise UsageError(f"n must be a whole number from 1 to {MAX_N}")
    for name, value in question._asdict().items():
        if isinstance(value, str) and len(value) > MAX_ID_CHARACTERS:
            raise UsageError(f"{name} is over the limit of {MAX_ID_CHARACTERS} characters")


def _cause(error: BaseException) -> str:
    """An error for the log, with the last line of the project's own code that it passed."""
    if isinstance(error, HoneyhouseError):
        return str(error)
    places = [
        f"{frame.f_code.co_filename}:{line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(modules.PREFIX)
    ]
    place = places[-1] if places else ""
    return f"{place}{type(error).__name__}: {error}"


def _number(score: float) -> float:
    if not abs(score) < 1e100:
        raise ValueError(f"{score} is no score")
    return float(score)


def _selected(
    select: Selection, reader: Reader, catalog: StoredCatalog
) -> tuple[list[tuple[str, float, str]], float]:
    """A selection's unseen candidates, and the best of their scores."""
    seen = reader.seen
    found = [
        (str(url), float(score), str(reason))
        for url, score, reason in islice(select(reader, catalog), MAX_CANDIDATES)
        if score > 0 and url not in seen
    ]
    return found, _number(max(map(itemgetter(1), found), default=1))


def _scored(scoring: Scoring, reader: Reader, documents: list[Document]) -> list[tuple[str, float]]:
    return [(each.url, _number(scoring(reader, each))) for each in documents]


def _picked(result: Result, candidates: dict[str, Candidate], catalog: StoredCatalog, n: int) -> list[str]:
    """The URLs that a result plugin picks, each once. One that is no candidate is its failure."""
    kept = islice(result(list(candidates.values()), catalog, n), n)
    return list(dict.fromkeys(candidates[each.url].url for each in kept))
