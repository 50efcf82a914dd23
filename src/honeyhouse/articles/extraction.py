"""An article's title, text and date, out of a page with menus around them."""

from __future__ import annotations

import trafilatura
from trafilatura.settings import Document
from w3lib.encoding import html_to_unicode

from honeyhouse.articles.client import Reply
from honeyhouse.articles.urls import PageError
from honeyhouse.events.beacon import page_url

Article = dict[str, str | None]
_HTML = ("", "text/html", "application/xhtml+xml")


def article_in(reply: Reply) -> Article:
    """A page's article, with the keys that `descriptors.formats.web` lists."""
    content_type = reply.headers.get("content-type", "")
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type not in _HTML:
        raise PageError(f"it is {media_type}, and no web page, sitemap or feed")
    _, html = html_to_unicode(content_type, reply.body, url=reply.url)
    found = trafilatura.bare_extraction(
        html,
        url=reply.url,
        with_metadata=True,
        include_comments=False,
        # A wider search takes any year in the page, such as its copyright's, for the date.
        date_extraction_params={"original_date": True, "extensive_search": False},
    )
    if not isinstance(found, Document) or not found.text:
        raise PageError("no text was found in it")
    return {
        "url": page_url(reply.url),
        "title": found.title,
        "body": found.text.removeprefix(f"{found.title}\n"),
        "published": found.date,
        "author": found.author,
        "description": found.description,
    }
