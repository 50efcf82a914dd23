"""Who is asking, and what they may do."""

from __future__ import annotations

import getpass
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from honeyhouse.servers import is_loopback
from honeyhouse.web.service import service_of

# The scopes of tokens. Each is also the name of a right.
REPORTS = "reports"
TEMPLATES = "templates"
SQL = "sql"
EDIT = "edit"
DOCUMENTS = "documents"
COOKIE = "honeyhouse_token"
RIGHTS = {
    REPORTS: {REPORTS},
    TEMPLATES: {TEMPLATES},
    SQL: {REPORTS, TEMPLATES, SQL},
    EDIT: {REPORTS, TEMPLATES, SQL, EDIT},
    DOCUMENTS: {DOCUMENTS},
}
_NEEDS_TOKEN = "Send `Authorization: Bearer TOKEN`. Make a token with `honeyhouse token create NAME`."
_DOING = {REPORTS: "see reports", TEMPLATES: "submit jobs", SQL: "submit SQL", EDIT: "edit the project"}
_LOCAL = "local:"


class Visitor(NamedTuple):
    """Whoever sent a request. `owner` is on their jobs. One who has not signed in has no name."""

    name: str = ""
    owner: str = ""
    scope: str = REPORTS

    @property
    def is_local(self) -> bool:
        """Whether they came by the link that `serve` printed, and so are whoever started it."""
        return self.owner.startswith(_LOCAL)

    def may(self, right: str) -> bool:
        """Whether the visitor's scope includes a right."""
        return right in RIGHTS[self.scope]

    def require(self, right: str) -> None:
        """Refuse a visitor who lacks a right. One who has not signed in is asked to."""
        if self.may(right):
            return
        if not self.name:
            raise unauthorized()
        raise HTTPException(403, f"{self.name} may not {_DOING[right]}.")


# Says who sent a request, or raises a 401.
Gate = Callable[[Request], Awaitable[Visitor]]


def unauthorized(message: str = _NEEDS_TOKEN) -> Exception:
    """The 401 that asks for a token."""
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


@dataclass(frozen=True)
class TokenGate:
    """Admits the holders of tokens. A server that `is_local`, on loopback, shows reports with none.

    Such a server also has a `link_secret`, which lasts as long as it does, and stands for whoever started it.
    """

    is_local: bool
    link_secret: str | None = None

    def by_link(self, secret: str) -> Visitor | None:
        """Whoever started the server, if this is its link's secret."""
        if not (self.link_secret and secrets.compare_digest(secret.encode(), self.link_secret.encode())):
            return None
        try:
            name = getpass.getuser()
        except (KeyError, OSError):
            name = "local"
        return Visitor(name, _LOCAL + name, EDIT)

    async def __call__(self, request: Request) -> Visitor:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        secret = bearer.strip() if is_bearer else request.cookies.get(COOKIE)
        if secret:
            if starter := self.by_link(secret):
                return starter
            token = await run_in_threadpool(service_of(request).tokens.find, secret)
            if token:
                return Visitor(token.name, token.owner, token.scope)
        if is_bearer:
            raise unauthorized("This token is unknown, or has been revoked.")
        # Another site can point its own name at 127.0.0.1, and a proxy brings visitors from anywhere.
        is_proxied = any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))
        if self.is_local and is_loopback(_host(request)) and not is_proxied:
            return Visitor()
        raise unauthorized()


def _host(request: Request) -> str | None:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return None


def refuse_other_sites(request: Request) -> None:
    """Refuse what another site's page asks for: a browser sends its cookies along with that too."""
    headers = request.headers
    # Browsers send this over HTTPS and to loopback. Unlike Host, no proxy rewrites it.
    site = headers.get("sec-fetch-site")
    if site:
        is_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
        is_own = site in ("same-origin", "none") or is_link
    else:
        is_own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    if not is_own:
        raise HTTPException(403, "Requests from other sites' pages are refused.")


def may(right: str | None) -> Any:
    """A route's dependency, which gives the visitor. With None, any whom the gate admits will do."""

    async def admit(request: Request) -> Visitor:
        refuse_other_sites(request)
        visitor: Visitor = await request.app.state.gate(request)
        request.state.visitor = visitor
        if right:
            visitor.require(right)
        return visitor

    return Depends(admit)
