"""A polite HTTP client: only the hosts that it was given, what robots.txt allows, and at a steady rate."""

from __future__ import annotations

import gzip
import io
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from http import HTTPStatus

import anyio
import httpx
from ada_url import URL
from anyio.from_thread import start_blocking_portal
from protego import Protego

from honeyhouse.articles import urls
from honeyhouse.articles.urls import PageError

AGENT = "Honeyhouse"
REQUEST_SECONDS = 30
MAX_REDIRECTS = 5
_MAX_ROBOTS_BYTES = 1 << 20
_GZIP = b"\x1f\x8b"


class Postponed(Exception):
    """A page is left for the next pull: the time is up, or its host has asked for a pause."""


@dataclass(frozen=True)
class Reply:
    """A server's answer. `url` is where the redirects ended, and `has_moved` says that they are permanent."""

    url: str
    status: int
    headers: httpx.Headers
    body: bytes
    has_moved: bool = False

    def require_success(self) -> None:
        """Raise a PageError unless the body is the page."""
        if self.status != HTTPStatus.OK:
            phrase = httpx.codes.get_reason_phrase(self.status)
            raise PageError(f"HTTP {self.status} {phrase}".strip(), may_pass=self.is_outage)

    @property
    def is_outage(self) -> bool:
        """Whether the server failed or is overloaded, which says nothing of the page."""
        return self.status >= HTTPStatus.INTERNAL_SERVER_ERROR or self.status == HTTPStatus.TOO_MANY_REQUESTS


class Client:
    """Asks the hosts of the `start` URLs, each at most `rate` times a second, for `seconds` in all.

    A host is a name with its port, if that is not the usual one. So HTTP may redirect to HTTPS.
    """

    def __init__(self, start: Iterable[str], rate: float, seconds: float) -> None:
        self._pauses = {urls.parse(each).host: 1 / rate for each in start}
        self._last_asked: dict[str, float] = {}
        self._overloaded: set[str] = set()
        self._robots: dict[str, Protego | PageError] = {}
        self._deadline = time.monotonic() + seconds
        self._stack = ExitStack()
        # Only an asynchronous request can be given a limit for all of it, however slowly its bytes come.
        self._portal = self._stack.enter_context(start_blocking_portal())
        http = httpx.AsyncClient(headers={"User-Agent": AGENT, "Accept-Encoding": "gzip"}, timeout=None)
        self._http = self._stack.enter_context(self._portal.wrap_async_context_manager(http))

    def close(self) -> None:
        """Close the connections."""
        self._stack.close()

    def get(self, url: str, max_bytes: int, conditions: Mapping[str, Mapping[str, str]]) -> Reply:
        """Fetch a page. `conditions` has, by URL, the headers that ask for it only if it has changed."""
        return self._follow(url, max_bytes, conditions, is_robots=False)

    def _follow(
        self, first: str, max_bytes: int, conditions: Mapping[str, Mapping[str, str]], *, is_robots: bool
    ) -> Reply:
        url = urls.parse(first)
        redirects: list[int] = []
        while len(redirects) <= MAX_REDIRECTS:
            if url.host not in self._pauses:
                how = "it redirects to" if redirects else "it is on"
                raise PageError(f'{how} the host {url.host}, which is not in "start"')
            if not is_robots and not self._robots_of(url).can_fetch(url.href, AGENT):
                raise PageError("robots.txt forbids it")
            reply = self._ask(url, max_bytes, conditions.get(url.href, {}))
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return replace(reply, has_moved=bool(redirects) and set(redirects) <= {301, 308})
            redirects.append(reply.status)
            url = urls.parse(reply.headers["location"], url.href)
        raise PageError(f"it redirects more than {MAX_REDIRECTS} times")

    def _robots_of(self, url: URL) -> Protego:
        """A site's rules. By RFC 9309, one with none allows all, and one that fails to answer nothing."""
        if url.origin not in self._robots:
            try:
                reply = self._follow(f"{url.origin}/robots.txt", _MAX_ROBOTS_BYTES, {}, is_robots=True)
                if reply.is_outage:
                    reply.require_success()
            except PageError as error:
                self._robots[url.origin] = error
            else:
                text = reply.body.decode("utf-8-sig", errors="replace")
                rules = self._robots[url.origin] = Protego.parse(text)
                self._pauses[url.host] = max(self._pauses[url.host], rules.crawl_delay(AGENT) or 0)
        found = self._robots[url.origin]
        if isinstance(found, PageError):
            raise PageError(f"robots.txt cannot be read ({found.cause})", may_pass=True)
        return found

    def _ask(self, url: URL, max_bytes: int, headers: Mapping[str, str]) -> Reply:
        """One request, once it is its host's turn."""
        now = time.monotonic()
        turn = now
        if url.host in self._last_asked:
            turn = max(now, self._last_asked[url.host] + self._pauses[url.host])
        if turn >= self._deadline or url.host in self._overloaded:
            raise Postponed
        time.sleep(turn - now)
        try:
            reply = self._portal.call(self._request, url.href, max_bytes, headers)
        except TimeoutError:
            raise PageError(f"it took over {REQUEST_SECONDS:g} seconds", may_pass=True) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise PageError(
                f"the request failed ({str(error) or type(error).__name__})", may_pass=True
            ) from None
        finally:
            self._last_asked[url.host] = time.monotonic()
        if reply.status == HTTPStatus.TOO_MANY_REQUESTS or (
            reply.is_outage and "retry-after" in reply.headers
        ):
            self._overloaded.add(url.host)
        return replace(reply, body=_unzipped(reply.body, max_bytes))

    async def _request(self, url: str, max_bytes: int, headers: Mapping[str, str]) -> Reply:
        body = bytearray()
        encoded = {name.encode(): value.encode() for name, value in headers.items()}
        with anyio.fail_after(REQUEST_SECONDS):
            async with self._http.stream("GET", url, headers=encoded) as response:
                if response.status_code == HTTPStatus.OK:
                    async for piece in response.aiter_raw():
                        body += piece
                        require_within(len(body), max_bytes)
        return Reply(url, response.status_code, response.headers, bytes(body))


def require_within(size: int, max_bytes: int) -> None:
    """Raise a PageError for a body that is too large."""
    if size > max_bytes:
        raise PageError(f"it is over the limit of {max_bytes >> 20} MiB")


def _unzipped(body: bytes, max_bytes: int) -> bytes:
    """A body without its gzip. A server may compress a sitemap.xml.gz a second time."""
    for _ in range(2):
        if body.startswith(_GZIP):
            try:
                body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(max_bytes + 1)
            except (OSError, EOFError, zlib.error):
                raise PageError("its gzip is damaged") from None
            require_within(len(body), max_bytes)
    return body
