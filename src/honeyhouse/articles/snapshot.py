"""All that pulls have found, as the one raw file of a `web` source. The next pull starts from it.

| line | is | becomes |
|---|---|---|
| `{"url": ..., "title": ...}` | an article | a row |
| `{"url": ..., "error": ...}` | a page that failed when it was last asked for | a reject |
| `# {"visits": ...}`, `# {"links": ...}` | what lets the next pull ask for less | a skipped line |
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from honeyhouse.articles.extraction import Article
from honeyhouse.articles.listings import Link
from honeyhouse.errors import LoadError

# So that no line is too long for a load.
_PER_LINE = 500


@dataclass
class Visit:
    """How a URL last answered.

    `found_at` is where its redirects ended, and `updated` is what its listing said of it then. It `is_due`
    if it failed in a way that may pass.
    """

    found_at: str = ""
    etag: str = ""
    last_modified: str = ""
    updated: str = ""
    is_due: bool = False

    @property
    def conditions(self) -> dict[str, dict[str, str]]:
        """The headers that ask for the page only if it has changed, by the URL that they hold for."""
        headers = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {self.found_at: {name: value for name, value in headers.items() if value}}


@dataclass
class PullSnapshot:
    """Everything is by URL: articles by their own, and the rest by the one that is asked for."""

    articles: dict[str, Article] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    visits: dict[str, Visit] = field(default_factory=dict)
    listings: dict[str, list[Link]] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        """The file's lines. They are sorted, so a pull that finds nothing new gives the same file."""
        for url in sorted(self.articles):
            yield _line(self.articles[url])
        for url in sorted(self.errors):
            yield _line({"url": url, "error": self.errors[url]})
        visits = [(url, asdict(self.visits[url])) for url in sorted(self.visits)]
        for first in range(0, len(visits), _PER_LINE):
            yield "# " + _line({"visits": dict(visits[first : first + _PER_LINE])})
        for url, links in sorted(self.listings.items()):
            for first in range(0, len(links) or 1, _PER_LINE):
                yield "# " + _line({"listing": url, "links": links[first : first + _PER_LINE]})

    def read(self, lines: Iterable[bytes], file: str) -> None:
        """Add what a file has. It may also be one of articles from before the source was of this type."""
        for number, line in enumerate(lines, 1):
            try:
                if line.startswith((b'# {"visits"', b'# {"listing"')):
                    self._remember(json.loads(line[2:]))
                elif line.strip():
                    record = json.loads(line)
                    if record.get("error"):
                        self.errors[record["url"]] = record["error"]
                    else:
                        self.articles[record["url"].strip()] = record
            except (ValueError, KeyError, TypeError, AttributeError):
                raise LoadError(
                    'this line is no JSON object with a "url", so a pull cannot keep it',
                    file=file,
                    line=number,
                    remedy="Unload that file, or start afresh with --replace.",
                ) from None

    def _remember(self, record: dict[str, Any]) -> None:
        for url, visit in record.get("visits", {}).items():
            self.visits[url] = Visit(**visit)
        if "listing" in record:
            self.listings.setdefault(record["listing"], []).extend(Link(*each) for each in record["links"])


def _line(record: object) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"
