"""Refusing what another site's page asks for, since a browser sends its cookies along with that too."""

from __future__ import annotations

from fastapi import HTTPException, Request

from honeyhouse.web.service import service_of

# It has the site at which the browser signed in.
ORIGIN_COOKIE = "honeyhouse_origin"


def is_proxied(request: Request) -> bool:
    """Whether a proxy says that it has brought a request."""
    return any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))


def refuse_other_sites(request: Request, *, brings_token: bool = False) -> None:
    """A request that `brings_token` has it from its sender, and not from the browser's cookies."""
    headers = request.headers
    # Browsers send this over HTTPS and to loopback. Unlike Host, no proxy rewrites it.
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
        is_own = site in ("same-origin", "none") or is_link
    elif "origin" in headers:
        is_own = _is_own_origin(request, brings_token=brings_token)
    else:
        is_own = True
    if not is_own:
        raise HTTPException(403, "Requests from other sites' pages are refused.")


def _is_own_origin(request: Request, *, brings_token: bool) -> bool:
    origin = request.headers["origin"]
    if origin.partition("://")[2] in (request.headers.get("host"), request.headers.get("x-forwarded-host")):
        return True
    if not (is_proxied(request) or service_of(request).settings.always_asks_to_sign_in):
        return False
    # A proxy may have put the server's own address in Host, and then nothing tells the site's name.
    return brings_token or origin == request.cookies.get(ORIGIN_COOKIE)
