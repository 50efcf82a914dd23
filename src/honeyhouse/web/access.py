"""Admitting a request: by a token, by the link that `serve` prints, or by the word of a sign-in proxy."""

from __future__ import annotations

import base64
import secrets
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from honeyhouse.errors import ProjectError
from honeyhouse.roles import Proxy, Role, role_named
from honeyhouse.scopes import Scope
from honeyhouse.servers import is_loopback
from honeyhouse.settings import FILE, Settings, expand
from honeyhouse.state.audit import local_user
from honeyhouse.web.origins import is_proxied, refuse_other_sites
from honeyhouse.web.service import Service, service_of
from honeyhouse.web.visitors import BY_LINK, RIGHTS, Visit, Visitor, unauthorized

COOKIE = "honeyhouse_token"
UNKNOWN_TOKEN = "This token is unknown, has expired, or has been revoked."
_SECRET_HEADER = "x-honeyhouse-secret"
_SHORTEST_SECRET = 16
# An owner, which has the name in it, must fit the database's columns.
_LONGEST_NAME = 170
# Says who sent a request, or raises a 401 or a 403.
Gate = Callable[[Request], Awaitable[Visitor]]


@dataclass(frozen=True)
class TokenGate:
    """Admits the holders of tokens, and whom the proxy vouches for.

    A server that `is_local`, on loopback, shows reports to anyone, unless the settings ask for sign-in.
    It also has a `link_secret`, which lasts as long as it does, and stands for whoever started it.
    """

    is_local: bool
    link_secret: str | None = None

    def by_link(self, secret: str) -> Visitor | None:
        """Whoever started the server, if this is its link's secret."""
        if not (self.link_secret and secrets.compare_digest(secret.encode(), self.link_secret.encode())):
            return None
        return Visitor(local_user(), f"{BY_LINK}:{local_user()}", RIGHTS[Scope.EDIT])

    async def by_secret(self, service: Service, secret: str) -> Visitor | None:
        """Whoever holds a token, or the link's secret."""
        if starter := self.by_link(secret):
            return starter
        token = await run_in_threadpool(service.tokens.find, secret)
        if token is None:
            return None
        role = _role(service.settings, token.role, token.name)
        return Visitor(token.name, token.owner, RIGHTS[token.scope], role)

    async def __call__(self, request: Request) -> Visitor:
        service = service_of(request)
        bearer = _credentials(request, "bearer")
        secret = request.cookies.get(COOKIE) if bearer is None else bearer
        if secret and (holder := await self.by_secret(service, secret)):
            return holder
        # A proxy may pass on a bearer token of its own.
        if person := _vouched_for(request, service.settings):
            return person
        if bearer is not None:
            raise unauthorized(UNKNOWN_TOKEN)
        # Another site can point its own name at 127.0.0.1, and a proxy brings visitors from anywhere.
        is_from_here = self.is_local and is_loopback(_host(request)) and not is_proxied(request)
        if is_from_here and not service.settings.always_asks_to_sign_in:
            return Visitor()
        raise unauthorized()


def admit(settings: Settings, signed_in: Visitor, groups: Collection[str], usual_scope: Scope) -> Visitor:
    """Someone whom a proxy or Airflow has signed in, with what `sign_in.people` gives them.

    That is never more than the rights that they come with. `usual_scope` is for an entry that names none.
    """
    admission = settings.sign_in.admission_of(signed_in.name, groups)
    if admission is None:
        raise HTTPException(403, f"{signed_in.name} is signed in, but is not among the people of {FILE}.")
    rights = signed_in.rights & RIGHTS[admission.scope or usual_scope]
    return signed_in._replace(rights=rights, role=_role(settings, admission.role, signed_in.name))


def proxy_secret(proxy: Proxy) -> str:
    """The secret, with its variable filled in. Raises if that is not set, or is too easy to guess."""
    secret = expand(proxy.secret).strip()
    if len(secret) < _SHORTEST_SECRET:
        raise ProjectError(f"sign_in.proxy.secret needs at least {_SHORTEST_SECRET} characters", file=FILE)
    return secret


def _vouched_for(request: Request, settings: Settings) -> Visitor | None:
    """Anyone can send a header with a name in it, so only one that comes with the proxy's secret counts."""
    proxy = settings.sign_in.proxy
    if proxy is None or not secrets.compare_digest(_secret_sent(request), proxy_secret(proxy).encode()):
        return None
    names = _values(request, proxy.user)
    if len(names) != 1 or not 0 < len(names[0]) <= _LONGEST_NAME:
        return None
    groups = [group.strip() for value in _values(request, proxy.groups) for group in value.split(",")]
    signed_in = Visitor(names[0], f"proxy:{names[0]}", RIGHTS[Scope.EDIT])
    return admit(settings, signed_in, list(filter(None, groups)), Scope.REPORTS)


def _secret_sent(request: Request) -> bytes:
    """It has a header of its own or, as oauth2-proxy sends it, is the password of Basic authorization."""
    if _SECRET_HEADER in request.headers:
        return request.headers[_SECRET_HEADER].encode("latin-1")
    with suppress(ValueError):
        return base64.b64decode(_credentials(request, "basic") or "").partition(b":")[2]
    return b""


def _values(request: Request, header: str) -> list[str]:
    """A proxy writes UTF-8, which the server has read as Latin-1."""
    return [
        each.encode("latin-1").decode(errors="backslashreplace") for each in request.headers.getlist(header)
    ]


def _credentials(request: Request, scheme: str) -> str | None:
    given, _, credentials = request.headers.get("authorization", "").partition(" ")
    return credentials.strip() if given.lower() == scheme else None


def _role(settings: Settings, name: str | None, user: str) -> Role | None:
    if name is None:
        return None
    if name not in settings.roles:
        raise HTTPException(403, f"{user} has the role {name}, which {FILE} does not define.")
    return role_named(settings.roles, name, user)


def _host(request: Request) -> str | None:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return None


def may(right: str | None) -> Any:
    """A route's dependency, which gives the visit. With None, any whom the gate admits will do."""

    async def visit_of(request: Request) -> Visit:
        refuse_other_sites(request, brings_token=_credentials(request, "bearer") is not None)
        visit = Visit(service_of(request), await request.app.state.gate(request))
        request.state.visit = visit
        if right:
            visit.visitor.require(right)
        return visit

    return Depends(visit_of)
