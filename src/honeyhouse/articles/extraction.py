"""An article's title, text and date, out of a page with menus around them."""

from __future__ import annotations

import re
from datetime import date

import trafilatura
from trafilatura.settings import Document
from w3lib.encoding import html_to_unicode

from honeyhouse.articles.client import Reply
from honeyhouse.articles.urls import PageError, without_tags

Article = dict[str, str | None]
_HTML = ("", "text/html", "application/xhtml+xml")
# Where Trafilatura finds under 250 characters, it keeps more of the page. In Chinese that may be a whole
# article, so what is plainly no part of one is taken out first.
_MENUS = [
    "//nav | //footer | //aside | //*[@role='navigation']",
    *(f"//*[@id='{name}' or @class='{name}']" for name in ("nav", "menu", "sidebar", "footer")),
]
# A date that stands nearly alone in its element, in a form that Trafilatura does not know.
_CHINESE_DATE = re.compile(r">\s*+[^<>]{0,12}?(\d{4})年(\d\d?)月(\d\d?)日[^<>，。]{0,30}<")


def article_in(reply: Reply, listed_day: str = "") -> Article:
    """A page's article, with the keys that `descriptors.formats.web` lists. `listed_day` is its feed's."""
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
        prune_xpath=_MENUS,
        # A wider search takes any year in the page, such as its copyright's, for the date.
        date_extraction_params={"original_date": True, "extensive_search": False},
    )
    if not isinstance(found, Document) or not found.text:
        raise PageError("no text was found in it")
    return {
        "url": without_tags(reply.url),
        "title": found.title,
        "body": found.text.removeprefix(f"{found.title}\n"),
        "published": found.date or listed_day or _chinese_date(html),
        "author": found.author,
        "description": found.description,
    }


def _chinese_date(html: str) -> str | None:
    found = _CHINESE_DATE.search(html)
    try:
        return date(*map(int, found.groups())).isoformat() if found else None
    except ValueError:
        return None
