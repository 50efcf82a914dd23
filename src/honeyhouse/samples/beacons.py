"""The page-view beacons of the blog's readers, each of whom has a language and a favourite topic."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from urllib.parse import quote_plus, urlencode

from honeyhouse.samples import traffic
from honeyhouse.samples.blog import Article

# Each hour is a partition, which costs time to load, so the readers keep office hours.
_HOURS = range(9, 16)
_ENGINES = {
    "en": (
        ("https://www.google.com/search?q={}", "utf-8"),
        ("https://www.bing.com/search?q={}&form=QBLH", "utf-8"),
        ("https://duckduckgo.com/?q={}", "utf-8"),
        ("https://search.yahoo.com/search?p={}", "utf-8"),
    ),
    "zh": (
        ("https://www.baidu.com/s?ie=utf-8&wd={}", "utf-8"),
        ("https://www.baidu.com/s?ie=gbk&wd={}", "gbk"),
        ("https://www.sogou.com/web?query={}", "gbk"),
        ("https://www.so.com/s?q={}", "utf-8"),
    ),
}
_Beacon = tuple[datetime, dict[str, object]]


@dataclass(frozen=True)
class _BlogReader:
    """One reader, with the articles in their language. `name` is empty if they do not sign in."""

    name: str
    address: str
    agent: str
    articles: Sequence[Article]
    topic: str


def beacon_logs(
    days: Sequence[date], articles: Sequence[Article], readers: int = 240, seed: int = 3
) -> Iterator[list[str]]:
    """The lines of each day. Two readers in three are signed in. On the last day one search is trending."""
    rng = random.Random(seed)
    people = []
    for number in range(readers):
        first = rng.choice(articles)
        readable = [each for each in articles if each.language == first.language]
        address = f"198.19.{number // 250}.{number % 250 + 1}"
        name = f"reader{number}" if number % 3 else ""
        people.append(_BlogReader(name, address, traffic.pick(rng, traffic.BROWSERS), readable, first.topic))
    for day in days:
        hits = []
        for reader in rng.sample(people, readers * 3 // 4):
            start = datetime.combine(day, time(rng.choice(_HOURS), rng.randrange(45)))
            trending = reader.articles[0].terms[0] if day == days[-1] and rng.random() < 0.2 else None
            session = {"uid": reader.name, "sid": f"{rng.getrandbits(48):012x}", "pid": "blog"}
            for moment, fields in _session(rng, reader, start, trending):
                path = "/track.gif?" + urlencode(fields | session | {"eid": f"{rng.getrandbits(64):016x}"})
                # One beacon in fifty is sent twice, as when its answer is lost.
                copies = 2 if rng.random() < 0.02 else 1
                for again in range(copies):
                    sent = moment + timedelta(seconds=5 * again)
                    hits.append(traffic.hit(reader.address, sent, path, 200, 43, "-", reader.agent))
        yield [line for _, line in sorted(hits)]


def _session(
    rng: random.Random, reader: _BlogReader, moment: datetime, trending: str | None
) -> Iterator[_Beacon]:
    """The beacons of one visit, which mostly begins with a search."""
    unread = list(reader.articles)

    def browse() -> Article:
        return rng.choices(unread, [12 if each.topic == reader.topic else 1 for each in unread])[0]

    article = browse()
    referrer = rng.choice(("", "https://www.google.com/", "https://forum.example.org/"))
    if trending or rng.random() < 0.8:
        terms = [trending] if trending else sorted(rng.sample(article.terms, rng.choice((1, 1, 2))))
        article = rng.choices(unread, [_appeal(each, terms) for each in unread])[0]
        engine, charset = rng.choice(_ENGINES[article.language])
        referrer = engine.format(quote_plus(" ".join(terms), encoding=charset))
    for _ in range(rng.choice((1, 1, 2, 2, 3, 4))):
        is_favourite = article.topic == reader.topic
        yield moment, {"curl": article.url, "ref": referrer}
        seconds = rng.randint(40, 200) if is_favourite else rng.randint(5, 60)
        moment += timedelta(seconds=seconds)
        for event, share in (("like", 0.2), ("comment", 0.05)):
            if reader.name and is_favourite and rng.random() < share:
                yield moment, {"curl": article.url, "ev": event}
        yield moment, {"curl": article.url, "ev": "leave", "tos": seconds}
        unread.remove(article)
        referrer = article.url
        article = browse()


def _appeal(article: Article, terms: Sequence[str]) -> float:
    """How readily a searcher clicks on an article: most when the terms are in its title."""
    matches = 0.0
    for term in terms:
        matches += article.body.count(term) / 4
        if term in article.title:
            matches += 3
    return matches**2
