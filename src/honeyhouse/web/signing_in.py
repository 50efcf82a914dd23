"""A browser's way to give a token: once, in a form, after which a cookie carries it."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from honeyhouse.servers import read_body
from honeyhouse.web.access import COOKIE, REPORTS, RIGHTS, refuse_other_sites
from honeyhouse.web.rendering import page
from honeyhouse.web.service import Served

router = APIRouter(dependencies=[Depends(refuse_other_sites)], include_in_schema=False)
_COOKIE_SECONDS = 30 * 86400


@router.post("/sign-in")
async def sign_in(request: Request, service: Served) -> Response:
    """Keep a token in a cookie, and go on to the page that was wanted."""
    form = dict(parse_qsl((await read_body(request)).decode(errors="replace")))
    secret = form.get("token", "").strip()
    wanted = form.get("next", "")
    # Only a path of this site: a browser reads //host and /\host as another.
    if not re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", wanted):
        wanted = "/"
    token = await run_in_threadpool(service.tokens.find, secret)
    if not token:
        return page(request, "sign_in.html", 401, next=wanted, problem="This token is unknown, or revoked.")
    response = RedirectResponse(wanted if REPORTS in RIGHTS[token.scope] else "/query", 303)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, secret, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
async def sign_out() -> Response:
    """Drop the cookie. The token itself stays valid."""
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response
