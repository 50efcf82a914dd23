"""A browser's way to give a token: once, in a form, after which a cookie carries it."""

from __future__ import annotations

import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from honeyhouse.servers import read_body
from honeyhouse.web.access import COOKIE, REPORTS, RIGHTS, refuse_other_sites
from honeyhouse.web.rendering import page
from honeyhouse.web.service import Served

router = APIRouter(dependencies=[Depends(refuse_other_sites)], include_in_schema=False)
_COOKIE_SECONDS = 30 * 86400


@router.get("/sign-in")
def sign_in_page(
    request: Request, token: str = "", wanted: Annotated[str, Query(alias="next")] = ""
) -> Response:
    """The form or, for the link that `serve` prints, no form. A token of its own has no place in a URL."""
    if token and request.app.state.gate.by_link(token):
        return _signed_in(request, token, _own_path(wanted))
    problem = "This link is not that of the server which is running now." if token else ""
    return page(request, "sign_in.html", 401 if token else 200, next=_own_path(wanted), problem=problem)


@router.post("/sign-in")
async def sign_in(request: Request, service: Served) -> Response:
    """Keep a token in a cookie, and go on to the page that was wanted."""
    form = dict(parse_qsl((await read_body(request)).decode(errors="replace")))
    secret = form.get("token", "").strip()
    wanted = _own_path(form.get("next", ""))
    holder = request.app.state.gate.by_link(secret) or await run_in_threadpool(service.tokens.find, secret)
    if not holder:
        return page(request, "sign_in.html", 401, next=wanted, problem="This token is unknown, or revoked.")
    if REPORTS not in RIGHTS[holder.scope] and not wanted.startswith("/query"):
        wanted = "/query"
    return _signed_in(request, secret, wanted)


def _own_path(wanted: str) -> str:
    """Only a path of this site: a browser reads //host and /\\host as another."""
    return wanted if re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", wanted) else "/"


def _signed_in(request: Request, secret: str, wanted: str) -> Response:
    response = RedirectResponse(wanted, 303)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, secret, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
async def sign_out() -> Response:
    """Drop the cookie. The token itself stays valid."""
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response
