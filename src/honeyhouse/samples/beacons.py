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
    name: str
    address: str
    agent: str
    articles: Sequence[Article]
    topic: str


def beacon_logs(
    days: Sequence[date], articles: Sequence[Article], readers: int = 240, seed: int = 3
) -> Iterator[list[str]]:
    """The lines of each day. Two readers in three are signed in. On the last day one search is in fashion."""
    chance = random.Random(seed)
    people = []
    for number in range(readers):
        first = chance.choice(articles)
        legible = [each for each in articles if each.language == first.language]
        address, name = f"198.19.{number // 250}.{number % 250 + 1}", f"reader{number}" if number % 3 else ""
        people.append(
            _BlogReader(name, address, traffic.pick(chance, traffic.BROWSERS), legible, first.topic)
        )
    for day in days:
        hits = []
        for reader in chance.sample(people, readers * 3 // 4):
            start = datetime.combine(day, time(chance.choice(_HOURS), chance.randrange(45)))
            fashion = reader.articles[0].terms[0] if day == days[-1] and chance.random() < 0.2 else None
            session = {"uid": reader.name, "sid": f"{chance.getrandbits(48):012x}", "pid": "blog"}
            for moment, fields in _session(chance, reader, start, fashion):
                path = "/track.gif?" + urlencode(fields | session | {"eid": f"{chance.getrandbits(64):016x}"})
                # One beacon in fifty is sent twice, as when its answer is lost.
                for again in range(1 + (chance.random() < 0.02)):
                    sent = moment + timedelta(seconds=5 * again)
                    hits.append(traffic.hit(reader.address, sent, path, 200, 43, "-", reader.agent))
        yield [line for _, line in sorted(hits)]


def _session(
    chance: random.Random, reader: _BlogReader, moment: datetime, fashion: str | None
) -> Iterator[_Beacon]:
    unread = list(reader.articles)

    def browse() -> Article:
        return chance.choices(unread, [12 if each.topic == reader.topic else 1 for each in unread])[0]

    article, referrer = browse(), chance.choice(("", "https://www.google.com/", "https://forum.example.org/"))
    if fashion or chance.random() < 0.8:
        terms = [fashion] if fashion else sorted(chance.sample(article.terms, chance.choice((1, 1, 2))))
        article = chance.choices(unread, [_appeal(each, terms) for each in unread])[0]
        engine, charset = chance.choice(_ENGINES[article.language])
        referrer = engine.format(quote_plus(" ".join(terms), encoding=charset))
    for _ in range(chance.choice((1, 1, 2, 2, 3, 4))):
        is_favourite = article.topic == reader.topic
        yield moment, {"curl": article.url, "ref": referrer}
        seconds = chance.randint(40, 200) if is_favourite else chance.randint(5, 60)
        moment += timedelta(seconds=seconds)
        for event, share in (("like", 0.2), ("comment", 0.05)):
            if reader.name and is_favourite and chance.random() < share:
                yield moment, {"curl": article.url, "ev": event}
        yield moment, {"curl": article.url, "ev": "leave", "tos": seconds}
        unread.remove(article)
        article, referrer = browse(), article.url


def _appeal(article: Article, terms: Sequence[str]) -> float:
    """How readily a searcher clicks on an article: most when the terms are in its title."""
    matches = sum(3 * (term in article.title) + article.body.count(term) / 4 for term in terms)
    return matches**2
