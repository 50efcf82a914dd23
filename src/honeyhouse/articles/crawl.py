"""One pull: read the listings, then fetch the pages that they name, the new ones first."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from http import HTTPStatus

from honeyhouse.articles import urls
from honeyhouse.articles.client import Client, Postponed, Reply, require_within
from honeyhouse.articles.extraction import article_in
from honeyhouse.articles.listings import Link, links_in
from honeyhouse.articles.snapshot import PullSnapshot, Visit
from honeyhouse.articles.urls import PageError

MAX_PAGE_BYTES = 5 << 20
# As the sitemap protocol has it.
MAX_LISTING_BYTES = 50 << 20
MAX_SITEMAPS = 1000


class Crawl:
    """Brings a snapshot up to date. An article leaves it only if its page has moved for good."""

    def __init__(self, snapshot: PullSnapshot, client: Client, start: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._client = client
        self._start = [urls.parse(each).href for each in start]
        # How many pages and sitemaps were left for the next pull.
        self.postponed = 0

    def run(self, max_pages: int, *, recheck: bool) -> Iterator[None]:
        """Pull, and pause after each page, at which point the snapshot can be stored.

        With `recheck`, pages are asked for even if their listings show no change.
        """
        pages = self._read_listings()
        changed = [link for link in pages if self._has_changed(link)]
        changed.sort(key=lambda link: link.url in self._snapshot.visits)
        others = [link for link in pages if recheck and not self._has_changed(link)]
        # Where a pull's limits do not reach to all, each gets its turn some day.
        random.shuffle(others)
        self.postponed += len(changed[max_pages:])
        for link in (changed + others)[:max_pages]:
            is_postponed = not self._visit(link, may_list=False)
            if is_postponed and self._has_changed(link):
                self.postponed += 1
            yield

    def failure(self) -> str | None:
        """Why none of the `start` URLs could be read, if none could."""
        errors = self._snapshot.errors
        if all(url in errors for url in self._start):
            return f"{self._start[0]}: {errors[self._start[0]]}"
        return None

    def _has_changed(self, link: Link) -> bool:
        visit = self._snapshot.visits.get(link.url)
        return visit is None or visit.is_due or visit.updated != link.updated

    def _read_listings(self) -> list[Link]:
        """Fetch the `start` URLs, and the sitemaps that they name. Returns the pages that those list."""
        snapshot = self._snapshot
        waiting = deque(dict.fromkeys(self._start))
        listings = set(waiting)
        pages: dict[str, Link] = {}
        while waiting:
            url = waiting.popleft()
            if not self._visit(Link(url), may_list=True):
                self.postponed += 1
            elif url in snapshot.errors:
                continue
            for link in snapshot.listings.get(url, ()):
                if not link.is_sitemap:
                    pages[link.url] = _merged(pages.get(link.url), link)
                elif link.url not in listings and len(listings) < MAX_SITEMAPS + len(self._start):
                    listings.add(link.url)
                    waiting.append(link.url)
                elif link.url not in listings:
                    snapshot.errors[url] = f"it is over the limit of {MAX_SITEMAPS:,} sitemaps"
        for url in snapshot.errors.keys() - listings - pages.keys():
            del snapshot.errors[url]
            snapshot.visits.pop(url, None)
        for url in snapshot.listings.keys() - listings:
            del snapshot.listings[url]
            snapshot.visits.pop(url, None)
        return [link for link in pages.values() if link.url not in listings]

    def _visit(self, link: Link, *, may_list: bool) -> bool:
        """Fetch one URL, and note what came of it. False if it was left for the next pull."""
        snapshot = self._snapshot
        earlier = snapshot.visits.get(link.url, Visit())
        try:
            max_bytes = MAX_LISTING_BYTES if may_list else MAX_PAGE_BYTES
            reply = self._client.get(link.url, max_bytes, earlier.conditions)
            if reply.status == HTTPStatus.NOT_MODIFIED and reply.url == earlier.found_at:
                visit = replace(earlier, updated=link.updated, is_due=False)
            else:
                reply.require_success()
                self._take(link, reply, may_list=may_list)
                etag, last_modified = (
                    reply.headers.get(name, "")[:200] for name in ("etag", "last-modified")
                )
                visit = Visit(reply.url, etag, last_modified, link.updated)
        except Postponed:
            return False
        except PageError as error:
            snapshot.errors[link.url] = error.cause
            snapshot.visits[link.url] = replace(earlier, updated=link.updated, is_due=error.may_pass)
        else:
            snapshot.errors.pop(link.url, None)
            snapshot.visits[link.url] = visit
        return True

    def _take(self, link: Link, reply: Reply, *, may_list: bool) -> None:
        snapshot = self._snapshot
        links = links_in(reply) if may_list else None
        if links is not None:
            snapshot.listings[link.url] = links
            return
        if link.url in snapshot.listings:
            # Such as a notice of maintenance, which must not pass for an article.
            raise PageError("it is no longer a sitemap or a feed")
        require_within(len(reply.body), MAX_PAGE_BYTES)
        article = article_in(reply, link.published)
        if reply.has_moved:
            snapshot.articles.pop(urls.without_tags(link.url), None)
        snapshot.articles[urls.without_tags(reply.url)] = article


def _merged(earlier: Link | None, link: Link) -> Link:
    """A page that both a sitemap and a feed list has changed if either says so."""
    if earlier is None:
        return link
    return Link(link.url, f"{earlier.updated} {link.updated}"[-200:], earlier.published or link.published)
