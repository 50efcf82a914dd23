"""URLs as a browser writes them, which is how beacons report them."""

from __future__ import annotations

import re

from ada_url import URL

from honeyhouse.errors import HoneyhouseError
from honeyhouse.events.beacon import CAMPAIGN_TAG

MAX_URL_CHARACTERS = 2000


class PageError(HoneyhouseError):
    """One page could not be had. If that `may_pass`, as an outage does, it is soon tried again."""

    def __init__(self, cause: str, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


def parse(written: str, base: str | None = None) -> URL:
    """A link as a whole URL of HTTP or HTTPS, with no fragment, name or password."""
    try:
        url = URL(written, base)
    except ValueError:
        raise PageError("it is no URL") from None
    if url.protocol not in ("http:", "https:"):
        raise PageError("it is no URL of HTTP or HTTPS")
    url.hash = ""
    url.username = ""
    url.password = ""
    if len(url.href) > MAX_URL_CHARACTERS:
        raise PageError(f"its URL is over the limit of {MAX_URL_CHARACTERS:,} characters")
    return url


def of_link(written: str, base: str) -> str:
    """The page that a sitemap or a feed links to. What is no URL stays, to be rejected in its turn.

    >>> of_link(" /蜂 蜜?utm_source=rss#top", "HTTPS://Example.com:443/feed")
    'https://example.com/%E8%9C%82%20%E8%9C%9C'
    """
    try:
        url = parse(written.strip(), base)
    except PageError:
        return written.strip()[: MAX_URL_CHARACTERS + 1]
    return without_tags(url.href)


def without_tags(url: str) -> str:
    """A URL less its campaign tags. The parameters after them stay, since one may name the article.

    >>> without_tags("https://example.com/?utm_source=rss&p=5&gclid=x")
    'https://example.com/?p=5'
    """
    page, _, query = url.partition("?")
    kept = "&".join(each for each in query.split("&") if not re.match(CAMPAIGN_TAG, each))
    return f"{page}?{kept}" if kept else page
