"""The plugins that come with Honeyhouse."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from honeyhouse.recommend.protocols import Candidate, Catalog, Document, Reader, Result, Scoring, Selection

SELECTED = 100
POPULAR = "Popular"
_INTERESTS = 5
_PAGES = 10
# Each page further back in a history counts this share of the one after it.
_FADING = 0.85


def _summed(reader: Reader, indexes: Iterable[tuple[Mapping[str, float], float, str]]) -> Iterator[Candidate]:
    """The best by a weighted sum of indexes. Each has the reason of the first index that it is in."""
    scores: dict[str, float] = {}
    reasons: dict[str, str] = {}
    seen = reader.seen
    for index, weight, reason in indexes:
        for url, score in index.items():
            if url in scores:
                scores[url] += weight * score
            elif url not in seen:
                scores[url] = weight * score
                reasons[url] = reason
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:SELECTED]
    return (Candidate(url, scores[url], reasons[url]) for url in best)


def _leading(reader: Reader, index: Mapping[str, float], reason: str) -> Iterator[Candidate]:
    return islice((Candidate(url, w, reason) for url, w in index.items() if url not in reader.seen), SELECTED)


def topics(reader: Reader, catalog: Catalog) -> Iterator[Candidate]:
    """Select documents on the reader's strongest topics."""
    strongest = islice(reader.topics.items(), _INTERESTS)
    return _summed(
        reader, ((catalog.with_topic(name), w, "On a topic that you read") for name, w in strongest)
    )


def entities(reader: Reader, catalog: Catalog) -> Iterator[Candidate]:
    """Select documents that mention the entities which the reader meets most."""
    strongest = islice(reader.entities.items(), _INTERESTS)
    return _summed(reader, ((catalog.with_entity(name), w, f"Mentions {name}") for name, w in strongest))


def covisits(reader: Reader, catalog: Catalog) -> Iterator[Candidate]:
    """Select documents that others read along with the reader's last pages, the latest counting most."""
    latest = enumerate(reader.history[:_PAGES])
    return _summed(
        reader, ((catalog.covisited(url), _FADING**at, f"Read along with {url}") for at, url in latest)
    )


def clusters(reader: Reader, catalog: Catalog) -> Iterator[Candidate]:
    """Select what the other readers of this reader's clusters opened."""
    own = reader.clusters.items()
    return _summed(reader, ((catalog.opened_by(name), w, "Read by people like you") for name, w in own))


def itemcf(reader: Reader, _: Catalog) -> Iterator[Candidate]:
    """Select what item-based collaborative filtering scored for this reader in the last push."""
    return _leading(reader, reader.itemcf, "Read by those who read what you did")


def popular(reader: Reader, catalog: Catalog) -> Iterator[Candidate]:
    """Select the most popular documents that the reader has not seen."""
    return _leading(reader, catalog.popular(), POPULAR)


def interest(reader: Reader, document: Document) -> float:
    """The cosine of the reader's topics and the document's."""
    product = sum(weight * reader.topics.get(name, 0) for name, weight in document.topics.items())
    if not product:
        return 0
    return product / math.hypot(*reader.topics.values()) / math.hypot(*document.topics.values())


def engagement(_: Reader, document: Document) -> float:
    """Likes and comments for each view, as if there were 20 more views with neither."""
    return min((document.likes + document.comments) / (document.views + 20), 1)


def top(candidates: Sequence[Candidate], _: Catalog, n: int) -> Sequence[Candidate]:
    """Pick the n candidates with the best scores."""
    return candidates[:n]


def coverage(candidates: Sequence[Candidate], catalog: Catalog, n: int) -> Iterator[Candidate]:
    """Budgeted maximum coverage, greedily, where each document costs one of the n places.

    A document covers each of its topics and entities by its weight there times its score, and a list
    covers each by the most that any of its documents does. A tenth of the score counts in any case.
    """
    covers: list[dict[tuple[str, str], float]] = []
    for each in candidates:
        cover = {}
        if document := catalog.document(each.url):
            for kind, weights in (("topic", document.topics), ("entity", document.entities)):
                for name, weight in weights.items():
                    cover[kind, name] = each.score * weight
        covers.append(cover)
    covered: dict[tuple[str, str], float] = {}

    def entry(at: int) -> tuple[float, int]:
        gain = 0.0
        for key, amount in covers[at].items():
            more = amount - covered.get(key, 0)
            if more > 0:
                gain += more
        return -gain - candidates[at].score / 10, at

    heap = sorted(map(entry, range(len(candidates))))
    while heap and n:
        # Gains only shrink, so one that is still the greatest when worked out again is the best.
        _, at = heapq.heappop(heap)
        current = entry(at)
        if heap and current > heap[0]:
            heapq.heappush(heap, current)
            continue
        covered |= {key: max(amount, covered.get(key, 0)) for key, amount in covers[at].items()}
        n -= 1
        yield candidates[at]


SELECTIONS: dict[str, Selection] = {
    each.__name__: each for each in (topics, entities, covisits, clusters, itemcf, popular)
}
SCORINGS: dict[str, Scoring] = {"interest": interest, "engagement": engagement}
RESULTS: dict[str, Result] = {"top": top, "coverage": coverage}
