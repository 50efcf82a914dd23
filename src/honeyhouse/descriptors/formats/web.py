"""The type `web`, whose records are the articles and the failures that a pull has stored as JSON lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.formats.base import Extraction, Recognition, SerDe
from honeyhouse.descriptors.formats.json_lines import JsonFormat, json_texts
from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError, suggest

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Descriptor, Version

KEYS = ("url", "title", "body", "published", "author", "description")


class WebFormat(JsonFormat):
    """Articles that are fetched from a site. `articles.snapshot` has the layout of their file."""

    required_key = "start"

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        for field in version.read_fields:
            names = field.aliases or (str(field.name),)
            if not set(names) & set(KEYS) and not field.given("default"):
                raise ProjectError(f'an article has no "{names[0]}"', remedy=suggest(names[0], KEYS))
        found = super().extract(layers, version, line, fit)
        [url, error], _ = json_texts(layers, line, [("url",), ("error",)])
        failure = f"concat({misses.of_shape(misses.MANY, '')}, {error}, ': ', {url})"
        return replace(
            found,
            fits=layers.let(f"{url} IS NOT NULL AND {error} IS NULL"),
            misfit=f"coalesce({failure}, {found.misfit})",
        )

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        return SerDe.of_lines()

    def recognise(self, lines: Sequence[str]) -> Recognition | None:
        return None


def start_url(written: str) -> str:
    """An entry of `start`. Raises ValueError unless it is a whole URL."""
    address = urlsplit(written.strip())
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("write a whole URL, such as https://example.com/sitemap.xml")
    if address.username:
        raise ValueError("a site that needs a password cannot be pulled")
    return written.strip()


def check_descriptor(descriptor: Descriptor) -> None:
    """Raise ValueError if a descriptor mixes the keys of the type web with those of others."""
    for version in descriptor.sources.values():
        if version.type == "web":
            _check_web(descriptor, version)
        elif given := [key for key in ("rate", "max_pages", "timeout") if version.given(key)]:
            raise ValueError(f'"{given[0]}" is for the type web')


def _check_web(descriptor: Descriptor, version: Version) -> None:
    if not version.start:
        raise ValueError('"start" must list a sitemap, a feed or a page')
    if descriptor.partition != "none":
        raise ValueError('the type web keeps one row for each article, and needs "partition": "none"')
    if len(descriptor.sources) > 1:
        raise ValueError("a source of type web has only one version")
    for key in ("inbox", "encoding", "record_start", "mode", "skip_lines", "records"):
        if descriptor.given(key) or version.given(key):
            raise ValueError(f'a source of type web is pulled, and has no "{key}"')
