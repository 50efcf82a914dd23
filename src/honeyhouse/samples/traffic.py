"""The access log of an imaginary blog on beekeeping: readers who come back, crawlers and errors."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from urllib.parse import quote_plus

SITE = "https://blog.example.com"
POSTS = (
    "first-hive",
    "swarm-season",
    "reading-a-frame",
    "winter-feeding",
    "queen-marking",
    "varroa-counts",
    "honey-harvest",
    "wax-and-candles",
    "planting-for-bees",
    "splitting-a-colony",
    "hive-stands",
    "mead-at-home",
)
_PAGES = ("/", *(f"/posts/{post}" for post in POSTS), "/shop", "/about", "/shop/cart")
_POPULARITY = [1 / (rank + 1) ** 0.9 for rank in range(len(_PAGES))]
_ASSETS = {"/static/site.css": 18_240, "/static/site.js": 52_113, "/static/logo.png": 9_871}
_MISSING = ("/posts/old-calendar", "/posts/first-hives", "/shop/sale")
_BY_HOUR = (3, 2, 1, 1, 1, 2, 4, 7, 9, 10, 10, 11, 13, 12, 10, 10, 10, 11, 13, 15, 16, 13, 9, 5)
BROWSERS = {
    (
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML,"
        " like Gecko) Chrome/122.0.0.0 Safari/537.36"
    ): 35,
    (
        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) AppleWebKit/605.1.15 (KHTML,"
        " like Gecko) Version/17.3 Mobile/15E148 Safari/604.1"
    ): 28,
    (
        "Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML,"
        " like Gecko) Chrome/122.0.0.0 Mobile Safari/537.36"
    ): 20,
    (
        "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML,"
        " like Gecko) Version/17.3 Safari/605.1.15"
    ): 11,
    "Mozilla/5.0 (X11; Linux x86_64; rv:123.0) Gecko/20100101 Firefox/123.0": 6,
}
_CRAWLERS = {
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)": 90,
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)": 50,
    "python-requests/2.31.0": 25,
}
_REFERRERS = {
    "-": 38,
    "https://www.google.com/": 30,
    "https://www.bing.com/search?q={words}": 8,
    "https://duckduckgo.com/?q={words}": 6,
    "https://www.baidu.com/s?wd={words}": 4,
    "https://forum.example.org/t/bees": 9,
    "https://news.example.net/": 5,
}


@dataclass(frozen=True)
class _Visitor:
    """One reader of the blog. `loyalty` is the chance that they come back on the day after their first."""

    address: str
    agent: str
    loyalty: float
    first_day: int


def access_logs(days: Sequence[date], new_readers: int = 260, seed: int = 1) -> Iterator[list[str]]:
    """The lines of each day, in nginx's combined format. The same arguments give the same lines."""
    rng = random.Random(seed)
    readers: list[_Visitor] = []
    for index, day in enumerate(days):
        busy = 0.75 if day.weekday() >= 5 else 1.0
        busy *= 1 + index / 50
        if index == 9:
            busy *= 1.8  # One day has a spike.
        today = [each for each in readers if rng.random() < each.loyalty / (index - each.first_day) ** 0.5]
        for _ in range(int(new_readers * busy * rng.uniform(0.92, 1.08))):
            # 198.18.0.0/15 is set aside for tests, so these are nobody's addresses.
            number = len(readers) + 256
            address = f"198.{18 + number // 65536 % 2}.{number // 256 % 256}.{number % 256}"
            readers.append(_Visitor(address, pick(rng, BROWSERS), rng.betavariate(0.6, 2.4), index))
            today.append(readers[-1])
        start = datetime.combine(day, time())
        hits: list[tuple[datetime, str]] = []
        for reader in today:
            visits = 2 if rng.random() < 0.15 else 1
            for _ in range(visits):
                hits += _visit(rng, reader, start)
        hits += _crawl(rng, start)
        lines = [line for moment, line in sorted(hits) if moment.date() == day]
        if index % 5 == 2:
            lines[len(lines) // 2] = lines[len(lines) // 2][:60] + "\n"  # A write that was cut short.
        yield lines


def pick(rng: random.Random, weights: dict[str, int]) -> str:
    """One of some values, drawn by their weights."""
    return rng.choices(list(weights), list(weights.values()))[0]


def _visit(rng: random.Random, reader: _Visitor, day: datetime) -> Iterator[tuple[datetime, str]]:
    moment = day + timedelta(hours=rng.choices(range(24), _BY_HOUR)[0], seconds=rng.randrange(3600))
    referrer = pick(rng, _REFERRERS)
    is_first = True
    while is_first or rng.random() < 0.55:
        path = rng.choices(_PAGES, _POPULARITY)[0]
        referrer = referrer.format(
            words=quote_plus(path.rpartition("/")[2].replace("-", " ") or "beekeeping")
        )
        status = rng.choices((200, 404, 500), (970, 25, 5))[0]
        if status == 404:
            path = rng.choice(_MISSING)
        size = 14_000 + 900 * len(path) if status == 200 else 512
        yield hit(reader.address, moment, path, status, size, referrer, reader.agent)
        if is_first:
            yield from _assets(rng, reader, moment + timedelta(seconds=1), SITE + path)
        referrer = SITE + path
        is_first = False
        moment += timedelta(seconds=5 + int(rng.expovariate(1 / 90)))


def _assets(
    rng: random.Random, reader: _Visitor, moment: datetime, page: str
) -> Iterator[tuple[datetime, str]]:
    for asset, size in _ASSETS.items():
        is_cached = rng.random() < reader.loyalty
        if is_cached:
            yield hit(reader.address, moment, asset, 304, 0, page, reader.agent)
        else:
            yield hit(reader.address, moment, asset, 200, size, page, reader.agent)


def _crawl(rng: random.Random, day: datetime) -> Iterator[tuple[datetime, str]]:
    for number, (agent, count) in enumerate(_CRAWLERS.items(), 1):
        for _ in range(int(count * rng.uniform(0.7, 1.3))):
            path = rng.choice((*_PAGES, "/robots.txt", "/wp-login.php"))
            status = 404 if path.endswith(".php") else 200
            yield hit(
                f"198.18.0.{number}",
                day + timedelta(seconds=rng.randrange(86400)),
                path,
                status,
                9_000,
                "-",
                agent,
            )


def hit(
    address: str, moment: datetime, path: str, status: int, size: int, referrer: str, agent: str
) -> tuple[datetime, str]:
    """One line of an access log, after the time by which it is sorted."""
    return (
        moment,
        f'{address} - - [{moment:%d/%b/%Y:%H:%M:%S} +0000] "GET {path}'
        f' HTTP/1.1" {status} {size} "{referrer}" "{agent}"\n',
    )
