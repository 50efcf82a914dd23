"""Sitemaps, their indexes, and RSS and Atom feeds: the documents that list a site's pages."""

from __future__ import annotations

import io
import re
import time
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import feedparser
from lxml import etree

from honeyhouse.articles import urls
from honeyhouse.articles.client import Reply
from honeyhouse.articles.urls import PageError

_STARTS_WITH_URL = re.compile(rb"(?:\xef\xbb\xbf)?https?://\S+\s*?(?:\n|\Z)")


class Link(NamedTuple):
    """An entry of a listing. `updated` is any text that changes with the page, and `published` is a day."""

    url: str
    updated: str = ""
    published: str = ""
    is_sitemap: bool = False


def links_in(reply: Reply) -> list[Link] | None:
    """The entries of a listing, or None for any other document. Its content type is too often wrong."""
    # Some systems write blank lines before the XML declaration, which XML forbids.
    body = reply.body.lstrip()
    match _root_name(body):
        case "urlset" | "sitemapindex":
            return _sitemap(body, reply.url)
        case "rss" | "feed" | "RDF":
            return _feed(body, reply)
        case _:
            return _text_sitemap(body, reply.url)


def _root_name(body: bytes) -> str:
    parser = etree.XMLPullParser(["start"], recover=True, resolve_entities=False)
    try:
        parser.feed(body[:65536])
    except etree.XMLSyntaxError:
        return ""
    for _, element in parser.read_events():
        # It is {NAMESPACE}NAME, or PREFIX:NAME if the prefix is not declared.
        return str(element.tag).rpartition("}")[2].rpartition(":")[2]
    return ""


def _sitemap(body: bytes, base: str) -> list[Link]:
    try:
        root = etree.fromstring(body, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise PageError(f"the sitemap is not well-formed XML ({error.msg})") from None
    is_index = etree.QName(root).localname == "sitemapindex"
    links = []
    for entry in root.iterfind("{*}*"):
        if written := entry.findtext("{*}loc", "").strip():
            updated = entry.findtext("{*}lastmod", "").strip()[:40]
            links.append(Link(urls.of_link(written, base), updated, is_sitemap=is_index))
    return links


def _text_sitemap(body: bytes, base: str) -> list[Link] | None:
    """The entries of a sitemap that is a URL on each line, or None for any other text."""
    if not _STARTS_WITH_URL.match(body):
        return None
    lines = body.decode("utf-8-sig", errors="replace").splitlines()
    return [Link(urls.of_link(line, base)) for line in lines if line.strip()]


def _feed(body: bytes, reply: Reply) -> list[Link]:
    headers = {"content-type": reply.headers.get("content-type", ""), "content-location": reply.url}
    # Given bytes, feedparser would first try them as a file's name.
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers, sanitize_html=False)
    if (
        feed.bozo
        and not feed.entries
        and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe)
    ):
        raise PageError(f"the feed cannot be read ({feed.bozo_exception})")
    links = []
    # As plain dicts, since feedparser's own warn when a missing `updated` is asked for.
    for entry in map(dict, feed.entries):
        if entry.get("link"):
            published = _day(entry, "published") or _day(entry, "updated")
            links.append(
                Link(urls.of_link(entry["link"], reply.url), entry.get("updated", "")[:40], published)
            )
    return links


def _day(entry: dict[str, Any], key: str) -> str:
    """The day of one of an entry's times, in the site's own zone. feedparser would give it in UTC."""
    written = entry.get(key, "")
    with suppress(ValueError):
        return date.fromisoformat(written[:10]).isoformat()
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(written).date().isoformat()
    moment = entry.get(f"{key}_parsed")
    return time.strftime("%Y-%m-%d", moment) if moment else ""
