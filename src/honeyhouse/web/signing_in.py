"""A browser's way to give a token: once, in a form, after which a cookie carries it."""

from __future__ import annotations

import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from honeyhouse.servers import read_body
from honeyhouse.web.access import COOKIE, UNKNOWN_TOKEN
from honeyhouse.web.origins import ORIGIN_COOKIE, refuse_other_sites
from honeyhouse.web.rendering import page
from honeyhouse.web.service import Served
from honeyhouse.web.visitors import REPORTS

router = APIRouter(include_in_schema=False)
_COOKIE_SECONDS = 30 * 86400


@router.get("/sign-in")
def sign_in_page(
    request: Request, token: str = "", wanted: Annotated[str, Query(alias="next")] = ""
) -> Response:
    """The form or, for the link that `serve` prints, no form. A token of its own has no place in a URL."""
    refuse_other_sites(request)
    if token and request.app.state.gate.by_link(token):
        return _signed_in(request, token, _own_path(wanted))
    problem = "This link is not that of the server which is running now." if token else ""
    return page(request, "sign_in.html", 401 if token else 200, next=_own_path(wanted), problem=problem)


@router.post("/sign-in")
async def sign_in(request: Request, service: Served) -> Response:
    """Keep a token in a cookie, and go on to the page that was wanted."""
    refuse_other_sites(request, brings_token=True)
    form = dict(parse_qsl((await read_body(request)).decode(errors="replace")))
    secret = form.get("token", "").strip()
    wanted = _own_path(form.get("next", ""))
    holder = await request.app.state.gate.by_secret(service, secret)
    if not holder:
        return page(request, "sign_in.html", 401, next=wanted, problem=UNKNOWN_TOKEN)
    if not holder.may(REPORTS) and not wanted.startswith("/query"):
        wanted = "/query"
    return _signed_in(request, secret, wanted)


def _own_path(wanted: str) -> str:
    """Only a path of this site: a browser reads //host and /\\host as another."""
    return wanted if re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", wanted) else "/"


def _signed_in(request: Request, secret: str, wanted: str) -> Response:
    response = RedirectResponse(wanted, 303)
    origin = request.headers.get("origin", "")
    secure = request.url.scheme == "https" or origin.startswith("https:")
    cookies = {COOKIE: secret}
    # Any site can have a browser send "null".
    if "://" in origin:
        cookies[ORIGIN_COOKIE] = origin
    for name, value in cookies.items():
        response.set_cookie(name, value, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    """Drop the cookie. The token itself stays valid."""
    refuse_other_sites(request)
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    response.delete_cookie(ORIGIN_COOKIE)
    return response
